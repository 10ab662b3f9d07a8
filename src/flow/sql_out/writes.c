/* The statements that show rows, fill tables, and make and drop tables and views. */
#include "base/text.h"
#include "flow/sql_in/traits.h"
#include "flow/sql_out/writer.h"

static const char *write_query(struct sql_writer *w, struct block *b, const struct plan *plan,
                               const char *const *names)
{
    struct outputs outputs = {
        .columns = plan->columns, .names = names, .count = plan->column_count, .is_ordered = true};
    return sqlw_finish(w, sqlw_close(w, b, outputs));
}

static struct fragment table_of(struct sql_writer *w, const struct dataset *d)
{
    return sqlw_atom(sql_table_name(w->flow, w->dialect, d));
}

static void state(struct sql_writer *w, const char *form, const struct fragment *args, size_t count)
{
    sqlw_statement(w, sqlw_operator(w, form, args, count).text);
}

static void state_if_any(struct sql_writer *w, const char *statement)
{
    if (statement)
        sqlw_statement(w, statement);
}

static void drop_views(struct sql_writer *w, const struct flow_step *s)
{
    state_if_any(w, sql_dropping_views(w->flow, w->dialect, s, true));
    state_if_any(w, sql_dropping_views(w->flow, w->dialect, s, false));
}

void sqlw_create(struct sql_writer *w, const struct flow_step *s, bool may_exist)
{
    struct fragment columns = sqlw_atom(sqlw_definition(w, s->dataset, s->at));
    state(w, may_exist ? "create if missing" : "create",
          FRAGMENTS(table_of(w, s->dataset), columns));
}

void sqlw_note_file(struct sql_writer *w, const struct flow_step *s)
{
    const char *path = trait(&s->dataset->traits, SETTLED_FILE);
    if (!path)
        return;
    struct buf text = {0};
    text_escape(&text, slice_of(path));
    w->comment = sqlw_format(w, "-- %s the file %s\n",
                             s->kind == FLOW_READ ? "To be loaded from" : "In place of",
                             sqlw_keep(w, &text));
}

void sqlw_note_limits(struct sql_writer *w, size_t at)
{
    flow_remark(w->flow, at,
                "SQLite keeps a number that is too large for its type, and text that is too long, "
                "where PostgreSQL fails");
}

static void check_lengths(struct sql_writer *w, const struct flow_step *s)
{
    for (size_t i = 0; i < s->plan->column_count; i++) {
        struct declared_type to = s->dataset->fields[i].type, from = s->plan->columns[i]->declared;
        bool is_constant =
            s->plan->kind == PLAN_PROJECT && s->plan->bindings[i].expr->kind == EXPR_CONSTANT;
        if (to.type == TYPE_TEXT && to.precision >= 0 && !is_constant &&
            (from.precision < 0 || from.precision > to.precision))
            sqlw_note_limits(w, s->at);
    }
}

const struct flow_step *sqlw_last_touch(const struct sql_writer *w, const struct flow_step *s)
{
    for (size_t i = sqlw_position(w, s); i-- > 0;) {
        const struct flow_step *other = w->flow->steps[i];
        if (other->dataset && dataset_same(other->dataset, s->dataset))
            return other;
    }
    return NULL;
}

/* A script in SQL says itself which tables it makes. */
static bool surely_exists(const struct sql_writer *w, const struct flow_step *s)
{
    const struct flow_step *last = sqlw_last_touch(w, s);
    if (last)
        return last->kind != FLOW_DROP;
    bool is_sql = s->part && s->part->language->read == postgres_language.read;
    return (is_sql || trait(&s->traits, TRAIT_EMPTIES)) &&
           !trait(&s->dataset->traits, SETTLED_FILE) && (s->plan || s->mode == WRITE_REPLACE);
}

static bool is_listed(const struct sql_writer *w, const struct plan *plan)
{
    while (plan->kind == PLAN_PROJECT)
        plan = plan->left;
    const struct flow_step *s =
        plan->kind == PLAN_SCAN ? flow_find(w->flow, plan->scan.table) : NULL;
    return s && s->kind == FLOW_READ && s->dataset->kind == DATASET_ROWS;
}

/* Whether to write CREATE TABLE AS. SQLite's forgets the types, and PostgreSQL's may forget their
 * modifiers. */
static bool query_defines(const struct sql_writer *w, const struct flow_step *s)
{
    bool defines = w->dialect == SQL_POSTGRES && s->mode == WRITE_CREATE && s->plan &&
                   s->dataset->field_count > 0 && !is_listed(w, s->plan);
    for (size_t i = 0; defines && i < s->dataset->field_count; i++) {
        const struct dataset_field *field = &s->dataset->fields[i];
        defines = field->traits.count == 0 && field->type.precision < 0 &&
                  declared_equal(field->type, s->plan->columns[i]->declared);
    }
    return defines;
}

/* SQLite keeps whatever it is given, so a number is rounded to the scale of its column here. */
static struct plan *fit_to_fields(struct sql_writer *w, const struct flow_step *s)
{
    struct binder *b = w->binder;
    struct plan *fitted = plan_new(b, PLAN_PROJECT, s->plan, s->at);
    for (size_t i = 0; i < s->plan->column_count; i++) {
        const struct column *c = s->plan->columns[i];
        struct declared_type type = s->dataset->fields[i].type;
        struct expr *x = expr_column(b, c, s->at);
        bool rounds =
            type.type == TYPE_NUMERIC && type.precision >= 0 && !declared_equal(type, c->declared);
        plan_bind(b, fitted, c->name, rounds ? expr_cast(b, x, type, s->at) : x);
    }
    return fitted;
}

