/* Set operations in terms of UNION ALL and groups. */
#include "flow/rewrite/passes.h"

static struct plan *define_as(struct binder *b, const struct plan *set, struct plan *rows,
                              struct column *const *columns)
{
    struct plan *plan = plan_new(b, PLAN_PROJECT, rows, set->at);
    for (size_t i = 0; i < set->column_count; i++)
        reshape_define(b, plan, set->columns[i], expr_column(b, columns[i], set->at));
    return plan;
}

/* Once the copies of a row are numbered, no two rows are alike. */
struct plan *lower_bag_operation(struct rewriter *r, struct plan *plan)
{
    struct binder *b = r->binder;
    if (!reshape_is_set(plan) || plan->kind == PLAN_UNION || !plan->all)
        return plan;
    reshape_number(b, &plan->left, column_list_of(plan->left), (struct row_order){0});
    reshape_number(b, &plan->right, column_list_of(plan->right), (struct row_order){0});
    struct plan *set = plan_set(b, plan->kind, false, plan->left, plan->right, plan->at);
    return flow_failed(r->flow) ? plan : define_as(b, plan, set, set->columns);
}

static struct plan *tag(struct binder *b, struct plan *rows, int side)
{
    rows = reshape_extend(b, rows);
    plan_bind(b, rows, "side", expr_integer(b, side, rows->at));
    return rows;
}

struct plan *lower_set_operation(struct rewriter *r, struct plan *plan)
{
    struct binder *b = r->binder;
    size_t at = plan->at, count = plan->column_count;
    if (!reshape_is_set(plan) || plan->all)
        return plan;
    if (plan->kind == PLAN_UNION) {
        plan->all = true;
        return reshape_over(b, PLAN_AGGREGATE, plan, column_list_of(plan));
    }

    struct plan *both =
        plan_set(b, PLAN_UNION, true, tag(b, plan->left, 1), tag(b, plan->right, 2), at);
    if (flow_failed(r->flow))
        return plan;
    struct plan *groups =
        reshape_over(b, PLAN_AGGREGATE, both, (struct column_list){both->columns, count});
    struct expr *side = expr_column(b, both->columns[count], at);
    struct expr *kept = expr_template(
        b, plan->kind == PLAN_EXCEPT ? "max($1) = 1" : "min($1) < max($1)", &side, 1, groups, at);
    plan_list_columns(b, groups);
    return define_as(b, plan, plan_filter(b, groups, kept), both->columns);
}
