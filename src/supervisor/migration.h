/* Moves a stopped topology from the embedded engine to Kafka; docs/kafka.md gives the steps.
 * It may be killed at any moment, and run again. */
#ifndef ETL_SUPERVISOR_MIGRATION_H
#define ETL_SUPERVISOR_MIGRATION_H

#include "supervisor/state_dir.h"

/* The folder, in the state directory, where the embedded data is left. */
#define MIGRATION_LEFTOVERS "embedded"

/* Both need the lock from state_dir_claim_to_move(), and the move that it found. */

/* Adds {records, dead_letters, keys, shards} to `moved` under each stage's name, unless an earlier
 * try had copied everything. The storage must have its host name. */
MUST_CHECK bool migration_run(const json_t *storage, const json_t *stages, struct move move,
                              json_t *moved, struct error *err);
/* Goes back to the embedded engine, from MOVE_COPYING. Leaves Kafka as it is. */
MUST_CHECK bool migration_cancel(const json_t *storage, struct error *err);

#endif
