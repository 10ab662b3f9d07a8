/* The text of a block. */
#include "flow/sql_out/writer.h"

#include <inttypes.h>
#include <strings.h>

/* A block that is being closed. */
struct closing {
    struct sql_writer *writer;
    struct block *block;
    struct outputs outputs;
    struct fragment *values; /* of the outputs */
    struct buf text;
};

static void add_clause(struct closing *c, const char *clause)
{
    buf_format(&c->text, "%s%s", c->text.size > 0 ? "\n" : "", clause);
}

/* An alias differs from those of the queries around, so that it hides none of them. */
static void choose_aliases(struct sql_writer *w, struct block *b)
{
    struct map taken = {0};
    for (const struct block *outer = b->outer; outer; outer = outer->outer)
        for (size_t i = 0; i < outer->from_count; i++)
            sqlw_reserve(&taken, outer->from[i].source->wish);
    for (size_t i = 0; i < b->from_count; i++) {
        struct source *s = b->from[i].source;
        const char *alias = sqlw_claim(w->flow, w->dialect, &taken, NULL, s->wish);
        b->qualifies |= strcmp(alias, s->wish) != 0 && !s->set;
        s->is_named &= strcmp(alias, s->wish) == 0;
        s->wish = alias;
        s->alias = sqlw_name(w, alias);
    }
    map_free(&taken);
}

static const char *write_set(struct sql_writer *w, const struct source *s, const char *const *names)
{
    const struct plan *set = s->set;
    const char *word = set->kind == PLAN_UNION       ? "UNION"
                       : set->kind == PLAN_INTERSECT ? "INTERSECT"
                                                     : "EXCEPT";
    struct buf out = {0};
    for (size_t i = 0; i < s->arm_count; i++) {
        struct outputs outputs = {.columns = s->arms[i].plan->columns,
                                  .names = i == 0 ? names : NULL,
                                  .count = set->column_count,
                                  .is_compared = true};
        if (i > 0)
            buf_format(&out, "\n%s%s\n", word, set->all ? " ALL" : "");
        buf_add(&out, slice_of(sqlw_close(w, s->arms[i].block, outputs)));
    }
    return sqlw_keep(w, &out);
}

static const char *write_source(struct sql_writer *w, const struct source *s)
{
    const char *text = s->text;
    if (s->array) {
        text = sqlw_expand(w, text, FRAGMENTS(sqlw_expr(w, s->array)), s->array->at).text;
    } else if (s->set) {
        const char **names = sqlw_texts(w, s->column_count);
        for (size_t i = 0; i < s->column_count; i++)
            names[i] = s->columns[i].name;
        text = sqlw_enclose(w, write_set(w, s, names));
    }
    if (s->is_named)
        return text;
    return sqlw_format(w, "%s AS %s%s", text, s->alias, s->alias_columns ? s->alias_columns : "");
}

static const char *write_conditions(struct sql_writer *w, struct conditions c)
{
    if (c.count == 0)
        return w->dialect == SQL_HOSTED ? "1" : "TRUE";
    return sqlw_indent(w, sqlw_connect(w, EXPR_AND, c.list, c.count).text);
}

/* SQLite takes CROSS JOIN as an order not to reorder the tables. */
static void add_from(struct closing *c)
{
    static const char *const words[] = {"JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"};
    struct sql_writer *w = c->writer;
    const struct block *b = c->block;
    const char **items = sqlw_texts(w, b->from_count);
    bool is_product = true;
    for (size_t i = 0; i < b->from_count; i++) {
        items[i] = write_source(w, b->from[i].source);
        is_product &= b->from[i].kind == JOIN_INNER && b->from[i].on.count == 0;
    }
    if (b->from_count > 0)
        add_clause(c, sqlw_list(w, "FROM", items, is_product ? b->from_count : 1));
    for (size_t i = 1; !is_product && i < b->from_count; i++) {
        const struct joined *j = &b->from[i];
        if (j->kind == JOIN_INNER && j->on.count == 0 && w->dialect == SQL_POSTGRES)
            add_clause(c, sqlw_format(w, "CROSS JOIN %s", items[i]));
        else
            add_clause(c, sqlw_format(w, "%s %s ON %s", words[j->kind], items[i],
                                      write_conditions(w, j->on)));
    }
    if (b->where.count > 0)
        add_clause(c, sqlw_format(w, "WHERE %s", write_conditions(w, b->where)));
}

