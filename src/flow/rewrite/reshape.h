/* What passes over a flow's plans are made of.
 *
 * While a pass runs, a column may be made more than once: a projection may bind it again, to hand
 * it on or to give it a new meaning, and two scans may read into it, so long as no operator's list
 * has it twice. That lets an operator be replaced without a change to those above it, which may
 * also gain columns. reshape_settle() then makes the flow well formed. */
#ifndef ETL_FLOW_REWRITE_RESHAPE_H
#define ETL_FLOW_REWRITE_RESHAPE_H

#include "flow/flow.h"
#include "flow/rewrite/terms.h"

struct rewriter {
    struct flow *flow;
    struct binder *binder;
    unsigned lacks;
    struct flow_step *step; /* whose plan is being rewritten */
    struct map added;       /* the queries from reshape_share(), by address */
};

/* Gives what stands for the plan: it has all of its columns, in any order, and perhaps more. */
typedef struct plan *reshaper(struct rewriter *r, struct plan *plan);

/* Applies it to each operator, from the bottom up, those of subqueries too. */
struct plan *reshape_each(struct rewriter *r, struct plan *plan, reshaper *change);
/* Applies it to the inputs of one operator. */
void reshape_inputs(struct rewriter *r, struct plan *plan, reshaper *change);
/* Applies it to the plan of each step, or with `each` to every operator there. */
void reshape_flow(struct rewriter *r, reshaper *change, bool each);
/* Gives a column of its own to all that makes one again, and drops projections that do nothing. */
void reshape_settle(struct flow *f);
/* As flow_inline(), but for the queries in `only`, by address, unless that is NULL. */
void reshape_inline(struct flow *f, const struct map *only);

static inline bool reshape_is_set(const struct plan *plan)
{
    return plan->kind >= PLAN_UNION;
}

/* Makes a projection or a group bind a column, anew if it does already. */
void reshape_define(struct binder *b, struct plan *plan, struct column *c, struct expr *x);
/* Makes it hand on a column of its input. */
void reshape_hand_on(struct binder *b, struct plan *plan, struct column *c);
/* A PLAN_PROJECT or a PLAN_AGGREGATE that hands on these. */
struct plan *reshape_over(struct binder *b, enum plan_kind kind, struct plan *input,
                          struct column_list columns);
/* A projection of all the input's columns, to bind more in. */
struct plan *reshape_extend(struct binder *b, struct plan *input);
/* With just these columns, in their order. */
struct plan *reshape_keep(struct binder *b, struct plan *plan, struct column_list columns);
/* A projection that gives a scan's columns from a plan with the columns of the scanned step. */
struct plan *reshape_unfold(struct flow *f, const struct plan *scan, struct plan *rows);

/* Computes expressions in a projection on `*input`, which is added when it is first needed. */
struct hoist {
    struct binder *binder;
    struct plan **input;
    struct plan *projection;
};

/* Turns `x` into a column, in place, and gives that. */
struct column *reshape_hoist(struct hoist *h, struct expr *x);
/* Does so with all the keys, arguments and filters of a group, a window or a sort. */
void reshape_hoist_all(struct binder *b, struct plan *plan);

/* A scan with the plan's columns, of a new query if it is no scan. It reads no outer column. */
struct plan *reshape_share(struct rewriter *r, struct plan *plan, const char *name);
/* Another such scan, into the same columns. */
struct plan *reshape_rescan(struct binder *b, const struct plan *scan);
/* Gives the columns that a projection or a group binds new ones, and gives the condition that each
 * is the one before, NULL or not. */
struct expr *reshape_rename(struct binder *b, struct plan *plan);

struct row_order {
    struct sort_key *keys;
    size_t count;
};

/* Whether it is a sort under projections, limits and scans. */
bool reshape_is_sorted(const struct flow *f, const struct plan *plan);
/* The order of such a plan, by columns that it gains if need be; else none. */
struct row_order reshape_order(struct rewriter *r, struct plan **plan);
/* Adds row_number() to the plan. The keys are copied. */
struct column *reshape_number(struct binder *b, struct plan **plan, struct column_list partition,
                              struct row_order order);
/* The rows that a limit keeps in each partition, in no order, with their numbers. */
struct plan *reshape_limit(struct binder *b, const struct plan *limit, struct column_list partition,
                           struct row_order order, struct column **number);

/* `x` may be NULL, as for count(*). */
struct column *reshape_summarize(struct binder *b, struct plan *plan, const char *name,
                                 struct expr *x);
/* What a summary is once a left join has put NULL for a group without rows. */
struct expr *reshape_or_empty(struct binder *b, const struct summary *s);

#endif