/* The rows as VALUES, if they are no more than that; else NULL. */
static const char *as_values(struct sql_writer *w, struct block *b, const struct plan *plan)
{
    const struct source *whole = sqlw_whole_source(w, b, plan->columns, plan->column_count);
    if (whole)
        return whole->values;
    if (b->from_count > 0 || b->where.count > 0 || b->grouping || b->has_windows ||
        sqlw_is_limited(b))
        return NULL;
    const char **items = sqlw_texts(w, plan->column_count);
    for (size_t i = 0; i < plan->column_count; i++) {
        const struct expr *x = sqlw_meaning(w, plan->columns[i])->expr;
        if (!x || x->kind != EXPR_CONSTANT)
            return NULL;
        items[i] = sqlw_constant(w, x->constant, expr_declared(x), true, x->at).text;
    }
    return sqlw_format(w, "VALUES (%s)", sqlw_commas(w, items, plan->column_count));
}

static const char *write_insert(struct sql_writer *w, const struct flow_step *s)
{
    const struct plan *plan = w->dialect == SQL_SQLITE ? fit_to_fields(w, s) : s->plan;
    const char **names = sql_field_names(w->flow, w->dialect, s->dataset);
    if (plan->column_count == 0)
        refuse(w->binder, s->at, "rows with no columns cannot be written to a table; add a column");
    struct block *b = sqlw_start(w, plan);
    const char *rows = as_values(w, b, plan);
    if (!rows)
        rows = write_query(w, b, plan, names);
    const char *list = sqlw_commas(w, names, plan->column_count);
    return sqlw_operator(w, "insert",
                         FRAGMENTS(table_of(w, s->dataset), sqlw_atom(list), sqlw_atom(rows)))
        .text;
}

static void show(struct sql_writer *w, const struct flow_step *s)
{
    const char **names = sqlw_texts(w, s->dataset->field_count);
    for (size_t i = 0; i < s->dataset->field_count; i++)
        names[i] =
            sqlw_name(w, *s->dataset->fields[i].name ? s->dataset->fields[i].name : "?column?");
    if (s->plan)
        sqlw_statement(w, write_query(w, sqlw_start(w, s->plan), s->plan, names));
}

/* In one transaction, lest a failure leave the table empty. */
static void refill(struct sql_writer *w, const struct flow_step *s, const char *insert)
{
    const struct flow_step *last = sqlw_last_touch(w, s);
    if (last && last->kind == FLOW_READ && !trait(&s->traits, TRAIT_EMPTIES))
        flow_remark(
            w->flow, s->at,
            "%s is emptied and filled anew, so its triggers and foreign keys see every row deleted",
            dataset_title(w->flow, s->dataset));
    const char *emptying = sql_emptying(w->flow, w->dialect, s);
    if (trait(&s->traits, TRAIT_IN_TRANSACTION)) {
        state_if_any(w, emptying);
        sqlw_statement(w, insert);
        return;
    }
    state(w, "refill", FRAGMENTS(sqlw_atom(emptying), sqlw_atom(insert)));
}

/* Temporary tables that the rows need come first, and are thus made before the table is emptied. */
void sqlw_write(struct sql_writer *w, const struct flow_step *s)
{
    if (s->dataset->kind == DATASET_CONSOLE) {
        show(w, s);
        return;
    }
    if (w->dialect == SQL_SQLITE && s->plan)
        check_lengths(w, s);
    struct table_change change;
    if (sqlw_find_change(w->flow, s, &change)) {
        sqlw_statement(w, sqlw_change(w, s, &change));
        return;
    }
    if (query_defines(w, s)) {
        const char *query = write_query(w, sqlw_start(w, s->plan), s->plan,
                                        sql_field_names(w->flow, w->dialect, s->dataset));
        sqlw_note_file(w, s);
        state(w, "create as", FRAGMENTS(table_of(w, s->dataset), sqlw_atom(query)));
        return;
    }
    const char *insert = s->plan ? write_insert(w, s) : NULL;
    if (s->mode == WRITE_CREATE || !surely_exists(w, s)) {
        sqlw_note_file(w, s);
        sqlw_create(w, s, s->mode != WRITE_CREATE);
    }
    if (s->mode == WRITE_REPLACE && insert)
        refill(w, s, insert);
    else if (s->mode == WRITE_REPLACE)
        state_if_any(w, sql_emptying(w->flow, w->dialect, s));
    else if (insert)
        sqlw_statement(w, insert);
}

void sqlw_view(struct sql_writer *w, const struct flow_step *s)
{
    drop_views(w, s);
    struct fragment name = sqlw_atom(sqlw_name(w, s->view));
    const char **names = sql_column_names(w->flow, w->dialect, s);
    enum nesting nesting = w->nesting;
    w->nesting = NESTING_FULL;
    w->in_view = true;
    const char *query = write_query(w, sqlw_start(w, s->plan), s->plan, names);
    w->in_view = false;
    w->nesting = nesting;
    state(w, "view", FRAGMENTS(name, sqlw_atom(query)));
    struct relation *view = sqlw_table(w, s, name.text, s->view, names);
    for (size_t i = 0; i < view->count; i++)
        view->scales[i] = sqlw_meaning(w, s->plan->columns[i])->scale;
    w->states[sqlw_position(w, s)].lasting = view;
}

void sqlw_drop(struct sql_writer *w, const struct flow_step *s)
{
    bool may_lack = trait(&s->traits, TRAIT_IF_EXISTS) || trait(&s->dataset->traits, SETTLED_FILE);
    drop_views(w, s);
    sqlw_statement(w, sql_dropping(w->flow, w->dialect, s, may_lack));
}
