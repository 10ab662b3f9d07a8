/* What can be done only once all is bound, since any name may add a column to a scan. */
#include "sql/parser/binder.h"

#ifdef HAVE_PG_QUERY

/* A result is a JSON object, so its names must differ. A uniform extra is given once. */
static void settle_names(struct binder *b, const struct table *result)
{
    struct plan *plan = result->plan;
    size_t kept = 0;
    const struct extra **uniforms =
        arena_zeroed(&b->source->arena, result->count, sizeof(const struct extra *));
    for (size_t i = 0; i < result->count; i++) {
        const struct entry *e = &result->entries[i];
        size_t at = plan->bindings[i].expr->at, twin = e->spreads ? kept : 0;
        while (twin < kept && (plan->bindings[twin].column->spreads ||
                               strcmp(plan->bindings[twin].column->name, e->name) != 0))
            twin++;
        if (twin == kept) {
            uniforms[kept] = e->uniform;
            plan->bindings[kept++] = plan->bindings[i];
        } else if (e->uniform && e->uniform == uniforms[twin]) {
            plan->bindings[twin].expr = expr_parameter(b, e->uniform, at);
        } else {
            refuse(b, at, "two columns of the result are called \"%s\"; rename one with AS",
                   e->name);
        }
    }
    plan->binding_count = kept;
}

static void finish_subqueries(struct binder *b, const struct expr *x)
{
    for (size_t i = 0; i < x->count; i++)
        finish_subqueries(b, x->args[i]);
    finish_plan(b, x->subquery);
}

static bool finish_expr(void *context, struct expr *x)
{
    struct binder *b = context;
    expr_check(b, x);
    finish_subqueries(b, x);
    return !b->failed;
}

void finish_plan(struct binder *b, struct plan *plan)
{
    enum {
        DEEPEST_PLAN = 1000
    };
    if (plan && b->depth == DEEPEST_PLAN)
        refuse(b, plan->at, "the SQL is nested too deeply; simplify it");
    if (!plan || b->failed)
        return;
    b->depth++;
    finish_plan(b, plan->left);
    finish_plan(b, plan->right);
    if (plan->kind == PLAN_SCAN && !b->is_typed)
        *APPEND(b, b->statement->scans, b->statement->scan_count) = plan;
    plan_list_columns(b, plan);
    plan_visit_expressions(plan, finish_expr, b);
    b->depth--;
}

void finish_statement(struct binder *b, const struct table *result)
{
    if (b->failed)
        return;
    settle_names(b, result);
    finish_plan(b, result->plan);
    b->statement->plan = result->plan;
}

#endif
