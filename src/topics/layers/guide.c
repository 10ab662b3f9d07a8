#include "topics/layers/guide.h"

#include "base/pack.h"

#include <xxhash.h>

/* All bits of a key are in one line of the filter, so a test waits for memory only once. */
enum {
    LINE_BYTES = 64,
    LINE_BITS = LINE_BYTES * 8,
    BITS_FOR_A_KEY = 10,
    PROBES = 6,
};

uint64_t guide_hash(struct slice key)
{
    return XXH3_64bits(key.data, key.size);
}

static size_t line_of(uint64_t hash, size_t filter_size)
{
    return (size_t)((hash >> 32) * (filter_size / LINE_BYTES) >> 32) * LINE_BYTES;
}

/* The product spreads the low half of the hash, which has no say in the line, over all probes. */
static unsigned bit_of(uint64_t hash, int probe)
{
    return (unsigned)(hash * 0x9E3779B97F4A7C15U >> (55 - 9 * probe)) % LINE_BITS;
}

void guide_add_key(struct guide_draft *d, struct slice key)
{
    pack_u64(&d->hashes, guide_hash(key));
}

/* Whole keys that are long would make guides nearly as large as their slabs. */
static struct slice bound_between(struct slice last, struct slice next)
{
    size_t size = 1;
    while (size < MIN(last.size, next.size) && last.data[size - 1] == next.data[size - 1])
        size++;
    return size < MIN(last.size, next.size) ? (struct slice){next.data, size} : last;
}

void guide_end_block(struct guide_draft *d, struct slice last_key, struct slice next_key)
{
    buf_add(&d->keys, bound_between(last_key, next_key));
    pack_u32(&d->ends, (uint32_t)d->keys.size);
}

void guide_finish(struct guide_draft *d, struct buf *out)
{
    size_t size = (d->hashes.size / sizeof(uint64_t) * BITS_FOR_A_KEY / LINE_BITS + 1) * LINE_BYTES;
    pack_u32(out, (uint32_t)size);
    unsigned char *filter = memset(buf_reserve(out, size), 0, size);
    out->size += size;
    for (struct unpacker u = {.rest = buf_slice(&d->hashes)}; u.rest.size > 0;) {
        uint64_t hash = unpack_u64(&u);
        unsigned char *line = filter + line_of(hash, size);
        for (int i = 0; i < PROBES; i++)
            line[bit_of(hash, i) / 8] |= (unsigned char)(1U << bit_of(hash, i) % 8);
    }
    pack_slice(out, buf_slice(&d->ends));
    buf_add(out, buf_slice(&d->keys));
    guide_abandon(d);
}

void guide_abandon(struct guide_draft *d)
{
    buf_free(&d->hashes);
    buf_free(&d->ends);
    buf_free(&d->keys);
}

static size_t block_count(const struct guide *g)
{
    return g->ends.size / sizeof(uint32_t);
}

static size_t end_of(const struct guide *g, size_t block)
{
    return unpack_u32(&(struct unpacker){.rest = slice_from(g->ends, block * sizeof(uint32_t))});
}

bool guide_parse(struct guide *g, struct slice bytes)
{
    struct unpacker u = {.rest = bytes};
    g->filter = unpack_slice(&u);
    g->ends = unpack_slice(&u);
    g->keys = u.rest;
    size_t count = block_count(g);
    for (size_t i = 1; i < count; i++)
        if (end_of(g, i) < end_of(g, i - 1))
            return false;
    return g->filter.size >= LINE_BYTES && count > 0 && end_of(g, count - 1) == g->keys.size;
}

void guide_prefetch(const struct guide *g, uint64_t hash)
{
    const char *line = g->filter.data + line_of(hash, g->filter.size);
    __builtin_prefetch(line);
    __builtin_prefetch(line + LINE_BYTES - 1);
}

bool guide_may_have(const struct guide *g, uint64_t hash)
{
    const unsigned char *line =
        (const unsigned char *)g->filter.data + line_of(hash, g->filter.size);
    unsigned all = 1;
    for (int i = 0; i < PROBES; i++)
        all &= (unsigned)line[bit_of(hash, i) / 8] >> bit_of(hash, i) % 8;
    return all;
}

size_t guide_blocks_from(const struct guide *g, struct slice key)
{
    size_t low = 0;
    for (size_t high = block_count(g) - 1; low < high;) {
        size_t middle = (low + high) / 2;
        size_t start = middle > 0 ? end_of(g, middle - 1) : 0;
        if (slice_compare((struct slice){g->keys.data + start, end_of(g, middle) - start}, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return block_count(g) - low;
}
