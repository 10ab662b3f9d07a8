/* Connections to SQLite, and their statements. */
#include "flow/run/sqlite.h"

#include "base/clock.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LOCK_PATIENCE_MS = 10000,
    BLOOM_FILTERS = 0x180000, /* their bits among SQLite's optimizations */
};

static bool is_hosted(const struct sqlite *db)
{
    return db->base.dialect == SQL_HOSTED;
}

static bool fail(const struct sqlite *db, struct error *err)
{
    error_set(err, "%s", sqlite3_errmsg(db->handle));
    if (sqlite3_errcode(db->handle) == SQLITE_FULL && is_hosted(db))
        error_advise(err, "set TMPDIR to a folder with more room");
    return false;
}

/* A row on its way out of a statement or into one. */
struct passage {
    struct sqlite *db;
    sqlite3_stmt *statement;
    const struct dataset *shape;
    struct arena scratch;
};

static bool fetch_row(struct passage *p, struct value *row, struct error *err)
{
    arena_clear(&p->scratch);
    for (size_t i = 0; i < p->shape->field_count; i++) {
        sqlite3_value *in = sqlite3_column_value(p->statement, (int)i);
        const struct dataset_field *field = &p->shape->fields[i];
        if (is_hosted(p->db))
            row[i] = hosted_decode(in, field->type);
        else if (!plain_decode(in, field->type, &p->scratch, &row[i], err))
            return error_wrap(err, "column %s", field->name);
    }
    return true;
}

static bool fetch_rows(struct passage *p, row_taker *take, void *context, struct error *err)
{
    size_t count = (size_t)sqlite3_column_count(p->statement);
    bool takes = p->shape && count > 0, ok = true;
    if (takes && count != MAX(p->shape->field_count, 1))
        return error_set(err, "a result has %zu columns, not %zu", count, p->shape->field_count);
    struct value *row = mem_zeroed(count + 1, sizeof *row);
    int status = SQLITE_OK;
    while (ok && (status = sqlite3_step(p->statement)) == SQLITE_ROW)
        ok = !takes || (fetch_row(p, row, err) && take(context, row, err));
    free(row);
    return ok && (status == SQLITE_DONE || fail(p->db, err));
}

static enum answer ask(struct flow_db *base, const char *sql, const struct dataset *shape,
                       row_taker *take, void *context, struct error *err)
{
    struct passage p = {.db = (struct sqlite *)base, .shape = shape};
    bool ok = sqlite3_prepare_v2(p.db->handle, sql, -1, &p.statement, NULL) == SQLITE_OK ||
              fail(p.db, err);
    ok = ok && (!p.statement || fetch_rows(&p, take, context, err));
    enum answer answer = sqlite3_column_count(p.statement) > 0 ? ANSWER_ROWS : ANSWER_NONE;
    sqlite3_finalize(p.statement);
    arena_free(&p.scratch);
    return ok ? answer : ANSWER_FAILED;
}

static int bind(sqlite3_stmt *statement, int number, const struct stored *s)
{
    switch (s->kind) {
    case SQLITE_INTEGER:
        return sqlite3_bind_int64(statement, number, s->integer);
    case SQLITE_FLOAT:
        return sqlite3_bind_double(statement, number, s->real);
    case SQLITE_TEXT:
        return sqlite3_bind_text(statement, number, s->text.data, (int)s->text.size, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, number);
    }
}

static bool insert_row(void *context, const struct value *row, struct error *err)
{
    struct passage *p = context;
    arena_clear(&p->scratch);
    for (size_t i = 0; i < p->shape->field_count; i++) {
        const struct dataset_field *field = &p->shape->fields[i];
        struct stored s;
        if (!(is_hosted(p->db) ? hosted_encode : plain_encode)(row[i], field->type.type,
                                                               &p->scratch, &s, err))
            return error_wrap(err, "column %s", field->name);
        if (bind(p->statement, (int)i + 1, &s) != SQLITE_OK)
            return fail(p->db, err);
    }
    bool ok = sqlite3_step(p->statement) == SQLITE_DONE || fail(p->db, err);
    sqlite3_reset(p->statement);
    return ok;
}

