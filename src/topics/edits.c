#include "topics/edits.h"

#include "base/pack.h"

#include <stdlib.h>
#include <xxhash.h>

/* Open addressing with linear probing, at most half full. A slot is 0, or has the low bits of a
 * key's hash above one more than the place of its change in the log. Those bits choose the slot,
 * and spare nearly every comparison of keys that differ. */
enum {
    PLACE_BITS = 36,
    FEWEST_SLOTS = 16,
};

static uint64_t tag_of(const struct state_change *change)
{
    uint64_t seed = (uint64_t)change->shard << 8 | change->space;
    return (XXH3_64bits(change->key.data, change->key.size) + seed) << PLACE_BITS;
}

static size_t home_of(const struct edits *e, uint64_t slot)
{
    return (size_t)(slot >> PLACE_BITS) & (e->capacity - 1);
}

static struct state_change change_in(const struct edits *e, uint64_t slot)
{
    size_t place = (size_t)(slot & ((UINT64_C(1) << PLACE_BITS) - 1)) - 1;
    struct unpacker u = {.rest = slice_from(buf_slice(&e->log), place)};
    struct state_change change = {.shard = (int)unpack_u32(&u)};
    change.space = (enum space)unpack_u32(&u);
    change.key = unpack_slice(&u);
    change.value = unpack_slice(&u);
    return change;
}

int edits_compare(const void *left, const void *right)
{
    const struct state_change *a = left;
    const struct state_change *b = right;
    if (a->shard != b->shard)
        return a->shard - b->shard;
    if (a->space != b->space)
        return (int)a->space - (int)b->space;
    return slice_compare(a->key, b->key);
}

static uint64_t *locate(const struct edits *e, const struct state_change *change, uint64_t tag)
{
    for (size_t i = home_of(e, tag);; i = (i + 1) & (e->capacity - 1)) {
        if (e->slots[i] == 0)
            return &e->slots[i];
        if ((e->slots[i] ^ tag) >> PLACE_BITS != 0)
            continue;
        struct state_change known = change_in(e, e->slots[i]);
        if (edits_compare(&known, change) == 0)
            return &e->slots[i];
    }
}

static void grow(struct edits *e)
{
    uint64_t *old = e->slots;
    size_t old_capacity = e->capacity;
    e->capacity = MAX(old_capacity * 2, FEWEST_SLOTS);
    e->slots = mem_zeroed(e->capacity, sizeof *e->slots);
    for (size_t i = 0; i < old_capacity; i++) {
        if (old[i] == 0)
            continue;
        size_t at = home_of(e, old[i]);
        while (e->slots[at] != 0)
            at = (at + 1) & (e->capacity - 1);
        e->slots[at] = old[i];
    }
    free(old);
}

void edits_put(struct edits *e, const struct state_change *change)
{
    if (e->count * 2 >= e->capacity)
        grow(e);
    uint64_t tag = tag_of(change);
    uint64_t *slot = locate(e, change, tag);
    e->count += *slot == 0;
    *slot = tag | (e->log.size + 1);
    e->scratch.size = 0;
    pack_u32(&e->scratch, (uint32_t)change->shard);
    pack_u32(&e->scratch, change->space);
    pack_slice(&e->scratch, change->key.data ? change->key : SLICE_LITERAL(""));
    pack_slice(&e->scratch, change->value);
    buf_add(&e->log, buf_slice(&e->scratch));
}

bool edits_find(const struct edits *e, struct state_change *change)
{
    uint64_t slot = e->count > 0 ? *locate(e, change, tag_of(change)) : 0;
    if (slot != 0)
        change->value = change_in(e, slot).value;
    return slot != 0;
}

static bool is_from(const struct state_change *change, const struct state_change *from)
{
    return change->shard == from->shard && change->space == from->space &&
           slice_compare(change->key, from->key) >= 0;
}

struct state_change *edits_sorted(const struct edits *e, const struct state_change *from,
                                  size_t *count)
{
    struct state_change *list = mem_zeroed(e->count, sizeof *list);
    *count = 0;
    for (size_t i = 0; i < e->capacity; i++) {
        if (e->slots[i] == 0)
            continue;
        struct state_change change = change_in(e, e->slots[i]);
        if (!from || is_from(&change, from))
            list[(*count)++] = change;
    }
    qsort(list, *count, sizeof *list, edits_compare);
    return list;
}

void edits_free(struct edits *e)
{
    buf_free(&e->log);
    buf_free(&e->scratch);
    free(e->slots);
    *e = (struct edits){0};
}
