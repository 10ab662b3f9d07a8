/* Tables and files that a flow makes only to hand rows to its later steps. */
#ifndef ETL_FLOW_OPTIMIZE_STORES_H
#define ETL_FLOW_OPTIMIZE_STORES_H

#include "flow/flow.h"

/* NULL if a read of just the dataset that a write fills gives the very values that were written;
 * else why not, as in "Kettle's formats may change its values". */
const char *store_blur(struct flow *f, const struct flow_step *write);

#endif
