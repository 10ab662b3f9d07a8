/* Functions of numbers. As in PostgreSQL, most give a numeric for a numeric, and a float for an
 * integer. */
#include "base/random.h"
#include "sql/functions/tables.h"
#include "sql/values/common.h"
#include "sql/values/numeric.h"
#include "sql/values/powers.h"
#include "sql/values/real.h"

#include <math.h>

static bool real(struct value *result, double x)
{
    *result = value_real(x);
    return true;
}

/* Makes them all numerics, or all floats. */
static bool settle(struct calling *c, struct value *args, size_t count)
{
    enum type widest = TYPE_INTEGER;
    for (size_t i = 0; i < count; i++) {
        if (!value_as_number(&args[i], c->arena, c->err))
            return false;
        widest = MAX(widest, (enum type)args[i].type);
    }
    return function_prepare(c, widest == TYPE_NUMERIC ? "n*" : "f*", args, count);
}

static double as_double(struct value v)
{
    return v.type == TYPE_FLOAT ? v.real : numeric_to_double(v);
}

/* 0 for NaN. */
static int sign_of(struct value v)
{
    if (v.type == TYPE_FLOAT)
        return (v.real > 0) - (v.real < 0);
    return numeric_is_nan(v) ? 0 : numeric_sign(v);
}

static bool is_zero(struct value v)
{
    return v.type == TYPE_FLOAT ? v.real == 0 : numeric_sign(v) == 0;
}

static bool is_decimal(struct value v)
{
    return v.type == TYPE_NUMERIC && numeric_is_finite(v);
}

/* For a result that has been worked out in doubles. That is done for numerics only if one is not
 * finite, and then a finite result is 0 or 1. */
static bool like(struct value argument, double x, struct value *result)
{
    if (argument.type == TYPE_FLOAT)
        return real(result, x);
    *result = isfinite(x) ? numeric_of((int64_t)x, 0) : numeric_unbounded(x);
    return true;
}

static FUNCTION_BODY(absolute)
{
    *result = args[0];
    if (!value_as_number(result, c->arena, c->err))
        return false;
    if (result->type == TYPE_FLOAT)
        result->real = fabs(result->real);
    return sign_of(*result) >= 0 ||
           value_operate('-', value_of(TYPE_INTEGER, 0), *result, c->arena, result, c->err);
}

static FUNCTION_BODY(signum)
{
    if (!settle(c, args, 1))
        return false;
    return like(args[0], numeric_is_nan(args[0]) ? NAN : (double)sign_of(args[0]), result);
}

static bool to_whole(struct calling *c, struct value *args, double (*for_floats)(double),
                     enum rounding how, struct value *result)
{
    if (!settle(c, args, 1))
        return false;
    if (args[0].type == TYPE_FLOAT)
        return real(result, for_floats(args[0].real));
    *result = args[0];
    return numeric_round(result, 0, how, c->arena, c->err);
}

static FUNCTION_BODY(whole_above)
{
    return to_whole(c, args, ceil, ROUND_UP, result);
}

static FUNCTION_BODY(whole_below)
{
    return to_whole(c, args, floor, ROUND_DOWN, result);
}

static FUNCTION_BODY(whole_nearest)
{
    return to_whole(c, args, rint, ROUND_NEAREST, result);
}

static FUNCTION_BODY(whole_part)
{
    return to_whole(c, args, trunc, ROUND_TO_ZERO, result);
}

static FUNCTION_BODY(round_to)
{
    *result = args[0];
    return numeric_round(result, args[1].integer, ROUND_NEAREST, c->arena, c->err);
}

static FUNCTION_BODY(truncate_to)
{
    *result = args[0];
    return numeric_round(result, args[1].integer, ROUND_TO_ZERO, c->arena, c->err);
}

static FUNCTION_BODY(quotient)
{
    return numeric_operate('d', args[0], args[1], c->arena, result, c->err);
}

static FUNCTION_BODY(square_root)
{
    if (!settle(c, args, 1))
        return false;
    if (sign_of(args[0]) < 0)
        return error_set(c->err, "cannot take square root of a negative number");
    *result = args[0];
    return is_decimal(args[0]) ? numeric_sqrt(result, c->arena, c->err)
                               : like(args[0], sqrt(as_double(args[0])), result);
}

static FUNCTION_BODY(exponential)
{
    if (!settle(c, args, 1))
        return false;
    *result = args[0];
    if (is_decimal(args[0]))
        return numeric_exp(result, c->arena, c->err);
    double x = as_double(args[0]);
    return real_result(exp(x), isinf(x), isinf(x), result, c->err) &&
           like(args[0], result->real, result);
}

static bool has_logarithm(struct calling *c, struct value v)
{
    if (is_zero(v))
        return error_set(c->err, "cannot take logarithm of zero");
    return sign_of(v) >= 0 || error_set(c->err, "cannot take logarithm of a negative number");
}

