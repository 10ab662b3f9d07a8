/* The value of an expression in one row. */
#ifndef ETL_SQL_EVALUATE_H
#define ETL_SQL_EVALUATE_H

#include "sql/plan.h"

struct evaluator {
    struct calling calling;
    struct value *row; /* by the columns' numbers */
    const struct value *parameters;
    /* For the four kinds of expression that have one. */
    bool (*subquery)(struct evaluator *e, const struct expr *x, struct value *result);
};

/* The result may point into the row, the expression and the calling's arena. */
MUST_CHECK bool evaluate(struct evaluator *e, const struct expr *x, struct value *result);
/* Gives 1 if it is true, 0 if it is false or NULL, and -1 on failure. */
int evaluate_condition(struct evaluator *e, const struct expr *x);

#endif
