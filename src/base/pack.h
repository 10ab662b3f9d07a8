/* The binary fields of stored formats: little-endian integers, and bytes behind their length. */
#ifndef ETL_BASE_PACK_H
#define ETL_BASE_PACK_H

#include "base/buf.h"

#include <endian.h>

/* The length that stands for an absent slice. */
#define PACK_ABSENT UINT32_MAX

static inline void pack_u32(struct buf *b, uint32_t value)
{
    value = htole32(value);
    buf_add(b, (struct slice){(const char *)&value, sizeof value});
}

static inline void pack_u64(struct buf *b, uint64_t value)
{
    value = htole64(value);
    buf_add(b, (struct slice){(const char *)&value, sizeof value});
}

/* For keys, whose bytes must sort as the numbers do. */
static inline void pack_ordered(struct buf *b, int64_t value)
{
    uint64_t bits = htobe64((uint64_t)value ^ UINT64_C(1) << 63);
    buf_add(b, (struct slice){(const char *)&bits, sizeof bits});
}

static inline void pack_slice(struct buf *b, struct slice s)
{
    pack_u32(b, s.data ? (uint32_t)s.size : PACK_ABSENT);
    buf_add(b, s);
}

/* Reading past the end gives zeros and sets `overrun`, so one check after the last field does. */
struct unpacker {
    struct slice rest;
    bool overrun;
};

static inline struct slice unpack_bytes(struct unpacker *u, size_t size)
{
    if (u->rest.size < size || !u->rest.data) {
        *u = (struct unpacker){.overrun = true};
        return SLICE_NONE;
    }
    struct slice bytes = {u->rest.data, size};
    u->rest = slice_from(u->rest, size);
    return bytes;
}

static inline uint32_t unpack_u32(struct unpacker *u)
{
    uint32_t value = 0;
    struct slice bytes = unpack_bytes(u, sizeof value);
    if (bytes.data)
        memcpy(&value, bytes.data, sizeof value);
    return le32toh(value);
}

static inline uint64_t unpack_u64(struct unpacker *u)
{
    uint64_t value = 0;
    struct slice bytes = unpack_bytes(u, sizeof value);
    if (bytes.data)
        memcpy(&value, bytes.data, sizeof value);
    return le64toh(value);
}

static inline int64_t unpack_ordered(struct unpacker *u)
{
    return (int64_t)(be64toh(htole64(unpack_u64(u))) ^ UINT64_C(1) << 63);
}

static inline struct slice unpack_slice(struct unpacker *u)
{
    uint32_t size = unpack_u32(u);
    return size == PACK_ABSENT ? SLICE_NONE : unpack_bytes(u, size);
}

#endif
