/* Changes that a user asks for. Each is made by the stage's owner, and commits like any work.
 * A request is {action, ...}; a reply is {error} or what the action has to say. */
#include "adapters/letter.h"
#include "adapters/stage.h"
#include "base/pack.h"
#include "base/spec.h"
#include "base/text.h"

#include <stdlib.h>

enum {
    /* A record that a module has had for this long counts as stuck. */
    STUCK_MS = 3000,
    WATCH_STEP_MS = 100,
};

json_t *repairs_refuse(const char *why)
{
    return json_pack("{ss}", "error", why);
}

static json_t *repair_poll(struct host *h, const json_t *request)
{
    (void)request;
    if (!spec_is(h->orders, "mode", "start"))
        return repairs_refuse("sources are polled only under 'etlctl start'");
    if (h->tenure.paused)
        return repairs_refuse("it is paused; 'etlctl resume' it first");
    h->tenure.polls.asked = true;
    return json_pack("{sb}", "queued", h->tenure.polls.running);
}

/* The record that has failed, or else the one that is being worked on, that has waited longest. */
static struct slot *find_obstacle(struct host *h)
{
    struct slot *first = NULL;
    for (struct slot *s = h->tenure.window.head; s; s = s->next) {
        if (s->state == SLOT_DONE || !stage_shard(h, s->ticket.record.shard)->asked)
            continue;
        if (s->history.attempts || s->history.deferrals)
            return s;
        first = first ? first : s;
    }
    return first;
}

static bool is_stuck(const struct host *h, const struct slot *s)
{
    const struct tenure *t = &h->tenure;
    if (t->halted)
        return s->history.limit == 1;
    return s->history.attempts || s->history.deferrals || !t->self || blame_is_failing(&t->blame) ||
           (slot_is_under_way(s) && h->now - s->history.handed_over >= STUCK_MS);
}

/* Gives the one record that the stage is stuck on. If that is NULL, `*wait` says whether one may
 * yet show. */
static struct slot *watch_for_stuck(struct host *h, bool *wait)
{
    struct tenure *t = &h->tenure;
    if (!t->skip_until)
        t->skip_until = h->now + STUCK_MS + WATCH_STEP_MS;
    struct slot *s = find_obstacle(h);
    if (!s && !t->self)
        s = intake_read_first(h);
    if (!s || !is_stuck(h, s)) {
        *wait = s ? h->now < t->skip_until || s->history.limit == 1
                  : !t->self && !t->halted && !intake_is_exhausted(h);
        return NULL;
    }
    /* Which record holds a round up shows once they go one at a time. */
    *wait = s->state == SLOT_TAKEN && s->holder->count > 1;
    if (!*wait)
        return s;
    for (size_t i = 0; i < s->holder->count; i++)
        if (s->holder->tickets[i])
            host_isolate(h, s->holder->tickets[i]);
    h->kind->recall(t->self, &s->ticket);
    return NULL;
}

static bool is_in_window(const struct window *w, const struct slot *wanted)
{
    const struct slot *s = w->head;
    while (s && s != wanted)
        s = s->next;
    return s != NULL;
}

static json_t *repair_skip(struct host *h, const json_t *request)
{
    (void)request;
    struct tenure *t = &h->tenure;
    bool wait = false;
    struct slot *s = watch_for_stuck(h, &wait);
    if (wait) {
        host_wake(h, h->now + WATCH_STEP_MS);
        return NULL;
    }
    t->skip_until = 0;
    if (!s)
        return repairs_refuse(t->halted ? "no one record is to blame; see 'etlctl status'"
                                        : "it is not stuck on any record");
    if (s->state == SLOT_TAKEN)
        h->kind->recall(t->self, &s->ticket);
    json_t *reply = json_pack("{so}", "key", text_json(s->ticket.record.key));
    char *reason = s->history.reason ? mem_format("skipped by hand: %s", s->history.reason)
                                     : mem_string("skipped by hand");
    struct buf log = s->history.log;
    s->history.log = (struct buf){0};
    s->history.attempts -= s->history.attempts > 0;
    blame_reject(&t->blame, s, &(struct failure){.reason = reason, .log = buf_slice(&log)});
    blame_pardon(&t->blame);
    t->halted = false;
    results_settle(h);
    json_object_set_new(reply, "behind", json_boolean(is_in_window(&t->window, s)));
    buf_free(&log);
    free(reason);
    return reply;
}

