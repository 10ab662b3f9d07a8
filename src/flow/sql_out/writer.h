/* What the parts of the SQL writer share.
 *
 * Operators are gathered into blocks, each of which becomes one SELECT. A column of a plan has a
 * meaning in its block, and no text is made until the block is closed, when all its sources are
 * known. A block that cannot take another operator is wrapped: it becomes a WITH query, a temporary
 * table or a subquery, and its columns mean those of that.
 *
 * All text is in the binder's arena. After an error the work goes on with stand-ins. */
#ifndef ETL_FLOW_SQL_OUT_WRITER_H
#define ETL_FLOW_SQL_OUT_WRITER_H

#include "flow/language.h"
#include "flow/sql_out/sql_out.h"

enum {
    NO_SCALE = -1,
    LINE_WIDTH = 76,
};

/* How tightly the outermost operator of some text binds, in both engines. */
enum level {
    LEVEL_OR,
    LEVEL_AND,
    LEVEL_NOT,
    LEVEL_COMPARISON,
    LEVEL_OTHER,         /* the engines rank these differently */
    LEVEL_CONCATENATION, /* likewise, but it may be chained */
    LEVEL_SUM,
    LEVEL_PRODUCT,
    LEVEL_ATOM,
};

struct fragment {
    const char *text;
    enum level level;
    bool varies; /* it must not be written twice */
};

/* One of: a column of a source, an expression, a summary. */
struct meaning {
    struct source *source;
    const char *name;
    struct expr *expr;
    const struct summary *summary;
    const struct plan *over; /* of a summary with OVER */
    int scale;               /* see sqlw_scale() */
    size_t weight;           /* about the number of its operations */
    size_t uses;
    bool has_window;
};

/* A side of a set operation. */
struct arm {
    struct block *block;
    const struct plan *plan;
};

/* An item of FROM. */
struct source {
    const char *text;          /* NULL for a set operation */
    const char *wish;          /* for its alias, unquoted */
    const char *alias;         /* quoted; set when its block is closed */
    bool is_named;             /* `text` goes by `wish` without an alias */
    const char *values;        /* if `text` is VALUES: the same for INSERT */
    const char *alias_columns; /* what follows the alias, or NULL */
    struct meaning *columns;
    size_t column_count;

    const struct plan *set;
    struct arm *arms;
    size_t arm_count;

    /* For the elements of an array, `text` is a template, of which this is $1. */
    struct expr *array;
};

struct conditions {
    struct expr **list;
    size_t count;
};

struct joined {
    struct source *source;
    enum join_kind kind;
    struct conditions on;
};

struct block {
    struct joined *from;
    size_t from_count;
    struct conditions where, having;
    const struct plan *grouping;
    /* It is written only where a limit or a reader sees it. */
    const struct sort_key *order;
    size_t order_count;
    int64_t offset, limit;

    const char *name; /* of the step that it is, or NULL */
    size_t layers;    /* of expressions within expressions */
    bool computes, sorts, has_windows, numbers_rows, varies;
    bool is_fenced; /* as a WITH query, it is materialized */
    bool is_sealed; /* it takes no operator but a choice of its columns */

    /* While it is being closed. */
    struct block *outer;
    bool wrote_summary, qualifies;
};

struct relation_key {
    size_t column;
    struct sort_key key;
};

/* Rows that FROM can name. */
struct relation {
    const char *text, *wish;
    bool is_named;
    const char **names;
    int *scales;
    size_t count;
    struct relation_key *order;
    size_t order_count;
};

struct step_state {
    struct relation *lasting; /* a table, a view or a temporary table */
    struct relation *copy;    /* a temporary table, which views cannot use */
    bool varies;              /* it may give other rows another time */
                              /* For the statement at hand. */
    size_t uses;
    struct relation *shared;
    struct block *block;
};

struct sql_writer {
    struct flow *flow;
    struct binder *binder;
    enum sql_dialect dialect;
    const char *engine; /* in the dictionary */
    const struct sql_host *host;
    enum nesting nesting;

    struct step_state *states; /* as the flow's steps */
    struct map positions;      /* of steps, by address */
    struct map meanings;       /* by the address of a column */
    struct map taken;          /* names of tables, views and temporary tables */
    struct map taken_here;     /* those of the statement's WITH queries */

    struct buf script; /* whole statements */
    struct buf with;   /* the statement's WITH queries */
    const char **temporaries;
    size_t temporary_count;

    const char *comment;             /* for the next statement, or NULL */
    const struct flow_step *keeping; /* of which the statement makes a temporary table, or NULL */
    struct block *scope;             /* the innermost block that is being closed */
    size_t repeats; /* how often the statement has wrapped a block so as not to repeat its work */
    size_t spent;   /* bytes of text */
    const struct part *searched; /* the part that `names_collation` is about */
    bool names_collation, picked_by_bytes, in_view, uses_zone;
};

/* text.c */

