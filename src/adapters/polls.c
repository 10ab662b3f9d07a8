/* When a source runs. What is stored is when the last run that succeeded began, and
 * which supervisors have had one, so that a restart neither polls early nor repeats the one run of
 * a `start`. */
#include "adapters/schedule.h"
#include "adapters/stage.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/spec.h"

#include <stdlib.h>

#define LAST_RUN SLICE_LITERAL("last_run")

enum {
    /* The wall clock can be set, and goes on while the machine sleeps. */
    LONGEST_SLEEP_MS = 30000,
    /* A run that lasted this long was working, as an endless source does, before it failed. */
    HEALTHY_RUN_MS = 60000,
    /* Each host has a `start` of its own, and the source may move between them. */
    STARTS_KEPT = 32,
};

static json_t *load_run(struct host *h)
{
    struct slice stored = SLICE_NONE;
    return host_get(h, NULL, SPACE_STAGE, LAST_RUN, &stored) && stored.data
               ? json_loadb(stored.data, stored.size, 0, NULL)
               : NULL;
}

static bool has_run_for(const json_t *run, const json_t *start)
{
    const json_t *starts = json_object_get(run, "starts");
    for (size_t i = 0; i < json_array_size(starts); i++)
        if (json_equal(json_array_get(starts, i), start))
            return true;
    return false;
}

/* `start` is NULL if there has been no run yet. */
static void store_run(struct host *h, int64_t began, json_t *start)
{
    json_t *run = load_run(h);
    json_t *starts = json_array();
    json_array_extend(starts, json_object_get(run, "starts"));
    if (start && !has_run_for(run, start))
        json_array_append(starts, start);
    if (json_array_size(starts) > STARTS_KEPT)
        json_array_remove(starts, 0);
    json_decref(run);
    run = json_pack("{sI so}", "began", (json_int_t)began, "starts", starts);
    char *text = json_dumps(run, JSON_COMPACT);
    host_put(h, NULL, SPACE_STAGE, LAST_RUN, slice_of(text));
    free(text);
    json_decref(run);
}

static bool is_after(const struct host *h)
{
    return json_object_get(h->options, "after") != NULL;
}

/* When a source with `after` may next run, if its last run began then. */
static int64_t end_of_rest(const struct host *h, int64_t began)
{
    return clock_after(began, spec_int(h->options, "at_most_every"));
}

bool host_runs_once(const struct host *h)
{
    return !spec_is(h->orders, "mode", "start");
}

void polls_open(struct host *h)
{
    struct polls *p = &h->tenure.polls;
    json_t *run = load_run(h);
    bool ran = has_run_for(run, json_object_get(h->orders, "start"));
    int64_t now = clock_wall();
    if (host_runs_once(h)) {
        p->finished = ran || !spec_is(h->orders, "mode", "run");
    } else if (is_after(h)) {
        p->due = run ? end_of_rest(h, MIN(spec_int(run, "began"), now)) : 0;
    } else if (schedule_next(h->options, now) == CLOCK_NEVER) {
        p->due = ran ? CLOCK_NEVER : now;
    } else if (run) {
        p->due = schedule_next(h->options, MIN(spec_int(run, "began"), now));
    } else if (spec_string(h->options, "cron")) {
        /* It waits for its first time, and makes that up if it is down then. */
        p->due = schedule_next(h->options, now);
        store_run(h, now, NULL);
    }
    json_decref(run);
}

/* Stages that wait for this one must see the run even if it has no record to commit. */
static void publish_run(struct host *h)
{
    struct shard *shard = h->tenure.shards;
    if (!shard->stored[COUNT_UNFINISHED] && spec_bool(h->ties, "is_awaited"))
        shard->counts_changed = true;
}

void polls_tick(struct host *h)
{
    struct polls *p = &h->tenure.polls;
    while (host_has_room(h) && dead_next(h))
        results_settle(h);
    if (p->running)
        publish_run(h);
    if (p->running || p->finished || host_is_paused(h) || stage_is_held(h)) {
        p->has_looked = false;
        return;
    }
    int64_t now = clock_wall();
    if (now < p->due && !p->asked) {
        if (p->due != CLOCK_NEVER)
            host_wake(h, h->now + MIN(p->due - now, LONGEST_SLEEP_MS));
        return;
    }
    struct counts *counts = &h->tenure.shards->counts;
    p->mark = counts->of[COUNT_AFTER]; /* a run that is asked for stands in for none */
    if (is_after(h) && !p->asked && !after_is_due(h))
        return;
    counts->of[COUNT_UNFINISHED] = 1;
    publish_run(h);
    p->running = true;
    p->asked = p->has_looked = false;
    p->began = now;
    p->then = host_runs_once(h) ? CLOCK_NEVER : schedule_next(h->options, now);
    if (p->failures > 0)
        host_count_restart(h);
    h->kind->trigger(h->tenure.self);
}

int64_t polls_next(const struct host *h)
{
    const struct polls *p = &h->tenure.polls;
    if (!stage_is_polled(h) || h->phase != PHASE_WORKING || p->finished || h->tenure.paused ||
        is_after(h))
        return CLOCK_NEVER;
    return p->running ? p->then : p->due ? p->due : CLOCK_NEVER;
}

bool polls_are_failing(struct host *h)
{
    const struct polls *p = &h->tenure.polls;
    if (p->failures <= h->tenure.blame.policy.retries)
        return false;
    int64_t left = p->running ? p->began + HEALTHY_RUN_MS - clock_wall() : CLOCK_NEVER;
    if (p->running && left > 0)
        host_wake(h, h->now + left);
    return left > 0 || h->tenure.shards->counts.last_success < p->began;
}

static void run_failed(struct host *h, const struct failure *why)
{
    struct polls *p = &h->tenure.polls;
    const struct policy *policy = &h->tenure.blame.policy;
    bool once = host_runs_once(h);
    int64_t now = clock_wall();
    if (!once && now - p->began >= HEALTHY_RUN_MS &&
        h->tenure.shards->counts.last_success >= p->began)
        p->failures = 0;
    p->failures += p->failures < INT32_MAX;
    log_say(LOG_WARN, h->name, "%s", why->reason);
    stage_note_error(h, why->reason);
    p->due = MIN(now + backoff_delay(policy->backoff, p->failures, stage_moment().noise),
                 once ? CLOCK_NEVER : schedule_next(h->options, now));
    if (p->failures - 1 != policy->retries)
        return;
    log_say(LOG_ERROR, h->name, "failing: the run is past its retries");
    h->tenure.blame.must_stop = policy->on_error == ON_ERROR_STOP;
    p->finished = once;
}

void host_end_run(struct host *h, const struct failure *why)
{
    struct polls *p = &h->tenure.polls;
    host_wake(h, h->now);
    if (why && h->phase == PHASE_WORKING && !h->tenure.repair.retires)
        run_failed(h, why);
    p->running = false;
    if (why)
        return;
    if (p->failures > h->tenure.blame.policy.retries)
        log_say(LOG_INFO, h->name, "working again");
    p->failures = 0;
    p->finished = host_runs_once(h);
    p->due = is_after(h) ? end_of_rest(h, p->began) : p->then;
    struct counts *counts = &h->tenure.shards->counts;
    counts->of[COUNT_UNFINISHED] = 0;
    counts->of[COUNT_AFTER] = p->mark;
    if (is_after(h))
        counts_note_progress(counts); /* for the next in a chain, a run is work, records or none */
    store_run(h, p->began, json_object_get(h->orders, "start"));
    h->tenure.shards->succeeded = h->tenure.shards->counts_changed = true;
}
