/* PostgreSQL's conversions, for a binder that knows the type of everything. */
#include "sql/parser/binder.h"

#ifdef HAVE_PG_QUERY

#include "sql/values/civil.h"
#include "sql/values/common.h"

static bool is_numeric(enum type type)
{
    return type >= TYPE_INTEGER && type <= TYPE_FLOAT;
}

static bool is_moment(enum type type)
{
    return type == TYPE_DATE || type == TYPE_TIMESTAMP || type == TYPE_TIMESTAMPTZ;
}

static struct declared_type unmodified(struct declared_type type)
{
    type.precision = -1;
    type.scale = 0;
    return type;
}

static const char *name_type(struct binder *b, const struct expr *x)
{
    return declared_name(b, unmodified(expr_declared(x)));
}

bool typed_is_literal(const struct expr *x)
{
    return x->kind == EXPR_CONSTANT && x->cast.type == TYPE_ANY &&
           (x->type == TYPE_TEXT || x->type == TYPE_ANY);
}

struct expr *typed_as(struct expr *x, struct declared_type type)
{
    x->type = type.type;
    x->cast = type;
    return x;
}

bool typed_converts(struct declared_type from, struct declared_type to)
{
    if (from.type == to.type)
        return from.width <= to.width;
    if (from.type == TYPE_TIME)
        return to.type == TYPE_INTERVAL;
    return from.type < to.type && ((is_numeric(from.type) && is_numeric(to.type)) ||
                                   (is_moment(from.type) && is_moment(to.type)));
}

static bool can_cast(enum type from, enum type to)
{
    if (from == to || from == TYPE_ANY || from == TYPE_TEXT || to == TYPE_TEXT)
        return true;
    if (is_numeric(to))
        return is_numeric(from) || from == TYPE_JSON ||
               (from == TYPE_BOOLEAN && to == TYPE_INTEGER);
    if (to == TYPE_BOOLEAN)
        return from == TYPE_INTEGER || from == TYPE_JSON;
    if (to == TYPE_TIME)
        return from >= TYPE_TIMESTAMP && from <= TYPE_INTERVAL;
    return to == TYPE_INTERVAL ? from == TYPE_TIME : is_moment(from) && is_moment(to);
}

struct expr *typed_cast(struct binder *b, struct expr *x, struct declared_type to, size_t at)
{
    struct declared_type from = expr_declared(x), int4 = declared_sized(TYPE_INTEGER, 4);
    if (to.type == TYPE_ANY || (!typed_is_literal(x) && declared_equal(from, to)))
        return x;
    if (!can_cast(x->type, to.type))
        return refuse(b, at, "cannot cast type %s to %s", name_type(b, x), declared_name(b, to));
    /* Of the integers, only `integer` has casts to and from boolean. */
    if (from.type == TYPE_BOOLEAN && to.type == TYPE_INTEGER && to.width != 4)
        x = typed_cast(b, x, int4, at);
    if (from.type == TYPE_INTEGER && from.width != 4 && to.type == TYPE_BOOLEAN)
        return expr_apply(b, "<>", x, expr_integer(b, 0, at), at);
    if (x->kind == EXPR_CONSTANT && to.type == TYPE_TEXT && x->type == TYPE_TEXT &&
        to.precision < 0 && !to.is_padded)
        return typed_as(expr_copy(b, x, x->at), to);
    struct expr *cast = typed_as(expr_new(b, EXPR_CAST, to.type, at), to);
    expr_add(b, cast, x);
    return expr_fold(b, cast);
}

struct expr *typed_coerce(struct binder *b, struct expr *x, struct declared_type to)
{
    struct declared_type from = expr_declared(x);
    to = unmodified(to);
    if (typed_is_literal(x)) {
        x = typed_cast(b, x, to, x->at);
        expr_check(b, x);
        return x;
    }
    bool fits = to.type == TYPE_FLOAT  ? from.width == to.width
                : to.type == TYPE_TEXT ? from.is_padded || !to.is_padded
                                       : from.width <= to.width;
    if (from.type == to.type && fits)
        return x;
    if (from.type == to.type || typed_converts(from, to))
        return typed_cast(b, x, to, x->at);
    return refuse(b, x->at, "this is of type %s, where %s is called for; add a cast",
                  name_type(b, x), declared_name(b, to));
}

struct expr *typed_padded(struct binder *b, struct expr *x)
{
    struct declared_type type = expr_declared(x);
    if (!type.is_padded || type.precision < 0)
        return x;
    return expr_template(b, "rpad($1, $2)", EXPRS(x, expr_integer(b, type.precision, x->at)), NULL,
                         x->at);
}

