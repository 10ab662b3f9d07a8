/* Which records the operator gets, and when. */
#include "adapters/stage.h"
#include "base/clock.h"
#include "base/field.h"
#include "base/spec.h"
#include "base/units.h"
#include "protocol/label.h"

#include <errno.h>
#include <stdlib.h>

enum {
    /* Shared by the workers, so that the window has room for all their rounds. */
    ROUND_BYTES = MIB(32),
    /* How far to read past records that wait for their key, or for a retry. */
    MOST_WAITING = 4096,
    /* How early a record may go under `rate`, as timers are no finer. */
    RATE_SLACK_US = 5000,
};

/* One call of host_fill(). */
struct filling {
    struct host *host;
    struct round *round;
    size_t most, most_bytes;
    bool closed;  /* nothing more may be added now */
    bool full;    /* nor later */
    bool pending; /* some record will be ready when its time comes */
};

void round_clear(struct round *round)
{
    round->count = round->bytes = round->limit = 0;
}

void round_free(struct round *round)
{
    free(round->tickets);
    *round = (struct round){.most_bytes = round->most_bytes};
}

bool host_may_start(struct host *h)
{
    int64_t hold = h->tenure.blame.hold_until;
    if (h->now < hold)
        host_wake(h, hold);
    return h->now >= hold && h->phase == PHASE_WORKING && !h->tenure.halted &&
           !h->tenure.blame.must_stop && !stage_is_held(h) && !h->only_repairs;
}

/* What the stage's `from` calls the record's input; NULL if it is of a stream that is not read. */
static const char *name_input(const struct host *h, const struct record *record)
{
    const json_t *streams = h->plan.inputs[record->input].streams;
    if (!streams)
        return h->input_names[record->input];
    struct slice stream = label_stream(record->label);
    return stream.data ? json_string_value(json_object_getn(streams, stream.data, stream.size))
                       : NULL;
}

/* A sink emits nothing, so its `key` is read from the records that it takes. */
static struct slot *admit(struct host *h, struct record *record, const char *from)
{
    struct error err;
    bool rekey = h->key_paths && stage_is(h, ROLE_SINK) && record->value.data;
    bool keyless = rekey && !field_key(&h->key, record->value, h->key_paths, &err);
    if (rekey && !keyless)
        record->key = buf_slice(&h->key);
    struct slot *s = window_add(&h->tenure.window, record);
    s->ticket.from = from;
    if (keyless)
        blame_reject(&h->tenure.blame, s, &(struct failure){.reason = err.text});
    return s;
}

/* `run --no-poll` brings nothing new into the topology. */
static bool is_shut_off(const struct host *h)
{
    return stage_is(h, ROLE_SOURCE) && spec_is(h->orders, "mode", "drain");
}

/* Adds a record to the window; NULL if there is none for now. `*dry` says that the input has
 * none. */
static struct slot *read_one(struct host *h, bool *dry)
{
    struct tenure *t = &h->tenure;
    struct slot *s = window_is_full(&t->window) ? NULL : dead_next(h);
    while (!s && !window_is_full(&t->window) && h->phase == PHASE_WORKING) {
        if (h->reads_left-- <= 0) {
            host_wake(h, h->now);
            break;
        }
        struct record record;
        struct lane *lane = NULL;
        struct error err;
        int result = is_shut_off(h) ? 0 : engine_read(h->engine, &record, &err);
        *dry = result == 0;
        t->ran_dry |= *dry;
        if (*dry)
            break;
        /* It stays up after a gap, for the replay that mends that. */
        if (result < 0 && err.code == ERANGE) {
            if (!t->halted)
                host_halt(h, err.text);
            break;
        }
        const char *from = result > 0 ? name_input(h, &record) : NULL;
        if (!from)
            record.filler = true;
        if (result < 0 || !lanes_admit(&t->lanes, h->engine, &h->plan, &record, &lane, &err))
            host_abort(h, &err);
        else if (lane)
            (s = admit(h, &record, from))->lane = lane;
    }
    return s;
}

struct slot *intake_read_first(struct host *h)
{
    bool dry = false;
    return read_one(h, &dry);
}

void host_mark_inputs(struct host *h)
{
    struct error err;
    if (!engine_mark_end(h->engine, &err))
        host_abort(h, &err);
    host_wake(h, h->now); /* marking may have brought records into view */
}

bool host_has_read_up(const struct host *h)
{
    return h->phase == PHASE_WORKING && !h->tenure.window.head && engine_at_end(h->engine);
}

bool intake_is_exhausted(struct host *h)
{
    struct tenure *t = &h->tenure;
    if (!t->end_marked)
        host_mark_inputs(h);
    if (h->phase == PHASE_ENDED)
        return false;
    t->end_marked = true;
    for (size_t i = 0; i < t->shard_count; i++)
        if (t->shards[i].has_queue)
            return false;
    return is_shut_off(h) || engine_at_end(h->engine);
}

static bool is_within_rate(struct filling *f)
{
    struct host *h = f->host;
    if (h->rate_gap == 0 || clock_steady_us() >= h->rate_due - RATE_SLACK_US)
        return true;
    host_wake(h, h->rate_due / 1000);
    f->closed = f->pending = true;
    return false;
}

