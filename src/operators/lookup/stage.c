/* `lookup`: adds a row of a PostgreSQL table to each record, and takes updates of that table. One
 * job at a time talks to the server; lookups that the cache answers go on meanwhile. */
#include "base/backoff.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/random.h"
#include "base/spec.h"
#include "base/text.h"
#include "base/units.h"
#include "operators/lookup/catalog.h"
#include "operators/lookup/options.h"
#include "operators/lookup/tasks.h"
#include "operators/operator.h"
#include "operators/postgres/worker.h"

#include <stdlib.h>

enum {
    MOST_TASKS = 32768,
    ROUND_BYTES = MIB(8),
    /* A turn that brings so many has probably left more to read. */
    MANY_TASKS = 1024,
    /* Updates that wait in memory: all are due at the first, and at the second no more are taken.
     */
    JOURNAL_DUE = MIB(16),
    JOURNAL_FULL = MIB(32),
};

enum job {
    JOB_NONE,
    JOB_FETCH,
    JOB_WRITE,
};

enum step {
    STEP_GATHER,
    STEP_PLAN,
    STEP_PROVIDE, /* what the plan calls for, once the server has the updates that concern it */
    STEP_AWAIT,
    STEP_RUN,
};

struct lookup {
    struct host *host;
    const json_t *options;
    struct pg_worker *worker;
    enum job job;
    struct fetch fetch;
    struct cache cache;
    struct updates journal;
    struct tasks tasks; /* its dimension is NULL until the table has been described */
    enum step step;
    bool *needs;
    bool was_slow; /* the last round needed the server, so larger ones pay */
    bool is_ready;

    int failures;
    int64_t retry_at;
    struct error failure;
    bool is_ending;     /* all updates are due */
    int64_t stop_by;    /* 0 until it is asked to stop */
    int64_t flush_goal; /* the serial that a user waits for, and 1; or 0 */
    bool is_flush_asked;
};

static void lookup_close(void *self)
{
    struct lookup *l = self;
    pg_worker_close(l->worker);
    fetch_clear(&l->fetch);
    free(l->fetch.fragments);
    tasks_free(&l->tasks);
    dimension_free(l->fetch.dimension);
    updates_free(&l->journal);
    cache_free(&l->cache);
    free(l->needs);
    free(l);
}

static void *lookup_open(struct host *host, const json_t *all, struct error *err)
{
    struct lookup *l = mem_zeroed(1, sizeof *l);
    l->host = host;
    l->options = l->fetch.options = json_object_get(all, "lookup");
    cache_init(&l->cache, l->options);
    l->fetch.fragments = mem_zeroed(l->cache.count, sizeof *l->fetch.fragments);
    l->needs = mem_zeroed(l->cache.count, sizeof *l->needs);
    l->tasks = (struct tasks){host,      l->options,  NULL,
                              &l->cache, &l->journal, .round.most_bytes = ROUND_BYTES};
    l->was_slow = true;
    l->is_ready = updates_open(&l->journal, host, l->options) && catalog_load(host, &l->cache);
    if ((l->worker = pg_worker_open(host, spec_string(l->options, "url"), err)))
        return l;
    lookup_close(l);
    return NULL;
}

/* Jobs */

static bool may_begin_job(struct lookup *l)
{
    if (l->job == JOB_NONE && clock_steady() < l->retry_at)
        host_wake(l->host, l->retry_at);
    return l->job == JOB_NONE && clock_steady() >= l->retry_at;
}

static void begin_job(struct lookup *l, enum job job)
{
    l->job = job;
    host_count_busy(l->host, 1);
    if (job == JOB_FETCH)
        pg_worker_start(l->worker, fetch_run, &l->fetch);
    else
        pg_worker_start(l->worker, updates_write, &l->journal);
}

/* A write-back that nothing waits for does not hold up the lookups, until it has had its retries.
 */
static void note_failure(struct lookup *l, enum job job)
{
    const json_t *all = json_object_get(host_spec(l->host), "options");
    const json_t *given = json_object_get(all, "backoff");
    struct backoff backoff = {spec_int(given, "min"), spec_int(given, "max")};
    l->failures += l->failures < INT32_MAX;
    l->retry_at = clock_steady() + backoff_delay(backoff, l->failures, random_u64());
    if (l->stop_by || (job == JOB_WRITE && l->step == STEP_GATHER && !l->is_ending &&
                       l->failures <= spec_int(all, "retries")))
        log_say(LOG_WARN, host_name(l->host), "%s; the updates are kept", l->failure.text);
    else
        host_fail(l->host, &(struct round){0},
                  &(struct failure){.reason = l->failure.text, .blameless = true});
}

