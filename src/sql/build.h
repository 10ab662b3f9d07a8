/* Makes plans and expressions from something other than the text of a statement.
 *
 * All that a binder makes lives until it is closed, and its columns have numbers of their own. Its
 * first error is kept, and nothing here gives NULL for one: the work goes on with a stand-in, and
 * its result is to be dropped. `at` is a place, in whatever the caller counts them.
 *
 * A binder that is opened here types everything: no column or expression is of TYPE_ANY, save a
 * NULL that nothing has given a type. Types are PostgreSQL's, implied conversions become casts, and
 * constants are folded. Integers of different widths need no cast, and neither do the kinds of
 * text. Text from expr_text() is as a quoted literal: it takes the type that its place calls for.
 * Where no place calls for one, it and NULL are text. No plan or expression may be used twice; copy
 * it. */
#ifndef ETL_SQL_BUILD_H
#define ETL_SQL_BUILD_H

#include "sql/parse.h"

struct binder;

/* NULL if the SQL parser cannot be loaded. */
struct binder *binder_open(struct error *err);
void binder_close(struct binder *b);

/* Gives a NULL constant to go on with. */
PRINTF_LIKE(3, 4) struct expr *refuse(struct binder *b, size_t at, const char *format, ...);
/* Likewise for what may well be valid, but is not supported. */
PRINTF_LIKE(3, 4) struct expr *decline(struct binder *b, size_t at, const char *format, ...);
/* NULL if nothing has been refused. */
const struct sql_error *binder_error(const struct binder *b);
/* Forgets the error. */
void binder_recover(struct binder *b);
/* Whether to go a level deeper: not after an error, nor too deep, which is one. If so,
 * binder_ascend() follows. */
bool binder_descend(struct binder *b);
void binder_ascend(struct binder *b);
/* The place for an error that has none of its own, such as that one. */
void binder_mark(struct binder *b, size_t at);

struct arena *binder_arena(struct binder *b);
/* Zeroed. */
NEVER_NULL void *binder_new(struct binder *b, size_t count, size_t size);
NEVER_NULL PRINTF_LIKE(2, 3) char *binder_format(struct binder *b, const char *format, ...);
NEVER_NULL void *binder_grow(struct binder *b, void *array, size_t count, size_t size);

/* Adds a zeroed element to an array that only this macro has grown, and gives its address. */
#define APPEND(b, array, count)                                                                    \
    ((array) = binder_grow((b), (array), (count), sizeof(__typeof__(*(array)))),                   \
     &(array)[(count)++])

/* Lets calls name a function beside the built-in ones; all of it must outlive the binder. One
 * without a body is never folded. */
void binder_add_function(struct binder *b, const struct function *f);

/* Types, in PostgreSQL's spelling: "bigint", "numeric(15,2)", "double precision". */

const char *declared_name(struct binder *b, struct declared_type type);
bool declared_parse(const char *text, struct declared_type *type);
/* As PostgreSQL would declare a column that holds it. */
struct declared_type expr_declared(const struct expr *x);

/* Expressions */

struct expr *expr_constant(struct binder *b, struct value v, size_t at);
struct expr *expr_text(struct binder *b, const char *text, size_t at);
struct expr *expr_integer(struct binder *b, int64_t integer, size_t at);
struct expr *expr_null(struct binder *b, struct declared_type type, size_t at);
struct expr *expr_column(struct binder *b, const struct column *column, size_t at);
struct expr *expr_cast(struct binder *b, struct expr *x, struct declared_type to, size_t at);
/* A call of a function or an operator, by its name in function.h. */
struct expr *expr_function(struct binder *b, const char *name, struct expr *const *args,
                           size_t count, size_t at);
/* EXPR_AND, EXPR_OR, EXPR_CASE or EXPR_COALESCE. */
struct expr *expr_form(struct binder *b, enum expr_kind kind, struct expr *const *args,
                       size_t count, size_t at);
