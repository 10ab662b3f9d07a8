/* Writes a flow as a Kettle transformation: first as a graph of steps, then as XML.
 *
 * A column of a plan is no more than a name for a field of the rows, so a projection that only
 * picks and renames costs no step. Fields that are no longer needed stay until they are in the way.
 * After an error the work goes on with stand-ins, as in sql/build.h. */
#ifndef ETL_FLOW_KETTLE_OUT_WRITER_H
#define ETL_FLOW_KETTLE_OUT_WRITER_H

#include "flow/dictionary.h"
#include "flow/kettle_text/kettle_text.h"

/* Which rows of a step go along a hop. */
enum kout_branch {
    BRANCH_ALL,
    BRANCH_TRUE,
    BRANCH_FALSE,
};

struct kout_hop {
    struct kout_node *from;
    const char *role; /* the element in which the step names this input, or NULL */
};

/* A line of a Calculator. */
struct kout_calculation {
    const char *name, *operation, *operands[3], *kind;
    const char *mask, *decimal, *group, *currency;
    bool is_removed;
    const struct kout_node *node;
};

/* A step of the transformation. */
struct kout_node {
    const char *name, *type;
    struct kout_hop *hops; /* that lead to it */
    size_t hop_count;
    struct kout_node *targets[3]; /* of a filter, by branch */
    size_t copies;                /* hops that take all of its rows */
    struct buf body;
    struct xml_writer xml; /* into `body` */
    struct kout_calculation **calculations;
    size_t calculation_count;
    bool is_closed; /* a step of the flow ends in it, so it takes no more calculations */
    bool blocks;    /* it takes all of its rows before it gives any */
    bool is_tied;   /* it can be held up by a step that is not after it */
    int x, y;
};

struct kout_field {
    const char *name;
    const char *kind; /* Kettle's name for its type */
    struct declared_type type;
    bool is_filled;              /* never null */
    bool is_ghost;               /* a row number that is left out, since only its order is needed */
    const struct column *number; /* the row number that it is, or NULL */
    const struct kout_run *rank,
        *run; /* of a ghost that numbers equal rows; that tells runs apart */
    struct kout_calculation *calculation; /* that makes it, or NULL */
};

struct kout_key {
    const char *name;
    bool descending, nulls_first;
};

/* What leaves a step. Only one owner may change it; see kout_copy(). */
struct kout_rows {
    struct kout_node *node;
    enum kout_branch branch;
    struct kout_field *fields;
    size_t count;
    const struct kout_key *order;
    size_t order_count;
    bool keeps_order;             /* the flow asks for that order */
    bool is_shuffled;             /* the rows have lost it, by taking several ways */
    const struct column *counter; /* a row number that goes 1, 2, 3 in these rows, or NULL */
};

struct kout {
    struct flow *flow;
    struct binder *b;
    size_t at;
    struct kout_node **nodes;
    size_t node_count;
    struct map node_names; /* in lower case, with the last number that each was given */
    struct map bound;      /* the name of a field, by the address of a column */
    struct map wishes;     /* likewise, for a column that is yet to be made */
    struct map results;    /* by the address of a step of the flow */
    struct map *numbers;   /* the addresses of the columns of row numbers whose values are used */
    bool omits_numbers;    /* those that are not known to be */
    bool lacks_number;     /* one that was left out is used, so the steps are of no use */
    size_t temporaries;
    const struct dataset **connections; /* a table of each */
    size_t connection_count;
    struct buf notes;
};

#define KOUT_FLAG(condition) ((condition) ? "Y" : "N")
/* Writes elements from names and texts in turn. A text may be NULL. */
#define KOUT_PUT(xml, ...)                                                                         \
    kout_put((xml), (const char *const[]){__VA_ARGS__},                                            \
             COUNT_OF(((const char *const[]){__VA_ARGS__})))
/* Likewise within one more element. */
#define KOUT_GROUP(xml, name, ...)                                                                 \
    (xml_open((xml), (name), NULL), KOUT_PUT((xml), __VA_ARGS__), xml_close((xml), (name)))

/* nodes.c: steps and hops */

