/* Dates, times, timestamps and intervals, for the casts, the printing and the operators.
 * Dates and timestamps lie in the years 1 to 9999, which RFC 3339 can write. */
#ifndef ETL_SQL_VALUES_CALENDAR_H
#define ETL_SQL_VALUES_CALENDAR_H

#include "sql/values/civil.h"

/* `to` is one of these types; `v` is of any, and not NULL. */
MUST_CHECK bool calendar_cast(struct value *v, struct declared_type to, struct arena *a,
                              struct error *err);
void calendar_add_text(struct buf *out, struct value v);
/* With its quotes. */
void calendar_add_json(struct buf *out, struct value v);
/* `op` is one of + - * / %. At least one value is of these types, and neither is NULL. */
MUST_CHECK bool calendar_operate(char op, struct value x, struct value y, struct arena *a,
                                 struct value *result, struct error *err);

/* Of a date or a timestamp: microseconds since 1970. */
static inline int64_t calendar_instant(struct value v)
{
    return v.type == TYPE_DATE ? v.integer * ONE_DAY : v.integer;
}

/* Makes a date or a timestamp of microseconds since 1970, unless they are out of range. */
MUST_CHECK bool calendar_make(enum type type, int64_t instant, struct value *result,
                              struct error *err);

#endif
