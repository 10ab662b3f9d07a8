/* What a stage has done, kept in its state so that it commits with the work. Each shard has its
 * own, as a JSON object. */
#ifndef ETL_ADAPTERS_COUNTS_H
#define ETL_ADAPTERS_COUNTS_H

#include "topics/inspect.h"

#define COUNTS_KEY SUMMARY_KEY

enum counter {
    COUNT_IN,
    COUNT_OUT,
    COUNT_DROPPED,
    COUNT_DEAD, /* dead letters that have been neither retried nor dropped */
    COUNT_RESTARTS,
    COUNT_LETTERS, /* numbers them; after a migration each shard starts from the stage's total */
    /* Those from here on are stored only where they are not 0. */
    COUNT_HITS, /* lookups that the cache answered */
    COUNT_MISSES,
    COUNT_PROGRESS,   /* see counts_note_progress() */
    COUNT_UNFINISHED, /* 1 from the beginning of a source's run until one succeeds */
    COUNT_AFTER,      /* the mark (lookout.h) for which a source has last run */
    COUNTERS,
};

/* Zeroed, it is that of a new stage. */
struct counts {
    int64_t of[COUNTERS];
    int64_t last_success; /* wall time, or 0 */
    char *last_error;     /* or NULL */
};

void counts_add(struct counts *sum, const struct counts *more);
void counts_add_json(struct counts *sum, const json_t *more);
/* Adds what is stored under COUNTS_KEY. */
void counts_add_stored(struct counts *sum, struct slice stored);
json_t *counts_json(const struct counts *c);
/* Gives COUNT_PROGRESS a new value. It follows the clock, so that a stage which is reset and does
 * the same work again does not come to an old one. */
void counts_note_progress(struct counts *c);
void counts_free(struct counts *c);

/* Adds up a stage's committed counts, as this host has them. */
MUST_CHECK bool counts_inspect(struct counts *sum, struct inspector *in, const char *stage,
                               struct error *err);

#endif
