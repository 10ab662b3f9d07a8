/* What the parts of the writer of Pig Latin share. All memory is the binder's. After an error each
 * function goes on with a stand-in, and the text is dropped. */
#ifndef ETL_FLOW_PIG_OUT_WRITER_H
#define ETL_FLOW_PIG_OUT_WRITER_H

#include "flow/dictionary.h"

#define PIG_ENGINE "pig"
#define NO_FIELD SIZE_MAX
#define TEXTS(...) (const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__}))
#define TERMS(...) (struct pig_term[]){__VA_ARGS__}, COUNT_OF(((struct pig_term[]){__VA_ARGS__}))

/* How tightly an expression holds together. Those below LEVEL_SUM are conditions, which Pig does
 * not take for values. */
enum pig_level {
    LEVEL_NONE,
    LEVEL_OR,
    LEVEL_AND,
    LEVEL_NOT,
    LEVEL_COMPARISON,
    LEVEL_SUM,
    LEVEL_PRODUCT,
    LEVEL_UNARY,
    LEVEL_ATOM,
};

enum {
    UNKNOWN_SCALE = -1
};

/* An expression in Pig Latin, and what is known of its values. */
struct pig_term {
    const char *text;
    enum pig_level level;
    size_t field;     /* of the relation, if it is no more than that; else NO_FIELD */
    const char *name; /* a wish, should it become a field; may be NULL */
    bool never_null;
    int scale;         /* the most digits after the point, of an exact number */
    const char *shape; /* of a tuple, a bag or a map, as in files/pig.h */
};

/* A relation, and how some columns are had from it. */
struct pig_rows {
    const char *alias;
    const char *stem;    /* for the aliases that follow from it */
    const char **fields; /* as its schema has them, with any :: */
    size_t field_count;
    const char *block; /* statements that the terms need in a nested FOREACH, or NULL */
    struct column *const *columns;
    struct pig_term *terms;
    size_t count;
};

struct pig_writer {
    struct flow *flow;
    struct binder *binder;
    struct buf text;
    const struct flow_step *step; /* that is being written */
    struct map aliases;           /* that are taken, or kept for steps */
    struct map steps;             /* the struct pig_rows of each, by its address */
    struct map used;              /* the columns of steps that are scanned, by their address */
    bool has_moments, has_zone;   /* the script has a datetime; it sets their zone itself */
    bool has_any_file;            /* it uses the parameter ANY_FILE */
};

/* settle.c */

void pig_settle(struct flow *f, struct flow_step *s);

/* prepare.c */

/* Its argument names a write with the trait "scalar", whose one value it gives. */
extern const struct function pig_scalar;
/* Leaves only what the rest of the writer takes. */
void pig_prepare(struct flow *f);

/* names.c */

/* The nearest that Pig allows. */
const char *pig_name(struct pig_writer *w, const char *wish);
/* Likewise, with a number if `taken` has it; and then it does. */
const char *pig_claim(struct pig_writer *w, struct map *taken, const char *wish);
/* `wanted` if it is not NULL, or else a new one such as STEM_ROLE. */
const char *pig_alias(struct pig_writer *w, const char *wanted, const char *stem, const char *role);
/* Without what comes before the last ::. */
const char *pig_short_name(const char *field);
/* Makes a term stand for a field, by the shortest name that no other has. */
void pig_refer(const struct pig_rows *rows, size_t field, struct pig_term *term);

/* text.c */

/* Adds a statement, by the dictionary's template for the operator. */
void pig_say(struct pig_writer *w, const char *operator, const char * const * args, size_t count);
/* The same, as a text. */
const char *pig_phrase(struct pig_writer *w, const char *operator, const char * const * args,
                       size_t count);
/* With `separator` and a space between them, or if they are long each on a line. */
const char *pig_list(struct pig_writer *w, const char *const *items, size_t count,
                     const char *separator);
const char *pig_string(struct pig_writer *w, struct slice text);
/* Refuses a type that Pig lacks. */
const char *pig_type(struct pig_writer *w, struct declared_type type, size_t at);
struct pig_term pig_constant(struct pig_writer *w, struct value v, struct declared_type type,
                             size_t at);