static FUNCTION_BODY(natural_logarithm)
{
    if (!settle(c, args, 1) || !has_logarithm(c, args[0]))
        return false;
    *result = args[0];
    return is_decimal(args[0]) ? numeric_ln(result, c->arena, c->err)
                               : like(args[0], log(as_double(args[0])), result);
}

static FUNCTION_BODY(logarithm)
{
    struct value base = args[0], x = args[1];
    if (numeric_is_nan(base) || numeric_is_nan(x))
        return like(x, NAN, result);
    if (!has_logarithm(c, base) || !has_logarithm(c, x))
        return false;
    if (!is_decimal(x))
        return like(x, is_decimal(base) ? INFINITY : NAN, result);
    *result = x;
    return is_decimal(base) ? numeric_log(result, base, c->arena, c->err) : like(x, 0, result);
}

static FUNCTION_BODY(common_logarithm)
{
    if (!settle(c, args, 1))
        return false;
    if (args[0].type == TYPE_NUMERIC)
        return logarithm(c, (struct value[]){numeric_of(10, 0), args[0]}, 2, result);
    return has_logarithm(c, args[0]) && real(result, log10(args[0].real));
}

static bool has_fraction(struct calling *c, struct value v)
{
    if (v.type == TYPE_FLOAT)
        return floor(v.real) < v.real;
    struct value whole = v;
    return numeric_round(&whole, 0, ROUND_TO_ZERO, c->arena, c->err) &&
           numeric_compare(whole, v) != 0;
}

/* Where the other argument of a power is not finite, all that matters of a decimal is its sign, how
 * it stands to 1, and whether it is odd. Its nearest double may differ in those. */
static double stand_in(struct calling *c, struct value v)
{
    struct value one = numeric_of(sign_of(v), 0), rest;
    if (!is_decimal(v) || !numeric_operate('%', v, numeric_of(2, 0), c->arena, &rest, c->err))
        return as_double(v);
    int order = numeric_compare(v, one) * sign_of(v);
    return sign_of(v) * (order < 0 ? 0.5 : order == 0 ? 1 : numeric_compare(rest, one) ? 2 : 3);
}

static FUNCTION_BODY(power)
{
    if (!settle(c, args, 2))
        return false;
    if (is_zero(args[0]) && sign_of(args[1]) < 0)
        return error_set(c->err, "zero raised to a negative power is undefined");
    if (sign_of(args[0]) < 0 && has_fraction(c, args[1]))
        return error_set(c->err,
                         "a negative number raised to a non-integer power yields a complex result");
    *result = args[0];
    if (is_decimal(args[0]) && is_decimal(args[1]))
        return numeric_power(result, args[1], c->arena, c->err);
    double x = stand_in(c, args[0]), y = stand_in(c, args[1]);
    bool infinite = isinf(x) || isinf(y);
    return real_result(pow(x, y), infinite, infinite || x == 0, result, c->err) &&
           like(args[0], result->real, result);
}

/* The C library gives NaN for what is outside a function's domain. */
static bool apply(struct calling *c, double (*function)(double), double x, struct value *result)
{
    *result = value_real(function(x));
    return !isnan(result->real) || isnan(x) || error_set(c->err, "input is out of range");
}

static double cot(double x)
{
    return 1 / tan(x);
}

