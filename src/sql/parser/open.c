/* What build.h offers beside the binder's own functions. */
#include "sql/parser/binder.h"

#ifdef HAVE_PG_QUERY

#include <stdlib.h>

struct opened {
    struct binder binder;
    struct statement statement;
    struct source source;
    struct sql_catalog catalog;
    struct sql_error err;
};

struct binder *binder_open(struct error *err)
{
    struct opened *o = mem_zeroed(1, sizeof *o);
    if (!library_load(&o->err)) {
        *err = o->err.error;
        free(o);
        return NULL;
    }
    o->binder = (struct binder){.statement = &o->statement,
                                .source = &o->source,
                                .catalog = &o->catalog,
                                .err = &o->err,
                                .is_typed = true};
    return &o->binder;
}

void binder_close(struct binder *b)
{
    forget_templates(b);
    patterns_free(b->patterns);
    arena_free(&b->source->arena);
    arena_free(&b->statement->arena);
    free(b);
}

void binder_add_function(struct binder *b, const struct function *f)
{
    *APPEND(b, b->added, b->added_count) = f;
}

struct expr *expr_integer(struct binder *b, int64_t integer, size_t at)
{
    return expr_constant(b, value_of(TYPE_INTEGER, integer), at);
}

struct expr *expr_null(struct binder *b, struct declared_type type, size_t at)
{
    return expr_cast(b, expr_constant(b, VALUE_NULL, at), type, at);
}

static struct expr *with_arguments(struct binder *b, enum expr_kind kind, struct expr *const *args,
                                   size_t count, size_t at)
{
    struct expr *x = expr_new(b, kind, TYPE_ANY, at);
    for (size_t i = 0; i < count; i++)
        expr_add(b, x, args[i]);
    return x;
}

struct expr *expr_function(struct binder *b, const char *name, struct expr *const *args,
                           size_t count, size_t at)
{
    return expr_call(b, name, with_arguments(b, EXPR_CALL, args, count, at));
}

struct expr *expr_form(struct binder *b, enum expr_kind kind, struct expr *const *args,
                       size_t count, size_t at)
{
    struct expr *x = with_arguments(b, kind, args, count, at);
    bool is_logic = kind == EXPR_AND || kind == EXPR_OR;
    if (count == 0 && is_logic)
        return expr_constant(b, value_of(TYPE_BOOLEAN, kind == EXPR_AND), at);
    if (count == 0 || (kind == EXPR_CASE && count % 2 == 0))
        return refuse(b, at, "this choice lacks a last value");
    for (size_t i = 0; i < count; i++)
        if (is_logic || (kind == EXPR_CASE && i % 2 == 0 && i + 1 < count))
            x->args[i] = as_condition(b, x->args[i],
                                      kind == EXPR_CASE ? "WHEN"
                                      : kind == EXPR_OR ? "OR"
                                                        : "AND");
    x->type =
        is_logic ? TYPE_BOOLEAN : unify_arguments(b, x, kind == EXPR_CASE ? "CASE" : "COALESCE");
    return expr_fold(b, x);
}

struct expr *expr_and(struct binder *b, struct expr *x, struct expr *y)
{
    if (!x || !y)
        return x ? x : y;
    if (x->kind != EXPR_AND)
        return expr_form(b, EXPR_AND, EXPRS(x, y), x->at);
    /* One list, so that many conditions make no deep tree. */
    struct expr *all = with_arguments(b, EXPR_AND, x->args, x->count, x->at);
    expr_add(b, all, as_condition(b, y, "AND"));
    all->type = TYPE_BOOLEAN;
    return expr_fold(b, all);
}

struct expr *expr_subquery(struct binder *b, enum expr_kind kind, struct plan *plan, size_t at)
{
    if (kind == EXPR_SCALAR && plan->column_count != 1)
        return refuse(b, at, "the subquery must give exactly 1 column");
    struct expr *x =
        expr_new(b, kind, kind == EXPR_SCALAR ? plan->columns[0]->type : TYPE_BOOLEAN, at);
    x->subquery = plan;
    return x;
}

#endif
