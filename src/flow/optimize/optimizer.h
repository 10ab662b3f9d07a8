/* What the passes of the optimizer share. */
#ifndef ETL_FLOW_OPTIMIZE_OPTIMIZER_H
#define ETL_FLOW_OPTIMIZE_OPTIMIZER_H

#include "flow/optimize/optimize.h"
#include "flow/rewrite/reshape.h"

/* One conjunct of a filter, on its way to the sources. It cannot fail, vary or run a subquery, so
 * it may be tried on any row. */
struct sieve {
    struct expr *expr;
    const char *title; /* as in "the filter a = 1 of report.sql:4" */
    size_t at;
    const struct flow_step *home;
    const char *passed; /* the last operator but a projection that it got past, or NULL */
    bool has_moved;
    bool is_spare; /* its original stays, so it is of no use unless it moves */
};

struct sieves {
    struct sieve *list;
    size_t count;
};

/* A scan, and the sieves that have reached it. They are put in once its step has had its pick. */
struct landing {
    struct flow_step *reader;
    struct plan *scan;
    struct sieves sieves;
};

struct step_facts {
    bool is_sealed; /* it is in or before a part with a black box, and stays as it is */
    /* Of a read: the write that makes a store for it, which needs to hold no more than is read. */
    struct flow_step *writer;
    struct landing *landings; /* on the step, or on the reads of what it writes */
    size_t landing_count;
    struct flow_step *maker; /* of such a write: the one that makes its table, empty; or NULL */
    bool *is_read;           /* for each field of a read, or of such a write */
    bool was_store;          /* a query that stands for a write */
    struct column_list had;  /* the columns of a query, before any were dropped */
    unsigned risks_before, risks_after;
};

struct optimizer {
    struct flow *flow;
    struct binder *binder;
    const struct language *database;
    struct map facts;       /* by the address of a step */
    struct flow_step *step; /* whose plan is in hand */
};

struct step_facts *optimizer_facts(struct optimizer *o, const struct flow_step *s);
/* Applies a rewrite that adds no steps to those that are not sealed. */
void optimize_unsealed(struct optimizer *o, void (*rewrite)(struct flow *f));
/* Gives a write TRAIT_PARTIAL, with a remark. */
void optimize_mark_partial(struct optimizer *o, struct flow_step *write);

/* The passes, in their order. */
void optimize_dead_steps(struct optimizer *o);
void optimize_stores(struct optimizer *o);
void optimize_filters(struct optimizer *o);
void optimize_columns(struct optimizer *o);
void optimize_fences(struct optimizer *o);

/* Sieves */

/* As terms_hazards(), but integers may overflow too. */
unsigned sieve_hazards(struct expr *x);
unsigned sieve_hazards_in_plan(const struct plan *plan);
/* Adds the conjuncts of an operator's condition that may move, and gives what stays of it. */
struct expr *sieves_take(struct optimizer *o, struct sieves *to, const struct plan *plan);
/* Unless its like is there. */
void sieves_add(struct binder *b, struct sieves *to, struct sieve s);
bool sieves_have(struct sieves all, const struct expr *x);
/* A copy of `x` in terms of what its columns are bound to; NULL if one is not bound, or if the copy
 * could be no sieve. With `by_equality`, the new values are only equal to the old, as 1.0 to 1.00.
 */
struct expr *sieve_restate(struct binder *b, const struct expr *x, const struct binding *bindings,
                           size_t count, bool by_equality);
/* Binds each of `from` to the column of `to` in its position. */
struct binding *sieve_pair(struct binder *b, struct column *const *from, struct column *const *to,
                           size_t count);
/* The AND of sieves that go no further in the step `in`, or NULL. It tells of those that have
 * moved; `source` is the read that they have reached, or NULL. */
struct expr *sieves_settle(struct optimizer *o, struct sieves all, const struct flow_step *in,
                           const struct flow_step *source);

/* Gives the rows of a plan that pass the sieves, with the same columns. Those that reach a scan,
 * and the plan's own filters that do, are left in landings. */
struct plan *optimize_push(struct optimizer *o, struct plan *plan, struct sieves sieves);
/* Notes a landing. */
void optimize_land(struct optimizer *o, struct plan *scan, struct sieves sieves);
/* Notes one without sieves for each scan of a plan that stays as it is. */
void optimize_leave(struct optimizer *o, const struct plan *plan);

#endif
