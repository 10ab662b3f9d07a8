/* The passes of flow_lower(), each of which removes something that an engine lacks. */
#ifndef ETL_FLOW_REWRITE_PASSES_H
#define ETL_FLOW_REWRITE_PASSES_H

#include "flow/rewrite/reshape.h"
#include "flow/rewrite/rewrite.h"

/* For a whole plan. The second takes one with no subqueries. */
reshaper lower_subqueries, lower_joins;

/* For one operator. */
reshaper lower_bag_operation, lower_set_operation, lower_offset, lower_distinct, lower_averages,
    lower_window, lower_summary_filters, lower_nested;

/* An outer join as an inner one with the same condition, which goes through `change`, and outer
 * ones by the numbers of rows. */
struct plan *lower_outer_join(struct rewriter *r, struct plan *join, reshaper *change);

/* A join on conditions for which terms_is_equality() holds, each with a side for either input, as
 * LACKS_CONDITIONAL_JOINS has it. A row matches only if what `sieves` has for its input holds. */
struct plan *lower_keyed_join(struct rewriter *r, const struct plan *join, struct terms equalities,
                              const struct terms sieves[2]);

#endif
