/* Gives a table of a SQLite file new rows by changing only those that differ. The others, and the
 * columns that an UPDATE does not set, keep the very form of their values, which reading them may
 * not. */
#include "flow/run/run.h"

#include <inttypes.h>

struct stale {
    int64_t rowid;
    size_t earlier;
};

struct amendment {
    struct row_source rows;
    struct map lacking; /* by the key of a new row: how many of it the table is yet to get */
    struct buf key;
    struct buf doomed; /* rowids */
    /* For an UPDATE. By the key of the fields that it leaves, which are all that tell which new row
     * comes of which old one: the latest of the `struct stale` that have it, from 1. */
    const bool *is_set;
    struct map stale_by_key;
    struct buf stale;
    struct value *row; /* room for a row and its rowid */
    row_taker *take;
    void *context;
};

static struct slice key_of(struct amendment *a, const struct value *row, const bool *is_left_out)
{
    a->key.size = 0;
    for (size_t i = 0; i < a->rows.shape->field_count; i++)
        value_add_key(&a->key, is_left_out && is_left_out[i] ? VALUE_NULL : row[i]);
    return buf_slice(&a->key);
}

static bool count_new(void *context, const struct value *row, struct error *err)
{
    (void)err;
    struct amendment *a = context;
    ++*(size_t *)map_add(&a->lacking, key_of(a, row, NULL), sizeof(size_t));
    return true;
}

static bool claim(struct amendment *a, const struct value *row)
{
    size_t *count = map_find(&a->lacking, key_of(a, row, NULL));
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
    if (claim(a, row))
        return true;
    if (!a->is_set) {
        buf_add(&a->doomed, (struct slice){(const char *)rowid, sizeof *rowid});
        return true;
    }
    size_t *latest = map_add(&a->stale_by_key, key_of(a, row, a->is_set), sizeof *latest);
    struct stale stale = {*rowid, *latest};
    buf_add(&a->stale, (struct slice){(const char *)&stale, sizeof stale});
    *latest = a->stale.size / sizeof stale;
    return true;
}

/* Passes on a new row with the rowid of an old one that it is to take the place of. */
static bool pass_paired(struct amendment *a, const struct value *row, struct error *err)
{
    size_t *latest = map_find(&a->stale_by_key, key_of(a, row, a->is_set));
    if (!latest || *latest == 0)
        return error_set(err, "a row has changed while it was updated");
    struct stale stale;
    memcpy(&stale, a->stale.data + (*latest - 1) * sizeof stale, sizeof stale);
    *latest = stale.earlier;
    size_t count = a->rows.shape->field_count;
    memcpy(a->row, row, count * sizeof *row);
    a->row[count] = value_of(TYPE_INTEGER, stale.rowid);
    return a->take(a->context, a->row, err);
}

static bool pass_lacking(void *context, const struct value *row, struct error *err)
{
    struct amendment *a = context;
    return !claim(a, row) || (a->is_set ? pass_paired(a, row, err) : a->take(a->context, row, err));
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

/* `rows` have their rowids last. */
static bool update_stale(struct runner *r, const char *table, const bool *is_set,
                         struct row_source rows, struct error *err)
{
    struct flow *f = r->flow;
    const char **names = sql_field_names(f, SQL_SQLITE, rows.shape);
    struct buf all = {0}, set = {0};
    for (size_t i = 0; i + 1 < rows.shape->field_count; i++) {
        buf_format(&all, "%s, ", names[i]);
        if (is_set[i])
            buf_format(&set, "%s%s", set.size > 0 ? ", " : "", names[i]);
    }
    const char *create = binder_format(
        f->binder, "CREATE TEMP TABLE etl_new (%s_rowid_ INTEGER PRIMARY KEY)", buf_string(&all));
    const char *update = binder_format(f->binder,
                                       "UPDATE %s AS etl_old SET (%s) = (SELECT %s FROM "
                                       "temp.etl_new WHERE _rowid_ = etl_old._rowid_) "
                                       "WHERE _rowid_ IN (SELECT _rowid_ FROM temp.etl_new)",
                                       table, buf_string(&set), buf_string(&set));
    buf_free(&all);
    buf_free(&set);
    return flow_db_run(r->tables, create, err) &&
           flow_db_fill(r->tables, f, "temp.etl_new", rows, err) &&
           flow_db_run(r->tables, update, err) &&
           flow_db_run(r->tables, "DROP TABLE temp.etl_new", err);
}

bool runner_can_amend(struct runner *r, const char *table)
{
    struct error ignored;
    const char *sql = binder_format(r->flow->binder, "SELECT _rowid_ FROM %s LIMIT 0", table);
    return r->tables->dialect == SQL_SQLITE && flow_db_run(r->tables, sql, &ignored);
}

bool runner_amend(struct runner *r, const char *table, const bool *is_set, struct row_source rows,
                  struct error *err)
{
    struct flow *f = r->flow;
    const char *stored = runner_store(r, rows, err);
    if (!stored)
        return false;
    struct amendment a = {
        .rows = flow_db_rows(r->work, flow_db_select(r->work, f, stored, rows.shape), rows.shape),
        .is_set = is_set,
        .row = binder_new(f->binder, rows.shape->field_count + 1, sizeof *a.row)};
    struct dataset *numbered = dataset_copy(f, rows.shape);
    dataset_add_field(f, numbered, "_rowid_", declared_plain(TYPE_INTEGER));
    struct row_source old =
        flow_db_rows(r->tables, flow_db_select(r->tables, f, table, numbered), numbered);
    struct row_source lacking = {
        .pour = pour_lacking, .shape = is_set ? numbered : rows.shape, .from = &a};
    bool ok = source_pour(a.rows, count_new, &a, err) &&
              source_pour(source_fitted(&old, numbered), judge_old, &a, err) &&
              (is_set ? update_stale(r, table, is_set, lacking, err)
                      : delete_doomed(r, table, buf_slice(&a.doomed), err) &&
                            flow_db_fill(r->tables, f, table, lacking, err));
    map_free(&a.stale_by_key);
    buf_free(&a.stale);
    map_free(&a.lacking);
    buf_free(&a.key);
    buf_free(&a.doomed);
    return ok;
}
