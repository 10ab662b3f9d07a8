/* Deletes the chunks that no window needs any more. Nothing else does, so one walk serves windows
 * that are done, queries that are gone, and a replay. A function that fails has aborted the stage.
 */
#ifndef ETL_OPERATORS_SQL_PURGE_H
#define ETL_OPERATORS_SQL_PURGE_H

#include "operators/sql/crew.h"

/* Zeroed, it is at the start. */
struct purge {
    struct chunk_place next;
};

/* Does a bounded amount, and says whether that ended the walk. It also takes out the records that
 * were stored from `since` on, unless that is CLOCK_NEVER; the piles must then be saved. */
bool purge_step(struct purge *p, struct crew *c, int64_t since);
/* Deletes the notes of sets that no query has any more. */
MUST_CHECK bool purge_notes(struct crew *c);

#endif
