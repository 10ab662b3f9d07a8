/* Casts, written and implied, and what is known of types before any record is seen. */
#include "sql/parser/binder.h"

#ifdef HAVE_PG_QUERY

#include <stdlib.h>

static const struct {
    const char *name;
    enum type type;
    int width;
} types[] = {
    {"bool", TYPE_BOOLEAN, 0},
    {"int2", TYPE_INTEGER, 2},
    {"int4", TYPE_INTEGER, 4},
    {"int8", TYPE_INTEGER, 8},
    {"numeric", TYPE_NUMERIC, 0},
    {"float4", TYPE_FLOAT, 4},
    {"float8", TYPE_FLOAT, 8},
    {"text", TYPE_TEXT, 0},
    {"varchar", TYPE_TEXT, 0},
    {"date", TYPE_DATE, 0},
    {"time", TYPE_TIME, 0},
    {"timestamp", TYPE_TIMESTAMP, 0},
    {"timestamptz", TYPE_TIMESTAMPTZ, 0},
    {"interval", TYPE_INTERVAL, 0},
    {"json", TYPE_JSON, 0},
    {"jsonb", TYPE_JSON, 0},
};

bool find_type(const char *name, struct declared_type *type)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (strcmp(name, types[i].name) == 0) {
            *type = declared_plain(types[i].type);
            type->width = types[i].width;
            return true;
        }
    return false;
}

static bool is_number(enum type type)
{
    return type >= TYPE_INTEGER && type <= TYPE_FLOAT;
}

static bool is_moment(enum type type)
{
    return type == TYPE_DATE || type == TYPE_TIMESTAMP || type == TYPE_TIMESTAMPTZ;
}

static bool is_temporal(enum type type)
{
    return type >= TYPE_DATE && type <= TYPE_INTERVAL;
}

/* NULL and quoted text take the type that their place calls for. */
static bool is_literal(const struct expr *x)
{
    return x->kind == EXPR_CONSTANT && (x->type == TYPE_TEXT || x->type == TYPE_ANY);
}

static int modifier(struct binder *b, node *n, int least, int most)
{
    size_t at = place_of(b, n);
    if (IS(n, A_CONST) && n->a_const->val_case == PG_QUERY__A__CONST__VAL_IVAL &&
        n->a_const->ival->ival >= least && n->a_const->ival->ival <= most)
        return n->a_const->ival->ival;
    refuse(b, at, "this must be a whole number from %d to %d", least, most);
    return least;
}

/* INTERVAL '5' SECOND, whose modifier has a bit for the unit. */
static struct expr *with_unit(struct binder *b, struct expr *x, const PgQuery__TypeName *type)
{
    static const char *const units[] = {
        [1] = "month", [2] = "year", [3] = "day", [10] = "hour", [11] = "minute", [12] = "second"};
    int mask = modifier(b, type->typmods[0], 0, INT32_MAX);
    bool is_text = x->kind == EXPR_CONSTANT && x->constant.type == TYPE_TEXT;
    for (size_t i = 0; is_text && type->n_typmods == 1 && i < COUNT_OF(units); i++) {
        const char *number = arena_copy(&b->source->arena, value_bytes(x->constant));
        const char *digits = i == COUNT_OF(units) - 1 ? "+-0123456789." : "+-0123456789";
        if (!units[i] || mask != 1 << i || number[strspn(number, digits)])
            continue;
        char *text = mem_format("%s %s", number, units[i]);
        x = expr_text(b, text, x->at);
        free(text);
        return x;
    }
    return decline(b, x->at,
                   "this form of INTERVAL is not supported; put the units inside the "
                   "quotes, as in INTERVAL '1 hour 30 minutes'");
}

static struct expr *refuse_type(struct binder *b, const char *name, size_t at)
{
    if (strcmp(name, "bpchar") == 0)
        return decline(b, at, "the type char is not supported; use text or varchar");
    return decline(b, at,
                   "the type %s is not supported; use boolean, smallint, integer, bigint, numeric, "
                   "real, double precision, text, varchar, date, time, timestamp, timestamptz, "
                   "interval or jsonb",
                   name);
}

static bool find_declared(struct binder *b, const char *name, struct declared_type *type)
{
    if (b->host && b->host->type(b->host->context, name, type))
        return true;
    if (!b->is_typed || strcmp(name, "bpchar") != 0)
        return find_type(name, type);
    *type = (struct declared_type){.type = TYPE_TEXT, .precision = -1, .is_padded = true};
    return true;
}

