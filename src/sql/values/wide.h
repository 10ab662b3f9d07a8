/* Finite numerics as GMP's integers, for the files that compute with them. An mpz_t never outlives
 * the call that made it. */
#ifndef ETL_SQL_VALUES_WIDE_H
#define ETL_SQL_VALUES_WIDE_H

#include "sql/values/numeric.h"

#include <gmp.h>

/* Initializes `z` to the digits of `v`, with `zeros` more after them. */
void wide_init(mpz_t z, struct value v, int zeros);
/* Makes `z` / 10^`scale`, and clears `z` even if that fails. */
MUST_CHECK bool wide_finish(mpz_t z, int scale, struct arena *a, struct value *result,
                            struct error *err);

/* Multiplies by 10^`places`, which may be negative. */
void wide_shift(mpz_t z, int places, enum rounding how);
void wide_divide(mpz_t z, const mpz_t divisor, enum rounding how);

/* PostgreSQL chooses scales by the first digit in base 10000, and by the power of 10000 that it
 * stands for. Both are 0 for 0. */
struct leading {
    int weight, digit;
};

struct leading wide_leading(struct value v);
/* The scale of an inexact result that is near 10^`magnitude`, and whose arguments have `least`. */
int wide_scale(int magnitude, int least);

#endif
