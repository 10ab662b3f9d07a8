/* Gives statements their meaning as steps of a flow.
 *
 * Tuples and bags stay symbolic as long as they can. A tuple is its fields, each in a column. The
 * bag of a group is a choice among the rows that are grouped, so a function of it is a summary,
 * and flattening it gives those rows back. Only what is still nested when it goes into a step
 * becomes JSON. A relation with such bags, or with an order that its user may need, is therefore
 * no step: its statement is evaluated anew for each user.
 *
 * A script is evaluated twice if it has files whose layout depends on their use. The first time
 * only fills each `pig_origin`. */
#ifndef ETL_FLOW_PIG_IN_READER_H
#define ETL_FLOW_PIG_IN_READER_H

#include "flow/pig_in/syntax.h"

/* What a script asks of one LOAD or STREAM. */
struct pig_origin {
    struct pig_origin *same; /* or that which answers for it, since they meet in a UNION */
    unsigned *uses;          /* of each position: a bit for each type that it is taken as */
    size_t width;
    bool is_untyped; /* in any field */
    bool needs_rest, needs_order;
};

/* Rows that are grouped; or the elements of a JSON array, as a subquery sees them. */
struct pig_group {
    struct plan *rows;
    /* Gains summaries as they are asked for, and its input at last. NULL for an array. */
    struct plan *aggregate;
    size_t key_count; /* of its bindings; a COGROUP has one more */
    struct expr *having;
    struct column **windows; /* what stands for each summary among `rows`, or NULL */
    size_t window_count;
    struct plan *unnest; /* of an array: `rows` as it began */
};

/* Some of a group's rows. The members of its item are expressions over those. */
struct pig_bag {
    struct pig_group *group;
    struct expr *condition; /* or NULL */
    struct sort_key *order;
    size_t order_count;
    bool is_distinct; /* is still to be made so */
    size_t input;     /* of a COGROUP */
    bool is_whole;    /* it is null if its array is, and its condition is true of a NULL element */
};

enum pig_order {
    PIG_TO_SORT,
    PIG_SORTED,    /* the plan gives that order */
    PIG_AS_STORED, /* it is only for RANK */
};

/* A relation while it is being worked on. */
struct pig_rows {
    struct plan *plan; /* NULL while there is a `group`, whose aggregate the items are over */
    struct pig_group *group;
    struct pig_item row; /* a split tuple */
    struct sort_key *order;
    size_t order_count;
    enum pig_order state;
    struct pig_origin *origin; /* whose order the rows have, or NULL */
};

/* What an alias or a DEFINE has named. Each hides those before it. */
struct pig_name {
    const char *name;
    struct pig_relation *relation;
    const struct pig_statement *definition;
    const struct pig_name *before;
};

struct pig_relation {
    const char *name;
    const struct pig_statement *statement;
    struct pig_relation **inputs;
    const struct pig_name *names; /* as they were at the statement */
    size_t delays;                /* how many statements are evaluated for each user, or 0 */
    struct flow_step *step;       /* or NULL, until one is needed */
    bool is_boxed;
    struct pig_rows rows; /* as the step has them */
};

/* The names that an expression sees. */
struct pig_scope {
    const struct pig_item *row;
    struct pig_item locals; /* a tuple of what a block has assigned */
    const struct pig_scope *outer;
};

struct pig_reader {
    struct flow *f;
    struct binder *b;
    const struct part *part;
    struct traits parameters;
    struct traits settings; /* for the next step */
    const struct pig_name *names;
    struct pig_relation *latest; /* @ */
    size_t at;                   /* of what is being evaluated */
    size_t work;
    bool has_imports;
    const char *box; /* what has been declined */

    bool is_survey; /* this is the first time */
    struct pig_origin **origins;
    size_t origin_count, origins_met;
    bool has_line_breaks; /* some field may hold one */
};

