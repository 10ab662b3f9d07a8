/* Drops what nothing uses, from the last step back and from the top of each plan down. */
#include "flow/rewrite/passes.h"

enum {
    LARGEST_MERGED = 64 /* parts of an expression that is put in the place of its column */
};

struct pruner {
    struct flow *flow;
    struct binder *binder;
    struct map uses;    /* a count, by the address of a column or a step */
    struct map ordered; /* the steps whose order is seen */
};

static void use(struct pruner *p, const void *address)
{
    ++*(size_t *)map_add(&p->uses, ADDRESS_KEY(address), sizeof(size_t));
}

static size_t uses(const struct pruner *p, const void *address)
{
    const size_t *count = map_find(&p->uses, ADDRESS_KEY(address));
    return count ? *count : 0;
}

/* No engine has rows without columns. */
static void use_some(struct pruner *p, struct column_list columns)
{
    for (size_t i = 0; i < columns.count; i++)
        if (uses(p, columns.list[i]))
            return;
    if (columns.count > 0)
        use(p, columns.list[0]);
}

static struct column_list used_of(struct pruner *p, struct column_list judged,
                                  struct column *const *paired)
{
    struct column_list used = {0};
    for (size_t i = 0; i < judged.count; i++)
        if (uses(p, judged.list[i]))
            *APPEND(p->binder, used.list, used.count) = paired[i];
    return used;
}

static struct plan *prune(struct pruner *p, struct plan *plan, bool is_ordered);

static struct plan *prune_to(struct pruner *p, struct plan *plan, struct column_list wanted,
                             bool is_ordered)
{
    for (size_t i = 0; i < wanted.count; i++)
        use(p, wanted.list[i]);
    return reshape_keep(p->binder, prune(p, plan, is_ordered), wanted);
}

static bool use_column(void *p, struct expr *x)
{
    if (x->kind == EXPR_COLUMN)
        use(p, x->column);
    return true;
}

static bool use_expr(void *context, struct expr *x)
{
    struct pruner *p = context;
    for (size_t i = 0; i < x->count; i++)
        use_expr(p, x->args[i]);
    if (x->kind == EXPR_EXISTS)
        x->subquery = prune(p, x->subquery, false);
    else if (x->subquery)
        x->subquery = prune_to(p, x->subquery, column_list_of(x->subquery), false);
    /* What a subquery reads it may read many times. */
    return x->subquery ? terms_walk_plan(x->subquery, use_column, p) : use_column(p, x);
}

static void prune_scan(struct pruner *p, struct plan *plan, bool is_ordered)
{
    const struct flow_step *s = flow_find(p->flow, plan->scan.table);
    use(p, s);
    if (is_ordered)
        map_add(&p->ordered, ADDRESS_KEY(s), 1);
    if (plan->column_count == 0 && s->column_count > 0)
        plan_read(p->binder, plan, s->columns[0]->name, s->columns[0]->declared);
    use_some(p, column_list_of(plan));
    size_t kept = 0;
    for (size_t i = 0; i < plan->scan.field_count; i++) {
        struct field field = plan->scan.fields[i];
        if (!uses(p, field.column))
            continue;
        plan->scan.fields[kept++] = field;
        use(p, s->columns[flow_column(s, field.path)]);
    }
    plan->scan.field_count = kept;
}

static void prune_set(struct pruner *p, struct plan *plan)
{
    struct column_list own = column_list_of(plan);
    for (size_t i = 0; !(plan->kind == PLAN_UNION && plan->all) && i < own.count; i++)
        use(p, own.list[i]);
    use_some(p, own);
    plan->left = prune_to(p, plan->left, used_of(p, own, plan->left->columns), false);
    plan->right = prune_to(p, plan->right, used_of(p, own, plan->right->columns), false);
    own = used_of(p, own, own.list);
    plan->columns = own.list;
    plan->column_count = own.count;
}

