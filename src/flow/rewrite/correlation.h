/* Frees a subquery of the row around it. Its rows for all outer rows come at once, with keys that
 * tell which belong to which. */
#ifndef ETL_FLOW_REWRITE_CORRELATION_H
#define ETL_FLOW_REWRITE_CORRELATION_H

#include "flow/rewrite/passes.h"

/* Holds for the outer rows that a row belongs to. */
struct correlation_link {
    struct expr *outer;
    struct column *key;
    bool matches_nulls;
};

struct correlation {
    struct rewriter *rewriter;
    struct column_list outer; /* the columns that the subquery reads */
    struct correlation_link *links;
    size_t link_count;
};

/* Both take a group with no keys, and make it one by the links' keys. An outer row for which it
 * would have no rows gets no group. */

/* Takes the links from equalities in its conditions. If it reads the outer row in any other way, or
 * might fail on rows that it did not see before, this changes nothing and gives false. */
bool correlation_pull(struct correlation *c, struct plan *group);
/* Joins the subquery with the distinct values that it reads of `outer`, which is a scan. If there
 * is a guard, only rows for which that holds count, even for the parts that read none. */
void correlation_push(struct correlation *c, struct plan *group, const struct plan *outer,
                      struct expr *guard);

/* The hazards of the operators that have to be run anew for each outer row. */
unsigned correlation_hazards(const struct correlation *c, const struct plan *plan);
/* Makes an operator with one input work on each value of the keys apart, and hand them on. `order`
 * is that of a limit's input. */
struct plan *correlation_carry(struct binder *b, struct plan *plan, struct column_list keys,
                               struct row_order order);

#endif
