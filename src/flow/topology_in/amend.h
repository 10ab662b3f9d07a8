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

/* users.c */

/* The stages that have `name` in an option. One whose option has a variable may have any. */
const char **users_of_stage(const struct blueprint *p, const char *option, const char *name,
                            size_t *count);
bool users_have_tests(const struct blueprint *p, const struct station *s);
/* Who but its readers could tell that it has fewer records; NULL if nobody. */
const char *users_witness(const struct blueprint *p, const struct station *s);
/* Why a source must go on reading every row; or NULL. */
const char *users_bar_source(const struct blueprint *p, const struct station *s);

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
