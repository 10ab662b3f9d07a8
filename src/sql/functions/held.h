/* What an aggregate keeps from row to row. Zeroed, each is empty. */
#ifndef ETL_SQL_FUNCTIONS_HELD_H
#define ETL_SQL_FUNCTIONS_HELD_H

#include "sql/value.h"

/* A value whose bytes are in room that is used again for the next. */
struct held {
    struct value value;
    char *room;
    size_t capacity;
};

/* Makes room for `size` bytes, with the first `keep` of those that are there. */
static inline void held_reserve(struct held *h, size_t size, size_t keep, struct arena *kept)
{
    if (size <= h->capacity)
        return;
    h->capacity = MAX(size, 2 * h->capacity);
    char *room = arena_take(kept, h->capacity);
    h->room = keep > 0 ? memcpy(room, h->room, keep) : room;
}

static inline void held_set(struct held *h, struct value v, struct arena *kept)
{
    if (v.size > 0) {
        held_reserve(h, v.size, 0, kept);
        v.bytes = memmove(h->room, v.bytes, v.size);
    }
    h->value = v;
}

#endif
