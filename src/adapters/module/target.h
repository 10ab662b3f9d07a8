/* `protocol: singer` on a sink: what a target reads for one batch. */
#ifndef ETL_ADAPTERS_TARGET_H
#define ETL_ADAPTERS_TARGET_H

#include "operators/host.h"

/* Appends a SCHEMA for each stream, and then the RECORDs in order, with a further SCHEMA wherever
 * a tap has changed one. Every record of the round is a JSON object. */
void target_encode(const struct round *round, const json_t *options, struct buf *out);

#endif
