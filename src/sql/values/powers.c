#include "sql/values/powers.h"

#include "sql/values/wide.h"

#include <math.h>
#include <stdlib.h>

enum {
    GUARD_DIGITS = 40,
    MOST_EXPONENT = 6000, /* of e */
    MOST_EXACT = 4000,    /* digits of a power that is worked out in full */
};

static void real_init(mpf_t f, struct value v, int digits)
{
    mpz_t z;
    mpf_t power;
    mp_bitcnt_t bits = 4 * (mp_bitcnt_t)(MAX(digits, 0) + GUARD_DIGITS);
    wide_init(z, v, 0);
    mpf_init2(f, bits);
    mpf_init2(power, bits);
    mpf_set_z(f, z);
    mpz_ui_pow_ui(z, 10, (unsigned long)v.scale);
    mpf_set_z(power, z);
    mpf_div(f, f, power);
    mpf_clear(power);
    mpz_clear(z);
}

/* Rounds `f`, and clears it. */
static bool real_finish(mpf_t f, int scale, struct arena *a, struct value *result,
                        struct error *err)
{
    for (int i = 0; i <= scale; i++)
        mpf_mul_ui(f, f, 10);
    mpz_t z;
    mpz_init(z);
    mpz_set_f(z, f);
    mpf_clear(f);
    wide_shift(z, -1, ROUND_NEAREST);
    return wide_finish(z, scale, a, result, err);
}

/* Whether |f| < 2^-bits. */
static bool is_within(const mpf_t f, long bits)
{
    long exponent;
    mpf_get_d_2exp(&exponent, f);
    return mpf_sgn(f) == 0 || exponent <= -bits;
}

/* A series is summed once its argument is below 2 to the minus this, which balances the steps that
 * bring it there against the terms. */
static long reduction(long bits)
{
    return (long)sqrt((double)bits) / 2;
}

/* e^f = (e^(f/2))^2 */
static void real_exp(mpf_t f)
{
    long bits = (long)mpf_get_prec(f), halvings = 0;
    for (; !is_within(f, reduction(bits)); halvings++)
        mpf_div_2exp(f, f, 1);
    mpf_t x, term;
    mpf_init2(x, (mp_bitcnt_t)bits);
    mpf_init2(term, (mp_bitcnt_t)bits);
    mpf_swap(x, f);
    mpf_set_ui(term, 1);
    for (unsigned long n = 1; !is_within(term, bits); n++) {
        mpf_add(f, f, term);
        mpf_mul(term, term, x);
        mpf_div_ui(term, term, n);
    }
    for (; halvings > 0; halvings--)
        mpf_mul(f, f, f);
    mpf_clears(x, term, NULL);
}

/* ln f = 2 ln sqrt f = 2 atanh((f - 1) / (f + 1)) */
static void real_ln(mpf_t f)
{
    long bits = (long)mpf_get_prec(f);
    mp_bitcnt_t doublings = 1;
    mpf_t power, square, term;
    mpf_init2(power, (mp_bitcnt_t)bits);
    mpf_init2(square, (mp_bitcnt_t)bits);
    mpf_init2(term, (mp_bitcnt_t)bits);
    for (mpf_sub_ui(power, f, 1); !is_within(power, reduction(bits)); doublings++) {
        mpf_sqrt(f, f);
        mpf_sub_ui(power, f, 1);
    }
    mpf_add_ui(f, f, 1);
    mpf_div(power, power, f);
    mpf_mul(square, power, power);
    mpf_set_ui(f, 0);
    for (unsigned long n = 1; !is_within(power, bits); n += 2) {
        mpf_div_ui(term, power, n);
        mpf_add(f, f, term);
        mpf_mul(power, power, square);
    }
    mpf_mul_2exp(f, f, doublings);
    mpf_clears(power, square, term, NULL);
}

/* Of the magnitude of `v`, which is not 0. Unlike a double, it can be of any size. */
static double rough_ln(struct value v)
{
    mpf_t f;
    long exponent;
    real_init(f, v, 0);
    mpf_abs(f, f);
    double fraction = mpf_get_d_2exp(&exponent, f);
    mpf_sub_ui(f, f, 1);
    double ln = is_within(f, 1) ? log1p(mpf_get_d(f)) : log(fraction) + (double)exponent * M_LN2;
    mpf_clear(f);
    return ln;
}

/* PostgreSQL's estimate of the power of ten that ln v is near. */
static int ln_magnitude(struct value v, struct arena *a, struct error *err)
{
    struct value gap;
    if (numeric_compare(v, numeric_of(9, 1)) < 0 || numeric_compare(v, numeric_of(11, 1)) > 0 ||
        !numeric_operate('-', v, numeric_of(1, 0), a, &gap, err))
        return (int)log10(fabs(rough_ln(v)));
    char room[NUMERIC_ROOM];
    return numeric_sign(gap) == 0 ? 0 : (int)numeric_digits(gap, room).size - gap.scale - 1;
}

bool numeric_sqrt_to(struct value *x, int scale, struct arena *a, struct error *err)
{
    mpz_t z;
    wide_init(z, *x, 0);
    wide_shift(z, 2 * (scale + 1) - x->scale, ROUND_TO_ZERO);
    mpz_sqrt(z, z);
    wide_shift(z, -1, ROUND_NEAREST);
    return wide_finish(z, scale, a, x, err);
}

bool numeric_sqrt(struct value *x, struct arena *a, struct error *err)
{
    return numeric_sqrt_to(x, wide_scale(2 * wide_leading(*x).weight + 1, x->scale), a, err);
}

/* A result that has been found too great, or else too small to show. */
static bool beyond(bool great, int scale, struct value *result, struct error *err)
{
    *result = numeric_of(0, scale);
    return !great || numeric_overflow(err);
}

