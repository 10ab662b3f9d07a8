/* The PostgreSQL driver. Values go both ways as text. */
#include "flow/run/database.h"

#include "flow/files/csv.h"
#include "operators/postgres/connection.h"

#include <stdlib.h>

#ifdef HAVE_LIBPQ

enum {
    COPY_BATCH = 4 << 20
};

struct postgres {
    struct flow_db base;
    struct pg *pg;
};

static struct pg *connection_of(struct flow_db *base)
{
    return ((struct postgres *)base)->pg;
}

static bool fetch_row(const struct pg *pg, const struct dataset *shape, struct arena *a,
                      row_taker *take, void *context, struct error *err)
{
    size_t count = shape->field_count;
    if (count > 0 && (size_t)pg_columns(pg) != count)
        return error_set(err, "a result has %d columns, not %zu", pg_columns(pg), count);
    arena_clear(a);
    struct value *row = arena_zeroed(a, count + 1, sizeof *row);
    for (size_t i = 0; i < count; i++) {
        struct slice text = pg_value(pg, (int)i);
        struct declared_type type = shape->fields[i].type;
        type.precision = -1;
        row[i] = text.data ? value_over(TYPE_TEXT, text) : VALUE_NULL;
        if (!field_fit(&row[i], type, a, err))
            return error_wrap(err, "column %s", shape->fields[i].name);
    }
    return take(context, row, err);
}

static enum answer ask(struct flow_db *base, const char *sql, const struct dataset *shape,
                       row_taker *take, void *context, struct error *err)
{
    struct pg *pg = connection_of(base);
    struct arena scratch = {0};
    struct error later;
    bool ok = pg_start(pg, sql, PG_NO_PARAMS, err);
    int got = ok;
    /* Rows are read to their end in any case, so that the connection can go on. */
    while (got > 0 && (got = pg_next(pg, ok ? err : &later)) > 0)
        ok = ok && (!shape || fetch_row(pg, shape, &scratch, take, context, err));
    arena_free(&scratch);
    return !ok || got < 0 ? ANSWER_FAILED : pg_gave_result(pg) ? ANSWER_ROWS : ANSWER_NONE;
}

struct copier {
    struct pg *pg;
    const char *sql;
    const struct dataset *shape;
    struct buf data;
};

static bool send_rows(struct copier *c, struct error *err)
{
    bool ok = pg_copy(c->pg, c->sql, buf_slice(&c->data), err);
    c->data.size = 0;
    return ok;
}

static bool copy_row(void *context, const struct value *row, struct error *err)
{
    struct copier *c = context;
    csv_add_row(&c->data, c->shape, row, (struct csv_form){.delimiter = ','});
    return c->data.size < COPY_BATCH || send_rows(c, err);
}

static bool insert(struct flow_db *base, const char *target, struct row_source rows,
                   struct error *err)
{
    char *sql = mem_format("COPY %s FROM STDIN (FORMAT csv)", target);
    struct copier c = {.pg = connection_of(base), .sql = sql, .shape = rows.shape};
    bool ok = source_pour(rows, copy_row, &c, err) && send_rows(&c, err);
    buf_free(&c.data);
    free(sql);
    return ok;
}

