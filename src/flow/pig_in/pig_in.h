/* Reads Pig Latin. */
#ifndef ETL_FLOW_PIG_IN_PIG_IN_H
#define ETL_FLOW_PIG_IN_PIG_IN_H

#include "flow/flow.h"

/* With a key after it, names the trait of a step that holds a SET. */
#define PIG_SET_TRAIT "set:"

void pig_read(struct flow *f, const struct part *part);
/* Says that SET, USING and PARALLEL are left out, if the flow has any. */
void pig_remark_on_hints(struct flow *f);
/* Tells a binder of the logical functions that only Pig needs. */
void pig_declare_functions(struct binder *b);

#endif
