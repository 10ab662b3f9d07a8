/* Values and tables as SQLite's users have them: numbers as integers or floats, booleans as 0 and
 * 1, and all else as text, with times in the form that its date functions give. */
#include "flow/run/sqlite.h"

#include "sql/values/common.h"
#include "sql/values/numeric.h"
#include "sql/values/real.h"

#include <math.h>
#include <strings.h>

bool plain_encode(struct value v, enum type type, struct arena *a, struct stored *out,
                  struct error *err)
{
    (void)type;
    double real = v.type == TYPE_FLOAT ? v.real : v.type == TYPE_NUMERIC ? numeric_to_double(v) : 0;
    if (value_is_null(v)) {
        *out = (struct stored){.kind = SQLITE_NULL};
    } else if (v.type == TYPE_BOOLEAN || (is_exact(v) && v.size == 0 && v.scale == 0)) {
        *out = (struct stored){.kind = SQLITE_INTEGER, .integer = v.integer};
    } else if (is_number(v) && !isnan(real)) {
        *out = (struct stored){.kind = SQLITE_FLOAT, .real = real};
    } else {
        v.type = v.type == TYPE_TIMESTAMPTZ ? TYPE_TIMESTAMP : v.type;
        if (!value_cast(&v, declared_plain(TYPE_TEXT), a, err))
            return false;
        *out = (struct stored){.kind = SQLITE_TEXT, .text = value_bytes(v)};
    }
    return true;
}

bool plain_decode(sqlite3_value *in, struct declared_type type, struct arena *a, struct value *v,
                  struct error *err)
{
    int kind = sqlite3_value_type(in);
    if (kind == SQLITE_BLOB)
        return error_set(err, "it holds a blob, for which flows have no type");
    if (kind == SQLITE_NULL) {
        *v = VALUE_NULL;
    } else if (kind == SQLITE_TEXT || type.type == TYPE_TEXT || type_is_temporal(type.type)) {
        const char *text = (const char *)sqlite3_value_text(in);
        *v = value_over(TYPE_TEXT, (struct slice){text, (size_t)sqlite3_value_bytes(in)});
    } else if (kind == SQLITE_INTEGER) {
        *v = value_of(TYPE_INTEGER, sqlite3_value_int64(in));
    } else {
        *v = value_real(sqlite3_value_double(in));
        if (type.type == TYPE_INTEGER && v->real != floor(v->real))
            return error_set(err, "it holds %g, which is no whole number", v->real);
    }
    struct declared_type plain = declared_plain(type.type);
    plain.width = type.type == TYPE_FLOAT ? type.width : plain.width;
    return value_cast(v, plain, a, err);
}

/* SQLite keeps to no length and no width. TYPE_ANY if the name says nothing. */
static struct declared_type type_named(const char *name)
{
    static const struct {
        const char *part;
        enum type type;
    } parts[] = {
        {"int", TYPE_INTEGER}, {"char", TYPE_TEXT},  {"clob", TYPE_TEXT},  {"text", TYPE_TEXT},
        {"real", TYPE_FLOAT},  {"floa", TYPE_FLOAT}, {"doub", TYPE_FLOAT},
    };
    struct declared_type type;
    if (flow_db_type(name, &type))
        return type.type == TYPE_NUMERIC ? type : declared_plain(type.type);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (strcasestr(name, parts[i].part))
            return declared_plain(parts[i].type);
    return declared_plain(TYPE_ANY);
}

static bool take_type(void *context, const struct value *row, struct error *err)
{
    (void)err;
    *(struct declared_type *)context = declared_plain((enum type)row[0].integer);
    return true;
}

/* The type of a column that declares none is that of its values. */
static bool look_at_values(struct flow_db *db, struct flow *f, const char *table,
                           struct dataset_field *field, struct error *err)
{
    const char *sql = binder_format(
        f->binder,
        "SELECT coalesce(max(CASE typeof(%s) WHEN 'integer' THEN %d WHEN 'real' THEN %d "
        "WHEN 'null' THEN NULL ELSE %d END), %d) FROM %s",
        sql_name(f, SQL_SQLITE, field->name), TYPE_INTEGER, TYPE_FLOAT, TYPE_TEXT, TYPE_TEXT,
        table);
    struct dataset shape = {
        .fields = &(struct dataset_field){.name = "type", .type = declared_plain(TYPE_INTEGER)},
        .field_count = 1};
    return source_pour(flow_db_rows(db, sql, &shape), take_type, &field->type, err);
}

bool sqlite_describe(struct flow_db *base, struct flow *f, const char *schema, const char *name,
                     struct dataset **table, struct error *err)
{
    sqlite3 *handle = ((struct sqlite *)base)->handle;
    struct dataset *d = dataset_new(f, DATASET_TABLE, name);
    d->schema = schema ? binder_format(f->binder, "%s", schema) : NULL;
    const char *quoted = sql_table_name(f, SQL_SQLITE, d);
    sqlite3_stmt *columns = NULL;
    int status = sqlite3_prepare_v2(
        handle,
        "SELECT c.name, c.type, m.type = 'view', EXISTS (SELECT 1 FROM sqlite_master "
        "WHERE type = 'trigger' AND tbl_name = m.name COLLATE NOCASE), "
        "c.dflt_value, c.hidden FROM sqlite_master m, "
        "pragma_table_xinfo(m.name) c "
        "WHERE m.name = ? COLLATE NOCASE AND m.type IN ('table', 'view') AND c.hidden <> 1 "
        "ORDER BY c.cid",
        -1, &columns, NULL);
    if (status == SQLITE_OK)
        status = sqlite3_bind_text(columns, 1, name, -1, SQLITE_STATIC);
    while ((status == SQLITE_OK || status == SQLITE_ROW) &&
           (status = sqlite3_step(columns)) == SQLITE_ROW) {
        struct dataset_field *field =
            dataset_add_field(f, d, (const char *)sqlite3_column_text(columns, 0),
                              type_named((const char *)sqlite3_column_text(columns, 1)));
        const char *given = (const char *)sqlite3_column_text(columns, 4);
        if ((given && strcasecmp(given, "NULL") != 0) || sqlite3_column_int(columns, 5))
            flow_db_default(f, field, given);
        trait_set(f, &d->traits, "derived", sqlite3_column_int(columns, 2) ? "yes" : NULL);
        trait_set(f, &d->traits, "view", sqlite3_column_int(columns, 2) ? "yes" : NULL);
        trait_set(f, &d->traits, "watched", sqlite3_column_int(columns, 3) ? "yes" : NULL);
    }
    bool ok = status == SQLITE_DONE || error_set(err, "%s", sqlite3_errmsg(handle));
    sqlite3_finalize(columns);
    for (size_t i = 0; ok && i < d->field_count; i++)
        ok = d->fields[i].type.type != TYPE_ANY ||
             look_at_values(base, f, quoted, &d->fields[i], err);
    *table = d->field_count > 0 ? d : NULL;
    return ok;
}
