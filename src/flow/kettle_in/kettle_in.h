/* Reads Kettle transformations. */
#ifndef ETL_FLOW_KETTLE_IN_KETTLE_IN_H
#define ETL_FLOW_KETTLE_IN_KETTLE_IN_H

#include "flow/flow.h"

void kettle_read(struct flow *f, const struct part *part);

#endif
