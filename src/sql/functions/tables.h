/* The tables that function.c searches. */
#ifndef ETL_SQL_FUNCTIONS_TABLES_H
#define ETL_SQL_FUNCTIONS_TABLES_H

#include "sql/function.h"

/* The heads of what the tables point to. Few need all their parameters. */
#define SPARE __attribute__((unused))
#define FUNCTION_BODY(name)                                                                        \
    bool name(SPARE struct calling *c, SPARE struct value *args, SPARE size_t count,               \
              struct value *result)
#define AGGREGATE_ADD(name)                                                                        \
    bool name(SPARE struct calling *c, void *state, SPARE struct arena *kept,                      \
              SPARE struct value *args)
#define AGGREGATE_FINISH(name)                                                                     \
    bool name(SPARE struct calling *c, const void *state, struct value *result)

extern const struct function operator_functions[];
extern const struct function mathematical_functions[];
extern const struct function string_functions[];
extern const struct function like_functions[];
extern const struct function matching_functions[];
extern const struct function json_functions[];
extern const struct function date_functions[];
extern const struct function format_functions[];
extern const struct function kettle_functions[];

extern const struct aggregate common_aggregates[];
extern const struct aggregate number_aggregates[];

#endif
