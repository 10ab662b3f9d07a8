/* The Kafka side of one stage that is moving there: its outputs and its changelog, written from
 * outside the stage. Every call may block. After a failure it is good only for landing_close().
 *
 * What is written commits in order, a batch at a time, so a kill leaves the first part of it. */
#ifndef ETL_TOPICS_LANDING_H
#define ETL_TOPICS_LANDING_H

#include "topics/changes.h"
#include "topics/inspect.h"

struct landing;

/* Fails if one of the stage's outputs, or its changelog, holds anything. Creates nothing. */
MUST_CHECK bool landing_check_vacant(const struct stage_plan *plan, struct error *err);

/* `move` is not 0, and tells this move from any other. Ends what an earlier try at it left open,
 * creates the topics that are missing, and brings the local copy of the state, in the plan's state
 * directory, up to date. A changelog that someone else has written is a failure. */
struct landing *landing_open(const struct stage_plan *plan, uint64_t move, struct error *err);
void landing_close(struct landing *l);

/* From the one to the other, no host can run the stage. Both may be repeated. */
MUST_CHECK bool landing_reserve(struct landing *l, struct error *err);
MUST_CHECK bool landing_release(struct landing *l, struct error *err);

int landing_shards(const struct landing *l);
/* The largest key and value, together, that the output takes. */
size_t landing_record_limit(const struct landing *l, int output);
/* The shard that will be given the records of this input that have this key. */
int landing_shard_of(const struct landing *l, int input, struct slice key);

/* Writes a record of the embedded engine, which is read back with that offset as its `origin`. */
MUST_CHECK bool landing_emit(struct landing *l, int output, const struct record *record,
                             struct error *err);
/* These two write only what the local copy does not have yet. */
MUST_CHECK bool landing_put(struct landing *l, struct state_change change, struct error *err);
MUST_CHECK bool landing_advance(struct landing *l, struct position position, struct error *err);
/* How many changes they have written. */
int64_t landing_changes(const struct landing *l);

/* Commits what is left, and reads the changelog back into the local copy. */
MUST_CHECK bool landing_settle(struct landing *l, struct error *err);

/* Gives the number of the output's partitions, or -1. */
int landing_partitions(struct landing *l, int output, struct error *err);
/* Visits all that is committed in an output, and gives the offset at which each partition ends,
 * unless the visitor stops it. */
MUST_CHECK bool landing_read(struct landing *l, int output, int64_t *ends, int partitions,
                             record_visitor *visit, void *context, struct error *err);

#endif
