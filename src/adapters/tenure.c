/* Taking up a grant of shards, and letting go of it. Recovery is the same path. */
#include "adapters/link.h"
#include "adapters/stage.h"
#include "base/log.h"
#include "base/spec.h"

#include <stdlib.h>

enum {
    /* Well within the time for which a command waits for its reply. */
    LONGEST_WAIT_MS = 30000
};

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
        memcpy(t->shards[i].stored, t->shards[i].counts.of, sizeof t->shards[i].stored);
    }
    meter_new_tenure(h->meter);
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

bool tenure_begin_work(struct host *h, struct error *err)
{
    struct tenure *t = &h->tenure;
    h->phase = PHASE_WORKING;
    if (!dead_open(h, err) || !pause_open(h, err) || !replay_open(h, err))
        return false;
    if (t->paused && !spec_is(h->orders, "mode", "repair"))
        log_say(LOG_WARN, h->name, "it is paused, until 'etlctl resume %s'", h->name);
    if (stage_is_polled(h))
        polls_open(h);
    if (!spec_is(h->orders, "mode", "repair") && !(t->self = h->kind->open(h, h->options, err)))
        return false;
    report_for_duty(h);
    return true;
}

bool tenure_begin(struct host *h, struct error *err)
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
        return tenure_begin_work(h, err);
    bool is_ours = false;
    h->phase = PHASE_CLAIMING;
    if (!pin_claim(h, &is_ours, err))
        return false;
    /* To stay in the group would keep the shard from its owner. */
    if (!is_ours)
        stage_end(h, "elsewhere");
    return true;
}

static void close_operator(struct host *h)
{
    struct tenure *t = &h->tenure;
    if (t->self)
        h->kind->close(t->self);
    t->self = NULL;
    for (struct slot *s = t->window.head; s; s = s->next)
        s->holder = NULL;
}

static void drop_work(struct host *h)
{
    struct tenure *t = &h->tenure;
    close_operator(h);
    window_free(&t->window);
    lanes_free(&t->lanes);
}

bool tenure_retire(struct host *h)
{
    struct tenure *t = &h->tenure;
    t->repair.holds_work = t->repair.retires = true;
    /* Not even `on_stop: finish` makes a repair wait longer; closing kills what is left. */
    int64_t deadline = t->repair.began + MIN(spec_int(h->options, "stop_timeout"), LONGEST_WAIT_MS);
    if (t->self && h->kind->stop && !h->kind->stop(t->self) && h->now < deadline) {
        host_wake(h, deadline);
        return false;
    }
    /* A module that goes on writing would keep commits coming for ever. */
    if (t->self && !h->kind->prepare)
        close_operator(h);
    if (!commit_is_idle(h))
        return false;
    drop_work(h);
    return true;
}

void tenure_end(struct host *h)
{
    struct tenure *t = &h->tenure;
    drop_work(h);
    buf_free(&t->repair.sweep.next);
    for (size_t i = 0; i < t->shard_count; i++)
        counts_free(&t->shards[i].counts);
    free(t->shards);
    free(t->dead_keys);
    *t = (struct tenure){0};
    requests_abandon(h);
    if (h->meter)
        meter_new_tenure(h->meter);
}
