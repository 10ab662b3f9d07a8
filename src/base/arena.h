/* Memory for many small things that all go at once. A zeroed arena is empty. */
#ifndef ETL_BASE_ARENA_H
#define ETL_BASE_ARENA_H

#include "base/buf.h"

struct arena_block;

struct arena {
    char *next;
    size_t left;
    size_t size; /* of all its blocks */
    struct arena_block *blocks;
};

/* The size of the next block is at least this. */
NEVER_NULL void *arena_grow(struct arena *a, size_t size);

/* Not cleared, and aligned to 8 bytes. */
NEVER_NULL static inline void *arena_take(struct arena *a, size_t size)
{
    size = (size + 7) & ~(size_t)7;
    if (size >= a->left)
        return arena_grow(a, size);
    a->next += size;
    a->left -= size;
    return a->next - size;
}

NEVER_NULL void *arena_zeroed(struct arena *a, size_t count, size_t size);
/* A copy with a NUL after it. */
NEVER_NULL char *arena_copy(struct arena *a, struct slice bytes);

/* Takes back all that was given out, and keeps a small block for what comes next. */
void arena_clear(struct arena *a);
void arena_free(struct arena *a);

#endif
