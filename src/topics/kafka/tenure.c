#include "topics/kafka/tenure.h"

#include "base/clock.h"
#include "base/pack.h"
#include "base/random.h"
#include "topics/kafka/census.h"
#include "topics/kafka/changelog.h"

#include <stdlib.h>

struct tenure *tenure_new(const struct equipment *equipment, struct grant *grant)
{
    struct tenure *t = mem_zeroed(1, sizeof *t);
    t->equipment = equipment;
    t->lineages = mem_zeroed((size_t)equipment->layout.shards, sizeof *t->lineages);
    t->grant = *grant;
    *grant = (struct grant){0};
    return t;
}

void tenure_free(struct tenure *t)
{
    if (!t)
        return;
    mailbox_close(t->mailbox);
    fetcher_close(t->fetcher);
    grant_free(&t->grant);
    free(t->lineages);
    free(t->inputs);
    free(t);
}

/* One commit on its way. */
struct commit {
    const struct tenure *tenure;
    const struct changes *changes;
    struct state_change *state; /* of the changes, in order */
    size_t state_count;
    bool *touched; /* for each of the stage's shards */
    int64_t time;
    struct buf scratch;
};

static bool touch(struct commit *c, int shard, struct error *err)
{
    if (shard < 0 || shard >= c->tenure->equipment->layout.shards || !c->tenure->lineages[shard])
        return error_set(err, "cannot commit for shard %d, which this process does not hold",
                         shard);
    c->touched[shard] = true;
    return true;
}

static bool find_touched_shards(struct commit *c, struct error *err)
{
    const struct changes *changes = c->changes;
    for (size_t i = 0; i < c->state_count; i++)
        if (!touch(c, c->state[i].shard, err))
            return false;
    for (size_t i = 0; i < changes->position_count; i++)
        if (!touch(c, changes->positions[i].shard, err))
            return false;
    /* Outputs alone, as a source may have, still need a checkpoint for a successor to wait on. */
    const struct grant *grant = &c->tenure->grant;
    return c->state_count + changes->position_count > 0 ||
           touch(c, grant->count > 0 ? grant->shards[0] : 0, err);
}

static const char *topic_of(const struct commit *c, const struct position *p)
{
    return c->tenure->equipment->layout.plan->inputs[p->input].name;
}

static struct state_change position_change(struct commit *c, const struct position *p)
{
    return changelog_position(&c->scratch, p->shard, topic_of(c, p), p->partition, p->offset);
}

static void send_outputs(const struct commit *c)
{
    const struct equipment *e = c->tenure->equipment;
    const struct changes *changes = c->changes;
    for (size_t i = 0; i < changes->output_count; i++)
        producer_emit(e->producer, (int)i, &changes->outputs[i]);
    for (struct unpacker u = {.rest = buf_slice(&changes->replies)}; u.rest.size > 0;)
        producer_reply(e->producer, unpack_slice(&u));
}

static void send_changelog(struct commit *c)
{
    const struct equipment *e = c->tenure->equipment;
    const struct changes *changes = c->changes;
    for (size_t i = 0; i < c->state_count; i++)
        producer_put(e->producer, &c->state[i]);
    for (size_t i = 0; i < changes->position_count; i++) {
        struct state_change change = position_change(c, &changes->positions[i]);
        producer_put(e->producer, &change);
    }
    for (int shard = 0; shard < e->layout.shards; shard++) {
        if (!c->touched[shard])
            continue;
        struct checkpoint point = {c->tenure->lineages[shard], e->layout.shards};
        struct state_change change = changelog_checkpoint(&c->scratch, shard, point);
        producer_put(e->producer, &change);
    }
}

/* No stage resumes from these, since group offsets expire. They fence, and they show the lag. */
static rd_kafka_topic_partition_list_t *list_group_offsets(const struct commit *c)
{
    const struct equipment *e = c->tenure->equipment;
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(0);
    for (size_t i = 0; i < c->changes->position_count; i++) {
        const struct position *p = &c->changes->positions[i];
        rd_kafka_topic_partition_list_add(list, topic_of(c, p), p->partition)->offset = p->offset;
    }
    for (int shard = 0; shard < e->layout.shards; shard++)
        if (c->touched[shard]) /* past the checkpoint, and the marker that will follow it */
            rd_kafka_topic_partition_list_add(list, e->layout.changelog, shard)->offset =
                producer_last_offset(e->producer, shard) + 2;
    return list;
}

static enum outcome commit_to_kafka(struct commit *c, struct error *err)
{
    struct producer *producer = c->tenure->equipment->producer;
    producer_begin(producer);
    /* This mostly small part comes first, so that one request adds all partitions to the
     * transaction. */
    send_changelog(c);
    send_outputs(c);
    /* The checkpoints must be in the changelog before the group vouches for this process. Whoever
     * gets the shards after that will find them, and wait for the transaction to end. */
    producer_flush(producer);
    rd_kafka_topic_partition_list_t *offsets = list_group_offsets(c);
    const struct equipment *e = c->tenure->equipment;
    bool ok = true;
    for (int i = 0; ok && i < offsets->cnt; i++)
        ok = strcmp(offsets->elems[i].topic, e->layout.changelog) != 0 ||
             census_attach(&offsets->elems[i], c->changes, e->store, err);
    enum outcome outcome =
        ok ? producer_commit(producer, offsets, c->tenure->grant.member, err) : OUTCOME_FAILED;
    rd_kafka_topic_partition_list_destroy(offsets);
    return outcome;
}

