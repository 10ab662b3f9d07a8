#include "topics/store.h"

#include "base/file.h"
#include "base/random.h"
#include "topics/database.h"
#include "topics/layers/layers.h"

#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define OPENED_MARK "opened"

enum {
    READS_PER_SNAPSHOT = 256,
    /* A move to layers logs the new blocks and the emptied rows, and then grows the file. One more
     * share is left for other stages. */
    ROOM_TO_MOVE = 4,
};

struct store {
    struct database db;
    struct layers layers;
    struct buf value;
    bool writes;
    bool layered;       /* the database has been seen to keep SPACE_KEYS in layers */
    bool asked;         /* whether it does, in this transaction */
    bool cramped;       /* the disk has no room for the move, in this transaction */
    int snapshot_reads; /* 0 outside a snapshot */
};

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

static struct store *new_store(void)
{
    struct store *s = mem_zeroed(1, sizeof *s);
    s->layers.shelf.db = &s->db;
    return s;
}

struct store *store_open(const struct storage *storage, const char *stage, enum store_mode mode,
                         struct error *err)
{
    if ((mode == STORE_DURABLE || mode == STORE_COPY) &&
        !(check_no_reset(storage, NULL, err) && check_no_reset(storage, stage, err)))
        return NULL;
    struct store *s = new_store();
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
    struct store *s = new_store();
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

static bool in_transaction(const struct store *s)
{
    return !sqlite3_get_autocommit(s->db.handle);
}

void store_close(struct store *s)
{
    if (!s)
        return;
    /* A commit whose sync failed is still in the page cache, where a reader could recover it and
     * take it for durable. If this fails too, the next writer sees to it. */
    struct error unused;
    if (s->writes && s->db.failed &&
        (!in_transaction(s) || database_execute(&s->db, "ROLLBACK", &unused)))
        (void)bury_unpublished_commit(s, &unused);
    layers_free(&s->layers);
    database_close(&s->db);
    buf_free(&s->value);
    free(s);
}

void store_shrink(struct store *s)
{
    if (!s)
        return;
    store_refresh(s);
    layers_free(&s->layers);
    buf_free(&s->value);
    sqlite3_db_release_memory(s->db.handle);
}

static bool begin(struct store *s, enum statement how, struct error *err)
{
    store_refresh(s);
    layers_outdate(&s->layers);
    s->asked = s->cramped = false;
    return statement_run(&s->db, err, how) == 0;
}

/* Within a transaction: 1 if the space is kept in layers, 0 if in the table, -1 on failure. */
static int is_layered(struct store *s, enum space space, struct error *err)
{
    if (space != SPACE_KEYS)
        return 0;
    if (!s->layered && !s->asked) {
        if (statement_run(&s->db, err, GET_FORMAT) < 0)
            return -1;
        s->layered = statement_take_number(&s->db, GET_FORMAT) >= LAYERED_FORMAT;
        s->asked = true;
    }
    return s->layered;
}

bool store_begin(struct store *s, struct error *err)
{
    return begin(s, BEGIN_WRITE, err);
}

bool store_commit(struct store *s, struct error *err)
{
    return layers_flush(&s->layers, err) && statement_run(&s->db, err, COMMIT) == 0;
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
    int layered = is_layered(s, SPACE_KEYS, err);
    return layered >= 0 && (!layered || layers_forget(&s->layers, shard, err)) &&
           statement_run(&s->db, err, FORGET_STATE, shard) == 0 &&
           statement_run(&s->db, err, FORGET_POSITIONS, shard) == 0;
}

bool store_clear(struct store *s, struct error *err)
{
    int layered = store_begin(s, err) ? is_layered(s, SPACE_KEYS, err) : -1;
    return layered >= 0 &&
           (!layered || database_execute(&s->db, "DELETE FROM layers; DELETE FROM blocks", err)) &&
           database_execute(&s->db,
                            "DELETE FROM state; DELETE FROM positions;"
                            "DELETE FROM marks WHERE name = '" OPENED_MARK "'; COMMIT; VACUUM",
                            err);
}

bool store_freeze(struct store *s, struct error *err)
{
    bool ok = begin(s, BEGIN_READ, err);
    s->snapshot_reads = 1;
    return ok;
}

bool store_get(struct store *s, struct state_change *entry, struct error *err)
{
    if (s->snapshot_reads == READS_PER_SNAPSHOT)
        store_refresh(s);
    if (!in_transaction(s)) {
        if (!store_freeze(s, err))
            return false;
    } else if (s->snapshot_reads > 0) {
        s->snapshot_reads++;
    }
    int layered = is_layered(s, entry->space, err);
    if (layered != 0)
        return layered > 0 && layers_get(&s->layers, entry, err);
    int found = statement_run(&s->db, err, GET_STATE, entry->shard, (int)entry->space, entry->key);
    s->value.size = 0;
    if (found > 0)
        statement_take_bytes(&s->db, GET_STATE, &s->value);
    entry->value = found > 0 ? buf_slice(&s->value) : SLICE_NONE;
    return found >= 0;
}

void store_refresh(struct store *s)
{
    struct error unused;
    shelf_rest(&s->layers.shelf);
    if (s->snapshot_reads > 0)
        (void)statement_run(&s->db, &unused, COMMIT); /* ending a read writes nothing */
    s->snapshot_reads = 0;
}

struct scan {
    enum statement which;
    struct selection from;
    state_visitor *visit;
    void *context;
};

static bool scan_is_layered(const struct store *s, struct scan scan)
{
    return s->layered && scan.from.space == SPACE_KEYS;
}

/* These three give 1 if the visitor ended the scan, 0 if the keys ran out, -1 on failure. */
static int scan_table(struct store *s, int shard, struct scan scan, struct error *err)
{
    struct database *db = &s->db;
    int row = statement_run(db, err, scan.which, shard, (int)scan.from.space, scan.from.key);
    while (row > 0 && scan.visit(scan.context, statement_column(db, scan.which, 0),
                                 statement_column(db, scan.which, 1)))
        row = statement_step(db, scan.which, err);
    statement_end(db, scan.which);
    return row;
}

static int scan_shard(struct store *s, int shard, struct scan scan, struct error *err)
{
    if (!scan_is_layered(s, scan))
        return scan_table(s, shard, scan, err);
    if (scan.which == SCAN_STATE)
        return layers_scan(&s->layers, shard, scan.from.key, scan.visit, scan.context, err);
    struct state_change entry = {shard, SPACE_KEYS, scan.from.key, SLICE_NONE};
    if (!layers_get(&s->layers, &entry, err))
        return -1;
    return entry.value.data && !scan.visit(scan.context, entry.key, entry.value);
}

static int scan_every_shard(struct store *s, struct scan scan, struct error *err)
{
    enum statement next = scan_is_layered(s, scan) ? NEXT_LAYERED_SHARD : NEXT_SHARD;
    for (int shard = STORE_EVERY_SHARD;;) {
        int found = statement_run(&s->db, err, next, shard);
        if (found <= 0)
            return found;
        shard = (int)statement_take_number(&s->db, next);
        int ended = scan_shard(s, shard, scan, err);
        if (ended != 0)
            return ended;
    }
}

static bool scan_shards(struct store *s, int shard, struct scan scan, struct error *err)
{
    bool own_snapshot = !in_transaction(s);
    int result = !own_snapshot || store_freeze(s, err) ? is_layered(s, scan.from.space, err) : -1;
    if (result > 0 && !layers_flush(&s->layers, err))
        result = -1;
    if (result >= 0)
        result = shard == STORE_EVERY_SHARD ? scan_every_shard(s, scan, err)
                                            : scan_shard(s, shard, scan, err);
    if (own_snapshot)
        store_refresh(s);
    return result >= 0;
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

static bool move_shard_to_layers(struct store *s, int shard, struct error *err)
{
    struct database *db = &s->db;
    int row = statement_run(db, err, SCAN_STATE, shard, (int)SPACE_KEYS, SLICE_NONE);
    while (row > 0) {
        struct state_change entry = {shard, SPACE_KEYS, statement_column(db, SCAN_STATE, 0),
                                     statement_column(db, SCAN_STATE, 1)};
        row = layers_put(&s->layers, &entry, err) ? statement_step(db, SCAN_STATE, err) : -1;
    }
    statement_end(db, SCAN_STATE);
    return row == 0 && statement_run(db, err, FORGET_SPACE, shard, (int)SPACE_KEYS) == 0;
}

/* It is part of the caller's transaction, so it happens whole or not at all. */
static bool move_to_layers(struct store *s, struct error *err)
{
    if (!database_add_layers(&s->db, err))
        return false;
    s->layered = true;
    for (int shard = STORE_EVERY_SHARD;;) {
        int found = statement_run(&s->db, err, NEXT_SHARD, shard);
        if (found <= 0)
            return found == 0;
        shard = (int)statement_take_number(&s->db, NEXT_SHARD);
        if (!move_shard_to_layers(s, shard, err))
            return false;
    }
}

/* A move that failed would leave its log filling the disk, and rows work too, if more slowly. */
static bool move_if_room(struct store *s, struct error *err)
{
    if (statement_run(&s->db, err, GET_SIZE) < 0)
        return false;
    uint64_t needed = (uint64_t)statement_take_number(&s->db, GET_SIZE) * ROOM_TO_MOVE;
    struct statvfs disk;
    s->cramped = statvfs(s->db.path, &disk) == 0 && disk.f_blocks > 0 &&
                 (uint64_t)disk.f_bavail * disk.f_frsize < needed;
    return s->cramped || move_to_layers(s, err);
}

static bool put(struct store *s, const struct state_change *entry, struct error *err)
{
    if (entry->space == SPACE_KEYS) {
        int layered = is_layered(s, SPACE_KEYS, err);
        if (layered < 0 || !(layered || s->cramped || move_if_room(s, err)))
            return false;
        if (s->layered)
            return layers_put(&s->layers, entry, err);
    }
    return statement_run(&s->db, err, entry->value.data ? PUT_STATE : DELETE_STATE, entry->shard,
                         (int)entry->space, entry->key, entry->value) == 0;
}

bool store_put(struct store *s, const struct state_change *entry, struct error *err)
{
    if (in_transaction(s) && s->snapshot_reads == 0)
        return put(s, entry, err);
    return store_begin(s, err) && put(s, entry, err) && store_commit(s, err);
}

bool store_get_position(struct store *s, const struct topic *input, int partition, int64_t *offset,
                        struct error *err)
{
    int found = statement_run(&s->db, err, GET_POSITION, input->stage, input->output, partition);
    *offset = found > 0 ? statement_take_number(&s->db, GET_POSITION) : -1;
    return found >= 0;
}

bool store_put_position(struct store *s, int shard, const struct topic *input, int partition,
                        int64_t offset, struct error *err)
{
    return statement_run(&s->db, err, PUT_POSITION, input->stage, input->output, partition, shard,
                         offset) == 0;
}

bool store_get_mark(struct store *s, const char *name, struct buf *value, struct error *err)
{
    int found = statement_run(&s->db, err, GET_MARK, name);
    value->size = 0;
    if (found > 0)
        statement_take_bytes(&s->db, GET_MARK, value);
    return found >= 0;
}

bool store_put_mark(struct store *s, const char *name, struct slice value, struct error *err)
{
    return statement_run(&s->db, err, PUT_MARK, name, value) == 0;
}
