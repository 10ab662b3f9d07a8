/* SQLite has no exact decimals. But sums and products of numbers with a known scale have one too,
 * and rounding to it gives the float that is nearest to the exact result, so that equal results
 * compare as equal. */
#include "flow/sql_out/writer.h"

enum {
    GREATEST_SCALE = 12 /* beyond it a float has no digits to spare */
};

static bool is_among(const char *name, const char *const *names)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names != NULL;
}

bool sqlw_is_arithmetic(const struct expr *x)
{
    static const char *const names[] = {"+", "-", "*", "%", "mod", NULL};
    return x->kind == EXPR_CALL && x->type == TYPE_NUMERIC && x->count == 2 &&
           is_among(x->function->name, names);
}

int sqlw_declared_scale(struct declared_type type)
{
    if (type.type == TYPE_NUMERIC && type.precision >= 0)
        return MAX(type.scale, 0);
    return type.type == TYPE_INTEGER ? 0 : NO_SCALE;
}

/* The greatest among those arguments that are numbers, or their sum. */
static int combine(const struct sql_writer *w, struct expr *const *args, size_t count, bool adds)
{
    int scale = 0;
    for (size_t i = 0; i < count; i++) {
        int own = args[i]->type == TYPE_BOOLEAN ? 0 : sqlw_scale(w, args[i]);
        if (own == NO_SCALE)
            return NO_SCALE;
        scale = adds ? scale + own : MAX(scale, own);
    }
    return scale <= GREATEST_SCALE ? scale : NO_SCALE;
}

static int scale_of_call(const struct sql_writer *w, const struct expr *x)
{
    static const char *const keeping[] = {"+",   "-",      "*",        "%",     "mod",
                                          "abs", "nullif", "greatest", "least", NULL};
    static const char *const rounding[] = {"round", "trunc", "ceil", "ceiling",
                                           "floor", "sign",  NULL};
    static const char *const whole_fields[] = {"year", "quarter", "month", "week",   "day",
                                               "dow",  "doy",     "hour",  "minute", NULL};
    const char *name = x->function->name;
    if (is_among(name, keeping))
        return combine(w, x->args, x->count, *name == '*');
    if (strcmp(name, "div") == 0 || (x->count == 1 && is_among(name, rounding)))
        return 0;
    if (strcmp(name, "extract") == 0 && x->args[0]->kind == EXPR_CONSTANT)
        return is_among(arena_copy(binder_arena(w->binder), value_bytes(x->args[0]->constant)),
                        whole_fields)
                   ? 0
                   : NO_SCALE;
    if (!is_among(name, rounding) || x->args[1]->kind != EXPR_CONSTANT)
        return NO_SCALE;
    int64_t digits = x->args[1]->constant.integer;
    return digits <= GREATEST_SCALE ? (int)MAX(digits, 0) : NO_SCALE;
}

int sqlw_scale(const struct sql_writer *w, const struct expr *x)
{
    if (x->type != TYPE_NUMERIC || w->dialect != SQL_SQLITE)
        return x->type == TYPE_INTEGER ? 0 : NO_SCALE;
    switch (x->kind) {
    case EXPR_CONSTANT:
        return MAX(x->constant.scale, 0);
    case EXPR_COLUMN:
        return x->column->declared.precision >= 0 ? sqlw_declared_scale(x->column->declared)
                                                  : sqlw_meaning(w, x->column)->scale;
    case EXPR_CAST:
        return x->cast.precision >= 0 ? sqlw_declared_scale(x->cast) : sqlw_scale(w, x->args[0]);
    case EXPR_CALL:
        return scale_of_call(w, x);
    case EXPR_CASE:
    case EXPR_COALESCE:
        return combine(w, x->args, x->count, false);
    default:
        return NO_SCALE;
    }
}

int sqlw_summary_scale(const struct sql_writer *w, const struct summary *s)
{
    static const char *const keeping[] = {"sum",         "min",        "max",       "lag", "lead",
                                          "first_value", "last_value", "nth_value", NULL};
    if (s->column->type != TYPE_NUMERIC || !is_among(s->name, keeping))
        return sqlw_declared_scale(s->column->declared);
    return combine(w, s->args, s->count, false);
}

struct fragment sqlw_round(struct sql_writer *w, struct fragment x, int scale, size_t at)
{
    if (w->dialect != SQL_SQLITE || scale == 0)
        return x;
    flow_remark(w->flow, at,
                "SQLite computes numeric values as floats, with about 15 digits and no zeros at "
                "their end; sums and products are rounded to their scale, where that is known");
    if (scale == NO_SCALE)
        return x;
    return sqlw_operator(w, "round", FRAGMENTS(x, sqlw_atom(sqlw_format(w, "%d", scale))));
}
