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

static bool is_grouped(const struct plan *grouping, const struct column *column)
{
    for (size_t i = 0; i < grouping->binding_count; i++)
        if (grouping->bindings[i].expr->column == column)
            return true;
    return false;
}

/* Whether the groups are by the whole primary key of a table, and so by all its columns. */
static bool is_determined(const struct scope *s, const struct table *t)
{
    bool has_key = false;
    for (const struct entry *e = t->entries; e < t->entries + t->count; e++) {
        if (e->is_key && !is_grouped(s->grouping, e->column))
            return false;
        has_key |= e->is_key;
    }
    return has_key && s->set_count == 0;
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
        if (!is_determined(b->scope, scope_owner(b->scope, x->column)))
            refuse_ungrouped(b, x);
        else
            *x = *expr_column(
                b, plan_bind(b, b->scope->grouping, x->column->name, expr_copy(b, x, x->at)),
                x->at);
    } else {
        for (size_t i = 0; i < x->count; i++)
            regroup(b, x->args[i]);
        regroup_plan(b, x->subquery);
    }
    return !b->failed;
}

#endif
