/* connection.h in a build without libpq. No connection can be made, so none is ever used. */
#include "operators/postgres/connection.h"

#ifndef HAVE_LIBPQ

#pragma GCC diagnostic ignored "-Wunused-parameter"

bool pg_check(const char *url, struct error *err)
{
    return error_set(err, "this etlctl was built without PostgreSQL; install libpq-dev, then "
                          "configure and build it again");
}

struct pg *pg_new(const char *url, const char *stage, struct error *err)
{
    pg_check(url, err);
    return NULL;
}

/* clang-format off */
void pg_free(struct pg *pg) {}
void pg_interrupt(struct pg *pg, bool on) {}
bool pg_connect(struct pg *pg, struct error *err) { return pg_check(NULL, err); }
bool pg_is_connected(const struct pg *pg) { return false; }
void pg_disconnect(struct pg *pg) {}
const char *pg_state(const struct pg *pg) { return ""; }
bool pg_run(struct pg *pg, const char *sql, struct pg_params params, struct error *err) { return false; }
bool pg_copy(struct pg *pg, const char *sql, struct slice data, struct error *err) { return false; }
bool pg_start(struct pg *pg, const char *sql, struct pg_params params, struct error *err) { return false; }
int pg_next(struct pg *pg, struct error *err) { return -1; }
bool pg_has_next(struct pg *pg) { return true; }
int pg_columns(const struct pg *pg) { return 0; }
const char *pg_column_name(const struct pg *pg, int column) { return ""; }
unsigned pg_column_type(const struct pg *pg, int column) { return 0; }
struct slice pg_value(const struct pg *pg, int column) { return SLICE_NONE; }
/* clang-format on */

#endif
