#include "topics/kafka/removal.h"

#include "base/clock.h"
#include "base/log.h"
#include "topics/kafka/call.h"
#include "topics/kafka/layout.h"

#include <errno.h>
#include <stdlib.h>

enum {
    /* Longer than Kafka's default for session.timeout.ms. */
    MEMBER_WAIT_MS = 60000
};

struct client *removal_connect(const struct storage *storage, struct error *err)
{
    rd_kafka_conf_t *conf = client_configure(storage, NULL, err);
    return conf ? client_open(storage, NULL, RD_KAFKA_CONSUMER, conf, err) : NULL;
}

static void add_own_topics(json_t *names, const struct stage_plan *plan)
{
    char *own[] = {layout_changelog(plan), layout_control(plan)};
    for (size_t i = 0; i < COUNT_OF(own); i++) {
        json_object_set_new(names, own[i], json_null());
        free(own[i]);
    }
}

static void sort_topic(const struct storage *storage, const char *name, json_t *stages,
                       json_t *topics)
{
    size_t length = strlen(storage->topology);
    if (strncmp(name, storage->topology, length) != 0 || name[length] != '.')
        return;
    const char *rest = name + length + 1;
    char *id = slice_string((struct slice){rest, strcspn(rest, ".")});
    json_t *own = json_object();
    add_own_topics(own, &(struct stage_plan){.storage = storage, .id = id});
    if (*id && json_object_get(own, name))
        json_object_set_new(stages, id, json_null());
    else
        json_object_set_new(topics, name, json_null());
    json_decref(own);
    free(id);
}

bool removal_list(struct client *c, const struct storage *storage, json_t *stages, json_t *topics,
                  struct error *err)
{
    const rd_kafka_metadata_t *all = NULL;
    struct watch watch;
    client_guard(c, &watch, "listing topics", CLIENT_PATIENCE_MS);
    rd_kafka_resp_err_t code =
        rd_kafka_metadata(client_handle(c), 1, NULL, &all, CLIENT_PATIENCE_MS);
    watch_end(&watch);
    if (code) {
        client_fail(c, code, NULL, err);
        return error_wrap(err, "cannot list the topics");
    }
    for (int i = 0; i < all->topic_cnt; i++)
        sort_topic(storage, all->topics[i].topic, stages, topics);
    rd_kafka_metadata_destroy(all);
    return true;
}

static rd_kafka_resp_err_t delete_group(struct client *c, const char *group, struct error *err)
{
    struct call call = call_begin(c, CLIENT_PATIENCE_MS, err);
    rd_kafka_DeleteGroup_t *request = rd_kafka_DeleteGroup_new(group);
    rd_kafka_DeleteGroups(client_handle(c), &request, 1, call.options, call.queue);
    rd_kafka_DeleteGroup_destroy(request);
    if (call_await(&call)) {
        size_t count = 0;
        const rd_kafka_group_result_t **results = rd_kafka_DeleteGroups_result_groups(
            rd_kafka_event_DeleteGroups_result(call.reply), &count);
        const rd_kafka_error_t *error = count > 0 ? rd_kafka_group_result_error(results[0]) : NULL;
        call_check(&call, rd_kafka_error_code(error), NULL);
    }
    return call_end(&call);
}

bool removal_disband(struct client *c, const struct stage_plan *plan, struct error *err)
{
    char *group = layout_group(plan);
    struct attempts a = attempts_begin();
    bool is_waiting = false;
    rd_kafka_resp_err_t code;
    do {
        code = delete_group(c, group, err);
        if (code == RD_KAFKA_RESP_ERR_NON_EMPTY_GROUP && !is_waiting) {
            is_waiting = true;
            a.deadline = clock_steady() + MEMBER_WAIT_MS;
            log_say(LOG_INFO, NULL, "waiting for the last member of the group %s to go", group);
        }
    } while (attempts_again(&a, code));
    if (code == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED)
        error_set(err, "grant this Kafka user Delete on it");
    bool ok = !code || code == RD_KAFKA_RESP_ERR_GROUP_ID_NOT_FOUND ||
              error_wrap(err, "cannot delete the group %s", group);
    free(group);
    return ok;
}

static rd_kafka_resp_err_t delete_records(struct client *c, rd_kafka_DeleteRecords_t *request,
                                          struct error *err)
{
    struct call call = call_begin(c, CLIENT_PATIENCE_MS, err);
    call.right = "Delete";
    rd_kafka_DeleteRecords(client_handle(c), &request, 1, call.options, call.queue);
    if (call_await(&call))
        call_check(&call,
                   call_first_error(rd_kafka_DeleteRecords_result_offsets(
                       rd_kafka_event_DeleteRecords_result(call.reply))),
                   NULL);
    return call_end(&call);
}

