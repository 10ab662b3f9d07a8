#include "base/map.h"

#include <stdlib.h>
#include <xxhash.h>

struct map_entry {
    struct slice key; /* its bytes follow the value */
    max_align_t value[];
};

/* Open addressing with linear probing, at most half full. */
struct map_slot {
    uint64_t hash;
    struct map_entry *entry;
};

static struct map_slot *locate(const struct map *m, struct slice key, uint64_t hash)
{
    size_t mask = m->capacity - 1;
    for (size_t i = hash & mask;; i = (i + 1) & mask) {
        struct map_slot *slot = &m->slots[i];
        if (!slot->entry || (slot->hash == hash && slice_equal(slot->entry->key, key)))
            return slot;
    }
}

static void grow(struct map *m)
{
    struct map old = *m;
    m->capacity = MAX(old.capacity * 2, 16);
    m->slots = mem_zeroed(m->capacity, sizeof *m->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].entry)
            *locate(m, old.slots[i].entry->key, old.slots[i].hash) = old.slots[i];
    free(old.slots);
}

void *map_find(const struct map *m, struct slice key)
{
    if (m->count == 0)
        return NULL;
    struct map_entry *entry = locate(m, key, XXH3_64bits(key.data, key.size))->entry;
    return entry ? entry->value : NULL;
}

void *map_add(struct map *m, struct slice key, size_t value_size)
{
    if (m->count * 2 >= m->capacity)
        grow(m);
    uint64_t hash = XXH3_64bits(key.data, key.size);
    struct map_slot *slot = locate(m, key, hash);
    if (!slot->entry) {
        struct map_entry *entry = mem_zeroed(1, sizeof *entry + value_size + key.size);
        char *copy = (char *)entry->value + value_size;
        if (key.size > 0)
            memcpy(copy, key.data, key.size);
        entry->key = (struct slice){copy, key.size};
        *slot = (struct map_slot){hash, entry};
        m->count++;
    }
    return slot->entry->value;
}

void map_remove(struct map *m, struct slice key)
{
    if (m->count == 0)
        return;
    struct map_slot *slot = locate(m, key, XXH3_64bits(key.data, key.size));
    if (!slot->entry)
        return;
    free(slot->entry);
    m->count--;
    /* Move back each later entry that the hole would cut off from its home slot. */
    size_t mask = m->capacity - 1;
    size_t hole = (size_t)(slot - m->slots);
    for (size_t i = (hole + 1) & mask; m->slots[i].entry; i = (i + 1) & mask) {
        if (((i - m->slots[i].hash) & mask) >= ((i - hole) & mask)) {
            m->slots[hole] = m->slots[i];
            hole = i;
        }
    }
    m->slots[hole].entry = NULL;
}

void *map_next(const struct map *m, size_t *cursor, struct slice *key)
{
    while (*cursor < m->capacity) {
        struct map_entry *entry = m->slots[(*cursor)++].entry;
        if (entry) {
            *key = entry->key;
            return entry->value;
        }
    }
    return NULL;
}

void map_free(struct map *m)
{
    for (size_t i = 0; i < m->capacity; i++)
        free(m->slots[i].entry);
    free(m->slots);
    *m = (struct map){0};
}
