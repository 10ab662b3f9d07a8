/* The SQL that a store runs, each prepared at its first use. For the store's own files only. */
#ifndef ETL_TOPICS_STATEMENT_H
#define ETL_TOPICS_STATEMENT_H

#include "base/buf.h"
#include "base/error.h"

struct database;

enum statement {
    BEGIN_READ,
    BEGIN_WRITE,
    COMMIT,
    GET_STATE,
    PUT_STATE,
    DELETE_STATE,
    SCAN_STATE,
    SCAN_KEY,
    NEXT_SHARD,
    FORGET_STATE,
    FORGET_POSITIONS,
    GET_POSITION,
    PUT_POSITION,
    GET_MARK,
    PUT_MARK,
    GET_FORMAT,
    GET_SIZE,
    FORGET_SPACE,
    GET_BLOCK,
    PUT_BLOCK,
    DELETE_BLOCKS,
    LIST_LAYERS,
    PUT_LAYER,
    DELETE_LAYER,
    NEXT_LAYERED_SHARD,
    STATEMENT_COUNT,
};

/* Binds the statement's parameters, which must last until it ends, and takes its first step. Both
 * give 1 with a row, after which the caller steps again or ends it; 0 with none; -1 on failure. */
int statement_run(struct database *d, struct error *err, int which, ...);
int statement_step(struct database *d, enum statement which, struct error *err);
void statement_end(struct database *d, enum statement which);

/* Of the present row. The slice is good until the statement steps or ends. */
struct slice statement_column(const struct database *d, enum statement which, int index);
int64_t statement_number(const struct database *d, enum statement which, int index);

/* These give the first column, and end the statement. */
int64_t statement_take_number(struct database *d, enum statement which);
void statement_take_bytes(struct database *d, enum statement which, struct buf *out);

#endif
