/* LATERAL subqueries. The right side of a join cannot read the left, so those that do are taken
 * only where they give one row for each: their columns are then expressions on that row. */
#include "sql/parser/binder.h"

#ifdef HAVE_PG_QUERY

static bool reads_own(void *context, struct expr *x)
{
    const size_t *first_column = context;
    for (size_t i = 0; i < x->count; i++)
        if (!reads_own(context, x->args[i]))
            return false;
    return !x->column || x->column->number >= *first_column;
}

static bool operator_reads_own(void *context, const struct plan *plan)
{
    return plan_visit_expressions(plan, reads_own, context);
}

bool plan_is_correlated(const struct plan *plan, size_t first_column)
{
    return !plan_walk(plan, operator_reads_own, &first_column);
}

/* Passes on the columns of `left`, which the scope's tables have from now on. */
static struct plan *pass_on(struct binder *b, struct plan *left)
{
    const struct scope *s = b->scope;
    struct plan *project = plan_new(b, PLAN_PROJECT, left, left->at);
    for (size_t i = s->first; i < s->count; i++) {
        struct table *t = s->tables[i];
        t->is_rebound = true;
        for (struct entry *e = t->entries; e < t->entries + t->count; e++)
            e->column = plan_bind(b, project, e->column->name, expr_column(b, e->column, left->at));
    }
    return project;
}

/* One column of a PLAN_PROJECT that has at most one row. */
static struct expr *column_value(struct binder *b, const struct plan *rows, size_t i)
{
    if (rows->left->kind == PLAN_ONE_ROW)
        return rows->bindings[i].expr;
    struct plan *one = plan_copy(b, rows);
    if (b->failed)
        return rows->bindings[i].expr;
    one->bindings[0] = one->bindings[i];
    one->binding_count = 1;
    plan_list_columns(b, one);
    return expr_subquery(b, EXPR_SCALAR, one, rows->at);
}

static bool has_one_row(const struct plan *rows, bool may_have_none)
{
    const struct plan *below = rows->left;
    if (below->kind == PLAN_LIMIT)
        return may_have_none && below->limit == 1 && rows->column_count == 1;
    return below->kind == PLAN_ONE_ROW ||
           (below->kind == PLAN_AGGREGATE && below->binding_count == 0);
}

struct plan *bind_lateral(struct binder *b, const PgQuery__RangeSubselect *item, struct plan *left,
                          bool is_outer, struct plan **own)
{
    size_t first_column = b->statement->column_count;
    struct table *t = bind_subquery(b, item->subquery, b->scope);
    struct plan *rows = t->plan, *project = NULL;
    finish_plan(b, rows);
    if (!b->failed && plan_is_correlated(rows, first_column)) {
        if (!has_one_row(rows, is_outer) || b->scope->merged_count > 0)
            decline(b, rows->at,
                    "a LATERAL subquery is supported only if it always gives one row, and not "
                    "after USING; write a join, with row_number() for a LIMIT");
        else
            project = pass_on(b, left);
    }
    for (size_t i = 0; project && i < t->count; i++)
        t->entries[i].column = plan_bind(b, project, t->entries[i].name, column_value(b, rows, i));
    t->is_rebound = project != NULL;
    *own = add_table(b, t, item->alias, rows->at);
    return project;
}

#endif
