/* For a sink that keeps its place outside the engine. An epoch is a random name for one pass of a
 * shard over its input: a replay or a reset begins another, and a migration keeps it. */
#ifndef ETL_OPERATORS_EPOCH_H
#define ETL_OPERATORS_EPOCH_H

#include "operators/host.h"

/* Begins an epoch for each shard that has none. No epoch may be used before host_is_committed(). */
MUST_CHECK bool epoch_open(struct host *h, struct error *err);
/* `shard` is as for an operator's `rewind`. */
void epoch_renew(struct host *h, size_t shard);

/* Whether all that has been finished, rejected or put so far is committed. */
bool host_is_committed(const struct host *h);
/* False in at least one call of `work` after each commit that `prepare` has seen begin. */
bool host_is_committing(const struct host *h);
/* The operator waits for the next commit, so that is not put off to gather more. */
void host_hurry(struct host *h);

/* Appends the name of the sequence in which the record has its offset: its epoch, input and
 * partition. A dead letter that is tried again is a sequence of its own. With `former`, it is the
 * one in which a record that was moved had its origin. A failure has aborted the stage. */
MUST_CHECK bool epoch_name_lane(struct host *h, const struct ticket *t, bool former,
                                struct buf *name);

#endif
