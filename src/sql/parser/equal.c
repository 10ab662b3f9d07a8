/* Whether two expressions say the same. Subqueries do if their plans are alike, part for part. */
#include "sql/parser/binder.h"

#ifdef HAVE_PG_QUERY

struct likeness {
    bool loosely;
    struct map pairs; /* for each column that the one side makes, that of the other */
};

static bool exprs_alike(struct likeness *l, const struct expr *x, const struct expr *y);

static bool may_mean(const struct expr *bare, const struct expr *x)
{
    for (size_t i = 0; expr_is_either(bare) && i < bare->count; i++)
        if (expr_equal(bare->args[i], x, false))
            return true;
    return false;
}

static bool values_alike(struct value x, struct value y)
{
    return x.type == y.type && x.scale == y.scale && x.size == y.size &&
           (x.size > 0 ? slice_equal(value_bytes(x), value_bytes(y))
                       : x.type == TYPE_TEXT || value_is_null(x) || x.integer == y.integer);
}

static bool names_alike(const char *x, const char *y)
{
    return x && y ? strcmp(x, y) == 0 : x == y;
}

static void pair(struct likeness *l, const struct column *x, const struct column *y)
{
    *(const struct column **)map_add(&l->pairs, ADDRESS_KEY(x), sizeof(struct column *)) = y;
}

static bool columns_alike(const struct likeness *l, const struct column *x, const struct column *y)
{
    const struct column **other = x == y ? NULL : map_find(&l->pairs, ADDRESS_KEY(x));
    return x == y || (other && *other == y);
}

static bool lists_alike(struct likeness *l, struct expr *const *x, struct expr *const *y,
                        size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!exprs_alike(l, x[i], y[i]))
            return false;
    return true;
}

static bool keys_alike(struct likeness *l, const struct sort_key *x, const struct sort_key *y,
                       size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (x[i].descending != y[i].descending || x[i].nulls_first != y[i].nulls_first ||
            !exprs_alike(l, x[i].expr, y[i].expr))
            return false;
    return true;
}

static bool summaries_alike(struct likeness *l, const struct summary *x, const struct summary *y)
{
    return strcmp(x->name, y->name) == 0 && x->count == y->count && x->distinct == y->distinct &&
           x->order_count == y->order_count && x->frame.unit == y->frame.unit &&
           x->frame.first == y->frame.first && x->frame.last == y->frame.last &&
           lists_alike(l, x->args, y->args, x->count) && exprs_alike(l, x->filter, y->filter) &&
           keys_alike(l, x->order, y->order, x->order_count);
}

static bool scans_alike(struct likeness *l, const struct scan *x, const struct scan *y)
{
    if (!names_alike(x->table, y->table) || !names_alike(x->function, y->function) ||
        x->field_count != y->field_count || x->arg_count != y->arg_count)
        return false;
    for (size_t i = 0; i < x->field_count; i++) {
        const struct field *f = &x->fields[i], *g = &y->fields[i];
        if (f->source != g->source || f->extra != g->extra || !names_alike(f->path, g->path))
            return false;
        pair(l, f->column, g->column);
    }
    return lists_alike(l, x->args, y->args, x->arg_count);
}

static bool shapes_alike(const struct plan *x, const struct plan *y)
{
    return x->kind == y->kind && x->join == y->join && x->all == y->all && x->offset == y->offset &&
           x->limit == y->limit && x->binding_count == y->binding_count &&
           x->summary_count == y->summary_count && x->order_count == y->order_count &&
           (x->kind < PLAN_UNION || x->column_count == y->column_count);
}

static bool plans_alike(struct likeness *l, const struct plan *x, const struct plan *y)
{
    if (!x || !y)
        return x == y;
    if (!shapes_alike(x, y) || !plans_alike(l, x->left, y->left) ||
        !plans_alike(l, x->right, y->right) || !scans_alike(l, &x->scan, &y->scan))
        return false;
    for (size_t i = 0; i < x->binding_count; i++) {
        if (!exprs_alike(l, x->bindings[i].expr, y->bindings[i].expr))
            return false;
        pair(l, x->bindings[i].column, y->bindings[i].column);
    }
    for (size_t i = 0; i < x->summary_count; i++) {
        if (!summaries_alike(l, &x->summaries[i], &y->summaries[i]))
            return false;
        pair(l, x->summaries[i].column, y->summaries[i].column);
    }
    for (size_t i = 0; x->kind >= PLAN_UNION && i < x->column_count; i++)
        pair(l, x->columns[i], y->columns[i]);
    return exprs_alike(l, x->condition, y->condition) &&
           keys_alike(l, x->order, y->order, x->order_count);
}

static bool exprs_alike(struct likeness *l, const struct expr *x, const struct expr *y)
{
    if (!x || !y)
        return x == y;
    if (l->loosely && (may_mean(x, y) || may_mean(y, x)))
        return true;
    bool has_types = x->cast.type != TYPE_ANY || y->cast.type != TYPE_ANY;
    return x->kind == y->kind && x->count == y->count && columns_alike(l, x->column, y->column) &&
           x->parameter == y->parameter && x->function == y->function &&
           (!has_types || declared_equal(expr_declared(x), expr_declared(y))) &&
           values_alike(x->constant, y->constant) && lists_alike(l, x->args, y->args, x->count) &&
           plans_alike(l, x->subquery, y->subquery);
}

bool expr_equal(const struct expr *x, const struct expr *y, bool loosely)
{
    struct likeness l = {.loosely = loosely};
    bool is_equal = exprs_alike(&l, x, y);
    map_free(&l.pairs);
    return is_equal;
}

bool sort_keys_equal(const struct sort_key *x, const struct sort_key *y, size_t count)
{
    struct likeness l = {0};
    bool is_equal = keys_alike(&l, x, y, count);
    map_free(&l.pairs);
    return is_equal;
}

bool summaries_equal(const struct summary *x, const struct summary *y)
{
    struct likeness l = {0};
    bool is_equal = summaries_alike(&l, x, y);
    map_free(&l.pairs);
    return is_equal;
}

#endif
