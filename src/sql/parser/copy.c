/* Copies plans and expressions. A copy makes new columns, and reads those from outside as they are.
 */
#include "sql/parser/binder.h"

#ifdef HAVE_PG_QUERY

enum {
    DEEPEST_COPY = 2000
};

struct copier {
    struct binder *binder;
    struct map twins; /* of columns, by their address */
    size_t depth;
    const size_t *at; /* the place for all expressions, or NULL for their own */
};

static bool descend(struct copier *c, size_t at)
{
    if (c->depth == DEEPEST_COPY)
        refuse(c->binder, at, "this is nested too deeply; simplify it");
    c->depth += !c->binder->failed;
    return !c->binder->failed;
}

static void pair(struct copier *c, const struct column *column, const struct column *twin)
{
    *(const struct column **)map_add(&c->twins, ADDRESS_KEY(column), sizeof(struct column *)) =
        twin;
}

static struct column *copy_column(struct copier *c, const struct column *column)
{
    if (!column)
        return NULL;
    struct column *twin = column_declare(c->binder, column->name, column->declared);
    twin->type = column->type;
    twin->spreads = column->spreads;
    pair(c, column, twin);
    return twin;
}

static struct plan *copy_plan(struct copier *c, const struct plan *plan);

static struct expr *copy_expr(struct copier *c, const struct expr *x)
{
    if (!x)
        return NULL;
    struct binder *b = c->binder;
    struct expr *twin = expr_new(b, EXPR_CONSTANT, x->type, c->at ? *c->at : x->at);
    if (!descend(c, twin->at))
        return twin;
    size_t at = twin->at;
    *twin = *x;
    twin->at = at;
    twin->args = NULL;
    twin->count = 0;
    const struct column **column = x->column ? map_find(&c->twins, ADDRESS_KEY(x->column)) : NULL;
    if (column)
        twin->column = *column;
    for (size_t i = 0; i < x->count; i++)
        expr_add(b, twin, copy_expr(c, x->args[i]));
    twin->subquery = copy_plan(c, x->subquery);
    c->depth--;
    return twin;
}

static struct expr **copy_list(struct copier *c, struct expr *const *list, size_t count)
{
    struct expr **twins = NULL;
    for (size_t i = 0, made = 0; i < count; i++)
        *APPEND(c->binder, twins, made) = copy_expr(c, list[i]);
    return twins;
}

static struct sort_key *copy_keys(struct copier *c, const struct sort_key *keys, size_t count)
{
    struct sort_key *twins = NULL;
    for (size_t i = 0, made = 0; i < count; i++)
        *APPEND(c->binder, twins, made) =
            (struct sort_key){copy_expr(c, keys[i].expr), keys[i].descending, keys[i].nulls_first};
    return twins;
}

/* All of an operator but its inputs, which have been copied. */
static struct plan *copy_operator(struct copier *c, const struct plan *plan, struct plan *left,
                                  struct plan *right)
{
    struct binder *b = c->binder;
    struct plan *twin = plan_new(b, plan->kind, NULL, plan->at);
    *twin = *plan;
    twin->left = left;
    twin->right = right;
    twin->columns = NULL;
    twin->column_count = twin->binding_count = twin->summary_count = twin->scan.field_count = 0;
    for (size_t i = 0; i < plan->scan.field_count; i++) {
        struct field field = plan->scan.fields[i];
        field.column = copy_column(c, field.column);
        *APPEND(b, twin->scan.fields, twin->scan.field_count) = field;
    }
    twin->scan.args = copy_list(c, plan->scan.args, plan->scan.arg_count);
    twin->condition = copy_expr(c, plan->condition);
    twin->order = copy_keys(c, plan->order, plan->order_count);
    for (size_t i = 0; i < plan->binding_count; i++) {
        struct binding binding = {.expr = copy_expr(c, plan->bindings[i].expr)};
        binding.column = copy_column(c, plan->bindings[i].column);
        *APPEND(b, twin->bindings, twin->binding_count) = binding;
    }
    for (size_t i = 0; i < plan->summary_count; i++) {
        struct summary s = plan->summaries[i];
        s.args = copy_list(c, s.args, s.count);
        s.filter = copy_expr(c, s.filter);
        s.order = copy_keys(c, s.order, s.order_count);
        s.column = copy_column(c, s.column);
        *APPEND(b, twin->summaries, twin->summary_count) = s;
    }
    for (size_t i = 0; plan->kind >= PLAN_UNION && i < plan->column_count; i++)
        *APPEND(b, twin->columns, twin->column_count) = copy_column(c, plan->columns[i]);
    plan_list_columns(b, twin);
    return twin;
}

/* What stands in for a copy after an error has the same columns. */
static struct plan *stand_in(struct copier *c, const struct plan *plan)
{
    struct plan *scan = plan_new(c->binder, PLAN_SCAN, NULL, plan->at);
    scan->scan.table = "";
    for (size_t i = 0; i < plan->column_count; i++)
        plan_read(c->binder, scan, plan->columns[i]->name, plan->columns[i]->declared);
    return scan;
}

static struct plan *copy_plan(struct copier *c, const struct plan *plan)
{
    if (!plan)
        return NULL;
    if (!descend(c, plan->at))
        return stand_in(c, plan);
    struct plan *left = copy_plan(c, plan->left);
    struct plan *twin = copy_operator(c, plan, left, copy_plan(c, plan->right));
    c->depth--;
    return twin;
}

struct expr *expr_copy(struct binder *b, const struct expr *x, size_t at)
{
    struct copier c = {.binder = b, .at = &at};
    struct expr *twin = copy_expr(&c, x);
    map_free(&c.twins);
    return twin;
}

struct plan *plan_copy(struct binder *b, const struct plan *plan)
{
    struct copier c = {.binder = b};
    struct plan *twin = copy_plan(&c, plan);
    map_free(&c.twins);
    return twin;
}

struct plan *plan_copy_onto(struct binder *b, const struct plan *plan, struct plan *left,
                            struct column *const *replaced)
{
    struct copier c = {.binder = b};
    for (size_t i = 0; i < left->column_count; i++)
        pair(&c, replaced[i], left->columns[i]);
    struct plan *twin = copy_operator(&c, plan, left, copy_plan(&c, plan->right));
    map_free(&c.twins);
    return twin;
}

#endif
