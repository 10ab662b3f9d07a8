#include "topics/kafka/restore.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "topics/kafka/changelog.h"
#include "topics/kafka/fetcher.h"
#include "topics/kafka/tour.h"
#include "topics/thread.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    STEP_RECORDS = 20000,
    STEP_BYTES = MIB(8),
    /* A restore that takes longer than this says what it is doing. */
    SILENCE_MS = 3000,
};

struct progress {
    uint64_t expected; /* the lineage of the copy that is built on, or 0 if from nothing */
    struct copy_mark reached;
};

struct restore {
    const struct layout *layout;
    struct store *store;
    int waker;
    size_t count;
    struct cursor *cursors;    /* `input` is the index of each */
    struct progress *progress; /* of each cursor */
    struct fetcher *fetcher;   /* NULL until there is something to fetch */
    int64_t began;             /* by the wall clock */
    int64_t speak_at;
    bool is_narrow;
    struct selection wanted;
    int64_t settle_at; /* from then on, open transactions are not waited for */
};

static bool can_build_on(const struct restore *r, struct copy_mark mark, const struct cursor *log)
{
    if (mark.lineage == 0 || mark.offset < log->first || mark.offset >= log->end)
        return false;
    /* An old copy may have missed a deletion whose tombstone is gone by now, unless nothing but its
     * commit marker follows the checkpoint. Half the time is a margin for clocks that differ. */
    return log->end <= mark.offset + 2 || r->began - mark.time < r->layout->tombstone_life / 2;
}

static bool start_from_nothing(struct restore *r, size_t i, struct error *err)
{
    r->progress[i] = (struct progress){0};
    r->cursors[i].next = r->cursors[i].first;
    int shard = r->cursors[i].shard;
    return store_forget_shard(r->store, shard, err) &&
           changelog_save_mark(r->store, shard, (struct copy_mark){0}, err);
}

/* Replaying changes that a copy has already does no harm. So it starts at the copy's own
 * checkpoint, and must then meet that one or a later one of the same lineage. */
static bool choose_starts(struct restore *r, struct error *err)
{
    if (!store_begin(r->store, err))
        return false;
    for (size_t i = 0; i < r->count; i++) {
        struct copy_mark mark;
        if (!changelog_load_mark(r->store, r->cursors[i].shard, &mark, err))
            return false;
        r->progress[i].expected = mark.lineage;
        r->cursors[i].next = mark.offset;
        if (!can_build_on(r, mark, &r->cursors[i]) && !start_from_nothing(r, i, err))
            return false;
    }
    return store_commit(r->store, err);
}

struct restore *restore_begin(const struct layout *layout, struct store *store,
                              struct client *probe, const int *shards, size_t count, int waker,
                              struct error *err)
{
    struct restore *r = mem_zeroed(1, sizeof *r);
    *r = (struct restore){
        .layout = layout,
        .store = store,
        .waker = waker,
        .count = count,
        .cursors = mem_zeroed(count, sizeof *r->cursors),
        .progress = mem_zeroed(count, sizeof *r->progress),
        .began = clock_wall(),
        .speak_at = clock_steady() + SILENCE_MS,
        .settle_at = CLOCK_NEVER,
    };
    for (size_t i = 0; i < count; i++)
        r->cursors[i] = (struct cursor){
            .topic = layout->changelog,
            .partition = shards[i],
            .shard = shards[i],
            .input = (int)i,
        };
    if (cluster_measure(probe, r->cursors, count, err) && choose_starts(r, err))
        return r;
    restore_free(r);
    return NULL;
}

void restore_free(struct restore *r)
{
    if (!r)
        return;
    fetcher_close(r->fetcher);
    free(r->cursors);
    free(r->progress);
    free(r);
}

void restore_narrow(struct restore *r, struct selection wanted)
{
    r->is_narrow = true;
    r->wanted = wanted;
    r->settle_at = clock_steady() + TOUR_OPEN_TRANSACTION_MS;
}

static bool is_wanted(const struct restore *r, const struct state_change *change)
{
    return !r->is_narrow || (change->space == r->wanted.space &&
                             (!r->wanted.key.data || slice_equal(change->key, r->wanted.key)));
}

static bool apply(struct restore *r, const struct record *record, struct error *err)
{
    struct state_change change;
    if (!changelog_unpack(record, &change, err))
        return error_wrap(err, "partition %d of %s, offset %" PRId64, record->partition,
                          r->layout->changelog, record->offset);
    struct checkpoint point;
    if (!changelog_is_checkpoint(&change, &point))
        return !is_wanted(r, &change) || store_put(r->store, &change, err);
    r->progress[record->input].reached =
        (struct copy_mark){point.lineage, record->offset, r->began};
    return layout_check_shards(r->layout, point.shards, err);
}

static bool apply_some(struct restore *r, struct error *err)
{
    if (!store_begin(r->store, err))
        return false;
    size_t bytes = 0;
    for (int count = 0; count < STEP_RECORDS && bytes < STEP_BYTES; count++) {
        struct record record;
        int result = fetcher_next(r->fetcher, &record, err);
        if (result == 0)
            return store_commit(r->store, err);
        if (result < 0 || (!record.filler && !apply(r, &record, err)))
            return false;
        bytes += record.key.size + record.value.size;
    }
    thread_wake(r->waker);
    return store_commit(r->store, err);
}

/* Saves the marks of the shards that came out right, and has the others start over. */
static bool conclude(struct restore *r, bool *complete, struct error *err)
{
    *complete = true;
    bool ok = store_begin(r->store, err);
    for (size_t i = 0; ok && i < r->count; i++) {
        const struct progress *p = &r->progress[i];
        if (p->expected != 0 && p->expected != p->reached.lineage) {
            *complete = false;
            ok = start_from_nothing(r, i, err);
        } else {
            r->cursors[i].next = r->cursors[i].end;
            ok = changelog_save_mark(r->store, r->cursors[i].shard, p->reached, err);
        }
    }
    return ok && store_commit(r->store, err);
}

static bool start_fetching(struct restore *r, struct error *err)
{
    const struct stage_plan *plan = r->layout->plan;
    for (size_t i = 0; i < r->count; i++) {
        if (r->cursors[i].next < r->cursors[i].end) {
            r->fetcher = fetcher_open(plan->storage, plan->id, r->cursors, r->count, r->waker, err);
            return r->fetcher != NULL;
        }
    }
    return true;
}

static void explain_delay(struct restore *r)
{
    if (clock_steady() < r->speak_at)
        return;
    r->speak_at = CLOCK_NEVER;
    log_say(LOG_INFO, r->layout->plan->id,
            fetcher_blocked(r->fetcher, r->cursors)
                ? "waiting for another host's transaction in %s to end or time out"
                : "restoring state from %s",
            r->layout->changelog);
}

int restore_step(struct restore *r, struct error *err)
{
    if (!r->fetcher && !start_fetching(r, err))
        return -1;
    if (r->fetcher) {
        if (!apply_some(r, err))
            return -1;
        if (!fetcher_reached(r->fetcher, r->cursors) &&
            (clock_steady() < r->settle_at || !fetcher_blocked(r->fetcher, r->cursors))) {
            explain_delay(r);
            return 0;
        }
        fetcher_close(r->fetcher);
        r->fetcher = NULL;
    }
    bool complete = false;
    if (!conclude(r, &complete, err))
        return -1;
    if (!complete)
        thread_wake(r->waker);
    return complete;
}
