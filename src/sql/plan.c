#include "sql/plan.h"

#include <stdlib.h>

void statement_free(struct statement *s)
{
    if (s)
        arena_free(&s->arena);
    free(s);
}

static bool visit_keys(const struct sort_key *keys, size_t count, expr_visitor *visit,
                       void *context)
{
    for (size_t i = 0; i < count; i++)
        if (!visit(context, keys[i].expr))
            return false;
    return true;
}

static bool visit_list(struct expr *const *list, size_t count, expr_visitor *visit, void *context)
{
    for (size_t i = 0; i < count; i++)
        if (!visit(context, list[i]))
            return false;
    return true;
}

bool plan_visit_expressions(const struct plan *plan, expr_visitor *visit, void *context)
{
    for (size_t i = 0; i < plan->binding_count; i++)
        if (!visit(context, plan->bindings[i].expr))
            return false;
    for (size_t i = 0; i < plan->summary_count; i++) {
        const struct summary *s = &plan->summaries[i];
        if (!visit_list(s->args, s->count, visit, context) ||
            (s->filter && !visit(context, s->filter)) ||
            !visit_keys(s->order, s->order_count, visit, context))
            return false;
    }
    return visit_list(plan->scan.args, plan->scan.arg_count, visit, context) &&
           (!plan->condition || visit(context, plan->condition)) &&
           visit_keys(plan->order, plan->order_count, visit, context);
}

struct walk {
    plan_visitor *visit;
    void *context;
};

static bool walk_subqueries(void *context, struct expr *x)
{
    const struct walk *w = context;
    return visit_list(x->args, x->count, walk_subqueries, context) &&
           (!x->subquery || plan_walk(x->subquery, w->visit, w->context));
}

bool plan_walk(const struct plan *plan, plan_visitor *visit, void *context)
{
    return visit(context, plan) && (!plan->left || plan_walk(plan->left, visit, context)) &&
           (!plan->right || plan_walk(plan->right, visit, context)) &&
           plan_visit_expressions(plan, walk_subqueries, &(struct walk){visit, context});
}
