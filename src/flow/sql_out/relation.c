/* From a block to a relation that FROM can name, and back. */
#include "flow/sql_out/writer.h"

struct block *sqlw_block(struct sql_writer *w)
{
    struct block *b = binder_new(w->binder, 1, sizeof *b);
    b->limit = INT64_MAX;
    return b;
}

struct source *sqlw_add_source(struct sql_writer *w, struct block *b, const char *text,
                               const char *wish, size_t column_count)
{
    struct source *s = binder_new(w->binder, 1, sizeof *s);
    *s = (struct source){.text = text, .wish = wish, .column_count = column_count};
    s->columns = binder_new(w->binder, column_count + 1, sizeof *s->columns);
    for (size_t i = 0; i < column_count; i++)
        s->columns[i] = (struct meaning){.source = s, .scale = NO_SCALE};
    APPEND(w->binder, b->from, b->from_count)->source = s;
    return s;
}

static bool keeps_all_rows(const struct block *b)
{
    return b->from_count == 1 && b->where.count == 0 && !b->grouping && !b->has_windows;
}

bool sqlw_is_plain(const struct block *b)
{
    return keeps_all_rows(b) && !b->computes && !sqlw_is_limited(b);
}

struct source *sqlw_whole_source(const struct sql_writer *w, const struct block *b,
                                 struct column *const *columns, size_t count)
{
    struct source *s = keeps_all_rows(b) && !sqlw_is_limited(b) ? b->from[0].source : NULL;
    for (size_t i = 0; s && i < count; i++)
        if (i >= s->column_count || sqlw_meaning(w, columns[i]) != &s->columns[i])
            return NULL;
    return s && s->column_count == count ? s : NULL;
}

static const char *describe(const struct block *b)
{
    const struct {
        bool holds;
        const char *word;
    } words[] = {
        {b->name != NULL, b->name},
        {sqlw_is_limited(b), "limited"},
        {b->has_windows, "windowed"},
        {b->grouping != NULL, "grouped"},
        {b->from_count > 1, "joined"},
        {b->where.count > 0, "filtered"},
        {b->from_count == 1 && b->from[0].source->set, "combined"},
    };
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (words[i].holds)
            return words[i].word;
    return "computed";
}

static bool is_value_of(const struct sql_writer *w, const struct column *c, const struct expr *x)
{
    const struct meaning *m = sqlw_meaning(w, c);
    return x->kind == EXPR_COLUMN ? sqlw_meaning(w, x->column) == m : expr_equal(m->expr, x, false);
}

/* The given columns, and after them whatever else is needed to sort the rows again. */
static struct column **list_columns(struct sql_writer *w, const struct block *b, struct relation *r,
                                    struct column *const *given)
{
    struct column **columns =
        binder_new(w->binder, r->count + r->order_count + 1, sizeof(struct column *));
    for (size_t i = 0; i < r->count; i++)
        columns[i] = given[i];
    r->order = binder_new(w->binder, r->order_count + 1, sizeof *r->order);
    for (size_t i = 0; i < r->order_count; i++) {
        struct expr *key = b->order[i].expr;
        size_t k = 0;
        while (k < r->count && !is_value_of(w, columns[k], key))
            k++;
        if (k == r->count) {
            const char *name = key->kind == EXPR_COLUMN ? key->column->name : "sort_key";
            columns[r->count++] = column_declare(w->binder, name, expr_declared(key));
            sqlw_define(w, columns[k], key);
        }
        r->order[i] = (struct relation_key){k, b->order[i]};
    }
    return columns;
}

static void add_temporary(struct sql_writer *w, struct relation *r, const char *query)
{
    r->wish = sqlw_claim(w->flow, w->dialect, &w->taken, &w->taken_here, r->wish);
    r->text = sqlw_name(w, r->wish);
    struct fragment rows = sqlw_atom(sqlw_finish(w, query));
    sqlw_statement(w, sqlw_operator(w, "temporary", FRAGMENTS(sqlw_atom(r->text), rows)).text);
    *APPEND(w->binder, w->temporaries, w->temporary_count) = r->text;
}

static void add_with(struct sql_writer *w, struct relation *r, const struct block *b,
                     struct outputs outputs, const char *query)
{
    r->wish = sqlw_claim(w->flow, w->dialect, &w->taken_here, &w->taken, r->wish);
    r->text = sqlw_name(w, r->wish);
    const struct source *whole = sqlw_whole_source(w, b, outputs.columns, outputs.count);
    bool is_values = whole && whole->values;
    /* SQLite would put random() wherever its column is used. */
    bool is_fenced = b->is_fenced || (b->varies && w->dialect != SQL_POSTGRES);
    const char *names =
        is_values ? sqlw_format(w, " (%s)", sqlw_commas(w, r->names, r->count)) : "";
    const char *rows = is_values ? whole->text : sqlw_enclose(w, query);
    buf_format(&w->with, "%s%s%s AS %s%s", w->with.size > 0 ? ",\n" : "WITH ", r->text, names,
               is_fenced ? "MATERIALIZED " : "", rows);
}

struct relation *sqlw_store(struct sql_writer *w, struct block *b, struct column *const *columns,
                            size_t count, bool keeps_order, bool lasts)
{
    struct relation *r = binder_new(w->binder, 1, sizeof *r);
    *r = (struct relation){.wish = describe(b),
                           .is_named = !w->scope,
                           .count = count,
                           .order_count = keeps_order ? b->order_count : 0};
    columns = list_columns(w, b, r, columns);
    r->names = sqlw_column_names(w->flow, w->dialect, columns, r->count);
    r->scales = binder_new(w->binder, r->count + 1, sizeof *r->scales);
    for (size_t i = 0; i < r->count; i++)
        r->scales[i] = sqlw_meaning(w, columns[i])->scale;
    struct outputs outputs = {.columns = columns, .names = r->names, .count = r->count};
    const char *query = sqlw_close(w, b, outputs);
    if (w->scope)
        r->text = sqlw_enclose(w, query);
    else if (lasts || w->nesting != NESTING_FULL)
        add_temporary(w, r, query);
    else
        add_with(w, r, b, outputs, query);
    return r;
}

struct block *sqlw_open(struct sql_writer *w, const struct relation *r)
{
    struct block *b = sqlw_block(w);
    struct source *s = sqlw_add_source(w, b, r->text, r->wish, r->count);
    s->is_named = r->is_named;
    for (size_t i = 0; i < r->count; i++) {
        s->columns[i].name = r->names[i];
        s->columns[i].scale = r->scales[i];
    }
    struct sort_key *order = binder_new(w->binder, r->order_count + 1, sizeof *order);
    for (size_t i = 0; i < r->order_count; i++) {
        order[i] = r->order[i].key;
        struct column *key = column_declare(w->binder, "sort_key", expr_declared(order[i].expr));
        sqlw_mean(w, key, &s->columns[r->order[i].column]);
        order[i].expr = expr_column(w->binder, key, order[i].expr->at);
    }
    b->order = order;
    b->order_count = r->order_count;
    return b;
}

struct block *sqlw_wrap(struct sql_writer *w, struct block *b, const struct plan *plan,
                        bool keeps_order)
{
    b = sqlw_open(w, sqlw_store(w, b, plan->columns, plan->column_count, keeps_order, false));
    for (size_t i = 0; i < plan->column_count; i++)
        sqlw_mean(w, plan->columns[i], &b->from[0].source->columns[i]);
    return b;
}
