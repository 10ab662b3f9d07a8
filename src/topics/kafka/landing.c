#include "topics/landing.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/units.h"
#include "topics/kafka/changelog.h"
#include "topics/kafka/fetcher.h"
#include "topics/kafka/producer.h"
#include "topics/kafka/restore.h"
#include "topics/thread.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    BATCH_BYTES = MIB(8),
    BATCH_RECORDS = 50000,
    BATCH_MS = 2000,
    TICK_MS = 250,
    /* Longer than someone else's open transaction holds up a reader. */
    STALL_MS = 45000,
};

struct landing {
    const struct stage_plan *plan;
    uint64_t move; /* also the lineage of every shard */
    struct client *probe;
    struct layout layout;
    struct producer *producer;
    struct store *copy;
    int waker;
    struct buf scratch;
    int64_t changes;
    bool copy_is_behind;

    /* Of the open transaction. */
    size_t records, bytes;
    int64_t due;
    bool holds_state;
};

static struct client *open_probe(const struct stage_plan *plan, struct error *err)
{
    rd_kafka_conf_t *conf = client_configure(plan->storage, NULL, err);
    if (!conf)
        return NULL;
    client_set(conf, "isolation.level", "read_uncommitted");
    return client_open(plan->storage, plan->id, RD_KAFKA_CONSUMER, conf, err);
}

static struct cursor *list_partitions(const char *topic, int partitions)
{
    struct cursor *cursors = mem_zeroed((size_t)partitions, sizeof *cursors);
    for (int i = 0; i < partitions; i++)
        cursors[i] = (struct cursor){.topic = topic, .partition = i};
    return cursors;
}

static bool refuse_topic(const char *topic, struct error *err)
{
    return error_set(err,
                     "the topic %s already holds data that is not this migration's; delete the "
                     "topic if nobody needs it, or use other brokers",
                     topic);
}

static bool check_empty(struct client *probe, const char *topic, struct error *err)
{
    int partitions = cluster_count_partitions(probe, topic, err);
    if (partitions <= 0)
        return partitions == 0;
    struct cursor *cursors = list_partitions(topic, partitions);
    bool ok = cluster_measure(probe, cursors, (size_t)partitions, err);
    for (int i = 0; ok && i < partitions; i++)
        ok = cursors[i].first == cursors[i].end || refuse_topic(topic, err);
    free(cursors);
    return ok;
}

bool landing_check_vacant(const struct stage_plan *plan, struct error *err)
{
    struct client *probe = open_probe(plan, err);
    char *changelog = layout_changelog(plan);
    bool ok = probe != NULL;
    for (size_t i = 0; ok && i < plan->output_count; i++)
        ok = check_empty(probe, plan->outputs[i].name, err);
    ok = ok && check_empty(probe, changelog, err);
    free(changelog);
    client_close(probe);
    return ok;
}

static bool restore_copy(struct landing *l, struct error *err)
{
    size_t count = (size_t)l->layout.shards;
    int *shards = mem_zeroed(count, sizeof *shards);
    for (int i = 0; i < l->layout.shards; i++)
        shards[i] = i;
    struct restore *r = restore_begin(&l->layout, l->copy, l->probe, shards, count, l->waker, err);
    int result = r ? 0 : -1;
    while (result == 0 && (result = restore_step(r, err)) == 0) {
        thread_wait(l->waker, TICK_MS);
        /* A restore alone would wait for ever for a cluster that has gone. */
        if (cluster_count_partitions(l->probe, l->layout.changelog, err) < 0)
            result = -1;
    }
    restore_free(r);
    free(shards);
    l->copy_is_behind = false;
    return result > 0;
}

/* `*written` says whether this move has committed to every shard. */
static bool check_lineages(struct landing *l, bool *written, struct error *err)
{
    *written = true;
    for (int shard = 0; shard < l->layout.shards; shard++) {
        struct copy_mark mark;
        if (!changelog_load_mark(l->copy, shard, &mark, err))
            return false;
        if (mark.lineage != 0 && mark.lineage != l->move)
            return refuse_topic(l->layout.changelog, err);
        *written &= mark.lineage != 0;
    }
    return true;
}

