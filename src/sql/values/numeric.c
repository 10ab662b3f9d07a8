/* Arithmetic on numerics: in 64 bits where that is enough, and else with GMP. */
#include "sql/values/wide.h"

#include <math.h>

/* Multiplies by 10^`places`, if the product fits. */
static bool append_zeros(int64_t *n, int places)
{
    for (int i = 0; i < places && *n != 0; i++)
        if (__builtin_mul_overflow(*n, 10, n))
            return false;
    return true;
}

/* Gives the digits of both at the greater scale, if they fit. */
static bool align(struct value x, struct value y, int64_t *m, int64_t *n)
{
    if (x.size > 0 || y.size > 0)
        return false;
    *m = x.integer;
    *n = y.integer;
    return append_zeros(m, y.scale - x.scale) && append_zeros(n, x.scale - y.scale);
}

/* Beside what is not finite, only the sign of a number matters. */
static double outline(struct value v)
{
    return numeric_is_finite(v) ? numeric_sign(v) : numeric_to_double(v);
}

static int compare_magnitudes(struct value x, struct value y)
{
    char x_room[NUMERIC_ROOM], y_room[NUMERIC_ROOM];
    struct slice m = numeric_digits(x, x_room), n = numeric_digits(y, y_room);
    int order = ((int)m.size - x.scale) - ((int)n.size - y.scale);
    for (size_t i = 0; order == 0 && i < MAX(m.size, n.size); i++)
        order = (i < m.size ? m.data[i] : '0') - (i < n.size ? n.data[i] : '0');
    return order;
}

int numeric_compare(struct value x, struct value y)
{
    int64_t m, n;
    if (align(x, y, &m, &n))
        return (m > n) - (m < n);
    if (numeric_is_nan(x) || numeric_is_nan(y))
        return numeric_is_nan(x) - numeric_is_nan(y);
    if (!numeric_is_finite(x) || !numeric_is_finite(y) || numeric_sign(x) * numeric_sign(y) <= 0)
        return (outline(x) > outline(y)) - (outline(x) < outline(y));
    return numeric_sign(x) * compare_magnitudes(x, y);
}

static struct value operate_unbounded(char op, struct value x, struct value y)
{
    double m = outline(x), n = outline(y);
    double result = op == '+'   ? m + n
                    : op == '-' ? m - n
                    : op == '*' ? m * n
                    : op == '%' ? fmod(m, n)
                                : m / n;
    if (!isfinite(result))
        return numeric_unbounded(result);
    x.type = TYPE_NUMERIC;
    return op == '%' ? x : numeric_of(0, 0);
}

static int result_scale(char op, struct value x, struct value y)
{
    if (op == '*')
        return x.scale + y.scale;
    if (op != '/')
        return op == 'd' ? 0 : MAX(x.scale, y.scale);
    struct leading m = wide_leading(x), n = wide_leading(y);
    return wide_scale(4 * (m.weight - n.weight - (m.digit <= n.digit)), MAX(x.scale, y.scale));
}

static bool operate_narrow(char op, struct value x, struct value y, int64_t *digits)
{
    int64_t m, n;
    if (op == '*')
        return x.size == 0 && y.size == 0 && !__builtin_mul_overflow(x.integer, y.integer, digits);
    if (op == '/' || !align(x, y, &m, &n))
        return false;
    if (op == '+')
        return !__builtin_add_overflow(m, n, digits);
    if (op == '-')
        return !__builtin_sub_overflow(m, n, digits);
    if (n == -1 || n == 0)
        return false;
    *digits = op == '%' ? m % n : m / n;
    return true;
}

/* Initializes `m` to the digits of the result at `scale`. */
static void operate_wide(char op, struct value x, struct value y, int scale, mpz_t m)
{
    mpz_t n;
    if (op == '/' || op == 'd') {
        int zeros = scale + y.scale - x.scale;
        wide_init(m, x, MAX(zeros, 0));
        wide_init(n, y, MAX(-zeros, 0));
        wide_divide(m, n, op == '/' ? ROUND_NEAREST : ROUND_TO_ZERO);
    } else if (op == '*') {
        wide_init(m, x, 0);
        wide_init(n, y, 0);
        mpz_mul(m, m, n);
        wide_shift(m, scale - x.scale - y.scale, ROUND_NEAREST);
    } else {
        wide_init(m, x, scale - x.scale);
        wide_init(n, y, scale - y.scale);
        (op == '+' ? mpz_add : op == '-' ? mpz_sub : mpz_tdiv_r)(m, m, n);
    }
    mpz_clear(n);
}

bool numeric_operate(char op, struct value x, struct value y, struct arena *a, struct value *result,
                     struct error *err)
{
    if ((op == '/' || op == '%' || op == 'd') && numeric_sign(y) == 0 && !numeric_is_nan(x))
        return error_set(err, "division by zero");
    if (!numeric_is_finite(x) || !numeric_is_finite(y)) {
        *result = operate_unbounded(op, x, y);
        return true;
    }
    int scale = result_scale(op, x, y);
    int64_t digits;
    if (scale <= NUMERIC_MOST_SCALE && operate_narrow(op, x, y, &digits)) {
        *result = numeric_of(digits, scale);
        return true;
    }
    scale = MIN(scale, NUMERIC_MOST_SCALE);
    mpz_t z;
    operate_wide(op, x, y, scale, z);
    return wide_finish(z, scale, a, result, err);
}

static bool round_narrow(int64_t *n, int places, enum rounding how)
{
    int64_t power = 1;
    if (places >= 0)
        return append_zeros(n, places);
    if (!append_zeros(&power, -places))
        return false;
    int64_t rest = *n % power;
    *n /= power;
    if (how == ROUND_NEAREST)
        *n += rest * 2 / power;
    else
        *n += (how == ROUND_UP && rest > 0) - (how == ROUND_DOWN && rest < 0);
    return true;
}

bool numeric_round(struct value *v, int64_t scale, enum rounding how, struct arena *a,
                   struct error *err)
{
    if (!numeric_is_finite(*v))
        return true;
    int to = (int)MAX(MIN(scale, NUMERIC_MOST_SCALE), -NUMERIC_MOST_WHOLE - 1);
    int kept = MAX(to, 0);
    int64_t n = v->size == 0 ? v->integer : 0;
    if (v->size == 0 && round_narrow(&n, to - v->scale, how) && append_zeros(&n, kept - to)) {
        *v = numeric_of(n, kept);
        return true;
    }
    mpz_t z;
    wide_init(z, *v, 0);
    wide_shift(z, to - v->scale, how);
    wide_shift(z, kept - to, how);
    return wide_finish(z, kept, a, v, err);
}
