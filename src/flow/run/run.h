/* Runs a flow, step by step, in a database. Reads load rows into temporary tables; a query is
 * stored too if it is shared, and else becomes part of the statement that uses it. */
#ifndef ETL_FLOW_RUN_RUN_H
#define ETL_FLOW_RUN_RUN_H

#include "flow/run/database.h"
#include "flow/run/drafts.h"

/* Runs it for good: on the PostgreSQL that `db` is, or else on a private SQLite, with the tables of
 * `db` if that is not NULL. Results are printed. If it fails, no file and no table has changed. */
bool flow_run(struct flow *f, struct flow_db *db);

/* A table of the flow that is kept in the database where the queries run. */
struct held_table {
    const struct dataset *dataset;
    const char *relation; /* NULL once it is dropped */
    bool is_borrowed;     /* so it is copied before it is changed */
    size_t filled_at;     /* the place of the last write of rows, or 0 */
};

struct runner {
    struct flow *flow;
    struct flow_db *work;   /* runs the queries */
    struct flow_db *tables; /* the user's, which may be `work`. If NULL, all tables are held */
    struct drafts drafts;
    struct held_table *held;
    size_t held_count;

    /* Sees each write and each drop first. It must take the rows of a result; if it takes others,
     * it leaves a new source of them. `rows` is NULL for a drop. */
    bool (*watch)(void *context, const struct flow_step *s, struct row_source *rows,
                  struct error *err);
    void *context;

    struct map states; /* by the address of a step */
};

/* Runs the steps, and commits and publishes nothing. Errors are the flow's. */
bool runner_go(struct runner *r);
/* Discards its drafts. Its tables go with the database. */
void runner_free(struct runner *r);

/* The rows of a read's dataset where they are outside the run: in files, or in the user's table.
 * `inner` must last as long as `rows`. */
MUST_CHECK bool runner_source(struct runner *r, const struct dataset *d, struct row_source *inner,
                              struct row_source *rows, struct error *err);
/* Stores rows in a new temporary table, and gives its name; or NULL. */
const char *runner_store(struct runner *r, struct row_source rows, struct error *err);

/* The rest is for the files of the runner. */

struct step_state {
    const char *relation; /* that has its rows; NULL if it is written into statements */
    size_t uses, depth;   /* of queries that are written into each other, up to this one */
    bool is_sorted, is_order_seen;
    bool *is_used; /* for each column */
};

struct step_state *runner_state(struct runner *r, const struct flow_step *s);
/* A dataset with a field for each of the step's columns. */
struct dataset *runner_shape(struct runner *r, const struct flow_step *s);
const char *runner_new_relation(struct runner *r);

MUST_CHECK bool runner_read_table(struct runner *r, size_t position, struct error *err);

MUST_CHECK bool runner_write_table(struct runner *r, const struct flow_step *s,
                                   struct row_source rows, struct error *err);
/* Likewise, and lists the rows if the write has TRAIT_OWNER. The second is for the run's start. */
MUST_CHECK bool runner_write_listed(struct runner *r, const struct flow_step *s,
                                    struct row_source rows, struct error *err);
MUST_CHECK bool runner_take_back(struct runner *r, struct error *err);
/* Whether a table, by its quoted name, is in a SQLite file and has rowids. If so, the second gives
 * it `rows` in place of its own; `is_set` is as from sql_fields_set(). */
bool runner_can_amend(struct runner *r, const char *table);
MUST_CHECK bool runner_amend(struct runner *r, const char *table, const bool *is_set,
                             struct row_source rows, struct error *err);
MUST_CHECK bool runner_drop_table(struct runner *r, const struct flow_step *s, struct error *err);
MUST_CHECK /* Those that the script drops before a step. */
    bool
    runner_drop_views(struct runner *r, const struct flow_step *s, struct error *err);
bool runner_make_view(struct runner *r, const struct flow_step *s, struct error *err);
/* Gives the temporary table that has what the command printed, or NULL. */
const char *runner_stream(struct runner *r, const struct flow_step *s, struct row_source rows,
                          struct error *err);
/* Indexes the columns of temporary tables by which a plan joins them. */
MUST_CHECK bool runner_index(struct runner *r, const struct plan *plan, struct error *err);
/* Stores the rows of a step, under the names of its columns, save those that nothing uses. */
const char *runner_store_as(struct runner *r, const struct flow_step *s, struct row_source rows,
                            struct error *err);

#endif