bool numeric_exp(struct value *x, struct arena *a, struct error *err)
{
    double rough = numeric_to_double(*x);
    if (fabs(rough) >= MOST_EXPONENT)
        return beyond(rough > 0, NUMERIC_INEXACT_SCALE, x, err);
    int magnitude = (int)(rough * M_LOG10E), scale = wide_scale(magnitude, x->scale);
    mpf_t f;
    real_init(f, *x, magnitude + scale);
    real_exp(f);
    return real_finish(f, scale, a, x, err);
}

static bool ln_to(struct value *x, int scale, struct arena *a, struct error *err)
{
    mpf_t f;
    real_init(f, *x, scale);
    real_ln(f);
    return real_finish(f, scale, a, x, err);
}

bool numeric_ln(struct value *x, struct arena *a, struct error *err)
{
    return ln_to(x, wide_scale(ln_magnitude(*x, a, err), x->scale), a, err);
}

bool numeric_log(struct value *x, struct value base, struct arena *a, struct error *err)
{
    if (numeric_compare(base, numeric_of(1, 0)) == 0)
        return error_set(err, "division by zero");
    int below = ln_magnitude(base, a, err);
    int scale = wide_scale(ln_magnitude(*x, a, err) - below, MAX(x->scale, base.scale));
    mpf_t f, divisor;
    real_init(f, *x, scale + 2 * abs(below));
    real_init(divisor, base, scale + 2 * abs(below));
    real_ln(f);
    real_ln(divisor);
    mpf_div(f, f, divisor);
    mpf_clear(divisor);
    return real_finish(f, scale, a, x, err);
}

/* Only this way is a result rounded rightly if it ends in a 5 just beyond the scale. */
static bool exact_power(struct value *x, int exponent, int scale, struct arena *a,
                        struct error *err)
{
    mpz_t z, power;
    wide_init(power, *x, 0);
    mpz_pow_ui(power, power, (unsigned long)abs(exponent));
    mpz_init(z);
    if (exponent >= 0) {
        mpz_swap(z, power);
        wide_shift(z, scale - exponent * x->scale, ROUND_NEAREST);
    } else {
        mpz_ui_pow_ui(z, 10, (unsigned long)(scale - exponent * x->scale));
        wide_divide(z, power, ROUND_NEAREST);
    }
    mpz_clear(power);
    return wide_finish(z, scale, a, x, err);
}

static bool whole_power(struct value *x, int64_t exponent, struct arena *a, struct error *err)
{
    int scale = wide_scale(0, x->scale);
    if (numeric_sign(*x) == 0 && exponent != 0)
        return beyond(false, scale, x, err);
    char room[NUMERIC_ROOM];
    if (labs(exponent) * ((int64_t)numeric_digits(*x, room).size + x->scale) <= MOST_EXACT)
        return exact_power(x, (int)exponent, scale, a, err);
    double magnitude = rough_ln(*x) * (double)exponent * M_LOG10E;
    if (magnitude > NUMERIC_MOST_WHOLE + 1 || magnitude < -scale - 1)
        return beyond(magnitude > 0, scale, x, err);
    mpf_t f;
    real_init(f, *x, (int)magnitude + scale);
    mpf_pow_ui(f, f, (unsigned long)labs(exponent));
    if (exponent < 0)
        mpf_ui_div(f, 1, f);
    return real_finish(f, scale, a, x, err);
}

/* `exponent` * ln |x| to some 8 digits. It is rounded as in PostgreSQL, since a scale follows. */
static bool estimate(struct value x, struct value exponent, struct arena *a, double *rough,
                     struct error *err)
{
    if (numeric_sign(x) < 0 && !numeric_operate('-', numeric_of(0, 0), x, a, &x, err))
        return false;
    int magnitude = ln_magnitude(x, a, err), scale = MIN(8 - magnitude, NUMERIC_MOST_SCALE);
    if (!ln_to(&x, scale, a, err) || !numeric_operate('*', x, exponent, a, &x, err) ||
        !numeric_round(&x, scale, ROUND_NEAREST, a, err))
        return false;
    *rough = numeric_to_double(x);
    return true;
}

bool numeric_power(struct value *x, struct value exponent, struct arena *a, struct error *err)
{
    struct value whole = exponent;
    if (!numeric_round(&whole, 0, ROUND_TO_ZERO, a, err))
        return false;
    if (numeric_compare(whole, exponent) == 0 && whole.size == 0 && whole.integer >= INT32_MIN &&
        whole.integer <= INT32_MAX)
        return whole_power(x, whole.integer, a, err);
    if (numeric_sign(*x) == 0)
        return beyond(false, NUMERIC_SIGNIFICANT, x, err);

    double rough;
    if (!estimate(*x, exponent, a, &rough, err))
        return false;
    if (fabs(rough) >= MOST_EXPONENT)
        return beyond(rough > 0, NUMERIC_INEXACT_SCALE, x, err);
    int magnitude = (int)(rough * M_LOG10E);
    int scale = wide_scale(magnitude, MAX(x->scale, exponent.scale));
    /* A great exponent makes up for a small logarithm, as far as `x` has digits for one. */
    int precision = MAX(magnitude + scale, 0) + x->scale;
    mpf_t f, factor;
    real_init(factor, exponent, precision);
    real_init(f, *x, precision);
    mpf_abs(f, f);
    real_ln(f);
    mpf_mul(f, f, factor);
    mpf_clear(factor);
    real_exp(f);
    char room[NUMERIC_ROOM];
    struct slice digits = numeric_digits(whole, room);
    if (numeric_sign(*x) < 0 && digits.data[digits.size - 1] % 2 == 1)
        mpf_neg(f, f);
    return real_finish(f, scale, a, x, err);
}