static bool end_fetch(struct lookup *l)
{
    struct fetch *f = &l->fetch;
    bool ok = !f->has_failed;
    l->failure = f->error;
    if (f->is_outdated) {
        host_abort(l->host, &f->error);
    } else if (ok && !l->tasks.dimension) {
        l->tasks.dimension = f->dimension;
        tasks_init(&l->tasks);
        l->cache.has_changed = true;
        catalog_store(l->host, &l->cache, f->dimension, &l->journal);
    } else if (ok) {
        cache_install(&l->cache, f, clock_steady());
        tasks_take_keys(&l->tasks, &f->keys);
    }
    if (l->step == STEP_AWAIT)
        l->step = ok && !f->overflows ? STEP_RUN : STEP_PLAN;
    fetch_clear(f);
    return ok;
}

static bool end_write(struct lookup *l)
{
    size_t rows = l->journal.batch.count;
    if (!updates_end_write(&l->journal, &l->failure))
        return false;
    price_note(&l->cache.costs.writing, l->journal.writing_us, rows);
    l->cache.has_changed = true;
    return true;
}

static void end_job(struct lookup *l)
{
    enum job job = l->job;
    l->job = JOB_NONE;
    host_count_busy(l->host, -1);
    if (!(job == JOB_FETCH ? end_fetch(l) : end_write(l))) {
        note_failure(l, job);
    } else if (l->failures > 0 && (job == JOB_WRITE || l->journal.shipping != SHIPPING_READY)) {
        l->failures = 0;
        host_recovered(l->host);
    }
}

static void write_back(struct lookup *l)
{
    struct updates *j = &l->journal;
    int64_t every = spec_int(l->options, "flush_every");
    int64_t oldest = CLOCK_NEVER;
    for (size_t i = 0; i < j->fragment_count; i++)
        if (j->open[i].log.size > 0 && !j->open[i].is_due)
            oldest = MIN(oldest, j->open[i].since);
    bool all = l->is_ending || j->bytes >= JOURNAL_DUE || l->flush_goal > updates_flushed(j) + 1 ||
               clock_steady() >= clock_after(oldest, every);
    for (size_t i = 0; i < j->fragment_count; i++)
        j->open[i].is_due |= j->open[i].log.size > 0 &&
                             (all || !cache_keeps_updates(&l->cache, &l->cache.fragments[i]));
    if (!all)
        host_wake(l->host, clock_after(oldest, every));
    if (l->job != JOB_WRITE && updates_advance(j) && may_begin_job(l))
        begin_job(l, JOB_WRITE);
}

/* Rounds. Each step says whether the next may follow at once. */

static bool gather(struct lookup *l)
{
    struct tasks *t = &l->tasks;
    if (l->journal.is_recovered || l->journal.bytes >= JOURNAL_FULL)
        return false;
    t->round.gathering = true;
    size_t before = t->round.count;
    bool is_full = host_fill(l->host, &t->round, MOST_TASKS);
    tasks_read(t);
    if (l->was_slow && !is_full && t->round.count - before >= MANY_TASKS) {
        host_wake(l->host, 0);
        return false;
    }
    if (t->count == 0)
        return false;
    t->round.gathering = l->was_slow = false;
    cache_begin_round(&l->cache, clock_steady());
    l->step = STEP_PLAN;
    return true;
}

static bool needs_write_back(struct lookup *l)
{
    bool waits = false;
    for (size_t i = 0; i < l->cache.count; i++) {
        const struct fragment *f = &l->cache.fragments[i];
        if ((l->needs[i] || f->is_coming || f->is_leaving) &&
            updates_unflushed(&l->journal, i) > 0) {
            l->journal.open[i].is_due = l->journal.open[i].log.size > 0;
            waits = true;
        }
    }
    return waits;
}

static bool plan(struct lookup *l)
{
    if (l->job == JOB_FETCH)
        return false;
    fetch_clear(&l->fetch);
    memset(l->needs, 0, l->cache.count * sizeof *l->needs);
    cache_plan(&l->cache, l->tasks.dimension, &l->journal, clock_steady());
    /* A loan from before a fragment came has missed the updates since. */
    for (size_t i = 0; i < l->cache.count; i++)
        if (l->cache.fragments[i].is_leaving)
            rows_clear(&l->tasks.loans);
    tasks_list_missing(&l->tasks, &l->fetch.keys, l->needs);
    l->step = STEP_PROVIDE;
    return true;
}

static bool provide(struct lookup *l)
{
    if (needs_write_back(l))
        return false;
    if (!cache_order(&l->cache, &l->fetch) && l->fetch.keys.map.count == 0) {
        l->step = STEP_RUN;
        return true;
    }
    l->was_slow = true;
    if (may_begin_job(l)) {
        l->step = STEP_AWAIT;
        begin_job(l, JOB_FETCH);
    }
    return false;
}

