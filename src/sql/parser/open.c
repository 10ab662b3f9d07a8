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
    (void)err;
    struct opened *o = mem_zeroed(1, sizeof *o);
    o->binder = (struct binder){
        .statement = &o->statement, .source = &o->source, .catalog = &o->catalog, .err = &o->err};
    return &o->binder;
}

void binder_close(struct binder *b)
{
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
    x->type = kind == EXPR_AND || kind == EXPR_OR
                  ? TYPE_BOOLEAN
                  : unify_arguments(b, x, kind == EXPR_CASE ? "CASE" : "COALESCE");
    return expr_fold(b, x);
}

struct expr *expr_and(struct binder *b, struct expr *x, struct expr *y)
{
    if (!x || !y)
        return x ? x : y;
    return expr_form(b, EXPR_AND, EXPRS(x, y), x->at);
}

struct expr *expr_subquery(struct binder *b, enum expr_kind kind, struct plan *plan, size_t at)
{
    struct expr *x =
        expr_new(b, kind, kind == EXPR_SCALAR ? plan->columns[0]->type : TYPE_BOOLEAN, at);
    x->subquery = plan;
    return x;
}

struct column *plan_summarize(struct binder *b, struct plan *plan, struct summary s)
{
    s.aggregate = aggregate_find(s.name, s.count);
    enum type type = s.aggregate ? s.aggregate->gives : TYPE_INTEGER;
    add_summary(b, plan, s, type == TYPE_ANY && s.count > 0 ? s.args[0]->type : type);
    plan_list_columns(b, plan);
    return plan->columns[plan->column_count - 1];
}

struct plan *plan_set(struct binder *b, enum plan_kind kind, bool all, struct plan *left,
                      struct plan *right, size_t at)
{
    struct plan *plan = plan_new(b, kind, left, at);
    plan->right = right;
    plan->all = all;
    for (size_t i = 0; i < left->column_count; i++)
        *APPEND(b, plan->columns, plan->column_count) =
            column_declare(b, left->columns[i]->name, left->columns[i]->declared);
    return plan;
}

struct declared_type expr_declared(const struct expr *x)
{
    if (x->kind == EXPR_COLUMN && x->column->declared.type == x->type)
        return x->column->declared;
    return x->kind == EXPR_CAST ? x->cast : declared_plain(x->type);
}

static const struct {
    const char *name;
    enum type type;
    int width;
    bool is_padded;
} spellings[] = {
    {"boolean", TYPE_BOOLEAN, 0, false},
    {"smallint", TYPE_INTEGER, 2, false},
    {"integer", TYPE_INTEGER, 4, false},
    {"bigint", TYPE_INTEGER, 8, false},
    {"numeric", TYPE_NUMERIC, 0, false},
    {"real", TYPE_FLOAT, 4, false},
    {"double precision", TYPE_FLOAT, 8, false},
    {"text", TYPE_TEXT, 0, false},
    {"varchar", TYPE_TEXT, 0, false},
    {"char", TYPE_TEXT, 0, true},
    {"date", TYPE_DATE, 0, false},
    {"time", TYPE_TIME, 0, false},
    {"timestamp", TYPE_TIMESTAMP, 0, false},
    {"timestamptz", TYPE_TIMESTAMPTZ, 0, false},
    {"interval", TYPE_INTERVAL, 0, false},
    {"jsonb", TYPE_JSON, 0, false},
};

const char *declared_name(struct binder *b, struct declared_type type)
{
    const char *name = "unknown";
    for (size_t i = COUNT_OF(spellings); i-- > 0;)
        if (spellings[i].type == type.type && spellings[i].is_padded == type.is_padded &&
            (spellings[i].width == 0 || spellings[i].width == type.width))
            name = spellings[i].name;
    if (type.precision < 0)
        return name;
    if (type.type == TYPE_NUMERIC)
        return binder_format(b, "numeric(%d,%d)", type.precision, type.scale);
    return binder_format(b, "%s(%d)", strcmp(name, "text") == 0 ? "varchar" : name, type.precision);
}

bool declared_parse(const char *text, struct declared_type *type)
{
    struct slice name = {text, strcspn(text, "(")};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        if (!slice_equal(name, slice_of(spellings[i].name)))
            continue;
        *type = declared_plain(spellings[i].type);
        type->width = spellings[i].width;
        type->is_padded = spellings[i].is_padded;
        if (!text[name.size])
            return true;
        char *end = NULL;
        long precision = strtol(text + name.size + 1, &end, 10);
        long scale = *end == ',' ? strtol(end + 1, &end, 10) : 0;
        type->precision = (int)precision;
        type->scale = (int)scale;
        long most = type->type == TYPE_TEXT ? 10 << 20 : type->type == TYPE_NUMERIC ? 1000 : 6;
        return strcmp(end, ")") == 0 && precision >= 0 && precision <= most && labs(scale) <= 1000;
    }
    return false;
}

#endif