/* The modifier of an interval is left to the caller. */
static struct declared_type bind_modified(struct binder *b, const PgQuery__TypeName *type)
{
    size_t at = source_place(b->source, type->location), count = type->n_typmods;
    const char *name = builtin_name(b, type->names, type->n_names, at);
    struct declared_type to = declared_plain(TYPE_TEXT);
    if (type->n_array_bounds > 0 || type->setof || type->pct_type) {
        decline(b, at, "array and set types are not supported; use jsonb");
    } else if (!find_declared(b, name, &to)) {
        refuse_type(b, name, at);
    } else if (count > 0 && count <= 2 && to.type == TYPE_NUMERIC) {
        to.precision = modifier(b, type->typmods[0], 1, 1000);
        to.scale = count == 2 ? modifier(b, type->typmods[1], -1000, 1000) : 0;
    } else if (count == 1 && to.type == TYPE_TEXT && strcmp(name, "text") != 0) {
        to.precision = modifier(b, type->typmods[0], 1, 10 << 20);
    } else if (count == 1 && to.type >= TYPE_TIME && to.type <= TYPE_TIMESTAMPTZ) {
        to.precision = modifier(b, type->typmods[0], 0, 6);
    } else if (count > 0 && to.type != TYPE_INTERVAL) {
        refuse(b, at, "the type %s does not take these modifiers; remove them", name);
    }
    return to;
}

struct declared_type bind_type(struct binder *b, const PgQuery__TypeName *type)
{
    struct declared_type to = bind_modified(b, type);
    if (to.type == TYPE_INTERVAL && type->n_typmods > 0)
        decline(b, source_place(b->source, type->location),
                "an interval of certain units is not supported");
    return to;
}

struct expr *bind_cast(struct binder *b, const PgQuery__TypeCast *cast)
{
    size_t at = source_place(b->source, cast->type_name->location);
    struct declared_type to = bind_modified(b, cast->type_name);
    struct expr *x = bind_expr(b, cast->arg);
    if (cast->type_name->n_typmods > 0 && to.type == TYPE_INTERVAL)
        x = with_unit(b, x, cast->type_name);
    if (b->host && b->host->is_sqlite && to.type == TYPE_TEXT)
        to.precision = -1;
    struct expr *own = b->host ? apply_cast_rule(b, x, to, at) : NULL;
    return own ? own : expr_cast(b, x, to, at);
}

struct expr *convert(struct binder *b, struct expr *x, enum type to)
{
    if (to == TYPE_ANY || x->type == to)
        return x;
    return expr_cast(b, x, declared_plain(to), x->at);
}

static bool are_akin(enum type x, enum type y)
{
    return x == y || (is_number(x) && is_number(y)) || (is_moment(x) && is_moment(y));
}

enum type unify(struct binder *b, struct expr **const *slots, size_t count, const char *what)
{
    if (b->is_typed)
        return typed_unify(b, slots, count, what).type;
    enum type type = TYPE_ANY;
    bool has_unknown = false, has_text = false;
    for (size_t i = 0; i < count; i++) {
        const struct expr *x = *slots[i];
        if (is_literal(x))
            has_text |= x->type == TYPE_TEXT;
        else if (x->type == TYPE_ANY)
            has_unknown = true;
        else if (type == TYPE_ANY || are_akin(type, x->type))
            type = MAX(type, x->type);
        else
            refuse(b, x->at, "%s types %s and %s cannot be matched; cast one of them", what,
                   type_name(type), type_name(x->type));
    }
    if (type == TYPE_ANY && has_text)
        type = TYPE_TEXT;
    /* A field keeps its own type: coalesce(price, 0) must not round. But no field is a time. */
    bool is_open = has_unknown && !is_temporal(type) && type != TYPE_FLOAT;
    for (size_t i = 0; i < count; i++)
        if (!is_open || (*slots[i])->type != TYPE_ANY)
            *slots[i] = convert(b, *slots[i], type);
    return is_open ? TYPE_ANY : type;
}

enum type unify_arguments(struct binder *b, struct expr *x, const char *what)
{
    struct expr ***slots = binder_new(b, x->count, sizeof *slots);
    size_t count = 0;
    for (size_t i = 0; i < x->count; i++)
        if (x->kind != EXPR_CASE || i % 2 == 1 || i + 1 == x->count)
            slots[count++] = &x->args[i];
    if (!b->is_typed)
        return unify(b, slots, count, what);
    /* PostgreSQL looks at the ELSE first. */
    if (x->kind == EXPR_CASE) {
        struct expr **otherwise = slots[count - 1];
        memmove((void *)(slots + 1), (const void *)slots, (count - 1) * sizeof *slots);
        slots[0] = otherwise;
    }
    return typed_as(x, typed_unify(b, slots, count, what))->type;
}

struct expr *comparable(struct binder *b, struct expr *x, const struct expr *other)
{
    if (b->is_typed) /* typed_compare() follows */
        return x;
    if (is_literal(x))
        return convert(b, x, other->type);
    /* As a date, a field would lose its time of day; as a timestamp, its zone. */
    if (is_temporal(other->type) && !is_temporal(x->type))
        return convert(b, x, is_moment(other->type) ? TYPE_TIMESTAMPTZ : other->type);
    return x;
}

