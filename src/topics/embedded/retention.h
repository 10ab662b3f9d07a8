/* Frees the segments of a stage's outputs once they are older than their topic's retention and
 * every reader in the plan has committed a position past them. The caller holds the stage's lock,
 * and calls these functions one at a time. */
#ifndef ETL_TOPICS_EMBEDDED_RETENTION_H
#define ETL_TOPICS_EMBEDDED_RETENTION_H

#include "topics/embedded/writer.h"

/* Frees what it can of one output, outside any transaction. `*due` becomes the wall-clock time at
 * which there may be more, or CLOCK_NEVER if that takes an append. After a failure, close the
 * writer. */
MUST_CHECK bool retention_apply(const struct stage_plan *plan, size_t output,
                                struct topic_writer *writer, int64_t *due, struct error *err);

#endif
