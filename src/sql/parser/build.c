/* Makes, folds and compares expressions. */
#include "sql/parser/binder.h"

#ifdef HAVE_PG_QUERY

#include "base/field.h"
#include "sql/evaluate.h"

enum {
    MOST_EXPRESSIONS = 200000,
    LONGEST_CONSTANT = 4096, /* a longer result is made again when it is needed */
};

struct expr *expr_new(struct binder *b, enum expr_kind kind, enum type type, size_t at)
{
    if (++b->expr_count > MOST_EXPRESSIONS && !b->failed)
        refuse(b, at, "the statement has too many expressions; simplify it");
    struct expr *x = binder_new(b, 1, sizeof *x);
    *x = (struct expr){.kind = kind, .type = type, .at = at};
    return x;
}

void expr_add(struct binder *b, struct expr *x, struct expr *arg)
{
    *APPEND(b, x->args, x->count) = arg;
}

struct expr *expr_constant(struct binder *b, struct value v, size_t at)
{
    struct expr *x = expr_new(b, EXPR_CONSTANT, v.type, at);
    x->constant = value_keep(v, &b->statement->arena);
    return x;
}

struct expr *expr_text(struct binder *b, const char *text, size_t at)
{
    return expr_constant(b, value_over(TYPE_TEXT, slice_of(text)), at);
}

struct expr *expr_column(struct binder *b, const struct column *column, size_t at)
{
    struct expr *x = expr_new(b, EXPR_COLUMN, column->type, at);
    x->column = column;
    return x;
}

struct expr *expr_parameter(struct binder *b, const struct extra *extra, size_t at)
{
    struct expr *x = expr_new(b, EXPR_PARAMETER, extra->type, at);
    x->parameter = (size_t)(extra - b->catalog->extras);
    return x;
}

struct expr *expr_call(struct binder *b, const char *name, struct expr *call)
{
    struct error err;
    if (call->count > MOST_ARGUMENTS)
        return refuse(b, call->at, "%s cannot take more than %d arguments", name, MOST_ARGUMENTS);
    call->function = function_find(name, call->count, &err);
    if (!call->function)
        return refuse(b, call->at, "%s", err.text);
    call->type = type_of_call(b, name, call);
    return expr_fold(b, call);
}

struct expr *expr_apply(struct binder *b, const char *name, struct expr *x, struct expr *y,
                        size_t at)
{
    struct expr *call = expr_new(b, EXPR_CALL, TYPE_ANY, at);
    expr_add(b, call, x);
    if (y)
        expr_add(b, call, y);
    return expr_call(b, name, call);
}

struct expr *expr_cast(struct binder *b, struct expr *x, struct declared_type to, size_t at)
{
    struct expr *cast = expr_new(b, EXPR_CAST, to.type, at);
    cast->cast = to;
    expr_add(b, cast, x);
    return expr_fold(b, cast);
}

static bool read_field(struct calling *c, struct value *args, size_t count, struct value *result)
{
    (void)count;
    struct slice found = args[0].type == TYPE_JSON
                             ? field_find(value_bytes(args[0]), value_bytes(args[1]))
                             : SLICE_NONE;
    return value_from_json(found, c->arena, result, c->err);
}

struct expr *expr_field(struct binder *b, struct expr *x, const char *path)
{
    static const struct function field = {.name = "field", .takes = "?t", .body = read_field};
    if (x->type != TYPE_ANY && x->type != TYPE_JSON)
        return refuse(b, x->at, "a value of type %s has no field %s", type_name(x->type), path);
    struct expr *call = expr_new(b, EXPR_CALL, TYPE_ANY, x->at);
    call->function = &field;
    expr_add(b, call, x);
    expr_add(b, call, expr_text(b, path, x->at));
    return expr_fold(b, call);
}

struct expr *expr_copy(struct binder *b, const struct expr *x, size_t at)
{
    struct expr *twin = expr_new(b, x->kind, x->type, at);
    *twin = *x;
    twin->at = at;
    twin->count = 0;
    for (size_t i = 0; i < x->count; i++)
        expr_add(b, twin, expr_copy(b, x->args[i], at));
    return twin;
}

static bool is_truth(const struct expr *x, bool truth)
{
    return x->kind == EXPR_CONSTANT && x->constant.type == TYPE_BOOLEAN &&
           x->constant.integer == truth;
}

