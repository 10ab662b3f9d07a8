/* The SQLite file under a store: its schema, its format and its settings. For store.c only. */
#ifndef ETL_TOPICS_DATABASE_H
#define ETL_TOPICS_DATABASE_H

#include "topics/store.h"

#include <sqlite3.h>

struct database {
    sqlite3 *handle;
    char *path; /* its own */
};

/* Set the path first. Close it even if opening fails, after its statements. */
MUST_CHECK bool database_open(struct database *d, enum store_mode mode, struct error *err);
MUST_CHECK bool database_open_scratch(struct database *d, struct error *err);
void database_close(struct database *d);

MUST_CHECK bool database_execute(struct database *d, const char *sql, struct error *err);
/* Sets the message to why the last call on the handle failed, and returns false. */
bool database_fail(const struct database *d, struct error *err);

#endif
