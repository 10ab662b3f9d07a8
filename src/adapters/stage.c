/* The life cycle of a stage, and its commit. Watchers only note what has happened; one turn, just
 * before the loop waits, acts on all of it. */
#include "adapters/stage.h"

#include "adapters/kinds.h"
#include "adapters/link.h"
#include "adapters/plan.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/random.h"
#include "base/spec.h"
#include "base/text.h"
#include "base/units.h"
#include "topics/store.h"

#include <stdlib.h>

enum {
    /* A commit follows the last at once if it has this much, or else after the gap. */
    EAGER_BYTES = MIB(1),
    COMMIT_GAP_MS = 10,
    MOST_UNSAVED = MIB(8),
    /* Escaped, it must fit in a summary. */
    LONGEST_ERROR = 600,
    READS_A_TURN = 4096,
    COMPLAINTS_A_PERIOD = 50,
    COMPLAINT_PERIOD_MS = 10000,
};

struct ev_loop *host_loop(const struct host *h)
{
    return h->loop;
}

const json_t *host_spec(const struct host *h)
{
    return h->spec;
}

const char *host_name(const struct host *h)
{
    return h->name;
}

const struct stage_plan *host_plan(const struct host *h)
{
    return &h->plan;
}

char *host_path(const struct host *h, const char *name)
{
    char *folder = store_folder(&h->storage, h->plan.id);
    char *path = file_join(folder, name);
    free(folder);
    return path;
}

void host_wake(struct host *h, int64_t when)
{
    h->wake_at = MIN(h->wake_at, when);
}

void host_abort(struct host *h, const struct error *err)
{
    if (h->phase == PHASE_ENDED)
        return;
    h->phase = PHASE_ENDED;
    h->outcome = "error";
    h->error = *err;
}

static size_t unsaved(const struct host *h)
{
    return MAX(engine_pending(h->engine), h->tenure.unsaved);
}

static bool has_enough_unsaved(const struct host *h)
{
    size_t limit = h->tenure.disk.commit_limit;
    return unsaved(h) >= MOST_UNSAVED || (limit > 0 && unsaved(h) >= limit);
}

bool host_has_room(const struct host *h)
{
    return h->phase != PHASE_ENDED && !has_enough_unsaved(h) && !host_is_paused(h);
}

void host_count_restart(struct host *h)
{
    h->tenure.shards->counts.of[COUNT_RESTARTS]++;
    h->tenure.shards->counts_changed = true;
}

void host_halt(struct host *h, const char *reason)
{
    log_say(LOG_ERROR, h->name, "%s; the stage has stopped", reason);
    stage_note_error(h, reason);
    h->tenure.halted = true;
    if (h->outcome && strcmp(h->outcome, "drained") == 0)
        h->outcome = "failing";
}

struct moment stage_moment(void)
{
    return (struct moment){clock_steady(), random_u64()};
}

struct shard *stage_shard(struct host *h, int number)
{
    for (size_t i = 0; i < h->tenure.shard_count; i++)
        if (h->tenure.shards[i].number == number)
            return &h->tenure.shards[i];
    return NULL;
}

void stage_note_error(struct host *h, const char *reason)
{
    struct shard *first = h->tenure.shards;
    free(first->counts.last_error);
    char *text = log_mask(reason);
    size_t length = MIN(strlen(text), LONGEST_ERROR);
    while (length > 0 && (text[length] & 0xC0) == 0x80)
        length--;
    text[length] = '\0';
    first->counts.last_error = text;
    first->counts_changed = true;
}

bool stage_may_complain(struct host *h)
{
    if (h->now >= h->quiet_until) {
        h->quiet_until = h->now + COMPLAINT_PERIOD_MS;
        h->complaints = 0;
    }
    if (h->complaints == COMPLAINTS_A_PERIOD)
        log_say(LOG_WARN, h->name, "more of the same is left out of the log for a few seconds");
    h->complaints += h->complaints <= COMPLAINTS_A_PERIOD;
    return h->complaints <= COMPLAINTS_A_PERIOD;
}

void stage_end(struct host *h, const char *outcome)
{
    if (!h->outcome)
        h->outcome = outcome;
}

void stage_obey(struct host *h, const json_t *order)
{
    if (spec_is(order, "op", "repair")) {
        json_array_append(h->repairs, (json_t *)order);
    } else if (spec_is(order, "op", "drain") && !h->draining) {
        /* A stage that is failing gets one more try, now that all its input is there. */
        h->draining = true;
        h->tenure.blame.hopeless = false;
        if (blame_is_failing(&h->tenure.blame))
            h->tenure.blame.hold_until = 0;
    }
}