/* Either may be NULL, and so the result if both are. */
struct expr *expr_and(struct binder *b, struct expr *x, struct expr *y);
/* EXPR_SCALAR or EXPR_EXISTS. */
struct expr *expr_subquery(struct binder *b, enum expr_kind kind, struct plan *plan, size_t at);
/* EXPR_ANY or EXPR_ALL, with an operator such as "=". */
struct expr *expr_quantify(struct binder *b, enum expr_kind kind, const char *symbol,
                           struct expr *left, struct plan *rows, size_t at);
/* An expression in SQL, where $1 and so on are copies of `args`, which are thus not used up. It may
 * call aggregates if `grouping` is a PLAN_AGGREGATE, which gains them. */
struct expr *expr_template(struct binder *b, const char *sql, struct expr *const *args,
                           size_t count, struct plan *grouping, size_t at);

/* For the arguments above, as in expr_function(b, "+", EXPRS(x, y), at). */
#define EXPRS(...) (struct expr *[]){__VA_ARGS__}, COUNT_OF(((struct expr *[]){__VA_ARGS__}))

/* These two check and fold nothing. */
struct expr *expr_new(struct binder *b, enum expr_kind kind, enum type type, size_t at);
void expr_add(struct binder *b, struct expr *x, struct expr *arg);

/* The plans of its subqueries are copied too, with new columns. */
struct expr *expr_copy(struct binder *b, const struct expr *x, size_t at);
/* Either may be NULL. If `loosely`, a bare name is equal to each field that it may mean. */
bool expr_equal(const struct expr *x, const struct expr *y, bool loosely);

/* Plans. These functions keep a plan's `columns` up to date; whoever changes one in another way
 * calls plan_list_columns() on it and on those above it. */

struct column *column_new(struct binder *b, const char *name, enum type type);
struct column *column_declare(struct binder *b, const char *name, struct declared_type type);

/* It begins with the columns of `left`, unless it is a PLAN_PROJECT or a PLAN_AGGREGATE. */
struct plan *plan_new(struct binder *b, enum plan_kind kind, struct plan *left, size_t at);
/* Makes a PLAN_SCAN read one more field. */
struct column *plan_read(struct binder *b, struct plan *scan, const char *name,
                         struct declared_type type);
/* Gives `left` if the condition is NULL. */
struct plan *plan_filter(struct binder *b, struct plan *left, struct expr *condition);
/* Adds a column to a PLAN_PROJECT, or a key to a PLAN_AGGREGATE. */
struct column *plan_bind(struct binder *b, struct plan *plan, const char *name, struct expr *x);
/* Adds a call to a PLAN_AGGREGATE or a PLAN_OVER, unless it has its like. `aggregate` and `column`
 * follow from the rest. */
struct column *plan_summarize(struct binder *b, struct plan *plan, struct summary s);
struct plan *plan_join(struct binder *b, enum join_kind kind, struct plan *left, struct plan *right,
                       struct expr *condition, size_t at);
/* The keys are copied. */
struct plan *plan_sort(struct binder *b, struct plan *left, const struct sort_key *keys,
                       size_t count, size_t at);
struct plan *plan_limit(struct binder *b, struct plan *left, int64_t offset, int64_t limit,
                        size_t at);
/* A set operation, whose columns are named as those of `left`. It casts what differs in type. */
struct plan *plan_set(struct binder *b, enum plan_kind kind, bool all, struct plan *left,
                      struct plan *right, size_t at);
/* With new columns for all that it makes, in the same order. */
struct plan *plan_copy(struct binder *b, const struct plan *plan);
/* Likewise, but the copy stands on `left`, whose columns take the place of `replaced`, by position.
 */
struct plan *plan_copy_onto(struct binder *b, const struct plan *plan, struct plan *left,
                            struct column *const *replaced);
/* Of that one operator, from its own parts and the columns of its inputs. */
void plan_list_columns(struct binder *b, struct plan *plan);

#endif
