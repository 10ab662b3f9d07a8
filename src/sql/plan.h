/* What a statement means, apart from how it was written and where it runs: a tree of relational
 * operators, whose expressions are trees too. All of it is plain data in the statement's arena.
 *
 * A column is made by one operator, and is known everywhere above it by the same object. So an
 * expression keeps its meaning when it is moved, and a subquery reads the row around it as it reads
 * its own. */
#ifndef ETL_SQL_PLAN_H
#define ETL_SQL_PLAN_H

#include "sql/function.h"

struct plan;

struct column {
    const char *name;
    enum type type;
    size_t number; /* unique in its statement, from 0 */
    bool spreads;  /* a whole record from `*`: in a result, its fields stand in its place */
    struct declared_type declared; /* `type` with its width and modifiers, as far as known */
};

enum expr_kind {
    EXPR_CONSTANT,
    EXPR_COLUMN,
    EXPR_PARAMETER, /* a value that the caller gives for a whole run */
    EXPR_CALL,      /* of a function or an operator */
    EXPR_CAST,
    EXPR_AND,      /* of any number of arguments, from the left until the result is known */
    EXPR_OR,       /* likewise */
    EXPR_CASE,     /* conditions and their results in turn, and last the ELSE */
    EXPR_COALESCE, /* from the left until one is not NULL */
    /* Subqueries. All but EXPR_EXISTS have one column. */
    EXPR_SCALAR,
    EXPR_EXISTS,
    EXPR_ANY, /* whether `function` holds for args[0] and any of the rows */
    EXPR_ALL,
};

struct expr {
    enum expr_kind kind;
    enum type type;
    size_t at; /* where it is written: an offset in the statement's text */
    struct expr **args;
    size_t count;

    struct value constant;
    const struct column *column;
    size_t parameter; /* an index among the catalog's extras */
    const struct function *function;
    struct declared_type cast; /* its target; of any other kind, see expr_declared() */
    struct plan *subquery;
};

/* A column, and what it is set to. */
struct binding {
    struct column *column;
    struct expr *expr;
};

struct sort_key {
    struct expr *expr;
    bool descending, nulls_first;
};

enum frame_unit {
    FRAME_ROWS,
    FRAME_PEERS, /* rows that sort alike count as one, as in RANGE without an offset */
};

/* The rows that a call with OVER sees, counted from its own: -1 is the one before. INT64_MIN and
 * INT64_MAX are the ends of the partition. */
struct row_frame {
    enum frame_unit unit;
    int64_t first, last;
};

/* A call of an aggregate. With OVER it may instead be one of row_number, rank, dense_rank,
 * percent_rank, cume_dist, ntile, lag, lead, first_value, last_value and nth_value. */
struct summary {
    struct column *column;
    const char *name;
    const struct aggregate *aggregate; /* NULL for those */
    size_t at;
    struct expr **args;
    size_t count;
    bool distinct;
    struct expr *filter; /* or NULL */
    struct sort_key *order;
    size_t order_count;
    struct row_frame frame;
};

enum field_source {
    FIELD_PATH,   /* as for base/field.h */
    FIELD_RECORD, /* the whole record */
    FIELD_EXTRA,  /* one of the catalog's extras */
};

/* What a scan reads into a column. */
struct field {
    struct column *column;
    enum field_source source;
    const char *path;
    size_t extra;
};

struct scan {
    const char *table; /* as the catalog has it */
    /* For FUNCTION(table, args): its name in lower case, and arguments that may use the fields. */
    const char *function;
    struct expr **args;
    size_t arg_count;
    struct field *fields;
    size_t field_count;
    size_t source; /* for whoever runs it to set: scans with the same number get the same records */
};

enum plan_kind {
    PLAN_SCAN,
    PLAN_ONE_ROW,   /* with no columns, as for a SELECT without FROM */
    PLAN_FILTER,    /* the rows of `left` for which `condition` is true */
    PLAN_PROJECT,   /* `bindings` for each row of `left` */
    PLAN_JOIN,      /* the columns of `left` and `right`. `condition` may be NULL */
    PLAN_UNNEST,    /* for each row of `left`, one for each element of the JSON array bindings[0] */
    PLAN_AGGREGATE, /* a row for each value of `bindings`, with `summaries`; with none, one row */
    PLAN_OVER,      /* the rows of `left` with `summaries`, over partitions by the expressions of
                       `bindings`, which have no columns, in `order` */
    PLAN_SORT,      /* the rows of `left` in `order` */
    PLAN_LIMIT,
    PLAN_UNION,     /* these three pair the columns of `left` and `right` by position, and have */
    PLAN_INTERSECT, /* columns of their own */
    PLAN_EXCEPT,
};

enum join_kind {
    JOIN_INNER,
    JOIN_LEFT,
    JOIN_RIGHT,
    JOIN_FULL,
};

struct plan {
    enum plan_kind kind;
    size_t at;
    struct plan *left, *right;
    struct column **columns; /* of its rows */
    size_t column_count;

    struct scan scan;
    struct expr *condition;
    enum join_kind join;
    struct binding *bindings;
    size_t binding_count;
    struct summary *summaries;
    size_t summary_count;
    struct sort_key *order;
    size_t order_count;
    int64_t offset, limit; /* INT64_MAX for no limit */
    bool all;              /* a set operation keeps repeated rows */
};

struct statement {
    struct plan *plan; /* a PLAN_PROJECT, whose columns have the names of the result's */
    size_t column_count;
    struct plan **scans; /* all of them, those of subqueries too */
    size_t scan_count;
    struct arena arena;
};

/* Takes NULL. */
void statement_free(struct statement *s);

/* Visits an operator and all below it, those of subqueries too, until the visitor gives false. */
typedef bool plan_visitor(void *context, const struct plan *plan);
bool plan_walk(const struct plan *plan, plan_visitor *visit, void *context);

/* Likewise the expressions of one operator, but not their arguments. */
typedef bool expr_visitor(void *context, struct expr *x);
bool plan_visit_expressions(const struct plan *plan, expr_visitor *visit, void *context);

#endif
