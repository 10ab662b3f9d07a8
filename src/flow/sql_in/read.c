/* A script, statement by statement. */
#include "flow/sql_in/sql_in.h"

#include "flow/language.h"
#include "flow/sql_in/script.h"

#ifdef HAVE_PG_QUERY

#include <ctype.h>

#define NODE(kind) PG_QUERY__NODE__NODE_##kind

struct plan *script_query(struct script *s, const PgQuery__SelectStmt *select,
                          PgQuery__Node *const *names, size_t count)
{
    struct table *t = bind_query(s->b, select, NULL);
    if (count > t->count)
        refuse(s->b, s->at, "%zu columns are named, but the query has %zu", count, t->count);
    if (t->count == 0)
        decline(s->b, s->at, "a result with no columns is not supported");
    finish_plan(s->b, t->plan);
    if (s->b->failed)
        return NULL;
    for (size_t i = 0; i < count; i++)
        t->plan->columns[i]->name = binder_format(s->b, "%s", name_of(s->b, names[i], s->at).text);
    return t->plan;
}

void script_show(struct script *s, struct plan *plan)
{
    struct dataset *console = dataset_new(s->flow, DATASET_CONSOLE, "result");
    console->name = flow_write(s->flow, console->name, plan, console, WRITE_APPEND, s->at)->name;
}

static void sql_select(struct script *s, node *n)
{
    const PgQuery__SelectStmt *first = n->select_stmt;
    while (first->larg)
        first = first->larg;
    s->host.into = first->into_clause;
    struct plan *plan = first->into_clause ? NULL : script_query(s, n->select_stmt, NULL, 0);
    if (plan)
        script_show(s, plan);
    else if (first->into_clause)
        sql_create_from(s, first->into_clause, n->select_stmt, false);
    s->host.into = NULL;
}

static void sql_create_schema(struct script *s, node *n)
{
    if (n->create_schema_stmt->n_schema_elts > 0)
        decline(s->b, s->at,
                "tables within CREATE SCHEMA are not supported; create each by itself");
    else
        sql_leave_out(s, n);
}

static const struct {
    statement_reader *read;
    PgQuery__Node__NodeCase kind;
    bool declares; /* a schema has use for it */
} statements[] = {
    {sql_select, NODE(SELECT_STMT), false},
    {sql_insert, NODE(INSERT_STMT), false},
    {sql_update, NODE(UPDATE_STMT), false},
    {sql_delete, NODE(DELETE_STMT), false},
    {sql_truncate, NODE(TRUNCATE_STMT), false},
    {sql_copy, NODE(COPY_STMT), true},
    {sql_create_table, NODE(CREATE_STMT), true},
    {sql_alter_table, NODE(ALTER_TABLE_STMT), true},
    {sql_create_table_as, NODE(CREATE_TABLE_AS_STMT), false},
    {sql_create_view, NODE(VIEW_STMT), false},
    {sql_create_index, NODE(INDEX_STMT), false},
    {sql_create_schema, NODE(CREATE_SCHEMA_STMT), false},
    {sql_drop, NODE(DROP_STMT), false},
    {sql_set, NODE(VARIABLE_SET_STMT), false},
    {sql_transaction, NODE(TRANSACTION_STMT), false},
    {sql_leave_out, NODE(VACUUM_STMT), false},
    {sql_leave_out, NODE(COMMENT_STMT), false},
    {sql_leave_out, NODE(GRANT_STMT), false},
    {sql_leave_out, NODE(LOCK_STMT), false},
    {sql_leave_out, NODE(REINDEX_STMT), false},
};

static void read_statement(struct script *s, node *n)
{
    size_t i = 0;
    while (i < COUNT_OF(statements) && statements[i].kind != n->node_case)
        i++;
    if (i == COUNT_OF(statements) && !s->is_schema)
        decline(s->b, s->at, "a flow has nothing like it");
    else if (i < COUNT_OF(statements) && (statements[i].declares || !s->is_schema))
        statements[i].read(s, n);
    s->listed = s->b->failed ? (struct listing){0} : s->listing;
    s->listing = (struct listing){0};
}

const char *script_title(struct script *s)
{
    static const char *const incomplete[] = {
        "CREATE", "DROP", "ALTER", "OR", "REPLACE", "UNIQUE", "TEMP", "TEMPORARY", "MATERIALIZED"};
    const char *text = s->splitter.text.data + (s->at - s->splitter.base), *title = "";
    if (*text == '\\' || *text == '.')
        return binder_format(s->b, "%.*s", (int)MIN(strcspn(text, " \t\r\n"), 20), text);
    for (size_t words = 0, i = 0; words < 5 && i < COUNT_OF(incomplete); words++) {
        char word[20] = "";
        text += strspn(text, " \t\r\n(");
        for (size_t size = 0; isalpha((unsigned char)*text) && size + 1 < sizeof word; size++)
            word[size] = (char)toupper((unsigned char)*text++);
        title = binder_format(s->b, "%s%s%s", title, words > 0 && word[0] ? " " : "", word);
        for (i = 0; i < COUNT_OF(incomplete) && strcmp(word, incomplete[i]) != 0;)
            i++;
    }
    return title;
}

