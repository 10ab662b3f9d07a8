/* The binder gives a syntax tree its meaning, as a plan.
 *
 * Its first error is kept, and nothing here gives NULL for one: binding goes on with a stand-in,
 * goes no deeper, and the statement is dropped at the end. What is written once and needed twice is
 * bound twice, so that no part of a plan is shared. */
#ifndef ETL_SQL_PARSER_BINDER_H
#define ETL_SQL_PARSER_BINDER_H
#ifdef HAVE_PG_QUERY

#include "base/map.h"
#include "sql/build.h"
#include "sql/parser/source.h"

typedef const PgQuery__Node node;

#define IS(n, kind) ((n)->node_case == PG_QUERY__NODE__NODE_##kind)

/* A column that a table is known to have. */
struct entry {
    const char *name;
    struct column *column;       /* NULL in a scan, which reads only what is asked for */
    const struct extra *uniform; /* if it holds that extra, or NULL for want of a row */
    bool spreads;                /* it is a record, and so the table has any field at all */
    bool as_text;                /* the column is to be cast */
    bool is_merged;              /* USING has put another in its place */
    bool is_key;                 /* it is part of the table's primary key */
    const char *obstacle;        /* why it cannot be read, or NULL */
    struct table *origin;        /* whose record it is, if a field can be fetched from there */
    const struct entry *original;
};

/* An item of FROM, or the result of a query; the plan of that is a PLAN_PROJECT. */
struct table {
    const char *name; /* or NULL */
    struct plan *plan;
    struct entry *entries;
    size_t count;
    bool is_rebound; /* a projection above `plan` has given its entries new columns */
};

/* A column of USING. */
struct merged {
    const char *name;
    struct expr *expr;
    size_t first, end; /* the tables of its join */
    bool is_listed, is_merged;
};

/* A query of WITH, whose rows the host may keep. */
struct shared {
    struct name name;
    const void *rows; /* NULL if it does not */
    const struct table *table;
};

/* The queries of a WITH that may be named here. */
struct with {
    const PgQuery__WithClause *clause;
    size_t count;
    bool *used;
    struct shared *shared; /* for each */
    const struct with *outer;
    struct scope *scope; /* around the query that has it */
};

/* One SELECT. */
struct scope {
    struct scope *outer;
    const PgQuery__SelectStmt *select;
    struct table **tables;
    size_t count;
    size_t first; /* tables before this one are outside the join that is being bound */
    struct merged *merged;
    size_t merged_count;

    /* The part that is being bound, if it may not have the one or the other. */
    const char *bars_aggregates, *bars_windows;
    struct plan *grouping; /* a PLAN_AGGREGATE, which may turn out not to be needed */
    struct plan **windows; /* each a PLAN_OVER */
    size_t window_count;
    /* For each grouping set, a bit for each key of `grouping`. None for a plain GROUP BY. */
    uint64_t *sets;
    size_t set_count;
    size_t first_column; /* columns with lower numbers are from outside */
};

struct binder;

/* What a typed statement is bound within. Each function is given `context`. */
struct host {
    void *context;
    /* A new scan of a table, or NULL after refusing. `schema` may be NULL. */
    struct table *(*table)(void *context, const char *schema, const char *name, size_t at);
    /* Keeps a plan that reads no column from outside; `scan` then reads its rows. */
    const void *(*share)(void *context, const char *name, struct plan *plan, size_t at);
    struct plan *(*scan)(void *context, const void *shared, size_t at);
    /* A scan of rows that are listed, `repeats` times over. */
    struct plan *(*rows)(void *context, struct column *const *columns, size_t column_count,
                         struct value *values, size_t row_count, int64_t repeats, size_t at);
    /* A template for a call, where the dialect has its own meaning for it; or NULL. */
    const char *(*rule)(void *context, const char *name, struct expr *const *args, size_t count,
                        size_t at);
    bool (*is_aggregate)(void *context, const char *name); /* that only its rules know */
    const char *(*cast_rule)(void *context, struct expr *x, struct declared_type to, size_t at);
    /* Likewise for a type. */
    bool (*type)(void *context, const char *name, struct declared_type *type);
    void (*remark)(void *context, size_t at, const char *text);
    bool is_sqlite;
    const PgQuery__IntoClause *into; /* that the host sees to */
};

/* The arguments of the template that is being bound. */
struct filling {
    struct expr *const *args;
    size_t count;
    /* If it stands for a call of an aggregate: that call's modifiers, for its own aggregates. */
    const struct summary *like;
    struct plan *over;
};

