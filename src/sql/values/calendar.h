/* Dates, times, timestamps and intervals, for the casts, the printing and the operators. */
#ifndef ETL_SQL_VALUES_CALENDAR_H
#define ETL_SQL_VALUES_CALENDAR_H

#include "sql/value.h"

/* `to` is one of these types; `v` is of any, and not NULL. */
MUST_CHECK bool calendar_cast(struct value *v, struct declared_type to, struct arena *a,
                              struct error *err);
void calendar_add_text(struct buf *out, struct value v);
/* With its quotes. */
void calendar_add_json(struct buf *out, struct value v);
/* `op` is one of + - * / %. At least one value is of these types, and neither is NULL. */
MUST_CHECK bool calendar_operate(char op, struct value x, struct value y, struct arena *a,
                                 struct value *result, struct error *err);

#endif
