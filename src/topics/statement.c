#include "topics/statement.h"

#include "topics/database.h"

#include <stdarg.h>

/* `parameters` has a letter for each: i is an int, l an int64_t, t a string, b a slice. */
static const struct {
    const char *parameters;
    const char *sql;
} statements[STATEMENT_COUNT] = {
    [BEGIN_READ] = {"", "BEGIN"},
    [BEGIN_WRITE] = {"", "BEGIN IMMEDIATE"},
    [COMMIT] = {"", "COMMIT"},
    [GET_STATE] = {"iib", "SELECT value FROM state WHERE shard = ? AND space = ? AND key = ?"},
    [PUT_STATE] = {"iibb", "INSERT OR REPLACE INTO state VALUES(?, ?, ?, ?)"},
    [DELETE_STATE] = {"iib", "DELETE FROM state WHERE shard = ? AND space = ? AND key = ?"},
    [SCAN_STATE] = {"iib", "SELECT key, value FROM state "
                           "WHERE shard = ? AND space = ? AND key >= ? ORDER BY key"},
    [SCAN_KEY] = {"iib", "SELECT key, value FROM state WHERE shard = ? AND space = ? AND key = ?"},
    [NEXT_SHARD] = {"i", "SELECT shard FROM state WHERE shard > ? ORDER BY shard LIMIT 1"},
    [FORGET_STATE] = {"i", "DELETE FROM state WHERE shard = ?"},
    [FORGET_POSITIONS] = {"i", "DELETE FROM positions WHERE shard = ?"},
    [GET_POSITION] = {"tti", "SELECT next FROM positions "
                             "WHERE stage = ? AND output = ? AND partition = ?"},
    [PUT_POSITION] = {"ttiil", "INSERT OR REPLACE INTO positions VALUES(?, ?, ?, ?, ?)"},
    [GET_MARK] = {"t", "SELECT value FROM marks WHERE name = ?"},
    [PUT_MARK] = {"tb", "INSERT OR REPLACE INTO marks VALUES(?, ?)"},
    [GET_FORMAT] = {"", "PRAGMA user_version"},
    [GET_SIZE] = {"", "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"},
    [FORGET_SPACE] = {"ii", "DELETE FROM state WHERE shard = ? AND space = ?"},
    [GET_BLOCK] = {"l", "SELECT bytes FROM blocks WHERE id = ?"},
    [PUT_BLOCK] = {"b", "INSERT INTO blocks(bytes) VALUES(?)"},
    [DELETE_BLOCKS] = {"ll", "DELETE FROM blocks WHERE id BETWEEN ? AND ?"},
    [LIST_LAYERS] = {"i", "SELECT number, listing, draining FROM layers "
                          "WHERE shard = ? ORDER BY number"},
    [PUT_LAYER] = {"illi", "INSERT OR REPLACE INTO layers VALUES(?, ?, ?, ?)"},
    [DELETE_LAYER] = {"il", "DELETE FROM layers WHERE shard = ? AND number = ?"},
    [NEXT_LAYERED_SHARD] = {"i", "SELECT shard FROM layers WHERE shard > ? ORDER BY shard LIMIT 1"},
};

static int bind_next(sqlite3_stmt *statement, int index, char type, va_list *args)
{
    if (type == 'i')
        return sqlite3_bind_int(statement, index, va_arg(*args, int));
    if (type == 'l')
        return sqlite3_bind_int64(statement, index, va_arg(*args, int64_t));
    if (type == 't')
        return sqlite3_bind_text(statement, index, va_arg(*args, char *), -1, SQLITE_STATIC);
    struct slice blob = va_arg(*args, struct slice);
    return sqlite3_bind_blob64(statement, index, blob.data ? blob.data : "", blob.size,
                               SQLITE_STATIC);
}

int statement_step(struct database *d, enum statement which, struct error *err)
{
    int result = sqlite3_step(d->prepared[which]);
    if (result == SQLITE_ROW)
        return 1;
    if (result != SQLITE_DONE) {
        database_fail(d, err);
        d->failed = true;
    }
    sqlite3_reset(d->prepared[which]);
    return result == SQLITE_DONE ? 0 : -1;
}

int statement_run(struct database *d, struct error *err, int which, ...)
{
    int result = SQLITE_OK;
    if (!d->prepared[which])
        result =
            sqlite3_prepare_v2(d->handle, statements[which].sql, -1, &d->prepared[which], NULL);
    va_list args;
    va_start(args, which);
    const char *types = statements[which].parameters;
    for (int i = 0; result == SQLITE_OK && types[i]; i++)
        result = bind_next(d->prepared[which], i + 1, types[i], &args);
    va_end(args);
    if (result == SQLITE_OK)
        return statement_step(d, which, err);
    database_fail(d, err);
    return -1;
}

struct slice statement_column(const struct database *d, enum statement which, int index)
{
    const char *data = sqlite3_column_blob(d->prepared[which], index);
    size_t size = (size_t)sqlite3_column_bytes(d->prepared[which], index);
    return (struct slice){data ? data : "", size};
}

int64_t statement_number(const struct database *d, enum statement which, int index)
{
    return sqlite3_column_int64(d->prepared[which], index);
}

void statement_end(struct database *d, enum statement which)
{
    sqlite3_reset(d->prepared[which]);
}

int64_t statement_take_number(struct database *d, enum statement which)
{
    int64_t number = statement_number(d, which, 0);
    sqlite3_reset(d->prepared[which]);
    return number;
}

void statement_take_bytes(struct database *d, enum statement which, struct buf *out)
{
    buf_add(out, statement_column(d, which, 0));
    sqlite3_reset(d->prepared[which]);
}
