#include "sql/values/real.h"

#include "sql/values/numeric.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* `digits` * 10^`exponent` */
struct decimal {
    int64_t digits;
    int exponent;
};

static struct decimal nearest(double x, int count)
{
    char text[32];
    (void)snprintf(text, sizeof text, "%.*e", count - 1, x);
    struct decimal d = {0};
    const char *at = text;
    for (; *at != 'e'; at++)
        if (*at != '.')
            d.digits = d.digits * 10 + (*at - '0');
    d.exponent = (int)strtol(at + 1, NULL, 10) - (count - 1);
    return d;
}

/* Whether it lies just between two floats of so many bits. PostgreSQL never prints such a number,
 * so 1e23 is 9.999999999999999e+22. */
static bool is_halfway(struct decimal d, int bits)
{
    uint64_t odd = (uint64_t)d.digits >> __builtin_ctzll((uint64_t)d.digits);
    for (; d.exponent < 0 && odd % 5 == 0; d.exponent++)
        odd /= 5;
    for (; d.exponent > 0 && odd >> bits == 0; d.exponent--)
        odd *= 5;
    return d.exponent == 0 && odd >> bits == 1;
}

static bool reads_back(struct decimal d, double x, bool single)
{
    char text[40];
    (void)snprintf(text, sizeof text, "%llde%d", (long long)d.digits, d.exponent);
    return (single ? strtof(text, NULL) : strtod(text, NULL)) == x &&
           !is_halfway(d, single ? FLT_MANT_DIG : DBL_MANT_DIG);
}

/* `x` is finite and above 0. The result may have zeros at its end. */
static struct decimal shortest(double x, bool single)
{
    int most = single ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG;
    int fewest = x < (single ? FLT_MIN : DBL_MIN) ? 1 : single ? FLT_DIG : DBL_DIG;
    int exponent;
    /* The gap above a power of two is wider than that below. */
    bool lopsided = frexp(x, &exponent) == 0.5;
    for (int count = fewest; count < most; count++) {
        struct decimal d = nearest(x, count);
        if (reads_back(d, x, single))
            return d;
        d.digits++;
        if (lopsided && reads_back(d, x, single))
            return d;
    }
    return nearest(x, most);
}

void real_print(struct buf *out, struct value v)
{
    if (!isfinite(v.real)) {
        numeric_print(out, numeric_unbounded(v.real));
        return;
    }
    if (signbit(v.real))
        buf_add_byte(out, '-');
    double x = fabs(v.real);
    double plain_below = real_is_single(v) ? 1e6 : 1e15;
    if (x < plain_below && x == floor(x)) {
        numeric_print(out, numeric_of((int64_t)x, 0));
        return;
    }
    struct decimal d = shortest(x, real_is_single(v));
    for (; d.digits % 10 == 0; d.digits /= 10)
        d.exponent++;
    char room[NUMERIC_ROOM];
    int places = (int)numeric_digits(numeric_of(d.digits, 0), room).size - 1;
    bool plain = x < plain_below && d.exponent + places >= -4;
    numeric_print(out, numeric_of(d.digits, plain ? -d.exponent : places));
    if (!plain)
        buf_format(out, "e%+03d", d.exponent + places);
}

bool real_result(double x, bool may_be_infinite, bool may_be_zero, struct value *result,
                 struct error *err)
{
    if (isinf(x) && !may_be_infinite)
        return error_set(err, "value out of range: overflow");
    if (x == 0 && !may_be_zero)
        return error_set(err, "value out of range: underflow");
    *result = value_real(x);
    return true;
}

bool real_operate(char op, struct value x, struct value y, struct value *result, struct error *err)
{
    double m = x.real, n = y.real;
    if ((op == '/' || op == '%') && n == 0 && !isnan(m))
        return error_set(err, "division by zero");
    double r = op == '+'   ? m + n
               : op == '-' ? m - n
               : op == '*' ? m * n
               : op == '/' ? m / n
                           : fmod(m, n);
    bool single = real_is_single(x) && real_is_single(y);
    bool may_be_zero = (op != '*' && op != '/') || m == 0 || n == 0 || isinf(n);
    if (!real_result(single ? (float)r : r, isinf(m) || isinf(n), may_be_zero, result, err))
        return false;
    result->scale = single;
    return true;
}
