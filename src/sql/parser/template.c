/* Expressions from SQL with $1 and so on in it. Each text is parsed once. */
#include "sql/parser/binder.h"

#ifdef HAVE_PG_QUERY

struct parsed {
    struct source source;
    const PgQuery__SelectStmt *select; /* NULL if it is not one expression */
    struct sql_error err;
};

static void parse_template(struct parsed *t, const char *sql)
{
    t->source = (struct source){.is_condition = true, .is_strict = true, .is_pinned = true};
    t->source.text = arena_copy(&t->source.arena, slice_of(sql));
    const PgQuery__ParseResult *tree = source_parse(&t->source, &t->err);
    if (!tree)
        return;
    const PgQuery__SelectStmt *s = tree->stmts[0]->stmt->select_stmt;
    if (tree->n_stmts == 1 && s->where_clause && !s->having_clause && !s->limit_count &&
        !s->limit_offset && s->n_group_clause + s->n_sort_clause + s->n_window_clause == 0)
        t->select = s;
    else
        error_set(&t->err.error, "it is more than one expression");
}

struct expr *bind_argument(struct binder *b, int number, size_t at)
{
    if (number < 1 || (size_t)number > b->filling->count)
        return refuse(b, at, "a template names $%d, but has %zu arguments", number,
                      b->filling->count);
    const struct expr *x = b->filling->args[number - 1];
    return expr_copy(b, x, x->at);
}

struct expr *fill_template(struct binder *b, const char *sql, const struct filling *filling,
                           struct plan *grouping, size_t at)
{
    struct parsed *t = map_add(&b->templates, slice_of(sql), sizeof *t);
    if (!t->source.text)
        parse_template(t, sql);
    if (!t->select)
        return refuse(b, at, "the template \"%s\" cannot be read: %s", sql, t->err.error.text);

    struct binder around = *b;
    struct scope scope = {.select = t->select,
                          .grouping = grouping,
                          .bars_aggregates = grouping ? NULL : "this place",
                          .bars_windows = "a template"};
    t->source.pin = b->at = at;
    b->source = &t->source;
    b->scope = &scope;
    b->with = NULL;
    b->host = NULL;
    b->filling = filling;
    struct expr *x = bind_expr(b, t->select->where_clause);
    b->source = around.source;
    b->scope = around.scope;
    b->with = around.with;
    b->host = around.host;
    b->filling = around.filling;
    return x;
}

struct expr *expr_template(struct binder *b, const char *sql, struct expr *const *args,
                           size_t count, struct plan *grouping, size_t at)
{
    size_t summaries = grouping ? grouping->summary_count : 0;
    struct expr *x =
        fill_template(b, sql, &(struct filling){.args = args, .count = count}, grouping, at);
    if (grouping && grouping->summary_count > summaries)
        plan_list_columns(b, grouping);
    return x;
}

static struct expr *apply(struct binder *b, const char *rule, struct expr *const *args,
                          size_t count, size_t at)
{
    if (!rule)
        return NULL;
    return fill_template(b, rule, &(struct filling){.args = args, .count = count}, NULL, at);
}

struct expr *apply_rule(struct binder *b, const char *name, struct expr *const *args, size_t count,
                        size_t at)
{
    const struct host *h = b->failed ? NULL : b->host;
    return apply(b, h ? h->rule(h->context, name, args, count, at) : NULL, args, count, at);
}

struct expr *apply_cast_rule(struct binder *b, struct expr *x, struct declared_type to, size_t at)
{
    return apply(b, b->failed ? NULL : b->host->cast_rule(b->host->context, x, to, at), &x, 1, at);
}

void forget_templates(struct binder *b)
{
    size_t cursor = 0;
    struct slice sql;
    for (struct parsed *t = NULL; (t = map_next(&b->templates, &cursor, &sql));)
        arena_free(&t->source.arena);
    map_free(&b->templates);
}

#endif