/* Makes the statement a black box. `what` is as in "the function Tidy". */
PRINTF_LIKE(3, 4) void pig_decline(struct pig_reader *r, const char *what, const char *why, ...);
/* Likewise if it uses a relation that is one. */
void pig_decline_after(struct pig_reader *r, const struct pig_relation *relation);
/* Counts against a bound on the work for one script. False once anything has failed. */
bool pig_spend(struct pig_reader *r, size_t work);
/* NULL if DEFINE has not given that name. */
const struct pig_statement *pig_definition(const struct pig_reader *r, const char *name);
struct pig_relation *pig_find_alias(const struct pig_reader *r, const char *name);
/* Without the package, if it is that of Pig's built-ins. */
const char *pig_builtin_name(const char *name);

/* item.c */

struct declared_type pig_declared(enum pig_type type);
struct pig_item pig_item_of(struct expr *x);
struct pig_item pig_null(struct pig_reader *r, const struct pig_item *like);
static inline bool pig_is_split(const struct pig_item *x)
{
    return x->type == PIG_TUPLE && !x->expr;
}
static inline bool pig_is_number(enum pig_type type)
{
    return type >= PIG_INT && type <= PIG_BIGDECIMAL;
}
void pig_add(struct pig_reader *r, struct pig_item *tuple, struct pig_item member);
/* A new expression for it; JSON if it is nested. */
struct expr *pig_value(struct pig_reader *r, const struct pig_item *x);
/* The same, with its `expr` set. */
struct pig_item pig_packed(struct pig_reader *r, const struct pig_item *x);
/* Notes that an untyped field is taken as that type. */
void pig_note_use(struct pig_reader *r, const struct pig_item *x, enum pig_type type);
struct pig_origin *pig_origin_of(struct pig_origin *origin);
/* A copy with `change` made to all that is not a split tuple. */
typedef struct pig_item pig_change(struct pig_reader *r, struct pig_item x, void *context);
struct pig_item pig_map_leaves(struct pig_reader *r, const struct pig_item *x, pig_change *change,
                               void *context);
/* Two changes: one packs, and one takes the item's `column` of a plan. */
pig_change pig_pack_leaf, pig_take_column;
/* A tuple of those. */
struct pig_item pig_leaves(struct pig_reader *r, const struct pig_item *x);
/* Its type as Pig writes it. */
const char *pig_shape(struct pig_reader *r, const struct pig_item *x);
struct expr *pig_sql(struct pig_reader *r, const char *template, struct expr *const *args,
                     size_t count);
/* Changes, in place, each column for which `replace` gives an expression. */
typedef struct expr *pig_replacer(struct pig_reader *r, const struct column *column, void *context);
struct expr *pig_replace(struct pig_reader *r, struct expr *x, pig_replacer *replace,
                         void *context);

/* fields.c */

/* A split tuple with the fields of any tuple. */
struct pig_item pig_split(struct pig_reader *r, const struct pig_item *tuple);
/* The member or the value of `json` that an integer or a key names. */
struct pig_item pig_extract(struct pig_reader *r, struct expr *json, struct expr *key,
                            const struct pig_item *schema);
/* These take split tuples. The first gives `count` if there is no such field. */
size_t pig_find(struct pig_reader *r, const struct pig_item *tuple, const char *name);
struct pig_item pig_field_at(struct pig_reader *r, const struct pig_item *tuple, size_t position);
struct pig_item pig_field(struct pig_reader *r, const struct pig_item *tuple,
                          const struct pig_node *reference);
void pig_add_range(struct pig_reader *r, struct pig_item *to, const struct pig_item *tuple,
                   const struct pig_node *range);
/* Adds them as prefix::name. */
void pig_add_all(struct pig_reader *r, struct pig_item *to, const struct pig_item *tuple,
                 const char *prefix);
bool pig_has_exactly(const struct pig_item *tuple, const char *name);
bool pig_is_open(const struct pig_item *tuple);
/* One PIG_REST with all its fields. */
struct pig_item pig_as_rest(struct pig_reader *r, const struct pig_item *tuple);
/* Gives fields the names and the types that follow AS. */
struct pig_item pig_apply_schema(struct pig_reader *r, const struct pig_item *tuple,
                                 const struct pig_item *schema);

