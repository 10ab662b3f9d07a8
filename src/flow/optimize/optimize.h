/* Makes a flow cheaper to run, and keeps what it writes. See docs/flow-optimizer.md. */
#ifndef ETL_FLOW_OPTIMIZE_OPTIMIZE_H
#define ETL_FLOW_OPTIMIZE_OPTIMIZE_H

#include "flow/flow.h"

/* Of a write, "yes": it stores only the rows and the columns that later steps need. */
#define TRAIT_PARTIAL "partial"

/* Moves filters toward the sources, and drops columns, steps and stores that nothing needs, telling
 * each change. Steps that stay keep their names, parts and traits. `database` is the engine that
 * has the tables, or NULL if that is not known. */
void flow_optimize(struct flow *f, const struct language *database);

#endif
