/* A topic that a producer writes to, and how much of that is on its way.
 *
 * librdkafka has one batch in flight for each partition, so more than the next would only hold
 * memory. It also spins while a batch waits behind another past linger.ms, or during a flush. */
#ifndef ETL_TOPICS_KAFKA_OUTLET_H
#define ETL_TOPICS_KAFKA_OUTLET_H

#include "topics/changes.h"
#include "topics/kafka/client.h"

struct load {
    int64_t records;
    int64_t bytes; /* of keys and values */
};

/* A zeroed one is closed. Each message has its outlet as its opaque value. */
struct outlet {
    rd_kafka_topic_t *topic;
    size_t limit;     /* the largest key, value and label, together */
    struct load full; /* a batch for each partition */
    struct load undelivered;
    int64_t *last_offsets; /* NULL, or owned: of the last record delivered to each partition */
};

/* What makes a batch full for a client with these settings. */
struct load outlet_batch(const rd_kafka_conf_t *conf);

MUST_CHECK bool outlet_open(struct outlet *o, struct client *c, const char *topic, size_t limit,
                            struct load batch, struct error *err);
void outlet_close(struct outlet *o);

/* The values of the record's own headers; absent ones are left out. */
struct own_headers {
    struct slice origin, label;
};

/* Copies the record, because after a failure librdkafka may hold it for longer than the caller
 * does. */
rd_kafka_resp_err_t outlet_enqueue(struct outlet *o, rd_kafka_t *handle, int partition,
                                   struct slice key, struct slice value,
                                   const struct own_headers *own);
/* The same for a run of the records that changes_emit() has packed, which costs less for each.
 * Moves `records` past those that it has taken. It stops short, with no error, when it is crowded
 * and at a record that has a label or is over the limit. */
rd_kafka_resp_err_t outlet_enqueue_run(struct outlet *o, struct unpacker *records);
/* Call it for each delivery report, good or bad. */
void outlet_note_report(const rd_kafka_message_t *message);

/* While either holds, a report will come without a flush. */
bool outlet_is_sending(const struct outlet *o);
bool outlet_is_crowded(const struct outlet *o);

#endif
