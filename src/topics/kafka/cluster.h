/* Questions and requests to a Kafka cluster. Each blocks for about CLIENT_PATIENCE_MS at most. */
#ifndef ETL_TOPICS_KAFKA_CLUSTER_H
#define ETL_TOPICS_KAFKA_CLUSTER_H

#include "topics/kafka/client.h"

/* A place in one partition. */
struct cursor {
    const char *topic; /* borrowed */
    int partition;
    int input;
    int shard;
    int64_t first, end; /* the partition's bounds, when it was last measured */
    int64_t next;       /* the offset to read next */
};

/* The cursors' partitions in the same order, each with `offset`. The caller destroys the list. */
rd_kafka_topic_partition_list_t *cluster_list(const struct cursor *cursors, size_t count,
                                              int64_t offset);

/* Gives 0 if there is no such topic, and -1 on failure. */
int cluster_count_partitions(struct client *c, const char *topic, struct error *err);
/* The same for a topic that should exist. Any broker may answer, and one may not have heard of a
 * new topic though another has, so 0 is given only when that lasts. */
int cluster_await_partitions(struct client *c, const char *topic, struct error *err);
/* Waits until the client knows the leader of every partition, so that the topic's first use does
 * not wait for librdkafka's once-a-second scan. The caller destroys the result. */
rd_kafka_topic_t *cluster_open_topic(struct client *c, const char *topic, struct error *err);
/* The same, and it tells how many partitions there are. */
rd_kafka_topic_t *cluster_open_counted(struct client *c, const char *topic, int *partitions,
                                       struct error *err);

/* That someone else has just created the topic is no failure. `replication` may be 0. */
MUST_CHECK bool cluster_create_topic(struct client *c, const char *topic, int partitions,
                                     int replication, const struct setting *settings,
                                     struct error *err);

struct topic_facts {
    int64_t max_message;    /* the largest batch of records, in bytes */
    int64_t tombstone_life; /* milliseconds */
    bool only_compacted;    /* nothing is deleted for its age */
};

MUST_CHECK bool cluster_describe_topic(struct client *c, const char *topic,
                                       struct topic_facts *facts, struct error *err);

/* Fills in `first` and `end`. The end lies past open transactions if the client's isolation.level
 * is read_uncommitted. */
MUST_CHECK bool cluster_measure(struct client *c, struct cursor *cursors, size_t count,
                                struct error *err);
/* Moves `next` on, no further than `end`, to the first record with a timestamp of `time` or later.
 */
MUST_CHECK bool cluster_find_time(struct client *c, struct cursor *cursors, size_t count,
                                  int64_t time, struct error *err);
/* Sets `next` to the group's offset, wherever it has one. */
MUST_CHECK bool cluster_find_group_offsets(struct client *c, const char *group,
                                           struct cursor *cursors, size_t count, struct error *err);

#endif
