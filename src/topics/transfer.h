/* Copies one output from the embedded engine to Kafka, checks the copy, and finds its readers'
 * places in it. It keeps no notes: what Kafka holds says where an earlier try got to. */
#ifndef ETL_TOPICS_TRANSFER_H
#define ETL_TOPICS_TRANSFER_H

#include "topics/landing.h"

/* What a reader has left to do in one partition: all from `position` on, except that below
 * `settled` only the `holes` are left. */
struct standing {
    int64_t position; /* -1 if it has not begun */
    int64_t settled;
    struct buf holes; /* ascending offsets, as pack_u64() writes them */
};

/* One reader of the output. */
struct crossing {
    struct standing before;
    /* Records below this offset and no later than this time have had their effect, though no
     * commit says so. They count as done. */
    int64_t ahead_offset, ahead_time;

    /* The results. There are no partitions for a reader that has not begun. */
    struct standing *after;
    int partitions;
    int64_t passed; /* records that were done only by being ahead */
};

void crossing_free(struct crossing *c);

struct transfer {
    const struct storage *from;
    const struct stage_plan *plan;
    struct landing *to;
    int output;
    /* Gives the value to write in place of the record's, the same each time; or is NULL. */
    struct slice (*rewrite)(void *context, const struct record *record);
    void *context;
    struct crossing **readers;
    size_t reader_count;
};

/* Gives the number of records that the output now has on Kafka, or -1. */
int64_t transfer_run(const struct transfer *t, struct error *err);

#endif
