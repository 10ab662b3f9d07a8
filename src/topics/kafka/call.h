/* What the requests to a cluster have in common: trying again, and librdkafka's admin interface. */
#ifndef ETL_TOPICS_KAFKA_CALL_H
#define ETL_TOPICS_KAFKA_CALL_H

#include "topics/kafka/client.h"

/* A request that is made again while it fails for a reason that may pass. */
struct attempts {
    int64_t deadline;
    int pause;
};

struct attempts attempts_begin(void);
int attempts_time_left(const struct attempts *a);
/* Whether to make it again after this outcome; if so, it has paused. */
bool attempts_again(struct attempts *a, rd_kafka_resp_err_t code);

/* One request of librdkafka's admin interface. Its failure is kept as text at once, since
 * librdkafka's own text ends with the call. */
struct call {
    struct client *client;
    struct error *err;
    const char *right; /* that it takes on a topic; or NULL */
    rd_kafka_AdminOptions_t *options;
    rd_kafka_queue_t *queue;
    rd_kafka_event_t *reply;
    rd_kafka_resp_err_t code;
};

/* Make the request with its `options` and `queue`, await the reply, and end it either way. */
struct call call_begin(struct client *c, int wait_ms, struct error *err);
bool call_await(struct call *call);
/* Makes a code within the reply the call's outcome. `detail` may be NULL. */
bool call_check(struct call *call, rd_kafka_resp_err_t code, const char *detail);
rd_kafka_resp_err_t call_end(struct call *call);

rd_kafka_resp_err_t call_first_error(const rd_kafka_topic_partition_list_t *list);

#endif
