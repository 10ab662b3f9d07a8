/* From a statement's plan to nodes of the graph. */
#include "sql/run/graph.h"

struct translation {
    struct graph *graph;
    struct slot **slots; /* by the numbers of the statement's columns */
    bool is_correlated;  /* what is being translated runs while the row around it is in use */
};

static struct node *translate(struct translation *t, const struct plan *plan);
static struct expr *translate_expr(struct translation *t, const struct expr *x);

static void bind(struct translation *t, const struct column *column, struct slot *s)
{
    t->slots[column->number] = s;
    if (!s->column.name) {
        s->column.name = column->name;
        s->column.type = column->type;
    }
}

static struct node *copy_of(struct translation *t, struct node *n, size_t variant)
{
    return graph_node(t->graph, (struct recipe){NODE_COPY, {n}, .variant = variant});
}

static struct node *move_to(struct translation *t, struct node *copy, const struct plan *plan)
{
    for (size_t i = 0; i < plan->column_count; i++) {
        struct slot **s = &t->slots[plan->columns[i]->number];
        *s = graph_copy(t->graph, copy, *s);
    }
    return copy;
}

static bool reads_nothing_known(void *context, struct expr *x)
{
    const struct translation *t = context;
    for (size_t i = 0; i < x->count; i++)
        if (!reads_nothing_known(context, x->args[i]))
            return false;
    return x->kind != EXPR_COLUMN || !t->slots[x->column->number];
}

static bool stands_alone(void *context, const struct plan *plan)
{
    return plan_visit_expressions(plan, reads_nothing_known, context);
}

static struct node *translate_subquery(const struct translation *outer, const struct plan *plan)
{
    struct translation t = *outer;
    t.is_correlated = !plan_walk(plan, stands_alone, &t);
    struct node *root = translate(&t, plan);
    return t.is_correlated ? root : move_to(&t, copy_of(&t, root, 0), plan);
}

static struct terms translate_list(struct translation *t, struct expr *const *list, size_t count)
{
    struct terms all = {0};
    for (size_t i = 0; i < count; i++) {
        struct expr *x = translate_expr(t, list[i]);
        *GRAPH_APPEND(t->graph, all.list, all.count) = x;
    }
    return all;
}

static struct expr *translate_expr(struct translation *t, const struct expr *x)
{
    if (x->kind == EXPR_COLUMN)
        return graph_column(t->graph, t->slots[x->column->number]);
    struct expr like = *x;
    like.column = NULL;
    like.args = translate_list(t, x->args, x->count).list;
    struct node *root = x->subquery ? translate_subquery(t, x->subquery) : NULL;
    bool has_result = root && x->kind != EXPR_EXISTS;
    return graph_term(t->graph, &like, root,
                      has_result ? t->slots[x->subquery->columns[0]->number] : NULL);
}

static void add_term(struct translation *t, struct terms *to, const struct expr *x)
{
    struct expr *term = translate_expr(t, x);
    *GRAPH_APPEND(t->graph, to->list, to->count) = term;
}

static void add_conjuncts(struct translation *t, struct terms *to, const struct expr *x)
{
    if (x && x->kind != EXPR_AND)
        add_term(t, to, x);
    for (size_t i = 0; x && x->kind == EXPR_AND && i < x->count; i++)
        add_conjuncts(t, to, x->args[i]);
}

static struct sort_key *translate_order(struct translation *t, const struct sort_key *order,
                                        size_t count)
{
    struct sort_key *keys = arena_zeroed(&t->graph->arena, count, sizeof *keys);
    for (size_t i = 0; i < count; i++) {
        keys[i] = order[i];
        keys[i].expr = translate_expr(t, order[i].expr);
    }
    return keys;
}

static struct summary *translate_summaries(struct translation *t, const struct plan *plan)
{
    struct summary *all = arena_zeroed(&t->graph->arena, plan->summary_count, sizeof *all);
    for (size_t i = 0; i < plan->summary_count; i++) {
        struct summary *s = &all[i];
        *s = plan->summaries[i];
        s->args = translate_list(t, s->args, s->count).list;
        s->filter = s->filter ? translate_expr(t, s->filter) : NULL;
        s->order = translate_order(t, s->order, s->order_count);
    }
    return all;
}

static struct node *translate_leaf(struct translation *t, const struct plan *plan)
{
    struct recipe r = {plan->kind == PLAN_SCAN ? NODE_SCAN : NODE_ONE_ROW,
                       .variant = plan->scan.source};
    struct node *n = graph_node(t->graph, r);
    for (size_t i = 0; i < plan->scan.field_count; i++)
        bind(t, plan->scan.fields[i].column, graph_field(t->graph, n, &plan->scan.fields[i]));
    return t->is_correlated ? move_to(t, copy_of(t, n, SIZE_MAX - ++t->graph->serial), plan) : n;
}

