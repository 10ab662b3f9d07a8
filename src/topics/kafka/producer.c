#include "topics/kafka/producer.h"

#include "base/clock.h"
#include "base/pack.h"
#include "base/units.h"
#include "topics/kafka/changelog.h"
#include "topics/kafka/mail.h"

#include <stdlib.h>

enum {
    QUEUE_BYTES = MIB(16), /* beyond the largest record */
    QUEUE_WAIT_MS = 100,
    ABORT_WAIT_MS = 3000,
};

struct producer {
    const struct layout *layout;
    struct client *client;
    rd_kafka_t *handle;
    rd_kafka_topic_t **outputs;
    rd_kafka_topic_t *changelog;
    rd_kafka_topic_t *control; /* NULL until the first reply */
    int64_t *last_offsets;     /* of each shard */
    int64_t timeout;
    struct buf key;

    /* Of the present transaction. */
    int64_t deadline;
    rd_kafka_resp_err_t failure;
    struct error error;
};

static void on_delivery(rd_kafka_t *handle, const rd_kafka_message_t *message, void *opaque)
{
    (void)handle, (void)opaque;
    /* A failed delivery needs no handling here: librdkafka fails the transaction. */
    int64_t *last_offset = message->_private;
    if (last_offset && !message->err)
        *last_offset = message->offset;
}

static rd_kafka_conf_t *configure(const struct layout *layout, const char *id, struct error *err)
{
    static const struct setting defaults[] = {
        /* A dead host's open transaction holds up all readers for this long. */
        {"transaction.timeout.ms", "30000"},
        {"retry.backoff.ms", "20"},
        {NULL, NULL},
    };
    const struct storage *storage = layout->plan->storage;
    rd_kafka_conf_t *conf = client_configure(storage, defaults, err);
    if (!conf)
        return NULL;
    size_t largest = layout->state_limit;
    for (size_t i = 0; i < layout->plan->output_count; i++)
        largest = MAX(largest, layout->record_limits[i]);
    client_set(conf, "transactional.id", id);
    client_set(conf, "partitioner", "murmur2_random");
    client_set_number(conf, "message.max.bytes", (int64_t)largest + KIB(1));
    client_set_number(conf, "batch.size",
                      MIN(client_get_number(conf, "batch.size"), layout->batch_limit));
    if (!json_object_get(storage->properties, "queue.buffering.max.kbytes"))
        client_set_number(conf, "queue.buffering.max.kbytes",
                          ((int64_t)largest + QUEUE_BYTES) / KIB(1));
    rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
    return conf;
}

static bool open_topics(struct producer *p, struct error *err)
{
    const struct stage_plan *plan = p->layout->plan;
    for (size_t i = 0; i < plan->output_count; i++) {
        p->outputs[i] = cluster_open_topic(p->client, plan->outputs[i].name, err);
        if (!p->outputs[i])
            return false;
    }
    p->changelog = cluster_open_topic(p->client, p->layout->changelog, err);
    return p->changelog != NULL;
}

static void fail(struct producer *p, rd_kafka_resp_err_t code, const char *detail)
{
    p->failure = code;
    client_fail(p->client, code, detail, &p->error);
}

/* Takes over the result of one of librdkafka's transactional calls. */
static bool check(struct producer *p, rd_kafka_error_t *error)
{
    if (!error)
        return true;
    fail(p, rd_kafka_error_code(error), rd_kafka_error_string(error));
    rd_kafka_error_destroy(error);
    return false;
}

static bool init_transactions(struct producer *p, struct error *err)
{
    struct watch watch;
    client_guard(p->client, &watch, "setting up transactions", CLIENT_PATIENCE_MS);
    bool ok = check(p, rd_kafka_init_transactions(p->handle, CLIENT_PATIENCE_MS));
    watch_end(&watch);
    if (ok)
        return true;
    *err = p->error;
    if (p->failure != RD_KAFKA_RESP_ERR__TIMED_OUT)
        return error_wrap(err, "cannot set up transactions");
    return error_wrap(err,
                      "cannot set up transactions (on a cluster of fewer than 3 brokers, lower "
                      "transaction.state.log.replication.factor and .min.isr)");
}

