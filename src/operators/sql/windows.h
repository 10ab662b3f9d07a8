/* A *set* of windows: those of all the queries that have one signature (query.h). It decides which
 * windows a record belongs to and when they close, and keeps the records until then.
 *
 * Three starts divide its windows, with `done` <= `begun` <= `open`: those before `open` take no
 * more records, those before `begun` have been handed over to be evaluated, and the results of
 * those before `done` count. A function that fails has aborted the stage. */
#ifndef ETL_OPERATORS_SQL_WINDOWS_H
#define ETL_OPERATORS_SQL_WINDOWS_H

#include "operators/sql/panes.h"
#include "operators/sql/query.h"
#include "operators/sql/watermark.h"

#define WINDOWS_PREFIX 's'

struct windows {
    struct host *host;
    struct buf key; /* of its note in the state */
    int64_t id;
    struct timeline line;
    bool by_proctime;
    bool awaits_end; /* of a run: a stage before this one mixes partitions as it catches up */
    int64_t lateness;
    struct watermark mark;
    struct panes *panes; /* of each stream */

    int64_t done, begun, open;
    int64_t due;      /* the first window from `begun` on that has a record; or CLOCK_NEVER */
    int64_t earliest; /* those before it may lack records */
    int64_t repeated; /* those before it had closed before a replay */
    int64_t stored;   /* when the latest of its records was */
    bool is_new, changed;
};

/* Goes on from what is stored for the query's signature. */
struct windows *windows_open(struct host *h, const struct query *q);
/* Takes NULL. */
void windows_free(struct windows *w);
/* Puts all into the next commit. */
void windows_save(struct windows *w);

enum placement {
    PLACED,
    PLACED_NOWHERE, /* no window is there */
    PLACED_LATE,
};

/* `now` is by the wall clock. */
enum placement windows_add(struct windows *w, size_t stream, const struct record *r, int64_t time,
                           int64_t now);
/* Leaves out the windows that begin by this time. */
void windows_skip_to(struct windows *w, int64_t time);

/* See watermark.h. */
int64_t windows_wish(const struct windows *w);
void windows_end_survey(struct windows *w, int64_t began);
/* The inputs of a run that `began` then have run out. */
void windows_conclude(struct windows *w, int64_t began, bool final);
/* Logs what its windows wait for, if any has a record. */
void windows_tell_of_open(const struct windows *w);

static inline bool windows_has_closed(const struct windows *w)
{
    return w->due < w->open;
}

/* Whether it has all its records. One that has not gives nothing. */
bool windows_is_whole(const struct windows *w, int64_t start);
/* Moves `begun` past the window that is due. */
MUST_CHECK bool windows_begin(struct windows *w);
void windows_finish(struct windows *w, int64_t start);
/* For a replay, once the records that are to come again have been forgotten. If that is only
 * `partly`, windows that had closed may now lack records, up to the `cut` of each stream. */
MUST_CHECK bool windows_reopen(struct windows *w, bool partly);

#endif
