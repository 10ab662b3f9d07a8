#include "operators/sql/chunk.h"

#include <lz4.h>

enum {
    LEAST_COMPRESSED = 1024,
    HASTE = 8, /* most chunks last seconds, so speed counts for more than size */
};

struct slice chunk_key(struct chunk_key *key, struct chunk_place place)
{
    struct buf b = {key->bytes, 0, sizeof key->bytes};
    buf_add_byte(&b, CHUNK_PREFIX);
    pack_ordered(&b, place.set);
    pack_ordered(&b, place.stream);
    pack_ordered(&b, place.pane);
    pack_ordered(&b, place.serial);
    return buf_slice(&b);
}

bool chunk_place(struct slice key, struct chunk_place *place)
{
    if (key.size != sizeof(struct chunk_key) || key.data[0] != CHUNK_PREFIX)
        return false;
    struct unpacker u = {.rest = slice_from(key, 1)};
    place->set = unpack_ordered(&u);
    place->stream = unpack_ordered(&u);
    place->pane = unpack_ordered(&u);
    place->serial = unpack_ordered(&u);
    return true;
}

void chunk_pack(struct buf *chunk, struct slice records, bool compress)
{
    compress = compress && records.size >= LEAST_COMPRESSED;
    chunk->size = 0;
    buf_add_byte(chunk, SQL_FORMAT);
    pack_u32(chunk, compress ? (uint32_t)records.size : 0);
    if (!compress) {
        buf_add(chunk, records);
        return;
    }
    int room = LZ4_compressBound((int)records.size);
    char *body = buf_reserve(chunk, (size_t)room);
    chunk->size += (size_t)LZ4_compress_fast(records.data, body, (int)records.size, room, HASTE);
}

bool chunk_check_format(struct unpacker *u, struct error *err)
{
    struct slice version = unpack_bytes(u, 1);
    return (version.data && version.data[0] == SQL_FORMAT) ||
           error_set(err, "its windows were stored by a newer etlctl; run that one");
}

bool chunk_unpack(struct slice chunk, struct buf *scratch, struct slice *records, struct error *err)
{
    struct unpacker u = {.rest = chunk};
    if (!chunk_check_format(&u, err))
        return false;
    uint32_t size = unpack_u32(&u);
    *records = u.rest;
    if (size == 0 && !u.overrun)
        return true;
    if (!u.overrun && size <= LZ4_MAX_INPUT_SIZE) {
        buf_reset(scratch, 4UL * CHUNK_SIZE);
        *records = (struct slice){buf_reserve(scratch, size), size};
        if (LZ4_decompress_safe(u.rest.data, scratch->data, (int)u.rest.size, (int)size) ==
            (int)size)
            return true;
    }
    return error_set(err, "an open window is damaged; restore the state from a backup");
}