static void take(struct filling *f, struct slot *s, bool probe)
{
    struct host *h = f->host;
    struct round *r = f->round;
    if (r->count == r->capacity) {
        r->capacity = MAX(r->capacity * 2, 16);
        r->tickets = mem_resize(r->tickets, r->capacity, sizeof(struct ticket *));
    }
    r->tickets[r->count++] = &s->ticket;
    r->bytes += slot_weight(s);
    size_t limit = probe ? 1 : s->history.limit;
    if (limit && (!r->limit || limit < r->limit))
        r->limit = limit;
    window_move(&h->tenure.window, s, SLOT_TAKEN);
    s->holder = r;
    s->ticket.attempt = s->history.attempts + 1;
    s->history.taken_at = h->tenure.blame.clock;
    s->history.handed_over = h->now;
    s->history.probe = probe;
    if (h->rate_gap)
        h->rate_due = MAX(h->rate_due, clock_steady_us()) + h->rate_gap;
}

static void check_full(struct filling *f)
{
    const struct round *r = f->round;
    f->full |=
        r->count >= f->most || r->bytes >= f->most_bytes || (r->limit && r->count >= r->limit);
    f->closed |= f->full;
}

static bool is_key_free(const struct filling *f, const struct slot *s)
{
    const struct slot *before = s->key_before;
    if (!before || before->state == SLOT_SUSPECT)
        return true;
    return !f->host->needs.one_per_key &&
           (before->state == SLOT_DONE || before->holder == f->round);
}

/* Takes a waiting record if it may go now. */
static void offer(struct filling *f, struct slot *s)
{
    struct host *h = f->host;
    const struct round *r = f->round;
    bool early = s->history.not_before > h->now;
    if (early) {
        host_wake(h, s->history.not_before);
        f->pending = true;
    }
    if (early || !is_key_free(f, s) || (!s->history.attempts && blame_is_wary(&h->tenure.blame))) {
        /* A sink's effects are in the order of delivery, so nothing may overtake a retry. */
        f->closed = early && stage_is(h, ROLE_SINK) && h->ordered;
        return;
    }
    /* In order, a round commits as one only if no other record comes between its own. */
    bool apart = h->needs.whole_rounds && h->ordered && r->count > 0 &&
                 s->prev != slot_of(r->tickets[r->count - 1]);
    f->full = apart || (s->history.limit && r->count >= s->history.limit);
    if (!f->full && is_within_rate(f))
        take(f, s, false);
    check_full(f);
}

static void fill_with_probe(struct filling *f)
{
    struct host *h = f->host;
    struct tenure *t = &h->tenure;
    if (t->window.counts[SLOT_TAKEN] > 0 || !is_within_rate(f))
        return;
    bool dry = false;
    h->reads_left = INT32_MAX; /* the window bounds this */
    while (t->window.counts[SLOT_WAITING] < t->blame.reach && read_one(h, &dry))
        continue;
    struct slot *s = blame_probe(&t->blame, stage_moment());
    if (s)
        take(f, s, true);
    else
        host_wake(h, t->blame.hold_until);
}

/* Whether no more records are on their way. Those of a `run` are until its drain. */
static bool has_run_out(struct host *h, bool dry)
{
    if (h->draining)
        return dry && intake_is_exhausted(h);
    return dry && spec_is(h->orders, "mode", "start");
}

static bool fill(struct filling *f)
{
    struct host *h = f->host;
    struct tenure *t = &h->tenure;
    struct window *w = &t->window;
    size_t left = w->counts[SLOT_WAITING];
    for (struct slot *s = w->head; left > 0 && !f->closed; s = s->next) {
        if (s->state == SLOT_WAITING) {
            left--;
            offer(f, s);
        }
    }
    bool dry = false;
    bool blocked = false;
    while (!f->closed && host_has_room(h)) {
        blocked = window_is_full(w) || w->counts[SLOT_WAITING] >= MOST_WAITING;
        struct slot *s = blocked ? NULL : read_one(h, &dry);
        if (!s)
            break;
        if (s->state == SLOT_WAITING)
            offer(f, s);
    }
    bool no_more = blocked || has_run_out(h, dry);
    if (no_more && w->counts[SLOT_SUSPECT] > 0 && w->counts[SLOT_TAKEN] == 0 && !f->pending) {
        blame_run_out(&t->blame);
        host_wake(h, h->now);
    }
    results_settle(h);
    return f->full || blocked || (no_more && h->draining);
}

FLATTEN bool host_fill(struct host *h, struct round *round, size_t most)
{
    size_t workers = (size_t)MAX(h->workers, 2);
    /* A round may have to commit as one, so it must fit on the disk too. */
    size_t disk_limit = h->tenure.disk.commit_limit;
    size_t bytes = disk_limit > 0 ? MIN(disk_limit, ROUND_BYTES) : ROUND_BYTES;
    bytes = round->most_bytes ? MIN(bytes / workers, round->most_bytes) : bytes / workers;
    struct filling f = {h, round, most, bytes, false, false, false};
    if (!host_may_start(h))
        return false;
    if (h->tenure.blame.outage) {
        fill_with_probe(&f);
        return true;
    }
    check_full(&f);
    return fill(&f);
}
