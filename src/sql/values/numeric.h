/* Exact decimals, with the limits of PostgreSQL's numeric and the scales that it gives to results.
 *
 * A number is its digits, as a whole number, and its scale. The digits are in `integer` if they
 * fit, and else in `bytes`: as text with any sign before it and a NUL after. "NaN", "Infinity" and
 * "-Infinity" are held as such text too. Every function here also takes a TYPE_INTEGER. */
#ifndef ETL_SQL_VALUES_NUMERIC_H
#define ETL_SQL_VALUES_NUMERIC_H

#include "sql/value.h"

enum {
    NUMERIC_MOST_WHOLE = 131072, /* digits before the point */
    NUMERIC_MOST_SCALE = 16383,
    /* Results that cannot be exact get about the first of these in digits, and at most the second
     * in scale. */
    NUMERIC_SIGNIFICANT = 16,
    NUMERIC_INEXACT_SCALE = 1000,
};

enum rounding {
    ROUND_NEAREST, /* halves away from 0 */
    ROUND_TO_ZERO,
    ROUND_DOWN,
    ROUND_UP,
};

static inline struct value numeric_of(int64_t digits, int scale)
{
    return (struct value){.type = TYPE_NUMERIC, .scale = (int16_t)scale, .integer = digits};
}

static inline bool numeric_is_finite(struct value v)
{
    return v.size == 0 || v.bytes[1] <= '9';
}

static inline bool numeric_is_nan(struct value v)
{
    return v.size > 0 && v.bytes[0] == 'N';
}

/* -1, 0 or 1; and 1 for NaN. */
static inline int numeric_sign(struct value v)
{
    if (v.size > 0)
        return v.bytes[0] == '-' ? -1 : 1;
    return (v.integer > 0) - (v.integer < 0);
}

/* `x` is NaN or infinite. */
struct value numeric_unbounded(double x);

/* Reads a number with no white space around it: as TYPE_INTEGER if it is only digits and fits.
 * Gives 1; 0 if it is no number; or -1 if it is beyond the limits. */
int numeric_parse(struct slice text, struct arena *a, struct value *v);
void numeric_print(struct buf *out, struct value v);
/* The nearest double, which is infinite or 0 for what is out of range. */
double numeric_to_double(struct value v);
/* Sets the error for a result beyond the limits. */
bool numeric_overflow(struct error *err);

enum {
    NUMERIC_ROOM = 20
};

/* The digits of a finite number, without a sign. They may be put in `room`. */
struct slice numeric_digits(struct value v, char room[NUMERIC_ROOM]);

/* NaN equals itself, and is above all else. */
int numeric_compare(struct value x, struct value y);

/* `op` is one of + - * / %, or 'd' for the whole part of the quotient. */
MUST_CHECK bool numeric_operate(char op, struct value x, struct value y, struct arena *a,
                                struct value *result, struct error *err);
/* A negative scale rounds to tens, hundreds and so on. */
MUST_CHECK bool numeric_round(struct value *v, int64_t scale, enum rounding how, struct arena *a,
                              struct error *err);

#endif