struct binder {
    struct statement *statement;
    struct source *source;
    const struct sql_catalog *catalog;
    struct sql_error *err;
    bool failed;
    bool has_table_function;
    struct scope *scope;
    const struct with *with;
    size_t at; /* the place last seen, for nodes that have none */
    size_t depth, expr_count, plan_count;
    struct patterns *patterns;
    const struct function **added;
    size_t added_count;

    bool is_typed;
    bool allows_arrays;      /* the call at hand is the argument of to_jsonb() */
    const struct host *host; /* NULL in a template */
    const struct filling *filling;
    struct map templates; /* that have been parsed, by their text */
};

/* binder.c */

/* Refuses once too much has been made. */
void binder_check_size(struct binder *b, size_t at);
size_t place_of(struct binder *b, node *n);
struct name name_of(struct binder *b, node *string, size_t at);
/* The last part of the name of a function, type or operator, folded. It may be in pg_catalog. */
const char *builtin_name(struct binder *b, PgQuery__Node *const *parts, size_t count, size_t at);

/* build.c: expressions, which are folded as they are made. */

struct expr *expr_parameter(struct binder *b, const struct extra *extra, size_t at);
/* Completes an EXPR_CALL that has its arguments. */
struct expr *expr_call(struct binder *b, const char *name, struct expr *call);
/* `y` may be NULL. */
struct expr *expr_apply(struct binder *b, const char *name, struct expr *x, struct expr *y,
                        size_t at);
/* The field at a path within a value. */
struct expr *expr_field(struct binder *b, struct expr *x, const char *path);
/* Drops what is never reached. What is constant but fails is left for expr_check(). */
struct expr *expr_fold(struct binder *b, struct expr *x);
void expr_check(struct binder *b, const struct expr *x);
/* For what is bound twice. */
void expr_refuse_random(struct binder *b, const struct expr *x);
bool expr_is_either(const struct expr *x);

/* typing.c and overloads.c: the types of a binder that is typed. */

static inline struct declared_type declared_sized(enum type type, int width)
{
    return (struct declared_type){.type = type, .width = width, .precision = -1};
}

/* Whether it is quoted text or NULL, which nothing has given a type yet. */
bool typed_is_literal(const struct expr *x);
/* Whether PostgreSQL converts the one to the other without being asked. */
bool typed_converts(struct declared_type from, struct declared_type to);
/* `x` where that type is called for; modifiers are no concern. */
struct expr *typed_coerce(struct binder *b, struct expr *x, struct declared_type to);
struct expr *typed_cast(struct binder *b, struct expr *x, struct declared_type to, size_t at);
struct declared_type typed_unify(struct binder *b, struct expr **const *slots, size_t count,
                                 const char *what);
/* Brings the operands of a comparison to one type. */
void typed_compare(struct binder *b, const char *symbol, struct expr **x, struct expr **y,
                   size_t at);
/* Converts the arguments of a function or an aggregate, and gives the type of its result. */
struct declared_type typed_call(struct binder *b, const struct function *f, struct expr **args,
                                size_t count, size_t at);
/* A char(n) as text with its padding; anything else as it is. */
struct expr *typed_padded(struct binder *b, struct expr *x);
/* Gives `x` that type. */
struct expr *typed_as(struct expr *x, struct declared_type type);
/* Puts a column of a PLAN_PROJECT in step with its expression. */
void binding_retype(struct binding *binding);

/* Itself if it is a PLAN_PROJECT; else one that passes its columns on. */
struct plan *plan_projected(struct binder *b, struct plan *plan);

/* equal.c */

bool sort_keys_equal(const struct sort_key *x, const struct sort_key *y, size_t count);
bool summaries_equal(const struct summary *x, const struct summary *y);

/* template.c */

/* `$1` and so on. */
struct expr *bind_argument(struct binder *b, int number, size_t at);
struct expr *fill_template(struct binder *b, const char *sql, const struct filling *filling,
                           struct plan *grouping, size_t at);
/* What the host's dialect makes of a call; or NULL. */
struct expr *apply_rule(struct binder *b, const char *name, struct expr *const *args, size_t count,
                        size_t at);
struct expr *apply_cast_rule(struct binder *b, struct expr *x, struct declared_type to, size_t at);
void forget_templates(struct binder *b);

/* types.c */

