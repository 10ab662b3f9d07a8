#include "base/arena.h"

#include "base/units.h"

#include <stdlib.h>

enum {
    SMALLEST_BLOCK = KIB(4),
    /* Blocks double up to this size, which is also the most that arena_clear() keeps. */
    USUAL_BLOCK = KIB(64),
};

struct arena_block {
    struct arena_block *older;
    size_t size;
    char bytes[];
};

void *arena_grow(struct arena *a, size_t size)
{
    size_t room = MAX(size, MIN(MAX(a->size, SMALLEST_BLOCK), USUAL_BLOCK));
    struct arena_block *block = mem_resize(NULL, 1, sizeof *block + room);
    *block = (struct arena_block){a->blocks, room};
    a->blocks = block;
    a->size += room;
    if (room - size > a->left) {
        a->next = block->bytes + size;
        a->left = room - size;
    }
    return block->bytes;
}

void *arena_zeroed(struct arena *a, size_t count, size_t size)
{
    return memset(arena_take(a, count * size), 0, count * size);
}

char *arena_copy(struct arena *a, struct slice bytes)
{
    char *copy = arena_take(a, bytes.size + 1);
    if (bytes.size > 0)
        memcpy(copy, bytes.data, bytes.size);
    copy[bytes.size] = '\0';
    return copy;
}

void arena_clear(struct arena *a)
{
    struct arena_block *kept = a->blocks;
    if (kept && (kept->older || kept->size > USUAL_BLOCK)) {
        kept = kept->size <= USUAL_BLOCK ? kept : NULL;
        a->blocks = kept ? kept->older : a->blocks;
        arena_free(a);
    }
    if (kept) {
        kept->older = NULL;
        *a = (struct arena){kept->bytes, kept->size, kept->size, kept};
    }
}

void arena_free(struct arena *a)
{
    while (a->blocks) {
        struct arena_block *older = a->blocks->older;
        free(a->blocks);
        a->blocks = older;
    }
    *a = (struct arena){0};
}