void kout_put(struct xml_writer *xml, const char *const *pairs, size_t count);
/* The type of the step for an operator of the dictionary. */
const char *kout_operator(struct kout *w, const char *name);
/* A step with no hops. Its name gets a number if it is taken. */
struct kout_node *kout_node(struct kout *w, const char *type, const char *name);
void kout_rename(struct kout *w, struct kout_node *node, const char *name);
void kout_link(struct kout *w, const struct kout_rows *from, struct kout_node *to,
               const char *role);
/* Sends the rows through a new step, and gives the writer of its options. */
struct xml_writer *kout_then(struct kout *w, struct kout_rows *rows, const char *type,
                             const char *name);
/* A BlockingStep. */
struct kout_node *kout_wait(struct kout *w, struct kout_rows *rows);

/* fields.c: the layout of rows */

struct kout_rows kout_copy(struct kout *w, const struct kout_rows *rows);
/* A name that no field has. `wish` may be NULL. */
const char *kout_fresh(struct kout *w, const struct kout_rows *rows, const char *wish);
/* The name that a column would like, or NULL. */
const char *kout_wish(struct kout *w, const struct column *column);
/* Adds a field under a fresh name. The address is good until the next is added. */
struct kout_field *kout_add(struct kout *w, struct kout_rows *rows, const char *wish,
                            struct declared_type type);
/* NULL if there is none. */
struct kout_field *kout_find(const struct kout_rows *rows, const char *name);
void kout_bind(struct kout *w, const struct column *column, const char *name);
struct kout_field kout_field_of(struct kout *w, const struct kout_rows *rows,
                                const struct column *column);
struct expr *kout_expr_of(struct kout *w, struct kout_field field);
/* Its name, for a step that needs its value. */
const char *kout_use(struct kout *w, struct kout_field field);
/* Leaves just those fields, with these names, by a SelectValues if it takes one. */
void kout_select(struct kout *w, struct kout_rows *rows, const struct kout_field *picks,
                 const char *const *names, size_t count);
/* Brings rows of one layout together. */
struct kout_rows kout_merge(struct kout *w, const struct kout_rows *ways, size_t count,
                            const char *name);

/* constants.c */

/* As kout_mask() reads it; NULL for NULL. */
const char *kout_text(struct kout *w, struct value v);
const char *kout_mask(struct kout *w, struct kout_field field);
struct kout_field kout_constant(struct kout *w, struct kout_rows *rows, const struct expr *x,
                                const char *wish);
/* Of a DATASET_ROWS. */
struct kout_rows kout_listed_rows(struct kout *w, const struct dataset *d, const char *name);

/* calculate.c: values */

/* The field that holds an expression's value. It is named `wish` if it is new and that is free. */
struct kout_field kout_compute(struct kout *w, struct kout_rows *rows, struct expr *x,
                               const char *wish);
/* Adds a line to the Calculator in which the rows end, or to a new one. `line` lacks its name, and
 * may lack its kind. */
struct kout_field kout_calculate(struct kout *w, struct kout_rows *rows,
                                 struct kout_calculation line, struct declared_type type,
                                 const char *wish);
/* A new field with the same value, as Kettle's usual type for it. */
struct kout_field kout_duplicate(struct kout *w, struct kout_rows *rows, struct kout_field field,
                                 const char *wish);

/* Whether computing it for rows that do not need it could stop the transformation. */
bool kout_may_fail(const struct expr *x);

/* template.c: the dictionary's rules */

/* A call, whose arguments are columns or constants. */
struct kout_call {
    const char *template; /* NULL if the flow is refused */
    const char *name;
    struct expr **args;
    size_t count;
    size_t at;
};

/* The template, as the dictionary has it for a call, and its arguments made ready. */
struct kout_call kout_prepare(struct kout *w, struct kout_rows *rows, const char *name,
                              struct expr *const *args, size_t count, size_t at);
/* Whether it is a test of FilterRows, as "$1 < $2". */
bool kout_is_test(const char *template);
/* Gives what is left to compute: a column, a constant, or other SQL. */
struct expr *kout_expand(struct kout *w, struct kout_rows *rows, const struct kout_call *call,
                         struct declared_type type, const char *wish);
