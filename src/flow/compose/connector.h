/* What flow_compose() leaves on the steps of a flow.
 *
 * A connection joins a write to a later read, in another part, of the very dataset that was
 * written. The read has the traits below. After a pipeline there is neither write nor read: two
 * queries stand in their places, under their names, and the second has the traits. */
#ifndef ETL_FLOW_COMPOSE_CONNECTOR_H
#define ETL_FLOW_COMPOSE_CONNECTOR_H

#include "flow/flow.h"

#define TRAIT_CONNECTOR "connector"               /* one of the four below */
#define TRAIT_CONNECTOR_FROM "connector from"     /* the name of the write; the last, of several */
#define TRAIT_CONNECTOR_PERIOD "connector period" /* of a control, as the user wrote it: "5m" */
#define TRAIT_CONNECTOR_GIVEN "connector given"   /* "yes" if the user named the kind */

#define CONNECTOR_PIPELINE "pipeline" /* the rows go straight on, and no store is written */
#define CONNECTOR_BLOCKING "blocking" /* the read begins when the store is complete */
#define CONNECTOR_CHECKPOINT                                                                       \
    "checkpoint"                    /* the store is kept whole, and nothing moves across it        \
                                     */
#define CONNECTOR_CONTROL "control" /* as blocking, but at most once in each period */

/* Of a table that nothing declares, until flow_compose() is done: the earlier output whose columns
 * it has. That is a guess, which holds only if the table is read and not made. */
#define TRAIT_COLUMNS_FROM "columns from"

#endif
