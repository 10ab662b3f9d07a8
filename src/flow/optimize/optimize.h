/* Makes a flow cheaper to run, and keeps what it writes. See docs/flow-optimizer.md. */
#ifndef ETL_FLOW_OPTIMIZE_OPTIMIZE_H
#define ETL_FLOW_OPTIMIZE_OPTIMIZE_H

#include "flow/flow.h"

/* Moves filters toward the sources, and drops columns, steps and stores that nothing needs, telling
 * each change. Steps that stay keep their names, parts and traits. A read loses the fields of a
 * table that nothing uses, and a filter that reaches a read ends in a query straight on it, of its
 * part. */
void flow_optimize(struct flow *f);

#endif
