/* The statements that the `postgres` source builds around a user's query. */
#ifndef ETL_OPERATORS_POSTGRES_SOURCE_STATEMENT_H
#define ETL_OPERATORS_POSTGRES_SOURCE_STATEMENT_H

#include "operators/postgres/connection.h"

#include <jansson.h>

/* Appends one that does not run the query, and gives one row of nulls with its columns. */
void statement_describe(struct buf *sql, struct slice query);

enum {
    COLUMN_JSON,
    COLUMN_FULL_SIZE, /* null unless the JSON is only a head */
    COLUMN_MARK,      /* as in `struct row` */
};

/* Appends one that gives the columns above. `described` is at the row of statement_describe().
 * Fails if the query's columns do not fit the stage's options. */
MUST_CHECK bool statement_select(struct buf *sql, struct slice query, const struct pg *described,
                                 const json_t *options, struct error *err);

#endif
