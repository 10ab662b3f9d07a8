/* Runs SQL as it is written, on a database that has none of our functions, and takes it back. */
#include "flow/run/check/checker.h"

#include "flow/sql_in/split.h"

#include <ctype.h>
#include <strings.h>

static bool begins_with_word(const char *text, const char *word)
{
    size_t size = strlen(word);
    text += strspn(text, " \t\r\n\f\v");
    return strncasecmp(text, word, size) == 0 && !isalnum((unsigned char)text[size]);
}

/* What would end the transaction that keeps the user's tables safe, or cannot run within it. */
static bool is_passed_over(struct sql_piece *piece)
{
    static const char *const words[] = {"begin",  "start",    "commit",          "end",
                                        "abort",  "rollback", "prepare",         "release",
                                        "vacuum", "reindex",  "set transaction", "savepoint"};
    const char *text = buf_string(&piece->text);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (begins_with_word(text, words[i]))
            return true;
    return piece->is_command;
}

static struct sql_splitter split_part(struct flow *f, const struct part *part)
{
    return (struct sql_splitter){.flow = f,
                                 .text = part->text,
                                 .base = part->base,
                                 .is_sqlite = part->language == &sqlite_language};
}

/* A file of --schema has no steps. */
static bool has_steps(const struct flow *f, const struct part *part)
{
    for (size_t i = 0; i < f->step_count; i++)
        if (f->steps[i]->part == part)
            return true;
    return false;
}

/* COPY and psql's variables are the client's business. */
static bool needs_client(struct flow *f, const struct part *part)
{
    struct sql_splitter splitter = split_part(f, part);
    struct sql_piece piece = {0};
    bool does = false;
    while (!does && sql_split(&splitter, &piece))
        does = begins_with_word(buf_string(&piece.text), piece.is_command ? "set" : "copy");
    buf_free(&piece.text);
    return does;
}

bool check_is_verbatim(const struct checker *c)
{
    struct flow *f = c->flow;
    bool is = c->postgres.db != NULL;
    for (size_t i = 0; is && i < f->part_count; i++)
        is = f->parts[i]->language == &postgres_language &&
             (!has_steps(f, f->parts[i]) || !needs_client(f, f->parts[i]));
    return is;
}

static bool make_schema(struct flow *f, struct stage *stage, const struct dataset *d,
                        struct error *err)
{
    enum sql_dialect dialect = stage->db->dialect;
    if (!d->schema || strcmp(d->schema, "public") == 0)
        return true;
    const char *name = sql_name(f, dialect, d->schema);
    if (dialect == SQL_POSTGRES)
        return flow_db_run(stage->db,
                           binder_format(f->binder, "CREATE SCHEMA IF NOT EXISTS %s", name), err);
    return flow_db_run(stage->db, binder_format(f->binder, "PRAGMA %s.schema_version", name),
                       err) ||
           flow_db_run(stage->db, binder_format(f->binder, "ATTACH '' AS %s", name), err);
}

/* These two go on until they meet an equality of two columns, one of which has the name. */
static bool passes_over_expr(void *name, struct expr *x)
{
    if (x->kind == EXPR_CALL && strcmp(x->function->name, "=") == 0 && x->args[0]->column &&
        x->args[1]->column)
        return strcmp(x->args[0]->column->name, name) != 0 &&
               strcmp(x->args[1]->column->name, name) != 0;
    bool passes = true;
    for (size_t i = 0; passes && i < x->count; i++)
        passes = passes_over_expr(name, x->args[i]);
    return passes;
}

static bool passes_over_plan(void *name, const struct plan *plan)
{
    return !plan->condition || passes_over_expr(name, plan->condition);
}

/* The copy lacks the indexes of the user's table. Without any, SQLite reads a whole table for each
 * row of a correlated subquery, and orders joins by guesses. */
static bool index_copy(struct flow *f, struct flow_db *db, const struct dataset *d,
                       struct error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && !d->schema && i < d->field_count; i++) {
        char *field = binder_format(f->binder, "%s", d->fields[i].name);
        size_t k = 0;
        while (k < f->step_count &&
               (!f->steps[k]->plan || plan_walk(f->steps[k]->plan, passes_over_plan, field)))
            k++;
        ok = k == f->step_count ||
             flow_db_run(db,
                         binder_format(f->binder, "CREATE INDEX etl_index_%zu ON %s (%s)",
                                       ++db->named, sql_table_name(f, db->dialect, d),
                                       sql_name(f, db->dialect, field)),
                         err);
    }
    return ok;
}

