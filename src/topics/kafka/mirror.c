#include "topics/kafka/mirror.h"

#include "base/clock.h"
#include "base/file.h"
#include "topics/kafka/changelog.h"
#include "topics/kafka/restore.h"
#include "topics/kafka/tour.h"
#include "topics/thread.h"

#include <stdlib.h>

struct mirror {
    struct layout layout;
    struct store *store;
    struct selection wanted;
    int shard; /* that is being seeded */
    bool failed;
    struct error *err;
};

static bool seed_entry(void *context, struct slice key, struct slice value)
{
    struct mirror *m = context;
    struct state_change entry = {m->shard, m->wanted.space, key, value};
    m->failed = !store_put(m->store, &entry, m->err);
    return !m->failed;
}

static bool seed(struct mirror *m, struct store *copy)
{
    bool ok = store_freeze(copy, m->err) && store_begin(m->store, m->err);
    for (m->shard = 0; ok && m->shard < m->layout.shards; m->shard++) {
        struct copy_mark mark;
        ok = changelog_load_mark(copy, m->shard, &mark, m->err) &&
             changelog_save_mark(m->store, m->shard, mark, m->err) &&
             store_select(copy, m->shard, m->wanted, seed_entry, m, m->err) && !m->failed;
    }
    store_refresh(copy);
    return ok && store_commit(m->store, m->err);
}

static bool finish_restore(struct mirror *m, struct restore *r, struct client *probe, int waker)
{
    int64_t checked = clock_steady();
    int result = 0;
    while ((result = restore_step(r, m->err)) == 0) {
        thread_wait(waker, TOUR_IDLE_MS);
        if (clock_steady() - checked < TOUR_OPEN_TRANSACTION_MS)
            continue;
        /* A restore alone would wait for ever for a cluster that has gone. */
        if (!layout_verify(&m->layout, probe, m->err))
            return false;
        checked = clock_steady();
    }
    return result > 0;
}

static bool catch_up(struct mirror *m, struct client *probe)
{
    struct topic_facts facts;
    if (!cluster_describe_topic(probe, m->layout.changelog, &facts, m->err))
        return false;
    m->layout.tombstone_life = facts.tombstone_life;
    size_t count = (size_t)m->layout.shards;
    int *shards = mem_zeroed(count, sizeof *shards);
    for (int i = 0; i < m->layout.shards; i++)
        shards[i] = i;
    int waker = thread_open_waker(m->err);
    struct restore *r =
        waker >= 0 ? restore_begin(&m->layout, m->store, probe, shards, count, waker, m->err)
                   : NULL;
    if (r)
        restore_narrow(r, m->wanted);
    bool ok = r && finish_restore(m, r, probe, waker);
    restore_free(r);
    file_release(&waker);
    free(shards);
    return ok;
}

struct store *mirror_open(struct client *probe, const struct stage_plan *plan, struct store *copy,
                          struct selection wanted, struct error *err)
{
    struct mirror m = {
        .layout = {.plan = plan, .changelog = layout_changelog(plan)},
        .wanted = wanted,
        .err = err,
    };
    m.layout.shards = cluster_count_partitions(probe, m.layout.changelog, err);
    m.store = m.layout.shards >= 0 ? store_open_scratch(err) : NULL;
    if (m.store && m.layout.shards > 0 && !((!copy || seed(&m, copy)) && catch_up(&m, probe))) {
        store_close(m.store);
        m.store = NULL;
    }
    free(m.layout.changelog);
    return m.store;
}
