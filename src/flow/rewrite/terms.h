/* What rewrites ask of expressions: the columns that they read, whether they may be moved, and the
 * conjuncts of a condition. Every walk goes into subqueries. */
#ifndef ETL_FLOW_REWRITE_TERMS_H
#define ETL_FLOW_REWRITE_TERMS_H

#include "sql/build.h"

struct column_list {
    struct column **list;
    size_t count;
};

struct terms {
    struct expr **list;
    size_t count;
};

/* It stays as it is when plan_list_columns() lists the plan's anew. */
static inline struct column_list column_list_of(const struct plan *plan)
{
    return (struct column_list){plan->columns, plan->column_count};
}

bool column_list_has(struct column_list columns, const struct column *c);
/* Unless it is there. The list must have begun empty. */
void column_list_add(struct binder *b, struct column_list *columns, struct column *c);

/* Each visits the arguments before what they are arguments of, so the visitor may overwrite what it
 * is given, until the visitor gives false. The second is for one operator, the third for all. */
bool terms_walk(struct expr *x, expr_visitor *visit, void *context);
bool terms_walk_operator(const struct plan *plan, expr_visitor *visit, void *context);
bool terms_walk_plan(const struct plan *plan, expr_visitor *visit, void *context);

bool terms_read(struct expr *x, struct column_list columns);
bool terms_read_in_operator(const struct plan *plan, struct column_list columns);
bool terms_read_in_plan(const struct plan *plan, struct column_list columns);
/* The columns that a subquery makes for itself count too. */
bool terms_read_only(struct expr *x, struct column_list columns);
/* Those among `columns` that a plan reads. */
struct column_list terms_columns_read(struct binder *b, const struct plan *plan,
                                      struct column_list columns);

/* These change in place: each column that is bound becomes a copy of its expression. */
void terms_substitute(struct binder *b, struct expr *x, const struct binding *bindings,
                      size_t count);
void terms_substitute_in_operator(struct binder *b, const struct plan *plan,
                                  const struct binding *bindings, size_t count);

/* What keeps an expression from being moved or repeated. */
enum hazard {
    HAZARD_FAILS = 1 << 0,  /* on some values, as a division may. Overflow does not count */
    HAZARD_VARIES = 1 << 1, /* from call to call */
    HAZARD_SUBQUERY = 1 << 2,
};

/* Sums of those. */
unsigned terms_hazards(struct expr *x);
unsigned terms_hazards_in_operator(const struct plan *plan);
unsigned terms_hazards_in_plan(const struct plan *plan);

/* Whether the result may depend on a collation. The first is for an `x` without subqueries. */
bool terms_order_text(struct expr *x);
bool terms_order_text_in_plan(const struct plan *plan);

bool terms_is_call(const struct expr *x, const char *name);
/* Whether it is `=`, or IS NOT DISTINCT FROM, which `matches_nulls`. */
bool terms_is_equality(const struct expr *x, struct expr *sides[2], bool *matches_nulls);
/* Whether a condition is known not to hold where all of these columns are NULL. */
bool terms_rejects_nulls(const struct expr *x, struct column_list columns);

void terms_add(struct binder *b, struct terms *terms, struct expr *x);
/* Adds conditions that all hold just where `x` does, in the order of their evaluation. What all the
 * branches of an OR have is taken out of it. They share their parts with `x`, which may be NULL. */
void terms_split(struct binder *b, struct terms *terms, struct expr *x);
/* Their AND; NULL if there are none. */
struct expr *terms_conjoin(struct binder *b, struct terms terms);

struct expr *terms_call(struct binder *b, const char *name, struct expr *x);
struct expr *terms_equal(struct binder *b, struct expr *x, struct expr *y, bool matches_nulls);
struct expr *terms_truth(struct binder *b, bool truth, size_t at);
/* `x` where the condition holds, and else NULL. */
struct expr *terms_when(struct binder *b, struct expr *condition, struct expr *x);

#endif
