/* A flow for people to read. */
#ifndef ETL_FLOW_EXPLAIN_H
#define ETL_FLOW_EXPLAIN_H

#include "flow/flow.h"

void flow_explain_text(struct flow *f, struct buf *out);
/* For Graphviz. */
void flow_explain_dot(struct flow *f, struct buf *out);
void flow_explain_json(struct flow *f, struct buf *out);

#endif