static bool open_parts(struct landing *l, struct error *err)
{
    const struct stage_plan *plan = l->plan;
    l->waker = thread_open_waker(err);
    l->probe = l->waker >= 0 ? open_probe(plan, err) : NULL;
    if (!l->probe || !layout_open(&l->layout, plan, l->probe, err))
        return false;
    char *group = layout_group(plan);
    char *id = mem_format("%s.migrate-%016" PRIx64, group, l->move);
    l->producer = producer_open(&l->layout, id, err);
    free(id);
    free(group);
    char *folder = store_folder(plan->storage, plan->id);
    if (l->producer && file_make_folders(folder, 0700, err))
        l->copy = store_open(plan->storage, plan->id, STORE_COPY, err);
    free(folder);
    bool written = false;
    return l->copy && restore_copy(l, err) && check_lineages(l, &written, err);
}

struct landing *landing_open(const struct stage_plan *plan, uint64_t move, struct error *err)
{
    struct landing *l = mem_zeroed(1, sizeof *l);
    l->plan = plan;
    l->move = move;
    if (open_parts(l, err))
        return l;
    landing_close(l);
    return NULL;
}

void landing_close(struct landing *l)
{
    if (!l)
        return;
    store_close(l->copy);
    producer_close(l->producer);
    layout_close(&l->layout);
    client_close(l->probe);
    file_release(&l->waker);
    buf_free(&l->scratch);
    free(l);
}

int landing_shards(const struct landing *l)
{
    return l->layout.shards;
}

size_t landing_record_limit(const struct landing *l, int output)
{
    return l->layout.record_limits[output];
}

int landing_shard_of(const struct landing *l, int input, struct slice key)
{
    if (l->layout.shards == 1 || !key.data)
        return 0;
    int partitions = l->layout.partitions[input];
    return rd_kafka_msg_partitioner_murmur2(NULL, key.data, key.size, partitions, NULL, NULL) %
           l->layout.shards;
}

static bool commit(struct landing *l, struct error *err)
{
    if (l->records == 0)
        return true;
    for (int shard = 0; l->holds_state && shard < l->layout.shards; shard++) {
        struct checkpoint point = {l->move, l->layout.shards};
        struct state_change change = changelog_checkpoint(&l->scratch, shard, point);
        producer_put(l->producer, &change);
    }
    l->copy_is_behind |= l->holds_state;
    l->records = l->bytes = 0;
    l->holds_state = false;
    producer_flush(l->producer);
    return producer_commit(l->producer, NULL, NULL, err) == OUTCOME_COMMITTED;
}

static void begin_record(struct landing *l, size_t size)
{
    if (l->records++ == 0) {
        producer_begin(l->producer);
        l->due = clock_steady() + BATCH_MS;
    }
    l->bytes += size;
}

static bool commit_if_due(struct landing *l, struct error *err)
{
    return (l->records < BATCH_RECORDS && l->bytes < BATCH_BYTES && clock_steady() < l->due) ||
           commit(l, err);
}

bool landing_emit(struct landing *l, int output, const struct record *record, struct error *err)
{
    begin_record(l, record->key.size + record->value.size + record->label.size);
    producer_emit_moved(l->producer, output, record);
    return commit_if_due(l, err);
}

bool landing_put(struct landing *l, struct state_change change, struct error *err)
{
    struct state_change known = change;
    if (!store_get(l->copy, &known, err))
        return false;
    if (known.value.data && change.value.data ? slice_equal(known.value, change.value)
                                              : known.value.data == change.value.data)
        return l->records == 0 || commit_if_due(l, err);
    begin_record(l, change.key.size + change.value.size);
    producer_put(l->producer, &change);
    l->holds_state = true;
    l->changes++;
    return commit_if_due(l, err);
}