/* SQL would take a number for the place of a column. */
static bool is_constant(const struct sql_writer *w, const struct expr *x)
{
    if (x->kind == EXPR_COLUMN)
        x = sqlw_meaning(w, x->column)->expr;
    return x && x->kind == EXPR_CONSTANT;
}

/* `outputs.count` if no output is written so. */
static size_t find_output(const struct closing *c, const char *text)
{
    size_t i = 0;
    while (i < c->outputs.count && strcmp(c->values[i].text, text) != 0)
        i++;
    return i;
}

static size_t count_named(const struct closing *c, const char *name)
{
    size_t count = 0, size = strlen(name) - 2 * (size_t)(*name == '"');
    name += *name == '"';
    for (size_t i = 0; i < c->outputs.count; i++) {
        const char *own = c->outputs.names ? c->outputs.names[i] : c->values[i].text;
        size_t own_size = strlen(own) - 2 * (size_t)(*own == '"');
        count += own_size == size && strncasecmp(own + (*own == '"'), name, size) == 0;
    }
    return count;
}

/* Whether the groups are just what SELECT DISTINCT makes of the outputs. */
static bool is_distinct(struct closing *c)
{
    struct sql_writer *w = c->writer;
    const struct block *b = c->block;
    const struct plan *g = b->grouping;
    if (!g || g->binding_count != c->outputs.count || g->binding_count == 0 ||
        g->summary_count > 0 || b->having.count > 0 || b->has_windows || w->dialect == SQL_HOSTED)
        return false;
    for (size_t i = 0; i < g->binding_count; i++)
        if (find_output(c, sqlw_expr(w, g->bindings[i].expr).text) != i)
            return false;
    for (size_t i = 0; i < b->order_count; i++) {
        struct expr *x = b->order[i].expr;
        struct fragment key = sqlw_collate(w, sqlw_expr(w, x), x->type, true, x->at);
        if (find_output(c, key.text) == c->outputs.count)
            return false;
    }
    return true;
}

static void add_groups(struct closing *c)
{
    struct sql_writer *w = c->writer;
    const struct plan *g = c->block->grouping;
    const char **keys = sqlw_texts(w, g->binding_count);
    size_t count = 0;
    for (const struct binding *key = g->bindings; key < g->bindings + g->binding_count; key++) {
        if (is_constant(w, key->expr))
            continue;
        struct fragment x =
            sqlw_collate(w, sqlw_expr(w, key->expr), key->expr->type, false, key->expr->at);
        size_t k = find_output(c, x.text);
        bool is_long = x.varies || (key->expr->kind != EXPR_COLUMN && strlen(x.text) > 40) ||
                       strchr(x.text, '\n');
        keys[count++] = is_long && k < c->outputs.count ? sqlw_format(w, "%zu", k + 1) : x.text;
    }
    if (count == 0 && g->binding_count > 0)
        keys[count++] = "1 = 1";
    if (count > 0)
        add_clause(c, sqlw_list(w, "GROUP BY", keys, count));
    if (c->block->having.count > 0)
        add_clause(c, sqlw_format(w, "HAVING %s", write_conditions(w, c->block->having)));
}

/* In ORDER BY a bare name is first that of an output. */
static const char *write_key(struct closing *c, struct expr *x)
{
    struct sql_writer *w = c->writer;
    struct fragment bare = sqlw_expr(w, x), key = sqlw_collate(w, bare, x->type, true, x->at);
    size_t k = find_output(c, key.text);
    const struct meaning *m = k < c->outputs.count ? sqlw_meaning(w, c->outputs.columns[k]) : NULL;
    if (m && m->source && strcmp(key.text, m->name) != 0 && key.text == bare.text)
        return key.text;
    if (m)
        return c->outputs.names && count_named(c, c->outputs.names[k]) == 1
                   ? c->outputs.names[k]
                   : sqlw_format(w, "%zu", k + 1);
    k = find_output(c, bare.text);
    size_t own =
        k < c->outputs.count && c->outputs.names && !strcmp(c->outputs.names[k], bare.text);
    if (c->block->qualifies || count_named(c, bare.text) <= own)
        return key.text;
    c->block->qualifies = true;
    key = sqlw_collate(w, sqlw_expr(w, x), x->type, true, x->at);
    c->block->qualifies = false;
    return key.text;
}

