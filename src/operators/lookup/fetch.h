/* The job that reads from the table: whole fragments with one query, and single keys with another.
 */
#ifndef ETL_OPERATORS_LOOKUP_FETCH_H
#define ETL_OPERATORS_LOOKUP_FETCH_H

#include "operators/lookup/dimension.h"
#include "operators/lookup/rows.h"

struct haul {
    bool is_wanted;
    struct rows rows;
    size_t bytes, count; /* that were seen, even if they were not kept */
};

struct fetch {
    const json_t *options;
    struct dimension *dimension; /* if NULL, the job only reads that; the caller frees it */
    struct haul *fragments;
    size_t room;      /* for them together */
    struct rows keys; /* each is asked for as absent */

    bool has_failed, is_outdated; /* the second, if the table is no longer as it was */
    struct error error;
    bool overflows;    /* the fragments take more than `room`, and none is kept */
    bool is_cut_short; /* and they were not read to their end */
    size_t rows_loaded;
    int64_t loading_us, asking_us;
};

/* A job for operators/postgres/worker.h, on a `struct fetch`. */
void fetch_run(struct pg *pg, void *context);
/* Empties it for the next job. */
void fetch_clear(struct fetch *f);

#endif
