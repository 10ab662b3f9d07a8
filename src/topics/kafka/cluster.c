#include "topics/kafka/cluster.h"

#include "base/clock.h"
#include "topics/kafka/call.h"

#include <stdlib.h>

enum {
    /* A commit's offsets settle within moments, unless its host died in the middle of it. */
    SETTLE_WAIT_MS = 300,
    /* Time for each of the brokers that are named to let a client in, before a refusal counts. */
    FIRST_CONTACT_MS = 1500,
};

rd_kafka_topic_partition_list_t *cluster_list(const struct cursor *cursors, size_t count,
                                              int64_t offset)
{
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new((int)count);
    for (size_t i = 0; i < count; i++)
        rd_kafka_topic_partition_list_add(list, cursors[i].topic, cursors[i].partition)->offset =
            offset;
    return list;
}

static rd_kafka_resp_err_t ask_metadata(struct client *c, rd_kafka_topic_t *topic,
                                        const rd_kafka_metadata_t **metadata, int wait_ms)
{
    struct watch watch;
    client_guard(c, &watch, "looking up a topic", wait_ms);
    rd_kafka_resp_err_t code = rd_kafka_metadata(client_handle(c), 0, topic, metadata, wait_ms);
    watch_end(&watch);
    return code;
}

/* librdkafka would offer a wrong password again and again, until the time is up. */
static rd_kafka_resp_err_t make_contact(struct client *c, rd_kafka_topic_t *topic,
                                        const rd_kafka_metadata_t **metadata, int wait_ms)
{
    if (client_has_answer(c) || wait_ms <= 2 * FIRST_CONTACT_MS)
        return ask_metadata(c, topic, metadata, wait_ms);
    rd_kafka_resp_err_t code = ask_metadata(c, topic, metadata, FIRST_CONTACT_MS);
    if (code != RD_KAFKA_RESP_ERR__TRANSPORT && code != RD_KAFKA_RESP_ERR__TIMED_OUT)
        return code;
    return client_is_refused(c) ? RD_KAFKA_RESP_ERR__AUTHENTICATION
                                : ask_metadata(c, topic, metadata, wait_ms - FIRST_CONTACT_MS);
}

/* `*partitions` is set even if one of them has no leader. */
static rd_kafka_resp_err_t look_up(struct client *c, rd_kafka_topic_t *topic, int *partitions,
                                   int wait_ms)
{
    const rd_kafka_metadata_t *metadata = NULL;
    rd_kafka_resp_err_t code = make_contact(c, topic, &metadata, wait_ms);
    if (code)
        return code;
    client_note_answer(c);
    code = RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
    if (metadata->topic_cnt > 0) {
        const rd_kafka_metadata_topic_t *found = &metadata->topics[0];
        code = found->err;
        *partitions = found->partition_cnt;
        for (int i = 0; !code && i < found->partition_cnt; i++)
            if (found->partitions[i].leader < 0)
                code = RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
    }
    rd_kafka_metadata_destroy(metadata);
    return code;
}

static bool fail_to_look_up(struct client *c, rd_kafka_resp_err_t code, const char *topic,
                            struct error *err)
{
    client_fail_for(c, "Read", code, NULL, err);
    return error_wrap(err, "cannot look up the topic %s", topic);
}

