/* Appends that may be run again. The rows that one adds are listed in the same transaction, as
 * text, and the next run of its owner first deletes one equal row for each. */
#include "flow/run/ledger.h"

#include "flow/run/run.h"

#define BEFORE "etl_rows_before"

struct ledger {
    const char *table;        /* quoted; NULL if it does not exist */
    const char *id, *content; /* of a row of it, which is called t */
    const char *owner;        /* as a literal */
};

static bool open_ledger(struct runner *r, const struct flow_step *s, struct ledger *l,
                        struct error *err)
{
    struct flow *f = r->flow;
    const struct dataset *d = s->dataset;
    struct dataset *table = NULL;
    enum sql_dialect dialect = r->tables->dialect;
    if (!r->tables->driver->describe(r->tables, f, d->schema, d->name, &table, err))
        return false;
    *l = (struct ledger){.table = table ? sql_table_name(f, dialect, d) : NULL,
                         .id = dialect == SQL_POSTGRES ? "t.tableoid::text || t.ctid::text"
                                                       : "t._rowid_"};
    struct buf text = {0};
    buf_add(&text, slice_of(dialect == SQL_POSTGRES ? "ROW(t.*)::text" : "''"));
    for (size_t i = 0; table && dialect != SQL_POSTGRES && i < table->field_count; i++)
        buf_format(&text, " || quote(t.%s) || ','", sql_name(f, dialect, table->fields[i].name));
    l->content = binder_format(f->binder, "%s", buf_string(&text));
    buf_free(&text);
    char *owner = binder_format(f->binder, "'%s %s.%s'", trait(&s->traits, TRAIT_OWNER),
                                d->schema ? d->schema : "public", d->name);
    for (char *c = owner + 1; c[1]; c++)
        if (*c == '\'' || *c == '\\')
            *c = '?';
    l->owner = owner;
    return true;
}

static bool is_listed(const struct runner *r, const struct flow_step *s)
{
    return r->tables && s->kind == FLOW_WRITE && s->dataset->kind == DATASET_TABLE &&
           trait(&s->traits, TRAIT_OWNER);
}

/* An entry with no content is unique to its owner. So if a run that was killed commits only after
 * this one has begun, this one fails. */
static bool forget_rows(struct runner *r, const struct ledger *l, struct error *err)
{
    struct binder *b = r->flow->binder;
    return flow_db_run(r->tables,
                       binder_format(b, "DELETE FROM " LEDGER_TABLE " WHERE owner = %s", l->owner),
                       err) &&
           flow_db_run(r->tables,
                       binder_format(b, "INSERT INTO " LEDGER_TABLE " VALUES (%s, NULL)", l->owner),
                       err);
}

static bool make_ledger(struct runner *r, struct error *err)
{
    struct flow_db *db = r->tables;
    struct dataset *found = NULL;
    return db->driver->describe(db, r->flow, NULL, LEDGER_TABLE, &found, err) &&
           (found ||
            (flow_db_run(db, "CREATE TABLE " LEDGER_TABLE " (owner text NOT NULL, content text)",
                         err) &&
             flow_db_run(db,
                         "CREATE UNIQUE INDEX " LEDGER_TABLE "_owner ON " LEDGER_TABLE
                         " (owner) WHERE content IS NULL",
                         err)));
}

static bool take_back(struct runner *r, const struct flow_step *s, struct error *err)
{
    struct ledger l;
    struct flow_db *db = r->tables;
    if (!open_ledger(r, s, &l, err) || !make_ledger(r, err))
        return false;
    const char *deletion = binder_format(
        r->flow->binder,
        "DELETE FROM %s AS t WHERE %s IN (SELECT x.id FROM (SELECT %s AS id, %s AS content, "
        "row_number() OVER (PARTITION BY %s) AS n FROM %s AS t) AS x JOIN (SELECT content, "
        "count(*) AS n FROM " LEDGER_TABLE " WHERE owner = %s GROUP BY content) AS l "
        "ON l.content = x.content AND x.n <= l.n)",
        l.table ? l.table : "", l.id, l.id, l.content, l.content, l.table ? l.table : "", l.owner);
    return (!l.table || flow_db_run(db, deletion, err)) && forget_rows(r, &l, err);
}

bool runner_take_back(struct runner *r, struct error *err)
{
    for (size_t i = 0; i < r->flow->step_count; i++)
        if (is_listed(r, r->flow->steps[i]) && !take_back(r, r->flow->steps[i], err))
            return false;
    return true;
}

/* PostgreSQL knows which rows are of this transaction. In SQLite nobody else can write meanwhile.
 */
bool runner_write_listed(struct runner *r, const struct flow_step *s, struct row_source rows,
                         struct error *err)
{
    if (!is_listed(r, s))
        return runner_write_table(r, s, rows, err);
    struct binder *b = r->flow->binder;
    struct flow_db *db = r->tables;
    struct ledger l;
    bool is_postgres = db->dialect == SQL_POSTGRES;
    bool ok =
        open_ledger(r, s, &l, err) &&
        (is_postgres ? forget_rows(r, &l, err)
                     : flow_db_run(db, "CREATE TEMP TABLE IF NOT EXISTS " BEFORE " (id)", err) &&
                           flow_db_run(db, "DELETE FROM " BEFORE, err));
    if (ok && !is_postgres && l.table)
        ok = flow_db_run(
            db, binder_format(b, "INSERT INTO " BEFORE " SELECT _rowid_ FROM %s", l.table), err);
    return ok && runner_write_table(r, s, rows, err) && open_ledger(r, s, &l, err) &&
           flow_db_run(
               db,
               binder_format(b, "INSERT INTO " LEDGER_TABLE " SELECT %s, %s FROM %s AS t WHERE %s",
                             l.owner, l.content, l.table,
                             is_postgres ? "t.xmin = pg_current_xact_id()::xid"
                                         : "t._rowid_ NOT IN (SELECT id FROM " BEFORE ")"),
               err);
}