/* terms.c */

struct pig_term pig_term(const char *text, enum pig_level level);
/* With parentheses if it is looser than `level`, and as a value if that is LEVEL_SUM or more. */
const char *pig_operand(struct pig_writer *w, struct pig_term term, enum pig_level level);
/* A template of the dictionary, whose arguments get the parentheses that their places need. */
struct pig_term pig_expand(struct pig_writer *w, const char *template, const struct pig_term *args,
                           size_t count);
/* Pig takes 1.5 and 1.50 for two keys. This gives all values of a decimal so many digits. */
struct pig_term pig_key(struct pig_writer *w, struct pig_term term, int scale);
int pig_wider_scale(int x, int y);

/* expression.c, call.c and patterns.c */

bool pig_is_call(const struct expr *x, const char *name);
struct pig_term pig_expression(struct pig_writer *w, const struct pig_rows *rows,
                               const struct expr *x);
struct pig_term pig_call(struct pig_writer *w, const struct pig_rows *rows, const struct expr *x);
/* `term` is that of `x`. */
struct pig_term pig_cast(struct pig_writer *w, struct expr *x, struct pig_term term,
                         struct declared_type to);
/* The dictionary's rule for `name` and `args`, with `terms` in their places. */
struct pig_term pig_rule(struct pig_writer *w, const char *name, struct expr *const *args,
                         const struct pig_term *terms, size_t count, size_t at);
/* The constant argument of a call as Java has such patterns, or NULL if it is no pattern. */
const char *pig_pattern(struct pig_writer *w, const struct expr *call, size_t index);

/* rows.c */

/* Room for a term for each column. */
struct pig_rows pig_with_columns(struct pig_writer *w, struct pig_rows rows,
                                 struct column *const *columns, size_t count);
/* Writes a FOREACH that has a field for each term, and makes the terms stand for those. */
void pig_generate(struct pig_writer *w, struct pig_rows *rows, const char *alias);
/* Does so unless each term is a field, and so is each of `more`. */
void pig_flush(struct pig_writer *w, struct pig_rows *rows, struct pig_term *more, size_t count);
/* Does so unless the terms are all the fields, in order and, if `by_name`, named as they wish. */
void pig_make_exact(struct pig_writer *w, struct pig_rows *rows, bool by_name, const char *alias);

/* operators.c, joins.c and group.c. `alias` is for the last statement, if that gives the rows; it
 * may be NULL. The terms of the result need not be fields. */

typedef struct pig_rows pig_operator(struct pig_writer *w, const struct plan *plan,
                                     const char *alias);
pig_operator pig_plan, pig_join, pig_union, pig_aggregate;
/* Of an aggregate with no key. If `even_if_empty`, no rows give a row, as in SQL. */
struct pig_rows pig_total(struct pig_writer *w, const struct plan *plan, bool even_if_empty);
/* The keys of an ORDER BY for rows that are flushed to have them. */
const char *pig_order(struct pig_writer *w, struct pig_rows *rows, const struct sort_key *keys,
                      size_t count);
/* USING and PARALLEL, if the step had them and `plan` is the operator that they were for. */
const char *pig_hints(struct pig_writer *w, const struct plan *plan);

/* tokenize.c */

/* Whether a filter and the PLAN_UNNEST below it are TOKENIZE. If so, sets the rows of that. */
bool pig_tokens(struct pig_writer *w, const struct plan *filter, struct pig_rows *rows);

/* ends.c and listed.c */

struct pig_rows pig_load(struct pig_writer *w, const struct flow_step *s, const char *alias);
struct pig_rows pig_stream(struct pig_writer *w, const struct flow_step *s, const char *alias);
void pig_store(struct pig_writer *w, const struct flow_step *s, const char *alias);
struct pig_rows pig_one_row(struct pig_writer *w);
/* The `values` of a dataset, if it has any. */
struct pig_rows pig_listed(struct pig_writer *w, const struct dataset *d, const char *alias);

#endif