static void add_black_box(struct script *s, const char *why, size_t first_step, size_t at)
{
    size_t end = s->flow->step_count;
    struct flow_step *box = flow_add(s->flow, FLOW_BLACK_BOX, "statement", at);
    box->what = binder_format(s->b, "the statement %s", script_title(s));
    box->why = binder_format(s->b, "%s", why);
    for (size_t i = first_step; i < end; i++)
        if (s->flow->steps[i]->kind == FLOW_READ)
            *APPEND(s->b, box->inputs, box->input_count) = s->flow->steps[i]->name;
}

/* Once a statement is a black box, nothing is known of the tables, and so no later one is wrong. */
static void box_if_beyond(struct script *s, bool is_parsed, size_t first_step)
{
    struct sql_error err = *s->b->err;
    bool is_sketch = s->has_black_box && is_parsed;
    if (!s->b->failed || !(err.is_beyond || is_sketch || (s->host.is_sqlite && !is_parsed)))
        return;
    binder_recover(s->b);
    s->has_black_box = true;
    if (!is_parsed && s->host.is_sqlite)
        error_advise(&err.error, "SQLite's SQL is read only as far as PostgreSQL's grammar has it");
    if (!s->is_schema)
        add_black_box(s, err.error.text, first_step, err.at);
    else
        flow_remark(s->flow, err.at, "this is left out of the schema: %s", err.error.text);
}

/* Gives the tree of the source, which is the binder's from now on; NULL after refusing. */
static const PgQuery__ParseResult *parse(struct script *s, struct source *source)
{
    struct sql_error err;
    source->is_strict = true;
    source->ignores_case = s->host.is_sqlite;
    s->b->source = source;
    s->b->at = s->at;
    const PgQuery__ParseResult *tree = source_parse(source, &err);
    if (!tree)
        refuse(s->b, source->is_pinned ? source->pin : err.at, "%s", err.error.text);
    return tree;
}

static void read_piece(struct script *s, struct sql_piece *piece)
{
    struct source source = {
        .text = buf_string(&piece->text), .locate = sql_piece_place, .context = piece};
    struct source *around = s->b->source;
    size_t first_step = s->flow->step_count;
    s->at = piece->at;
    const PgQuery__ParseResult *tree = piece->is_command ? NULL : parse(s, &source);
    if (piece->is_command)
        sql_command(s, source.text);
    for (size_t i = 0; tree && i < tree->n_stmts && !s->b->failed; i++)
        read_statement(s, tree->stmts[i]->stmt);
    box_if_beyond(s, tree || piece->is_command, first_step);
    s->b->source = around;
    arena_free(&source.arena);
}

static void open_script(struct script *s, struct flow *f, const struct language *language)
{
    *s = (struct script){.flow = f, .b = f->binder, .dialect = language->name};
    s->host = (struct host){.context = s, .is_sqlite = language == &sqlite_language};
    relations_serve(s);
    dialect_serve(s);
    s->b->host = &s->host;
}

static void close_script(struct script *s)
{
    s->b->host = NULL;
    relations_free(s);
}

static void read_script(struct flow *f, const struct part *part, bool is_schema)
{
    struct script s;
    open_script(&s, f, part->language);
    s.is_schema = is_schema;
    s.splitter = (struct sql_splitter){
        .flow = f, .text = part->text, .base = part->base, .is_sqlite = s.host.is_sqlite};
    struct sql_piece piece = {0};
    while (sql_split(&s.splitter, &piece))
        read_piece(&s, &piece);
    buf_free(&piece.text);
    drop_place_views(&s);
    for (size_t i = 0; i < s.dropped_count && !flow_failed(f); i++) {
        s.at = s.dropped[i].at;
        if (!s.dropped[i].is_made_again)
            add_black_box(&s, "a flow can drop only a view that it makes", f->step_count, s.at);
    }
    close_script(&s);
}

struct plan *sql_read_query(struct flow *f, const char *text, size_t at)
{
    struct script s;
    open_script(&s, f, &postgres_language);
    s.at = at;
    struct source source = {.text = text, .is_pinned = true, .pin = at}, *around = s.b->source;
    const PgQuery__ParseResult *tree = flow_failed(f) ? NULL : parse(&s, &source);
    struct plan *plan = NULL;
    if (tree && tree->n_stmts == 1 && IS(tree->stmts[0]->stmt, SELECT_STMT))
        plan = script_query(&s, tree->stmts[0]->stmt->select_stmt, NULL, 0);
    else if (tree)
        decline(s.b, at, "only one SELECT is supported here");
    s.b->source = around;
    arena_free(&source.arena);
    close_script(&s);
    return plan;
}

void sql_read(struct flow *f, const struct part *part)
{
    read_script(f, part, false);
}

void sql_read_schema(struct flow *f, const struct part *part)
{
    read_script(f, part, true);
}

#endif