#define FROM_LIBRARY(function)                                                                     \
    static FUNCTION_BODY(call_##function)                                                          \
    {                                                                                              \
        return apply(c, function, args[0].real, result);                                           \
    }

FROM_LIBRARY(cbrt)
FROM_LIBRARY(sin)
FROM_LIBRARY(cos)
FROM_LIBRARY(tan)
FROM_LIBRARY(cot)
FROM_LIBRARY(asin)
FROM_LIBRARY(acos)
FROM_LIBRARY(atan)
FROM_LIBRARY(sinh)
FROM_LIBRARY(cosh)
FROM_LIBRARY(tanh)
FROM_LIBRARY(asinh)
FROM_LIBRARY(acosh)
FROM_LIBRARY(atanh)

static FUNCTION_BODY(angle)
{
    return real(result, atan2(args[0].real, args[1].real));
}

static FUNCTION_BODY(degrees)
{
    return real_operate('/', args[0], value_real(M_PI / 180), result, c->err);
}

static FUNCTION_BODY(radians)
{
    return real_operate('*', args[0], value_real(M_PI / 180), result, c->err);
}

static FUNCTION_BODY(pi)
{
    return real(result, M_PI);
}

static FUNCTION_BODY(random_fraction)
{
    return real(result, (double)(random_u64() >> 11) * 0x1p-53);
}

static bool is_finite(struct value v)
{
    return v.type == TYPE_FLOAT ? isfinite(v.real) : numeric_is_finite(v);
}

/* args[0] is within the args[3] buckets from args[1] to args[2]. */
static bool find_bucket(struct calling *c, const struct value *args, int64_t *bucket)
{
    if (args[0].type == TYPE_FLOAT) {
        /* Halves are exact, and their differences cannot overflow. */
        double half = isinf(args[2].real - args[1].real) ? 0.5 : 1, from = args[1].real * half;
        double part = args[0].real * half - from, all = args[2].real * half - from;
        double count = (double)args[3].integer;
        *bucket = (int64_t)(1 + (isinf(count * part) ? count * (part / all) : count * part / all));
        return true;
    }
    struct value part, all;
    if (!numeric_operate('-', args[0], args[1], c->arena, &part, c->err) ||
        !numeric_operate('-', args[2], args[1], c->arena, &all, c->err) ||
        !numeric_operate('*', part, args[3], c->arena, &part, c->err) ||
        !numeric_operate('/', part, all, c->arena, &part, c->err) ||
        !numeric_round(&part, 0, ROUND_DOWN, c->arena, c->err))
        return false;
    *bucket = part.integer + 1;
    return true;
}

static FUNCTION_BODY(width_bucket)
{
    int rising, from_first, from_last;
    if (!settle(c, args, 3) || !value_compare(args[2], args[1], c->arena, &rising, c->err) ||
        !value_compare(args[0], args[1], c->arena, &from_first, c->err) ||
        !value_compare(args[0], args[2], c->arena, &from_last, c->err))
        return false;
    if (args[3].integer <= 0 || args[3].integer > INT32_MAX)
        return error_set(c->err, "count must be greater than zero, and an integer of 32 bits");
    if (isnan(as_double(args[0])) || !is_finite(args[1]) || !is_finite(args[2]))
        return error_set(c->err, "the operand cannot be NaN, and the bounds must be finite");
    if (rising == 0)
        return error_set(c->err, "lower bound cannot equal upper bound");
    int64_t bucket = args[3].integer + 1;
    if (rising > 0 ? from_first < 0 : from_first > 0)
        bucket = 0;
    else if ((rising > 0 ? from_last < 0 : from_last > 0) && !find_bucket(c, args, &bucket))
        return false;
    *result = value_of(TYPE_INTEGER, bucket);
    return true;
}

const struct function mathematical_functions[] = {
    {"abs", "?", TYPE_ANY, .body = absolute},
    {"sign", "?", TYPE_ANY, .body = signum},
    {"ceil", "?", TYPE_ANY, .body = whole_above},
    {"ceiling", "?", TYPE_ANY, .body = whole_above},
    {"floor", "?", TYPE_ANY, .body = whole_below},
    {"round", "?", TYPE_ANY, .body = whole_nearest},
    {"round", "ni", TYPE_NUMERIC, .body = round_to},
    {"trunc", "?", TYPE_ANY, .body = whole_part},
    {"trunc", "ni", TYPE_NUMERIC, .body = truncate_to},
    {"div", "nn", TYPE_NUMERIC, .body = quotient},
    {"^", "??", TYPE_ANY, .body = power},
    {"power", "??", TYPE_ANY, .body = power},
    {"pow", "??", TYPE_ANY, .body = power},
    {"sqrt", "?", TYPE_ANY, .body = square_root},
    {"cbrt", "f", TYPE_FLOAT, .body = call_cbrt},
    {"exp", "?", TYPE_ANY, .body = exponential},
    {"ln", "?", TYPE_ANY, .body = natural_logarithm},
    {"log", "?", TYPE_ANY, .body = common_logarithm},
    {"log", "nn", TYPE_NUMERIC, .body = logarithm},
    {"log10", "?", TYPE_ANY, .body = common_logarithm},
    {"pi", "", TYPE_FLOAT, .body = pi},
    {"degrees", "f", TYPE_FLOAT, .body = degrees},
    {"radians", "f", TYPE_FLOAT, .body = radians},
    {"sin", "f", TYPE_FLOAT, .body = call_sin},
    {"cos", "f", TYPE_FLOAT, .body = call_cos},
    {"tan", "f", TYPE_FLOAT, .body = call_tan},
    {"cot", "f", TYPE_FLOAT, .body = call_cot},
    {"asin", "f", TYPE_FLOAT, .body = call_asin},
    {"acos", "f", TYPE_FLOAT, .body = call_acos},
    {"atan", "f", TYPE_FLOAT, .body = call_atan},
    {"atan2", "ff", TYPE_FLOAT, .body = angle},
    {"sinh", "f", TYPE_FLOAT, .body = call_sinh},
    {"cosh", "f", TYPE_FLOAT, .body = call_cosh},
    {"tanh", "f", TYPE_FLOAT, .body = call_tanh},
    {"asinh", "f", TYPE_FLOAT, .body = call_asinh},
    {"acosh", "f", TYPE_FLOAT, .body = call_acosh},
    {"atanh", "f", TYPE_FLOAT, .body = call_atanh},
    {"width_bucket", "???i", TYPE_INTEGER, .body = width_bucket},
    {"random", "", TYPE_FLOAT, random_fraction, .varies = true},
    {0},
};
