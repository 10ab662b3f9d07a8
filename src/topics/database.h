/* The SQLite file under a store: its schema, its format and its settings. For the store's own
 * files only. */
#ifndef ETL_TOPICS_DATABASE_H
#define ETL_TOPICS_DATABASE_H

#include "topics/statement.h"
#include "topics/store.h"

#include <sqlite3.h>

/* A database begins in format 1, and takes this one when SPACE_KEYS is first written with room on
 * the disk for the move. */
#define LAYERED_FORMAT 2

struct database {
    sqlite3 *handle;
    char *path; /* its own */
    sqlite3_stmt *prepared[STATEMENT_COUNT];
    bool failed; /* a statement has */
};

/* Set the path first. Close it even if opening fails. */
MUST_CHECK bool database_open(struct database *d, enum store_mode mode, struct error *err);
MUST_CHECK bool database_open_scratch(struct database *d, struct error *err);
void database_close(struct database *d);

/* Within a write: makes the tables of LAYERED_FORMAT. */
MUST_CHECK bool database_add_layers(struct database *d, struct error *err);
MUST_CHECK bool database_execute(struct database *d, const char *sql, struct error *err);
/* Sets the message to why the last call on the handle failed, and returns false. */
bool database_fail(const struct database *d, struct error *err);

#endif
