/* Changes to a flow that keep what it writes. Each reports errors through the flow's binder, and
 * does nothing to a flow that has failed. Reads, writes, drops and streams keep their names, their
 * order and their datasets, unless something else is said. No flow here has a black box. */
#ifndef ETL_FLOW_REWRITE_REWRITE_H
#define ETL_FLOW_REWRITE_REWRITE_H

#include "flow/flow.h"

/* What an engine lacks. */
enum lack {
    /* Expressions have no subqueries. A scalar one that may have several rows gets a remark, since
     * the error that SQL raises for it is lost. */
    LACKS_SUBQUERIES = 1 << 0,
    /* A join is an inner one with no condition, or its condition is one `=` or an AND of them, each
     * between a column of `left` and one of `right`, in that order and of one type. Joins are put
     * in an order that avoids products, with filters as low as they go. NULL matches nothing. */
    LACKS_CONDITIONAL_JOINS = 1 << 1,
    /* The only set operation is UNION ALL. */
    LACKS_SET_OPERATIONS = 1 << 2,
    /* INTERSECT and EXCEPT are never ALL. */
    LACKS_BAG_OPERATIONS = 1 << 3,
    /* PLAN_OVER has no partition, and one summary: row_number, with or without an order. */
    LACKS_WINDOWS = 1 << 4,
    /* The keys of groups and sorts, and the arguments and order of summaries, are columns. No
     * summary has a filter. */
    LACKS_NESTED_EXPRESSIONS = 1 << 5,
    /* Of the summaries with DISTINCT, only count is left. */
    LACKS_DISTINCT_SUMMARIES = 1 << 6,
    /* A limit has no offset. */
    LACKS_OFFSETS = 1 << 7,
    /* There is no avg, variance or deviation: they come from sums and counts. */
    LACKS_AVERAGES = 1 << 8,

    /* These make exceptions to the above. The keys of a join may also be compared by IS NOT
     * DISTINCT FROM. */
    HAS_NULL_KEYS = 1 << 16,
    /* PLAN_OVER may have a partition, with row_number and with aggregates of all its rows that are
     * not DISTINCT and list no values. */
    HAS_PARTITIONS = 1 << 17,
    /* avg may be left. */
    HAS_AVG = 1 << 18,
};

/* Rewrites what `lacks` has, a sum of the above, in terms of the rest, or refuses it by place. It
 * may add queries, for rows that are needed twice. flow_prune() is part of it. */
void flow_lower(struct flow *f, unsigned lacks);

/* Drops queries and reads that nothing uses, save views; columns that nothing reads, save those of
 * reads and streams; and sorts whose order nothing sees. Merges projections that follow each other,
 * where that computes nothing twice. */
void flow_prune(struct flow *f);

/* Puts each query that is scanned once, and is no view, in the place of its scan. */
void flow_inline(struct flow *f);

/* For engines that run all steps at once. Afterwards no dataset is read after it was written, or
 * written twice, and there are no drops and no views: a read takes the rows from what was written,
 * and what is dropped in the end is never written. The writes of one dataset become the last of
 * them. Refuses what cannot be had so, such as rows that a file's layout would change. */
void flow_forward(struct flow *f);

#endif
