/* When a stage commits, and what it adds to each commit. */
#include "adapters/stage.h"
#include "base/clock.h"
#include "base/units.h"

#include <stdlib.h>

enum {
    /* A commit costs much the same whatever its size, so a stage that is busy gathers longer. */
    GAP_MS = 10,
    BUSY_GAP_MS = 50,
    BEHIND_GAP_MS = 200,
    BUSY_BYTES = KIB(64),
};

static size_t unsaved(const struct host *h)
{
    return MAX(engine_pending(h->engine), h->tenure.unsaved);
}

bool commit_is_overdue(const struct host *h)
{
    size_t limit = h->tenure.disk.commit_limit;
    return unsaved(h) >= engine_commit_size(h->engine) || (limit > 0 && unsaved(h) >= limit);
}

static bool has_changes(const struct host *h)
{
    bool changed = engine_pending(h->engine) > 0 || h->tenure.lanes.moved;
    for (size_t i = 0; i < h->tenure.shard_count; i++)
        changed |= h->tenure.shards[i].counts_changed;
    return changed;
}

bool commit_is_idle(const struct host *h)
{
    return !has_changes(h) && !engine_committing(h->engine);
}

static bool has_progressed(const struct shard *shard)
{
    static const enum counter work[] = {COUNT_IN, COUNT_OUT, COUNT_LETTERS};
    for (size_t i = 0; i < COUNT_OF(work); i++)
        if (shard->counts.of[work[i]] != shard->stored[work[i]])
            return true;
    return false;
}

static void store_counts(struct host *h, struct shard *shard)
{
    if (shard->succeeded)
        shard->counts.last_success = clock_wall();
    if (has_progressed(shard))
        counts_note_progress(&shard->counts);
    h->worked |= shard->succeeded;
    meter_count(h->meter, shard);
    memcpy(shard->stored, shard->counts.of, sizeof shard->stored);
    json_t *counts = counts_json(&shard->counts);
    char *text = json_dumps(counts, JSON_COMPACT);
    engine_put(h->engine, shard->number, SPACE_STAGE, COUNTS_KEY, slice_of(text));
    free(text);
    json_decref(counts);
    shard->counts_changed = shard->succeeded = false;
}

/* Records that queue for a processor are late anyway, and each of its commits wakes its readers. */
static int64_t gap_of(const struct host *h)
{
    if (unsaved(h) < BUSY_BYTES || h->tenure.is_hurried)
        return GAP_MS;
    return stage_is(h, ROLE_PROCESSOR) && !h->tenure.ran_dry ? BEHIND_GAP_MS : BUSY_GAP_MS;
}

void commit_if_ready(struct host *h)
{
    struct tenure *t = &h->tenure;
    if (engine_committing(h->engine) || !has_changes(h))
        return;
    int64_t due = h->last_commit + gap_of(h);
    if (h->now < due && !commit_is_overdue(h) && !h->outcome) {
        host_wake(h, due);
        return;
    }
    struct error err;
    if (t->self && h->kind->prepare && !h->kind->prepare(t->self, &err)) {
        host_abort(h, &err);
        return;
    }
    if (commit_is_overdue(h))
        host_wake(h, h->now);
    lanes_store(&t->lanes, h->engine, &t->window);
    for (size_t i = 0; i < t->shard_count; i++)
        if (t->shards[i].counts_changed)
            store_counts(h, &t->shards[i]);
    shrink_note_commit(h, unsaved(h));
    t->unsaved = 0;
    t->ran_dry = t->is_hurried = false;
    if (engine_pending(h->engine) == 0)
        return;
    h->last_commit = h->now;
    meter_commit_begun(h->meter);
    engine_commit(h->engine);
}
