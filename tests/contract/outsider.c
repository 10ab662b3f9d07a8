#include "outsider.h"

#include "base/random.h"
#include "topics/kafka/cluster.h"

#include <inttypes.h>
#include <stdlib.h>

struct admin {
    struct client *client;
    rd_kafka_t *handle;
    rd_kafka_queue_t *queue;
};

static struct client *connect_as(struct world *w, rd_kafka_type_t type,
                                 const struct setting *settings)
{
    struct error err;
    rd_kafka_conf_t *conf = client_configure(&w->storage, settings, &err);
    MUST(conf, err);
    struct client *c = client_open(&w->storage, "outsider", type, conf, &err);
    MUST(c, err);
    return c;
}

static struct admin admin_open(struct world *w)
{
    struct client *c = connect_as(w, RD_KAFKA_CONSUMER, NULL);
    return (struct admin){c, client_handle(c), rd_kafka_queue_new(client_handle(c))};
}

static rd_kafka_event_t *admin_await(const struct admin *a)
{
    rd_kafka_event_t *reply = rd_kafka_queue_poll(a->queue, PATIENCE_MS);
    ck_assert_ptr_nonnull(reply);
    ck_assert_msg(!rd_kafka_event_error(reply), "%s", rd_kafka_event_error_string(reply));
    return reply;
}

static void admin_close(const struct admin *a)
{
    rd_kafka_queue_destroy(a->queue);
    client_close(a->client);
}

static void await_partitions(const struct admin *a, const char *topic, int wanted)
{
    struct error err;
    for (int found = -1; found != wanted;) {
        found = cluster_count_partitions(a->client, topic, &err);
        MUST(found >= 0, err);
    }
}

void outsider_create_topic(struct world *w, const char *topic, int partitions,
                           const struct setting *settings)
{
    static const struct setting none = {NULL, NULL};
    struct error err;
    struct admin a = admin_open(w);
    MUST(cluster_create_topic(a.client, topic, partitions, 0, settings ? settings : &none, &err),
         err);
    await_partitions(&a, topic, partitions);
    admin_close(&a);
}

void outsider_add_partitions(struct world *w, const char *topic, int total)
{
    char reason[128];
    struct admin a = admin_open(w);
    rd_kafka_NewPartitions_t *request =
        rd_kafka_NewPartitions_new(topic, (size_t)total, reason, sizeof reason);
    rd_kafka_CreatePartitions(a.handle, &request, 1, NULL, a.queue);
    rd_kafka_NewPartitions_destroy(request);
    rd_kafka_event_destroy(admin_await(&a));
    await_partitions(&a, topic, total);
    admin_close(&a);
}

void outsider_delete_records(struct world *w, const char *topic, int64_t offset)
{
    struct admin a = admin_open(w);
    rd_kafka_topic_partition_list_t *list =
        cluster_list(&(struct cursor){.topic = topic}, 1, offset);
    rd_kafka_DeleteRecords_t *request = rd_kafka_DeleteRecords_new(list);
    rd_kafka_DeleteRecords(a.handle, &request, 1, NULL, a.queue);
    rd_kafka_DeleteRecords_destroy(request);
    rd_kafka_topic_partition_list_destroy(list);
    rd_kafka_event_t *reply = admin_await(&a);
    const rd_kafka_topic_partition_list_t *result =
        rd_kafka_DeleteRecords_result_offsets(rd_kafka_event_DeleteRecords_result(reply));
    ck_assert_int_eq(result->elems[0].offset, offset);
    rd_kafka_event_destroy(reply);
    admin_close(&a);
}

/* Counts the topics that begin with `prefix`, and deletes them if asked. */
static int sweep(const struct admin *a, const char *prefix, bool deleting)
{
    const rd_kafka_metadata_t *all = NULL;
    ck_assert_int_eq(rd_kafka_metadata(a->handle, 1, NULL, &all, PATIENCE_MS), 0);
    rd_kafka_DeleteTopic_t **found =
        mem_zeroed((size_t)all->topic_cnt, sizeof(rd_kafka_DeleteTopic_t *));
    size_t count = 0;
    for (int i = 0; i < all->topic_cnt; i++)
        if (slice_starts_with(slice_of(all->topics[i].topic), slice_of(prefix)))
            found[count++] = rd_kafka_DeleteTopic_new(all->topics[i].topic);
    rd_kafka_metadata_destroy(all);
    if (deleting && count > 0) {
        rd_kafka_DeleteTopics(a->handle, found, count, NULL, a->queue);
        rd_kafka_event_destroy(admin_await(a));
    }
    rd_kafka_DeleteTopic_destroy_array(found, count);
    free(found);
    return (int)count;
}