static bool run(struct lookup *l)
{
    enum progress progress = tasks_run(&l->tasks);
    if (progress == PROGRESS_NO_ROOM)
        return false;
    l->step = progress == PROGRESS_DONE ? STEP_GATHER : STEP_PLAN;
    if (l->step == STEP_GATHER)
        tasks_clear(&l->tasks);
    return true;
}

static bool take_step(struct lookup *l)
{
    static bool (*const steps[])(struct lookup *) = {
        [STEP_GATHER] = gather, [STEP_PLAN] = plan, [STEP_PROVIDE] = provide,
        [STEP_AWAIT] = NULL,    [STEP_RUN] = run,
    };
    return steps[l->step] && steps[l->step](l);
}

static void drop_round(struct lookup *l)
{
    if (l->job == JOB_FETCH) {
        pg_worker_cancel(l->worker);
        l->job = JOB_NONE;
        host_count_busy(l->host, -1);
    }
    fetch_clear(&l->fetch);
    tasks_clear(&l->tasks);
    l->step = STEP_GATHER;
}

static void lookup_work(void *self)
{
    struct lookup *l = self;
    if (!l->is_ready)
        return;
    if (!l->is_flush_asked)
        l->flush_goal = 0;
    l->is_flush_asked = false;
    if (l->job != JOB_NONE && !pg_worker_is_busy(l->worker)) {
        end_job(l);
        host_wake(l->host, 0); /* for a request that waits */
    }
    if (l->tasks.count > 0 && host_is_paused(l->host))
        drop_round(l);
    while (l->tasks.dimension && !l->stop_by && take_step(l))
        continue;
    write_back(l);
    if (!l->tasks.dimension && !l->stop_by && host_may_start(l->host) && may_begin_job(l))
        begin_job(l, JOB_FETCH);
}

static bool lookup_prepare(void *self, struct error *err)
{
    (void)err;
    struct lookup *l = self;
    updates_save(&l->journal);
    catalog_store(l->host, &l->cache, l->tasks.dimension, &l->journal);
    return true;
}

static bool is_flushed(const struct lookup *l)
{
    return updates_flushed(&l->journal) == l->journal.serial;
}

static bool lookup_conclude(void *self, bool final)
{
    (void) final;
    struct lookup *l = self;
    if (!l->is_ending)
        host_wake(l->host, 0);
    l->is_ending = true;
    return is_flushed(l) && l->tasks.dimension;
}

/* What cannot be written back in time is safe in the state, and goes at the next start. */
static bool lookup_stop(void *self)
{
    struct lookup *l = self;
    if (!l->stop_by) {
        const json_t *all = json_object_get(host_spec(l->host), "options");
        l->stop_by = clock_steady() + spec_int(all, "stop_timeout") / 2;
        l->is_ending = true;
        l->failures = 0;
        l->retry_at = 0;
        drop_round(l);
    }
    host_wake(l->host, l->stop_by);
    return !l->is_ready || is_flushed(l) || l->failures > 0 || clock_steady() >= l->stop_by;
}

static void lookup_recall(void *self, const struct ticket *t)
{
    (void)t;
    drop_round(self);
}

static json_t *lookup_flush(void *self)
{
    struct lookup *l = self;
    if (!l->flush_goal) {
        l->flush_goal = l->journal.serial + 1;
        l->retry_at = 0;
        l->failures = 0;
    }
    l->is_flush_asked = updates_flushed(&l->journal) + 1 < l->flush_goal && l->failures == 0;
    if (l->is_flush_asked)
        return NULL;
    bool is_done = updates_flushed(&l->journal) + 1 >= l->flush_goal;
    l->flush_goal = 0;
    return is_done ? json_object()
                   : json_pack("{so}", "error", text_json(slice_of(l->failure.text)));
}

/* Updates of one table must have one order. */
static struct needs lookup_needs(const json_t *spec)
{
    const json_t *own = json_object_get(json_object_get(spec, "options"), "lookup");
    return (struct needs){.scope = lookup_takes_updates(own) ? SCOPE_SINGLE : SCOPE_ANY};
}

const struct operator_kind lookup_kind = {
    .kind = {"lookup", ROLE_PROCESSOR, {lookup_options}, lookup_check},
    .needs = lookup_needs,
    .open = lookup_open,
    .close = lookup_close,
    .work = lookup_work,
    .stop = lookup_stop,
    .conclude = lookup_conclude,
    .flush = lookup_flush,
    .recall = lookup_recall,
    .prepare = lookup_prepare,
};
