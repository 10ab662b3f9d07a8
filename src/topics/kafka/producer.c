#include "topics/kafka/producer.h"

#include "base/clock.h"
#include "base/pack.h"
#include "base/units.h"
#include "topics/kafka/changelog.h"
#include "topics/kafka/mail.h"
#include "topics/kafka/outlet.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    QUEUE_BYTES = MIB(16), /* beyond the largest record */
    QUEUE_WAIT_MS = 100,
    ABORT_WAIT_MS = 3000,
    LONGEST_REST_US = 10000,
};

struct producer {
    const struct layout *layout;
    struct client *client;
    rd_kafka_t *handle;
    struct load batch;
    struct outlet *outputs;
    struct outlet control; /* closed until the first reply */
    struct outlet changelog;
    int64_t timeout;
    int64_t rested_at; /* in microseconds */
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
    outlet_note_report(message);
}

static rd_kafka_conf_t *configure(const struct layout *layout, const char *id, struct error *err)
{
    static const struct setting defaults[] = {
        /* A dead host's open transaction holds up all readers for this long. */
        {"transaction.timeout.ms", "30000"},
        {"retry.backoff.ms", "20"},
        {"batch.size", "500000"},
        {"batch.num.messages", "5000"},
        {"linger.ms", "100"}, /* a batch leaves when it is full, or at the flush */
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
    for (size_t i = 0; i < plan->output_count; i++)
        if (!outlet_open(&p->outputs[i], p->client, plan->outputs[i].name,
                         p->layout->record_limits[i], p->batch, err))
            return false;
    return outlet_open(&p->changelog, p->client, p->layout->changelog, p->layout->state_limit,
                       p->batch, err);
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
    p->outputs = mem_zeroed(plan->output_count, sizeof *p->outputs);
    p->changelog.last_offsets = mem_zeroed((size_t)layout->shards, sizeof(int64_t));
    p->batch = outlet_batch(conf);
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
        outlet_close(&p->outputs[i]);
    outlet_close(&p->changelog);
    outlet_close(&p->control);
    client_close(p->client);
    buf_free(&p->key);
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

/* Brokers answer a commit before they have written its markers, and turn down a transaction that
 * begins meanwhile, upon which librdkafka sleeps for 20 ms. The markers take fewer writes than the
 * commit did, so its duration is a fair guess at theirs. */
static void plan_rest(struct producer *p, int64_t commit_began)
{
    int64_t now = clock_steady_us();
    p->rested_at = now + MIN(now - commit_began, LONGEST_REST_US);
}

void producer_begin(struct producer *p)
{
    int64_t rest = p->rested_at - clock_steady_us();
    if (rest > 0)
        (void)usleep((useconds_t)rest);
    p->deadline = clock_steady() + p->timeout;
    p->failure = RD_KAFKA_RESP_ERR_NO_ERROR;
    struct watch watch;
    client_guard(p->client, &watch, "beginning a transaction", p->timeout);
    check(p, rd_kafka_begin_transaction(p->handle));
    watch_end(&watch);
}

static void fail_to_write(struct producer *p, const struct outlet *to, rd_kafka_resp_err_t code)
{
    fail(p, code, NULL);
    error_wrap(&p->error, "cannot write to %s", rd_kafka_topic_name(to->topic));
}

static void await_reports(struct producer *p, const struct outlet *from)
{
    if (time_left(p) == 0)
        fail_to_write(p, from, RD_KAFKA_RESP_ERR__TIMED_OUT);
    else
        rd_kafka_poll(p->handle, QUEUE_WAIT_MS);
}

/* Deals with the outcome of enqueueing. In the wrong state the transaction has failed, and the next
 * step will say why. */
static bool should_retry(struct producer *p, const struct outlet *to, rd_kafka_resp_err_t code)
{
    if (code == RD_KAFKA_RESP_ERR__QUEUE_FULL)
        await_reports(p, to);
    else if (code && code != RD_KAFKA_RESP_ERR__STATE)
        fail_to_write(p, to, code);
    return code == RD_KAFKA_RESP_ERR__QUEUE_FULL;
}

static void send_record(struct producer *p, struct outlet *to, int partition, struct slice key,
                        struct slice value, const struct own_headers *headers)
{
    size_t size = key.size + value.size + headers->label.size;
    if (!p->failure && size > to->limit) {
        p->failure = RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE;
        error_set(&p->error,
                  "a record of %zu bytes is over the limit of %zu for %s; raise the topic's "
                  "max.message.bytes",
                  size, to->limit, rd_kafka_topic_name(to->topic));
    }
    while (!p->failure && outlet_is_crowded(to))
        await_reports(p, to);
    while (!p->failure &&
           should_retry(p, to, outlet_enqueue(to, p->handle, partition, key, value, headers)))
        continue;
}

void producer_emit(struct producer *p, int output, const struct output_changes *changes)
{
    struct outlet *to = &p->outputs[output];
    for (struct unpacker u = {.rest = buf_slice(&changes->records)};
         !p->failure && u.rest.size > 0;) {
        size_t left = u.rest.size;
        if (should_retry(p, to, outlet_enqueue_run(to, &u)) || u.rest.size < left)
            continue;
        struct record record;
        changes_unpack_record(&u, &record);
        send_record(p, to, RD_KAFKA_PARTITION_UA, record.key, record.value,
                    &(struct own_headers){.label = record.label});
    }
}

/* Its timestamp on Kafka is the present, or retention could delete an old backlog at once. */
void producer_emit_moved(struct producer *p, int output, const struct record *record)
{
    p->key.size = 0;
    pack_u64(&p->key, (uint64_t)record->offset);
    pack_u64(&p->key, (uint64_t)record->time);
    send_record(p, &p->outputs[output], RD_KAFKA_PARTITION_UA, record->key, record->value,
                &(struct own_headers){buf_slice(&p->key), record->label});
}

void producer_put(struct producer *p, const struct state_change *change)
{
    changelog_pack_key(&p->key, change);
    send_record(p, &p->changelog, change->shard, buf_slice(&p->key), change->value,
                &(struct own_headers){0});
}

void producer_reply(struct producer *p, struct slice reply)
{
    if (!p->failure && !p->control.topic &&
        !outlet_open(&p->control, p->client, p->layout->control, SIZE_MAX, p->batch, &p->error))
        p->failure = RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC;
    send_record(p, &p->control, MAIL_REPLIES, SLICE_NONE, reply, &(struct own_headers){0});
}

void producer_flush(struct producer *p)
{
    struct watch watch;
    client_guard(p->client, &watch, "sending records", time_left(p));
    /* See outlet.h for why the flush is left only the last batches. */
    for (size_t i = 0; i < p->layout->plan->output_count; i++)
        while (!p->failure && outlet_is_sending(&p->outputs[i]))
            await_reports(p, &p->outputs[i]);
    if (!p->failure && rd_kafka_flush(p->handle, time_left(p)))
        fail(p, RD_KAFKA_RESP_ERR__TIMED_OUT, NULL);
    watch_end(&watch);
}

int64_t producer_last_offset(const struct producer *p, int shard)
{
    return p->changelog.last_offsets[shard];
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
    int64_t began = clock_steady_us();
    bool committed = !p->failure &&
                     (!offsets || check(p, rd_kafka_send_offsets_to_transaction(
                                               p->handle, offsets, member, time_left(p)))) &&
                     check(p, rd_kafka_commit_transaction(p->handle, time_left(p)));
    watch_end(&watch);
    plan_rest(p, began);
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
