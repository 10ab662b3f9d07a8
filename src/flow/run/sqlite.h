/* The parts of the SQLite driver. A plain connection holds values as other programs expect them. A
 * hosted one holds them exactly, and has etlctl's functions: see SQL_HOSTED in sql_out.h. */
#ifndef ETL_FLOW_RUN_SQLITE_H
#define ETL_FLOW_RUN_SQLITE_H

#include "flow/run/database.h"

#include <sqlite3.h>

struct sqlite {
    struct flow_db base;
    sqlite3 *handle;
    char *made; /* the path of a file that did not exist, or NULL */

    struct arena kept; /* what the functions need, until it is closed */
    size_t function_count;
    struct calling calling; /* with these two */
    struct arena scratch;
    struct error failure;
};

/* A value in one of SQLite's storage classes. */
struct stored {
    int kind; /* SQLITE_NULL, SQLITE_INTEGER, SQLITE_FLOAT or SQLITE_TEXT */
    int64_t integer;
    double real;
    struct slice text;
};

/* Results may point into their arguments and into the arena. */
MUST_CHECK bool hosted_encode(struct value v, enum type type, struct arena *a, struct stored *out,
                              struct error *err);
struct value hosted_decode(sqlite3_value *in, struct declared_type type);
MUST_CHECK bool plain_encode(struct value v, enum type type, struct arena *a, struct stored *out,
                             struct error *err);
MUST_CHECK bool plain_decode(sqlite3_value *in, struct declared_type type, struct arena *a,
                             struct value *v, struct error *err);

/* These add to a new connection, and give SQLite's status. */
int hosted_add_collation(struct sqlite *db);
int hosted_add_only(struct sqlite *db);
int hosted_add_elements(struct sqlite *db);

/* The members of sql_host. If SQLite refuses a function, so it does the statement. */
const char *hosted_constant(void *context, struct value v);
const char *hosted_function(void *context, const struct expr *x, const enum type *types,
                            size_t count);
const char *hosted_aggregate(void *context, const struct summary *s, bool is_window);

const char *hosted_new_name(struct sqlite *db);
/* Ends a call with `v`, or if that is NULL with the connection's `failure`. */
void hosted_return(struct sqlite *db, sqlite3_context *call, const struct value *v, enum type type,
                   size_t at);

bool sqlite_describe(struct flow_db *base, struct flow *f, const char *schema, const char *name,
                     struct dataset **table, struct error *err);

#endif
