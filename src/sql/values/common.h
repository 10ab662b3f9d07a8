/* What the types have in common, for operators and aggregates that take several. */
#ifndef ETL_SQL_VALUES_COMMON_H
#define ETL_SQL_VALUES_COMMON_H

#include "sql/value.h"

static inline bool is_exact(struct value v)
{
    return v.type == TYPE_INTEGER || v.type == TYPE_NUMERIC;
}

static inline bool is_number(struct value v)
{
    return is_exact(v) || v.type == TYPE_FLOAT;
}

static inline bool type_is_temporal(enum type type)
{
    return type >= TYPE_DATE && type <= TYPE_INTERVAL;
}

/* Whether it is a date or a timestamp. */
static inline bool is_instant(struct value v)
{
    return v.type == TYPE_DATE || v.type == TYPE_TIMESTAMP || v.type == TYPE_TIMESTAMPTZ;
}

/* Text without the white space around it, which PostgreSQL allows in any other type. */
struct slice text_trimmed(struct value text);
/* Reads trimmed text. Gives 1 or 0; or -1 if it is neither true nor false. */
int text_truth(struct slice text);

/* Reads text, or a JSON number, as an integer or else as numeric. Fails for all but numbers. */
MUST_CHECK bool value_as_number(struct value *v, struct arena *a, struct error *err);
/* Brings two values, neither of them NULL, to one type. */
MUST_CHECK bool value_unify(struct value *x, struct value *y, struct arena *a, struct error *err);

/* `op` is one of + - * / %, and neither value is NULL. */
MUST_CHECK bool value_operate(char op, struct value x, struct value y, struct arena *a,
                              struct value *result, struct error *err);

/* Moves what has been built in `b` to the arena. */
struct value value_from_buf(enum type type, struct buf *b, struct arena *a);

#endif
