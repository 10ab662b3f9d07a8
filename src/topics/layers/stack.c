#include "topics/layers/stack.h"

#include <stdlib.h>

static void free_layer(struct shelf *shelf, struct layer *layer)
{
    for (size_t i = 0; i < layer->count; i++)
        slab_release(shelf, &layer->slabs[i]);
    free(layer->slabs);
    buf_free(&layer->listing);
    buf_free(&layer->held);
    *layer = (struct layer){0};
}

void stack_free(struct stack *s)
{
    for (size_t i = 0; i < s->count; i++)
        free_layer(s->shelf, &s->layers[i]);
    free(s->layers);
    *s = (struct stack){.shelf = s->shelf, .shard = s->shard};
}

size_t layer_seek(const struct layer *layer, struct slice key)
{
    size_t low = 0;
    for (size_t high = layer->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (slice_compare(layer->slabs[middle].last, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool read_listing(struct shelf *shelf, struct layer *layer, struct error *err)
{
    if (!shelf_get(shelf, layer->listing_block, &layer->listing, err))
        return false;
    size_t capacity = 0;
    for (struct unpacker u = {.rest = buf_slice(&layer->listing)}; u.rest.size > 0;) {
        if (layer->count == capacity) {
            capacity = capacity * 2 + 1;
            layer->slabs = mem_resize(layer->slabs, capacity, sizeof *layer->slabs);
        }
        if (!slab_unpack(&u, &layer->slabs[layer->count]))
            return shelf_damaged(shelf, layer->listing_block, err);
        layer->entries += layer->slabs[layer->count++].entries;
    }
    return true;
}

/* A step of a merge leaves most slabs of a large layer as they were. */
static void inherit_guides(struct layer *layer, struct layer *old)
{
    size_t at = 0;
    for (size_t i = 0; i < old->count; i++) {
        struct slab *slab = &old->slabs[i];
        while (at < layer->count && slice_compare(layer->slabs[at].last, slab->last) < 0)
            at++;
        if (at < layer->count && layer->slabs[at].guide_block == slab->guide_block) {
            layer->slabs[at].kept = slab->kept;
            layer->slabs[at].guide = slab->guide;
            slab->kept = (struct buf){0};
        }
    }
}

/* Adds the layer of the present row, with what can be taken from the `old` stack. */
static bool add_layer(struct stack *s, struct stack *old, struct error *err)
{
    const struct database *db = s->shelf->db;
    s->layers = mem_resize(s->layers, s->count + 1, sizeof *s->layers);
    struct layer *layer = &s->layers[s->count++];
    *layer = (struct layer){.number = statement_number(db, LIST_LAYERS, 0),
                            .listing_block = statement_number(db, LIST_LAYERS, 1)};
    struct layer none = {0};
    struct layer *known = &none;
    for (size_t i = 0; i < old->count; i++)
        if (old->layers[i].number == layer->number)
            known = &old->layers[i];
    if (known != &none && known->listing_block == layer->listing_block) {
        *layer = *known;
        *known = none;
    } else if (read_listing(s->shelf, layer, err)) {
        inherit_guides(layer, known);
    } else {
        return false;
    }
    layer->draining = statement_number(db, LIST_LAYERS, 2) != 0 && s->count > 1;
    return true;
}

bool stack_load(struct stack *s, struct error *err)
{
    if (s->current)
        return true;
    struct database *db = s->shelf->db;
    struct stack old = *s;
    *s = (struct stack){.shelf = old.shelf, .shard = old.shard};
    int row = statement_run(db, err, LIST_LAYERS, s->shard);
    while (row > 0)
        row = add_layer(s, &old, err) ? statement_step(db, LIST_LAYERS, err) : -1;
    statement_end(db, LIST_LAYERS);
    stack_free(&old);
    if (row < 0)
        stack_free(s);
    s->current = row == 0;
    return s->current;
}

static bool put_row(struct stack *s, const struct layer *layer, int64_t listing, bool draining,
                    struct error *err)
{
    s->current = false;
    return statement_run(s->shelf->db, err, PUT_LAYER, s->shard, layer->number, listing,
                         (int)draining) == 0;
}

bool stack_relist(struct stack *s, const struct layer *layer, struct slice listing,
                  struct error *err)
{
    int64_t block = 0;
    return shelf_drop(s->shelf, layer->listing_block, layer->listing_block, err) &&
           shelf_put(s->shelf, listing, &block, err) &&
           put_row(s, layer, block, layer->draining, err);
}

bool stack_drain(struct stack *s, const struct layer *layer, struct error *err)
{
    return put_row(s, layer, layer->listing_block, true, err);
}

bool stack_remove(struct stack *s, const struct layer *layer, struct error *err)
{
    s->current = false;
    return shelf_drop(s->shelf, layer->listing_block, layer->listing_block, err) &&
           statement_run(s->shelf->db, err, DELETE_LAYER, s->shard, layer->number) == 0;
}

/* These two give 1 with the value of `wanted`, 0 if they have no such entry, or -1. */
static int find_in_block(struct shelf *shelf, struct layer *layer, int64_t block,
                         struct entry *wanted, struct error *err)
{
    if (layer->held_block != block) {
        layer->held_block = 0;
        if (!shelf_get(shelf, block, &layer->held, err))
            return -1;
        layer->held_block = block;
    }
    struct entry e;
    for (struct unpacker u = {.rest = buf_slice(&layer->held)}; u.rest.size > 0;) {
        if (!entry_unpack(&u, &e)) {
            shelf_damaged(shelf, block, err);
            return -1;
        }
        /* Neighbours begin alike, so the last byte tells them apart soonest. */
        size_t size = wanted->key.size;
        if (e.key.size == size &&
            (size == 0 || e.key.data[size - 1] == wanted->key.data[size - 1]) &&
            slice_equal(e.key, wanted->key)) {
            wanted->value = e.value;
            return 1;
        }
    }
    return 0;
}

static int find_in_slab(struct shelf *shelf, struct layer *layer, struct entry *wanted,
                        uint64_t hash, struct error *err)
{
    const struct guide *guide = slab_keep_guide(shelf, layer->near, err);
    if (!guide)
        return -1;
    if (!guide_may_have(guide, hash))
        return 0;
    return find_in_block(shelf, layer, slab_block_of(layer->near, guide, wanted->key), wanted, err);
}

/* Filters are too large for the CPU's cache. This way the waits for them overlap. */
static void approach(struct layer *layer, struct slice key, uint64_t hash)
{
    size_t at = layer_seek(layer, key);
    bool covers = at < layer->count && slice_compare(key, layer->slabs[at].first) >= 0;
    layer->near = covers ? &layer->slabs[at] : NULL;
    if (covers && layer->near->kept.data)
        guide_prefetch(&layer->near->guide, hash);
}

bool stack_find(struct stack *s, struct slice key, struct slice *value, struct error *err)
{
    struct entry wanted = {key, SLICE_NONE};
    uint64_t hash = guide_hash(key);
    for (size_t i = 0; i < s->count; i++)
        approach(&s->layers[i], key, hash);
    int found = 0;
    for (size_t i = s->count; found == 0 && i-- > 0;)
        if (s->layers[i].near)
            found = find_in_slab(s->shelf, &s->layers[i], &wanted, hash, err);
    *value = wanted.value;
    return found >= 0;
}