static void drop_unused(struct pruner *p, struct plan *plan)
{
    size_t kept = 0;
    for (size_t i = 0; i < plan->summary_count; i++)
        if (uses(p, plan->summaries[i].column))
            plan->summaries[kept++] = plan->summaries[i];
    plan->summary_count = kept;
    if (plan->kind == PLAN_AGGREGATE && plan->binding_count + kept == 0)
        reshape_summarize(p->binder, plan, "count", NULL);
    if (plan->kind != PLAN_PROJECT)
        return;

    kept = 0;
    for (size_t i = 0; i < plan->binding_count; i++)
        if (uses(p, plan->bindings[i].column))
            plan->bindings[kept++] = plan->bindings[i];
    plan->binding_count = kept;
    if (kept == 0)
        plan_bind(p->binder, plan, "one", expr_integer(p->binder, 1, plan->at));
}

static bool count_part(void *count, struct expr *x)
{
    (void)x;
    return ++*(size_t *)count <= LARGEST_MERGED;
}

static bool only_renames(const struct plan *plan)
{
    for (size_t i = 0; i < plan->binding_count; i++)
        if (plan->bindings[i].expr->kind != EXPR_COLUMN)
            return false;
    return true;
}

static void merge(struct pruner *p, struct plan *plan)
{
    const struct plan *below = plan->left;
    if (plan->kind != PLAN_PROJECT || below->kind != PLAN_PROJECT)
        return;
    bool may_grow = !only_renames(plan);
    for (size_t i = 0; i < below->binding_count; i++) {
        const struct binding *x = &below->bindings[i];
        bool is_simple = x->expr->kind == EXPR_COLUMN || x->expr->kind == EXPR_CONSTANT;
        if (!is_simple && (uses(p, x->column) > 1 ||
                           (may_grow && !terms_walk(x->expr, count_part, &(size_t){0}))))
            return;
    }
    terms_substitute_in_operator(p->binder, plan, below->bindings, below->binding_count);
    plan->left = below->left;
}

static struct plan *prune(struct pruner *p, struct plan *plan, bool is_ordered)
{
    drop_unused(p, plan);
    if (plan->kind == PLAN_SORT ? !is_ordered : plan->kind == PLAN_OVER && plan->summary_count == 0)
        return prune(p, plan->left, false);
    plan_visit_expressions(plan, use_expr, p);
    if (plan->kind == PLAN_SCAN) {
        prune_scan(p, plan, is_ordered);
    } else if (reshape_is_set(plan)) {
        prune_set(p, plan);
    } else if (plan->left) {
        bool sees_order = plan->kind == PLAN_LIMIT || (plan->kind == PLAN_PROJECT && is_ordered);
        plan->left = prune(p, plan->left, sees_order);
        if (plan->right)
            plan->right = prune(p, plan->right, false);
        merge(p, plan);
    }
    plan_list_columns(p->binder, plan);
    return plan;
}

static void prune_step(struct pruner *p, struct flow_step *s)
{
    struct column_list own = {s->columns, s->column_count};
    if (s->kind != FLOW_QUERY || s->view) {
        s->plan = prune_to(p, s->plan, column_list_of(s->plan), true);
        return;
    }
    use_some(p, own);
    s->plan = prune_to(p, s->plan, used_of(p, own, s->plan->columns),
                       map_find(&p->ordered, ADDRESS_KEY(s)) != NULL);
    own = used_of(p, own, own.list);
    s->columns = own.list;
    s->column_count = own.count;
}

void flow_prune(struct flow *f)
{
    struct pruner p = {.flow = f, .binder = f->binder};
    for (size_t i = f->step_count; i-- > 0 && !flow_failed(f);) {
        struct flow_step *s = f->steps[i];
        if ((s->kind == FLOW_READ || s->kind == FLOW_QUERY) && !s->view && !uses(&p, s))
            flow_remove(f, s);
        else if (s->plan)
            prune_step(&p, s);
    }
    map_free(&p.uses);
    map_free(&p.ordered);
    reshape_settle(f);
}
