/* Takes closed windows from their groups to the runner, and the results from there to the outbox.
 */
#ifndef ETL_OPERATORS_SQL_CLOSING_H
#define ETL_OPERATORS_SQL_CLOSING_H

#include "operators/sql/outbox.h"
#include "operators/sql/runner.h"

struct closing {
    struct crew *crew;
    struct runner *runner; /* NULL until a window closes */
    struct outbox outbox;
    size_t turn; /* the group that is asked first for a window */
    size_t jobs; /* that have begun, and are not back */
    bool has_finished_any;

    /* The window whose chunks are being sent. */
    struct job *job;
    struct reading *readings; /* one for each stream */
    size_t stream, stream_count;

    /* The chunk in which a record was last looked up. */
    struct chunk_place found_at;
    struct buf found, scratch;
    struct slice records;
};

/* Close it either way. A failure has aborted the stage. */
MUST_CHECK bool closing_open(struct closing *c, struct crew *crew);
void closing_close(struct closing *c);

/* Does all that can be done without waiting. */
void closing_work(struct closing *c);
/* Whether a closed window waits for its turn. To read on would then only fill the disk. */
bool closing_is_behind(const struct closing *c);
bool closing_is_idle(const struct closing *c);

#endif
