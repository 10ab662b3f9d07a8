/* Runs the passes that an engine needs, in an order in which none brings back what an earlier one
 * removed. */
#include "flow/rewrite/passes.h"

static const struct pass {
    unsigned needed_for;
    reshaper *change;
    bool is_for_each_operator;
} passes[] = {
    /* Rows that are needed twice become a query, and a query can read no outer row. */
    {LACKS_SUBQUERIES | LACKS_CONDITIONAL_JOINS | LACKS_WINDOWS | LACKS_DISTINCT_SUMMARIES |
         LACKS_NESTED_EXPRESSIONS,
     lower_subqueries, false},
    {LACKS_BAG_OPERATIONS | LACKS_SET_OPERATIONS, lower_bag_operation, true},
    {LACKS_SET_OPERATIONS, lower_set_operation, true},
    {LACKS_OFFSETS, lower_offset, true},
    {LACKS_DISTINCT_SUMMARIES, lower_distinct, true},
    {LACKS_AVERAGES, lower_averages, true},
    {LACKS_WINDOWS, lower_window, true},
    {LACKS_NESTED_EXPRESSIONS, lower_summary_filters, true},
    {LACKS_CONDITIONAL_JOINS, lower_joins, false},
    {LACKS_NESTED_EXPRESSIONS, lower_nested, true},
};

void flow_lower(struct flow *f, unsigned lacks)
{
    struct rewriter r = {.flow = f, .binder = f->binder, .lacks = lacks};
    flow_prune(f);
    for (const struct pass *p = passes; p < passes + COUNT_OF(passes); p++)
        if (lacks & p->needed_for)
            reshape_flow(&r, p->change, p->is_for_each_operator);
    reshape_settle(f);
    flow_prune(f);
    if (r.added.count > 0) {
        reshape_inline(f, &r.added);
        flow_prune(f);
    }
    map_free(&r.added);
    flow_verify(f);
}