/* These count the text against a bound. The second frees the buf. */
PRINTF_LIKE(2, 3) const char *sqlw_format(struct sql_writer *w, const char *format, ...);
const char *sqlw_keep(struct sql_writer *w, struct buf *text);
/* With every line but the first moved to the right. */
const char *sqlw_indent(struct sql_writer *w, const char *text);
/* A query in parentheses. */
const char *sqlw_enclose(struct sql_writer *w, const char *query);
/* `head` and the items with commas between them; if that is long, one on each line. */
const char *sqlw_list(struct sql_writer *w, const char *head, const char *const *items,
                      size_t count);
const char *sqlw_commas(struct sql_writer *w, const char *const *items, size_t count);
const char **sqlw_texts(struct sql_writer *w, size_t count);

/* names.c */

/* Unquoted, and short enough. It is added to `taken`; `also` may be NULL. */
const char *sqlw_claim(struct flow *f, enum sql_dialect dialect, struct map *taken,
                       const struct map *also, const char *wish);
void sqlw_reserve(struct map *taken, const char *name);
const char *sqlw_name(struct sql_writer *w, const char *name);
/* Quoted, and no two alike. */
const char **sqlw_column_names(struct flow *f, enum sql_dialect dialect,
                               struct column *const *columns, size_t count);

/* template.c */

static inline struct fragment sqlw_atom(const char *text)
{
    return (struct fragment){.text = text, .level = LEVEL_ATOM};
}
/* In parentheses if it binds less tightly than that. */
const char *sqlw_at_least(struct sql_writer *w, struct fragment x, enum level level);
/* Puts in the arguments, with parentheses where they need them. Takes a NULL template. */
struct fragment sqlw_expand(struct sql_writer *w, const char *template, const struct fragment *args,
                            size_t count, size_t at);
/* Likewise for one of the dictionary's "operators". */
struct fragment sqlw_operator(struct sql_writer *w, const char *name, const struct fragment *args,
                              size_t count);
#define FRAGMENTS(...)                                                                             \
    (struct fragment[]){__VA_ARGS__}, COUNT_OF(((struct fragment[]){__VA_ARGS__}))
/* What is added to each aggregate that a template calls. */
struct call_parts {
    const char *before, *within, *after;
};
const char *sqlw_decorate(struct sql_writer *w, const char *template, struct call_parts parts);

/* constant.c */

/* `is_typed` if what is around it gives it its type. */
struct fragment sqlw_constant(struct sql_writer *w, struct value v, struct declared_type type,
                              bool is_typed, size_t at);
struct fragment sqlw_string(struct sql_writer *w, struct slice text, size_t at);

/* expression.c */

struct meaning *sqlw_meaning(const struct sql_writer *w, const struct column *column);
struct fragment sqlw_meant(struct sql_writer *w, const struct meaning *m);
struct fragment sqlw_expr(struct sql_writer *w, struct expr *x);
/* Without the rounding of sqlw_round(). */
struct fragment sqlw_unrounded(struct sql_writer *w, struct expr *x);
/* An operand, which may leave its type to one of `others`. */
struct fragment sqlw_beside(struct sql_writer *w, struct expr *x, struct expr *const *others,
                            size_t count);
bool sqlw_calls(const struct expr *x, const char *name);

/* call.c */

/* A call or a cast. */
struct fragment sqlw_call(struct sql_writer *w, struct expr *x);

/* hosted.c */

struct fragment sqlw_hosted_call(struct sql_writer *w, struct expr *x);

/* condition.c */

bool sqlw_is_comparison(const struct expr *x);
struct fragment sqlw_comparison(struct sql_writer *w, struct expr *x, bool is_negated);
struct fragment sqlw_negation(struct sql_writer *w, struct expr *x);
/* The arguments of AND or OR. If they are long, each has a line. */
struct fragment sqlw_connect(struct sql_writer *w, enum expr_kind kind, struct expr *const *args,
                             size_t count);
/* Adds what makes the engine compare a value as the flow does. */
struct fragment sqlw_collate(struct sql_writer *w, struct fragment x, enum type type,
                             bool is_ordered, size_t at);
/* Likewise for an argument of min, max, least or greatest. */
struct fragment sqlw_collate_choice(struct sql_writer *w, struct fragment x, enum type type,
                                    size_t at);
/* Whether PostgreSQL's own settings hold there, as they did for the text that was read. */
bool sqlw_is_native(const struct sql_writer *w, size_t at);
/* Adds each part of an AND. */
void sqlw_require(struct sql_writer *w, struct conditions *to, struct expr *x);

/* subquery.c */

struct fragment sqlw_subquery(struct sql_writer *w, struct expr *x, bool is_negated);

/* summary.c */

struct fragment sqlw_summary(struct sql_writer *w, const struct summary *s,
                             const struct plan *over);
/* With its direction and the place of NULL. */
const char *sqlw_direct(struct sql_writer *w, const char *text, const struct sort_key *key);
/* SQLite's aggregates take no ORDER BY. Gives a grouping that needs none. */
const struct plan *sqlw_order_by_windows(struct sql_writer *w, const struct plan *grouping);

/* scale.c */