static struct policy policy_of(const struct host *h)
{
    const json_t *backoff = json_object_get(h->options, "backoff");
    return (struct policy){
        .retries = (int)spec_int(h->options, "retries"),
        .backoff = {spec_int(backoff, "min"), spec_int(backoff, "max")},
        .on_error = spec_is(h->options, "on_error", "dead_letter") ? ON_ERROR_DEAD_LETTER
                    : spec_is(h->options, "on_error", "drop")      ? ON_ERROR_DROP
                    : spec_is(h->options, "on_error", "stop")      ? ON_ERROR_STOP
                                                                   : ON_ERROR_RETRY,
        .failure_streak = (int)spec_int(h->options, "failure_streak"),
        .is_sink = stage_is(h, ROLE_SINK),
    };
}

static bool load_shards(struct host *h, struct error *err)
{
    struct tenure *t = &h->tenure;
    const int *numbers = NULL;
    t->shard_count = engine_shards(h->engine, &numbers);
    t->shards = mem_zeroed(t->shard_count, sizeof *t->shards);
    for (size_t i = 0; i < t->shard_count; i++) {
        struct slice stored = SLICE_NONE;
        t->shards[i].number = numbers[i];
        if (!engine_get(h->engine, numbers[i], SPACE_STAGE, COUNTS_KEY, &stored, err))
            return false;
        counts_add_stored(&t->shards[i].counts, stored);
    }
    return true;
}

static void report_for_duty(struct host *h)
{
    struct tenure *t = &h->tenure;
    json_t *counts = json_array();
    for (size_t i = 0; i < t->shard_count; i++) {
        json_t *shard = counts_json(&t->shards[i].counts);
        json_object_set_new(shard, "shard", json_integer(t->shards[i].number));
        json_array_append_new(counts, shard);
    }
    link_send(h->link, json_pack("{ss so}", "op", "up", "counts", counts));
    if (h->reported_for_duty || t->shard_count == 0)
        return;
    h->reported_for_duty = true;
    for (int64_t i = 0; i < spec_int(h->orders, "restarts"); i++)
        host_count_restart(h);
    if (spec_string(h->orders, "error"))
        stage_note_error(h, spec_string(h->orders, "error"));
}

static bool begin_work(struct host *h, struct error *err)
{
    struct tenure *t = &h->tenure;
    h->phase = PHASE_WORKING;
    if (!dead_open(h, err))
        return false;
    if (stage_is_polled(h))
        polls_open(h);
    if (!spec_is(h->orders, "mode", "repair") && !(t->self = h->kind->open(h, h->options, err)))
        return false;
    report_for_duty(h);
    return true;
}

static bool begin_tenure(struct host *h, struct error *err)
{
    struct tenure *t = &h->tenure;
    if (!load_shards(h, err))
        return false;
    t->window.chain_keys = h->needs.one_per_key || h->needs.by_key || !h->ordered;
    t->blame = (struct blame){.policy = policy_of(h), .window = &t->window};
    if (t->shard_count == 0) {
        h->phase = PHASE_STANDBY;
        report_for_duty(h);
        return true;
    }
    if (!h->needs.pinned || !h->storage.kafka || spec_is(h->orders, "mode", "repair"))
        return begin_work(h, err);
    bool is_ours = false;
    h->phase = PHASE_CLAIMING;
    if (!pin_claim(h, &is_ours, err))
        return false;
    /* To stay in the group would keep the shard from its owner. */
    if (!is_ours)
        stage_end(h, "elsewhere");
    return true;
}

static void end_tenure(struct host *h)
{
    struct tenure *t = &h->tenure;
    if (t->self)
        h->kind->close(t->self);
    window_free(&t->window);
    lanes_free(&t->lanes);
    for (size_t i = 0; i < t->shard_count; i++)
        counts_free(&t->shards[i].counts);
    free(t->shards);
    free(t->dead_keys);
    *t = (struct tenure){0};
    json_array_clear(h->replies); /* with no answer, the user is told that it may not have held */
}

static void poll_engine(struct host *h)
{
    struct error err;
    enum engine_event event = ENGINE_QUIET;
    while (h->phase != PHASE_ENDED && (event = engine_poll(h->engine, &err)) != ENGINE_QUIET) {
        if (event == ENGINE_REVOKED) {
            end_tenure(h);
            h->phase = PHASE_UNASSIGNED;
        } else if (event == ENGINE_COMMITTED) {
            if (h->worked && !h->link->told_progress)
                link_send(h->link, json_pack("{ss}", "op", "progress"));
            h->link->told_progress |= h->worked;
        } else if (event == ENGINE_FAILED || !begin_tenure(h, &err)) {
            host_abort(h, &err);
        }
    }
}

