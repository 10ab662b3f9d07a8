/* Keeps a stack low, and rid of what has been replaced or deleted.
 *
 * Layers that have outgrown the one below them drain into it, from their lowest keys up, a step
 * with each commit. After any step the stack is as valid as before, so a merge has no state but
 * the marks on those layers, and no commit takes long however many keys there are. */
#ifndef ETL_TOPICS_LAYERS_MERGE_H
#define ETL_TOPICS_LAYERS_MERGE_H

#include "topics/layers/stack.h"

/* Within a write, after a layer of `added` bytes: does merging in proportion to that. */
MUST_CHECK bool merge_some(struct stack *s, size_t added, struct error *err);

#endif
