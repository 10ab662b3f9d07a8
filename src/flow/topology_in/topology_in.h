/* Reads a topology as a flow. See docs/flow-topology-input.md. */
#ifndef ETL_FLOW_TOPOLOGY_IN_TOPOLOGY_IN_H
#define ETL_FLOW_TOPOLOGY_IN_TOPOLOGY_IN_H

#include "flow/flow.h"

/* The `read` of topology_language. Each step that stands for a stage has its name as the trait
 * "stage". A sink that is a black box has the `dataset` that it writes, with no fields, if that is
 * known. */
void topology_read(struct flow *f, const struct part *part);
/* Its `amend`: moves filters into the queries of `postgres` sources. */
void topology_amend(struct flow *f, const struct part *part, struct buf *out);

#endif
