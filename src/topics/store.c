#include "topics/store.h"

#include "base/file.h"
#include "base/random.h"
#include "topics/wal.h"

#include <errno.h>
#include <sqlite3.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define STORE_FORMAT 1
#define OPENED_MARK "opened"
#define QUOTE(x) #x
#define SET_FORMAT(number) "PRAGMA user_version = " QUOTE(number) ";"

enum {
    /* Others hold locks for long only while they recover the log or close the last handle. */
    BUSY_WAIT_MS = 30000,
    CHECKPOINT_WAIT_MS = 100,
    CHECKPOINT_PAGES = 2000,
    READS_PER_SNAPSHOT = 256,
};

/* The log comes last: only closing would move its content into the file, and that hides errors. */
/* clang-format off */
static const char schema[] =
    "PRAGMA synchronous = OFF;"
    "BEGIN;"
    SET_FORMAT(STORE_FORMAT)
    "CREATE TABLE state(shard INTEGER, space INTEGER, key BLOB, value BLOB NOT NULL,"
    "  PRIMARY KEY(shard, space, key)) WITHOUT ROWID;"
    "CREATE TABLE positions(stage TEXT, output TEXT, partition INTEGER, shard INTEGER NOT NULL,"
    "  next INTEGER NOT NULL, PRIMARY KEY(stage, output, partition)) WITHOUT ROWID;"
    "CREATE TABLE marks(name TEXT PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;"
    "COMMIT;"
    "PRAGMA journal_mode = WAL;";
/* clang-format on */

enum statement {
    BEGIN_READ,
    BEGIN_WRITE,
    COMMIT,
    GET_FORMAT,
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
    [GET_FORMAT] = {"", "PRAGMA user_version"},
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
    sqlite3 *db;
    char *path;
    sqlite3_stmt *prepared[STATEMENT_COUNT];
    struct buf value;
    bool writes, failed;
    int snapshot_reads; /* 0 outside a snapshot */
};

static bool fail(const struct store *s, struct error *err)
{
    int code = sqlite3_errcode(s->db);
    errno = code == SQLITE_FULL ? ENOSPC : sqlite3_system_errno(s->db);
    if (errno != 0 && (code == SQLITE_FULL || code == SQLITE_IOERR || code == SQLITE_CANTOPEN))
        return error_system(err, "%s: %s", s->path, sqlite3_errmsg(s->db));
    return error_set(err, "%s: %s", s->path, sqlite3_errmsg(s->db));
}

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
        fail(s, err);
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
        result = sqlite3_prepare_v2(s->db, statements[which].sql, -1, &s->prepared[which], NULL);
    va_list args;
    va_start(args, which);
    const char *types = statements[which].parameters;
    for (int i = 0; result == SQLITE_OK && types[i]; i++)
        result = bind_next(s->prepared[which], i + 1, types[i], &args);
    va_end(args);
    if (result == SQLITE_OK)
        return step(s, which, err);
    fail(s, err);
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

static bool execute(struct store *s, const char *sql, struct error *err)
{
    return sqlite3_exec(s->db, sql, NULL, NULL, NULL) == SQLITE_OK || fail(s, err);
}

/* SQLite's own checkpoints never wait for readers, so steady reading would let the write-ahead log
 * grow without end. One that a slow reader defeats is tried again after the next commit. */
static int bound_log(void *context, sqlite3 *db, const char *name, int pages)
{
    (void)context;
    if (pages < CHECKPOINT_PAGES)
        return SQLITE_OK;
    sqlite3_busy_timeout(db, CHECKPOINT_WAIT_MS);
    int result = sqlite3_wal_checkpoint_v2(db, name, SQLITE_CHECKPOINT_RESTART, NULL, NULL);
    sqlite3_busy_timeout(db, BUSY_WAIT_MS);
    return result == SQLITE_BUSY ? SQLITE_OK : result;
}

