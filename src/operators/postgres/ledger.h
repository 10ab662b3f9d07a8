/* The sink's bookkeeping table, which is beside its own and changes in the same transactions.
 *
 * It has a row for each lane, as epoch.h names them, that says how far the lane is loaded. The row
 * also lists the records that were refused and whose dead letters may not be committed yet. A batch
 * must therefore not begin until the letters of all earlier ones are. */
#ifndef ETL_OPERATORS_POSTGRES_LEDGER_H
#define ETL_OPERATORS_POSTGRES_LEDGER_H

#include "operators/postgres/batch.h"
#include "operators/postgres/table.h"

#define LEDGER_TABLE "etlctl_positions_v1"

struct lane_mark {
    int64_t offset;  /* after the last record */
    int64_t time;    /* the latest of any; a record that is later is from a new topic */
    json_t *refused; /* reasons by offset; only within a call of ledger.c */
    bool moves;
};

/* Waits for any other transaction on the batch's lanes, such as one whose commit went unanswered or
 * one of a host that has lost its shard, and then marks the rows that are past. Makes the table if
 * there is none. `owner` is for people to read. */
MUST_CHECK bool ledger_claim(struct pg *pg, const struct table *t, const char *owner,
                             struct batch *b, struct error *err);
/* Moves each lane to the end of the batch. */
MUST_CHECK bool ledger_advance(struct pg *pg, const struct table *t, struct batch *b,
                               struct error *err);

#endif
