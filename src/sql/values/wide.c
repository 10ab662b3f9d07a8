#include "sql/values/wide.h"

#include <stdlib.h>

_Static_assert(sizeof(long) == sizeof(int64_t), "GMP takes and gives integers as long");

void wide_init(mpz_t z, struct value v, int zeros)
{
    if (v.size > 0)
        mpz_init_set_str(z, v.bytes, 10);
    else
        mpz_init_set_si(z, v.integer);
    wide_shift(z, zeros, ROUND_NEAREST);
}

bool wide_finish(mpz_t z, int scale, struct arena *a, struct value *result, struct error *err)
{
    size_t most = NUMERIC_MOST_WHOLE + (size_t)scale;
    size_t digits = mpz_sizeinbase(z, 10); /* or one too many */
    *result = numeric_of(0, scale);
    if (mpz_fits_slong_p(z)) {
        result->integer = mpz_get_si(z);
    } else if (digits <= most + 1) {
        result->bytes = mpz_get_str(arena_take(a, digits + 2), 10, z);
        result->size = (uint32_t)strlen(result->bytes) + 1;
        digits = result->size - 1 - (mpz_sgn(z) < 0);
    }
    mpz_clear(z);
    return digits <= most || numeric_overflow(err);
}

void wide_divide(mpz_t z, const mpz_t divisor, enum rounding how)
{
    if (how == ROUND_DOWN) {
        mpz_fdiv_q(z, z, divisor);
    } else if (how == ROUND_UP) {
        mpz_cdiv_q(z, z, divisor);
    } else if (how == ROUND_TO_ZERO) {
        mpz_tdiv_q(z, z, divisor);
    } else {
        /* Twice the quotient is odd just where the fraction is a half or more. */
        mpz_mul_2exp(z, z, 1);
        mpz_tdiv_q(z, z, divisor);
        if (mpz_sgn(z) < 0)
            mpz_fdiv_q_2exp(z, z, 1);
        else
            mpz_cdiv_q_2exp(z, z, 1);
    }
}

void wide_shift(mpz_t z, int places, enum rounding how)
{
    if (places == 0)
        return;
    mpz_t power;
    mpz_init(power);
    mpz_ui_pow_ui(power, 10, (unsigned long)abs(places));
    if (places > 0)
        mpz_mul(z, z, power);
    else
        wide_divide(z, power, how);
    mpz_clear(power);
}

struct leading wide_leading(struct value v)
{
    if (numeric_sign(v) == 0)
        return (struct leading){0};
    char room[NUMERIC_ROOM];
    struct slice digits = numeric_digits(v, room);
    int magnitude = (int)digits.size - v.scale - 1;
    struct leading first = {.weight = (magnitude >= 0 ? magnitude : magnitude - 3) / 4};
    for (int i = 0; i <= magnitude - first.weight * 4; i++)
        first.digit = first.digit * 10 + ((size_t)i < digits.size ? digits.data[i] - '0' : 0);
    return first;
}

int wide_scale(int magnitude, int least)
{
    int scale = MAX(NUMERIC_SIGNIFICANT - magnitude, least);
    return MIN(scale, NUMERIC_INEXACT_SCALE);
}
