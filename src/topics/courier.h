/* On Kafka, carries requests to every shard of a stage, on whatever hosts they are, and brings the
 * replies back. The other end is engine_mail(). */
#ifndef ETL_TOPICS_COURIER_H
#define ETL_TOPICS_COURIER_H

#include "topics/topic.h"

struct courier;

/* Creates the stage's control topic if it is missing. The plan must outlive the courier. */
struct courier *courier_open(const struct stage_plan *plan, struct error *err);
void courier_close(struct courier *c);

/* Sends a request, and forgets the last. It expires at a time by the wall clock. A failure with the
 * code EINPROGRESS leaves open whether the request was stored. */
MUST_CHECK bool courier_send(struct courier *c, struct slice request, int64_t expires,
                             struct error *err);

/* Gives the next committed reply, which is one host's and is good until the next call (1); none
 * within `wait_ms` (0); or fails (-1). */
int courier_receive(struct courier *c, int wait_ms, struct slice *reply, struct error *err);

/* Whether the topic has been deleted since the request was sent; false if that cannot be told. */
bool courier_was_wiped(struct courier *c);

/* Of the replies that have been given. Each shard is in one reply at most. */
struct turnout {
    size_t answered;
    size_t shards; /* 0 until the first reply */
};

struct turnout courier_turnout(const struct courier *c);

static inline bool turnout_is_full(struct turnout t)
{
    return t.shards > 0 && t.answered >= t.shards;
}

#endif