static bool insert(struct flow_db *base, const char *target, struct row_source rows,
                   struct error *err)
{
    struct passage p = {.db = (struct sqlite *)base, .shape = rows.shape};
    struct buf sql = {0};
    buf_format(&sql, "INSERT INTO %s VALUES (?", target);
    for (size_t i = 1; i < rows.shape->field_count; i++)
        buf_add(&sql, SLICE_LITERAL(",?"));
    buf_add_byte(&sql, ')');
    bool ok =
        sqlite3_prepare_v2(p.db->handle, buf_string(&sql), -1, &p.statement, NULL) == SQLITE_OK
            ? source_pour(rows, insert_row, &p, err)
            : fail(p.db, err);
    sqlite3_finalize(p.statement);
    arena_free(&p.scratch);
    buf_free(&sql);
    return ok;
}

static void close_sqlite(struct flow_db *base)
{
    struct sqlite *db = (struct sqlite *)base;
    sqlite3_close(db->handle);
    struct stat facts;
    if (db->made && stat(db->made, &facts) == 0 && facts.st_size == 0)
        (void)unlink(db->made);
    patterns_free(db->calling.patterns);
    arena_free(&db->scratch);
    arena_free(&db->kept);
    free(db->made);
    free(db);
}

static const struct flow_db_driver driver = {ask, insert, sqlite_describe, close_sqlite};

static bool add_hosted(struct sqlite *db)
{
    db->base.host = (struct sql_host){.context = db,
                                      .constant = hosted_constant,
                                      .function = hosted_function,
                                      .aggregate = hosted_aggregate};
    db->calling =
        (struct calling){.arena = &db->scratch, .err = &db->failure, .now = clock_wall() * 1000};
    /* Before 3.42, these filters take texts of different lengths for different, whatever the
     * collation says. */
    if (sqlite3_libversion_number() >= 3038000 && sqlite3_libversion_number() < 3042000)
        sqlite3_test_control(SQLITE_TESTCTRL_OPTIMIZATIONS, db->handle, BLOOM_FILTERS);
    return hosted_add_collation(db) == SQLITE_OK && hosted_add_only(db) == SQLITE_OK &&
           hosted_add_elements(db) == SQLITE_OK;
}

static struct sqlite *connect(const char *path, int flags, enum sql_dialect dialect,
                              const char *setup, struct error *err)
{
    struct sqlite *db = mem_zeroed(1, sizeof *db);
    db->base = (struct flow_db){.driver = &driver, .dialect = dialect};
    /* A name in quotes that no column has would else be taken for text. */
    if (sqlite3_open_v2(path, &db->handle, flags | SQLITE_OPEN_NOMUTEX, NULL) == SQLITE_OK &&
        (*path || sqlite3_db_config(db->handle, SQLITE_DBCONFIG_DQS_DML, 0, NULL) == SQLITE_OK) &&
        sqlite3_busy_timeout(db->handle, LOCK_PATIENCE_MS) == SQLITE_OK &&
        (!is_hosted(db) || add_hosted(db)) &&
        sqlite3_exec(db->handle, setup, NULL, NULL, NULL) == SQLITE_OK)
        return db;
    fail(db, err);
    error_wrap(err, "cannot open %s", *path ? path : "a temporary database");
    close_sqlite(&db->base);
    return NULL;
}

struct flow_db *flow_db_private(enum sql_dialect dialect, struct error *err)
{
    return (struct flow_db *)connect("", SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, dialect,
                                     "PRAGMA cache_size = -32768; BEGIN", err);
}

struct flow_db *flow_db_open_sqlite(const char *path, bool writes, struct error *err)
{
    bool is_missing = access(path, F_OK) != 0;
    if (is_missing && (!writes || !*path)) {
        error_system(err, "cannot open the SQLite file '%s'", path);
        return NULL;
    }
    /* So that no name, such as ":memory:", has a meaning of its own. */
    char *plain = mem_format("%s%s", strchr(path, ':') && *path != '/' ? "./" : "", path);
    struct sqlite *db =
        connect(plain, writes ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY,
                SQL_SQLITE, "BEGIN; SELECT count(*) FROM sqlite_master", err);
    if (db && is_missing)
        db->made = mem_string(plain);
    free(plain);
    return (struct flow_db *)db;
}