static bool connect_to(struct store *s, const char *name, int flags, struct error *err)
{
    if (sqlite3_open_v2(name, &s->db, flags | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK)
        return fail(s, err);
    sqlite3_busy_timeout(s->db, BUSY_WAIT_MS);
    sqlite3_wal_hook(s->db, bound_log, NULL);
    return true;
}

static void disconnect(struct store *s)
{
    for (int i = 0; i < STATEMENT_COUNT; i++) {
        sqlite3_finalize(s->prepared[i]);
        s->prepared[i] = NULL;
    }
    (void)sqlite3_close(s->db); /* every commit was checked when it was made */
    s->db = NULL;
}

/* Built aside and then renamed, so that a reader never finds half a database. */
static bool create(const char *path, struct error *err)
{
    char *aside = mem_format("%s.draft", path);
    struct store draft = {.path = file_join(aside, "db")};
    struct buf content = {0};
    bool ok = file_remove_tree(aside, err) && file_make_folders(aside, 0700, err) &&
              connect_to(&draft, draft.path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, err) &&
              execute(&draft, schema, err);
    if (sqlite3_close(draft.db) != SQLITE_OK && ok)
        ok = fail(&draft, err);
    ok = ok && file_load(draft.path, SIZE_MAX - 1, &content, err) && file_remove_tree(aside, err) &&
         file_replace(path, buf_slice(&content), err);
    buf_free(&content);
    free(draft.path);
    free(aside);
    return ok;
}

static bool check_format(struct store *s, struct error *err)
{
    if (run(s, err, GET_FORMAT) < 0)
        return false;
    long long format = take_number(s, GET_FORMAT);
    if (format > STORE_FORMAT)
        return error_set(err, "%s has format %lld, but this etlctl reads up to %d; upgrade etlctl",
                         s->path, format, STORE_FORMAT);
    return format > 0 ||
           error_set(err, "%s is damaged, or is not etlctl's; restore it from a backup", s->path);
}

/* The first to open a database makes an index of its log, in a file. On a full disk a reader does
 * with one in memory, so that `status` can still say what is wrong. */
static bool connect_to_read(struct store *s, struct error *err)
{
    if (connect_to(s, s->path, SQLITE_OPEN_READONLY, err) && check_format(s, err))
        return true;
    if (sqlite3_extended_errcode(s->db) != SQLITE_IOERR_SHMSIZE)
        return false;
    disconnect(s);
    struct buf uri = {0};
    buf_format(&uri, "file:");
    for (const char *c = s->path; *c; c++)
        buf_format(&uri, "%%%02x", (unsigned char)*c);
    buf_format(&uri, "?readonly_shm=1");
    bool ok = connect_to(s, buf_string(&uri), SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, err) &&
              check_format(s, err);
    buf_free(&uri);
    return ok;
}

static bool open_database(struct store *s, enum store_mode mode, struct error *err)
{
    if (access(s->path, F_OK) != 0) {
        if (mode == STORE_READ || errno != ENOENT)
            return error_system(err, "cannot open %s", s->path);
        if (!create(s->path, err))
            return false;
    }
    static const char *const settings[] = {
        [STORE_READ] = "PRAGMA cache_size = -8192",
        [STORE_DURABLE] = "PRAGMA synchronous = FULL",
        [STORE_COPY] = "PRAGMA synchronous = NORMAL",
    };
    /* Debian's SQLite overwrites deleted content unless told not to. */
    static const char writing[] = "PRAGMA secure_delete = 0; PRAGMA cache_size = -16384;"
                                  "PRAGMA journal_size_limit = 16777216";
    bool reading = mode == STORE_READ;
    return (reading ? connect_to_read(s, err)
                    : connect_to(s, s->path, SQLITE_OPEN_READWRITE, err) && check_format(s, err)) &&
           execute(s, settings[mode], err) &&
           (reading ? wal_sync_recovered(s->path, err)
                    : execute(s, writing, err) && wal_sync_inherited(s->path, err));
}

char *store_folder(const struct storage *storage, const char *stage)
{
    return mem_format("%s/stages/%s", storage->state_dir, stage);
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
    struct store *s = mem_zeroed(1, sizeof *s);
    char *folder = store_folder(storage, stage);
    s->path = file_join(folder, "stage.db");
    free(folder);
    if (open_database(s, mode, err) && (mode == STORE_READ || bury_unpublished_commit(s, err))) {
        s->writes = mode != STORE_READ;
        return s;
    }
    store_close(s);
    return NULL;
}

struct store *store_open_scratch(struct error *err)
{
    struct store *s = mem_zeroed(1, sizeof *s);
    s->path = mem_string("a temporary database (see TMPDIR)");
    if (connect_to(s, "", SQLITE_OPEN_READWRITE, err) && execute(s, schema, err))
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
        (sqlite3_get_autocommit(s->db) || execute(s, "ROLLBACK", &unused)))
        (void)bury_unpublished_commit(s, &unused);
    disconnect(s);
    buf_free(&s->value);
    free(s->path);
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
    if (sqlite3_get_autocommit(s->db)) {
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
