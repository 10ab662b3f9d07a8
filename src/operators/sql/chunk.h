/* Records of one pane, as the stage's state holds them. docs/formats.md gives the layout. */
#ifndef ETL_OPERATORS_SQL_CHUNK_H
#define ETL_OPERATORS_SQL_CHUNK_H

#include "base/error.h"
#include "base/pack.h"

#define CHUNK_PREFIX 'w'

enum {
    SQL_FORMAT = 1, /* the first byte of each value that the stage stores */
    CHUNK_SIZE = 128 << 10,
};

struct kept {
    int64_t first;  /* the first window that was open when it came */
    int64_t stored; /* its proctime() */
    struct slice key, value;
};

/* Keys sort in the order of these. */
struct chunk_place {
    int64_t set; /* of windows */
    int64_t stream, pane, serial;
};

struct chunk_key {
    char bytes[1 + sizeof(struct chunk_place)];
};

struct slice chunk_key(struct chunk_key *key, struct chunk_place place);
/* False if it is no chunk's key. */
bool chunk_place(struct slice key, struct chunk_place *place);

static inline void chunk_add(struct buf *records, const struct kept *k)
{
    pack_u64(records, (uint64_t)k->first);
    pack_u64(records, (uint64_t)k->stored);
    pack_slice(records, k->key);
    pack_slice(records, k->value);
}

static inline bool chunk_next(struct unpacker *records, struct kept *k)
{
    k->first = (int64_t)unpack_u64(records);
    k->stored = (int64_t)unpack_u64(records);
    k->key = unpack_slice(records);
    k->value = unpack_slice(records);
    return !records->overrun;
}

/* Replaces `chunk` with the stored form of the records. */
void chunk_pack(struct buf *chunk, struct slice records, bool compress);
/* The records are part of the chunk, or in `scratch`. */
MUST_CHECK bool chunk_unpack(struct slice chunk, struct buf *scratch, struct slice *records,
                             struct error *err);

/* Takes the version off a stored value. */
MUST_CHECK bool chunk_check_format(struct unpacker *u, struct error *err);

#endif