/* Whether the arguments after this one are never looked at. */
static bool settles(const struct expr *x, const struct expr *arg)
{
    if (x->kind == EXPR_COALESCE)
        return arg->kind == EXPR_CONSTANT && !value_is_null(arg->constant);
    return (x->kind == EXPR_AND || x->kind == EXPR_OR) && is_truth(arg, x->kind == EXPR_OR);
}

static void drop_branches(struct expr *x)
{
    size_t kept = 0, i = 0;
    for (; i + 1 < x->count && !is_truth(x->args[i], true); i += 2) {
        if (x->args[i]->kind == EXPR_CONSTANT &&
            (is_truth(x->args[i], false) || value_is_null(x->args[i]->constant)))
            continue;
        x->args[kept++] = x->args[i];
        x->args[kept++] = x->args[i + 1];
    }
    x->args[kept] = x->args[MIN(i + 1, x->count - 1)];
    x->count = kept + 1;
}

static bool is_foldable(const struct expr *x)
{
    for (size_t i = 0; i < x->count; i++)
        if (x->args[i]->kind != EXPR_CONSTANT)
            return false;
    return x->kind == EXPR_CALL ? !x->function->varies : x->count > 0 && !x->subquery;
}

static bool compute(struct binder *b, const struct expr *x, struct arena *a, struct value *result,
                    struct error *err)
{
    struct evaluator e = {.calling = {.arena = a, .err = err, .patterns = b->patterns}};
    bool ok = evaluate(&e, x, result);
    b->patterns = e.calling.patterns;
    return ok;
}

struct expr *expr_fold(struct binder *b, struct expr *x)
{
    if (x->kind == EXPR_CASE)
        drop_branches(x);
    for (size_t i = 0; i < x->count; i++)
        if (settles(x, x->args[i]))
            x->count = i + 1;
    bool is_choice = x->kind >= EXPR_AND && x->kind <= EXPR_COALESCE;
    if (is_choice && x->count == 1 && x->args[0]->type == x->type)
        return x->args[0];
    if (b->failed || !is_foldable(x))
        return x;

    struct arena scratch = {0};
    struct error err;
    struct value v;
    if (compute(b, x, &scratch, &v, &err) && v.size <= LONGEST_CONSTANT) {
        enum type type = value_is_null(v) ? x->type : v.type;
        x = expr_constant(b, v, x->kind == EXPR_CAST ? MIN(x->at, x->args[0]->at) : x->at);
        x->type = type;
    }
    arena_free(&scratch);
    return x;
}

void expr_check(struct binder *b, const struct expr *x)
{
    for (size_t i = 0; i < x->count; i++)
        expr_check(b, x->args[i]);
    if (b->failed || !is_foldable(x))
        return;
    struct arena scratch = {0};
    struct error err;
    struct value v;
    if (!compute(b, x, &scratch, &v, &err))
        refuse(b, x->kind == EXPR_CAST ? x->args[0]->at : x->at, "%s", err.text);
    arena_free(&scratch);
}

void expr_refuse_random(struct binder *b, const struct expr *x)
{
    if (x->kind == EXPR_CALL && strcmp(x->function->name, "random") == 0)
        refuse(b, x->at, "random() would be drawn more than once here; select it in a subquery");
    for (size_t i = 0; i < x->count; i++)
        expr_refuse_random(b, x->args[i]);
}

bool expr_is_either(const struct expr *x)
{
    return x->kind == EXPR_CALL && strcmp(x->function->name, "either") == 0;
}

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

bool expr_equal(const struct expr *x, const struct expr *y, bool loosely)
{
    if (!x || !y)
        return x == y;
    if (loosely && (may_mean(x, y) || may_mean(y, x)))
        return true;
    if (x->kind != y->kind || x->count != y->count || x->column != y->column ||
        x->parameter != y->parameter || x->function != y->function ||
        !declared_equal(x->cast, y->cast) || !values_alike(x->constant, y->constant) ||
        (x->subquery && x->at != y->at))
        return false;
    for (size_t i = 0; i < x->count; i++)
        if (!expr_equal(x->args[i], y->args[i], loosely))
            return false;
    return true;
}

#endif
