/* A slab is about a mebibyte of entries in the order of their keys, in consecutive rows of the
 * table `blocks`, with its guide in the row after them. No block is ever changed. */
#ifndef ETL_TOPICS_LAYERS_SLAB_H
#define ETL_TOPICS_LAYERS_SLAB_H

#include "base/pack.h"
#include "topics/database.h"
#include "topics/layers/guide.h"

/* The table `blocks`, and the guides that are in memory. Zero it, and set `db`. */
struct shelf {
    struct database *db;
    size_t guide_bytes;
    struct buf spare; /* for a guide that there is no room to keep */
    sqlite3_blob *reader;
};

/* Call it before a snapshot ends. */
void shelf_rest(struct shelf *s);
MUST_CHECK bool shelf_put(struct shelf *s, struct slice block, int64_t *id, struct error *err);
/* Replaces `block`. */
MUST_CHECK bool shelf_get(struct shelf *s, int64_t id, struct buf *block, struct error *err);
MUST_CHECK bool shelf_drop(struct shelf *s, int64_t first, int64_t last, struct error *err);
/* Sets the message, and returns false. */
bool shelf_damaged(const struct shelf *s, int64_t id, struct error *err);

struct entry {
    struct slice key;
    struct slice value; /* absent if the key was deleted */
};

/* False if the block ends within the entry. */
static inline bool entry_unpack(struct unpacker *block, struct entry *e)
{
    e->key = unpack_slice(block);
    e->value = unpack_slice(block);
    return !block->overrun && e->key.data;
}

static inline size_t entry_size(struct entry e)
{
    return e.key.size + e.value.size + 2 * sizeof(uint32_t);
}

/* A merge takes entries from a slab's front. Those below `first` are no longer part of it. */
struct slab {
    struct slice first, last; /* keys */
    int64_t first_block, guide_block;
    int64_t entries;
    struct buf kept; /* the guide's bytes, once they have been needed */
    struct guide guide;
};

/* A listing is slabs' descriptions, in order. An unpacked slab borrows its keys. */
void slab_pack(struct buf *listing, const struct slab *slab);
MUST_CHECK bool slab_unpack(struct unpacker *listing, struct slab *slab);

/* The guide is good until the next call. */
const struct guide *slab_guide(struct shelf *s, struct slab *slab, struct error *err);
/* The same, for one who will want it again: it stays in memory if there is room. */
const struct guide *slab_keep_guide(struct shelf *s, struct slab *slab, struct error *err);
void slab_release(struct shelf *s, struct slab *slab);
/* The block that would hold `key`, which is not below the slab's first. */
int64_t slab_block_of(const struct slab *slab, const struct guide *guide, struct slice key);

/* Makes slabs of ascending entries. Zero it, and set `shelf`. Nothing else may be put on the shelf
 * until it has finished. */
struct slab_writer {
    struct shelf *shelf;
    struct buf listing; /* each slab is added when it is complete */
    struct slab slab;
    size_t size;
    struct buf block, first_key;
    size_t last_at; /* where the last entry begins in `block` */
    struct guide_draft draft;
};

MUST_CHECK bool slab_write(struct slab_writer *w, struct entry e, struct error *err);
MUST_CHECK bool slab_finish(struct slab_writer *w, struct error *err);
void slab_writer_free(struct slab_writer *w);

#endif
