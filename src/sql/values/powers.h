/* Roots, powers and logarithms of numerics, to the scale that PostgreSQL 15 gives them. The caller
 * has made sure that the arguments are finite, and within the function's domain. */
#ifndef ETL_SQL_VALUES_POWERS_H
#define ETL_SQL_VALUES_POWERS_H

#include "sql/value.h"

/* Each replaces `x` by the result. */
MUST_CHECK bool numeric_sqrt(struct value *x, struct arena *a, struct error *err);
MUST_CHECK bool numeric_sqrt_to(struct value *x, int scale, struct arena *a, struct error *err);
MUST_CHECK bool numeric_exp(struct value *x, struct arena *a, struct error *err);
MUST_CHECK bool numeric_ln(struct value *x, struct arena *a, struct error *err);
MUST_CHECK bool numeric_log(struct value *x, struct value base, struct arena *a, struct error *err);
MUST_CHECK bool numeric_power(struct value *x, struct value exponent, struct arena *a,
                              struct error *err);

#endif
