#include "topics/kafka/census.h"

#include "topics/kafka/call.h"
#include "topics/kafka/changelog.h"
#include "topics/kafka/layout.h"

#include <stdlib.h>

bool census_attach(rd_kafka_topic_partition_t *offset, const struct changes *changes,
                   struct store *store, struct error *err)
{
    struct state_change summary = {offset->partition, SPACE_STAGE, SUMMARY_KEY, SLICE_NONE};
    bool ok = edits_find(&changes->state, &summary) || store_get(store, &summary, err);
    if (ok && summary.value.data && summary.value.size <= LONGEST_SUMMARY) {
        offset->metadata = slice_string(summary.value); /* librdkafka frees it */
        offset->metadata_size = summary.value.size;
    }
    store_refresh(store);
    return ok;
}

static void visit_members(const rd_kafka_ConsumerGroupDescription_t *group,
                          const struct census *census)
{
    /* While the group shares its shards out again, nobody has any. */
    bool settled =
        rd_kafka_ConsumerGroupDescription_state(group) == RD_KAFKA_CONSUMER_GROUP_STATE_STABLE;
    for (size_t i = 0; i < rd_kafka_ConsumerGroupDescription_member_count(group); i++) {
        const rd_kafka_MemberDescription_t *member =
            rd_kafka_ConsumerGroupDescription_member(group, i);
        const rd_kafka_topic_partition_list_t *shards =
            rd_kafka_MemberAssignment_partitions(rd_kafka_MemberDescription_assignment(member));
        census->on_host(census->context, rd_kafka_MemberDescription_client_id(member),
                        !settled ? -1
                        : shards ? shards->cnt
                                 : 0);
    }
}

static bool find_hosts(struct client *c, const char *group, const struct census *census,
                       struct error *err)
{
    struct call call = call_begin(c, CLIENT_PATIENCE_MS, err);
    rd_kafka_DescribeConsumerGroups(client_handle(c), &group, 1, call.options, call.queue);
    bool ok = call_await(&call);
    size_t count = 0;
    const rd_kafka_ConsumerGroupDescription_t **groups =
        ok ? rd_kafka_DescribeConsumerGroups_result_groups(
                 rd_kafka_event_DescribeConsumerGroups_result(call.reply), &count)
           : NULL;
    const rd_kafka_error_t *refusal =
        count > 0 ? rd_kafka_ConsumerGroupDescription_error(groups[0]) : NULL;
    if (refusal && rd_kafka_error_code(refusal) != RD_KAFKA_RESP_ERR_GROUP_ID_NOT_FOUND)
        ok = client_fail(c, rd_kafka_error_code(refusal), NULL, err);
    else if (count > 0 && !refusal)
        visit_members(groups[0], census);
    call_end(&call);
    return ok;
}

/* The local copy serves if it is as new, or if the group has forgotten an idle shard. */
static bool visit_summary(const rd_kafka_topic_partition_t *offset, struct store *store,
                          const struct census *census, struct error *err)
{
    struct copy_mark mark = {0};
    struct state_change summary = {offset->partition, SPACE_STAGE, SUMMARY_KEY, SLICE_NONE};
    if (store && !changelog_load_mark(store, summary.shard, &mark, err))
        return false;
    if (offset->metadata_size > 0 && (!mark.lineage || offset->offset > mark.offset + 2))
        summary.value = (struct slice){offset->metadata, offset->metadata_size};
    else if (store && !store_get(store, &summary, err))
        return false;
    if (summary.value.data)
        census->on_summary(census->context, summary.value);
    return true;
}

static bool find_summaries(struct client *c, const char *group,
                           const rd_kafka_topic_partition_list_t *shards, struct store *store,
                           const struct census *census, struct error *err)
{
    struct call call = call_begin(c, CLIENT_PATIENCE_MS, err);
    rd_kafka_ListConsumerGroupOffsets_t *request =
        rd_kafka_ListConsumerGroupOffsets_new(group, shards);
    rd_kafka_ListConsumerGroupOffsets(client_handle(c), &request, 1, call.options, call.queue);
    rd_kafka_ListConsumerGroupOffsets_destroy(request);
    bool ok = call_await(&call);
    size_t count = 0;
    const rd_kafka_group_result_t **results =
        ok ? rd_kafka_ListConsumerGroupOffsets_result_groups(
                 rd_kafka_event_ListConsumerGroupOffsets_result(call.reply), &count)
           : NULL;
    const rd_kafka_topic_partition_list_t *found =
        count > 0 ? rd_kafka_group_result_partitions(results[0]) : NULL;
    for (int i = 0; ok && i < shards->cnt; i++) {
        const rd_kafka_topic_partition_t *asked = &shards->elems[i];
        const rd_kafka_topic_partition_t *offset =
            found ? rd_kafka_topic_partition_list_find(found, asked->topic, asked->partition)
                  : NULL;
        ok = visit_summary(offset ? offset : asked, store, census, err);
    }
    call_end(&call);
    return ok;
}

bool census_take(struct client *c, const struct stage_plan *plan, struct store *store,
                 const struct census *census, struct error *err)
{
    char *group = layout_group(plan);
    char *changelog = layout_changelog(plan);
    int count = cluster_count_partitions(c, changelog, err);
    bool ok = count >= 0;
    if (count > 0) {
        rd_kafka_topic_partition_list_t *shards = rd_kafka_topic_partition_list_new(count);
        rd_kafka_topic_partition_list_add_range(shards, changelog, 0, count - 1);
        ok = ((!census->on_host || find_hosts(c, group, census, err)) &&
              (!census->on_summary || find_summaries(c, group, shards, store, census, err))) ||
             error_wrap(err, "cannot ask the group %s", group);
        rd_kafka_topic_partition_list_destroy(shards);
    }
    free(changelog);
    free(group);
    return ok;
}
