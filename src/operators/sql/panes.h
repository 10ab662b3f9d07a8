/* The records of one stream's open windows.
 *
 * Those of a pane gather in a *pile*, which becomes a chunk of the state when it is full or the
 * stage commits. A window that opens and closes between two commits is thus never stored. A small
 * pile stays in memory and is stored again as it grows, so a trickle leaves few chunks.
 *
 * A function that fails has aborted the stage. */
#ifndef ETL_OPERATORS_SQL_PANES_H
#define ETL_OPERATORS_SQL_PANES_H

#include "operators/host.h"
#include "operators/sql/chunk.h"

struct pile {
    int64_t pane, serial;
    struct buf records;
    bool is_stored; /* as it is now */
};

struct panes {
    struct host *host;
    int64_t set, stream;
    int64_t serial;      /* of the next pile; it is stored with the set */
    int64_t last_stored; /* no later pane has a chunk */
    struct pile *piles;  /* in the order of their panes, one for each at most */
    size_t count, capacity;
};

void panes_add(struct panes *p, int64_t pane, const struct kept *record);
/* Puts all into the next commit. */
void panes_save(struct panes *p);
/* Drops the piles before a pane. Their chunks are for purge.h. */
void panes_forget(struct panes *p, int64_t before);
void panes_free(struct panes *p);

/* The first pane from `from` on that has a record; or CLOCK_NEVER. */
MUST_CHECK bool panes_first(struct panes *p, int64_t from, int64_t *pane);
/* Replaces `chunk` with one that a reading has given, or a longer version of it. */
MUST_CHECK bool panes_find(struct panes *p, struct chunk_place place, struct buf *chunk);

/* Goes through a stretch of panes as they were when it began, while records may be added. */
struct reading {
    struct chunk_place next;
    int64_t until, serial;
    struct pile *piles; /* copies, in the form of chunks */
    size_t count, given;
};

/* Gives false if it wants no more for now. */
typedef bool chunk_taker(void *context, struct chunk_place place, struct slice chunk);

void reading_begin(struct reading *r, const struct panes *p, int64_t from, int64_t until);
/* Says whether that was all. */
bool reading_continue(struct reading *r, struct panes *p, chunk_taker *take, void *context);
void reading_free(struct reading *r);

#endif