/* These two go through the nodes that write to the row when `n` runs. */
static void set_mark(struct node *n, size_t mark)
{
    n->visit = n->is.kind == NODE_ONE_ROW ? 0 : mark;
    for (size_t side = 0; n->is.kind != NODE_COPY && side < 2 && n->is.in[side]; side++)
        set_mark(n->is.in[side], mark);
}

static bool has_mark(const struct node *n, size_t mark)
{
    return n && (n->visit == mark || (n->is.kind != NODE_COPY && (has_mark(n->is.in[0], mark) ||
                                                                  has_mark(n->is.in[1], mark))));
}

/* Gives the inputs of a join slots of their own. */
static void keep_apart(struct translation *t, struct node **inputs, const struct plan *const *plans,
                       size_t count)
{
    size_t mark = ++t->graph->serial;
    for (size_t i = 0; i < count; i++) {
        struct node *n = inputs[i];
        for (size_t variant = 1; has_mark(n, mark); variant++)
            n = copy_of(t, inputs[i], variant);
        if (n != inputs[i])
            inputs[i] = move_to(t, n, plans[i]);
        set_mark(n, mark);
    }
}

/* Inner joins and the filters on them, taken apart. */
struct cluster {
    const struct plan **plans;
    size_t count;
    struct terms conditions; /* the statement's own */
};

static void gather(struct translation *t, struct cluster *c, const struct plan *plan)
{
    if (plan->kind != PLAN_FILTER && (plan->kind != PLAN_JOIN || plan->join != JOIN_INNER)) {
        *GRAPH_APPEND(t->graph, c->plans, c->count) = plan;
        return;
    }
    gather(t, c, plan->left);
    if (plan->right)
        gather(t, c, plan->right);
    if (plan->condition)
        *GRAPH_APPEND(t->graph, c->conditions.list, c->conditions.count) = plan->condition;
}

static struct node *translate_cluster(struct translation *t, const struct plan *plan)
{
    struct cluster c = {0};
    gather(t, &c, plan);
    struct node **inputs = (struct node **)arena_zeroed(&t->graph->arena, c.count, sizeof(void *));
    for (size_t i = 0; i < c.count; i++)
        inputs[i] = translate(t, c.plans[i]);
    keep_apart(t, inputs, c.plans, c.count);
    struct terms conjuncts = {0};
    for (size_t i = 0; i < c.conditions.count; i++)
        (c.count > 1 || t->is_correlated ? add_conjuncts : add_term)(t, &conjuncts,
                                                                     c.conditions.list[i]);
    return graph_join(t->graph, inputs, c.count, conjuncts);
}

static struct node *translate_outer_join(struct translation *t, const struct plan *plan)
{
    bool swaps = plan->join == JOIN_RIGHT;
    const struct plan *plans[] = {swaps ? plan->right : plan->left,
                                  swaps ? plan->left : plan->right};
    struct recipe r = {NODE_JOIN, .preserves = {true, plan->join == JOIN_FULL}};
    for (size_t side = 0; side < 2; side++)
        r.in[side] = translate(t, plans[side]);
    keep_apart(t, r.in, plans, 2);
    struct terms conjuncts = {0};
    add_conjuncts(t, &conjuncts, plan->condition);
    return graph_join_pair(t->graph, r, conjuncts);
}

/* A column that is only renamed keeps its slot. */
static struct node *translate_projection(struct translation *t, const struct plan *plan)
{
    struct graph *g = t->graph;
    struct recipe r = {NODE_PROJECT, .in = {translate(t, plan->left)}};
    const struct column **computed = NULL;
    size_t count = 0;
    for (size_t i = 0; i < plan->binding_count; i++) {
        struct expr *x = translate_expr(t, plan->bindings[i].expr);
        if (x->kind == EXPR_COLUMN && node_provides(r.in[0], slot_of(g, x))) {
            bind(t, plan->bindings[i].column, slot_of(g, x));
            continue;
        }
        *GRAPH_APPEND(g, r.terms[0].list, r.terms[0].count) = x;
        *GRAPH_APPEND(g, computed, count) = plan->bindings[i].column;
    }
    struct node *n = count > 0 ? graph_node(g, r) : r.in[0];
    for (size_t i = 0; i < count; i++)
        bind(t, computed[i], g->slots[n->made.slots[i]]);
    return n;
}

/* The one record that all of these columns come from, if they come from any. */
static const struct slot *common_origin(const struct graph *g, struct terms columns)
{
    const struct slot *origin = columns.count > 0 ? slot_of(g, columns.list[0])->origin : NULL;
    for (size_t i = 1; i < columns.count; i++)
        if (slot_of(g, columns.list[i])->origin != origin)
            return NULL;
    return origin;
}

