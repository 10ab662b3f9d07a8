/* What the parts that move filters into a source's query share. */
#ifndef ETL_FLOW_TOPOLOGY_IN_AMEND_H
#define ETL_FLOW_TOPOLOGY_IN_AMEND_H

#include "flow/topology_in/reader.h"

/* shape.c: what is known of the query of a `postgres` source. */

enum query_form {
    QUERY_OTHER,
    QUERY_BARE,  /* SELECT columns FROM table */
    QUERY_WHERE, /* the same with a WHERE, which one more AND can follow */
};

struct query_shape {
    enum query_form form;
    struct slice statement; /* from its first token to its last */
    /* The columns whose JSON follows from their type. Some have TRAIT_NOT_NULL. */
    struct dataset *columns;
};

/* False after refusing. It adds no step. */
bool shape_of_query(struct blueprint *p, const struct station *source, struct query_shape *shape);
/* NULL if it is not among them. */
const struct dataset_field *shape_column(const struct query_shape *shape, const char *name);

/* conjuncts.c */

/* One of the conditions that a filter's AND joins. */
struct conjunct {
    struct slice text; /* part of the filter's */
    const char *sql;   /* what has exactly its results in the query; or NULL */
    bool may_fail;
    bool has_times;
};

/* There is at least one. `filter` has passed the stage's check. */
struct conjunct *conjuncts_of(struct flow *f, const struct query_shape *shape, const char *filter,
                              size_t *count);

#endif