void outsider_delete_topics(struct world *w, const char *prefix)
{
    struct admin a = admin_open(w);
    for (int left = sweep(&a, prefix, true); left > 0;)
        left = sweep(&a, prefix, false);
    admin_close(&a);
}

void outsider_delete_group(struct world *w, const char *group)
{
    struct admin a = admin_open(w);
    rd_kafka_DeleteGroup_t *request = rd_kafka_DeleteGroup_new(group);
    rd_kafka_DeleteGroups(a.handle, &request, 1, NULL, a.queue);
    rd_kafka_DeleteGroup_destroy(request);
    rd_kafka_event_t *reply = admin_await(&a);
    size_t count = 0;
    const rd_kafka_error_t *error = rd_kafka_group_result_error(
        rd_kafka_DeleteGroups_result_groups(rd_kafka_event_DeleteGroups_result(reply), &count)[0]);
    ck_assert_msg(!error, "%s", rd_kafka_error_string(error));
    rd_kafka_event_destroy(reply);
    admin_close(&a);
}

int outsider_count_topics(struct world *w, const char *prefix)
{
    struct admin a = admin_open(w);
    int count = sweep(&a, prefix, false);
    admin_close(&a);
    return count;
}

int outsider_count_partitions(struct world *w, const char *topic)
{
    struct error err;
    struct admin a = admin_open(w);
    int count = cluster_count_partitions(a.client, topic, &err);
    MUST(count >= 0, err);
    admin_close(&a);
    return count;
}

const char *outsider_read_setting(struct world *w, const char *topic, const char *name)
{
    struct admin a = admin_open(w);
    rd_kafka_ConfigResource_t *request =
        rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic);
    rd_kafka_DescribeConfigs(a.handle, &request, 1, NULL, a.queue);
    rd_kafka_ConfigResource_destroy(request);
    rd_kafka_event_t *reply = admin_await(&a);
    size_t count = 0;
    const rd_kafka_ConfigResource_t **results = rd_kafka_DescribeConfigs_result_resources(
        rd_kafka_event_DescribeConfigs_result(reply), &count);
    const rd_kafka_ConfigEntry_t **entries = rd_kafka_ConfigResource_configs(results[0], &count);
    const char *value = "~";
    for (size_t i = 0; i < count; i++)
        if (strcmp(rd_kafka_ConfigEntry_name(entries[i]), name) == 0)
            value = world_format(w, "%s", rd_kafka_ConfigEntry_value(entries[i]));
    rd_kafka_event_destroy(reply);
    admin_close(&a);
    return value;
}

static void succeed(const rd_kafka_error_t *error)
{
    ck_assert_msg(!error, "%s", rd_kafka_error_string(error));
}

struct client *outsider_begin(struct world *w, const char *topic, int partition, struct slice key,
                              const char *value)
{
    const struct setting settings[] = {
        {"transactional.id", world_format(w, "outsider-%" PRIx64, random_u64())},
        {NULL, NULL},
    };
    struct client *writer = connect_as(w, RD_KAFKA_PRODUCER, settings);
    rd_kafka_t *handle = client_handle(writer);
    struct error err;
    rd_kafka_topic_t *to = cluster_open_topic(writer, topic, &err);
    MUST(to, err);
    succeed(rd_kafka_init_transactions(handle, PATIENCE_MS));
    succeed(rd_kafka_begin_transaction(handle));
    ck_assert_int_eq(rd_kafka_produce(to, partition, RD_KAFKA_MSG_F_COPY, (void *)value,
                                      strlen(value), key.data, key.size, NULL),
                     0);
    ck_assert_int_eq(rd_kafka_flush(handle, PATIENCE_MS), 0);
    rd_kafka_topic_destroy(to);
    return writer;
}

void outsider_commit(struct client *writer)
{
    succeed(rd_kafka_commit_transaction(client_handle(writer), PATIENCE_MS));
    client_close(writer);
}

void outsider_abort(struct client *writer)
{
    succeed(rd_kafka_abort_transaction(client_handle(writer), PATIENCE_MS));
    client_close(writer);
}
