/* Gives a table of a SQLite file new rows by deleting and inserting only those that differ. The
 * others keep their rowids and the very form of their values, which reading them may not. */
#include "flow/run/run.h"

#include <inttypes.h>

struct amendment {
    struct row_source rows;
    struct map lacking; /* by the key of a new row: how many of it the table is yet to get */
    struct buf key;
    struct buf doomed; /* rowids */
    row_taker *take;
    void *context;
};

static struct slice key_of(struct amendment *a, const struct value *row)
{
    a->key.size = 0;
    for (size_t i = 0; i < a->rows.shape->field_count; i++)
        value_add_key(&a->key, row[i]);
    return buf_slice(&a->key);
}

static bool count_new(void *context, const struct value *row, struct error *err)
{
    (void)err;
    struct amendment *a = context;
    ++*(size_t *)map_add(&a->lacking, key_of(a, row), sizeof(size_t));
    return true;
}

static bool claim(struct amendment *a, const struct value *row)
{
    size_t *count = map_find(&a->lacking, key_of(a, row));
    if (!count || *count == 0)
        return false;
    --*count;
    return true;
}

/* The rowid comes after the fields. */
static bool judge_old(void *context, const struct value *row, struct error *err)
{
    (void)err;
    struct amendment *a = context;
    const int64_t *rowid = &row[a->rows.shape->field_count].integer;
    if (!claim(a, row))
        buf_add(&a->doomed, (struct slice){(const char *)rowid, sizeof *rowid});
    return true;
}

static bool pass_lacking(void *context, const struct value *row, struct error *err)
{
    struct amendment *a = context;
    return !claim(a, row) || a->take(a->context, row, err);
}

static bool pour_lacking(const struct row_source *s, row_taker *take, void *context,
                         struct error *err)
{
    struct amendment *a = s->from;
    a->take = take;
    a->context = context;
    return source_pour(a->rows, pass_lacking, a, err);
}

static bool delete_doomed(struct runner *r, const char *table, struct slice doomed,
                          struct error *err)
{
    struct buf sql = {0};
    buf_format(&sql, "DELETE FROM %s WHERE _rowid_ IN (", table);
    for (size_t i = 0; i < doomed.size; i += sizeof(int64_t)) {
        int64_t rowid = 0;
        memcpy(&rowid, doomed.data + i, sizeof rowid);
        buf_format(&sql, "%s%" PRId64, i > 0 ? "," : "", rowid);
    }
    buf_add_byte(&sql, ')');
    bool ok = flow_db_run(r->tables, buf_string(&sql), err);
    buf_free(&sql);
    return ok;
}

bool runner_can_amend(struct runner *r, const char *table)
{
    struct error ignored;
    const char *sql = binder_format(r->flow->binder, "SELECT _rowid_ FROM %s LIMIT 0", table);
    return r->tables->dialect == SQL_SQLITE && flow_db_run(r->tables, sql, &ignored);
}

bool runner_amend(struct runner *r, const char *table, struct row_source rows, struct error *err)
{
    struct flow *f = r->flow;
    const char *stored = runner_store(r, rows, err);
    if (!stored)
        return false;
    struct amendment a = {
        .rows = flow_db_rows(r->work, flow_db_select(r->work, f, stored, rows.shape), rows.shape)};
    struct dataset *numbered = dataset_copy(f, rows.shape);
    dataset_add_field(f, numbered, "_rowid_", declared_plain(TYPE_INTEGER));
    struct row_source old =
        flow_db_rows(r->tables, flow_db_select(r->tables, f, table, numbered), numbered);
    struct row_source lacking = {.pour = pour_lacking, .shape = rows.shape, .from = &a};
    bool ok = source_pour(a.rows, count_new, &a, err) &&
              source_pour(source_fitted(&old, numbered), judge_old, &a, err) &&
              delete_doomed(r, table, buf_slice(&a.doomed), err) &&
              flow_db_fill(r->tables, f, table, lacking, err);
    map_free(&a.lacking);
    buf_free(&a.key);
    buf_free(&a.doomed);
    return ok;
}