/* cast.c */

struct pig_item pig_cast_to(struct pig_reader *r, const struct pig_item *x,
                            const struct pig_item *to);
struct expr *pig_value_as(struct pig_reader *r, const struct pig_item *x, enum pig_type type);
/* The type that both are brought to; it is an error if there is none. */
struct pig_item pig_common(struct pig_reader *r, const struct pig_item *x,
                           const struct pig_item *y);
bool pig_have_common(const struct pig_item *x, const struct pig_item *y);

/* evaluate.c */

struct pig_item pig_evaluate(struct pig_reader *r, const struct pig_scope *scope,
                             const struct pig_node *node);
/* Adds its value, or those of a range. */
void pig_evaluate_into(struct pig_reader *r, const struct pig_scope *scope,
                       const struct pig_node *node, struct pig_item *to);
struct expr *pig_condition(struct pig_reader *r, const struct pig_scope *scope,
                           const struct pig_node *node);
/* The keys of ORDER or RANK. */
struct sort_key *pig_sort_keys(struct pig_reader *r, const struct pig_scope *scope,
                               const struct pig_statement *s, size_t *count);

/* operators.c */

struct pig_item pig_operate(struct pig_reader *r, const char *symbol, const struct pig_item *x,
                            const struct pig_item *y);
/* `arms` has the values of a PIG_CHOICE. */
struct pig_item pig_choose(struct pig_reader *r, const struct pig_item *arms);

/* calls.c and builtins.c. `args` is a tuple. */

struct pig_item pig_invoke(struct pig_reader *r, const char *name, const struct pig_item *args);
/* By the dictionary alone. */
struct pig_item pig_call_rule(struct pig_reader *r, const char *name, const struct pig_item *args);
/* False if the function needs no more than its rule. */
bool pig_call_builtin(struct pig_reader *r, const char *name, const struct pig_item *args,
                      struct pig_item *result);
/* Of an argument that must be a constant; else the call is a black box. */
const char *pig_constant_text(struct pig_reader *r, const struct pig_item *x, const char *function);
int64_t pig_constant_count(struct pig_reader *r, const struct pig_item *x, const char *function);

/* patterns.c: Java's patterns as PostgreSQL's. What has no equal is declined. */

struct pig_regex {
    const char *pattern;
    const char *flags; /* to go before it: "(?i)", or nothing */
    const char *like;  /* the same for LIKE, if all the text is to match; or NULL */
    const char *plain; /* the only text that it matches, or NULL */
    size_t groups;
    bool looks_back; /* it has an anchor, or looks around */
    bool is_lazy;    /* it has a quantifier that takes as little as it can */
    bool is_greedy;  /* it has another, or alternatives */
};

struct pig_regex pig_regex(struct pig_reader *r, const char *java);
/* Likewise, where it matters how much of the text a match takes. */
struct pig_regex pig_search(struct pig_reader *r, const char *java);
const char *pig_replacement(struct pig_reader *r, const char *java);
const char *pig_time_format(struct pig_reader *r, const char *joda, bool is_for_parsing);
struct pig_item pig_sprintf(struct pig_reader *r, const struct pig_item *args);

/* bags.c. A bag here may be held in any way. */

/* A bag of the elements of a JSON array, which are text or tuples of `schema`. */
struct pig_item pig_bag_over(struct pig_reader *r, struct expr *array,
                             const struct pig_item *schema);
/* The same bag with a `bag` of its own to change. */
struct pig_item pig_bag_open(struct pig_reader *r, const struct pig_item *bag);
/* A split tuple, over the rows of an open bag. */
struct pig_item pig_bag_row(const struct pig_item *open);
/* These change an open bag. */
void pig_bag_filter(struct pig_reader *r, struct pig_item *open, struct expr *condition);
void pig_bag_limit(struct pig_reader *r, struct pig_item *open, int64_t count);
/* Does what DISTINCT has left to do. */
void pig_bag_settle(struct pig_reader *r, struct pig_item *open);
void pig_bag_project(struct pig_reader *r, struct pig_item *open, const struct pig_item *row);
/* A template with aggregates, whose arguments are over its rows. */
struct expr *pig_bag_summarize(struct pig_reader *r, struct pig_item *open, const char *template,
                               struct expr *const *args, size_t count);
