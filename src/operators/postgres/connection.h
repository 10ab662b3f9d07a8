/* One connection to PostgreSQL. Its calls wait for the server, so they are made in a job of
 * worker.h, never on the stage's loop. Only pg_interrupt() may be called beside another.
 *
 * Text is UTF-8. A statement is one statement, and its parameters are text, or NULL for null. The
 * server's notices go to the log. No message shows a password. */
#ifndef ETL_OPERATORS_POSTGRES_CONNECTION_H
#define ETL_OPERATORS_POSTGRES_CONNECTION_H

#include "base/buf.h"
#include "base/error.h"

struct pg;

/* Whether this build and this machine have libpq, and it can read `url`, which may be NULL. */
bool pg_check(const char *url, struct error *err);

/* Does not connect yet. Both strings are borrowed. */
struct pg *pg_new(const char *url, const char *stage, struct error *err);
void pg_free(struct pg *pg);

/* Makes every wait fail, now and until it is called with false. A call that fails for this reason
 * has cancelled its statement and disconnected. */
void pg_interrupt(struct pg *pg, bool on);

/* Does nothing if the connection is up. One that the server has closed since its last use is made
 * anew. A call that finds the connection lost disconnects. */
MUST_CHECK bool pg_connect(struct pg *pg, struct error *err);
bool pg_is_connected(const struct pg *pg);
/* Cancels a statement that is under way. The server rolls back an open transaction. */
void pg_disconnect(struct pg *pg);

/* The SQLSTATE of the last statement's failure; "" if the server gave none. */
const char *pg_state(const struct pg *pg);

struct pg_params {
    const char *const *values;
    int count;
    const unsigned *types; /* OIDs; the server infers those that are 0, or all if this is NULL */
};

#define PG_NO_PARAMS ((struct pg_params){0})
#define PG_PARAMS(...)                                                                             \
    ((struct pg_params){(const char *const[]){__VA_ARGS__},                                        \
                        (int)COUNT_OF(((const char *const[]){__VA_ARGS__})), NULL})

/* Runs a statement and passes over its rows. */
MUST_CHECK bool pg_run(struct pg *pg, const char *sql, struct pg_params params, struct error *err);
/* Runs a COPY ... FROM STDIN with this data. */
MUST_CHECK bool pg_copy(struct pg *pg, const char *sql, struct slice data, struct error *err);

/* Begins a statement whose rows are then read one at a time, so that memory holds only one. Call
 * pg_next() until it gives 0 or -1, or else disconnect. */
MUST_CHECK bool pg_start(struct pg *pg, const char *sql, struct pg_params params,
                         struct error *err);
/* 1 for a row, 0 after the last, -1 on failure. */
MUST_CHECK int pg_next(struct pg *pg, struct error *err);
/* After the last: whether the statement is one that gives rows, even if it gave none. */
bool pg_gave_result(const struct pg *pg);
/* Whether pg_next() would not have to wait for the server. */
bool pg_has_next(struct pg *pg);

/* Of the row that pg_next() gave, and good until the next call of that. */
int pg_columns(const struct pg *pg);
const char *pg_column_name(const struct pg *pg, int column);
unsigned pg_column_type(const struct pg *pg, int column); /* an OID */
/* Text with a NUL after it; absent for null. */
struct slice pg_value(const struct pg *pg, int column);

#endif