static void add_order(struct closing *c)
{
    struct sql_writer *w = c->writer;
    const struct block *b = c->block;
    const char **keys = sqlw_texts(w, b->order_count);
    size_t count = 0;
    for (size_t i = 0; i < b->order_count && (c->outputs.is_ordered || sqlw_is_limited(b)); i++)
        if (!is_constant(w, b->order[i].expr))
            keys[count++] = sqlw_direct(w, write_key(c, b->order[i].expr), &b->order[i]);
    if (count > 0)
        add_clause(c, sqlw_list(w, "ORDER BY", keys, count));
    if (b->limit != INT64_MAX || (b->offset > 0 && w->dialect != SQL_POSTGRES))
        add_clause(c, sqlw_format(w, "LIMIT %" PRId64, b->limit));
    if (b->offset > 0)
        add_clause(c, sqlw_format(w, "OFFSET %" PRId64, b->offset));
}

static const char *write_outputs(struct closing *c, const char *head)
{
    struct sql_writer *w = c->writer;
    const struct outputs *o = &c->outputs;
    const char **items = sqlw_texts(w, o->count);
    items[0] = o->names ? "1 AS one" : "1";
    for (size_t i = 0; i < o->count; i++) {
        const struct meaning *m = sqlw_meaning(w, o->columns[i]);
        struct fragment value = c->values[i];
        if (o->is_compared)
            value = sqlw_collate(w, value, o->columns[i]->type, false, 0);
        bool has_name =
            !o->names || (m->source && strcmp(m->name, o->names[i]) == 0 &&
                          strcmp(value.text, o->is_compared ? m->name : c->values[i].text) == 0);
        items[i] = has_name ? value.text : sqlw_format(w, "%s AS %s", value.text, o->names[i]);
    }
    return sqlw_list(w, head, items, MAX(o->count, 1));
}

/* The set operation that a block is, if it needs no SELECT of its own. */
static const struct source *bare_source(const struct closing *c)
{
    struct sql_writer *w = c->writer;
    struct block unlimited = *c->block;
    unlimited.offset = 0;
    unlimited.limit = INT64_MAX;
    const struct source *s = sqlw_whole_source(w, &unlimited, c->outputs.columns, c->outputs.count);
    for (size_t i = 0; s && i < unlimited.order_count; i++) {
        struct expr *x = unlimited.order[i].expr;
        if (x->kind != EXPR_COLUMN || sqlw_meaning(w, x->column)->source != s ||
            *sqlw_collate(w, sqlw_atom(""), x->type, true, x->at).text)
            return NULL;
    }
    return s && s->set && !c->outputs.is_compared ? s : NULL;
}

static void add_select(struct closing *c)
{
    struct sql_writer *w = c->writer;
    const struct block *b = c->block;
    if (b->grouping && b->grouping->binding_count == 0 && !b->wrote_summary) {
        /* Without an aggregate among the outputs, SQL would not make one group. */
        add_clause(c, "SELECT count(*) AS n");
        add_from(c);
        add_groups(c);
        const char *counted = sqlw_enclose(w, sqlw_keep(w, &c->text));
        add_clause(c,
                   sqlw_format(w, "%s\nFROM %s AS counted", write_outputs(c, "SELECT"), counted));
        c->block->order_count = 0;
        return;
    }
    bool has_distinct = is_distinct(c);
    add_clause(c, write_outputs(c, has_distinct ? "SELECT DISTINCT" : "SELECT"));
    add_from(c);
    if (b->grouping && !has_distinct)
        add_groups(c);
}

const char *sqlw_close(struct sql_writer *w, struct block *b, struct outputs outputs)
{
    if (!binder_descend(w->binder))
        return "";
    struct closing c = {.writer = w, .block = b, .outputs = outputs};
    b->outer = w->scope;
    w->scope = b;
    choose_aliases(w, b);
    c.values = binder_new(w->binder, outputs.count + 1, sizeof *c.values);
    for (size_t i = 0; i < outputs.count; i++)
        c.values[i] = sqlw_meant(w, sqlw_meaning(w, outputs.columns[i]));
    const struct source *set = bare_source(&c);
    if (set)
        add_clause(&c, write_set(w, set, outputs.names));
    else
        add_select(&c);
    add_order(&c);
    w->scope = b->outer;
    binder_ascend(w->binder);
    return sqlw_keep(w, &c.text);
}
