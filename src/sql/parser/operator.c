/* Operators and the predicates that are built of them, on values, rows and subqueries. */
#include "sql/parser/binder.h"

#ifdef HAVE_PG_QUERY

#define KIND(name) PG_QUERY__A__EXPR__KIND__AEXPR_##name

static bool is(const char *symbol, const char *other)
{
    return strcmp(symbol, other) == 0;
}

static bool is_ordering(const char *symbol)
{
    return is(symbol, "<") || is(symbol, "<=") || is(symbol, ">") || is(symbol, ">=");
}

static bool is_difference(const char *symbol)
{
    return is(symbol, "<>") || is(symbol, "is distinct from");
}

static bool is_comparison(const char *symbol)
{
    return is(symbol, "=") || is_difference(symbol) || is_ordering(symbol);
}

struct expr *operate(struct binder *b, const char *symbol, struct expr *x, struct expr *y,
                     size_t at)
{
    if (is_comparison(symbol)) {
        x = comparable(b, x, y);
        y = comparable(b, y, x);
    }
    return expr_apply(b, symbol, x, y, at);
}

static struct expr *connect(struct binder *b, enum expr_kind kind, struct expr *x, struct expr *y)
{
    struct expr *both = expr_new(b, kind, TYPE_BOOLEAN, x->at);
    expr_add(b, both, x);
    expr_add(b, both, y);
    return expr_fold(b, both);
}

static struct expr *compare(struct binder *b, const char *symbol, node *left, node *right,
                            size_t at);

/* Rows are ordered by the first pair that differs. */
static struct expr *compare_rows(struct binder *b, const char *symbol, const PgQuery__RowExpr *x,
                                 const PgQuery__RowExpr *y, size_t at)
{
    if (x->n_args != y->n_args || x->n_args == 0 || x->n_args > MOST_ARGUMENTS)
        return refuse(b, at, "rows that are compared need the same number of values, from 1 to %d",
                      MOST_ARGUMENTS);
    size_t i = x->n_args - 1;
    struct expr *rest = compare(b, symbol, x->args[i], y->args[i], at);
    while (i-- > 0) {
        const char *first = !is_ordering(symbol) ? symbol : symbol[0] == '<' ? "<" : ">";
        if (is_ordering(symbol))
            rest = connect(b, EXPR_AND, compare(b, "=", x->args[i], y->args[i], at), rest);
        rest = connect(b, is(symbol, "=") ? EXPR_AND : EXPR_OR,
                       compare(b, first, x->args[i], y->args[i], at), rest);
    }
    return rest;
}

static struct expr *compare(struct binder *b, const char *symbol, node *left, node *right,
                            size_t at)
{
    if (IS(left, ROW_EXPR) && IS(right, ROW_EXPR) && is_comparison(symbol) && binder_descend(b)) {
        struct expr *x = compare_rows(b, symbol, left->row_expr, right->row_expr, at);
        b->depth--;
        return x;
    }
    struct expr *x = bind_expr(b, left);
    return operate(b, symbol, x, bind_expr(b, right), at);
}

static struct expr *compare_each(struct binder *b, enum expr_kind kind, const char *symbol,
                                 node *left, PgQuery__Node *const *list, size_t count, size_t at)
{
    if (count == 0)
        return expr_constant(b, value_of(TYPE_BOOLEAN, kind == EXPR_AND), at);
    struct expr *x = expr_new(b, kind, TYPE_BOOLEAN, at);
    for (size_t i = 0; i < count; i++)
        expr_add(b, x, as_condition(b, compare(b, symbol, left, list[i], at), "ANY or ALL"));
    if (count > 1)
        expr_refuse_random(b, x->args[0]);
    return expr_fold(b, x);
}

static struct expr *between(struct binder *b, node *x, node *low, node *high, size_t at)
{
    struct expr *above = compare(b, ">=", x, low, at);
    if (b->is_typed)
        expr_refuse_random(b, above);
    return connect(b, EXPR_AND, above, compare(b, "<=", x, high, at));
}

static struct expr *bind_between(struct binder *b, const PgQuery__AExpr *e, size_t at)
{
    node *low = e->rexpr->list->items[0], *high = e->rexpr->list->items[1];
    struct expr *x = between(b, e->lexpr, low, high, at);
    if (e->kind == KIND(BETWEEN_SYM) || e->kind == KIND(NOT_BETWEEN_SYM))
        x = connect(b, EXPR_OR, x, between(b, e->lexpr, high, low, at));
    bool negated = e->kind == KIND(NOT_BETWEEN) || e->kind == KIND(NOT_BETWEEN_SYM);
    return negated ? expr_apply(b, "not", x, NULL, at) : x;
}

