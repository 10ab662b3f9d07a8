/* Membership of a stage's consumer group, which shares out the partitions of the changelog, and so
 * the shards, among the hosts that run the stage. It fetches nothing, so a slow stage never looks
 * like a dead one. One thread at a time may use it. */
#ifndef ETL_TOPICS_KAFKA_LEASE_H
#define ETL_TOPICS_KAFKA_LEASE_H

#include "topics/kafka/client.h"

struct lease;

/* A process that joins as an `instance` that is still a member takes over its shards at once.
 * `waker` is woken when lease_poll() may have news. */
struct lease *lease_open(const struct stage_plan *plan, const char *instance, int waker,
                         struct error *err);
/* Leaves the group, so that other hosts need not wait for the session to time out. */
void lease_close(struct lease *l);

/* For cluster.h: no fetch ever holds up this client, and it sees uncommitted records. */
struct client *lease_client(const struct lease *l);

MUST_CHECK bool lease_join(struct lease *l, const char *changelog, struct error *err);

/* The shards of one generation of the group. A zeroed grant is none. */
struct grant {
    int *shards; /* ascending; there may be none */
    size_t count;
    rd_kafka_consumer_group_metadata_t *member;
};

void grant_free(struct grant *grant);

enum lease_event {
    LEASE_QUIET,
    LEASE_GRANTED,  /* the caller now owns `*grant` */
    LEASE_RECALLED, /* the group waits for lease_release() */
    LEASE_FAILED,
};

/* Call it at least every few minutes, and each time until it gives LEASE_QUIET. */
enum lease_event lease_poll(struct lease *l, struct grant *grant, struct error *err);
bool lease_release(struct lease *l, struct error *err);

#endif