struct producer *producer_open(const struct layout *layout, const char *id, struct error *err)
{
    rd_kafka_conf_t *conf = configure(layout, id, err);
    if (!conf)
        return NULL;
    const struct stage_plan *plan = layout->plan;
    struct producer *p = mem_zeroed(1, sizeof *p);
    p->layout = layout;
    p->outputs = mem_zeroed(plan->output_count, sizeof(rd_kafka_topic_t *));
    p->last_offsets = mem_zeroed((size_t)layout->shards, sizeof *p->last_offsets);
    p->timeout = client_get_number(conf, "transaction.timeout.ms");
    p->client = client_open(plan->storage, plan->id, RD_KAFKA_PRODUCER, conf, err);
    p->handle = p->client ? client_handle(p->client) : NULL;
    if (p->client && open_topics(p, err) && init_transactions(p, err))
        return p;
    producer_close(p);
    return NULL;
}

void producer_close(struct producer *p)
{
    if (!p)
        return;
    if (p->handle) {
        struct watch watch;
        client_guard(p->client, &watch, "closing a producer", QUEUE_WAIT_MS);
        /* Records that a failed commit left behind would draw a warning. */
        (void)rd_kafka_purge(p->handle, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT |
                                            RD_KAFKA_PURGE_F_NON_BLOCKING);
        (void)rd_kafka_flush(p->handle, QUEUE_WAIT_MS);
        watch_end(&watch);
    }
    for (size_t i = 0; i < p->layout->plan->output_count; i++)
        if (p->outputs[i])
            rd_kafka_topic_destroy(p->outputs[i]);
    if (p->changelog)
        rd_kafka_topic_destroy(p->changelog);
    if (p->control)
        rd_kafka_topic_destroy(p->control);
    client_close(p->client);
    buf_free(&p->key);
    free(p->last_offsets);
    free(p->outputs);
    free(p);
}

struct client *producer_client(const struct producer *p)
{
    return p->client;
}

static int time_left(const struct producer *p)
{
    return (int)MAX(p->deadline - clock_steady(), 0);
}

void producer_begin(struct producer *p)
{
    p->deadline = clock_steady() + p->timeout;
    p->failure = RD_KAFKA_RESP_ERR_NO_ERROR;
    struct watch watch;
    client_guard(p->client, &watch, "beginning a transaction", p->timeout);
    check(p, rd_kafka_begin_transaction(p->handle));
    watch_end(&watch);
}

struct destination {
    rd_kafka_topic_t *topic;
    int partition;
    size_t limit;
    int64_t *last_offset;
    struct slice origin; /* the value of CLIENT_ORIGIN_HEADER, if the record is to have it */
    struct slice label;  /* and of CLIENT_LABEL_HEADER */
};

static void add_header(rd_kafka_headers_t *headers, const char *name, struct slice value)
{
    if (value.data) /* it fails only for headers that are read-only */
        (void)rd_kafka_header_add(headers, name, -1, value.data, (ssize_t)value.size);
}

static rd_kafka_resp_err_t enqueue_with_headers(struct producer *p, struct destination to,
                                                struct slice key, struct slice value)
{
    rd_kafka_headers_t *headers = rd_kafka_headers_new(2);
    add_header(headers, CLIENT_ORIGIN_HEADER, to.origin);
    add_header(headers, CLIENT_LABEL_HEADER, to.label);
    rd_kafka_resp_err_t code = rd_kafka_producev(
        p->handle, RD_KAFKA_V_RKT(to.topic), RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
        RD_KAFKA_V_KEY(key.data, key.size), RD_KAFKA_V_VALUE((void *)value.data, value.size),
        RD_KAFKA_V_HEADERS(headers), RD_KAFKA_V_END);
    if (code) /* otherwise the message owns them */
        rd_kafka_headers_destroy(headers);
    return code;
}

/* The value is copied, because after a failure librdkafka may hold it for longer than the caller
 * does. */
