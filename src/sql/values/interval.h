/* Values of TYPE_INTERVAL. */
#ifndef ETL_SQL_VALUES_INTERVAL_H
#define ETL_SQL_VALUES_INTERVAL_H

#include "sql/values/civil.h"

static inline struct interval interval_of(struct value v)
{
    struct interval span;
    memcpy(&span, v.bytes, sizeof span);
    return span;
}

static inline struct value interval_value(struct interval span, struct arena *a)
{
    return value_keep(value_over(TYPE_INTERVAL, (struct slice){(char *)&span, sizeof span}), a);
}

/* Adds `times` times `part`. These three give false if the result is out of range. */
MUST_CHECK bool interval_add(struct interval *sum, struct interval part, int64_t times);
/* `op` is * or /. Fractions of months and days go to the smaller parts. */
MUST_CHECK bool interval_scale(struct interval *span, char op, double by);
/* Also gives false for what is no interval. The text is trimmed. */
MUST_CHECK bool interval_parse(struct slice text, struct interval *span);
/* Sets the error for that. */
bool interval_overflow(struct error *err);

void interval_print(struct buf *out, struct interval span);
/* As 01:02:03, with a fraction if there is one. */
void interval_print_clock(struct buf *out, uint64_t microseconds);

#endif