static struct expr *null_if(struct binder *b, struct expr *condition, struct expr *otherwise)
{
    struct expr *x = expr_new(b, EXPR_CASE, otherwise->type, condition->at);
    expr_add(b, x, condition);
    expr_add(b, x, expr_constant(b, VALUE_NULL, x->at));
    expr_add(b, x, otherwise);
    return expr_fold(b, x);
}

static struct plan *compare_typed(struct binder *b, const char *symbol, struct expr **left,
                                  struct plan *rows, size_t at)
{
    struct expr *right = expr_column(b, rows->columns[0], at);
    if (is_comparison(symbol)) {
        typed_compare(b, symbol, left, &right, at);
    } else {
        *left = typed_coerce(b, *left, declared_plain(TYPE_TEXT));
        right = typed_coerce(b, right, declared_plain(TYPE_TEXT));
    }
    if (right->kind == EXPR_COLUMN)
        return rows;
    struct plan *converted = plan_new(b, PLAN_PROJECT, rows, at);
    plan_bind(b, converted, rows->columns[0]->name, right);
    return converted;
}

/* Unless the binder is typed, `rows` is a PLAN_PROJECT. */
struct expr *expr_quantify(struct binder *b, enum expr_kind kind, const char *symbol,
                           struct expr *left, struct plan *rows, size_t at)
{
    if (b->is_typed && rows->column_count != 1)
        return refuse(b, at, "the subquery must give exactly 1 column");
    if (b->is_typed) {
        rows = compare_typed(b, symbol, &left, rows, at);
    } else if (is_comparison(symbol)) {
        struct binding *right = &rows->bindings[0];
        left = comparable(b, left, right->expr);
        right->expr = comparable(b, right->expr, left);
        binding_retype(right);
    }
    struct error err;
    struct expr *x = expr_new(b, kind, TYPE_BOOLEAN, at);
    expr_add(b, x, left);
    x->subquery = rows;
    x->function = function_find(symbol, 2, &err);
    if (!x->function)
        return refuse(b, at, "%s", err.text);
    if (x->function->gives != TYPE_BOOLEAN)
        return refuse(b, at, "ANY and ALL need an operator that gives a boolean, such as =");
    return x;
}

static struct expr *bind_over_array(struct binder *b, const PgQuery__AExpr *e, const char *symbol,
                                    size_t at)
{
    bool any = e->kind == KIND(OP_ANY);
    if (IS(e->rexpr, A_ARRAY_EXPR))
        return compare_each(b, any ? EXPR_OR : EXPR_AND, symbol, e->lexpr,
                            e->rexpr->a_array_expr->elements, e->rexpr->a_array_expr->n_elements,
                            at);
    if (b->is_typed)
        return decline(b, at, "ANY and ALL are supported only with ARRAY[...] or a subquery");
    struct expr *left = bind_expr(b, e->lexpr), *array = bind_expr(b, e->rexpr);
    if (array->kind == EXPR_CONSTANT && array->type == TYPE_TEXT) {
        if (slice_starts_with(value_bytes(array->constant), SLICE_LITERAL("{")))
            return decline(b, array->at, "'{...}' arrays are not supported; write ARRAY[...]");
        array = convert(b, array, TYPE_JSON);
    }
    struct plan *elements = plan_new(b, PLAN_UNNEST, plan_new(b, PLAN_ONE_ROW, NULL, at), at);
    struct column *element = plan_bind(b, elements, "value", array);
    element->type = TYPE_ANY;
    struct plan *rows = plan_new(b, PLAN_PROJECT, elements, at);
    plan_bind(b, rows, "value", expr_column(b, element, at));
    return null_if(b, expr_apply(b, "is null", bind_expr(b, e->rexpr), NULL, at),
                   expr_quantify(b, any ? EXPR_ANY : EXPR_ALL, symbol, left, rows, at));
}

/* In SQLite these bind more tightly than arithmetic, and in the grammar less. */
static void check_precedence(struct binder *b, const PgQuery__AExpr *e, const char *symbol,
                             size_t at)
{
    node *const operands[] = {e->lexpr, e->rexpr};
    for (size_t i = 0; i < 2 && (is(symbol, "||") || is(symbol, "->") || is(symbol, "->>")); i++) {
        const PgQuery__AExpr *inner =
            operands[i] && IS(operands[i], A_EXPR) ? operands[i]->a_expr : NULL;
        if (inner && inner->lexpr && inner->kind == KIND(OP) &&
            strpbrk(inner->name[0]->string->sval, "+*/%&<-") &&
            !strstr(inner->name[0]->string->sval, "->") &&
            !source_is_bracketed(b->source, inner->location, e->location))
            decline(b, at, "%s beside arithmetic is not supported for SQLite; add parentheses",
                    symbol);
    }
}

