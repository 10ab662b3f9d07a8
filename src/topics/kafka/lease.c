#include "topics/kafka/lease.h"

#include "base/clock.h"
#include "topics/kafka/layout.h"

#include <stdlib.h>

enum {
    LEAVE_WAIT_MS = 1500,
    LEAVE_STEP_MS = 2,
};

struct lease {
    char *group;
    struct client *client;
    rd_kafka_t *handle;
    rd_kafka_queue_t *queue;
    bool joined;
    bool holding; /* from LEASE_GRANTED until the release */
};

struct lease *lease_open(const struct stage_plan *plan, const char *instance, int waker,
                         struct error *err)
{
    static const struct setting defaults[] = {
        {"session.timeout.ms", "10000"},  /* how long a dead host keeps its shards */
        {"heartbeat.interval.ms", "400"}, /* how soon a host hears that another has come or gone */
        {NULL, NULL},
    };
    rd_kafka_conf_t *conf = client_configure(plan->storage, defaults, err);
    if (!conf)
        return NULL;
    struct lease *l = mem_zeroed(1, sizeof *l);
    l->group = layout_group(plan);
    client_set(conf, "group.id", l->group);
    client_set(conf, "group.instance.id", instance);
    if (plan->storage->host)
        client_set(conf, "client.id", plan->storage->host); /* for census.h */
    /* The cooperative assignor can hang or crash before librdkafka 2.10. */
    client_set(conf, "partition.assignment.strategy", "range");
    client_set(conf, "isolation.level", "read_uncommitted");
    client_set(conf, "enable.auto.commit", "false");
    rd_kafka_conf_set_events(conf, RD_KAFKA_EVENT_REBALANCE);
    l->client = client_open(plan->storage, plan->id, RD_KAFKA_CONSUMER, conf, err);
    if (!l->client) {
        lease_close(l);
        return NULL;
    }
    l->handle = client_handle(l->client);
    (void)rd_kafka_poll_set_consumer(l->handle); /* fails only without a group */
    l->queue = rd_kafka_queue_get_consumer(l->handle);
    client_watch_queue(l->queue, waker);
    return l;
}

struct client *lease_client(const struct lease *l)
{
    return l->client;
}

static bool check(struct lease *l, rd_kafka_resp_err_t code, const char *detail, struct error *err)
{
    if (!code)
        return true;
    client_fail(l->client, code, detail, err);
    return error_wrap(err, "cannot take part in the consumer group %s", l->group);
}

bool lease_join(struct lease *l, const char *changelog, struct error *err)
{
    rd_kafka_topic_partition_list_t *topics = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(topics, changelog, RD_KAFKA_PARTITION_UA);
    l->joined = check(l, rd_kafka_subscribe(l->handle, topics), NULL, err);
    rd_kafka_topic_partition_list_destroy(topics);
    return l->joined;
}

void grant_free(struct grant *grant)
{
    if (grant->member)
        rd_kafka_consumer_group_metadata_destroy(grant->member);
    free(grant->shards);
    *grant = (struct grant){0};
}

static bool accept_grant(struct lease *l, rd_kafka_topic_partition_list_t *partitions,
                         struct grant *grant, struct error *err)
{
    rd_kafka_topic_partition_list_sort(partitions, NULL, NULL);
    *grant = (struct grant){
        .shards = mem_zeroed((size_t)partitions->cnt, sizeof *grant->shards),
        .count = (size_t)partitions->cnt,
        /* Until it is answered below, the client cannot move on to another generation. */
        .member = rd_kafka_consumer_group_metadata(l->handle),
    };
    for (int i = 0; i < partitions->cnt; i++)
        grant->shards[i] = partitions->elems[i].partition;
    rd_kafka_topic_partition_list_t *nothing = rd_kafka_topic_partition_list_new(0);
    l->holding = check(l, rd_kafka_assign(l->handle, nothing), NULL, err);
    rd_kafka_topic_partition_list_destroy(nothing);
    if (!l->holding)
        grant_free(grant);
    return l->holding;
}

