#include "topics/kafka/call.h"

#include "base/clock.h"

#include <poll.h>

enum {
    FIRST_PAUSE_MS = 2,
    LONGEST_PAUSE_MS = 200,
};

struct attempts attempts_begin(void)
{
    return (struct attempts){clock_steady() + CLIENT_PATIENCE_MS, FIRST_PAUSE_MS};
}

int attempts_time_left(const struct attempts *a)
{
    return (int)MAX(a->deadline - clock_steady(), 1);
}

static bool may_pass(rd_kafka_resp_err_t code)
{
    switch (code) {
    case RD_KAFKA_RESP_ERR__TRANSPORT:
    case RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN:
    case RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION:
    case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART: /* brokers learn of a new topic one by one */
    case RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION:
    case RD_KAFKA_RESP_ERR_OFFSET_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_NOT_CONTROLLER:
    case RD_KAFKA_RESP_ERR_NOT_COORDINATOR:
    case RD_KAFKA_RESP_ERR_COORDINATOR_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_COORDINATOR_LOAD_IN_PROGRESS:
    case RD_KAFKA_RESP_ERR_NON_EMPTY_GROUP: /* a member that was killed times out */
    case RD_KAFKA_RESP_ERR_UNSTABLE_OFFSET_COMMIT:
        return true;
    default:
        return false;
    }
}

bool attempts_again(struct attempts *a, rd_kafka_resp_err_t code)
{
    if (!may_pass(code) || attempts_time_left(a) <= 2 * a->pause)
        return false;
    (void)poll(NULL, 0, a->pause);
    a->pause = MIN(a->pause * 2, LONGEST_PAUSE_MS);
    return true;
}

rd_kafka_resp_err_t call_first_error(const rd_kafka_topic_partition_list_t *list)
{
    for (int i = 0; i < list->cnt; i++)
        if (list->elems[i].err)
            return list->elems[i].err;
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

struct call call_begin(struct client *c, int wait_ms, struct error *err)
{
    struct call call = {
        .client = c,
        .err = err,
        .options = rd_kafka_AdminOptions_new(client_handle(c), RD_KAFKA_ADMIN_OP_ANY),
        .queue = rd_kafka_queue_new(client_handle(c)),
    };
    char unused[128];
    (void)rd_kafka_AdminOptions_set_request_timeout(call.options, wait_ms, unused, sizeof unused);
    return call;
}

bool call_check(struct call *call, rd_kafka_resp_err_t code, const char *detail)
{
    call->code = code;
    return !code || client_fail_for(call->client, call->right, code, detail, call->err);
}

bool call_await(struct call *call)
{
    call->reply = rd_kafka_queue_poll(call->queue, 2 * CLIENT_PATIENCE_MS);
    if (!call->reply)
        return call_check(call, RD_KAFKA_RESP_ERR__TIMED_OUT, NULL);
    return call_check(call, rd_kafka_event_error(call->reply),
                      rd_kafka_event_error_string(call->reply));
}

rd_kafka_resp_err_t call_end(struct call *call)
{
    rd_kafka_event_destroy(call->reply);
    rd_kafka_queue_destroy(call->queue);
    rd_kafka_AdminOptions_destroy(call->options);
    return call->code;
}
