/* The rows between two steps: a plan, the fields that Kettle sees in it, and their order.
 *
 * The expressions here are over the columns of the plan, and are shared: what goes into a plan is a
 * copy. */
#ifndef ETL_FLOW_KETTLE_IN_ROWS_H
#define ETL_FLOW_KETTLE_IN_ROWS_H

#include "flow/kettle_in/reader.h"
#include "sql/values/mask.h"

enum {
    MOST_KETTLE_FIELDS = 1600 /* as in a table of PostgreSQL */
};

struct ktr_field {
    const char *name;
    struct expr *value;
    struct expr *known; /* the constant that it is in every row, or NULL */
    struct mask mask;
    bool never_null, never_empty;
    bool ignores_case; /* a sort says so, and later comparisons follow it */
};

struct ktr_fields {
    struct ktr_field *list;
    size_t count;
};

struct ktr_key {
    struct ktr_field field;
    bool descending, nulls_first;
};

struct ktr_order {
    struct ktr_key *keys;
    size_t count;
    bool is_total;   /* rows that tie are alike in every field */
    bool has_ties;   /* even so */
    bool is_counted; /* the last key numbers the rows from 1, with no gaps */
};

struct ktr_rows {
    struct plan *plan;
    struct ktr_fields fields;
    struct ktr_order order;
};

/* Rows that a step of the flow gives, to any number of others. */
struct ktr_outlet {
    const struct flow_step *step;
    struct ktr_rows rows; /* the columns of their plan match the step's */
    bool is_stored;       /* their order is that of the step's dataset */
};

/* Fields */

/* With Kettle's default mask, and what the expression shows. */
struct ktr_field ktr_field_of(const char *name, struct expr *value);
/* Gives it another value, and keeps its name and its mask. */
void ktr_assign(struct ktr_field *field, struct expr *value);
/* The first of that name, in any case, or NULL. It is good until a field is added. */
struct ktr_field *ktr_named(const struct ktr_fields *fields, const char *name);
/* Likewise, but one that is missing is refused. */
struct ktr_field *ktr_find(struct ktr *r, const struct ktr_rows *rows, const char *name);
/* Those that the children of `list` name. */
struct ktr_fields ktr_find_all(struct ktr *r, const struct ktr_rows *rows, const struct xml *list);
/* A name that is taken gets a number, as in id_1. */
void ktr_add(struct ktr *r, struct ktr_fields *fields, struct ktr_field field);
/* Adds an Integer that is never null. */
void ktr_add_counter(struct ktr *r, struct ktr_rows *rows, const char *name, struct expr *value);
struct ktr_fields ktr_copy_fields(struct ktr *r, const struct ktr_fields *fields);
/* Takes what ktr_find() or ktr_named() gave. */
void ktr_remove(struct ktr_fields *fields, const struct ktr_field *field);
/* ktr_find(), for a field to compute with: its value is small, so that copies of copies are too. */
struct ktr_field ktr_operand(struct ktr *r, struct ktr_rows *rows, const char *name);

/* These give new expressions. */
struct expr *ktr_value(struct ktr *r, const struct ktr_field *field);
/* NULL for empty text, which Kettle takes for null. */
struct expr *ktr_filled(struct ktr *r, const struct ktr_field *field);
/* That, in lower case if case is ignored. */
struct expr *ktr_compared(struct ktr *r, const struct ktr_field *field);

/* Rows */

/* The column of a PLAN_PROJECT that has this value; it gains one if it has none. */
struct expr *ktr_column_for(struct ktr *r, struct plan *project, const char *name,
                            const struct expr *value);
/* Computes the fields and the keys into columns, and drops all other columns. */
void ktr_project(struct ktr *r, struct ktr_rows *rows);
/* Uses up the condition. */
void ktr_filter(struct ktr *r, struct ktr_rows *rows, struct expr *condition);
/* Refuses fields that cannot be those of one stream. */
bool ktr_have_one_layout(struct ktr *r, const struct ktr_fields *x, const struct ktr_fields *y);
/* Adds the rows of `more`, which are used up. The result has no order. */
void ktr_unite(struct ktr *r, struct ktr_rows *rows, struct ktr_rows *more);
/* These two use up the rows. The second gives just the fields, in the rows' order. */
const struct ktr_outlet *ktr_publish(struct ktr *r, const char *name, struct ktr_rows *rows);
struct plan *ktr_result(struct ktr *r, struct ktr_rows *rows);
/* Adds a read that is named after the step. `masks` has one for each field, or is NULL if Kettle is
 * to see none of them. */
const struct ktr_outlet *ktr_publish_dataset(struct ktr *r, struct dataset *d,
                                             const struct mask *masks);
struct ktr_rows ktr_open(struct ktr *r, const struct ktr_outlet *outlet);

/* Order */

/* A key that is there already is not added. */
void ktr_add_key(struct ktr *r, struct ktr_order *order, struct ktr_key key);
/* Null is the least value. */
struct ktr_key ktr_key_of(struct ktr_field field, bool descending);
struct ktr_key ktr_position_key(struct expr *position);
/* Adds the keys of `then`, to break ties. */
void ktr_order_then(struct ktr *r, struct ktr_order *order, const struct ktr_order *then);
struct ktr_order ktr_reversed(struct ktr *r, const struct ktr_order *order);
struct sort_key *ktr_sort_keys(struct ktr *r, const struct ktr_order *order);
/* Whether both compare the same value in the same way. */
bool ktr_same_key(const struct ktr_field *x, const struct ktr_field *y);
/* A PLAN_OVER on the rows' plan, with no summaries yet. `partition` and `order` may be NULL. */
struct plan *ktr_window(struct ktr *r, const struct ktr_rows *rows,
                        const struct ktr_fields *partition, const struct ktr_order *order);
/* Adds a column that numbers the rows of each partition from 1. */
struct expr *ktr_rank(struct ktr *r, struct ktr_rows *rows, const struct ktr_fields *partition,
                      const struct ktr_order *order);
/* Adds one with the size of each partition, or its number of values that are not null. */
struct expr *ktr_count_over(struct ktr *r, struct ktr_rows *rows,
                            const struct ktr_fields *partition, const struct expr *value);
/* The number of each row, from 1, which becomes the last key of their order. */
struct expr *ktr_count_rows(struct ktr *r, struct ktr_rows *rows);
/* For a step that tells apart rows that are alike. */
void ktr_break_ties(struct ktr *r, struct ktr_rows *rows);
/* For a step whose result depends on the order: remarks if the rows have none. */
void ktr_rely_on_order(struct ktr *r, const struct ktr_rows *rows);

/* Rows that a step takes together. */
struct ktr_groups {
    struct ktr_fields keys; /* the step's own, and then perhaps one that tells runs apart */
    size_t sorted;          /* how many keys of the rows' order are those of the groups */
    struct expr *position;  /* else the number of each row, or NULL if groups have no order */
};

/* The runs of consecutive rows that are equal in the keys. */
struct ktr_groups ktr_runs(struct ktr *r, struct ktr_rows *rows, struct ktr_fields keys);
/* All the rows that are equal in the keys, with case. */
struct ktr_groups ktr_hashed(struct ktr *r, struct ktr_fields keys);
/* The order of the rows within such a group. */
struct ktr_order ktr_order_within(const struct ktr_rows *rows, const struct ktr_groups *groups);
/* A PLAN_AGGREGATE on the rows' plan, as rows with a field for each key, in the groups' order. */
struct ktr_rows ktr_aggregate(struct ktr *r, const struct ktr_rows *rows,
                              const struct ktr_groups *groups);

#endif