static bool has_changes(const struct host *h)
{
    bool changed = engine_pending(h->engine) > 0 || h->tenure.lanes.moved;
    for (size_t i = 0; i < h->tenure.shard_count; i++)
        changed |= h->tenure.shards[i].counts_changed;
    return changed;
}

static bool is_all_committed(const struct host *h)
{
    return !has_changes(h) && !engine_committing(h->engine);
}

static void store_counts(struct host *h, struct shard *shard)
{
    if (shard->succeeded)
        shard->counts.last_success = clock_wall();
    h->worked |= shard->succeeded;
    json_t *counts = counts_json(&shard->counts);
    char *text = json_dumps(counts, JSON_COMPACT);
    engine_put(h->engine, shard->number, SPACE_STAGE, COUNTS_KEY, slice_of(text));
    free(text);
    json_decref(counts);
    shard->counts_changed = shard->succeeded = false;
}

static void commit(struct host *h)
{
    struct tenure *t = &h->tenure;
    if (engine_committing(h->engine) || !has_changes(h))
        return;
    if (h->now < h->last_commit + COMMIT_GAP_MS && unsaved(h) < EAGER_BYTES && !h->outcome) {
        host_wake(h, h->last_commit + COMMIT_GAP_MS);
        return;
    }
    struct error err;
    if (t->self && h->kind->prepare && !h->kind->prepare(t->self, &err)) {
        host_abort(h, &err);
        return;
    }
    if (has_enough_unsaved(h))
        host_wake(h, h->now);
    lanes_store(&t->lanes, h->engine, &t->window);
    for (size_t i = 0; i < t->shard_count; i++)
        if (t->shards[i].counts_changed)
            store_counts(h, &t->shards[i]);
    t->unsaved = 0;
    h->last_commit = h->now;
    if (engine_pending(h->engine) > 0)
        engine_commit(h->engine);
}

/* A reply goes out once its repair has committed. Work is held back meanwhile. */
static void handle_repairs(struct host *h)
{
    if (is_all_committed(h)) {
        for (size_t i = 0; i < json_array_size(h->replies); i++)
            link_send(h->link, json_incref(json_array_get(h->replies, i)));
        json_array_clear(h->replies);
    }
    const json_t *order = NULL;
    json_t *reply = NULL;
    while (!h->outcome && (order = json_array_get(h->repairs, 0)) &&
           (reply = repairs_make(h, json_object_get(order, "request")))) {
        json_array_append_new(h->replies,
                              json_pack("{ss sO so}", "op", "reply", "ticket",
                                        json_object_get(order, "ticket"), "reply", reply));
        json_array_remove(h->repairs, 0);
        host_wake(h, h->now);
    }
}

static bool is_failing(struct host *h)
{
    const struct tenure *t = &h->tenure;
    return t->halted || t->disk.is_short || blame_is_failing(&t->blame) || polls_are_failing(h);
}

static void decide_to_end(struct host *h)
{
    const struct tenure *t = &h->tenure;
    if (t->blame.must_stop)
        stage_end(h, "fatal");
    if (!h->draining || h->outcome)
        return;
    if (h->phase == PHASE_STANDBY ||
        (stage_is_polled(h) ? t->polls.finished : !t->window.head && intake_is_exhausted(h)))
        stage_end(h, t->halted || t->polls.failures ? "failing" : "drained");
    else if (t->halted || t->blame.hopeless || (t->disk.is_short && !t->window.counts[SLOT_TAKEN]))
        stage_end(h, "failing");
}

static void work(struct host *h)
{
    struct tenure *t = &h->tenure;
    handle_repairs(h);
    if (t->self && !h->outcome && json_array_size(h->replies) == 0) {
        space_watch(h);
        if (stage_is_polled(h))
            polls_tick(h);
        h->kind->work(t->self);
    }
    decide_to_end(h);
}

static void wind_down(struct host *h)
{
    void *self = h->tenure.self;
    h->phase = PHASE_STOPPING;
    bool stopped = !self || !h->kind->stop || h->kind->stop(self);
    if (!stopped)
        h->kind->work(self);
    if (h->phase == PHASE_STOPPING)
        commit(h);
    if (stopped && is_all_committed(h) && h->phase == PHASE_STOPPING) {
        handle_repairs(h);
        h->phase = PHASE_ENDED;
    }
}