struct expr *as_condition(struct binder *b, struct expr *x, const char *what)
{
    if (b->is_typed && typed_is_literal(x))
        return typed_coerce(b, x, declared_plain(TYPE_BOOLEAN));
    if (b->host && b->host->is_sqlite && is_number(x->type))
        return expr_apply(b, "<>", x, expr_integer(b, 0, x->at), x->at);
    if (!b->is_typed && is_literal(x))
        return convert(b, x, TYPE_BOOLEAN);
    /* Text is let through, since it is read as what is called for. */
    if (x->type == TYPE_BOOLEAN ||
        (!b->is_typed && (x->type == TYPE_ANY || x->type == TYPE_TEXT || x->type == TYPE_JSON)))
        return x;
    return refuse(b, x->at, "%s needs a boolean, and this is of type %s; compare it with something",
                  what, b->is_typed ? declared_name(b, expr_declared(x)) : type_name(x->type));
}

static enum type type_of_arithmetic(char symbol, enum type x, enum type y)
{
    if (is_number(x) && is_number(y))
        return MAX(x, y);
    if (symbol != '+' && symbol != '-')
        return x == TYPE_INTERVAL || y == TYPE_INTERVAL ? TYPE_INTERVAL : TYPE_ANY;
    if (symbol == '+' && !is_moment(x) && (is_moment(y) || y == TYPE_TIME) && x != y)
        return type_of_arithmetic(symbol, y, x);
    if (is_temporal(x) && (y == TYPE_INTERVAL || (is_moment(x) && y == TYPE_TIME)))
        return x == TYPE_DATE ? TYPE_TIMESTAMP : x;
    /* With a date, a field may be a number of days, another date or an interval. */
    if (x == TYPE_DATE && y != TYPE_TIMESTAMP && y != TYPE_TIMESTAMPTZ)
        return y == TYPE_INTEGER ? TYPE_DATE : y == TYPE_DATE ? TYPE_INTEGER : TYPE_ANY;
    if (symbol == '+')
        return is_temporal(x) ? x : TYPE_ANY;
    return is_temporal(x) || (is_temporal(y) && y != TYPE_DATE) ? TYPE_INTERVAL : TYPE_ANY;
}

/* Which of two or more arguments is taken as a time; -1 for none. */
static int time_argument(const char *name, const struct expr *x, const struct expr *y)
{
    bool adds = strcmp(name, "+") == 0;
    if ((adds || strcmp(name, "-") == 0) && y->type == TYPE_INTERVAL)
        return is_literal(x) ? -1 : 0;
    if (adds && x->type == TYPE_INTERVAL)
        return is_literal(y) ? -1 : 1;
    bool is_second = strcmp(name, "date_trunc") == 0 || strcmp(name, "date_bin") == 0 ||
                     strcmp(name, "timezone") == 0;
    return is_second ? 1 : -1;
}

/* Of those functions, given the type of their time and of their last argument. */
static enum type type_of_time(const char *name, enum type time, enum type last)
{
    if (strcmp(name, "timezone") == 0)
        return time == TYPE_TIMESTAMP ? TYPE_TIMESTAMPTZ : TYPE_TIMESTAMP;
    return last == TYPE_TIMESTAMPTZ ? last : time == TYPE_TIME ? TYPE_INTERVAL : time;
}

enum type type_of_call(struct binder *b, const char *name, struct expr *call)
{
    if (call->function->gives != TYPE_ANY || call->count == 0)
        return call->function->gives;
    struct expr **args = call->args;
    bool is_arithmetic = name[0] && !name[1] && strchr("+-*/%", name[0]);
    if (call->count == 1) {
        bool keeps = is_number(args[0]->type) || args[0]->type == TYPE_INTERVAL;
        return keeps && (is_arithmetic || strcmp(name, "abs") == 0) ? args[0]->type : call->type;
    }
    /* A join can match a field with a time only if that is known to be one. */
    int time = time_argument(name, args[0], args[1]);
    if (time >= 0 &&
        (!is_temporal(args[time]->type) || (args[time]->type == TYPE_DATE && !is_arithmetic)))
        args[time] = convert(b, args[time], TYPE_TIMESTAMPTZ);
    if (is_arithmetic)
        return type_of_arithmetic(name[0], args[0]->type, args[1]->type);
    if (time >= 0)
        return type_of_time(name, args[time]->type, args[call->count - 1]->type);
    return strcmp(name, "nullif") == 0 && args[0]->type == args[1]->type ? args[0]->type
                                                                         : call->type;
}

#endif
