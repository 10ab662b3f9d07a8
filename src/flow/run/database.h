/* A connection to SQLite or PostgreSQL that takes and gives values. It is in one transaction from
 * the start, which is rolled back unless it is committed. No message shows a password. */
#ifndef ETL_FLOW_RUN_DATABASE_H
#define ETL_FLOW_RUN_DATABASE_H

#include "flow/run/source.h"
#include "flow/sql_out/sql_out.h"

struct flow_db;

enum answer {
    ANSWER_FAILED,
    ANSWER_NONE, /* the statement is not one that gives rows */
    ANSWER_ROWS,
};

struct flow_db_driver {
    /* One statement. Its rows have the types of the fields of `shape`, whose modifiers are not
     * applied. If `shape` is NULL, they are passed over. */
    enum answer (*ask)(struct flow_db *db, const char *sql, const struct dataset *shape,
                       row_taker *take, void *context, struct error *err);
    /* `target` is a table and its columns in parentheses. On PostgreSQL the rows must come from
     * elsewhere. */
    bool (*insert)(struct flow_db *db, const char *target, struct row_source rows,
                   struct error *err);
    /* Sets `*table` to NULL if there is no such table or view. A view has the trait "view", a table
     * whose rows cannot be deleted without effects elsewhere has "watched", and a
     * field of a type that flows lack is text with the trait "database type". See also
     * dataset_disturbs() and flow_db_default(). */
    bool (*describe)(struct flow_db *db, struct flow *f, const char *schema, const char *name,
                     struct dataset **table, struct error *err);
    void (*close)(struct flow_db *db);
};

struct flow_db {
    const struct flow_db_driver *driver;
    enum sql_dialect dialect;
    struct sql_host
        host;         /* for SQL_HOSTED; it has no `relation`, and its context is the database */
    void *user;       /* for whoever adds that */
    size_t failed_at; /* the place of the expression that last failed, if that is known */
    size_t named;     /* how many temporary tables have got names */
};

/* What --db names. A missing SQLite file is made if `writes`, and kept if anything is committed. */
struct flow_db *flow_db_open(const char *url, bool writes, struct error *err);
/* The file that such a URL names, if it is SQLite's. */
const char *flow_db_sqlite_path(const char *url);
/* An empty one on disk that leaves nothing behind, of SQL_HOSTED or SQL_SQLITE. */
struct flow_db *flow_db_private(enum sql_dialect dialect, struct error *err);
/* Takes NULL. */
void flow_db_close(struct flow_db *db);

MUST_CHECK bool flow_db_run(struct flow_db *db, const char *sql, struct error *err);
struct row_source flow_db_rows(struct flow_db *db, const char *sql, const struct dataset *shape);
/* Inserts into the columns that are named as the fields of `rows`. Rows that come from the same
 * database do not leave it. */
MUST_CHECK bool flow_db_fill(struct flow_db *db, struct flow *f, const char *table,
                             struct row_source rows, struct error *err);
/* Makes a table with no constraints. */
MUST_CHECK bool flow_db_create(struct flow_db *db, struct flow *f, bool is_temporary,
                               const char *table, const struct dataset *shape, struct error *err);
/* A SELECT of the columns of a table that are named as the fields of `shape`. */
const char *flow_db_select(struct flow_db *db, struct flow *f, const char *table,
                           const struct dataset *shape);
/* Those names, with commas between them. */
const char *flow_db_columns(struct flow_db *db, struct flow *f, const struct dataset *shape);

/* For the drivers: a type as a database's catalog spells it, in any case. */
bool flow_db_type(const char *spelling, struct declared_type *type);
/* Gives a field the default that a catalog has for it: a constant, or else BY_DATABASE. `sql` may
 * be NULL. */
void flow_db_default(struct flow *f, struct dataset_field *field, const char *sql);

/* For database.c. */
struct flow_db *flow_db_open_sqlite(const char *path, bool writes, struct error *err);
struct flow_db *flow_db_open_postgres(const char *url, struct error *err);
/* Also after a commit. */
MUST_CHECK bool flow_db_begin_postgres(struct flow_db *db, struct error *err);

#endif
