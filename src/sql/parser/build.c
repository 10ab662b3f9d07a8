/* Makes and folds expressions. */
#include "sql/parser/binder.h"

#ifdef HAVE_PG_QUERY

#include "base/field.h"
#include "sql/evaluate.h"
#include "sql/values/real.h"

enum {
    MOST_EXPRESSIONS = 200000,
    LONGEST_CONSTANT = 4096, /* a longer result is made again when it is needed */
};

struct expr *expr_new(struct binder *b, enum expr_kind kind, enum type type, size_t at)
{
    if (b->is_typed)
        binder_check_size(b, at);
    else if (++b->expr_count > MOST_EXPRESSIONS && !b->failed)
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
    if (!b->is_typed || v.type == TYPE_TEXT || value_is_null(v))
        return x;
    x->cast = declared_plain(v.type);
    if (v.type == TYPE_INTEGER ? v.integer == (int32_t)v.integer
                               : v.type == TYPE_FLOAT && real_is_single(v))
        x->cast.width = 4;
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

static const struct function *find_added(const struct binder *b, const char *name, size_t count)
{
    for (size_t i = 0; i < b->added_count; i++)
        if (function_fits(b->added[i], name, count))
            return b->added[i];
    return NULL;
}

/* To a script, a function that is not known here may be one of the database's own. */
static struct expr *refuse_call(struct binder *b, const char *name, const struct expr *call,
                                const struct error *err)
{
    if (!b->host)
        return refuse(b, call->at, "%s", err->text);
    if (!strstr(err->text, "does not exist"))
        return decline(b, call->at, "%s", err->text);
    const char *similar = strstr(err->text, "did you mean");
    return decline(b, call->at, "the %s %s is not known here; %s",
                   name[0] >= 'A' && name[0] <= 'z' ? "function" : "operator", name,
                   similar ? similar : "describe it in a file for --dictionary");
}

struct expr *expr_call(struct binder *b, const char *name, struct expr *call)
{
    struct error err;
    if (call->count > MOST_ARGUMENTS)
        return refuse(b, call->at, "%s cannot take more than %d arguments", name, MOST_ARGUMENTS);
    /* SQLite's truth is a number. */
    bool counts_truths = b->host && b->host->is_sqlite && !name[1] && strchr("+-*/%", name[0]);
    for (size_t i = 0; counts_truths && i < call->count; i++)
        if (call->args[i]->type == TYPE_BOOLEAN)
            call->args[i] = expr_cast(b, call->args[i], declared_plain(TYPE_INTEGER), call->at);
    struct expr *own = apply_rule(b, name, call->args, call->count, call->at);
    if (own)
        return own;
    call->function = find_added(b, name, call->count);
    if (!call->function)
        call->function = function_find(name, call->count, &err);
    if (!call->function)
        return refuse_call(b, name, call, &err);
    if (b->is_typed)
        typed_as(call, typed_call(b, call->function, call->args, call->count, call->at));
    else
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
    if (b->is_typed)
        return typed_cast(b, x, to, at);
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
    if (b->is_typed)
        return decline(b, x->at, "the fields of a row are not supported");
    if (x->type != TYPE_ANY && x->type != TYPE_JSON)
        return refuse(b, x->at, "a value of type %s has no field %s", type_name(x->type), path);
    struct expr *call = expr_new(b, EXPR_CALL, TYPE_ANY, x->at);
    call->function = &field;
    expr_add(b, call, x);
    expr_add(b, call, expr_text(b, path, x->at));
    return expr_fold(b, call);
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
    return x->kind == EXPR_CALL ? x->function->body && !x->function->varies
                                : x->count > 0 && !x->subquery;
}

static bool compute(struct binder *b, const struct expr *x, struct arena *a, struct value *result,
                    struct error *err)
{
    struct evaluator e = {.calling = {.arena = a, .err = err, .patterns = b->patterns}};
    bool ok = evaluate(&e, x, result);
    b->patterns = e.calling.patterns;
    if (ok && b->is_typed &&
        (result->type != x->type || x->type == TYPE_INTEGER || x->type == TYPE_FLOAT))
        ok = value_cast(result, expr_declared(x), a, err);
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
        return b->is_typed ? expr_cast(b, x->args[0], expr_declared(x), x->at) : x->args[0];
    if (b->failed || !is_foldable(x))
        return x;

    struct arena scratch = {0};
    struct error err;
    struct value v;
    if (compute(b, x, &scratch, &v, &err) && v.size <= LONGEST_CONSTANT) {
        enum type type = value_is_null(v) ? x->type : v.type;
        struct declared_type declared = b->is_typed ? expr_declared(x) : (struct declared_type){0};
        x = expr_constant(b, v, x->kind == EXPR_CAST ? MIN(x->at, x->args[0]->at) : x->at);
        x->type = type;
        x->cast = declared;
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
        decline(b, x->at, "random() would be drawn more than once here; select it in a subquery");
    for (size_t i = 0; i < x->count; i++)
        expr_refuse_random(b, x->args[i]);
}

bool expr_is_either(const struct expr *x)
{
    return x->kind == EXPR_CALL && strcmp(x->function->name, "either") == 0;
}

#endif
