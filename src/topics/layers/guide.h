/* What spares a reader most of a slab: a Bloom filter of its keys, and a bound for each of its
 * blocks, which is not below the block's last key and is below the next one's first. It does no
 * I/O. */
#ifndef ETL_TOPICS_LAYERS_GUIDE_H
#define ETL_TOPICS_LAYERS_GUIDE_H

#include "base/buf.h"

/* A zeroed one is empty. */
struct guide_draft {
    struct buf hashes, ends, keys;
};

/* Slices of a stored guide. */
struct guide {
    struct slice filter;
    struct slice ends; /* where each key ends, in 32 bits */
    struct slice keys;
};

/* Filters are stored, so the result for a key must never change. */
uint64_t guide_hash(struct slice key);

void guide_add_key(struct guide_draft *d, struct slice key);
/* `next_key` begins the next block, and is absent after the last. */
void guide_end_block(struct guide_draft *d, struct slice last_key, struct slice next_key);
/* Appends the guide to `out`, and frees the draft's memory, which leaves it empty. */
void guide_finish(struct guide_draft *d, struct buf *out);
void guide_abandon(struct guide_draft *d);

/* False if the bytes are no guide. */
MUST_CHECK bool guide_parse(struct guide *g, struct slice bytes);
/* Has the CPU begin to fetch what guide_may_have() will read. */
void guide_prefetch(const struct guide *g, uint64_t hash);
/* True for each key that was added, and for about one in a hundred of the others. */
bool guide_may_have(const struct guide *g, uint64_t hash);
/* How many blocks there are from the one that would hold `key` to the last; at least 1. */
size_t guide_blocks_from(const struct guide *g, struct slice key);

#endif
