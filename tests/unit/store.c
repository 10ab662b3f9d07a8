/* A store's keys against a plain array, through enough commits for merges to overlap. */
#include "topics/store.h"

#include "base/file.h"
#include "base/pack.h"
#include "topics/layers/guide.h"
#include "unit.h"

#include <sqlite3.h>
#include <stdlib.h>

enum {
    SHARDS = 2,
    KEYS = 12000,
    LONG_VALUE = 9000,
};

/* Unlike ck_assert(), it costs nothing when it holds. */
#define MUST(condition)                                                                            \
    do {                                                                                           \
        if (!(condition))                                                                          \
            ck_abort_msg("%s: %s", #condition, m->err.text);                                       \
    } while (0)

struct model {
    struct storage storage;
    struct store *writer, *reader;
    uint32_t versions[SHARDS][KEYS]; /* 0 for a key that has no value */
    uint32_t clock;
    uint64_t seed;
    struct buf key, value;
    int shard, next; /* of a scan */
    struct error err;
};

static struct slice key_of(struct model *m, int number)
{
    m->key.size = 0;
    if (number > 0)
        buf_format(&m->key, "key %06d%.*s", number, number % 5, "....");
    return buf_slice(&m->key);
}

static struct slice value_of(struct model *m, uint32_t version)
{
    m->value.size = 0;
    size_t size = version % 997 == 0 ? LONG_VALUE : version % 101 * 8;
    while (m->value.size < size)
        pack_u64(&m->value, version);
    return version ? buf_slice(&m->value) : SLICE_NONE;
}

static void open_stores(struct model *m)
{
    store_close(m->reader);
    store_close(m->writer);
    MUST(m->writer = store_open(&m->storage, "stage", STORE_COPY, &m->err));
    MUST(m->reader = store_open(&m->storage, "stage", STORE_READ, &m->err));
}

static struct model *model_open(uint64_t seed)
{
    struct model *m = mem_zeroed(1, sizeof *m);
    char *folder = mem_format("%s/etl-store-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    MUST(m->storage.state_dir = mkdtemp(folder));
    m->seed = seed;
    open_stores(m);
    return m;
}

static void model_close(struct model *m)
{
    store_close(m->reader);
    store_close(m->writer);
    MUST(file_remove_tree(m->storage.state_dir, &m->err));
    free((char *)m->storage.state_dir);
    buf_free(&m->key);
    buf_free(&m->value);
    free(m);
}

/* Runs SQL behind the stores' backs, and gives the number that it selects. */
static int64_t ask(struct model *m, const char *sql)
{
    char *path = mem_format("%s/stages/stage/" STORE_FILE, m->storage.state_dir);
    sqlite3 *db = NULL;
    sqlite3_stmt *statement = NULL;
    MUST(sqlite3_open(path, &db) == SQLITE_OK);
    MUST(sqlite3_prepare_v2(db, sql, -1, &statement, NULL) == SQLITE_OK);
    int result = sqlite3_step(statement);
    MUST(result == SQLITE_ROW || result == SQLITE_DONE);
    int64_t number = sqlite3_column_int64(statement, 0);
    sqlite3_finalize(statement);
    sqlite3_close(db);
    free(path);
    return number;
}

static void put(struct model *m, int shard, int number, bool deletes)
{
    uint32_t version = m->versions[shard][number] = deletes ? 0 : ++m->clock;
    struct state_change change = {shard, SPACE_KEYS, key_of(m, number), value_of(m, version)};
    MUST(store_put(m->writer, &change, &m->err));
}

static void check_key(struct model *m, struct store *store, int shard, int number)
{
    struct state_change entry = {shard, SPACE_KEYS, key_of(m, number), SLICE_NONE};
    MUST(store_get(store, &entry, &m->err));
    struct slice expected = value_of(m, m->versions[shard][number]);
    MUST(!entry.value.data == !expected.data && slice_equal(entry.value, expected));
}

static void skip_absent(struct model *m)
{
    while (m->next < KEYS && m->versions[m->shard][m->next] == 0)
        m->next++;
}

static bool check_entry(void *context, struct slice key, struct slice value)
{
    struct model *m = context;
    MUST(m->next < KEYS && slice_equal(key, key_of(m, m->next)));
    MUST(slice_equal(value, value_of(m, m->versions[m->shard][m->next++])));
    skip_absent(m);
    return true;
}

static void check_scan(struct model *m, int shard, int from)
{
    char *first = slice_string(key_of(m, from));
    m->shard = shard;
    m->next = from;
    skip_absent(m);
    store_refresh(m->reader);
    MUST(store_scan(m->reader, shard, SPACE_KEYS, slice_of(first), check_entry, m, &m->err));
    MUST(m->next == KEYS);
    free(first);
}

static void check_all(struct model *m)
{
    for (int shard = 0; shard < SHARDS; shard++) {
        check_scan(m, shard, 0);
        for (int number = 0; number < KEYS; number++)
            check_key(m, m->reader, shard, number);
    }
}

/* Of any size, in a narrow range or all over, and mostly of one shard. */
static void commit_at_random(struct model *m)
{
    size_t count = 1 + chance(&m->seed, chance(&m->seed, 20) ? 200 : 4000);
    size_t first = chance(&m->seed, 2) ? 0 : chance(&m->seed, KEYS);
    size_t range = first ? 1 + chance(&m->seed, KEYS - first) : KEYS;
    size_t deleted = chance(&m->seed, 4) ? 1 : 9;
    MUST(store_begin(m->writer, &m->err));
    for (size_t i = 0; i < count; i++) {
        int shard = chance(&m->seed, 10) == 0;
        int number = (int)(first + chance(&m->seed, range));
        put(m, shard, number, chance(&m->seed, 10) < deleted);
        if (chance(&m->seed, 2000) == 0)
            check_key(m, m->writer, shard, number);
    }
    MUST(store_commit(m->writer, &m->err));
    store_refresh(m->reader);
}

START_TEST(keys_keep_their_last_values)
{
    struct model *m = model_open(1);
    int unfinished = 0;
    for (int round = 1; round <= 300; round++) {
        commit_at_random(m);
        for (int i = 0; i < 200; i++)
            check_key(m, m->reader, i % SHARDS, (int)chance(&m->seed, KEYS));
        if (ask(m, "SELECT count(*) FROM layers WHERE draining") > 0 && unfinished++ % 2 == 0)
            check_scan(m, 0, (int)chance(&m->seed, KEYS));
        if (round % 70 == 0)
            open_stores(m);
        if (round % 90 == 0)
            store_shrink(m->reader);
    }
    check_all(m);
    ck_assert_int_gt(unfinished, 0);
    ck_assert_int_lt(ask(m, "SELECT count(*) FROM layers WHERE shard = 0"), 25);

    MUST(store_begin(m->writer, &m->err) && store_forget_shard(m->writer, 0, &m->err) &&
         store_commit(m->writer, &m->err));
    memset(m->versions[0], 0, sizeof m->versions[0]);
    check_all(m);
    MUST(store_begin(m->writer, &m->err) && store_forget_shard(m->writer, 1, &m->err) &&
         store_commit(m->writer, &m->err));
    ck_assert_int_eq(ask(m, "SELECT count(*) FROM blocks"), 0);
    model_close(m);
}
END_TEST

static void put_all(struct model *m, bool deletes)
{
    for (int first = 0; first < KEYS; first += KEYS / 10) {
        MUST(store_begin(m->writer, &m->err));
        for (int i = first; i < first + KEYS / 10; i++)
            put(m, 0, i * 7 % KEYS, deletes);
        MUST(store_commit(m->writer, &m->err));
    }
}

START_TEST(replaced_and_deleted_keys_give_their_space_back)
{
    static const char bytes[] = "SELECT sum(length(bytes)) FROM blocks";
    struct model *m = model_open(0);
    put_all(m, false);
    int64_t once = ask(m, bytes);
    for (int i = 0; i < 5; i++) {
        put_all(m, false);
        ck_assert_int_lt(ask(m, bytes), once * 5 / 2);
    }
    put_all(m, true);
    for (int i = 0; i < 100; i++)
        put(m, 0, 1, false);
    ck_assert_int_lt(ask(m, bytes), once / 10);
    check_all(m);
    model_close(m);
}
END_TEST

START_TEST(rows_of_format_1_are_read_and_move_with_the_first_write)
{
    struct model *m = model_open(0);
    ask(m, "WITH RECURSIVE n(i) AS (SELECT 5 UNION ALL SELECT i + 5 FROM n WHERE i < 500) "
           "INSERT INTO state SELECT i % 2, 2, CAST(printf('key %06d', i) AS BLOB), "
           "x'0100000000000000' FROM n");
    for (int i = 5; i <= 500; i += 5)
        m->versions[i % 2][i] = 1;
    check_all(m);

    struct state_change lost = {0, SPACE_KEYS, key_of(m, 10), SLICE_NONE};
    MUST(store_begin(m->writer, &m->err) && store_put(m->writer, &lost, &m->err));
    open_stores(m);
    ck_assert_int_eq(ask(m, "PRAGMA user_version"), 1);
    check_all(m);

    put(m, 0, 20, true);
    put(m, 1, 21, false);
    ck_assert_int_eq(ask(m, "PRAGMA user_version"), 2);
    ck_assert_int_eq(ask(m, "SELECT count(*) FROM state"), 0);
    check_all(m);
    model_close(m);
}
END_TEST

static bool note_key(void *context, struct slice key, struct slice value)
{
    (void)value;
    buf_add(context, key);
    return false;
}

/* Each key has a block to itself, so a scan from just after it begins between two blocks. */
START_TEST(long_keys_are_not_stored_twice)
{
    enum {
        COUNT = 200,
        LENGTH = 3000
    };
    struct model *m = model_open(0);
    MUST(store_begin(m->writer, &m->err));
    for (int i = 0; i < COUNT; i++) {
        m->key.size = 0;
        buf_format(&m->key, "%03d%*s", i, LENGTH - 3, "");
        struct state_change change = {0, SPACE_KEYS, buf_slice(&m->key), SLICE_LITERAL("")};
        MUST(store_put(m->writer, &change, &m->err));
    }
    MUST(store_commit(m->writer, &m->err));
    ck_assert_int_lt(ask(m, "SELECT sum(length(bytes)) FROM blocks"), COUNT * LENGTH * 11 / 10);
    for (int i = 1; i < COUNT; i++) {
        m->key.size = m->value.size = 0;
        buf_format(&m->key, "%03d~", i - 1);
        MUST(
            store_scan(m->reader, 0, SPACE_KEYS, buf_slice(&m->key), note_key, &m->value, &m->err));
        MUST(strtol(buf_string(&m->value), NULL, 10) == i);
        struct state_change entry = {0, SPACE_KEYS, buf_slice(&m->value), SLICE_NONE};
        MUST(store_get(m->reader, &entry, &m->err) && entry.value.data);
    }
    model_close(m);
}
END_TEST

static const char *const damages[] = {
    "UPDATE blocks SET bytes = substr(bytes, 1, 6) WHERE id = 1",
    "UPDATE blocks SET bytes = substr(bytes, 1, 70) WHERE id = 2",
    "UPDATE blocks SET bytes = substr(bytes, 1, 30) WHERE id = 3",
    "DELETE FROM blocks WHERE id = 1",
};

START_TEST(a_damaged_block_is_reported)
{
    struct model *m = model_open(0);
    put(m, 0, 1, false);
    ask(m, damages[_i]);
    struct state_change entry = {0, SPACE_KEYS, key_of(m, 1), SLICE_NONE};
    ck_assert(!store_get(m->reader, &entry, &m->err));
    ck_assert_ptr_nonnull(strstr(m->err.text, "stage.db is damaged at block"));
    model_close(m);
}
END_TEST

/* A stored filter that were read by other rules would hide keys. */
START_TEST(the_stored_form_of_a_guide_is_fixed)
{
    struct guide_draft draft = {0};
    struct buf bytes = {0};
    for (uint32_t i = 0; i < 1000; i++) {
        bytes.size = 0;
        pack_u32(&bytes, i);
        guide_add_key(&draft, buf_slice(&bytes));
    }
    guide_end_block(&draft, SLICE_LITERAL("last"), SLICE_NONE);
    bytes.size = 0;
    guide_finish(&draft, &bytes);
    ck_assert_uint_eq(guide_hash(buf_slice(&bytes)), 12238907137329299751U);
    buf_free(&bytes);
}
END_TEST

TCase *store_tests(void)
{
    TCase *tests = tcase_create("store");
    tcase_add_test(tests, keys_keep_their_last_values);
    tcase_add_test(tests, replaced_and_deleted_keys_give_their_space_back);
    tcase_add_test(tests, rows_of_format_1_are_read_and_move_with_the_first_write);
    tcase_add_test(tests, long_keys_are_not_stored_twice);
    tcase_add_loop_test(tests, a_damaged_block_is_reported, 0, COUNT_OF(damages));
    tcase_add_test(tests, the_stored_form_of_a_guide_is_fixed);
    return tests;
}
