/* Runs several statements over the same records, and does once what they have in common.
 *
 * It is given records, and then run; that empties it for the next ones. A run over one record costs
 * little more than its expressions do. One thread at a time may use a program. */
#ifndef ETL_SQL_PROGRAM_H
#define ETL_SQL_PROGRAM_H

#include "sql/plan.h"

#include <jansson.h>

struct program;

struct program_limits {
    size_t memory;      /* for rows, in all; the rest goes to files */
    const char *folder; /* for those, which have no name; NULL if one record is all that it gets */
};

/* The statements must outlive it, and their scans have their sources, numbered from 0. */
struct program *program_new(const struct statement *const *statements, size_t count,
                            struct program_limits limits);
void program_free(struct program *p);

/* Adds a record to a source, and numbers it, from 0 in each source. `extras` is as the catalog has
 * them; uniform ones too. Neither is used after the call. Gives 1; 0 if the record is not JSON, and
 * so was not added; or -1 if a file failed. */
int program_add(struct program *p, size_t source, struct slice record, const struct value *extras,
                struct error *err);

/* A row for which an expression has failed. It takes no further part in the statement. */
struct mishap {
    size_t statement;
    const char *reason;
    /* Whether it is one record's doing, as before any grouping. In a join, that is the first record
     * whose fields the expression reads. A run reports a record once for each statement. */
    bool has_record;
    size_t source, number;
    struct slice row; /* if not: a JSON object of the values that the expression read */
};

/* Any of its functions may end the run by giving false. Slices are good during the call. */
struct audience {
    const bool *wanted; /* for each statement, whether to run it; NULL for all */
    /* A JSON object. Statements run in their order, and the rows of one come together. */
    bool (*row)(void *context, size_t statement, struct slice row);
    bool (*mishap)(void *context, const struct mishap *m);
    /* Is called every millisecond or so of a long statement. False gives up that statement alone.
     * May be NULL. */
    bool (*goes_on)(void *context, size_t statement);
    void *context;
};

/* `parameters` is as `extras` above. Fails only if a file does, or if the audience ends the run,
 * which sets the code ECANCELED. */
MUST_CHECK bool program_run(struct program *p, const struct value *parameters,
                            const struct audience *audience, struct error *err);
/* Drops what has been added, and frees the memory that is kept for speed. */
void program_clear(struct program *p);

/* What is done once for several statements, as [{work, detail, statements: [index]}]. `work` is
 * "read", "join", "filter", "aggregate" or "sort", and `detail` says which, for people: it calls
 * each source by its entry in `names`. */
json_t *program_sharing(const struct program *p, const char *const *names);

#endif
