#include "topics/store.h"

#include "base/file.h"
#include "base/random.h"
#include "topics/database.h"

#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#define OPENED_MARK "opened"

enum {
    READS_PER_SNAPSHOT = 256,
};

enum statement {
    BEGIN_READ,
    BEGIN_WRITE,
    COMMIT,
    GET_STATE,
    PUT_STATE,
    DELETE_STATE,
    SCAN_STATE,
    SCAN_KEY,
    NEXT_SHARD,
    FORGET_STATE,
    FORGET_POSITIONS,
    GET_POSITION,
    PUT_POSITION,
    GET_MARK,
    PUT_MARK,
    STATEMENT_COUNT,
};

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
};

struct store {
    struct database db;
    sqlite3_stmt *prepared[STATEMENT_COUNT];
    struct buf value;
    bool writes, failed;
    int snapshot_reads; /* 0 outside a snapshot */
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

/* 1 with a row, after which the caller steps again or resets; 0 with none; -1 on failure. */
static int step(struct store *s, enum statement which, struct error *err)
{
    int result = sqlite3_step(s->prepared[which]);
    if (result == SQLITE_ROW)
        return 1;
    if (result != SQLITE_DONE) {
        database_fail(&s->db, err);
        s->failed = true;
    }
    sqlite3_reset(s->prepared[which]);
    return result == SQLITE_DONE ? 0 : -1;
}

/* Binds the statement's parameters and takes its first step. */
static int run(struct store *s, struct error *err, int which, ...)
{
    int result = SQLITE_OK;
    if (!s->prepared[which])
        result =
            sqlite3_prepare_v2(s->db.handle, statements[which].sql, -1, &s->prepared[which], NULL);
    va_list args;
    va_start(args, which);
    const char *types = statements[which].parameters;
    for (int i = 0; result == SQLITE_OK && types[i]; i++)
        result = bind_next(s->prepared[which], i + 1, types[i], &args);
    va_end(args);
    if (result == SQLITE_OK)
        return step(s, which, err);
    database_fail(&s->db, err);
    return -1;
}

static struct slice column(const struct store *s, enum statement which, int index)
{
    const char *data = sqlite3_column_blob(s->prepared[which], index);
    size_t size = (size_t)sqlite3_column_bytes(s->prepared[which], index);
    return (struct slice){data ? data : "", size};
}

static int64_t take_number(struct store *s, enum statement which)
{
    int64_t number = sqlite3_column_int64(s->prepared[which], 0);
    sqlite3_reset(s->prepared[which]);
    return number;
}

static void take_bytes(struct store *s, enum statement which, struct buf *out)
{
    buf_add(out, column(s, which, 0));
    sqlite3_reset(s->prepared[which]);
}

char *store_folder(const struct storage *storage, const char *stage)
{
    return mem_format("%s/stages/%s", storage->state_dir, stage);
}

char *store_reset_mark(const struct storage *storage, const char *stage)
{
    char *folder = stage ? store_folder(storage, stage) : mem_string(storage->state_dir);
    char *mark = file_join(folder, STORE_RESET_MARK);
    free(folder);
    return mark;
}

static bool check_no_reset(const struct storage *storage, const char *stage, struct error *err)
{
    char *mark = store_reset_mark(storage, stage);
    bool ok = access(mark, F_OK) != 0;
    free(mark);
    return ok || error_set(err, "a reset of %s was interrupted; 'etlctl reset' it again",
                           stage ? "the stage" : "the whole topology");
}

/* A writer that is killed as it commits can leave the commit whole in SQLite's log, but missing
 * from the index that other processes keep alive. It would come back when the index is next
 * rebuilt, after this writer has acted as if it never was. Any write takes its place in the log. */
static bool bury_unpublished_commit(struct store *s, struct error *err)
{
    uint64_t unlike_the_last = random_u64();
    return store_put_mark(s, OPENED_MARK,
                          (struct slice){(const char *)&unlike_the_last, sizeof unlike_the_last},
                          err);
}

struct store *store_open(const struct storage *storage, const char *stage, enum store_mode mode,
                         struct error *err)
{
    if ((mode == STORE_DURABLE || mode == STORE_COPY) &&
        !(check_no_reset(storage, NULL, err) && check_no_reset(storage, stage, err)))
        return NULL;
    struct store *s = mem_zeroed(1, sizeof *s);
    char *folder = store_folder(storage, stage);
    s->db.path = file_join(folder, STORE_FILE);
    free(folder);
    if (database_open(&s->db, mode, err) &&
        (mode == STORE_READ || bury_unpublished_commit(s, err))) {
        s->writes = mode != STORE_READ;
        return s;
    }
    store_close(s);
    return NULL;
}

struct store *store_open_scratch(struct error *err)
{
    struct store *s = mem_zeroed(1, sizeof *s);
    if (database_open_scratch(&s->db, err))
        return s;
    store_close(s);
    return NULL;
}

bool store_was_used(struct store *s, bool *used, struct error *err)
{
    bool ok = store_get_mark(s, OPENED_MARK, &s->value, err);
    *used = s->value.size > 0;
    return ok;
}

void store_close(struct store *s)
{
    if (!s)
        return;
    /* A commit whose sync failed is still in the page cache, where a reader could recover it and
     * take it for durable. If this fails too, the next writer sees to it. */
    struct error unused;
    if (s->writes && s->failed &&
        (sqlite3_get_autocommit(s->db.handle) || database_execute(&s->db, "ROLLBACK", &unused)))
        (void)bury_unpublished_commit(s, &unused);
    for (int i = 0; i < STATEMENT_COUNT; i++)
        sqlite3_finalize(s->prepared[i]);
    database_close(&s->db);
    buf_free(&s->value);
    free(s);
}

bool store_begin(struct store *s, struct error *err)
{
    store_refresh(s);
    return run(s, err, BEGIN_WRITE) == 0;
}

bool store_commit(struct store *s, struct error *err)
{
    return run(s, err, COMMIT) == 0;
}

bool store_apply(struct store *s, const struct stage_plan *plan, const struct changes *changes,
                 struct error *err)
{
    size_t count = 0;
    struct state_change *list = changes_sorted(changes, &count);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = store_put(s, &list[i], err);
    free(list);
    for (size_t i = 0; ok && i < changes->position_count; i++) {
        const struct position *p = &changes->positions[i];
        ok = store_put_position(s, p->shard, &plan->inputs[p->input], p->partition, p->offset, err);
    }
    return ok;
}

bool store_forget_shard(struct store *s, int shard, struct error *err)
{
    return run(s, err, FORGET_STATE, shard) == 0 && run(s, err, FORGET_POSITIONS, shard) == 0;
}

bool store_clear(struct store *s, struct error *err)
{
    return database_execute(&s->db,
                            "BEGIN IMMEDIATE; DELETE FROM state; DELETE FROM positions;"
                            "DELETE FROM marks WHERE name = '" OPENED_MARK "'; COMMIT; VACUUM",
                            err);
}

bool store_freeze(struct store *s, struct error *err)
{
    store_refresh(s);
    s->snapshot_reads = 1;
    return run(s, err, BEGIN_READ) == 0;
}

bool store_get(struct store *s, struct state_change *entry, struct error *err)
{
    if (s->snapshot_reads == READS_PER_SNAPSHOT)
        store_refresh(s);
    if (sqlite3_get_autocommit(s->db.handle)) {
        if (!store_freeze(s, err))
            return false;
    } else if (s->snapshot_reads > 0) {
        s->snapshot_reads++;
    }
    int found = run(s, err, GET_STATE, entry->shard, (int)entry->space, entry->key);
    s->value.size = 0;
    if (found > 0)
        take_bytes(s, GET_STATE, &s->value);
    entry->value = found > 0 ? buf_slice(&s->value) : SLICE_NONE;
    return found >= 0;
}

void store_refresh(struct store *s)
{
    struct error unused;
    if (s->snapshot_reads > 0)
        (void)run(s, &unused, COMMIT); /* ending a read writes nothing */
    s->snapshot_reads = 0;
}

bool store_put(struct store *s, const struct state_change *entry, struct error *err)
{
    if (!entry->value.data)
        return run(s, err, DELETE_STATE, entry->shard, (int)entry->space, entry->key) == 0;
    return run(s, err, PUT_STATE, entry->shard, (int)entry->space, entry->key, entry->value) == 0;
}

struct scan {
    enum statement which;
    struct selection from;
    state_visitor *visit;
    void *context;
};

/* 1 if the visitor ended the scan, 0 if the keys ran out, -1 on failure. */
static int scan_shard(struct store *s, int shard, struct scan scan, struct error *err)
{
    int row = run(s, err, scan.which, shard, (int)scan.from.space, scan.from.key);
    while (row > 0 && scan.visit(scan.context, column(s, scan.which, 0), column(s, scan.which, 1)))
        row = step(s, scan.which, err);
    sqlite3_reset(s->prepared[scan.which]);
    return row;
}

static bool scan_shards(struct store *s, int shard, struct scan scan, struct error *err)
{
    if (shard != STORE_EVERY_SHARD)
        return scan_shard(s, shard, scan, err) >= 0;
    for (;;) {
        int found = run(s, err, NEXT_SHARD, shard);
        if (found <= 0)
            return found == 0;
        shard = (int)take_number(s, NEXT_SHARD);
        int ended = scan_shard(s, shard, scan, err);
        if (ended != 0)
            return ended > 0;
    }
}

bool store_scan(struct store *s, int shard, enum space space, struct slice first,
                state_visitor *visit, void *context, struct error *err)
{
    return scan_shards(s, shard, (struct scan){SCAN_STATE, {space, first}, visit, context}, err);
}

bool store_select(struct store *s, int shard, struct selection wanted, state_visitor *visit,
                  void *context, struct error *err)
{
    struct scan scan = {wanted.key.data ? SCAN_KEY : SCAN_STATE, wanted, visit, context};
    return scan_shards(s, shard, scan, err);
}

bool store_get_position(struct store *s, const struct topic *input, int partition, int64_t *offset,
                        struct error *err)
{
    int found = run(s, err, GET_POSITION, input->stage, input->output, partition);
    *offset = found > 0 ? take_number(s, GET_POSITION) : -1;
    return found >= 0;
}

bool store_put_position(struct store *s, int shard, const struct topic *input, int partition,
                        int64_t offset, struct error *err)
{
    return run(s, err, PUT_POSITION, input->stage, input->output, partition, shard, offset) == 0;
}

bool store_get_mark(struct store *s, const char *name, struct buf *value, struct error *err)
{
    int found = run(s, err, GET_MARK, name);
    value->size = 0;
    if (found > 0)
        take_bytes(s, GET_MARK, value);
    return found >= 0;
}

bool store_put_mark(struct store *s, const char *name, struct slice value, struct error *err)
{
    return run(s, err, PUT_MARK, name, value) == 0;
}
