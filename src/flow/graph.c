#include "flow/graph.h"

const char *const flow_step_words[] = {
    [FLOW_READ] = "read",
    [FLOW_QUERY] = "query",
    [FLOW_WRITE] = "write",
    [FLOW_DROP] = "drop",
    [FLOW_STREAM] = "stream",
    [FLOW_BLACK_BOX] = "black box",
    NULL,
};
const char *const plan_words[] = {
    [PLAN_SCAN] = "scan",           [PLAN_ONE_ROW] = "one row",
    [PLAN_FILTER] = "filter",       [PLAN_PROJECT] = "project",
    [PLAN_JOIN] = "join",           [PLAN_UNNEST] = "unnest",
    [PLAN_AGGREGATE] = "aggregate", [PLAN_OVER] = "window",
    [PLAN_SORT] = "sort",           [PLAN_LIMIT] = "limit",
    [PLAN_UNION] = "union",         [PLAN_INTERSECT] = "intersect",
    [PLAN_EXCEPT] = "except",       NULL,
};
const char *const join_words[] = {
    [JOIN_INNER] = "inner",
    [JOIN_LEFT] = "left",
    [JOIN_RIGHT] = "right",
    [JOIN_FULL] = "full",
    NULL,
};
const char *const dataset_words[] = {
    [DATASET_TABLE] = "table",
    [DATASET_FILE] = "file",
    [DATASET_ROWS] = "rows",
    [DATASET_CONSOLE] = "console",
    NULL,
};
const char *const write_mode_words[] = {
    [WRITE_CREATE] = "create",
    [WRITE_REPLACE] = "replace",
    [WRITE_APPEND] = "append",
    NULL,
};

const char *vertex_operation(const struct vertex *v)
{
    return v->plan ? plan_words[v->plan->kind] : flow_step_words[v->step->kind];
}

size_t flow_graph_number(const struct flow_graph *g, const void *step_or_plan)
{
    const size_t *number = map_find(&g->numbers, ADDRESS_KEY(step_or_plan));
    return number ? *number : g->count;
}

struct growth {
    struct flow *flow;
    struct flow_graph *graph;
    struct vertex vertex; /* that is not yet in the graph */
};

static void add_arc(struct growth *g, const void *from, const char *role)
{
    size_t number = flow_graph_number(g->graph, from);
    if (number < g->graph->count)
        *APPEND(g->flow->binder, g->vertex.arcs, g->vertex.arc_count) = (struct arc){number, role};
}

static void add_vertex(struct growth *g, const void *address)
{
    *(size_t *)map_add(&g->graph->numbers, ADDRESS_KEY(address), sizeof(size_t)) = g->graph->count;
    *APPEND(g->flow->binder, g->graph->vertices, g->graph->count) = g->vertex;
}

static bool add_subqueries(void *context, struct expr *x);

static void add_plan(struct growth *above, const struct plan *plan, const char *role)
{
    if (!plan)
        return;
    struct growth g = {above->flow, above->graph, {.step = above->vertex.step, .plan = plan}};
    add_plan(&g, plan->left, plan->right ? "left" : "input");
    add_plan(&g, plan->right, "right");
    plan_visit_expressions(plan, add_subqueries, &g);
    if (plan->kind == PLAN_SCAN)
        add_arc(&g, flow_find(g.flow, plan->scan.table), "input");
    add_vertex(&g, plan);
    add_arc(above, plan, role);
}

static bool add_subqueries(void *context, struct expr *x)
{
    for (size_t i = 0; i < x->count; i++)
        add_subqueries(context, x->args[i]);
    add_plan(context, x->subquery, "subquery");
    return true;
}

void flow_graph_make(struct flow *f, struct flow_graph *graph)
{
    *graph = (struct flow_graph){0};
    for (size_t i = 0; i < f->step_count; i++) {
        const struct flow_step *s = f->steps[i];
        struct growth g = {f, graph, {.step = s}};
        add_plan(&g, s->plan, "input");
        for (size_t k = 0; k < s->input_count; k++)
            add_arc(&g, flow_find(f, s->inputs[k]), "input");
        add_vertex(&g, s);
    }
}

void flow_graph_free(struct flow_graph *g)
{
    map_free(&g->numbers);
}
