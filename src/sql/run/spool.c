#include "sql/run/spool.h"

#include "base/file.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* How much is read or written at a time. */
static size_t block_size(const struct store *store)
{
    return MIN(MAX(store->limit / 64, (size_t)KIB(1)), (size_t)KIB(64));
}

static bool fail(struct store *store)
{
    store->has_failed = true;
    return error_wrap(&store->error, "cannot keep the rows that do not fit in memory");
}

static bool open_nameless(struct spool *s, struct store *store)
{
    char *path = file_join(store->folder, "spill-XXXXXX");
    s->fd = mkostemp(path, O_CLOEXEC);
    bool ok = s->fd >= 0 && unlink(path) == 0;
    if (!ok) {
        error_system(&store->error, "cannot make a file in %s", store->folder);
        file_release(&s->fd);
    }
    free(path);
    return ok;
}

static bool write_tail(struct spool *s, struct store *store)
{
    if (s->filed == 0 && !open_nameless(s, store))
        return fail(store);
    bool ok = file_write(s->fd, buf_slice(&s->tail), store->folder, &store->error);
    s->filed += s->tail.size;
    buf_reset(&s->tail, 4 * block_size(store));
    store_charge(store, &s->held, 0);
    return ok || fail(store);
}

/* Spools leave half of the memory to tables, which lose far more by spilling. */
bool spool_settle(struct spool *s, struct store *store)
{
    store_charge(store, &s->held, s->tail.size);
    bool is_due = (s->filed > 0 || store->used > store->limit / 2) && store->folder &&
                  s->tail.size >= block_size(store);
    return !store->has_failed && (!is_due || write_tail(s, store));
}

void spool_reset(struct spool *s, struct store *store, size_t keep)
{
    if (s->filed > 0)
        file_release(&s->fd);
    s->filed = 0;
    buf_reset(&s->tail, keep);
    store_charge(store, &s->held, 0);
}

/* Makes the block hold `size` bytes from the cursor's place. */
static bool cover(struct cursor *c, size_t size)
{
    if (c->at >= c->block_at && c->at + size <= c->block_at + c->block.size)
        return true;
    struct store *store = c->store;
    size_t ahead = MIN(MIN(c->end, c->spool->filed) - c->at, block_size(store));
    c->block.size = 0;
    c->block_at = c->at;
    if (store->has_failed)
        return false;
    if (!file_read_at(c->spool->fd, &c->block, MAX(size, ahead), (int64_t)c->at, store->folder,
                      &store->error))
        return fail(store);
    if (c->block.size >= size)
        return true;
    errno = EIO;
    error_system(&store->error, "a file in %s has been cut short", store->folder);
    return fail(store);
}

static const struct entry *in_block(const struct cursor *c)
{
    return (const void *)(c->block.data + (c->at - c->block_at));
}

const struct entry *cursor_fetch(struct cursor *c)
{
    if (!cover(c, sizeof(struct entry)) || !cover(c, in_block(c)->size))
        return NULL;
    const struct entry *e = in_block(c);
    c->at += e->size;
    return e;
}