/* The digits after the point that every value of a numeric has at most, or NO_SCALE. */
int sqlw_scale(const struct sql_writer *w, const struct expr *x);
int sqlw_summary_scale(const struct sql_writer *w, const struct summary *s);
int sqlw_declared_scale(struct declared_type type);
bool sqlw_is_arithmetic(const struct expr *x);
/* Takes the error of floating point out of what SQLite has computed for a numeric. */
struct fragment sqlw_round(struct sql_writer *w, struct fragment x, int scale, size_t at);

/* meaning.c */

void sqlw_mean(struct sql_writer *w, const struct column *column, struct meaning *m);
void sqlw_define(struct sql_writer *w, const struct column *column, struct expr *x);
void sqlw_define_summary(struct sql_writer *w, const struct summary *s, const struct plan *over);
/* What an operator's expressions do with the columns of its input. */
struct survey {
    bool repeats_work; /* merged with its input, it would compute something costly again */
    bool reads_window, varies;
};
struct survey sqlw_survey(struct sql_writer *w, const struct plan *plan);

/* block.c */

struct block *sqlw_build(struct sql_writer *w, const struct plan *plan);

/* relation.c */

struct block *sqlw_block(struct sql_writer *w);
struct source *sqlw_add_source(struct sql_writer *w, struct block *b, const char *text,
                               const char *wish, size_t column_count);
static inline bool sqlw_is_limited(const struct block *b)
{
    return b->offset > 0 || b->limit != INT64_MAX;
}
/* Whether it does no more than choose columns of one source, and perhaps sort. */
bool sqlw_is_plain(const struct block *b);
/* Its one source, if the columns are just those of that, in their order; else NULL. */
struct source *sqlw_whole_source(const struct sql_writer *w, const struct block *b,
                                 struct column *const *columns, size_t count);
/* Its first columns are those given. It is a temporary table if `lasts`. */
struct relation *sqlw_store(struct sql_writer *w, struct block *b, struct column *const *columns,
                            size_t count, bool keeps_order, bool lasts);
struct block *sqlw_open(struct sql_writer *w, const struct relation *r);
struct block *sqlw_wrap(struct sql_writer *w, struct block *b, const struct plan *plan,
                        bool keeps_order);

/* select.c */

struct outputs {
    struct column *const *columns;
    const char *const *names; /* quoted; NULL if they do not matter */
    size_t count;
    bool is_ordered, is_compared;
};
const char *sqlw_close(struct sql_writer *w, struct block *b, struct outputs outputs);

/* rows.c */

/* It gives the step's columns their meanings. */
struct block *sqlw_rows(struct sql_writer *w, const struct flow_step *s);

/* steps.c */

void sqlw_begin(struct sql_writer *w, struct flow *f, enum sql_dialect dialect);
void sqlw_end(struct sql_writer *w);
size_t sqlw_position(const struct sql_writer *w, const struct flow_step *s);
/* That of a table or a view, whose columns are called `names`. */
struct relation *sqlw_table(struct sql_writer *w, const struct flow_step *s, const char *text,
                            const char *wish, const char **names);
/* Begins a statement with what a plan scans. The second also gives the block of that plan. */
void sqlw_prepare(struct sql_writer *w, const struct plan *plan);
struct block *sqlw_start(struct sql_writer *w, const struct plan *plan);
/* Ends it: gives the query with its WITH queries before it. */
const char *sqlw_finish(struct sql_writer *w, const char *query);
struct block *sqlw_scan(struct sql_writer *w, const struct plan *scan);
void sqlw_statement(struct sql_writer *w, const char *text);

/* table.c */

const char *sqlw_definition(struct sql_writer *w, const struct dataset *d, size_t at);

/* change.c */

/* A write that only sets fields of its table's rows, or only leaves some rows out. */
struct table_change {
    const struct flow_step *read;
    const struct plan *scan;
    const struct plan *project; /* or NULL */
    struct expr *keeps;         /* or NULL */
    bool sets, sets_by_subquery;
};
bool sqlw_find_change(const struct flow *f, const struct flow_step *s, struct table_change *c);
const char *sqlw_change(struct sql_writer *w, const struct flow_step *s,
                        const struct table_change *c);

/* writes.c */

void sqlw_write(struct sql_writer *w, const struct flow_step *s);
void sqlw_view(struct sql_writer *w, const struct flow_step *s);
void sqlw_drop(struct sql_writer *w, const struct flow_step *s);
void sqlw_create(struct sql_writer *w, const struct flow_step *s, bool may_exist);
/* If the step's table stands for a file, the next statement says so. */
/* Says that SQLite takes a value which does not fit its type. */
void sqlw_note_limits(struct sql_writer *w, size_t at);
void sqlw_note_file(struct sql_writer *w, const struct flow_step *s);
/* The last step before `s` that reads, writes or drops its table; or NULL. */
const struct flow_step *sqlw_last_touch(const struct sql_writer *w, const struct flow_step *s);

/* script.c, settle.c */

void sqlw_script(struct flow *f, enum sql_dialect dialect, enum nesting nesting, struct buf *out);
void sqlw_settle(struct flow *f, enum sql_dialect dialect, struct flow_step *s);
/* The trait of a table that stands for a file: its path. */
#define SETTLED_FILE "stands for"

#endif