static bool describe(struct flow_db *base, struct flow *f, const char *schema, const char *name,
                     struct dataset **table, struct error *err)
{
    static const char sql[] =
        "SELECT a.attname, CASE t.typtype WHEN 'd' THEN format_type(t.typbasetype, t.typtypmod) "
        "ELSE format_type(a.atttypid, a.atttypmod) END, c.relkind = 'v', "
        "c.relhasrules OR c.relrowsecurity OR (c.relhassubclass AND c.relkind = 'r') OR "
        "EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal) OR EXISTS "
        "(SELECT FROM pg_constraint WHERE confrelid = c.oid AND "
        "concat(confdeltype, confupdtype) ~ '[cnd]'), "
        "c.relkind IN ('v', 'f') OR c.relhassubclass OR c.relispartition, "
        "a.atthasdef OR a.attidentity <> '' OR t.typdefault IS NOT NULL, "
        "CASE WHEN a.attgenerated = '' THEN pg_get_expr(d.adbin, d.adrelid) END, "
        "EXISTS (SELECT FROM pg_collation WHERE oid = a.attcollation AND NOT collisdeterministic) "
        "FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid "
        "JOIN pg_type t ON t.oid = a.atttypid LEFT JOIN pg_attrdef d "
        "ON (d.adrelid, d.adnum) = (c.oid, a.attnum) WHERE c.oid = to_regclass($1) "
        "AND c.relkind IN ('r', 'p', 'v', 'm', 'f') AND a.attnum > 0 AND NOT a.attisdropped "
        "ORDER BY a.attnum";
    struct pg *pg = connection_of(base);
    struct dataset *d = dataset_new(f, DATASET_TABLE, name);
    d->schema = schema ? binder_format(f->binder, "%s", schema) : NULL;
    int got = pg_start(pg, sql, PG_PARAMS(sql_table_name(f, SQL_POSTGRES, d)), err) ? 1 : -1;
    while (got > 0 && (got = pg_next(pg, err)) > 0) {
        const char *type = pg_value(pg, 1).data;
        struct dataset_field *field =
            dataset_add_field(f, d, pg_value(pg, 0).data, declared_plain(TYPE_TEXT));
        bool is_known = flow_db_type(type, &field->type);
        if (!is_known) {
            field->type = declared_plain(TYPE_TEXT);
            trait_set(f, &field->traits, "database type", type);
        }
        if (!is_known || pg_value(pg, 5).data[0] == 't')
            flow_db_default(f, field, is_known ? pg_value(pg, 6).data : NULL);
        trait_set(f, &field->traits, "loose collation",
                  pg_value(pg, 7).data[0] == 't' ? "yes" : NULL);
        trait_set(f, &d->traits, "derived", pg_value(pg, 4).data[0] == 't' ? "yes" : NULL);
        trait_set(f, &d->traits, "view", pg_value(pg, 2).data[0] == 't' ? "yes" : NULL);
        trait_set(f, &d->traits, "watched", pg_value(pg, 3).data[0] == 't' ? "yes" : NULL);
    }
    *table = d->field_count > 0 ? d : NULL;
    return got == 0;
}

static void close_postgres(struct flow_db *base)
{
    pg_free(connection_of(base));
    free(base);
}

bool flow_db_begin_postgres(struct flow_db *db, struct error *err)
{
    static const char *const setup[] = {
        "BEGIN ISOLATION LEVEL REPEATABLE READ",
        "SELECT set_config(name, value, true) FROM (VALUES ('TimeZone', 'UTC'), "
        "('DateStyle', 'ISO, MDY'), ('IntervalStyle', 'postgres'), ('extra_float_digits', '1'), "
        "('standard_conforming_strings', 'on'), ('client_min_messages', 'error')) s (name, value)",
    };
    return flow_db_run(db, setup[0], err) && flow_db_run(db, setup[1], err);
}

struct flow_db *flow_db_open_postgres(const char *url, struct error *err)
{
    static const struct flow_db_driver driver = {ask, insert, describe, close_postgres};
    struct postgres *db = mem_zeroed(1, sizeof *db);
    *db = (struct postgres){{.driver = &driver, .dialect = SQL_POSTGRES}, pg_new(url, "flow", err)};
    bool ok = db->pg && pg_connect(db->pg, err) && flow_db_begin_postgres(&db->base, err);
    if (ok)
        return &db->base;
    close_postgres(&db->base);
    return NULL;
}

#else

bool flow_db_begin_postgres(struct flow_db *db, struct error *err)
{
    (void)db;
    return error_set(err, "this etlctl was built without PostgreSQL");
}

struct flow_db *flow_db_open_postgres(const char *url, struct error *err)
{
    pg_check(url, err);
    return NULL;
}

#endif
