/* Entries in the order in which they were added: in memory while there is room, then in a file.
 * All that spills does so through a spool. */
#ifndef ETL_SQL_RUN_SPOOL_H
#define ETL_SQL_RUN_SPOOL_H

#include "sql/run/entry.h"

enum {
    KEPT_BYTES = 4096 /* of a buffer from run to run, so that small runs allocate nothing */
};

/* The memory and the folder that a program's collections share. After a file has failed, adding
 * gives false and reading ends early, with `has_failed` set. */
struct store {
    size_t used, limit;
    const char *folder;
    bool has_failed;
    struct error error;
};

/* Notes that a holder, which had `*held` bytes, now has `size`. */
static inline void store_charge(struct store *s, size_t *held, size_t size)
{
    s->used += size - *held;
    *held = size;
}

/* Whether a holder of that much must take no more. Each may have a little, whatever others have. */
static inline bool store_is_short(const struct store *s, size_t held)
{
    return s->used > s->limit && held > s->limit / 16 && s->folder;
}

/* Zeroed, it is empty. */
struct spool {
    struct buf tail; /* what follows the file */
    size_t filed, held;
    int fd; /* if `filed` is not 0 */
};

static inline size_t spool_size(const struct spool *s)
{
    return s->filed + s->tail.size;
}

/* To be called after entries were put in `tail`. */
MUST_CHECK bool spool_settle(struct spool *s, struct store *store);
/* Empties it, and keeps at most `keep` bytes of memory. */
void spool_reset(struct spool *s, struct store *store, size_t keep);

/* Reads a range of a spool to which nothing is being added. `at` may be set to that of any entry.
 */
struct cursor {
    const struct spool *spool;
    struct store *store;
    size_t at, end;
    struct buf block;
    size_t block_at;
};

static inline struct cursor cursor_open(const struct spool *s, struct store *store)
{
    return (struct cursor){s, store, .end = spool_size(s)};
}

const struct entry *cursor_fetch(struct cursor *c);

/* NULL at the end. An entry is good until the next call. */
static inline const struct entry *cursor_next(struct cursor *c)
{
    if (c->at >= c->end)
        return NULL;
    if (c->at < c->spool->filed)
        return cursor_fetch(c);
    const struct entry *e = (const void *)(c->spool->tail.data + (c->at - c->spool->filed));
    c->at += e->size;
    return e;
}

static inline void cursor_close(struct cursor *c)
{
    if (c->block.data)
        buf_free(&c->block);
}

#endif
