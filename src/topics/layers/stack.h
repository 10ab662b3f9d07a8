/* One shard's layers, as the database has them. A layer is slabs whose keys do not overlap, and
 * what it says of a key hides what the layers below it say. */
#ifndef ETL_TOPICS_LAYERS_STACK_H
#define ETL_TOPICS_LAYERS_STACK_H

#include "topics/layers/slab.h"

struct layer {
    int64_t number;
    int64_t listing_block; /* 0 until it is first saved */
    bool draining;         /* it is being merged into the nearest below that is not */
    struct buf listing;
    struct slab *slabs;
    size_t count;
    int64_t entries;
    struct slab *near;  /* in a lookup: the one whose range has the key, or NULL */
    int64_t held_block; /* the last that a lookup read, or 0 */
    struct buf held;
};

/* Zero it, and set `shelf` and `shard`. */
struct stack {
    struct shelf *shelf;
    int shard;
    struct layer *layers; /* from the bottom up */
    size_t count;
    bool current;
};

/* Catches up with the database unless it is `current`, and reads only the layers that differ. */
MUST_CHECK bool stack_load(struct stack *s, struct error *err);
void stack_free(struct stack *s);

/* These three change only the database, and leave the stack as it was but no longer current. */
/* Gives a layer, which may be a new one, another listing. */
MUST_CHECK bool stack_relist(struct stack *s, const struct layer *layer, struct slice listing,
                             struct error *err);
MUST_CHECK bool stack_drain(struct stack *s, const struct layer *layer, struct error *err);
/* The layer's slabs are the caller's to drop. */
MUST_CHECK bool stack_remove(struct stack *s, const struct layer *layer, struct error *err);

/* The first slab that does not end before `key`, or the count of slabs. */
size_t layer_seek(const struct layer *layer, struct slice key);
/* `*value` is absent if the key has none, and is good until the stack is next used. */
MUST_CHECK bool stack_find(struct stack *s, struct slice key, struct slice *value,
                           struct error *err);

#endif
