/* From the text of PostgreSQL's SELECT to a plan. Tables have no declared columns: any name is a
 * field, spelled as it is written. */
#ifndef ETL_SQL_PARSE_H
#define ETL_SQL_PARSE_H

#include "sql/plan.h"

enum {
    LONGEST_SQL = 65536
};

/* A value that tables have beside their fields. */
struct extra {
    const char *name;
    enum type type;
    bool is_call;    /* it is written NAME() */
    bool is_uniform; /* only a table in a function has it, and it is the same in all rows of a run;
                        so without its table's name it is a parameter */
};

/* What a statement may name. */
struct sql_catalog {
    const char *const *tables;    /* ends with NULL. NULL itself lets any name through */
    const char *const *functions; /* whose first argument is a table; in lower case, likewise */
    const struct extra *extras;
    size_t extra_count;
};

/* What is wrong with a statement and how to mend it, and the offset in its text. */
struct sql_error {
    struct error error;
    size_t at;
    bool is_beyond; /* it may well be valid, but is not supported */
};

/* Neither the text nor the catalog need outlive the result. */
struct statement *sql_parse(const char *text, const struct sql_catalog *catalog,
                            struct sql_error *err);
/* An expression on the fields of a table that has no name, as `SELECT FROM table WHERE text`. */
struct statement *sql_parse_condition(const char *text, const struct sql_catalog *catalog,
                                      struct sql_error *err);

#endif
