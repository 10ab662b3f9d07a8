/* Reads Pig Latin. */
#ifndef ETL_FLOW_PIG_IN_PIG_IN_H
#define ETL_FLOW_PIG_IN_PIG_IN_H

#include "flow/flow.h"

void pig_read(struct flow *f, const struct part *part);
/* Tells a binder of the logical functions that only Pig needs. */
void pig_declare_functions(struct binder *b);

#endif
