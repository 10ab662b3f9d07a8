/* What the parts of the reader of SQL share.
 *
 * A temporary table is no dataset: each state that a statement leaves it in is a query. */
#ifndef ETL_FLOW_SQL_IN_SCRIPT_H
#define ETL_FLOW_SQL_IN_SCRIPT_H
#ifdef HAVE_PG_QUERY

#include "flow/sql_in/split.h"
#include "flow/sql_in/traits.h"
#include "sql/parser/binder.h"

/* Of a field that a schema declares with a type that is not known: why it cannot be used. */
#define TRAIT_OBSTACLE "obstacle"
/* As TRAIT_COMPUTED, for a default that only the database can give. */
#define SERIAL "serial"

enum relation_kind {
    RELATION_TABLE,
    RELATION_TEMPORARY,
    RELATION_VIEW,
};

struct relation {
    enum relation_kind kind;
    struct dataset *dataset;     /* its name and its columns */
    bool is_created, is_dropped; /* by this script */
    /* A table's latest read, unless it has been written since. A temporary table's rows; NULL if it
     * has none. A view's query, as it was when it was made. */
    struct flow_step *step;
    /* A write of no rows that nothing has read after, which an INSERT may take the place of. */
    struct flow_step *emptied;
    struct relation **views; /* that read it */
    size_t view_count;
    /* A table with only some of its columns, to be written to, and the table that it is of. */
    struct relation *narrowed, *whole;
};

/* Of the views that a script drops without having made them. */
struct dropped_view {
    const char *name;
    size_t at;
    bool cascades, is_made_again;
};

struct script {
    struct flow *flow;
    struct binder *b;
    const char *dialect; /* in the dictionary */
    bool is_schema;      /* it only declares tables */
    bool has_black_box;
    struct host host;
    struct sql_splitter splitter;
    size_t at; /* of the statement */

    struct map relations;      /* by schema and name */
    struct map owners;         /* of steps that hold a relation's rows, by their address */
    struct map refreshed;      /* what queries have become, likewise */
    size_t changes;            /* counts what may have changed the rows of a view */
    struct relation *defining; /* the view whose query is being bound */
    struct dropped_view *dropped;
    size_t dropped_count;

    /* The rows that the statement before has listed for a table, and those of this one. */
    struct listing {
        struct relation *into;
        struct dataset *rows;
        size_t value_count;
    } listed, listing;
};

/* relations.c. A name's schema is NULL if it has none. */

struct table_name {
    const char *schema, *name;
    size_t at;
};

void relations_serve(struct script *s);
void relations_free(struct script *s);
struct table_name table_name_of(struct script *s, const PgQuery__RangeVar *v);
bool table_name_is_temporary(const struct script *s, struct table_name name);
/* NULL if it is not known, or has been dropped. */
struct relation *relation_find(struct script *s, struct table_name name);
/* Refuses if so. */
struct relation *relation_need(struct script *s, struct table_name name);
/* Likewise, and unless rows can be put into it. */
struct relation *relation_target(struct script *s, const PgQuery__RangeVar *v);
/* What this script knows by the name, among its temporary relations or its others; or NULL. */
struct relation *relation_own(struct script *s, struct table_name name, bool is_temporary);
/* It has no fields yet. */
struct relation *relation_add(struct script *s, struct table_name name, enum relation_kind kind,
                              bool is_temporary);
void relation_put(struct script *s, struct table_name name, bool is_temporary, struct relation *r);
struct table *relation_scan(struct script *s, struct relation *r, size_t at);
/* Makes the plan that of a view, or the rows of a temporary table. */
void relation_hold(struct script *s, struct relation *r, struct plan *plan);
/* `plan` has a column for each field, or is NULL for no rows. */
void relation_write(struct script *s, struct relation *r, struct plan *plan, enum write_mode mode);
/* The field's position; refuses, and gives `field_count`, if there is none. */
size_t relation_field(struct script *s, const struct relation *r, const char *name, size_t at);

/* dialect.c */

void dialect_serve(struct script *s);

/* drop.c */

/* Once the script is read, gives each of `dropped` to the first step that it could be in the way
 * of.
 */
void drop_place_views(struct script *s);

/* assign.c */

/* `x` as it goes into a field. */
struct expr *assign_value(struct script *s, struct expr *x, const struct dataset_field *field);
/* And then as a temporary table holds it, since no write gives it the field's very type. */
struct expr *assign_held(struct script *s, const struct relation *r, struct expr *x,
                         const struct dataset_field *field);
struct expr *assign_default(struct script *s, const struct dataset_field *field, size_t at);
/* Text, or NULL if it is absent, as a field's value. */
struct value assign_text(struct script *s, struct slice text, const struct dataset_field *field,
                         size_t at);
/* The fields that a statement names; all, if it names none. */
struct targets {
    size_t *fields;
    size_t count;
};

/* The relation to add rows to: it lacks the columns that the database is left to fill. `targets`
 * become positions in it. */
struct relation *assign_narrow(struct script *s, struct relation *r, struct targets *targets);

struct targets assign_targets(struct script *s, const struct relation *r,
                              PgQuery__Node *const *names, size_t count);
/* A row of the table for each of `left`, with `values` in the targets, and defaults elsewhere. A
 * value that is NULL is the default too. */
struct plan *assign_row(struct script *s, const struct relation *r, struct targets targets,
                        struct expr *const *values, struct plan *left);
/* Adds the rows of a PLAN_PROJECT, which is used up. */
void assign_rows(struct script *s, struct relation *r, struct targets targets, struct plan *rows);

/* insert.c: rows of constants, which one statement after another may add to. */

/* Room for one more row, to be filled at once. */
struct value *listing_add(struct script *s, struct relation *r);
/* Whether the default is a constant. */
bool listing_default(struct script *s, const struct dataset_field *field, struct value *v);
void listing_write(struct script *s);

/* The statements, in read.c, create.c, columns.c, drop.c, insert.c, change.c, copy.c, session.c */

/* A PLAN_PROJECT whose columns have the names of the result's; NULL after an error. */
struct plan *script_query(struct script *s, const PgQuery__SelectStmt *select,
                          PgQuery__Node *const *names, size_t count);
void script_show(struct script *s, struct plan *plan);
/* Its first words, as in "CREATE INDEX". */
const char *script_title(struct script *s);

typedef void statement_reader(struct script *s, node *n);
statement_reader sql_create_table, sql_create_table_as, sql_create_view, sql_alter_table, sql_drop,
    sql_insert, sql_update, sql_delete, sql_truncate, sql_copy, sql_set, sql_transaction,
    sql_leave_out, sql_create_index;
void sql_create_from(struct script *s, const PgQuery__IntoClause *into,
                     const PgQuery__SelectStmt *select, bool if_missing);
/* A line for psql or sqlite3. */
void sql_command(struct script *s, const char *line);
/* An element of CREATE TABLE: a column, a constraint or LIKE. */
void sql_declare_element(struct script *s, struct relation *r, node *n);
void sql_declare_default(struct script *s, struct dataset_field *field, node *n);

#endif
#endif
