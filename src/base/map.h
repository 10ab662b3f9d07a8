/* A hash table from bytes to a value of fixed size. It keeps a copy of each key. A zeroed map is
 * empty. */
#ifndef ETL_BASE_MAP_H
#define ETL_BASE_MAP_H

#include "base/buf.h"

struct map_slot;

struct map {
    struct map_slot *slots;
    size_t capacity;
    size_t count;
};

/* A key that stands for an address, good until the end of its block. */
#define ADDRESS_KEY(address)                                                                       \
    ((struct slice){(const char *)(const void *[]){(address)}, sizeof(const void *)})

/* The key's value, or NULL. A value stays at its address until its key is removed. */
void *map_find(const struct map *m, struct slice key);
/* The key's value; a new one is `value_size` zero bytes. */
void *map_add(struct map *m, struct slice key, size_t value_size);
void map_remove(struct map *m, struct slice key);
/* Steps through the entries in no order; start with `*cursor` at 0. NULL after the last. */
void *map_next(const struct map *m, size_t *cursor, struct slice *key);
void map_free(struct map *m);

#endif
