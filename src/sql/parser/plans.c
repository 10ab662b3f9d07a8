/* Makes columns and plans. */
#include "sql/parser/binder.h"

#ifdef HAVE_PG_QUERY

enum {
    MOST_PLANS = 10000,
};

struct column *column_declare(struct binder *b, const char *name, struct declared_type type)
{
    struct column *c = binder_new(b, 1, sizeof *c);
    *c = (struct column){.name = arena_copy(&b->statement->arena, slice_of(name)),
                         .type = type.type,
                         .number = b->statement->column_count++,
                         .declared = type};
    return c;
}

struct column *column_new(struct binder *b, const char *name, enum type type)
{
    return column_declare(b, name, declared_plain(type));
}

static void inherit(struct binder *b, struct plan *plan, const struct plan *below)
{
    for (size_t i = 0; below && i < below->column_count; i++)
        *APPEND(b, plan->columns, plan->column_count) = below->columns[i];
}

void plan_list_columns(struct binder *b, struct plan *plan)
{
    if (plan->kind == PLAN_UNION || plan->kind == PLAN_INTERSECT || plan->kind == PLAN_EXCEPT)
        return;
    plan->column_count = 0;
    if (plan->kind != PLAN_PROJECT && plan->kind != PLAN_AGGREGATE) {
        inherit(b, plan, plan->left);
        inherit(b, plan, plan->right);
    }
    for (size_t i = 0; i < plan->scan.field_count; i++)
        *APPEND(b, plan->columns, plan->column_count) = plan->scan.fields[i].column;
    for (size_t i = 0; plan->kind != PLAN_OVER && i < plan->binding_count; i++)
        *APPEND(b, plan->columns, plan->column_count) = plan->bindings[i].column;
    for (size_t i = 0; i < plan->summary_count; i++)
        *APPEND(b, plan->columns, plan->column_count) = plan->summaries[i].column;
}

struct plan *plan_new(struct binder *b, enum plan_kind kind, struct plan *left, size_t at)
{
    if (b->is_typed)
        binder_check_size(b, at);
    else if (++b->plan_count > MOST_PLANS)
        refuse(b, at, "the statement is too large, counting each use of a WITH query; simplify it");
    struct plan *plan = binder_new(b, 1, sizeof *plan);
    *plan = (struct plan){.kind = kind, .at = at, .left = left};
    plan_list_columns(b, plan);
    return plan;
}

struct column *plan_read(struct binder *b, struct plan *scan, const char *name,
                         struct declared_type type)
{
    struct column *column = column_declare(b, name, type);
    *APPEND(b, scan->scan.fields, scan->scan.field_count) =
        (struct field){.column = column, .path = column->name};
    *APPEND(b, scan->columns, scan->column_count) = column;
    return column;
}

struct plan *plan_filter(struct binder *b, struct plan *left, struct expr *condition)
{
    if (!condition)
        return left;
    struct plan *filter = plan_new(b, PLAN_FILTER, left, condition->at);
    filter->condition = b->is_typed ? as_condition(b, condition, "a filter") : condition;
    return filter;
}

struct column *plan_bind(struct binder *b, struct plan *plan, const char *name, struct expr *x)
{
    /* It stays a literal, which a set operation or an INSERT may yet give another type. */
    if (b->is_typed && x->type == TYPE_ANY)
        x->type = TYPE_TEXT;
    struct column *column = column_declare(b, name, expr_declared(x));
    *APPEND(b, plan->bindings, plan->binding_count) = (struct binding){column, x};
    if (plan->summary_count > 0)
        plan_list_columns(b, plan);
    else
        *APPEND(b, plan->columns, plan->column_count) = column;
    return column;
}

struct plan *plan_join(struct binder *b, enum join_kind kind, struct plan *left, struct plan *right,
                       struct expr *condition, size_t at)
{
    struct plan *join = plan_new(b, PLAN_JOIN, left, at);
    join->right = right;
    join->join = kind;
    join->condition = b->is_typed && condition ? as_condition(b, condition, "a join") : condition;
    inherit(b, join, right);
    return join;
}

struct plan *plan_sort(struct binder *b, struct plan *left, const struct sort_key *keys,
                       size_t count, size_t at)
{
    struct plan *sort = plan_new(b, PLAN_SORT, left, at);
    for (size_t i = 0; i < count; i++)
        *APPEND(b, sort->order, sort->order_count) = keys[i];
    return sort;
}

struct plan *plan_limit(struct binder *b, struct plan *left, int64_t offset, int64_t limit,
                        size_t at)
{
    struct plan *plan = plan_new(b, PLAN_LIMIT, left, at);
    plan->offset = offset;
    plan->limit = limit;
    return plan;
}

void binding_retype(struct binding *binding)
{
    binding->column->type = binding->expr->type;
    binding->column->declared = expr_declared(binding->expr);
}

struct plan *plan_projected(struct binder *b, struct plan *plan)
{
    if (plan->kind == PLAN_PROJECT)
        return plan;
    struct plan *project = plan_new(b, PLAN_PROJECT, plan, plan->at);
    for (size_t i = 0; i < plan->column_count; i++)
        plan_bind(b, project, plan->columns[i]->name, expr_column(b, plan->columns[i], plan->at));
    return project;
}

/* What a side of a set operation has in a column, to be converted. */
static struct expr *side_value(struct binder *b, const struct plan *side, size_t i)
{
    return side->kind == PLAN_PROJECT ? side->bindings[i].expr
                                      : expr_column(b, side->columns[i], side->at);
}

static void set_side_value(struct binder *b, struct plan **side, size_t i, struct expr *x,
                           struct declared_type type)
{
    if (expr_declared(x).width != type.width)
        x = expr_cast(b, x, type, x->at);
    if ((*side)->kind != PLAN_PROJECT && x->kind == EXPR_COLUMN)
        return;
    *side = plan_projected(b, *side);
    (*side)->bindings[i].expr = x;
    binding_retype(&(*side)->bindings[i]);
}

struct plan *plan_set(struct binder *b, enum plan_kind kind, bool all, struct plan *left,
                      struct plan *right, size_t at)
{
    const char *what = kind == PLAN_UNION ? "UNION" : kind == PLAN_EXCEPT ? "EXCEPT" : "INTERSECT";
    if (left->column_count != right->column_count) {
        refuse(b, at, "each side of %s must have the same number of columns", what);
        return left;
    }
    struct plan *plan = plan_new(b, kind, left, at);
    plan->right = right;
    plan->all = all;
    for (size_t i = 0; i < left->column_count; i++) {
        struct expr *x = side_value(b, plan->left, i), *y = side_value(b, plan->right, i);
        struct declared_type type = typed_unify(b, (struct expr * *[]){&x, &y}, 2, what);
        set_side_value(b, &plan->left, i, x, type);
        set_side_value(b, &plan->right, i, y, type);
        *APPEND(b, plan->columns, plan->column_count) =
            column_declare(b, left->columns[i]->name, type);
    }
    return plan;
}

#endif
