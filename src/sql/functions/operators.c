/* Arithmetic, comparisons, tests, and functions that choose among their arguments. */
#include "sql/functions/tables.h"
#include "sql/values/common.h"

static bool truth(struct value *result, bool holds)
{
    *result = value_of(TYPE_BOOLEAN, holds);
    return true;
}

static bool integer(struct value *result, int64_t n)
{
    *result = value_of(TYPE_INTEGER, n);
    return true;
}

static FUNCTION_BODY(add)
{
    return value_operate('+', args[0], args[1], c->arena, result, c->err);
}

static FUNCTION_BODY(subtract)
{
    return value_operate('-', args[0], args[1], c->arena, result, c->err);
}

static FUNCTION_BODY(multiply)
{
    return value_operate('*', args[0], args[1], c->arena, result, c->err);
}

static FUNCTION_BODY(divide)
{
    return value_operate('/', args[0], args[1], c->arena, result, c->err);
}

static FUNCTION_BODY(modulo)
{
    return value_operate('%', args[0], args[1], c->arena, result, c->err);
}

static FUNCTION_BODY(positive)
{
    *result = args[0];
    return value_as_number(result, c->arena, c->err);
}

static FUNCTION_BODY(negative)
{
    *result = args[0];
    if (result->type != TYPE_INTERVAL && !value_as_number(result, c->arena, c->err))
        return false;
    if (result->type != TYPE_FLOAT)
        return value_operate('*', *result, value_of(TYPE_INTEGER, -1), c->arena, result, c->err);
    result->real = -result->real;
    return true;
}

/* The outcomes of a comparison, as a set. */
enum {
    BELOW = 1,
    EQUAL = 2,
    ABOVE = 4,
};

static inline bool compare(struct calling *c, const struct value *args, int wanted,
                           struct value *result)
{
    int order;
    if (args[0].type == TYPE_INTEGER && args[1].type == TYPE_INTEGER)
        order = (args[0].integer > args[1].integer) - (args[0].integer < args[1].integer);
    else if (!value_compare(args[0], args[1], c->arena, &order, c->err))
        return false;
    return truth(result, wanted & (order < 0 ? BELOW : order > 0 ? ABOVE : EQUAL));
}

static FUNCTION_BODY(equal)
{
    return compare(c, args, EQUAL, result);
}

static FUNCTION_BODY(unequal)
{
    return compare(c, args, BELOW | ABOVE, result);
}

static FUNCTION_BODY(below)
{
    return compare(c, args, BELOW, result);
}

static FUNCTION_BODY(at_most)
{
    return compare(c, args, BELOW | EQUAL, result);
}

static FUNCTION_BODY(above)
{
    return compare(c, args, ABOVE, result);
}

static FUNCTION_BODY(at_least)
{
    return compare(c, args, ABOVE | EQUAL, result);
}

static FUNCTION_BODY(is_distinct)
{
    if (value_is_null(args[0]) || value_is_null(args[1]))
        return truth(result, args[0].type != args[1].type);
    return compare(c, args, BELOW | ABOVE, result);
}

static FUNCTION_BODY(is_null)
{
    return truth(result, value_is_null(args[0]));
}

static FUNCTION_BODY(is_not_null)
{
    return truth(result, !value_is_null(args[0]));
}

static FUNCTION_BODY(is_true)
{
    return truth(result, !value_is_null(args[0]) && args[0].integer);
}

static FUNCTION_BODY(is_false)
{
    return truth(result, !value_is_null(args[0]) && !args[0].integer);
}

static FUNCTION_BODY(bit_and)
{
    return integer(result, args[0].integer & args[1].integer);
}

static FUNCTION_BODY(bit_or)
{
    return integer(result, args[0].integer | args[1].integer);
}

static FUNCTION_BODY(bit_xor)
{
    return integer(result, args[0].integer ^ args[1].integer);
}

static FUNCTION_BODY(bit_not)
{
    return integer(result, ~args[0].integer);
}

static FUNCTION_BODY(shift_left)
{
    return integer(result, (int64_t)((uint64_t)args[0].integer << (args[1].integer & 63)));
}

