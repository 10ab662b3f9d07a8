/* The transaction that loads one batch. */
#ifndef ETL_OPERATORS_POSTGRES_LOAD_H
#define ETL_OPERATORS_POSTGRES_LOAD_H

#include "operators/postgres/batch.h"
#include "operators/postgres/table.h"

enum load_outcome {
    LOAD_DONE,      /* each row is in the table, or has a refusal */
    LOAD_NEW_TABLE, /* nothing was done, as the rows have to be encoded for `found` */
    LOAD_FAILED,    /* it may have committed all the same */
    LOAD_BLOCKED,   /* writing failed, perhaps for one row, in a way that makes no dead letter */
};

struct load {
    const json_t *options;
    const char *owner;
    const struct table *table; /* that the rows were encoded for; or NULL */
    struct batch *batch;

    enum load_outcome outcome;
    struct table *found; /* for the caller to free */
    struct error error;
};

/* A job for worker.h, on a `struct load`. */
void load_batch(struct pg *pg, void *context);

#endif
