/* Values of TYPE_FLOAT. The `scale` of one is 1 if it has single precision, as a `real` does. */
#ifndef ETL_SQL_VALUES_REAL_H
#define ETL_SQL_VALUES_REAL_H

#include "sql/value.h"

static inline struct value value_real(double x)
{
    return (struct value){.type = TYPE_FLOAT, .real = x};
}

static inline bool real_is_single(struct value v)
{
    return v.scale != 0;
}

static inline struct value real_single(float x)
{
    return (struct value){.type = TYPE_FLOAT, .scale = 1, .real = x};
}

/* The fewest digits that are read back as the same number. */
void real_print(struct buf *out, struct value v);

/* Makes a result, unless it has become infinite or 0 where the exact one may not be so. */
MUST_CHECK bool real_result(double x, bool may_be_infinite, bool may_be_zero, struct value *result,
                            struct error *err);
/* `op` is one of + - * / %. */
MUST_CHECK bool real_operate(char op, struct value x, struct value y, struct value *result,
                             struct error *err);

#endif
