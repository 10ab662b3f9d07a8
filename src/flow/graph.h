/* A flow as a graph, with a vertex for each step and for each operator of its plan. */
#ifndef ETL_FLOW_GRAPH_H
#define ETL_FLOW_GRAPH_H

#include "flow/flow.h"

struct arc {
    size_t from;
    const char *role; /* "input", "left", "right" or "subquery" */
};

struct vertex {
    const struct flow_step *step;
    const struct plan *plan; /* NULL in the step's own vertex */
    struct arc *arcs;        /* that lead to it */
    size_t arc_count;
};

/* A vertex comes after all that lead to it. */
struct flow_graph {
    struct vertex *vertices;
    size_t count;
    struct map numbers; /* of vertices, by the address of their step or plan */
};

void flow_graph_make(struct flow *f, struct flow_graph *g);
void flow_graph_free(struct flow_graph *g);
size_t flow_graph_number(const struct flow_graph *g, const void *step_or_plan);

/* What a vertex does, as "read" or "filter". */
const char *vertex_operation(const struct vertex *v);
/* These are stored. Each list is indexed by its enum, and ends with NULL. */
extern const char *const flow_step_words[],
    *const plan_words[], *const join_words[], *const dataset_words[], *const write_mode_words[];

#endif