/* Takes a test apart. `*right` is NULL if it has one side only. */
const char *kout_expand_test(struct kout *w, struct kout_rows *rows, const struct kout_call *call,
                             struct expr **right);

/* condition.c, like.c, mapping.c and choice.c */

/* A FilterRows for the rows in which `x` is `truth`, rather than its opposite or NULL. */
void kout_filter(struct kout *w, struct kout_rows *rows, struct expr *x, bool truth);
/* The test for a LIKE whose pattern is a constant; NULL for anything else. */
const char *kout_like(struct kout *w, const struct expr *x, struct expr **right);
/* Whether it is worked out by a filter, and not by a calculation. */
bool kout_is_predicate(struct kout *w, const struct expr *x);
/* What is left to compute of a CASE after a ValueMapper; NULL if that is of no use for it. */
struct expr *kout_map(struct kout *w, struct kout_rows *rows, const struct expr *x,
                      const char *wish);
/* For a CASE or a predicate: the rows part, get their values, and meet again. */
struct kout_field kout_choose(struct kout *w, struct kout_rows *rows, struct expr *x,
                              const char *wish);

/* order.c */

/* Adds no step if the rows are in that order, unless they are `forced` through one. */
void kout_sort(struct kout *w, struct kout_rows *rows, const struct kout_key *keys, size_t count,
               bool forced);
struct kout_key *kout_keys(struct kout *w, struct kout_rows *rows, const struct sort_key *keys,
                           size_t count);
void kout_restore_order(struct kout *w, struct kout_rows *rows);
void kout_limit(struct kout *w, struct kout_rows *rows, const struct plan *limit);
/* Whether a column that only carries an order is left out. */
bool kout_omits(struct kout *w, const struct column *column);
/* Adds the field for such a column, which is a ghost if it is. */
struct kout_field *kout_add_number(struct kout *w, struct kout_rows *rows,
                                   const struct column *column);
/* For row_number() with no partition. */
void kout_number(struct kout *w, struct kout_rows *rows, const struct plan *over);

/* runs.c */

/* Adds a ghost, and gives true, if a window may be there only to find runs. */
bool kout_omit_rank(struct kout *w, struct kout_rows *rows, const struct kout_rows *keys,
                    const struct plan *over);
/* Adds a ghost for an expression that tells runs apart; NULL for any other. */
const struct kout_field *kout_omit_run(struct kout *w, struct kout_rows *rows,
                                       const struct expr *x);
/* Whether the groups of these keys are runs, in that order within. The keys then lose the ghost. */
bool kout_take_runs(struct kout *w, const struct kout_rows *rows, struct kout_rows *keys,
                    const struct sort_key *order, size_t order_count);

/* join.c, group.c, union.c and plan.c */

struct kout_rows kout_join(struct kout *w, const struct plan *join, struct kout_rows left,
                           struct kout_rows right);
/* A JoinRows, in the order of `left`. */
struct kout_rows kout_product(struct kout *w, const struct kout_rows *left,
                              const struct kout_rows *right);
void kout_group(struct kout *w, struct kout_rows *rows, const struct plan *group);
void kout_over(struct kout *w, struct kout_rows *rows, const struct plan *over);
struct kout_rows kout_union(struct kout *w, const struct plan *plan);
struct kout_rows kout_plan(struct kout *w, const struct plan *plan);
/* Leaves just the plan's columns, under the names of `layout`, and of its types if `is_strict`. */
void kout_arrange(struct kout *w, struct kout_rows *rows, const struct plan *plan,
                  const struct kout_rows *layout, bool is_strict);
void kout_step(struct kout *w, const struct flow_step *s);

/* tables.c */

/* `is_used` says which of the table's columns to read. The others get no field. */
struct kout_rows kout_table_input(struct kout *w, const struct flow_step *s, const bool *is_used,
                                  const char **names);
void kout_table_output(struct kout *w, struct kout_rows *rows, const struct flow_step *s,
                       const char *const *names);
void kout_put_parameters(struct kout *w, struct xml_writer *xml);
void kout_put_connections(struct kout *w, struct xml_writer *xml);

/* document.c */

void kout_document(struct kout *w, struct buf *out);

#endif