static rd_kafka_resp_err_t enqueue(struct producer *p, struct destination to, struct slice key,
                                   struct slice value)
{
    if (to.origin.data || to.label.data)
        return enqueue_with_headers(p, to, key, value);
    if (rd_kafka_produce(to.topic, to.partition, RD_KAFKA_MSG_F_COPY, (void *)value.data,
                         value.size, key.data, key.size, to.last_offset) != 0)
        return rd_kafka_last_error();
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

static void send_record(struct producer *p, struct destination to, struct slice key,
                        struct slice value)
{
    if (p->failure)
        return;
    size_t size = key.size + value.size + to.label.size;
    if (size > to.limit) {
        p->failure = RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE;
        error_set(&p->error,
                  "a record of %zu bytes is over the limit of %zu for %s; raise the topic's "
                  "max.message.bytes",
                  size, to.limit, rd_kafka_topic_name(to.topic));
        return;
    }
    for (rd_kafka_resp_err_t code; (code = enqueue(p, to, key, value));) {
        if (code == RD_KAFKA_RESP_ERR__STATE) /* it has failed, and the next step will say why */
            return;
        if (code != RD_KAFKA_RESP_ERR__QUEUE_FULL || time_left(p) == 0) {
            fail(p, code == RD_KAFKA_RESP_ERR__QUEUE_FULL ? RD_KAFKA_RESP_ERR__TIMED_OUT : code,
                 NULL);
            error_wrap(&p->error, "cannot write to %s", rd_kafka_topic_name(to.topic));
            return;
        }
        rd_kafka_poll(p->handle, QUEUE_WAIT_MS);
    }
}

void producer_emit(struct producer *p, int output, const struct record *record)
{
    struct destination to = {p->outputs[output], RD_KAFKA_PARTITION_UA,
                             p->layout->record_limits[output], .label = record->label};
    send_record(p, to, record->key, record->value);
}

/* Its timestamp on Kafka is the present, or retention could delete an old backlog at once. */
void producer_emit_moved(struct producer *p, int output, const struct record *record)
{
    p->key.size = 0;
    pack_u64(&p->key, (uint64_t)record->offset);
    pack_u64(&p->key, (uint64_t)record->time);
    struct destination to = {p->outputs[output], RD_KAFKA_PARTITION_UA,
                             p->layout->record_limits[output], .origin = buf_slice(&p->key),
                             .label = record->label};
    send_record(p, to, record->key, record->value);
}

void producer_put(struct producer *p, const struct state_change *change)
{
    struct destination to = {p->changelog, change->shard, p->layout->state_limit,
                             .last_offset = &p->last_offsets[change->shard]};
    changelog_pack_key(&p->key, change);
    send_record(p, to, buf_slice(&p->key), change->value);
}

void producer_reply(struct producer *p, struct slice reply)
{
    if (!p->failure && !p->control &&
        !(p->control = cluster_open_topic(p->client, p->layout->control, &p->error)))
        p->failure = RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC;
    struct destination to = {p->control, MAIL_REPLIES, .limit = SIZE_MAX};
    send_record(p, to, SLICE_NONE, reply);
}

void producer_flush(struct producer *p)
{
    struct watch watch;
    client_guard(p->client, &watch, "sending records", time_left(p));
    if (!p->failure && rd_kafka_flush(p->handle, time_left(p)))
        fail(p, RD_KAFKA_RESP_ERR__TIMED_OUT, NULL);
    watch_end(&watch);
}

int64_t producer_last_offset(const struct producer *p, int shard)
{
    return p->last_offsets[shard];
}

static bool is_fencing(rd_kafka_resp_err_t code)
{
    return code == RD_KAFKA_RESP_ERR_ILLEGAL_GENERATION ||
           code == RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID;
}

enum outcome producer_commit(struct producer *p, const rd_kafka_topic_partition_list_t *offsets,
                             const rd_kafka_consumer_group_metadata_t *member, struct error *err)
{
    /* librdkafka retries each step until its time is up, and by then the brokers have given up on
     * the transaction. It refuses to abort a commit whose outcome is open; the next producer's
     * init_transactions() settles that one. */
    struct watch watch;
    client_guard(p->client, &watch, "committing a transaction", time_left(p));
    bool committed = !p->failure &&
                     (!offsets || check(p, rd_kafka_send_offsets_to_transaction(
                                               p->handle, offsets, member, time_left(p)))) &&
                     check(p, rd_kafka_commit_transaction(p->handle, time_left(p)));
    watch_end(&watch);
    if (committed)
        return OUTCOME_COMMITTED;

    bool fenced = is_fencing(p->failure);
    *err = p->error;
    error_wrap(err, "cannot commit to Kafka");
    /* Readers wait for an open transaction, so it is worth aborting even on the way out. */
    client_guard(p->client, &watch, "aborting a transaction", ABORT_WAIT_MS);
    bool aborted = check(p, rd_kafka_abort_transaction(p->handle, ABORT_WAIT_MS));
    watch_end(&watch);
    return fenced && aborted ? OUTCOME_FENCED : OUTCOME_FAILED;
}
