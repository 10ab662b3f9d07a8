#include "sql/functions/cache.h"

#include <stdlib.h>

enum {
    CACHE_SIZE = 64
};

struct entry {
    struct cache_key key;
    struct buf text; /* behind the key's */
    void *thing;
};

struct patterns {
    struct entry entries[CACHE_SIZE];
    size_t next; /* the oldest, or the first that is free */
};

void *cache_find(const struct calling *c, struct cache_key key)
{
    for (size_t i = 0; c->patterns && i < CACHE_SIZE && c->patterns->entries[i].thing; i++) {
        const struct entry *e = &c->patterns->entries[i];
        if (e->key.release == key.release && e->key.options == key.options &&
            slice_equal(e->key.text, key.text))
            return e->thing;
    }
    return NULL;
}

static void evict(struct entry *e)
{
    if (e->thing)
        e->key.release(e->thing);
    buf_free(&e->text);
}

void cache_keep(struct calling *c, struct cache_key key, void *thing)
{
    if (!c->patterns)
        c->patterns = mem_zeroed(1, sizeof *c->patterns);
    struct entry *e = &c->patterns->entries[c->patterns->next++ % CACHE_SIZE];
    evict(e);
    *e = (struct entry){.key = key, .thing = thing};
    buf_add(&e->text, key.text);
    e->key.text = buf_slice(&e->text);
}

void patterns_free(struct patterns *p)
{
    for (size_t i = 0; p && i < CACHE_SIZE; i++)
        evict(&p->entries[i]);
    free(p);
}
