/* Reads several layers as one: each key in order, with what the highest of them says of it. */
#ifndef ETL_TOPICS_LAYERS_WEAVE_H
#define ETL_TOPICS_LAYERS_WEAVE_H

#include "topics/layers/stack.h"

/* The place in one layer. */
struct strand {
    const struct layer *layer;
    size_t slab; /* the count of slabs, after the last entry */
    int64_t block;
    int64_t passed; /* how many entries of the slab the weave has moved past */
    struct entry at;
    bool level; /* it is at the weave's key */
    struct buf bytes;
    struct unpacker rest;
};

struct weave {
    struct shelf *shelf;
    struct strand *strands; /* one for each layer, in their order */
    size_t count;
    const struct entry *at; /* NULL after the last; good until the weave moves */
};

/* Goes to the first key that is not below `from`. Close it even if this fails. */
MUST_CHECK bool weave_open(struct weave *w, struct shelf *shelf, const struct layer *layers,
                           size_t count, struct slice from, struct error *err);
MUST_CHECK bool weave_advance(struct weave *w, struct error *err);
void weave_close(struct weave *w);

#endif