struct expr *bind_operator(struct binder *b, const PgQuery__AExpr *e)
{
    size_t at = source_place(b->source, e->location);
    const char *symbol = builtin_name(b, e->name, e->n_name, at);
    if (b->host && b->host->is_sqlite)
        check_precedence(b, e, symbol, at);
    switch (e->kind) {
    case KIND(OP):
    case KIND(LIKE):
    case KIND(ILIKE):
    case KIND(SIMILAR):
        if (is(symbol, "==") && b->host && b->host->is_sqlite)
            symbol = "=";
        if (is(symbol, "=="))
            return refuse(b, at, "there is no operator ==; write =");
        return e->lexpr ? compare(b, symbol, e->lexpr, e->rexpr, at)
                        : expr_apply(b, symbol, bind_expr(b, e->rexpr), NULL, at);
    case KIND(DISTINCT):
        return compare(b, "is distinct from", e->lexpr, e->rexpr, at);
    case KIND(NOT_DISTINCT):
        return expr_apply(b, "not", compare(b, "is distinct from", e->lexpr, e->rexpr, at), NULL,
                          at);
    case KIND(NULLIF): {
        struct expr *x = bind_expr(b, e->lexpr), *y = bind_expr(b, e->rexpr);
        x = comparable(b, x, y);
        return expr_apply(b, "nullif", x, comparable(b, y, x), at);
    }
    case KIND(IN):
        return compare_each(b, is(symbol, "=") ? EXPR_OR : EXPR_AND, symbol, e->lexpr,
                            e->rexpr->list->items, e->rexpr->list->n_items, at);
    case KIND(OP_ANY):
    case KIND(OP_ALL):
        return bind_over_array(b, e, symbol, at);
    case KIND(BETWEEN):
    case KIND(NOT_BETWEEN):
    case KIND(BETWEEN_SYM):
    case KIND(NOT_BETWEEN_SYM):
        return bind_between(b, e, at);
    default:
        return decline(b, at, "this operator is not supported");
    }
}

/* (a, b) IN (SELECT x, y ...) is true = ANY (SELECT a = x AND b = y ...). */
static struct expr *bind_row_in(struct binder *b, const PgQuery__RowExpr *row, struct plan *rows,
                                size_t at)
{
    struct expr *all = expr_new(b, EXPR_AND, TYPE_BOOLEAN, at);
    for (size_t i = 0; i < row->n_args; i++)
        expr_add(b, all,
                 operate(b, "=", bind_expr(b, row->args[i]),
                         expr_column(b, rows->bindings[i].column, at), at));
    struct plan *matches = plan_new(b, PLAN_PROJECT, rows, at);
    plan_bind(b, matches, "matches", all);
    return expr_quantify(b, EXPR_ANY, "=", expr_constant(b, value_of(TYPE_BOOLEAN, true), at),
                         matches, at);
}

struct expr *bind_sublink(struct binder *b, const PgQuery__SubLink *link)
{
    size_t at = source_place(b->source, link->location);
    PgQuery__SubLinkType type = link->sub_link_type;
    bool exists = type == PG_QUERY__SUB_LINK_TYPE__EXISTS_SUBLINK;
    bool any = type == PG_QUERY__SUB_LINK_TYPE__ANY_SUBLINK;
    if (type == PG_QUERY__SUB_LINK_TYPE__ARRAY_SUBLINK)
        return decline(b, at,
                       "ARRAY(SELECT ...) is not supported; use (SELECT jsonb_agg(...) ...)");

    const struct table *t = bind_subquery(b, link->subselect, b->scope);
    const PgQuery__RowExpr *row =
        link->testexpr && IS(link->testexpr, ROW_EXPR) ? link->testexpr->row_expr : NULL;
    size_t wanted = row ? MAX(row->n_args, 1) : 1;
    if (!exists && (t->count != wanted || table_is_open(t)))
        return refuse(b, at, "the subquery must give exactly %zu column%s, without *", wanted,
                      wanted == 1 ? "" : "s");
    if (row && b->is_typed &&
        !(any && (link->n_oper_name == 0 || is(link->oper_name[0]->string->sval, "="))))
        return decline(b, at, "a row and a subquery are supported only with IN");
    if (!link->testexpr) {
        struct expr *x = exists ? expr_new(b, EXPR_EXISTS, TYPE_BOOLEAN, at)
                                : expr_new(b, EXPR_SCALAR, t->entries[0].column->type, at);
        x->subquery = t->plan;
        return x;
    }
    const char *symbol =
        link->n_oper_name > 0 ? builtin_name(b, link->oper_name, link->n_oper_name, at) : "=";
    if (row && row->n_args > 0 && any && is(symbol, "="))
        return bind_row_in(b, row, t->plan, at);
    return expr_quantify(b, any ? EXPR_ANY : EXPR_ALL, symbol, bind_expr(b, link->testexpr),
                         t->plan, at);
}

#endif