/* Refuses one that is not known. */
struct declared_type bind_type(struct binder *b, const PgQuery__TypeName *type);
struct expr *bind_cast(struct binder *b, const PgQuery__TypeCast *cast);
bool find_type(const char *name, struct declared_type *type);
struct expr *convert(struct binder *b, struct expr *x, enum type to);
/* Brings alternatives to one type, and gives it. `what` has them, as in "CASE". */
enum type unify(struct binder *b, struct expr **const *slots, size_t count, const char *what);
/* For all the arguments of `x`. */
enum type unify_arguments(struct binder *b, struct expr *x, const char *what);
/* `x` as it is to be compared with `other`. */
struct expr *comparable(struct binder *b, struct expr *x, const struct expr *other);
struct expr *as_condition(struct binder *b, struct expr *x, const char *what);
/* TYPE_ANY if it is not known. May cast an argument. */
enum type type_of_call(struct binder *b, const char *name, struct expr *call);

/* expression.c, operator.c, call.c and window.c */

struct expr *bind_expr(struct binder *b, node *n);
/* In a part of the query that takes neither aggregates nor OVER. */
struct expr *bind_plain(struct binder *b, node *n, const char *part);
int64_t bind_count(struct binder *b, node *n, const char *part, int64_t if_null);
bool collation_is_bytes(const PgQuery__CollateClause *c);
struct expr *bind_operator(struct binder *b, const PgQuery__AExpr *e);
struct expr *bind_sublink(struct binder *b, const PgQuery__SubLink *link);
/* Any binary operator, with the casts that a comparison needs. */
struct expr *operate(struct binder *b, const char *symbol, struct expr *x, struct expr *y,
                     size_t at);
struct expr *bind_call(struct binder *b, const PgQuery__FuncCall *call);
/* What it has that only an aggregate may, as in "DISTINCT"; or NULL. */
const char *call_modifier(const PgQuery__FuncCall *call);
struct sort_key sort_key_of(struct binder *b, const PgQuery__SortBy *by, struct expr *x);
/* The column of a summary, which is added unless the plan has its like. */
struct expr *add_summary(struct binder *b, struct plan *plan, struct summary s,
                         struct declared_type type);
/* Gives the scope's PLAN_OVER for it. */
struct plan *bind_window(struct binder *b, const PgQuery__WindowDef *over, struct row_frame *frame);
void check_windows(struct binder *b);

/* table.c and names.c */

bool name_matches(struct name name, const char *text, bool exactly);
struct table *table_new(struct binder *b, struct plan *plan);
struct table *table_scan(struct binder *b, const char *name, const char *function, size_t at);
bool table_is_open(const struct table *t);
/* NULL if it declares none of that name. */
struct entry *table_entry(struct binder *b, const struct table *t, struct name name, size_t at);
struct expr *table_column(struct binder *b, struct table *t, const struct entry *e, size_t at);
struct expr *table_extra(struct binder *b, struct table *t, const struct extra *e, size_t at);
/* Adds to `either` the field of that path in each of the table's records. */
void table_add_fields(struct binder *b, struct table *t, const char *path, struct expr *either);
struct expr *table_record(struct binder *b, struct table *t, size_t at);
/* The table of the scope that has a column, or NULL. */
const struct table *scope_owner(const struct scope *s, const struct column *column);
/* The first column of the scope's tables that `x` reads outside subqueries, or NULL. */
const struct column *scope_column_in(const struct scope *s, const struct expr *x);
const struct extra *uniform_of(const struct binder *b, const struct expr *x);

const struct extra *find_extra(const struct binder *b, struct name name, bool is_call);
/* In this scope or one around it; NULL if there is none. */
struct table *find_table(struct binder *b, struct name name, size_t at);
struct expr *bind_name(struct binder *b, const struct name *parts, size_t count, size_t at);
struct expr *bind_reference(struct binder *b, const PgQuery__ColumnRef *ref);
/* Whether a table of the scope declares it, or has been asked for it. */
bool scope_knows(struct binder *b, struct name name, size_t at);

/* declared_names.c: names where every table has declared columns. */

struct expr *bind_declared_name(struct binder *b, const struct name *parts, size_t count,
                                size_t at);
/* A column of USING, or one that a table declares; or NULL. */
struct expr *bind_declared(struct binder *b, const struct scope *s, struct name name, size_t at);
/* NULL if the scope has none of that name. */
struct table *table_in(struct binder *b, const struct scope *s, struct name name, size_t at);
/* With an entry for each of the plan's columns. */
struct table *table_over(struct binder *b, struct plan *plan);

/* series.c and lateral.c */

