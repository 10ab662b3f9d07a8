/* The queries of a `sql` stage, and the programs that run them.
 *
 * A lineup never changes. Adding or removing a query makes a new one, and a window that is being
 * evaluated keeps the old until it is done, so no change makes the others begin again. Only the
 * stage's own thread holds and releases. */
#ifndef ETL_OPERATORS_SQL_LINEUP_H
#define ETL_OPERATORS_SQL_LINEUP_H

#include "operators/sql/query.h"
#include "sql/program.h"

#include <stdatomic.h>

/* Where a query's rows go. */
struct target {
    const char *name;   /* that of the stage, for its main output */
    const char *stream; /* NULL unless it is ad hoc */
    bool is_main;
};

struct tenant {
    struct target target;
    struct query *query;
    struct buf signature;
    int64_t begins, ends; /* see registry.h */
    bool from_start;

    int output;
    struct buf label;
    int64_t given, failed; /* records, since the stage started */
    atomic_bool is_gone;   /* its work may be given up */
    int holders;
};

/* Copies the target's names, and takes over the query. */
struct tenant *tenant_new(struct target target, struct query *q);
void tenant_release(struct tenant *m);

struct lineup {
    struct tenant **tenants; /* with one signature; those of the topology file first */
    size_t count, standing;  /* how many, and how many of the file */
    const struct statement **statements;
    struct program *program;
    int holders;
};

struct lineup *lineup_new(struct tenant *const *tenants, size_t count,
                          struct program_limits limits);
struct lineup *lineup_hold(struct lineup *l);
/* Takes NULL. */
void lineup_release(struct lineup *l);

#endif
