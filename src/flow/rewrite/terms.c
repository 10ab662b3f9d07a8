/* Walks expressions, for the columns that they read. */
#include "flow/rewrite/terms.h"

bool column_list_has(struct column_list columns, const struct column *c)
{
    for (size_t i = 0; i < columns.count; i++)
        if (columns.list[i] == c)
            return true;
    return false;
}

void column_list_add(struct binder *b, struct column_list *columns, struct column *c)
{
    if (!column_list_has(*columns, c))
        *APPEND(b, columns->list, columns->count) = c;
}

struct walk {
    expr_visitor *visit;
    void *context;
};

bool terms_walk(struct expr *x, expr_visitor *visit, void *context)
{
    for (size_t i = 0; i < x->count; i++)
        if (!terms_walk(x->args[i], visit, context))
            return false;
    return (!x->subquery || terms_walk_plan(x->subquery, visit, context)) && visit(context, x);
}

static bool walk_root(void *context, struct expr *x)
{
    const struct walk *w = context;
    return terms_walk(x, w->visit, w->context);
}

bool terms_walk_operator(const struct plan *plan, expr_visitor *visit, void *context)
{
    return plan_visit_expressions(plan, walk_root, &(struct walk){visit, context});
}

bool terms_walk_plan(const struct plan *plan, expr_visitor *visit, void *context)
{
    return !plan || (terms_walk_plan(plan->left, visit, context) &&
                     terms_walk_plan(plan->right, visit, context) &&
                     terms_walk_operator(plan, visit, context));
}

static bool is_outside(void *columns, struct expr *x)
{
    return x->kind != EXPR_COLUMN || !column_list_has(*(struct column_list *)columns, x->column);
}

static bool is_inside(void *columns, struct expr *x)
{
    return x->kind != EXPR_COLUMN || column_list_has(*(struct column_list *)columns, x->column);
}

bool terms_read(struct expr *x, struct column_list columns)
{
    return !terms_walk(x, is_outside, &columns);
}

bool terms_read_in_operator(const struct plan *plan, struct column_list columns)
{
    return !terms_walk_operator(plan, is_outside, &columns);
}

bool terms_read_in_plan(const struct plan *plan, struct column_list columns)
{
    return !terms_walk_plan(plan, is_outside, &columns);
}

bool terms_read_only(struct expr *x, struct column_list columns)
{
    return terms_walk(x, is_inside, &columns);
}

struct gathering {
    struct binder *binder;
    struct column_list among, found;
};

static bool gather(void *context, struct expr *x)
{
    struct gathering *g = context;
    for (size_t i = 0; x->kind == EXPR_COLUMN && i < g->among.count; i++)
        if (g->among.list[i] == x->column)
            column_list_add(g->binder, &g->found, g->among.list[i]);
    return true;
}

struct column_list terms_columns_read(struct binder *b, const struct plan *plan,
                                      struct column_list columns)
{
    struct gathering g = {.binder = b, .among = columns};
    terms_walk_plan(plan, gather, &g);
    return g.found;
}

struct substitution {
    struct binder *binder;
    const struct binding *bindings;
    size_t count;
};

static bool substitute(void *context, struct expr *x)
{
    const struct substitution *s = context;
    for (size_t i = 0; x->kind == EXPR_COLUMN && i < s->count; i++) {
        if (s->bindings[i].column != x->column)
            continue;
        const struct expr *with = s->bindings[i].expr;
        *x = *expr_copy(s->binder, with, with->kind == EXPR_COLUMN ? x->at : with->at);
        break;
    }
    return !binder_error(s->binder);
}

void terms_substitute(struct binder *b, struct expr *x, const struct binding *bindings,
                      size_t count)
{
    terms_walk(x, substitute, &(struct substitution){b, bindings, count});
}

void terms_substitute_in_operator(struct binder *b, const struct plan *plan,
                                  const struct binding *bindings, size_t count)
{
    terms_walk_operator(plan, substitute, &(struct substitution){b, bindings, count});
}