/* generate_series() in FROM. */
struct table *bind_series(struct binder *b, const PgQuery__FuncCall *call, size_t at);
/* NULL unless a query of WITH RECURSIVE only counts. */
struct table *bind_counter(struct binder *b, const PgQuery__CommonTableExpr *query, size_t at);
/* Whether a plan reads a column whose number is below that one. */
bool plan_is_correlated(const struct plan *plan, size_t first_column);
/* Adds the table of a LATERAL subquery. Gives the rows of `left` with its columns; or NULL if it
 * turns out to read nothing of them, and is to be joined as any other, with the plan in `*own`. */
struct plan *bind_lateral(struct binder *b, const PgQuery__RangeSubselect *item, struct plan *left,
                          bool is_outer, struct plan **own);

/* from.c and join.c */

struct plan *add_table(struct binder *b, struct table *t, const PgQuery__Alias *alias, size_t at);
static inline bool is_lateral(const struct binder *b, node *n)
{
    return b->host && IS(n, RANGE_SUBSELECT) && n->range_subselect->lateral;
}

const char *find_table_function(const struct binder *b, struct name name);
bool is_unnesting(const char *function);
struct plan *bind_from(struct binder *b, const PgQuery__SelectStmt *select);
/* Unless `before` is NULL, the item begins with an array or a LATERAL subquery, on its rows. */
struct plan *bind_from_item(struct binder *b, node *n, struct plan *before);
/* NULL unless `n` unnests an array; it does so for each row of `left`, which may be NULL. */
struct plan *bind_unnest(struct binder *b, node *n, struct plan *left);
struct plan *bind_join(struct binder *b, const PgQuery__JoinExpr *join, struct plan *before);
/* Refuses a key of a join that does not say whose it is. */
void check_join_keys(struct binder *b, const struct expr *where);

/* items.c */

/* A column of a select list. */
struct item {
    struct entry entry;
    node *node; /* NULL if it comes from a `*` */
    struct expr *expr;
};

struct items {
    struct item *list;
    size_t count;
};

struct items bind_items(struct binder *b, const PgQuery__SelectStmt *select);
void add_all_items(struct binder *b, struct items *items, size_t at);
/* An expression of GROUP BY, ORDER BY or DISTINCT ON, which may be an item's name or position. */
struct expr *bind_key(struct binder *b, const struct items *items, node *n, const char *part);

/* query.c, select.c, sets.c, grouping.c and finish.c */

struct table *bind_query(struct binder *b, const PgQuery__SelectStmt *select, struct scope *outer);
/* What bind_query() does before and after the clauses. `clause` may be NULL. */
void scope_open(struct binder *b, struct scope *scope, struct with *with,
                const PgQuery__WithClause *clause);
void scope_close(struct binder *b, struct with *with, struct scope *around);
struct table *bind_subquery(struct binder *b, node *n, struct scope *outer);
struct table *bind_lone_condition(struct binder *b, const PgQuery__SelectStmt *select);
/* NULL unless a WITH has that name. */
struct table *bind_with_query(struct binder *b, struct name name, size_t at);
void rename_columns(struct binder *b, struct table *t, PgQuery__Node *const *names, size_t count);
struct table *bind_select(struct binder *b, const PgQuery__SelectStmt *select);
struct table *bind_set_operation(struct binder *b, const PgQuery__SelectStmt *select);
struct table *bind_values(struct binder *b, const PgQuery__SelectStmt *select);
/* The column of a PLAN_AGGREGATE that holds `x`, or NULL. */
const struct column *find_key(const struct plan *grouping, const struct expr *x);
/* Adds a key to the scope's grouping, unless it has its like, and gives its position. */
size_t bind_group_key(struct binder *b, const struct items *items, node *n);
/* Makes an expression on the scope's rows one on its groups. The context is the binder. */
expr_visitor regroup;
/* grouping_sets.c. The first does nothing, and says so, if GROUP BY is plain. */
bool bind_grouping_sets(struct binder *b, const struct items *items);
struct expr *bind_grouping_call(struct binder *b, const PgQuery__GroupingFunc *call, size_t at);
/* What stands for the scope's grouping, with its columns, once that has its input. */
struct plan *expand_grouping_sets(struct binder *b);
/* UNION ALL of plans whose columns agree in type. */
struct plan *append_plans(struct binder *b, struct plan *const *plans, size_t count);
/* Lists the columns of all its operators, and refuses constants that fail. */
void finish_plan(struct binder *b, struct plan *plan);
void finish_statement(struct binder *b, const struct table *result);

#endif
#endif
