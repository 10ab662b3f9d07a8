/* What may be said of a group: its keys, and aggregates. */
#include "sql/parser/binder.h"

#ifdef HAVE_PG_QUERY

const struct column *find_key(const struct plan *grouping, const struct expr *x)
{
    for (int loosely = 0; loosely <= 1; loosely++)
        for (size_t i = 0; i < grouping->binding_count; i++)
            if (expr_equal(grouping->bindings[i].expr, x, loosely))
                return grouping->bindings[i].column;
    return NULL;
}

static void regroup_plan(struct binder *b, const struct plan *plan)
{
    for (; plan; plan = plan->left) {
        plan_visit_expressions(plan, regroup, b);
        regroup_plan(b, plan->right);
    }
}

static void refuse_ungrouped(struct binder *b, const struct expr *x)
{
    const PgQuery__SelectStmt *select = b->scope->select;
    const char *name = x->column->name;
    for (size_t i = 0; i < select->n_target_list; i++) {
        const PgQuery__ResTarget *item = select->target_list[i]->res_target;
        if (item->name[0] && select->having_clause && x->at > place_of(b, item->val) &&
            x->at > source_find(b->source, TOKEN(HAVING), b->at) &&
            name_matches(source_label(b->source, item), name, true))
            refuse(b, x->at,
                   "the column \"%s\" of the result cannot be used here; repeat its "
                   "expression",
                   name);
    }
    refuse(b, x->at, "\"%s\" must appear in GROUP BY or be used in an aggregate, such as max",
           name);
}

bool regroup(void *context, struct expr *x)
{
    struct binder *b = context;
    if (b->failed || x->kind == EXPR_CONSTANT || x->kind == EXPR_PARAMETER)
        return !b->failed;
    const struct column *key = find_key(b->scope->grouping, x);
    if (key) {
        *x = *expr_column(b, key, x->at);
    } else if (uniform_of(b, x)) {
        *x = *expr_parameter(b, uniform_of(b, x), x->at);
    } else if (x->column && scope_owner(b->scope, x->column)) {
        refuse_ungrouped(b, x);
    } else {
        for (size_t i = 0; i < x->count; i++)
            regroup(b, x->args[i]);
        regroup_plan(b, x->subquery);
    }
    return !b->failed;
}

#endif