static FUNCTION_BODY(shift_right)
{
    return integer(result, args[0].integer >> (args[1].integer & 63));
}

static FUNCTION_BODY(null_if)
{
    int order = 1;
    if (!value_is_null(args[0]) && !value_is_null(args[1]) &&
        !(value_unify(&args[0], &args[1], c->arena, c->err) &&
          value_compare(args[0], args[1], c->arena, &order, c->err)))
        return false;
    *result = order == 0 ? VALUE_NULL : args[0];
    return true;
}

static bool extreme(struct calling *c, struct value *args, size_t count, bool greatest,
                    struct value *result)
{
    struct value best = VALUE_NULL;
    for (size_t i = 0; i < count; i++) {
        int order;
        if (value_is_null(args[i]))
            continue;
        if (value_is_null(best))
            best = args[i];
        else if (!value_unify(&args[i], &best, c->arena, c->err) ||
                 !value_compare(args[i], best, c->arena, &order, c->err))
            return false;
        else
            best = (greatest ? order > 0 : order < 0) ? args[i] : best;
    }
    *result = best;
    return true;
}

static FUNCTION_BODY(greatest)
{
    return extreme(c, args, count, true, result);
}

static FUNCTION_BODY(least)
{
    return extreme(c, args, count, false, result);
}

/* A field that is named without its table, in a join of tables whose fields are not declared. */
static FUNCTION_BODY(either)
{
    struct value found = VALUE_NULL;
    for (size_t i = 0; i < count; i++) {
        int order;
        if (value_is_null(found))
            found = args[i];
        else if (!value_is_null(args[i]) &&
                 (!value_compare(found, args[i], c->arena, &order, c->err) || order != 0))
            return error_set(c->err, "a field is ambiguous, as several tables have it; put its "
                                     "table's name before it");
    }
    *result = found;
    return true;
}

const struct function operator_functions[] = {
    {"+", "??", TYPE_ANY, .body = add},
    {"-", "??", TYPE_ANY, .body = subtract},
    {"*", "??", TYPE_ANY, .body = multiply},
    {"/", "??", TYPE_ANY, .body = divide},
    {"%", "??", TYPE_ANY, .body = modulo},
    {"mod", "??", TYPE_ANY, .body = modulo},
    {"+", "?", TYPE_ANY, .body = positive},
    {"-", "?", TYPE_ANY, .body = negative},
    {"=", "??", TYPE_BOOLEAN, .body = equal},
    {"<>", "??", TYPE_BOOLEAN, .body = unequal},
    {"<", "??", TYPE_BOOLEAN, .body = below},
    {"<=", "??", TYPE_BOOLEAN, .body = at_most},
    {">", "??", TYPE_BOOLEAN, .body = above},
    {">=", "??", TYPE_BOOLEAN, .body = at_least},
    {"not", "b", TYPE_BOOLEAN, .body = is_false},
    {"is distinct from", "??", TYPE_BOOLEAN, is_distinct, .sees_nulls = true},
    {"is null", "?", TYPE_BOOLEAN, is_null, .sees_nulls = true},
    {"is not null", "?", TYPE_BOOLEAN, is_not_null, .sees_nulls = true},
    {"is true", "b", TYPE_BOOLEAN, is_true, .sees_nulls = true},
    {"is false", "b", TYPE_BOOLEAN, is_false, .sees_nulls = true},
    {"&", "ii", TYPE_INTEGER, .body = bit_and},
    {"|", "ii", TYPE_INTEGER, .body = bit_or},
    {"#", "ii", TYPE_INTEGER, .body = bit_xor},
    {"~", "i", TYPE_INTEGER, .body = bit_not},
    {"<<", "ii", TYPE_INTEGER, .body = shift_left},
    {">>", "ii", TYPE_INTEGER, .body = shift_right},
    {"nullif", "??", TYPE_ANY, null_if, .sees_nulls = true},
    {"greatest", "?*", TYPE_ANY, greatest, .sees_nulls = true},
    {"least", "?*", TYPE_ANY, least, .sees_nulls = true},
    {"either", "?*", TYPE_ANY, either, .sees_nulls = true},
    {0},
};