int cluster_count_partitions(struct client *c, const char *topic, struct error *err)
{
    rd_kafka_topic_t *handle = rd_kafka_topic_new(client_handle(c), topic, NULL);
    rd_kafka_resp_err_t code = rd_kafka_last_error();
    int partitions = 0;
    if (handle) {
        struct attempts a = attempts_begin();
        do {
            code = look_up(c, handle, &partitions, attempts_time_left(&a));
            if (partitions > 0 || code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
                code = RD_KAFKA_RESP_ERR_NO_ERROR;
        } while (attempts_again(&a, code));
        rd_kafka_topic_destroy(handle);
    }
    if (handle && !code)
        return partitions;
    fail_to_look_up(c, code, topic, err);
    return -1;
}

int cluster_await_partitions(struct client *c, const char *topic, struct error *err)
{
    struct attempts a = attempts_begin();
    int partitions;
    do
        partitions = cluster_count_partitions(c, topic, err);
    while (partitions == 0 && attempts_again(&a, RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART));
    return partitions;
}

rd_kafka_topic_t *cluster_open_topic(struct client *c, const char *topic, struct error *err)
{
    int partitions = 0;
    return cluster_open_counted(c, topic, &partitions, err);
}

rd_kafka_topic_t *cluster_open_counted(struct client *c, const char *topic, int *partitions,
                                       struct error *err)
{
    rd_kafka_topic_t *handle = rd_kafka_topic_new(client_handle(c), topic, NULL);
    rd_kafka_resp_err_t code = rd_kafka_last_error();
    if (handle) {
        struct attempts a = attempts_begin();
        do
            code = look_up(c, handle, partitions, attempts_time_left(&a));
        while (attempts_again(&a, code));
        if (!code)
            return handle;
        rd_kafka_topic_destroy(handle);
    }
    fail_to_look_up(c, code, topic, err);
    return NULL;
}

static rd_kafka_resp_err_t create(struct client *c, rd_kafka_NewTopic_t *topic, int wait_ms,
                                  struct error *err)
{
    struct call call = call_begin(c, wait_ms, err);
    call.right = "Create";
    rd_kafka_CreateTopics(client_handle(c), &topic, 1, call.options, call.queue);
    if (call_await(&call)) {
        size_t count = 0;
        const rd_kafka_topic_result_t **results = rd_kafka_CreateTopics_result_topics(
            rd_kafka_event_CreateTopics_result(call.reply), &count);
        if (count > 0)
            call_check(&call, rd_kafka_topic_result_error(results[0]),
                       rd_kafka_topic_result_error_string(results[0]));
    }
    return call_end(&call);
}

bool cluster_create_topic(struct client *c, const char *topic, int partitions, int replication,
                          const struct setting *settings, struct error *err)
{
    char reason[256];
    rd_kafka_NewTopic_t *request = rd_kafka_NewTopic_new(
        topic, partitions, replication > 0 ? replication : -1, reason, sizeof reason);
    if (!request)
        return error_set(err, "cannot create the topic %s: %s", topic, reason);
    for (; settings->name; settings++)
        (void)rd_kafka_NewTopic_set_config(request, settings->name, settings->value);
    struct attempts a = attempts_begin();
    rd_kafka_resp_err_t code;
    do
        code = create(c, request, attempts_time_left(&a), err);
    while (attempts_again(&a, code));
    rd_kafka_NewTopic_destroy(request);
    if (code == RD_KAFKA_RESP_ERR_INVALID_REPLICATION_FACTOR)
        error_advise(err, "lower kafka.replication, or start more brokers");
    return !code || code == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS ||
           error_wrap(err, "cannot create the topic %s", topic);
}

static void read_facts(const rd_kafka_ConfigResource_t *resource, struct topic_facts *facts)
{
    size_t count = 0;
    const rd_kafka_ConfigEntry_t **entries = rd_kafka_ConfigResource_configs(resource, &count);
    for (size_t i = 0; i < count; i++) {
        const char *name = rd_kafka_ConfigEntry_name(entries[i]);
        const char *value = rd_kafka_ConfigEntry_value(entries[i]);
        if (value && strcmp(name, "max.message.bytes") == 0)
            facts->max_message = strtoll(value, NULL, 10);
        else if (value && strcmp(name, "delete.retention.ms") == 0)
            facts->tombstone_life = strtoll(value, NULL, 10);
        else if (value && strcmp(name, "cleanup.policy") == 0)
            facts->only_compacted = strcmp(value, "compact") == 0;
    }
}

static rd_kafka_resp_err_t describe(struct client *c, const char *topic, struct topic_facts *facts,
                                    int wait_ms, struct error *err)
{
    struct call call = call_begin(c, wait_ms, err);
    call.right = "DescribeConfigs";
    rd_kafka_ConfigResource_t *request =
        rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic);
    rd_kafka_DescribeConfigs(client_handle(c), &request, 1, call.options, call.queue);
    rd_kafka_ConfigResource_destroy(request);
    if (call_await(&call)) {
        size_t count = 0;
        const rd_kafka_ConfigResource_t **results = rd_kafka_DescribeConfigs_result_resources(
            rd_kafka_event_DescribeConfigs_result(call.reply), &count);
        if (count > 0 && call_check(&call, rd_kafka_ConfigResource_error(results[0]),
                                    rd_kafka_ConfigResource_error_string(results[0])))
            read_facts(results[0], facts);
    }
    return call_end(&call);
}

bool cluster_describe_topic(struct client *c, const char *topic, struct topic_facts *facts,
                            struct error *err)
{
    /* Kafka's defaults, for a service that keeps a setting to itself. */
    *facts = (struct topic_facts){.max_message = 1048588, .tombstone_life = 86400000};
    struct attempts a = attempts_begin();
    rd_kafka_resp_err_t code;
    do
        code = describe(c, topic, facts, attempts_time_left(&a), err);
    while (attempts_again(&a, code));
    return !code || error_wrap(err, "cannot read the settings of the topic %s", topic);
}

/* `edge` is a time, or RD_KAFKA_OFFSET_BEGINNING or _END. The protocol takes both in place of one,
 * and this way one request serves all of a broker's partitions. */