/* Gives what became of the letter, which is the name of a count in the reply. */
static const char *settle_letter(struct host *h, const json_t *letter, bool retry, bool force)
{
    int number = 0;
    int64_t serial = 0;
    struct shard *shard = letter_number(letter, &number, &serial) ? stage_shard(h, number) : NULL;
    if (!shard || !shard->asked)
        return "elsewhere";
    const struct ticket place = {.record.shard = number};
    struct slice value = SLICE_NONE;
    struct slice gone = letter_state_key(&h->scratch, LETTER_GONE, spec_slice(letter, "number"));
    if (!host_get(h, &place, SPACE_DEAD, gone, &value) || value.data)
        return "gone";
    if (retry && (spec_bool(letter, "cut") || spec_bool(letter, "broken")) &&
        !json_object_get(letter, "input"))
        return "cut";
    struct buf bytes = {0};
    struct slice key = letter_bytes(letter, "key", &bytes);
    bool superseded =
        retry && !force && key.data &&
        host_get(h, &place, SPACE_DEAD, letter_state_key(&h->key, LETTER_KEY, key), &value) &&
        (int64_t)unpack_u64(&(struct unpacker){.rest = value}) > letter_rank(letter);
    buf_free(&bytes);
    if (superseded)
        return "held";
    engine_put(h->engine, number, SPACE_DEAD, gone, slice_of(retry ? "retried" : "dropped"));
    shard->counts.of[COUNT_DEAD]--;
    shard->counts.of[COUNT_DROPPED] += !retry;
    shard->counts_changed = true;
    if (retry) {
        char *text = json_dumps(letter, JSON_COMPACT);
        engine_put(h->engine, number, SPACE_DEAD, letter_queue_key(&h->scratch, serial),
                   slice_of(text));
        free(text);
        shard->has_queue = true;
        shard->queue_reached = 0;
    }
    return "done";
}

static json_t *repair_letters(struct host *h, const json_t *request)
{
    json_t *reply = json_object();
    size_t i = 0;
    const json_t *letter = NULL;
    json_array_foreach(json_object_get(request, "letters"), i, letter) {
        const char *fate = settle_letter(h, letter, spec_is(request, "action", "retry"),
                                         spec_bool(request, "force"));
        json_object_set_new(reply, fate, json_integer(spec_int(reply, fate) + 1));
    }
    return reply;
}

static json_t *repair_query(struct host *h, const json_t *request)
{
    if (!h->kind->request)
        return repairs_refuse("it runs no SQL; 'etlctl apply' the topology file first");
    return h->kind->request(h, h->tenure.self, request);
}

/* An adapter that is there only for repairs opens its operator for this, and gives it no records.
 */
static json_t *repair_flush(struct host *h, const json_t *request)
{
    (void)request;
    struct tenure *t = &h->tenure;
    struct error err;
    if (!h->kind->flush)
        return repairs_refuse("it is no lookup; 'etlctl apply' the topology file first");
    if (!t->self && !(t->self = h->kind->open(h, h->options, &err)))
        return repairs_refuse(err.text);
    return h->kind->flush(t->self);
}

static void end_repair(struct host *h)
{
    struct repair *r = &h->tenure.repair;
    if (r->retires)
        stage_end(h, "again");
    buf_free(&r->sweep.next);
    *r = (struct repair){0};
}

json_t *repairs_make(struct host *h, const json_t *request)
{
    static const struct {
        const char *action;
        json_t *(*make)(struct host *h, const json_t *request);
    } repairs[] = {
        {"poll", repair_poll},     {"skip", repair_skip},   {"retry", repair_letters},
        {"drop", repair_letters},  {"pause", pause_repair}, {"resume", pause_repair},
        {"replay", replay_repair}, {"set", amend_repair},   {"forget", amend_repair},
        {"query", repair_query},   {"flush", repair_flush},
    };
    if (h->phase == PHASE_STANDBY)
        return repairs_refuse("another host runs this stage; run the command there");
    size_t i = 0;
    while (i < COUNT_OF(repairs) && !spec_is(request, "action", repairs[i].action))
        i++;
    if (i == COUNT_OF(repairs))
        return repairs_refuse("the running topology is older than this command; restart it");
    struct repair *r = &h->tenure.repair;
    r->began = r->began ? r->began : h->now;
    results_catch_up(h);
    json_t *reply = repairs[i].make(h, request);
    r->pending = !reply;
    if (reply)
        end_repair(h);
    return reply;
}

void repairs_end_turn(struct host *h)
{
    if (!h->tenure.repair.pending)
        end_repair(h);
    h->tenure.repair.pending = false;
}
