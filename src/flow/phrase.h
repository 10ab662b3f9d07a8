/* One line about a vertex, for people. */
#ifndef ETL_FLOW_PHRASE_H
#define ETL_FLOW_PHRASE_H

#include "flow/graph.h"

/* Users' text in it is not escaped. */
void phrase_vertex(struct flow *f, const struct flow_graph *g, const struct vertex *v,
                   struct buf *out);

#endif