static void report_state(struct host *h)
{
    const struct tenure *t = &h->tenure;
    json_t *pids = json_array();
    bool resting = t->self && h->kind->describe && h->kind->describe(t->self, pids);
    if (stage_is_polled(h))
        resting = !t->polls.running;
    bool starting = h->phase == PHASE_UNASSIGNED || h->phase == PHASE_CLAIMING;
    const char *state = starting              ? "starting"
                        : t->shard_count == 0 ? "standby"
                        : is_failing(h)       ? "failing"
                        : resting             ? "idle"
                                              : "running";
    const char *error = t->shard_count > 0 ? t->shards->counts.last_error : NULL;
    link_send_state(h->link,
                    json_pack("{ss ss so so}", "op", "state", "state", state, "module_pids", pids,
                              "error", text_json(error ? slice_of(error) : SLICE_NONE)));
}

static void on_turn(struct ev_loop *loop, ev_prepare *watcher, int events)
{
    (void)events;
    struct host *h = watcher->data;
    h->now = clock_steady();
    h->wake_at = CLOCK_NEVER;
    h->reads_left = READS_A_TURN;
    struct error err;
    if (h->phase == PHASE_CLAIMING && !h->outcome && is_all_committed(h) && !begin_work(h, &err))
        host_abort(h, &err);
    if (h->phase == PHASE_WORKING || h->phase == PHASE_STANDBY)
        work(h);
    if ((h->phase == PHASE_WORKING || h->phase == PHASE_CLAIMING) && !h->outcome)
        commit(h);
    else if (h->phase != PHASE_ENDED && h->outcome)
        wind_down(h);
    if (h->phase == PHASE_ENDED) {
        ev_break(loop, EVBREAK_ALL);
        return;
    }
    if (h->phase != PHASE_STOPPING || h->tenure.self)
        report_state(h);
    engine_rest(h->engine);
    ev_timer_stop(loop, &h->on_wake);
    if (h->wake_at != CLOCK_NEVER) {
        ev_now_update(loop);
        ev_timer_set(&h->on_wake, (double)MAX(h->wake_at - clock_steady(), 0) / 1000, 0);
        ev_timer_start(loop, &h->on_wake);
    }
}

static void on_engine(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)loop;
    (void)events;
    poll_engine(watcher->data);
}

static void on_wake(struct ev_loop *loop, ev_timer *watcher, int events)
{
    (void)loop;
    (void)watcher;
    (void)events;
}

static void run_loop(struct host *h)
{
    ev_prepare_init(&h->on_turn, on_turn);
    ev_io_init(&h->on_engine, on_engine, engine_fd(h->engine), EV_READ);
    ev_init(&h->on_wake, on_wake);
    h->on_turn.data = h->on_engine.data = h;
    ev_prepare_start(h->loop, &h->on_turn);
    ev_io_start(h->loop, &h->on_engine);
    link_listen(h->link, h->loop, h);
    poll_engine(h);
    ev_run(h->loop, 0);
}

static void read_orders(struct host *h)
{
    h->spec = json_object_get(h->orders, "stage");
    h->options = json_object_get(h->spec, "options");
    h->name = spec_string(h->spec, "name");
    h->kind = kinds_find(h->spec);
    h->needs = h->kind->needs(h->spec);
    h->ordered = !json_is_false(json_object_get(h->options, "ordered"));
    h->workers = (int)spec_int(h->options, "workers");
    h->max_record = (size_t)spec_int(h->options, "max_record");
    h->key_paths = json_object_get(h->options, "key");
    h->rate_gap = spec_int(h->options, "rate");
    h->storage = plan_storage(json_object_get(h->orders, "storage"));
    h->storage.last_words = (struct last_words){link_last_words, h->link};
    h->plan = plan_stage(&h->storage, h->spec);
    const json_t *inputs = json_object_get(h->spec, "inputs");
    h->input_names = mem_zeroed(h->plan.input_count, sizeof(const char *));
    for (size_t i = 0; i < h->plan.input_count; i++)
        h->input_names[i] = spec_string(json_array_get(inputs, i), "from");
}

int stage_run(struct ev_loop *loop, struct link *link, const json_t *orders)
{
    struct host h = {.loop = loop,
                     .link = link,
                     .orders = orders,
                     .repairs = json_array(),
                     .replies = json_array()};
    read_orders(&h);
    h.engine = engine_open(&h.plan, &h.error);
    if (h.engine)
        run_loop(&h);
    else
        h.outcome = "error";
    bool broken = strcmp(h.outcome, "error") == 0;
    const char *reason = broken                     ? h.error.text
                         : h.tenure.shard_count > 0 ? h.tenure.shards->counts.last_error
                                                    : NULL;
    link_send_end(link, h.outcome, reason);
    end_tenure(&h);
    engine_close(h.engine);
    plan_free(&h.plan);
    free(h.input_names);
    json_decref(h.repairs);
    json_decref(h.replies);
    buf_free(&h.key);
    buf_free(&h.scratch);
    return broken;
}
