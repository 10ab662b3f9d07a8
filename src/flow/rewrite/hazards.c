/* Tells which expressions may be evaluated for more rows, or more often, than they were. */
#include "flow/rewrite/terms.h"

/* These fail for no row, unless for all, once the arguments from `constant_from` on are constants.
 * Any other function is taken to fail. */
static const struct harmless {
    const char *name;
    size_t constant_from;
} harmless[] = {
    {"=", 2},           {"<>", 2},
    {"<", 2},           {"<=", 2},
    {">", 2},           {">=", 2},
    {"+", 2},           {"-", 2},
    {"*", 2},           {"||", 2},
    {"not", 1},         {"is distinct from", 2},
    {"is null", 1},     {"is not null", 1},
    {"is true", 1},     {"is false", 1},
    {"nullif", 2},      {"greatest", MOST_ARGUMENTS},
    {"now", 0},         {"least", MOST_ARGUMENTS},
    {"random", 0},      {"concat", MOST_ARGUMENTS},
    {"abs", 1},         {"sign", 1},
    {"ceil", 1},        {"floor", 1},
    {"round", 1},       {"trunc", 1},
    {"lower", 1},       {"upper", 1},
    {"length", 1},      {"char_length", 1},
    {"btrim", 2},       {"ltrim", 2},
    {"rtrim", 2},       {"replace", 3},
    {"left", 2},        {"right", 2},
    {"substr", 1},      {"substring", 1},
    {"strpos", 2},      {"position", 2},
    {"starts_with", 2}, {"~~", 1},
    {"!~~", 1},         {"~~*", 1},
    {"!~~*", 1},        {"~", 1},
    {"!~", 1},          {"~*", 1},
    {"!~*", 1},         {"extract", 2},
    {"date_part", 2},   {"date_trunc", 2},
};

static bool is_safe_divisor(const struct expr *x)
{
    struct value v = x->constant;
    if (x->kind != EXPR_CONSTANT)
        return false;
    return v.type == TYPE_FLOAT ? v.real != 0 : v.size == 0 && v.integer != 0;
}

static bool call_may_fail(const struct expr *x)
{
    if (terms_is_call(x, "/") || terms_is_call(x, "%") || terms_is_call(x, "mod"))
        return !is_safe_divisor(x->args[1]);
    for (const struct harmless *h = harmless; h < harmless + COUNT_OF(harmless); h++) {
        if (!terms_is_call(x, h->name))
            continue;
        for (size_t i = h->constant_from; i < x->count; i++)
            if (x->args[i]->kind != EXPR_CONSTANT)
                return true;
        return false;
    }
    return true;
}

static bool is_moment(enum type type)
{
    return type == TYPE_DATE || type == TYPE_TIMESTAMP || type == TYPE_TIMESTAMPTZ;
}

static bool cast_may_fail(struct declared_type from, struct declared_type to)
{
    if (to.type == TYPE_TEXT || (is_moment(from.type) && is_moment(to.type)))
        return false;
    if (from.type < TYPE_INTEGER || to.type > TYPE_FLOAT || from.type > to.type)
        return true;
    return to.type == TYPE_NUMERIC ? to.precision >= 0
                                   : from.type == to.type && from.width > to.width;
}

static bool note(void *context, struct expr *x)
{
    unsigned *hazards = context;
    if (x->subquery)
        *hazards |= HAZARD_SUBQUERY;
    /* now() and what is derived from it are the same throughout a run. */
    if (x->kind == EXPR_CALL && x->function->varies && !terms_is_call(x, "now") &&
        !terms_is_call(x, "age"))
        *hazards |= HAZARD_VARIES;
    if (x->kind == EXPR_CALL
            ? call_may_fail(x)
            : x->kind == EXPR_CAST && cast_may_fail(expr_declared(x->args[0]), x->cast))
        *hazards |= HAZARD_FAILS;
    return true;
}

unsigned terms_hazards(struct expr *x)
{
    unsigned hazards = 0;
    terms_walk(x, note, &hazards);
    return hazards;
}

unsigned terms_hazards_in_operator(const struct plan *plan)
{
    unsigned hazards = 0;
    terms_walk_operator(plan, note, &hazards);
    return hazards;
}

unsigned terms_hazards_in_plan(const struct plan *plan)
{
    unsigned hazards = 0;
    terms_walk_plan(plan, note, &hazards);
    return hazards;
}
