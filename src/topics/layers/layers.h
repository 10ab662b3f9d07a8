/* How a store keeps SPACE_KEYS, which may have many millions of keys that come in any order.
 *
 * A row for each would have a commit rewrite a page for nearly every key. Instead, a commit adds
 * its keys as one sorted layer, and layers are merged as they pile up. All of it is in the store's
 * database and transaction, so SQLite sees to durability and to what readers see.
 *
 *   layers   this interface          stack   one shard's layers, and looking up a key
 *   merge    when and what to merge  weave   reading layers in order
 *   slab     entries in blocks       guide   a slab's filter and index
 *
 * Whatever can fail needs a transaction. */
#ifndef ETL_TOPICS_LAYERS_LAYERS_H
#define ETL_TOPICS_LAYERS_LAYERS_H

#include "topics/layers/stack.h"

/* Zero it, and set `shelf.db`. It must not move. */
struct layers {
    struct shelf shelf;
    struct stack *stacks; /* by shard */
    size_t stack_count;
    struct buf staged; /* what has been put, and is in no layer yet */
    size_t staged_count;
};

/* Call it when a transaction begins. */
void layers_outdate(struct layers *l);
/* Frees its memory, with anything that is staged. It can still be used. */
void layers_free(struct layers *l);

MUST_CHECK bool layers_put(struct layers *l, const struct state_change *entry, struct error *err);
/* Writes what has been put. Call it before the transaction commits. */
MUST_CHECK bool layers_flush(struct layers *l, struct error *err);
MUST_CHECK bool layers_forget(struct layers *l, int shard, struct error *err);

/* Fills in `entry->value`, which is good until the next call. */
MUST_CHECK bool layers_get(struct layers *l, struct state_change *entry, struct error *err);
/* 1 if the visitor ended the scan, 0 if the keys ran out, -1 on failure. */
int layers_scan(struct layers *l, int shard, struct slice first, state_visitor *visit,
                void *context, struct error *err);

#endif