static rd_kafka_resp_err_t find_edges(struct client *c, struct cursor *cursors, size_t count,
                                      int64_t edge, int wait_ms)
{
    rd_kafka_topic_partition_list_t *list = cluster_list(cursors, count, edge);
    struct watch watch;
    client_guard(c, &watch, "finding where a topic ends", wait_ms);
    rd_kafka_resp_err_t code = rd_kafka_offsets_for_times(client_handle(c), list, wait_ms);
    watch_end(&watch);
    if (!code)
        code = call_first_error(list);
    for (size_t i = 0; !code && i < count; i++) {
        int64_t offset = list->elems[i].offset;
        if (edge >= 0 ? offset == edge : offset < 0) /* left out, for want of a leader */
            code = RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
        else if (edge >= 0)
            cursors[i].next =
                offset < 0 ? cursors[i].end : MAX(cursors[i].next, MIN(offset, cursors[i].end));
        else if (edge == RD_KAFKA_OFFSET_END)
            cursors[i].end = offset;
        else
            cursors[i].first = offset;
    }
    rd_kafka_topic_partition_list_destroy(list);
    return code;
}

bool cluster_measure(struct client *c, struct cursor *cursors, size_t count, struct error *err)
{
    if (count == 0)
        return true;
    struct attempts a = attempts_begin();
    rd_kafka_resp_err_t code;
    do {
        code = find_edges(c, cursors, count, RD_KAFKA_OFFSET_BEGINNING, attempts_time_left(&a));
        if (!code)
            code = find_edges(c, cursors, count, RD_KAFKA_OFFSET_END, attempts_time_left(&a));
    } while (attempts_again(&a, code));
    if (!code)
        return true;
    client_fail(c, code, NULL, err);
    return error_wrap(err, "cannot find where %s%s ends", cursors[0].topic,
                      cursors[0].topic == cursors[count - 1].topic ? "" : " or another input");
}

bool cluster_find_time(struct client *c, struct cursor *cursors, size_t count, int64_t time,
                       struct error *err)
{
    if (count == 0)
        return true;
    struct attempts a = attempts_begin();
    rd_kafka_resp_err_t code;
    do
        code = find_edges(c, cursors, count, time, attempts_time_left(&a));
    while (attempts_again(&a, code));
    if (!code)
        return true;
    client_fail(c, code, NULL, err);
    return error_wrap(err, "cannot search %s by time", cursors[0].topic);
}

static void read_group_offsets(struct call *call, const rd_kafka_group_result_t *result,
                               struct cursor *cursors, size_t count)
{
    const rd_kafka_error_t *error = rd_kafka_group_result_error(result);
    const rd_kafka_topic_partition_list_t *list = rd_kafka_group_result_partitions(result);
    if (!call_check(call, rd_kafka_error_code(error), rd_kafka_error_string(error)) || !list ||
        !call_check(call, call_first_error(list), NULL))
        return;
    for (size_t i = 0; i < count; i++) {
        const rd_kafka_topic_partition_t *found =
            rd_kafka_topic_partition_list_find(list, cursors[i].topic, cursors[i].partition);
        if (found && found->offset >= 0)
            cursors[i].next = found->offset;
    }
}

bool cluster_find_group_offsets(struct client *c, const char *group, struct cursor *cursors,
                                size_t count, struct error *err)
{
    if (count == 0)
        return true;
    rd_kafka_topic_partition_list_t *list = cluster_list(cursors, count, RD_KAFKA_OFFSET_INVALID);
    rd_kafka_ListConsumerGroupOffsets_t *request =
        rd_kafka_ListConsumerGroupOffsets_new(group, list);
    rd_kafka_topic_partition_list_destroy(list);
    struct attempts a = attempts_begin();
    int64_t settled_by = clock_steady() + SETTLE_WAIT_MS;
    rd_kafka_resp_err_t code;
    do {
        struct call call = call_begin(c, attempts_time_left(&a), err);
        rd_kafka_error_destroy(rd_kafka_AdminOptions_set_require_stable_offsets(
            call.options, clock_steady() < settled_by));
        rd_kafka_ListConsumerGroupOffsets(client_handle(c), &request, 1, call.options, call.queue);
        if (call_await(&call)) {
            size_t groups = 0;
            const rd_kafka_group_result_t **results =
                rd_kafka_ListConsumerGroupOffsets_result_groups(
                    rd_kafka_event_ListConsumerGroupOffsets_result(call.reply), &groups);
            if (groups > 0)
                read_group_offsets(&call, results[0], cursors, count);
        }
        code = call_end(&call);
    } while (attempts_again(&a, code));
    rd_kafka_ListConsumerGroupOffsets_destroy(request);
    return !code || error_wrap(err, "cannot read the offsets of the group %s", group);
}