static bool stage_input(struct checker *c, struct stage *stage, size_t index,
                        const struct dataset *as, struct error *err)
{
    struct flow *f = c->flow;
    struct flow_db *db = stage->db;
    bool is_server = db->dialect == SQL_POSTGRES;
    for (size_t i = 0; i < stage->table_count; i++)
        if (dataset_same(stage->tables[i], as))
            return true;
    if (as->kind != DATASET_TABLE || (is_server && c->inputs[index].is_in_db))
        return true;
    struct dataset *table = dataset_new(f, DATASET_TABLE, as->name);
    table->schema = as->schema ? binder_format(f->binder, "%s", as->schema) : NULL;
    const char *name = sql_table_name(f, db->dialect, as);
    const char *columns =
        as->field_count > 0 ? sql_table_definition(f, db->dialect, as) : "(x int)";
    const char *sql = binder_format(f->binder, "CREATE %sTABLE %s %s",
                                    is_server && !as->schema ? "TEMP " : "", name, columns);
    struct row_source inner;
    bool ok = make_schema(f, stage, as, err) && flow_db_run(db, sql, err) &&
              (as->field_count == 0 ||
               flow_db_fill(db, f, name, check_input_rows(c, index, as, &inner), err)) &&
              (is_server || index_copy(f, db, as, err)) &&
              flow_db_run(db, binder_format(f->binder, "ANALYZE %s", name), err);
    if (ok)
        *APPEND(f->binder, stage->tables, stage->table_count) = table;
    return ok || error_wrap(err, "cannot put the input into %s", dataset_title(f, as));
}

static bool stage_inputs(struct checker *c, struct stage *stage, const struct translation *t,
                         struct error *err)
{
    size_t staged = stage->table_count;
    bool ok = flow_db_run(stage->db, "SAVEPOINT etl_inputs", err);
    for (size_t i = 0; ok && i < c->input_count; i++)
        ok = stage_input(c, stage, i, t->inputs[i], err);
    for (size_t i = 0; ok && stage->db->dialect == SQL_SQLITE && i < c->expected.count; i++)
        ok = make_schema(c->flow, stage, t->outputs[i], err);
    struct error later;
    if (!ok && flow_db_run(stage->db, "ROLLBACK TO etl_inputs", &later))
        stage->table_count = staged;
    return ok;
}

struct recital {
    struct checker *checker;
    struct flow_db *db;
    const struct translation *translation;
    struct dataset **rows;
    size_t next; /* no output before this one is a result that is still to come */
};

static bool run_statement(struct recital *r, const char *sql, struct error *err)
{
    const struct outputs *expected = &r->checker->expected;
    struct flow *f = r->translation->flow;
    while (r->next < expected->count && r->translation->outputs[r->next]->kind != DATASET_CONSOLE)
        r->next++;
    bool is_due = r->next < expected->count;
    struct collector c = {f, is_due ? check_no_rows(f, expected->list[r->next].dataset) : NULL};
    enum answer answer = r->db->driver->ask(r->db, sql, c.rows, check_collect, &c, err);
    if (answer != ANSWER_ROWS)
        return answer == ANSWER_NONE;
    if (!is_due)
        return error_set(err, "it gives more results than the flow");
    r->rows[r->next++] = c.rows;
    return true;
}

static bool run_part(struct recital *r, const struct part *part, struct error *err)
{
    struct flow *f = r->translation->flow;
    struct sql_splitter splitter = split_part(f, part);
    struct sql_piece piece = {0};
    bool ok = true;
    while (ok && sql_split(&splitter, &piece))
        ok = is_passed_over(&piece) || run_statement(r, buf_string(&piece.text), err) ||
             error_wrap(err, "%s", flow_place(f, piece.at));
    buf_free(&piece.text);
    return ok && (!flow_failed(f) || error_set(err, "%s", binder_error(f->binder)->error.text));
}

static bool recite(struct recital *r, struct error *err)
{
    const struct translation *t = r->translation;
    struct flow *f = t->flow;
    bool ok = !t->text ||
              run_part(r, flow_add_part(f, "the translation", t->language, slice_of(t->text)), err);
    for (size_t i = 0; ok && !t->text && i < f->part_count; i++)
        ok = !has_steps(f, f->parts[i]) || run_part(r, f->parts[i], err);
    for (size_t i = 0; ok && i < r->checker->expected.count; i++) {
        const struct dataset *d = t->outputs[i];
        if (d->kind != DATASET_TABLE || r->checker->expected.list[i].is_dropped)
            continue;
        const char *sql = flow_db_select(r->db, f, sql_table_name(f, r->db->dialect, d), d);
        ok = (r->rows[i] = check_gather(f, flow_db_rows(r->db, sql, d), err)) != NULL;
    }
    return ok;
}

bool check_run_verbatim(struct checker *c, struct stage *stage, const struct translation *t,
                        struct dataset **rows, struct error *err)
{
    if (!stage_inputs(c, stage, t, err) || !flow_db_run(stage->db, "SAVEPOINT etl_script", err))
        return false;
    struct error later;
    bool ok = recite(&(struct recital){c, stage->db, t, rows, 0}, err);
    return flow_db_run(stage->db, "ROLLBACK TO etl_script", ok ? err : &later) && ok;
}
