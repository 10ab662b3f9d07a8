/* The life cycle of a stage. Watchers only note what has happened; one turn, just before the loop
 * waits, acts on all of it. */
#include "adapters/stage.h"
#include "adapters/kinds.h"
#include "adapters/link.h"
#include "adapters/plan.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/spec.h"
#include "base/text.h"

#include <stdlib.h>

enum {
    READS_A_TURN = 4096
};

void stage_end(struct host *h, const char *outcome)
{
    if (!h->outcome)
        h->outcome = outcome;
}

void stage_obey(struct host *h, const json_t *order)
{
    if (spec_is(order, "op", "repair")) {
        requests_add(h, order);
    } else if (spec_is(order, "op", "readers")) {
        json_t *old = h->readers;
        h->readers = json_incref(json_object_get(order, "readers"));
        plan_set_readers(&h->plan, h->readers);
        json_decref(old);
    } else if (spec_is(order, "op", "ties")) {
        json_decref(h->ties);
        h->ties = json_incref(json_object_get(order, "ties"));
    } else if (spec_is(order, "op", "drain") && !h->draining) {
        /* A stage that is failing gets one more try, now that all its input is there. */
        h->draining = true;
        h->is_final = spec_bool(order, "final");
        if (spec_string(order, "failed"))
            h->failed_before = mem_string(spec_string(order, "failed"));
        h->tenure.blame.hopeless = false;
        if (blame_is_failing(&h->tenure.blame))
            h->tenure.blame.hold_until = 0;
    }
}

static void poll_engine(struct host *h)
{
    struct error err;
    enum engine_event event = ENGINE_QUIET;
    while (h->phase != PHASE_ENDED && (event = engine_poll(h->engine, &err)) != ENGINE_QUIET) {
        if (event == ENGINE_REVOKED) {
            tenure_end(h);
            h->phase = PHASE_UNASSIGNED;
        } else if (event == ENGINE_COMMITTED) {
            meter_commit_ended(h->meter);
            if (h->worked && !h->link->told_progress)
                link_send(h->link, json_pack("{ss}", "op", "progress"));
            h->link->told_progress |= h->worked;
        } else if (event == ENGINE_FAILED || !tenure_begin(h, &err)) {
            host_abort(h, &err);
        }
    }
}

static bool is_failing(struct host *h)
{
    const struct tenure *t = &h->tenure;
    return t->halted || t->disk.is_short || blame_is_failing(&t->blame) || polls_are_failing(h);
}

static bool has_drained(struct host *h)
{
    const struct tenure *t = &h->tenure;
    if (stage_is_polled(h))
        return t->polls.finished;
    return !t->window.head && intake_is_exhausted(h) &&
           (!t->self || t->halted || !h->kind->conclude || h->kind->conclude(t->self, h->is_final));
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
                        : t->paused           ? "paused"
                        : is_failing(h)       ? "failing"
                        : resting             ? "idle"
                                              : "running";
    const char *error = t->shard_count > 0 ? t->shards->counts.last_error : NULL;
    link_send_state(h->link,
                    json_pack("{ss ss so so ss*}", "op", "state", "state", state, "module_pids",
                              pids, "error", text_json(error ? slice_of(error) : SLICE_NONE),
                              "waits_for", after_obstacle(h)));
}

static void decide_to_end(struct host *h)
{
    const struct tenure *t = &h->tenure;
    if (t->blame.must_stop)
        stage_end(h, "fatal");
    if (!h->draining || h->outcome || t->repair.holds_work || t->rewinding)
        return;
    if (t->paused)
        report_state(h); /* a final run must know that it has held records back */
    if (t->paused)
        stage_end(h, "drained");
    else if (h->phase == PHASE_STANDBY || has_drained(h))
        stage_end(h, t->halted || t->polls.failures ? "failing" : "drained");
    else if (t->halted || t->blame.hopeless || (t->disk.is_short && !t->window.counts[SLOT_TAKEN]))
        stage_end(h, "failing");
}

static void work(struct host *h)
{
    struct tenure *t = &h->tenure;
    requests_serve(h);
    repairs_end_turn(h);
    if (t->self && !h->outcome) {
        space_watch(h);
        replay_tick(h);
        if (stage_is_polled(h))
            polls_tick(h);
        h->kind->work(t->self);
    }
    results_catch_up(h);
    decide_to_end(h);
}

static void wind_down(struct host *h)
{
    void *self = h->tenure.self;
    h->phase = PHASE_STOPPING;
    bool stopped = !self || !h->kind->stop || h->kind->stop(self);
    if (!stopped)
        h->kind->work(self);
    results_catch_up(h);
    if (h->phase == PHASE_STOPPING)
        commit_if_ready(h);
    if (stopped && commit_is_idle(h) && h->phase == PHASE_STOPPING) {
        requests_serve(h);
        h->phase = PHASE_ENDED;
    }
}

static void on_turn(struct ev_loop *loop, ev_prepare *watcher, int events)
{
    (void)events;
    struct host *h = watcher->data;
    h->now = clock_steady();
    h->wake_at = CLOCK_NEVER;
    h->reads_left = READS_A_TURN;
    struct error err;
    if (h->phase == PHASE_CLAIMING && !h->outcome && commit_is_idle(h) &&
        !tenure_begin_work(h, &err))
        host_abort(h, &err);
    if (h->phase == PHASE_WORKING || h->phase == PHASE_STANDBY)
        work(h);
    if ((h->phase == PHASE_WORKING || h->phase == PHASE_CLAIMING) && !h->outcome)
        commit_if_ready(h);
    else if (h->phase != PHASE_ENDED && h->outcome)
        wind_down(h);
    if (h->phase == PHASE_ENDED) {
        ev_break(loop, EVBREAK_ALL);
        return;
    }
    if (h->phase == PHASE_WORKING)
        shrink_if_calm(h);
    meter_turn(h->meter);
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
    h->meter = meter_start(h);
    link_listen(h->link, h->loop, h);
    poll_engine(h);
    ev_run(h->loop, 0);
    meter_stop(h->meter);
    h->meter = NULL;
}

static void read_orders(struct host *h)
{
    h->spec = json_object_get(h->orders, "stage");
    h->options = json_object_get(h->spec, "options");
    h->name = spec_string(h->spec, "name");
    h->ties = json_incref(json_object_get(h->orders, "ties"));
    h->kind = kinds_find(h->spec);
    h->needs = h->kind->needs(h->spec);
    h->ordered = !json_is_false(json_object_get(h->options, "ordered"));
    h->only_repairs = spec_is(h->orders, "mode", "repair");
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
    struct host h = {.loop = loop, .link = link, .orders = orders, .requests = requests_new()};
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
    tenure_end(&h);
    after_free(h.after);
    engine_close(h.engine);
    plan_free(&h.plan);
    json_decref(h.readers);
    json_decref(h.ties);
    free(h.failed_before);
    free(h.input_names);
    requests_free(h.requests);
    buf_free(&h.key);
    buf_free(&h.scratch);
    return broken;
}
