#include "topics/layers/slab.h"

#include "base/units.h"

enum {
    /* With SQLite's own bytes, this fills a page. */
    BLOCK_BYTES = 4050,
    SLAB_BYTES = MIB(1),
    /* About 30 million short keys. Other guides are read again whenever they are needed. */
    MOST_GUIDE_BYTES = MIB(64),
};

bool shelf_put(struct shelf *s, struct slice block, int64_t *id, struct error *err)
{
    bool ok = statement_run(s->db, err, PUT_BLOCK, block) == 0;
    *id = sqlite3_last_insert_rowid(s->db->handle);
    return ok;
}

void shelf_rest(struct shelf *s)
{
    (void)sqlite3_blob_close(s->reader); /* it has only read */
    s->reader = NULL;
}

/* This is faster than a statement, but only for a connection that deletes no rows. */
static bool read_directly(struct shelf *s, int64_t id, struct buf *block)
{
    if (sqlite3_db_readonly(s->db->handle, "main") != 1)
        return false;
    int result =
        s->reader ? sqlite3_blob_reopen(s->reader, id)
                  : sqlite3_blob_open(s->db->handle, "main", "blocks", "bytes", id, 0, &s->reader);
    int size = result == SQLITE_OK ? sqlite3_blob_bytes(s->reader) : 0;
    if (result != SQLITE_OK ||
        sqlite3_blob_read(s->reader, buf_reserve(block, (size_t)size), size, 0) != SQLITE_OK) {
        shelf_rest(s); /* the statement will say what is wrong */
        return false;
    }
    block->size = (size_t)size;
    return true;
}

bool shelf_get(struct shelf *s, int64_t id, struct buf *block, struct error *err)
{
    block->size = 0;
    if (read_directly(s, id, block))
        return true;
    int found = statement_run(s->db, err, GET_BLOCK, id);
    if (found > 0)
        statement_take_bytes(s->db, GET_BLOCK, block);
    return found > 0 || (found == 0 && shelf_damaged(s, id, err));
}

bool shelf_drop(struct shelf *s, int64_t first, int64_t last, struct error *err)
{
    return statement_run(s->db, err, DELETE_BLOCKS, first, last) == 0;
}

bool shelf_damaged(const struct shelf *s, int64_t id, struct error *err)
{
    return error_set(err, "%s is damaged at block %lld; restore it from a backup", s->db->path,
                     (long long)id);
}

void slab_pack(struct buf *listing, const struct slab *slab)
{
    pack_slice(listing, slab->first);
    pack_slice(listing, slab->last);
    pack_u64(listing, (uint64_t)slab->first_block);
    pack_u64(listing, (uint64_t)slab->guide_block);
    pack_u32(listing, (uint32_t)slab->entries);
}

bool slab_unpack(struct unpacker *listing, struct slab *slab)
{
    *slab = (struct slab){.first = unpack_slice(listing)};
    slab->last = unpack_slice(listing);
    slab->first_block = (int64_t)unpack_u64(listing);
    slab->guide_block = (int64_t)unpack_u64(listing);
    slab->entries = unpack_u32(listing);
    return !listing->overrun && slab->first_block > 0 && slab->first_block < slab->guide_block;
}

const struct guide *slab_guide(struct shelf *s, struct slab *slab, struct error *err)
{
    if (slab->kept.data)
        return &slab->guide;
    buf_free(&s->spare); /* so that one which is kept takes no more than its size */
    if (!shelf_get(s, slab->guide_block, &s->spare, err))
        return NULL;
    if (!guide_parse(&slab->guide, buf_slice(&s->spare))) {
        shelf_damaged(s, slab->guide_block, err);
        return NULL;
    }
    return &slab->guide;
}

const struct guide *slab_keep_guide(struct shelf *s, struct slab *slab, struct error *err)
{
    const struct guide *guide = slab_guide(s, slab, err);
    if (guide && !slab->kept.data && s->guide_bytes + s->spare.capacity <= MOST_GUIDE_BYTES) {
        s->guide_bytes += s->spare.capacity;
        slab->kept = s->spare;
        s->spare = (struct buf){0};
    }
    return guide;
}

void slab_release(struct shelf *s, struct slab *slab)
{
    s->guide_bytes -= slab->kept.capacity;
    buf_free(&slab->kept);
}

int64_t slab_block_of(const struct slab *slab, const struct guide *guide, struct slice key)
{
    return slab->guide_block - (int64_t)guide_blocks_from(guide, key);
}

static bool end_block(struct slab_writer *w, struct slice next_key, struct error *err)
{
    w->slab.last =
        unpack_slice(&(struct unpacker){.rest = slice_from(buf_slice(&w->block), w->last_at)});
    guide_end_block(&w->draft, w->slab.last, next_key);
    int64_t id = 0;
    if (!shelf_put(w->shelf, buf_slice(&w->block), &id, err))
        return false;
    if (w->slab.first_block == 0)
        w->slab.first_block = id;
    w->block.size = 0;
    return true;
}

bool slab_finish(struct slab_writer *w, struct error *err)
{
    if (w->slab.entries == 0)
        return true;
    if (!end_block(w, SLICE_NONE, err))
        return false;
    struct buf guide = {0};
    guide_finish(&w->draft, &guide);
    bool ok = shelf_put(w->shelf, buf_slice(&guide), &w->slab.guide_block, err);
    buf_free(&guide);
    w->slab.first = buf_slice(&w->first_key);
    slab_pack(&w->listing, &w->slab);
    w->slab = (struct slab){0};
    w->size = w->first_key.size = 0;
    return ok;
}

bool slab_write(struct slab_writer *w, struct entry e, struct error *err)
{
    if (w->block.size > 0 && w->block.size + entry_size(e) > BLOCK_BYTES &&
        !(w->size >= SLAB_BYTES ? slab_finish(w, err) : end_block(w, e.key, err)))
        return false;
    if (w->slab.entries++ == 0)
        buf_add(&w->first_key, e.key);
    w->last_at = w->block.size;
    pack_slice(&w->block, e.key);
    pack_slice(&w->block, e.value);
    w->size += entry_size(e);
    guide_add_key(&w->draft, e.key);
    return true;
}

void slab_writer_free(struct slab_writer *w)
{
    buf_free(&w->listing);
    buf_free(&w->block);
    buf_free(&w->first_key);
    guide_abandon(&w->draft);
}
