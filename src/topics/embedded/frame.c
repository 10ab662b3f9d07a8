#include "topics/embedded/frame.h"

#include "base/pack.h"
#include "base/units.h"

#include <lz4.h>
#include <xxhash.h>

#define COMPRESSED (UINT32_C(1) << 31)

enum {
    /* Less saves no block of the disk, and more would double what a large record takes. */
    LEAST_COMPRESSED = KIB(4),
    MOST_COMPRESSED = MIB(4),
    /* A compressed body begins with the size of its records. */
    PREFIX_SIZE = sizeof(uint32_t),
};

static uint32_t stored_size(const struct frame *frame)
{
    return frame->size | (frame->compressed ? COMPRESSED : 0);
}

static uint64_t checksum(const struct frame *frame, struct slice body)
{
    uint64_t fields[] = {htole64((uint64_t)frame->first), htole64((uint64_t)frame->time),
                         htole64((uint64_t)stored_size(frame) << 32 | frame->count)};
    return XXH3_64bits_withSeed(body.data, body.size, XXH3_64bits(fields, sizeof fields));
}

/* Leaves room for the header, and gives the body; or an absent one if it saves under an eighth. */
static struct slice compress(struct slice records, struct buf *out)
{
    if (records.size < LEAST_COMPRESSED || records.size > MOST_COMPRESSED)
        return SLICE_NONE;
    int room = LZ4_compressBound((int)records.size);
    char *body =
        buf_reserve(out, FRAME_HEADER_SIZE + PREFIX_SIZE + (size_t)room) + FRAME_HEADER_SIZE;
    int size = LZ4_compress_default(records.data, body + PREFIX_SIZE, (int)records.size, room);
    if (size <= 0 || (size_t)size > records.size / 8 * 7)
        return SLICE_NONE;
    uint32_t prefix = htole32((uint32_t)records.size);
    memcpy(body, &prefix, PREFIX_SIZE);
    return (struct slice){body, PREFIX_SIZE + (size_t)size};
}

void frame_encode(struct frame *frame, struct slice records, struct buf *out)
{
    buf_reset(out, KIB(512));
    struct slice smaller = compress(records, out);
    struct slice body = smaller.data ? smaller : records;
    frame->compressed = smaller.data != NULL;
    frame->size = (uint32_t)body.size;
    frame->checksum = checksum(frame, body);
    pack_u64(out, frame->checksum);
    pack_u64(out, (uint64_t)frame->first);
    pack_u64(out, (uint64_t)frame->time);
    pack_u32(out, frame->count);
    pack_u32(out, stored_size(frame));
    out->size += smaller.size;
}

struct frame frame_unpack(struct slice header)
{
    struct unpacker u = {.rest = header};
    struct frame frame;
    frame.checksum = unpack_u64(&u);
    frame.first = (int64_t)unpack_u64(&u);
    frame.time = (int64_t)unpack_u64(&u);
    frame.count = unpack_u32(&u);
    uint32_t size = unpack_u32(&u);
    frame.size = size & ~COMPRESSED;
    frame.compressed = size & COMPRESSED;
    return frame;
}

bool frame_is_sound(const struct frame *frame, struct slice body)
{
    return checksum(frame, body) == frame->checksum;
}

struct slice frame_records(const struct frame *frame, struct slice body, struct buf *scratch)
{
    if (!frame->compressed)
        return body;
    struct unpacker u = {.rest = body};
    uint32_t size = unpack_u32(&u);
    if (u.overrun || size > MOST_COMPRESSED)
        return SLICE_NONE;
    buf_reset(scratch, KIB(512));
    char *records = buf_reserve(scratch, size);
    bool whole =
        LZ4_decompress_safe(u.rest.data, records, (int)u.rest.size, (int)size) == (int)size;
    return whole ? (struct slice){records, size} : SLICE_NONE;
}
