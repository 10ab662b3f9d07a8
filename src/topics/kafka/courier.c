#include "topics/courier.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/random.h"
#include "topics/kafka/fetcher.h"
#include "topics/kafka/layout.h"
#include "topics/kafka/mail.h"
#include "topics/thread.h"

#include <errno.h>
#include <stdlib.h>

struct courier {
    char *name;
    struct client *client;
    rd_kafka_topic_t *topic;
    struct fetcher *replies;
    int waker;

    /* Of the last request. */
    uint64_t id;
    int64_t offset; /* negative unless it is known to have been stored */
    struct turnout turnout;
    rd_kafka_resp_err_t failure;
    bool may_be_stored;
};

static void on_delivery(rd_kafka_t *handle, const rd_kafka_message_t *message, void *opaque)
{
    (void)handle, (void)opaque;
    struct courier *c = message->_private;
    c->failure = message->err;
    c->offset = message->err ? -1 : message->offset;
    c->may_be_stored = rd_kafka_message_status(message) != RD_KAFKA_MSG_STATUS_NOT_PERSISTED;
}

static bool connect_client(struct courier *c, const struct stage_plan *plan, struct error *err)
{
    rd_kafka_conf_t *conf = client_configure(plan->storage, NULL, err);
    if (!conf)
        return false;
    /* A request that was stored twice would be carried out twice. */
    client_set(conf, "retries", "0");
    client_set(conf, "linger.ms", "0");
    client_set_number(conf, "message.timeout.ms", CLIENT_PATIENCE_MS);
    client_set_number(conf, "message.max.bytes", LAYOUT_LARGEST_RECORD + LAYOUT_FRAMING);
    rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
    c->client = client_open(plan->storage, NULL, RD_KAFKA_PRODUCER, conf, err);
    return c->client != NULL;
}

static bool open_parts(struct courier *c, const struct stage_plan *plan, struct error *err)
{
    c->waker = thread_open_waker(err);
    if (c->waker < 0 || !connect_client(c, plan, err) ||
        !layout_provide_control(plan, c->client, err))
        return false;
    c->topic = cluster_open_topic(c->client, c->name, err);
    struct cursor at = {.topic = c->name, .partition = MAIL_REPLIES};
    if (!c->topic || !cluster_measure(c->client, &at, 1, err))
        return false;
    at.next = at.end;
    c->replies = fetcher_open(plan->storage, NULL, &at, 1, c->waker, err);
    return c->replies != NULL;
}

struct courier *courier_open(const struct stage_plan *plan, struct error *err)
{
    struct courier *c = mem_zeroed(1, sizeof *c);
    c->name = layout_control(plan);
    if (open_parts(c, plan, err))
        return c;
    courier_close(c);
    return NULL;
}

void courier_close(struct courier *c)
{
    if (!c)
        return;
    fetcher_close(c->replies);
    if (c->topic)
        rd_kafka_topic_destroy(c->topic);
    client_close(c->client);
    file_release(&c->waker);
    free(c->name);
    free(c);
}

static void deliver(struct courier *c, struct buf *record)
{
    c->may_be_stored = false;
    c->offset = -1;
    if (rd_kafka_produce(c->topic, MAIL_REQUESTS, RD_KAFKA_MSG_F_COPY, record->data, record->size,
                         NULL, 0, c) != 0) {
        c->failure = rd_kafka_last_error();
        return;
    }
    c->failure = RD_KAFKA_RESP_ERR__TIMED_OUT;
    c->may_be_stored = true;
    struct watch watch;
    client_guard(c->client, &watch, "sending a request", CLIENT_PATIENCE_MS);
    (void)rd_kafka_flush(client_handle(c->client), CLIENT_PATIENCE_MS); /* on_delivery() tells */
    watch_end(&watch);
}

bool courier_send(struct courier *c, struct slice request, int64_t expires, struct error *err)
{
    c->id = random_u64() | 1;
    c->turnout = (struct turnout){0};
    struct buf record = {0};
    mail_pack_request(&record, &(struct request_record){c->id, expires, request});
    deliver(c, &record);
    buf_free(&record);
    if (!c->failure)
        return true;
    if (c->failure == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE)
        error_set(err, "it has %zu bytes; raise the topic's max.message.bytes", request.size);
    else
        client_fail_for(c->client, "Write", c->failure, NULL, err);
    /* librdkafka doubts the fate of a record even when a broker has turned it down. */
    bool refused = c->failure == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE ||
                   c->failure == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED;
    err->code = c->may_be_stored && !refused ? EINPROGRESS : 0;
    return error_wrap(err, "cannot write the request to %s", c->name);
}

int courier_receive(struct courier *c, int wait_ms, struct slice *reply, struct error *err)
{
    for (int64_t deadline = clock_steady() + wait_ms;;) {
        struct record record;
        struct reply_record found;
        int result = fetcher_next(c->replies, &record, err);
        if (result > 0 && mail_unpack_reply(record.value, &found) && found.id == c->id) {
            c->turnout.answered += found.shards.size / sizeof(uint32_t);
            c->turnout.shards = found.total;
            *reply = found.body;
            return 1;
        }
        int64_t left = deadline - clock_steady();
        if (result < 0 || (result == 0 && left <= 0))
            return result;
        if (result == 0)
            thread_wait(c->waker, (int)left);
    }
}

bool courier_was_wiped(struct courier *c)
{
    struct error unused;
    struct cursor at = {.topic = c->name, .partition = MAIL_REQUESTS};
    int partitions = cluster_await_partitions(c->client, c->name, &unused);
    return partitions == 0 ||
           (partitions > 0 && cluster_measure(c->client, &at, 1, &unused) && at.end <= c->offset);
}

struct turnout courier_turnout(const struct courier *c)
{
    return c->turnout;
}
