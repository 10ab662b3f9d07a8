/* What the ways of turning a subquery into a join have in common. */
#ifndef ETL_FLOW_REWRITE_SUBQUERIES_H
#define ETL_FLOW_REWRITE_SUBQUERIES_H

#include "flow/rewrite/passes.h"

/* Which of a condition's results must be told from NULL. */
enum need {
    NEED_BOTH,
    NEED_TRUE,
    NEED_FALSE,
};

/* An expression is reached only if `test` of each earlier one is as `holds` says. */
struct guard {
    const struct guard *before;
    struct expr *expr;
    const char *test;
    bool holds;
};

/* Where an expression is evaluated. */
struct site {
    struct rewriter *rewriter;
    struct binder *binder;
    struct plan **rows;
    const struct guard *guard;
    const struct expr *required; /* a condition without which a row is dropped anyway */
};

static inline enum need need_negated(enum need need)
{
    return need == NEED_BOTH ? need : need == NEED_TRUE ? NEED_FALSE : NEED_TRUE;
}

/* The condition under which the guarded expression is reached. */
struct expr *subquery_guard(struct binder *b, const struct guard *g);
/* Whether it may be run once, whatever the rows are. */
bool subquery_stands_alone(const struct site *s, const struct plan *plan);
void subquery_refuse_random(struct binder *b, unsigned hazards, size_t at);

/* Joins a group with no keys to the rows. Gives the condition that it had any input, without which
 * its summaries may all be NULL; or NULL if `is_required` and the join has seen to that. */
struct expr *subquery_attach(struct site *s, struct plan *group, bool is_required);
/* These two give what stands for the expression, on the columns that the rows have gained. */
struct expr *subquery_exists(struct site *s, struct plan *rows, bool is_required, size_t at);
struct expr *subquery_quantified(struct site *s, struct expr *x, enum need need);

#endif
