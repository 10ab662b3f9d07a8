/* What the catalog says of a sink's table, joined with the sink's options. Never changed once it
 * is read, so the loop and a job may share one. */
#ifndef ETL_OPERATORS_POSTGRES_TABLE_H
#define ETL_OPERATORS_POSTGRES_TABLE_H

#include "base/map.h"
#include "operators/postgres/connection.h"

#include <jansson.h>

struct column {
    char *name;
    char *quoted, *type; /* as SQL, written by the server */
    const char *path;    /* from `columns`; or NULL for the field of its name */
    bool has_default;
    bool is_generated; /* takes no value */
    bool is_fixed;     /* takes a value only in a new row */
    bool is_array;
    bool is_json;      /* or its elements are */
    bool has_no_blank; /* "" is no value of its type, and stands for null */
    bool is_key;       /* of `upsert` */
};

struct table {
    char *quoted, *schema; /* as SQL, written by the server */
    struct column *columns;
    size_t count;
    struct map fields; /* by name, an int: the index of its column, or -1 if it is used otherwise */
    bool upserts;
    bool in_place; /* an upsert tries an UPDATE first, and no row is merged with a later one */
    bool takes_copy;
    bool has_ledger;
    bool refers_to_itself;   /* by a foreign key, so that one row's change may affect others */
    const char *delete_when; /* or NULL */
    struct buf facts;        /* the same for two readings if nothing has changed */
};

/* `options` is the sink's map, and is borrowed. A lookup adds `in_place`, and as `mark` a field
 * that is for no column. */
struct table *table_read(struct pg *pg, const json_t *options, struct error *err);
void table_free(struct table *t);

#endif
