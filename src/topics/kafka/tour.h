/* An onlooker's reading of some partitions. */
#ifndef ETL_TOPICS_KAFKA_TOUR_H
#define ETL_TOPICS_KAFKA_TOUR_H

#include "topics/inspect.h"
#include "topics/kafka/cluster.h"

enum {
    TOUR_IDLE_MS = 250,
    /* A live writer ends its transaction sooner. What lies behind a dead one's is left out. */
    TOUR_OPEN_TRANSACTION_MS = 1000,
};

struct tour {
    const struct storage *storage;
    struct cursor *cursors; /* grouped by topic, and measured past open transactions */
    size_t count;
};

/* Visits the records from each cursor's `next`, up to its `end` unless following. A record's
 * `shard` is the index of its cursor, whose `end` the visitor may lower. */
MUST_CHECK bool tour_take(struct tour *t, bool follow, record_visitor *visit, void *context,
                          struct error *err);

#endif