static bool commit_to_copy(struct commit *c, struct error *err)
{
    const struct equipment *e = c->tenure->equipment;
    bool ok = store_begin(e->store, err);
    for (size_t i = 0; ok && i < c->state_count; i++)
        ok = store_put(e->store, &c->state[i], err);
    for (size_t i = 0; ok && i < c->changes->position_count; i++) {
        struct state_change change = position_change(c, &c->changes->positions[i]);
        ok = store_put(e->store, &change, err);
    }
    for (int shard = 0; ok && shard < e->layout.shards; shard++) {
        struct copy_mark mark = {c->tenure->lineages[shard],
                                 producer_last_offset(e->producer, shard), c->time};
        ok = !c->touched[shard] || changelog_save_mark(e->store, shard, mark, err);
    }
    return ok && store_commit(e->store, err);
}

enum outcome tenure_commit(const struct tenure *t, const struct changes *changes, struct error *err)
{
    if (changes->size == 0 && t->grant.count == 0)
        return OUTCOME_COMMITTED;
    struct commit c = {
        .tenure = t,
        .changes = changes,
        .touched = mem_zeroed((size_t)t->equipment->layout.shards, sizeof *c.touched),
        .time = clock_wall(),
    };
    c.state = changes_sorted(changes, &c.state_count);
    enum outcome outcome = find_touched_shards(&c, err) ? commit_to_kafka(&c, err) : OUTCOME_FAILED;
    if (outcome == OUTCOME_COMMITTED && !commit_to_copy(&c, err))
        outcome = OUTCOME_FAILED;
    buf_free(&c.scratch);
    free(c.touched);
    free(c.state);
    return outcome;
}

static bool load_lineages(struct tenure *t, struct error *err)
{
    for (size_t i = 0; i < t->grant.count; i++) {
        int shard = t->grant.shards[i];
        struct copy_mark mark;
        if (!changelog_check_unreserved(t->equipment->store, shard, err) ||
            !changelog_load_mark(t->equipment->store, shard, &mark, err))
            return false;
        t->lineages[shard] = mark.lineage ? mark.lineage : random_u64() | 1;
    }
    return true;
}

static void list_inputs(struct tenure *t)
{
    const struct layout *layout = &t->equipment->layout;
    size_t total = 0;
    for (size_t i = 0; i < layout->plan->input_count; i++)
        total += (size_t)layout->partitions[i];
    t->inputs = mem_zeroed(total, sizeof *t->inputs);
    for (size_t i = 0; i < layout->plan->input_count; i++)
        for (int partition = 0; partition < layout->partitions[i]; partition++)
            if (t->lineages[partition % layout->shards])
                t->inputs[t->input_count++] = (struct cursor){
                    .topic = layout->plan->inputs[i].name,
                    .partition = partition,
                    .input = (int)i,
                    .shard = partition % layout->shards,
                };
}

static bool find_start(const struct tenure *t, struct cursor *at, struct error *err)
{
    struct store *store = t->equipment->store;
    if (!changelog_find_position(store, at->shard, at->topic, at->partition, &at->next, err))
        return false;
    if (at->next >= 0)
        return true;
    /* If the shard has read this input before, the partition is new, and so is all that it holds.
     */
    int64_t known = -1;
    if (!changelog_find_position(store, at->shard, at->topic, at->shard, &known, err))
        return false;
    at->next = t->equipment->layout.plan->start_at_latest && known < 0 ? at->end : at->first;
    return true;
}

static enum outcome commit_starts(struct tenure *t, struct error *err)
{
    struct changes starts;
    changes_init(&starts, 0);
    for (size_t i = 0; i < t->input_count; i++) {
        const struct cursor *at = &t->inputs[i];
        changes_advance(&starts, (struct position){at->shard, at->input, at->partition, at->next});
    }
    enum outcome outcome = tenure_commit(t, &starts, err);
    changes_free(&starts);
    return outcome;
}

enum outcome tenure_start(struct tenure *t, struct wakers wakers, struct error *err)
{
    if (!load_lineages(t, err))
        return OUTCOME_FAILED;
    list_inputs(t);
    if (!cluster_measure(lease_client(t->equipment->lease), t->inputs, t->input_count, err))
        return OUTCOME_FAILED;
    for (size_t i = 0; i < t->input_count; i++)
        if (!find_start(t, &t->inputs[i], err))
            return OUTCOME_FAILED;
    if (t->input_count > 0) {
        const struct stage_plan *plan = t->equipment->layout.plan;
        t->fetcher =
            fetcher_open(plan->storage, plan->id, t->inputs, t->input_count, wakers.engine, err);
        if (!t->fetcher)
            return OUTCOME_FAILED;
    }
    if (t->grant.count > 0) {
        const struct equipment *e = t->equipment;
        t->mailbox =
            mailbox_open(&e->layout, lease_client(e->lease), e->store, &t->grant, wakers, err);
        if (!t->mailbox)
            return OUTCOME_FAILED;
    }
    return commit_starts(t, err);
}
