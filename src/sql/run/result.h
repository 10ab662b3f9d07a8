/* A statement's rows as JSON objects. A name that an earlier column or record has taken gets the
 * first free one of NAME_2, NAME_3 and so on. A record that is no object is a field called "value".
 */
#ifndef ETL_SQL_RUN_RESULT_H
#define ETL_SQL_RUN_RESULT_H

#include "sql/run/machine.h"

struct result {
    struct sink sink; /* hands the row to the audience */
    struct node *root;
    struct layout slots;
    struct column *const *columns;
    struct slice *names; /* as JSON strings */
    bool spreads;
};

void result_init(struct result *r, struct graph *g, const struct statement *s);

/* As for program_sharing(). */
json_t *results_sharing(const struct graph *g, const struct result *results, size_t count,
                        const char *const *names);

#endif
