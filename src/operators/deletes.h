/* A source's `deletes`: finds the keys that a full listing no longer has.
 *
 * Each key's state is the number of the last run that listed it, and the record to emit when a
 * run does not. */
#ifndef ETL_OPERATORS_DELETES_H
#define ETL_OPERATORS_DELETES_H

#include "config/option.h"
#include "operators/feed.h"

/* In SPACE_OPERATOR. */
#define DELETES_RUNS_KEY SLICE_LITERAL("listings")

/* Zero it, and set `host` and `options`. */
struct deletes {
    struct host *host;
    const json_t *options;
    uint64_t run;
    int64_t known; /* keys after the last run that succeeded */
    int64_t listed, vanished;
    bool unsure; /* a record could not be read, so its key may be there still */
    bool emitting;
    struct sweep sweep;
    struct buf key, entry;
};

extern const struct option deletes_options[];
void deletes_check(struct draft *d);

MUST_CHECK bool deletes_begin(struct deletes *d);
void deletes_take(struct deletes *d, const struct piece *piece);
/* After a run that succeeded, does a part of the work: 1 if there is more, 0 if not, or -1 if the
 * run fails after all. */
int deletes_step(struct deletes *d, struct error *err);
void deletes_free(struct deletes *d);

#endif
