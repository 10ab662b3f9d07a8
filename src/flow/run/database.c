/* What is the same for all databases. */
#include "flow/run/database.h"

#include "flow/sql_in/traits.h"
#include <ctype.h>
#include <strings.h>
#include <unistd.h>

/* The column of a table that has none, which SQLite does not allow. */
#define FILLER "etl_nothing"

static bool begins(const char *url, const char *prefix)
{
    return strncasecmp(url, prefix, strlen(prefix)) == 0;
}

const char *flow_db_sqlite_path(const char *url)
{
    return url + strlen(begins(url, "sqlite://") ? "sqlite://"
                        : begins(url, "sqlite:") ? "sqlite:"
                                                 : "");
}

struct flow_db *flow_db_open(const char *url, bool writes, struct error *err)
{
    if (begins(url, "postgresql://") || begins(url, "postgres://"))
        return flow_db_open_postgres(url, err);
    if (begins(url, "sqlite:"))
        return flow_db_open_sqlite(flow_db_sqlite_path(url), writes, err);
    if (access(url, F_OK) == 0 || (*url && !strpbrk(url, "=:@")))
        return flow_db_open_sqlite(url, writes, err);
    if (url[strcspn(url, "=:/@")] == '=')
        return flow_db_open_postgres(url, err);
    error_set(err, "--db takes postgresql://USER@HOST/DATABASE, libpq's KEY=VALUE settings, or "
                   "sqlite:PATH");
    return NULL;
}

/* Takes a number, a truth value or a string from the front of `sql`, and gives the rest. */
static const char *take_literal(const char *sql, struct buf *text)
{
    if (*sql != '\'') {
        size_t size = strcmp(sql, "true") == 0 || strcmp(sql, "false") == 0
                          ? strlen(sql)
                          : strspn(sql, "-.0123456789");
        buf_add(text, (struct slice){sql, size});
        return sql + size;
    }
    for (sql++; *sql && (*sql != '\'' || *++sql == '\''); sql++)
        buf_add_byte(text, *sql);
    return sql;
}

void flow_db_default(struct flow *f, struct dataset_field *field, const char *sql)
{
    struct buf text = {0};
    struct arena scratch = {0};
    struct error ignored;
    struct declared_type cast;
    const char *rest = sql ? take_literal(sql, &text) : NULL;
    struct value v = value_over(TYPE_TEXT, slice_of(buf_string(&text)));
    bool is_constant = rest != sql &&
                       (!*rest || (strncmp(rest, "::", 2) == 0 && flow_db_type(rest + 2, &cast) &&
                                   cast.type == field->type.type && cast.precision < 0)) &&
                       field->type.type != TYPE_ANY &&
                       value_cast(&v, field->type, &scratch, &ignored);
    trait_set(f, &field->traits, is_constant ? TRAIT_DEFAULT : TRAIT_COMPUTED,
              is_constant ? buf_string(&text) : BY_DATABASE);
    arena_free(&scratch);
    buf_free(&text);
}

bool flow_db_type(const char *spelling, struct declared_type *type)
{
    static const char *const aliases[][2] = {
        {"character", "char"},
        {"charactervarying", "varchar"},
        {"doubleprecision", "double precision"},
        {"timewithouttimezone", "time"},
        {"timestampwithouttimezone", "timestamp"},
        {"timestampwithtimezone", "timestamptz"},
        {"datetime", "timestamp"},
        {"decimal", "numeric"},
        {"bool", "boolean"},
    };
    /* The modifiers may be in the middle, as in "timestamp(3) with time zone". */
    struct buf words = {0}, modifiers = {0}, whole = {0}, *part = &words;
    for (const char *c = spelling; *c; c++) {
        part = *c == '(' ? &modifiers : part;
        if (*c != ' ')
            buf_add_byte(part, (char)tolower((unsigned char)*c));
        part = *c == ')' ? &words : part;
    }
    const char *name = buf_string(&words);
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        name = strcmp(name, aliases[i][0]) == 0 ? aliases[i][1] : name;
    buf_format(&whole, "%s%s", name, buf_string(&modifiers));
    bool is_known = declared_parse(buf_string(&whole), type);
    buf_free(&words);
    buf_free(&modifiers);
    buf_free(&whole);
    return is_known;
}

void flow_db_close(struct flow_db *db)
{
    if (db)
        db->driver->close(db);
}

bool flow_db_run(struct flow_db *db, const char *sql, struct error *err)
{
    return db->driver->ask(db, sql, NULL, NULL, NULL, err) != ANSWER_FAILED;
}

static bool pour_query(const struct row_source *s, row_taker *take, void *context,
                       struct error *err)
{
    struct flow_db *db = s->from;
    return db->driver->ask(db, s->text, s->shape, take, context, err) != ANSWER_FAILED;
}

struct row_source flow_db_rows(struct flow_db *db, const char *sql, const struct dataset *shape)
{
    return (struct row_source){pour_query, shape, db, sql};
}

static const char *list_columns(struct flow_db *db, struct flow *f, const struct dataset *shape,
                                bool with_types)
{
    const char **names = sql_field_names(f, db->dialect, shape);
    struct buf list = {0};
    for (size_t i = 0; i < shape->field_count; i++) {
        buf_format(&list, "%s%s", i > 0 ? ", " : "", names[i]);
        if (with_types)
            buf_format(&list, " %s", sql_column_type(f, db->dialect, shape->fields[i].type));
    }
    if (shape->field_count == 0)
        buf_add(&list, slice_of(with_types ? FILLER " integer" : FILLER));
    const char *text = arena_copy(binder_arena(f->binder), buf_slice(&list));
    buf_free(&list);
    return text;
}

const char *flow_db_columns(struct flow_db *db, struct flow *f, const struct dataset *shape)
{
    return list_columns(db, f, shape, false);
}

const char *flow_db_select(struct flow_db *db, struct flow *f, const char *table,
                           const struct dataset *shape)
{
    return binder_format(f->binder, "SELECT %s FROM %s", flow_db_columns(db, f, shape), table);
}

bool flow_db_create(struct flow_db *db, struct flow *f, bool is_temporary, const char *table,
                    const struct dataset *shape, struct error *err)
{
    const char *columns = list_columns(db, f, shape, true),
               *how = is_temporary ? "TEMP TABLE" : "TABLE";
    return flow_db_run(db, binder_format(f->binder, "CREATE %s %s (%s)", how, table, columns), err);
}

bool flow_db_fill(struct flow_db *db, struct flow *f, const char *table, struct row_source rows,
                  struct error *err)
{
    const char *target =
        binder_format(f->binder, "%s (%s)", table, flow_db_columns(db, f, rows.shape));
    if (rows.pour != pour_query || rows.from != db)
        return db->driver->insert(db, target, rows, err);
    const char *select = rows.shape->field_count > 0
                             ? rows.text
                             : binder_format(f->binder, "SELECT 0 FROM (%s) AS q", rows.text);
    return flow_db_run(db, binder_format(f->binder, "INSERT INTO %s %s", target, select), err);
}
