/* A flow for people to read. */
#ifndef ETL_FLOW_EXPLAIN_H
#define ETL_FLOW_EXPLAIN_H

#include "flow/flow.h"

enum explain_format {
    EXPLAIN_TEXT,
    EXPLAIN_DOT, /* for Graphviz */
    EXPLAIN_JSON,
};

/* Keeps a picture of a flow that is about to be changed. */
void flow_explain_before(struct flow *f, enum explain_format format, struct buf *before);
/* Appends the flow and the changes that were told, beside that picture unless it is NULL. */
void flow_explain(struct flow *f, enum explain_format format, struct buf *before, struct buf *out);

#endif
