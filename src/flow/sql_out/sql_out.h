/* Writes plans as SQL, for those who run them. Whole flows are written by the `write` of
 * postgres_language and sqlite_language. Text is in the binder's arena; errors are the binder's. */
#ifndef ETL_FLOW_SQL_OUT_SQL_OUT_H
#define ETL_FLOW_SQL_OUT_SQL_OUT_H

#include "flow/flow.h"

enum sql_dialect {
    SQL_POSTGRES,
    SQL_SQLITE,
    /* SQLite in a connection to which a host has added functions, so that results are exactly
     * PostgreSQL's. The host encodes the values. Booleans are 0 and 1, and whole numbers and text
     * are SQLite's own. SQLite itself compares, sorts and groups: by HOSTED_COLLATION for the types
     * of sql_needs_collation(), which are thus held as text, and as they are for the others. */
    SQL_HOSTED,
};

#define HOSTED_COLLATION "etl"

static inline bool sql_needs_collation(enum type type)
{
    return type == TYPE_NUMERIC || type == TYPE_INTERVAL || type == TYPE_JSON;
}

/* What it gives is copied at once. */
struct sql_host {
    void *context;
    /* The quoted name of a relation that has a step's rows, in columns named as by
     * sql_column_names(). A read's keeps their order in its rowid or ctid. If this is NULL or gives
     * NULL, a query is written into the statement, as are the rows that a flow lists, and a table
     * goes by its own names. */
    const char *(*relation)(void *context, const struct flow_step *s);

    /* The rest is for SQL_HOSTED. */

    /* A value that is not NULL, as an expression. */
    const char *(*constant)(void *context, struct value v);
    /* The name of a function that computes `x` by evaluate(). Its only leaves are constants and
     * columns, and the column with the number i is argument i. It has 100 arguments at most. `x`
     * lives as long as the flow. */
    const char *(*function)(void *context, const struct expr *x, const enum type *types,
                            size_t count);
    /* The name of an aggregate that computes `s`, and that may have OVER if `is_window`. It is
     * given the arguments of `s` and then the keys of its order, and sees to that order and to
     * DISTINCT itself; FILTER is SQLite's. It is not asked for the functions that only OVER has,
     * nor for a count without DISTINCT. */
    const char *(*aggregate)(void *context, const struct summary *s, bool is_window);
};

/* Beside those, a host has these two:
 *
 *   HOSTED_ONLY(x)               an aggregate: its one row's x, NULL for no row, else an error
 *   HOSTED_ELEMENTS(json, type)  a table function: the elements of an array, in its column `value`,
 *                                as PLAN_UNNEST gives them for a column of that `enum type` */
#define HOSTED_ONLY "etl_only"
#define HOSTED_ELEMENTS "etl_elements"

/* A SELECT of the plan's columns, in their order, with no semicolon. It keeps the order that a
 * write would. The plan stays as it is. For both kinds of SQLite, flow_lower() must have been given
 * LACKS_BAG_OPERATIONS. `host` may be NULL, save for SQL_HOSTED. NULL if the flow is refused. */
const char *sql_select(struct flow *f, enum sql_dialect dialect, const struct sql_host *host,
                       const struct plan *plan);

/* The UPDATE or DELETE that does what a write does, which then changes the table itself, whatever
 * the host has for its read. NULL if there is none, or if the flow is refused. Not for SQL_HOSTED.
 */
const char *sql_change(struct flow *f, enum sql_dialect dialect, const struct sql_host *host,
                       const struct flow_step *write);

/* If a write is an UPDATE, whether it sets each field; else NULL. */
const bool *sql_fields_set(struct flow *f, const struct flow_step *write);

/* The statement that removes the rows which a write replaces; NULL if that of the step before has
 * done so. None of these three is for SQL_HOSTED. */
const char *sql_emptying(struct flow *f, enum sql_dialect dialect, const struct flow_step *write);
const char *sql_dropping(struct flow *f, enum sql_dialect dialect, const struct flow_step *drop,
                         bool may_lack);
/* That which drops the views that must go before a step, with or without CASCADE; or NULL. */
const char *sql_dropping_views(struct flow *f, enum sql_dialect dialect, const struct flow_step *s,
                               bool cascading);

/* For where SQL_HOSTED makes text of JSON. */
void sql_note_json(struct flow *f, size_t at);

/* A name, in quotes if it needs them. */
const char *sql_name(struct flow *f, enum sql_dialect dialect, const char *name);
/* With its schema, if it has one. */
const char *sql_table_name(struct flow *f, enum sql_dialect dialect, const struct dataset *table);
/* A name for each of the step's columns, quoted: its own, unless the engine would cut that. */
const char **sql_column_names(struct flow *f, enum sql_dialect dialect, const struct flow_step *s);
/* Likewise for the fields of a dataset; a name that is there twice gets a number. */
const char **sql_field_names(struct flow *f, enum sql_dialect dialect, const struct dataset *d);
/* What follows a column's name in CREATE TABLE. For SQL_HOSTED, at most a collation. */
const char *sql_column_type(struct flow *f, enum sql_dialect dialect, struct declared_type type);
/* The columns and constraints of CREATE TABLE, with their parentheses. Not for SQL_HOSTED. */
const char *sql_table_definition(struct flow *f, enum sql_dialect dialect, const struct dataset *d);

#endif