/* librdkafka's own codes are negative. It recovers from all of those but the fatal ones. */
static bool is_lasting(rd_kafka_event_t *event)
{
    rd_kafka_resp_err_t code = rd_kafka_event_error(event);
    return rd_kafka_event_error_is_fatal(event) || code == RD_KAFKA_RESP_ERR__FATAL ||
           (code > 0 && code != RD_KAFKA_RESP_ERR_COORDINATOR_NOT_AVAILABLE &&
            code != RD_KAFKA_RESP_ERR_COORDINATOR_LOAD_IN_PROGRESS &&
            code != RD_KAFKA_RESP_ERR_NOT_COORDINATOR);
}

/* Takes over the event. */
static enum lease_event interpret(struct lease *l, rd_kafka_event_t *event, struct grant *grant,
                                  struct error *err)
{
    enum lease_event news = LEASE_QUIET;
    rd_kafka_resp_err_t code = rd_kafka_event_error(event);
    if (rd_kafka_event_type(event) == RD_KAFKA_EVENT_REBALANCE) {
        if (code != RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS)
            news = LEASE_RECALLED;
        else if (accept_grant(l, rd_kafka_event_topic_partition_list(event), grant, err))
            news = LEASE_GRANTED;
        else
            news = LEASE_FAILED;
    } else if (rd_kafka_event_type(event) == RD_KAFKA_EVENT_ERROR && is_lasting(event)) {
        check(l, code, rd_kafka_event_error_string(event), err);
        news = LEASE_FAILED;
    }
    rd_kafka_event_destroy(event);
    return news;
}

enum lease_event lease_poll(struct lease *l, struct grant *grant, struct error *err)
{
    enum lease_event news = LEASE_QUIET;
    rd_kafka_event_t *event = NULL;
    struct watch watch;
    client_guard(l->client, &watch, "following the consumer group", CLIENT_PATIENCE_MS);
    while (news == LEASE_QUIET && (event = rd_kafka_queue_poll(l->queue, 0)))
        news = interpret(l, event, grant, err);
    watch_end(&watch);
    return news;
}

bool lease_release(struct lease *l, struct error *err)
{
    l->holding = false;
    struct watch watch;
    client_guard(l->client, &watch, "handing shards back", CLIENT_PATIENCE_MS);
    rd_kafka_resp_err_t code = rd_kafka_assign(l->handle, NULL);
    watch_end(&watch);
    return check(l, code, NULL, err);
}

/* Answers the group on the way out. Whatever fails here, the session's timeout makes good. */
static void wind_down(struct lease *l)
{
    struct grant grant = {0};
    struct error unused;
    rd_kafka_event_t *event = rd_kafka_queue_poll(l->queue, LEAVE_STEP_MS);
    if (event && interpret(l, event, &grant, &unused) == LEASE_RECALLED)
        (void)lease_release(l, &unused);
    grant_free(&grant);
}

/* Closing alone would not do: a static member stays in its group. */
static void leave(struct lease *l)
{
    int64_t deadline = clock_steady() + LEAVE_WAIT_MS;
    if (rd_kafka_fatal_error(l->handle, NULL, 0) || rd_kafka_unsubscribe(l->handle))
        return;
    while (l->holding && clock_steady() < deadline)
        wind_down(l);
    rd_kafka_error_t *error = rd_kafka_consumer_close_queue(l->handle, l->queue);
    while (!error && !rd_kafka_consumer_closed(l->handle) && clock_steady() < deadline)
        wind_down(l);
    rd_kafka_error_destroy(error);
}

void lease_close(struct lease *l)
{
    if (!l)
        return;
    if (l->joined) {
        struct watch watch;
        client_guard(l->client, &watch, "leaving the consumer group", LEAVE_WAIT_MS);
        leave(l);
        watch_end(&watch);
    }
    if (l->queue) {
        client_watch_queue(l->queue, -1);
        rd_kafka_queue_destroy(l->queue);
    }
    client_close(l->client);
    free(l->group);
    free(l);
}
