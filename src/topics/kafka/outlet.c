#include "topics/kafka/outlet.h"

#include "topics/kafka/cluster.h"

#include <stdlib.h>

enum {
    /* A batch in flight, and one that is ready. librdkafka sizes each request's buffer for all that
     * is queued, and one of over 1 MiB would be mapped afresh every time. */
    CROWDED_PERCENT = 200,
    /* A batch that is just full does not wake librdkafka. */
    SENDING_PERCENT = 110,
    LONGEST_RUN = 128,
};

struct load outlet_batch(const rd_kafka_conf_t *conf)
{
    return (struct load){client_get_number(conf, "batch.num.messages"),
                         client_get_number(conf, "batch.size")};
}

bool outlet_open(struct outlet *o, struct client *c, const char *topic, size_t limit,
                 struct load batch, struct error *err)
{
    int partitions = 0;
    o->topic = cluster_open_counted(c, topic, &partitions, err);
    o->limit = limit;
    partitions = MAX(partitions, 1);
    o->full = (struct load){batch.records * partitions, batch.bytes * partitions};
    return o->topic != NULL;
}

void outlet_close(struct outlet *o)
{
    if (o->topic)
        rd_kafka_topic_destroy(o->topic);
    free(o->last_offsets);
    *o = (struct outlet){0};
}

static void tally(struct outlet *o, int records, size_t bytes_each)
{
    o->undelivered.records += records;
    o->undelivered.bytes += records * (int64_t)bytes_each;
}

static void add_header(rd_kafka_headers_t *headers, const char *name, struct slice value)
{
    if (value.data) /* it fails only for headers that are read-only */
        (void)rd_kafka_header_add(headers, name, -1, value.data, (ssize_t)value.size);
}

static rd_kafka_headers_t *make_headers(const struct own_headers *own)
{
    if (!own->origin.data && !own->label.data)
        return NULL;
    rd_kafka_headers_t *headers = rd_kafka_headers_new(2);
    add_header(headers, CLIENT_ORIGIN_HEADER, own->origin);
    add_header(headers, CLIENT_LABEL_HEADER, own->label);
    return headers;
}

rd_kafka_resp_err_t outlet_enqueue(struct outlet *o, rd_kafka_t *handle, int partition,
                                   struct slice key, struct slice value,
                                   const struct own_headers *own)
{
    rd_kafka_headers_t *headers = make_headers(own);
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    if (headers)
        code = rd_kafka_producev(handle, RD_KAFKA_V_RKT(o->topic), RD_KAFKA_V_PARTITION(partition),
                                 RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
                                 RD_KAFKA_V_KEY(key.data, key.size),
                                 RD_KAFKA_V_VALUE((void *)value.data, value.size),
                                 RD_KAFKA_V_HEADERS(headers), RD_KAFKA_V_OPAQUE(o), RD_KAFKA_V_END);
    else if (rd_kafka_produce(o->topic, partition, RD_KAFKA_MSG_F_COPY, (void *)value.data,
                              value.size, key.data, key.size, o) != 0)
        code = rd_kafka_last_error();
    if (!code)
        tally(o, 1, key.size + value.size);
    else if (headers) /* otherwise the message owns them */
        rd_kafka_headers_destroy(headers);
    return code;
}

struct run {
    int count;
    rd_kafka_message_t messages[LONGEST_RUN];
    struct unpacker from[LONGEST_RUN]; /* the records from each message on */
};

static void gather_run(struct outlet *o, struct unpacker *records, struct run *run)
{
    run->count = 0;
    while (run->count < LONGEST_RUN && records->rest.size > 0 && !outlet_is_crowded(o)) {
        struct unpacker ahead = *records;
        struct record record;
        changes_unpack_record(&ahead, &record);
        size_t size = record.key.size + record.value.size;
        if (record.label.data || size > o->limit)
            return;
        run->from[run->count] = *records;
        run->messages[run->count++] = (rd_kafka_message_t){
            .key = (void *)record.key.data,
            .key_len = record.key.size,
            .payload = (void *)record.value.data,
            .len = record.value.size,
            ._private = o,
        };
        tally(o, 1, size);
        *records = ahead;
    }
}

rd_kafka_resp_err_t outlet_enqueue_run(struct outlet *o, struct unpacker *records)
{
    struct run run;
    gather_run(o, records, &run);
    int taken = rd_kafka_produce_batch(o->topic, RD_KAFKA_PARTITION_UA, RD_KAFKA_MSG_F_COPY,
                                       run.messages, run.count);
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    for (int i = run.count - 1; taken < run.count && i >= 0; i--) {
        const rd_kafka_message_t *m = &run.messages[i];
        if (!m->err)
            continue;
        tally(o, -1, m->key_len + m->len);
        *records = run.from[i];
        /* To go on from here would repeat any later record that was taken. */
        code =
            i < taken && m->err == RD_KAFKA_RESP_ERR__QUEUE_FULL ? RD_KAFKA_RESP_ERR__FAIL : m->err;
    }
    return code;
}

void outlet_note_report(const rd_kafka_message_t *message)
{
    struct outlet *o = message->_private;
    tally(o, -1, message->key_len + message->len);
    if (o->last_offsets && !message->err)
        o->last_offsets[message->partition] = message->offset;
}

static bool holds(const struct outlet *o, int percent)
{
    return o->undelivered.records * 100 >= o->full.records * percent ||
           o->undelivered.bytes * 100 >= o->full.bytes * percent;
}

bool outlet_is_sending(const struct outlet *o)
{
    return holds(o, SENDING_PERCENT);
}

bool outlet_is_crowded(const struct outlet *o)
{
    return holds(o, CROWDED_PERCENT);
}
