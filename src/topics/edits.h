/* The last change of each key of state, for one commit. A commit may change tens of thousands, so
 * they lie side by side in one buffer. A zeroed one is empty. */
#ifndef ETL_TOPICS_EDITS_H
#define ETL_TOPICS_EDITS_H

#include "topics/topic.h"

struct state_change {
    int shard;
    enum space space;
    struct slice key;
    struct slice value; /* absent if deleted */
};

struct edits {
    struct buf log; /* every change, even one that a later has replaced */
    uint64_t *slots;
    size_t capacity, count;
    struct buf scratch;
};

/* `change` may borrow from the edits. What else does is good until this is next called. */
void edits_put(struct edits *e, const struct state_change *change);
/* Whether `change`'s key was changed; if so, fills in its value. */
bool edits_find(const struct edits *e, struct state_change *change);
/* Orders two of `struct state_change` by shard, space and key, as for qsort(). */
int edits_compare(const void *left, const void *right);
/* The changes in that order: all, if `from` is NULL, and else those of its shard and space from its
 * key on. The caller frees the array. */
struct state_change *edits_sorted(const struct edits *e, const struct state_change *from,
                                  size_t *count);
void edits_free(struct edits *e);

#endif
