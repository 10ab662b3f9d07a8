/* The time for which this process holds one grant of shards: where it reads, and how it commits. */
#ifndef ETL_TOPICS_KAFKA_TENURE_H
#define ETL_TOPICS_KAFKA_TENURE_H

#include "topics/kafka/fetcher.h"
#include "topics/kafka/lease.h"
#include "topics/kafka/mailbox.h"
#include "topics/kafka/producer.h"
#include "topics/store.h"

/* What lasts from one tenure to the next. */
struct equipment {
    struct layout layout;
    struct store *store;
    struct lease *lease;
    struct producer *producer;
};

struct tenure {
    const struct equipment *equipment;
    struct grant grant;
    uint64_t *lineages;    /* of each of the stage's shards; 0 unless it is held */
    struct cursor *inputs; /* the partitions of the shards that are held */
    size_t input_count;
    struct fetcher *fetcher; /* NULL if there are none */
    struct mailbox *mailbox; /* NULL if no shard is held */
};

/* Takes over the grant. */
struct tenure *tenure_new(const struct equipment *equipment, struct grant *grant);
void tenure_free(struct tenure *t);

/* Once the shards are restored: commits where each input partition starts, so that "earliest" and
 * "latest" are settled for good, and begins to fetch. */
enum outcome tenure_start(struct tenure *t, struct wakers wakers, struct error *err);

/* Commits to Kafka, and then to the local copy. Uses neither the inputs nor the fetcher. */
enum outcome tenure_commit(const struct tenure *t, const struct changes *changes,
                           struct error *err);

#endif
