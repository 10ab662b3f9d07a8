#include "topics/kafka/changelog.h"

#include "base/pack.h"

#include <stdlib.h>

#define CHECKPOINT_KEY SLICE_LITERAL("checkpoint")

enum {
    CHANGELOG_FORMAT = 1,
    KEY_HEADER_SIZE = 2,
};

void changelog_pack_key(struct buf *out, const struct state_change *change)
{
    out->size = 0;
    buf_add_byte(out, CHANGELOG_FORMAT);
    buf_add_byte(out, (char)change->space);
    buf_add(out, change->key);
}

bool changelog_unpack(const struct record *record, struct state_change *change, struct error *err)
{
    const unsigned char *header = (const unsigned char *)record->key.data;
    if (record->key.size < KEY_HEADER_SIZE || header[0] == 0)
        return error_set(err, "the record is not etlctl's; nothing else may write to this topic");
    if (header[0] > CHANGELOG_FORMAT)
        return error_set(err,
                         "the record has format %d, but this etlctl reads up to %d; upgrade etlctl",
                         header[0], CHANGELOG_FORMAT);
    *change = (struct state_change){
        .shard = record->partition,
        .space = (enum space)header[1],
        .key = slice_from(record->key, KEY_HEADER_SIZE),
        .value = record->value,
    };
    return true;
}

struct state_change changelog_position(struct buf *scratch, int shard, const char *topic,
                                       int partition, int64_t offset)
{
    scratch->size = 0;
    buf_format(scratch, "position %s %d", topic, partition);
    size_t key_size = scratch->size;
    pack_u64(scratch, (uint64_t)offset);
    return (struct state_change){
        .shard = shard,
        .space = SPACE_ENGINE,
        .key = {scratch->data, key_size},
        .value = slice_from(buf_slice(scratch), key_size),
    };
}

struct position_search {
    struct slice key;
    int64_t offset;
};

static bool find_position(void *context, struct slice key, struct slice value)
{
    struct position_search *search = context;
    if (!slice_equal(key, search->key))
        return true;
    search->offset = (int64_t)unpack_u64(&(struct unpacker){.rest = value});
    return false;
}

bool changelog_find_position(struct store *store, int shard, const char *topic, int partition,
                             int64_t *offset, struct error *err)
{
    struct buf scratch = {0};
    struct position_search search = {changelog_position(&scratch, 0, topic, partition, 0).key, -1};
    bool ok = store_scan(store, shard, SPACE_ENGINE, search.key, find_position, &search, err);
    *offset = search.offset;
    buf_free(&scratch);
    return ok;
}

struct state_change changelog_checkpoint(struct buf *scratch, int shard, struct checkpoint point)
{
    scratch->size = 0;
    pack_u64(scratch, point.lineage);
    pack_u32(scratch, (uint32_t)point.shards);
    return (struct state_change){shard, SPACE_ENGINE, CHECKPOINT_KEY, buf_slice(scratch)};
}

bool changelog_is_checkpoint(const struct state_change *change, struct checkpoint *point)
{
    if (change->space != SPACE_ENGINE || !slice_equal(change->key, CHECKPOINT_KEY))
        return false;
    struct unpacker u = {.rest = change->value};
    point->lineage = unpack_u64(&u);
    point->shards = (int)unpack_u32(&u);
    return !u.overrun;
}

struct state_change changelog_reservation(int shard, bool reserved)
{
    return (struct state_change){shard, SPACE_ENGINE, SLICE_LITERAL("migrating"),
                                 reserved ? SLICE_LITERAL("1") : SLICE_NONE};
}

bool changelog_check_unreserved(struct store *store, int shard, struct error *err)
{
    struct state_change entry = changelog_reservation(shard, false);
    bool ok = store_get(store, &entry, err);
    store_refresh(store);
    return ok && (!entry.value.data ||
                  error_set(err, "the stage is only partly migrated to Kafka; finish with 'etlctl "
                                 "migrate' on the host that began it"));
}

static char *mark_name(int shard)
{
    return mem_format("copy %d", shard);
}

bool changelog_load_mark(struct store *store, int shard, struct copy_mark *mark, struct error *err)
{
    char *name = mark_name(shard);
    struct buf bytes = {0};
    bool ok = store_get_mark(store, name, &bytes, err);
    struct unpacker u = {.rest = buf_slice(&bytes)};
    mark->lineage = unpack_u64(&u);
    mark->offset = (int64_t)unpack_u64(&u);
    mark->time = (int64_t)unpack_u64(&u);
    if (u.overrun)
        *mark = (struct copy_mark){0};
    buf_free(&bytes);
    free(name);
    return ok;
}

bool changelog_save_mark(struct store *store, int shard, struct copy_mark mark, struct error *err)
{
    char *name = mark_name(shard);
    struct buf bytes = {0};
    pack_u64(&bytes, mark.lineage);
    pack_u64(&bytes, (uint64_t)mark.offset);
    pack_u64(&bytes, (uint64_t)mark.time);
    bool ok = store_put_mark(store, name, buf_slice(&bytes), err);
    buf_free(&bytes);
    free(name);
    return ok;
}