struct expr *pig_bag_json(struct pig_reader *r, const struct pig_item *bag);
/* Makes an expression over a group's aggregate, in place, one over its rows. */
struct expr *pig_for_each_row(struct pig_reader *r, struct pig_group *g, struct expr *x);
struct pig_item pig_item_for_each_row(struct pig_reader *r, struct pig_group *g,
                                      const struct pig_item *x);
/* Puts a window function over all rows in order on a plan. */
struct column *pig_number_rows(struct pig_reader *r, struct plan **plan, const char *function,
                               const struct sort_key *order, size_t count);

/* relation.c */

/* Evaluates a statement, with these inputs. */
struct pig_relation *pig_relate(struct pig_reader *r, const struct pig_statement *s,
                                struct pig_relation **inputs);
/* New rows of it, which may have a group. */
struct pig_rows pig_open(struct pig_reader *r, struct pig_relation *relation);
/* A scan of its step, with no order. */
struct pig_rows pig_scan(struct pig_reader *r, struct pig_relation *relation);
/* Ends its group, if it has one. */
void pig_close(struct pig_reader *r, struct pig_rows *rows);
/* Gives each field and each key of its order a column, and drops the others. */
void pig_project(struct pig_reader *r, struct pig_rows *rows);
void pig_sort(struct pig_reader *r, struct pig_rows *rows);
/* A name for the column of each of `leaves`. */
const char **pig_column_names(struct pig_reader *r, const struct pig_item *leaves);

/* hints.c */

/* Hands a step the settings that no other has got. */
void pig_keep_settings(struct pig_reader *r, struct flow_step *step);
/* Those, and the hints of a statement. */
void pig_keep_hints(struct pig_reader *r, const struct pig_statement *s, struct flow_step *step);
/* The hints of the statements up to `input` that were put off, and are now part of the step. */
void pig_keep_delayed_hints(struct pig_reader *r, const struct pig_relation *input,
                            struct flow_step *step);

/* The operators, each in a file for its kind. */
#define PIG_OPERATOR_BODY(name)                                                                    \
    struct pig_rows name(struct pig_reader *r, struct pig_relation *made)
PIG_OPERATOR_BODY(pig_run_foreach);
PIG_OPERATOR_BODY(pig_run_group);
PIG_OPERATOR_BODY(pig_run_join);
PIG_OPERATOR_BODY(pig_run_union);
PIG_OPERATOR_BODY(pig_run_load);
PIG_OPERATOR_BODY(pig_run_stream);

/* STORE and DUMP. */
void pig_run_store(struct pig_reader *r, const struct pig_statement *s, struct pig_relation *input);
void pig_remove(struct pig_reader *r, const char *path);

/* flatten.c: `outputs` has a tuple for each term of GENERATE, or a bag that is to be flattened.
 * Each bag becomes a tuple of its name. */
void pig_flatten(struct pig_reader *r, struct pig_rows *rows, struct pig_item *outputs,
                 size_t count);

/* join.c */

struct pig_rows *pig_scan_inputs(struct pig_reader *r, const struct pig_relation *made);
/* Projects each, and puts them one under the other. */
struct plan *pig_unite(struct pig_reader *r, struct pig_rows *inputs, size_t count);
/* The keys of each input as a tuple, brought to the same types. */
struct pig_item *pig_keys(struct pig_reader *r, const struct pig_statement *s,
                          const struct pig_rows *inputs);

/* commands.c */
void pig_command(struct pig_reader *r, const struct pig_statement *s);
/* macros.c: the tokens of a macro's body for one use. */
struct pig_parser pig_expand_macro(struct pig_reader *r, const struct pig_statement *macro,
                                   const struct pig_statement *use);

#endif
