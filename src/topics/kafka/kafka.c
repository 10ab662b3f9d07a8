/* The Kafka engine: a commit is one transaction, which holds the outputs, and the state changes and
 * positions as records of the stage's changelog. The store is a copy of that changelog.
 *
 * The engine's thread only takes what the fetcher has ready, the commit thread runs transactions,
 * and the keeper's thread does the rest. */
#include "base/file.h"
#include "base/random.h"
#include "topics/backend.h"
#include "topics/kafka/changelog.h"
#include "topics/kafka/keeper.h"
#include "topics/thread.h"

#include <inttypes.h>
#include <stdlib.h>

struct kafka {
    struct equipment equipment;
    int engine_waker;
    int keeper_waker;
    struct keeper *keeper;
    struct tenure *tenure; /* from ENGINE_ASSIGNED to ENGINE_REVOKED */
};

/* What Kafka knows this stage in this state directory by. Being random, it differs between hosts
 * whatever their names and paths; being kept, it lets a restart take over from its last run. */
static char *find_instance(const struct stage_plan *plan, struct store *store, struct error *err)
{
    struct buf token = {0};
    bool ok = store_get_mark(store, "instance", &token, err);
    if (ok && token.size == 0) {
        buf_format(&token, "%016" PRIx64, random_u64());
        ok = store_put_mark(store, "instance", buf_slice(&token), err);
    }
    char *group = layout_group(plan);
    char *instance = ok ? mem_format("%s.%s", group, buf_string(&token)) : NULL;
    free(group);
    buf_free(&token);
    return instance;
}

static bool open_parts(struct kafka *k, const struct stage_plan *plan, const char *instance,
                       struct error *err)
{
    struct equipment *e = &k->equipment;
    k->engine_waker = thread_open_waker(err);
    k->keeper_waker = thread_open_waker(err);
    if (k->engine_waker < 0 || k->keeper_waker < 0)
        return false;
    e->lease = lease_open(plan, instance, k->keeper_waker, err);
    if (!e->lease || !layout_open(&e->layout, plan, lease_client(e->lease), err))
        return false;
    /* The producer comes first, or a restore could wait on the last run's open transaction. */
    e->producer = producer_open(&e->layout, instance, err);
    if (!e->producer || !lease_join(e->lease, e->layout.changelog, err))
        return false;
    k->keeper = keeper_start(e, k->keeper_waker, k->engine_waker, err);
    return k->keeper != NULL;
}

static void kafka_close(void *self)
{
    struct kafka *k = self;
    keeper_stop(k->keeper);
    lease_close(k->equipment.lease);
    producer_close(k->equipment.producer);
    layout_close(&k->equipment.layout);
    file_release(&k->engine_waker);
    file_release(&k->keeper_waker);
    free(k);
}

static void *kafka_open(const struct stage_plan *plan, struct store *store, struct error *err)
{
    struct kafka *k = mem_zeroed(1, sizeof *k);
    k->equipment.store = store;
    k->engine_waker = k->keeper_waker = -1;
    char *instance = find_instance(plan, store, err);
    bool ok = instance && open_parts(k, plan, instance, err);
    free(instance);
    if (ok)
        return k;
    kafka_close(k);
    return NULL;
}

static int kafka_fd(const void *self)
{
    const struct kafka *k = self;
    return k->engine_waker;
}

static enum engine_event kafka_poll(void *self, bool committing, struct error *err)
{
    struct kafka *k = self;
    thread_wait(k->engine_waker, 0);
    return keeper_poll(k->keeper, committing, &k->tenure, err);
}

static size_t kafka_shards(const void *self, const int **shards)
{
    const struct kafka *k = self;
    *shards = k->tenure ? k->tenure->grant.shards : NULL;
    return k->tenure ? k->tenure->grant.count : 0;
}

static int kafka_partitions(const void *self, int input)
{
    const struct kafka *k = self;
    return k->equipment.layout.partitions[input];
}

static int kafka_shard_of(const void *self, int input, int partition)
{
    (void)input;
    const struct kafka *k = self;
    return partition % k->equipment.layout.shards;
}

/* A keyed stage has one shard, or one for each of the partitions that all its inputs have. */
static int kafka_shard_of_key(const void *self, struct slice key)
{
    const struct kafka *k = self;
    return rd_kafka_msg_partitioner_murmur2(NULL, key.data ? key.data : "", key.size,
                                            k->equipment.layout.shards, NULL, NULL);
}

static bool kafka_find_position(const struct stage_plan *plan, struct store *reader,
                                struct position *p, struct error *err)
{
    return changelog_find_position(reader, p->shard, plan->inputs[p->input].name, p->partition,
                                   &p->offset, err);
}

static int kafka_read(void *self, struct record *record, struct error *err)
{
    struct kafka *k = self;
    struct fetcher *f = k->tenure ? k->tenure->fetcher : NULL;
    int result = f ? fetcher_next(f, record, err) : 0;
    if (result > 0 && !record->filler && k->equipment.layout.plan->headers)
        return fetcher_add_headers(f, record, err) ? 1 : -1;
    return result;
}

static bool kafka_mark_end(void *self, struct error *err)
{
    (void)err;
    struct kafka *k = self;
    if (k->tenure && k->tenure->fetcher)
        keeper_measure(k->keeper);
    return true;
}

static bool kafka_at_end(const void *self)
{
    const struct kafka *k = self;
    const struct tenure *t = k->tenure;
    if (!t || !t->fetcher)
        return t != NULL;
    /* Another client's transaction may stay open for many minutes, so its topic ends there. */
    return keeper_has_measured(k->keeper) &&
           (fetcher_reached(t->fetcher, t->inputs) ||
            (layout_is_foreign(&k->equipment.layout) && fetcher_blocked(t->fetcher, t->inputs)));
}

static size_t kafka_record_limit(const void *self, int output)
{
    const struct kafka *k = self;
    return k->equipment.layout.record_limits[output];
}

static const struct mail *kafka_mail(void *self)
{
    struct kafka *k = self;
    return k->tenure && k->tenure->mailbox ? mailbox_peek(k->tenure->mailbox) : NULL;
}

static void kafka_answer(void *self, struct slice reply, struct changes *changes)
{
    struct kafka *k = self;
    mailbox_answer(k->tenure->mailbox, reply, changes);
}

static enum engine_event kafka_commit(void *self, const struct changes *changes, struct error *err)
{
    struct kafka *k = self;
    return keeper_commit(k->keeper, changes, err);
}

const struct backend kafka_backend = {
    .store_mode = STORE_COPY,
    .open = kafka_open,
    .close = kafka_close,
    .fd = kafka_fd,
    .poll = kafka_poll,
    .shards = kafka_shards,
    .partitions = kafka_partitions,
    .shard_of = kafka_shard_of,
    .shard_of_key = kafka_shard_of_key,
    .find_position = kafka_find_position,
    .read = kafka_read,
    .mark_end = kafka_mark_end,
    .at_end = kafka_at_end,
    .record_limit = kafka_record_limit,
    .mail = kafka_mail,
    .answer = kafka_answer,
    .commit = kafka_commit,
};