/* UNION ALL passes its rows' origins on in a last column. */
static struct node *add_set_operation(struct graph *g, struct recipe r)
{
    const struct slot *origins[] = {common_origin(g, r.terms[0]), common_origin(g, r.terms[1])};
    if (r.kind != NODE_UNION || !r.all || !origins[0] || !origins[1])
        return graph_node(g, r);
    size_t count = r.terms[0].count;
    for (size_t side = 0; side < 2; side++)
        *GRAPH_APPEND(g, r.terms[side].list, r.terms[side].count) = graph_column(g, origins[side]);
    struct node *n = graph_node(g, r);
    n->origin = g->slots[n->made.slots[count]];
    for (size_t i = 0; i < count; i++)
        g->slots[n->made.slots[i]]->origin = n->origin;
    return n;
}

static struct node *translate_set_operation(struct translation *t, const struct plan *plan,
                                            enum node_kind kind)
{
    struct recipe r = {kind, .all = plan->all};
    for (size_t side = 0; side < 2; side++) {
        const struct plan *input = side ? plan->right : plan->left;
        r.in[side] = translate(t, input);
        for (size_t i = 0; i < input->column_count; i++)
            add_term(t, &r.terms[side],
                     &(struct expr){.kind = EXPR_COLUMN, .column = input->columns[i]});
    }
    struct node *n = add_set_operation(t->graph, r);
    for (size_t i = 0; i < plan->column_count; i++)
        bind(t, plan->columns[i], t->graph->slots[n->made.slots[i]]);
    return n;
}

/* For the operators that have one input. `r` has what is not in the plan. */
static struct node *translate_plain(struct translation *t, const struct plan *plan, struct recipe r)
{
    r.in[0] = translate(t, plan->left);
    for (size_t i = 0; i < plan->binding_count; i++)
        add_term(t, &r.terms[0], plan->bindings[i].expr);
    r.summaries = translate_summaries(t, plan);
    r.summary_count = plan->summary_count;
    r.order = translate_order(t, plan->order, plan->order_count);
    r.order_count = plan->order_count;
    struct node *n = graph_node(t->graph, r);
    size_t keys = n->made.count - plan->summary_count;
    for (size_t i = 0; i < n->made.count; i++)
        bind(t, i < keys ? plan->bindings[i].column : plan->summaries[i - keys].column,
             t->graph->slots[n->made.slots[i]]);
    return n;
}

static struct node *translate_limit(struct translation *t, const struct plan *plan)
{
    struct recipe r = {NODE_LIMIT, .offset = plan->offset, .limit = plan->limit};
    struct recipe sort = {.kind = NODE_SORT};
    if (plan->limit < INT64_MAX - plan->offset)
        sort.limit = plan->offset + plan->limit;
    r.in[0] = plan->left->kind == PLAN_SORT ? translate_plain(t, plan->left, sort)
                                            : translate(t, plan->left);
    return graph_node(t->graph, r);
}

static struct node *translate(struct translation *t, const struct plan *plan)
{
    switch (plan->kind) {
    case PLAN_SCAN:
    case PLAN_ONE_ROW:
        return translate_leaf(t, plan);
    case PLAN_FILTER:
        return translate_cluster(t, plan);
    case PLAN_JOIN:
        return (plan->join == JOIN_INNER ? translate_cluster : translate_outer_join)(t, plan);
    case PLAN_PROJECT:
        return translate_projection(t, plan);
    case PLAN_UNNEST:
        return translate_plain(t, plan, (struct recipe){.kind = NODE_UNNEST});
    case PLAN_AGGREGATE:
        return translate_plain(t, plan, (struct recipe){.kind = NODE_AGGREGATE});
    case PLAN_OVER:
        return translate_plain(t, plan, (struct recipe){.kind = NODE_OVER});
    case PLAN_SORT:
        return translate_plain(t, plan, (struct recipe){.kind = NODE_SORT});
    case PLAN_LIMIT:
        return translate_limit(t, plan);
    case PLAN_UNION:
        return translate_set_operation(t, plan, NODE_UNION);
    case PLAN_INTERSECT:
        return translate_set_operation(t, plan, NODE_INTERSECT);
    case PLAN_EXCEPT:
        break;
    }
    return translate_set_operation(t, plan, NODE_EXCEPT);
}

struct node *graph_add_statement(struct graph *g, const struct statement *s, struct layout *result)
{
    struct translation t = {
        g, (struct slot **)arena_zeroed(&g->arena, s->column_count, sizeof(void *)), false};
    struct node *root = translate(&t, s->plan);
    root->users++;
    for (size_t i = 0; i < s->plan->column_count; i++) {
        struct slot *slot = t.slots[s->plan->columns[i]->number];
        graph_demand(g, root, slot);
        *GRAPH_APPEND(g, result->slots, result->count) = slot->column.number;
    }
    return root;
}
