#include "topics/database.h"

#include "base/file.h"
#include "topics/wal.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define QUOTE(x) #x
#define SET_FORMAT(number) "PRAGMA user_version = " QUOTE(number) ";"

enum {
    /* Others hold locks for long only while they recover the log or close the last handle. */
    BUSY_WAIT_MS = 30000,
    CHECKPOINT_WAIT_MS = 100,
    CHECKPOINT_PAGES = 2000,
};

/* The log comes last: only closing would move its content into the file, and that hides errors. */
/* clang-format off */
static const char schema[] =
    "PRAGMA synchronous = OFF;"
    "PRAGMA journal_mode = MEMORY;"
    "BEGIN;"
    SET_FORMAT(1)
    "CREATE TABLE state(shard INTEGER, space INTEGER, key BLOB, value BLOB NOT NULL,"
    "  PRIMARY KEY(shard, space, key)) WITHOUT ROWID;"
    "CREATE TABLE positions(stage TEXT, output TEXT, partition INTEGER, shard INTEGER NOT NULL,"
    "  next INTEGER NOT NULL, PRIMARY KEY(stage, output, partition)) WITHOUT ROWID;"
    "CREATE TABLE marks(name TEXT PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;"
    "COMMIT;"
    "PRAGMA journal_mode = WAL;";

/* A block's id is never used again, so whoever has read a block may keep it. */
static const char layered_schema[] =
    SET_FORMAT(LAYERED_FORMAT)
    "CREATE TABLE blocks(id INTEGER PRIMARY KEY AUTOINCREMENT, bytes BLOB NOT NULL);"
    "CREATE TABLE layers(shard INTEGER, number INTEGER, listing INTEGER NOT NULL,"
    "  draining INTEGER NOT NULL, PRIMARY KEY(shard, number)) WITHOUT ROWID;";
/* clang-format on */

bool database_fail(const struct database *d, struct error *err)
{
    int code = sqlite3_errcode(d->handle);
    errno = code == SQLITE_FULL ? ENOSPC : sqlite3_system_errno(d->handle);
    if (errno == 0 || (code != SQLITE_FULL && code != SQLITE_IOERR && code != SQLITE_CANTOPEN))
        return error_set(err, "%s: %s", d->path, sqlite3_errmsg(d->handle));
    error_system(err, "%s: %s", d->path, sqlite3_errmsg(d->handle));
    /* Callers take ENOENT to mean that there is no database, but here it is of another file. */
    if (err->code == ENOENT)
        err->code = EIO;
    return false;
}

bool database_execute(struct database *d, const char *sql, struct error *err)
{
    return sqlite3_exec(d->handle, sql, NULL, NULL, NULL) == SQLITE_OK || database_fail(d, err);
}

bool database_add_layers(struct database *d, struct error *err)
{
    return database_execute(d, layered_schema, err);
}

static void disconnect(struct database *d)
{
    (void)sqlite3_close(d->handle); /* every commit was checked when it was made */
    d->handle = NULL;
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

static bool connect_to(struct database *d, const char *name, int flags, struct error *err)
{
    if (sqlite3_open_v2(name, &d->handle, flags | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK)
        return database_fail(d, err);
    sqlite3_busy_timeout(d->handle, BUSY_WAIT_MS);
    sqlite3_wal_hook(d->handle, bound_log, NULL);
    return true;
}

/* Built aside and then renamed, so that a reader never finds half a database. */
static bool create(const char *path, struct error *err)
{
    char *aside = mem_format("%s.draft", path);
    struct database draft = {.path = file_join(aside, "db")};
    struct buf content = {0};
    char *folder = file_folder(path);
    bool ok = file_make_folders(folder, 0700, err) && file_remove_tree(aside, err) &&
              (mkdir(aside, 0700) == 0 || error_system(err, "cannot make the folder %s", aside)) &&
              connect_to(&draft, draft.path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, err) &&
              database_execute(&draft, schema, err);
    if (sqlite3_close(draft.handle) != SQLITE_OK && ok)
        ok = database_fail(&draft, err);
    ok = ok && file_load(draft.path, SIZE_MAX - 1, &content, err) && file_remove_tree(aside, err) &&
         file_replace(path, buf_slice(&content), err);
    buf_free(&content);
    free(draft.path);
    free(folder);
    free(aside);
    return ok;
}

static int note_format(void *context, int count, char **values, char **names)
{
    (void)count, (void)names;
    *(long long *)context = strtoll(values[0], NULL, 10);
    return 0;
}

static bool check_format(struct database *d, struct error *err)
{
    long long format = 0;
    if (sqlite3_exec(d->handle, "PRAGMA user_version", note_format, &format, NULL) != SQLITE_OK)
        return database_fail(d, err);
    if (format > LAYERED_FORMAT)
        return error_set(err, "%s has format %lld, but this etlctl reads up to %d; upgrade etlctl",
                         d->path, format, LAYERED_FORMAT);
    return format > 0 ||
           error_set(err, "%s is damaged, or is not etlctl's; restore it from a backup", d->path);
}

/* The first to open a database makes an index of its log, in a file. On a full disk a reader does
 * with one in memory, so that `status` can still say what is wrong. */
static bool connect_to_read(struct database *d, struct error *err)
{
    if (connect_to(d, d->path, SQLITE_OPEN_READONLY, err) && check_format(d, err))
        return true;
    if (sqlite3_extended_errcode(d->handle) != SQLITE_IOERR_SHMSIZE)
        return false;
    disconnect(d);
    struct buf uri = {0};
    buf_format(&uri, "file:");
    for (const char *c = d->path; *c; c++)
        buf_format(&uri, "%%%02x", (unsigned char)*c);
    buf_format(&uri, "?readonly_shm=1");
    bool ok = connect_to(d, buf_string(&uri), SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, err) &&
              check_format(d, err);
    buf_free(&uri);
    return ok;
}

bool database_open(struct database *d, enum store_mode mode, struct error *err)
{
    if (access(d->path, F_OK) != 0) {
        if (mode == STORE_READ || errno != ENOENT)
            return error_system(err, "cannot open %s", d->path);
        if (!create(d->path, err))
            return false;
    }
    static const char *const settings[] = {
        [STORE_READ] = "PRAGMA cache_size = -2048",
        [STORE_DURABLE] = "PRAGMA synchronous = FULL",
        [STORE_COPY] = "PRAGMA synchronous = NORMAL",
        [STORE_RESET] = "PRAGMA synchronous = FULL",
    };
    /* Debian's SQLite overwrites deleted content unless told not to. */
    static const char writing[] = "PRAGMA secure_delete = 0; PRAGMA cache_size = -1024;"
                                  "PRAGMA journal_size_limit = 16777216";
    bool reading = mode == STORE_READ;
    return (reading ? connect_to_read(d, err)
                    : connect_to(d, d->path, SQLITE_OPEN_READWRITE, err) && check_format(d, err)) &&
           database_execute(d, settings[mode], err) &&
           (reading ? wal_sync_recovered(d->path, err)
                    : database_execute(d, writing, err) && wal_sync_inherited(d->path, err));
}

bool database_open_scratch(struct database *d, struct error *err)
{
    d->path = mem_string("a temporary database (see TMPDIR)");
    return connect_to(d, "", SQLITE_OPEN_READWRITE, err) && database_execute(d, schema, err);
}

void database_close(struct database *d)
{
    for (int i = 0; i < STATEMENT_COUNT; i++)
        sqlite3_finalize(d->prepared[i]);
    disconnect(d);
    free(d->path);
}