/* Cuts the partitions of one topic. */
static bool cut_topic(struct client *c, const struct span *cuts, size_t count, struct error *err)
{
    const char *name = cuts->topic->name;
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new((int)count);
    for (const struct span *cut = cuts; cut < cuts + count; cut++)
        rd_kafka_topic_partition_list_add(list, name, cut->partition)->offset =
            cut->next == INSPECT_ALL ? RD_KAFKA_OFFSET_END : cut->next;
    rd_kafka_DeleteRecords_t *request = rd_kafka_DeleteRecords_new(list);
    struct attempts a = attempts_begin();
    rd_kafka_resp_err_t code;
    do
        code = delete_records(c, request, err);
    while (attempts_again(&a, code));
    rd_kafka_DeleteRecords_destroy(request);
    rd_kafka_topic_partition_list_destroy(list);
    return !code || error_wrap(err, "cannot delete the records of %s", name);
}

bool removal_cut(struct client *c, const struct spans *cuts, struct error *err)
{
    for (size_t first = 0, end = 0; first < cuts->count; first = end) {
        while (end < cuts->count && cuts->list[end].topic == cuts->list[first].topic)
            end++;
        if (!cut_topic(c, &cuts->list[first], end - first, err))
            return false;
    }
    return true;
}

static void read_deletions(struct call *call, bool *is_untouched)
{
    size_t count = 0;
    const rd_kafka_topic_result_t **results = rd_kafka_DeleteTopics_result_topics(
        rd_kafka_event_DeleteTopics_result(call->reply), &count);
    for (size_t i = 0; i < count; i++) {
        rd_kafka_resp_err_t code = rd_kafka_topic_result_error(results[i]);
        if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
            continue;
        *is_untouched &= code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ||
                         code == RD_KAFKA_RESP_ERR_TOPIC_DELETION_DISABLED;
        if (code && !call_check(call, code, rd_kafka_topic_result_error_string(results[i])))
            error_wrap(call->err, "%s", rd_kafka_topic_result_name(results[i]));
    }
}

static bool delete_topics(struct client *c, rd_kafka_DeleteTopic_t **requests, size_t count,
                          struct error *err)
{
    struct attempts a = attempts_begin();
    bool is_untouched = true;
    rd_kafka_resp_err_t code;
    do {
        struct call call = call_begin(c, CLIENT_PATIENCE_MS, err);
        call.right = "Delete";
        rd_kafka_DeleteTopics(client_handle(c), requests, count, call.options, call.queue);
        if (call_await(&call))
            read_deletions(&call, &is_untouched);
        else
            is_untouched = false; /* for all that is known */
        code = call_end(&call);
    } while (attempts_again(&a, code));
    if (!code)
        return true;
    error_wrap(err, "cannot delete topics");
    err->code = is_untouched ? EPERM : 0;
    return false;
}

/* A stage that started sooner would take the topic to be there. */
static bool await_absence(struct client *c, const char *topic, struct error *err)
{
    struct attempts a = attempts_begin();
    int partitions = 0;
    while ((partitions = cluster_count_partitions(c, topic, err)) > 0)
        if (!attempts_again(&a, RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE))
            return error_set(err, "the topic %s was deleted, but is still there; try again", topic);
    return partitions == 0;
}

bool removal_delete_topics(struct client *c, const struct erasure *e, struct error *err)
{
    json_t *names = json_copy(e->topics);
    const char *name = NULL;
    json_t *unused = NULL;
    json_object_foreach(e->stages, name, unused)
        add_own_topics(names, &(struct stage_plan){.storage = e->storage, .id = name});
    size_t count = 0;
    rd_kafka_DeleteTopic_t **requests =
        mem_zeroed(json_object_size(names), sizeof(rd_kafka_DeleteTopic_t *));
    json_object_foreach(names, name, unused)
        requests[count++] = rd_kafka_DeleteTopic_new(name);
    bool ok = count == 0 || delete_topics(c, requests, count, err);
    json_object_foreach(names, name, unused)
        ok = ok && await_absence(c, name, err);
    rd_kafka_DeleteTopic_destroy_array(requests, count);
    free(requests);
    json_decref(names);
    return ok;
}
