/* The records of one transaction, as rows that are ready to send. A zeroed batch is empty. */
#ifndef ETL_OPERATORS_POSTGRES_BATCH_H
#define ETL_OPERATORS_POSTGRES_BATCH_H

#include "base/map.h"

/* Rows of one shape can share a statement. A shape is a byte for each column, which is 1 if the
 * rows have a value for it, and then one that is 1 if they are deletions. */
struct shape {
    size_t number;
    char has[];
};

struct row {
    int64_t offset, origin, time;
    struct lane_mark *lane;
    struct lane_mark *former; /* where `origin` counts, for a record that was moved; or NULL */
    size_t start, size;       /* in the batch's text */
    const struct shape *shape;
    uint64_t key;  /* the same for rows that may have the same `upsert` key */
    char *refusal; /* why it is a dead letter; or NULL */
    bool is_past;  /* an earlier transaction has dealt with it */
};

struct batch {
    struct row *rows;
    size_t count, capacity;
    struct buf text;
    struct map shapes;
    struct map lanes; /* of ledger.h's `struct lane_mark`, by name */
};

/* A zeroed row at the end, good until the next is added. */
struct row *batch_add(struct batch *b);
const struct shape *batch_shape(struct batch *b, struct slice has);
void batch_clear(struct batch *b);
void batch_free(struct batch *b);

#endif