bool landing_advance(struct landing *l, struct position p, struct error *err)
{
    const char *topic = l->plan->inputs[p.input].name;
    return landing_put(l, changelog_position(&l->scratch, p.shard, topic, p.partition, p.offset),
                       err);
}

int64_t landing_changes(const struct landing *l)
{
    return l->changes;
}

bool landing_settle(struct landing *l, struct error *err)
{
    return commit(l, err) && (!l->copy_is_behind || restore_copy(l, err));
}

static bool put_reservations(struct landing *l, bool reserved, struct error *err)
{
    for (int shard = 0; shard < l->layout.shards; shard++)
        if (!landing_put(l, changelog_reservation(shard, reserved), err))
            return false;
    return commit(l, err);
}

bool landing_reserve(struct landing *l, struct error *err)
{
    return put_reservations(l, true, err);
}

bool landing_release(struct landing *l, struct error *err)
{
    bool written = false;
    if (!landing_settle(l, err) || !check_lineages(l, &written, err))
        return false;
    return written ? put_reservations(l, false, err)
                   : error_set(err,
                               "the topic %s lacks what this migration wrote; give the brokers "
                               "and the topology file that it began with",
                               l->layout.changelog);
}

int landing_partitions(struct landing *l, int output, struct error *err)
{
    const char *topic = l->plan->outputs[output].name;
    int partitions = cluster_count_partitions(l->probe, topic, err);
    if (partitions == 0)
        error_set(err, "the topic %s was deleted; run the migration again", topic);
    return partitions > 0 ? partitions : -1;
}

/* 1 at the cursors' ends, 0 if the visitor stopped it, -1 on failure. */
static int read_to_ends(struct landing *l, struct fetcher *f, const struct cursor *cursors,
                        record_visitor *visit, void *context, struct error *err)
{
    int64_t deadline = CLOCK_NEVER;
    while (!fetcher_reached(f, cursors)) {
        struct record record;
        int result = fetcher_next(f, &record, err);
        if (result < 0)
            return -1;
        if (result > 0) {
            if (!record.filler && !visit(context, &record))
                return 0;
            deadline = CLOCK_NEVER;
            continue;
        }
        deadline = MIN(deadline, clock_steady() + STALL_MS);
        if (clock_steady() > deadline) {
            client_fail(fetcher_client(f), RD_KAFKA_RESP_ERR__TIMED_OUT, NULL, err);
            error_wrap(err, "cannot read %s to its end", cursors->topic);
            return -1;
        }
        rd_kafka_poll(client_handle(fetcher_client(f)), 0);
        thread_wait(l->waker, TICK_MS);
    }
    return 1;
}

bool landing_read(struct landing *l, int output, int64_t *ends, int partitions,
                  record_visitor *visit, void *context, struct error *err)
{
    size_t count = (size_t)partitions;
    struct cursor *cursors = list_partitions(l->plan->outputs[output].name, partitions);
    struct fetcher *f = NULL;
    int result = cluster_measure(l->probe, cursors, count, err) ? 1 : -1;
    bool empty = true;
    for (size_t i = 0; i < count; i++) {
        cursors[i].next = cursors[i].first;
        empty &= cursors[i].first == cursors[i].end;
    }
    if (result > 0 && !empty) {
        f = fetcher_open(l->plan->storage, l->plan->id, cursors, count, l->waker, err);
        result = f ? 1 : -1;
    }
    /* The last commit's markers may arrive after the ends were measured. */
    while (f && result > 0 && !fetcher_reached(f, cursors)) {
        result = read_to_ends(l, f, cursors, visit, context, err);
        if (result > 0 && !cluster_measure(l->probe, cursors, count, err))
            result = -1;
    }
    for (size_t i = 0; i < count; i++)
        ends[i] = cursors[i].end;
    fetcher_close(f);
    free(cursors);
    return result >= 0;
}
