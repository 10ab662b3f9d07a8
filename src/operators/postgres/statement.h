/* The SQL that writes rows of one shape. All names in it are as the server quoted them. */
#ifndef ETL_OPERATORS_POSTGRES_STATEMENT_H
#define ETL_OPERATORS_POSTGRES_STATEMENT_H

#include "operators/postgres/batch.h"
#include "operators/postgres/table.h"

/* Appends a COPY if the table takes that, or else a statement whose $1 is an array of the rows. */
void statement_write(struct buf *sql, const struct table *t, const struct shape *shape);

#endif
