/* The results of one window, which count together or not at all.
 *
 * They wait in memory, and are emitted in the commit that marks the window as done. Results that
 * are too large for one commit go to the state as they come, and from there to the outputs over as
 * many commits as it takes. So nothing depends on a window giving the same rows a second time.
 *
 * A function that fails has aborted the stage. */
#ifndef ETL_OPERATORS_SQL_OUTBOX_H
#define ETL_OPERATORS_SQL_OUTBOX_H

#include "operators/sql/crew.h"

struct outbox {
    struct crew *crew;
    struct buf held;
    int64_t stored, next; /* blocks in the state: how many there were, and the first that is left */
    bool is_sealed;       /* they are all of their window's results */
    bool is_draining;
};

MUST_CHECK bool outbox_open(struct outbox *o, struct crew *c);
void outbox_free(struct outbox *o);

/* These three are for when it is not draining. `rows` is as in a parcel. */
void outbox_add_rows(struct outbox *o, const struct target *to, struct slice rows);
void outbox_add_letter(struct outbox *o, const struct target *to, const struct condemned *c);
/* The window is done; or if it is not `wanted`, its results are dropped. */
void outbox_seal(struct outbox *o, bool wanted);

/* Emits what there is room for. */
void outbox_drain(struct outbox *o);

#endif