/* SQLite's truth is a number. */
static void count_truths(struct binder *b, struct expr **const *slots, size_t count)
{
    bool has_number = false;
    for (size_t i = 0; b->host && b->host->is_sqlite && i < count; i++)
        has_number |= is_numeric((*slots[i])->type);
    for (size_t i = 0; has_number && i < count; i++)
        if ((*slots[i])->type == TYPE_BOOLEAN)
            *slots[i] = typed_cast(b, *slots[i], declared_sized(TYPE_INTEGER, 4), (*slots[i])->at);
}

struct declared_type typed_unify(struct binder *b, struct expr **const *slots, size_t count,
                                 const char *what)
{
    count_truths(b, slots, count);
    struct declared_type type = {0};
    bool is_uniform = true, has_literal = false;
    for (size_t i = 0; i < count; i++) {
        const struct expr *x = *slots[i];
        struct declared_type own = expr_declared(x);
        if (typed_is_literal(x)) {
            is_uniform &= value_is_null(x->constant);
            has_literal = true;
            continue;
        }
        is_uniform &= type.type == TYPE_ANY || declared_equal(type, own);
        if (type.type != TYPE_ANY && typed_converts(own, type))
            continue;
        if (type.type != TYPE_ANY && !typed_converts(type, own))
            refuse(b, x->at, "%s types %s and %s cannot be matched; cast one of them", what,
                   declared_name(b, unmodified(type)), name_type(b, x));
        type = own;
    }
    if (type.type == TYPE_ANY)
        type = declared_plain(TYPE_TEXT);
    /* A table made from this would not have the modifiers; but padding is kept by no other means.
     */
    is_uniform &= !has_literal || !b->host || type.is_padded;
    if (!is_uniform)
        type = unmodified(type);
    if (type.is_padded && !is_uniform && b->host)
        b->host->remark(b->host->context, (*slots[0])->at,
                        "char(n) loses its padding where it is mixed with other text");
    for (size_t i = 0; i < count; i++)
        *slots[i] = is_uniform ? typed_cast(b, *slots[i], type, (*slots[i])->at)
                               : typed_coerce(b, *slots[i], type);
    return type;
}

/* A date is compared with midnight as with that day, which needs no cast of the date. */
static void prefer_date(struct binder *b, const struct expr *date, struct expr **other)
{
    const struct expr *x = *other;
    if (date->type == TYPE_DATE && x->kind == EXPR_CONSTANT && x->constant.type == TYPE_TIMESTAMP &&
        x->constant.integer % ONE_DAY == 0)
        *other = typed_cast(b, *other, declared_plain(TYPE_DATE), x->at);
}

/* Beside a char(n), spaces at the end count only in `text` itself. */
static void compare_with_padded(struct binder *b, struct expr **padded, struct expr **other)
{
    struct declared_type type = expr_declared(*other);
    struct slice bytes = value_bytes((*other)->constant);
    if (!expr_declared(*padded).is_padded || type.is_padded)
        return;
    if (type.precision >= 0)
        *other = typed_coerce(b, *other, expr_declared(*padded));
    else if (bytes.size > 0 && bytes.data[bytes.size - 1] == ' ')
        *padded = typed_cast(b, *padded, declared_plain(TYPE_TEXT), (*padded)->at);
}

void typed_compare(struct binder *b, const char *symbol, struct expr **x, struct expr **y,
                   size_t at)
{
    count_truths(b, (struct expr * *[]){x, y}, 2);
    if (typed_is_literal(*x))
        *x = typed_coerce(b, *x,
                          typed_is_literal(*y) ? declared_plain(TYPE_TEXT) : expr_declared(*y));
    if (typed_is_literal(*y))
        *y = typed_coerce(b, *y, expr_declared(*x));
    prefer_date(b, *x, y);
    prefer_date(b, *y, x);
    struct declared_type left = expr_declared(*x), right = expr_declared(*y);
    if (left.type == TYPE_TEXT && right.type == TYPE_TEXT) {
        compare_with_padded(b, x, y);
        compare_with_padded(b, y, x);
        return;
    }
    if (!typed_converts(left, right) && !typed_converts(right, left)) {
        refuse(b, at, "operator does not exist: %s %s %s; cast one side", name_type(b, *x), symbol,
               name_type(b, *y));
        return;
    }
    struct declared_type both = typed_converts(left, right) ? right : left;
    if (both.type == TYPE_FLOAT && left.type != right.type)
        both.width = 8;
    *x = typed_coerce(b, *x, both);
    *y = typed_coerce(b, *y, both);
}

#endif
