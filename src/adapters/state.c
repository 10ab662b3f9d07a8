/* An operator's reads and writes of the stage's state. */
#include "adapters/stage.h"
#include "base/pack.h"

static int shard_of(const struct host *h, const struct ticket *t)
{
    return t ? t->record.shard : h->tenure.shards->number;
}

bool host_get(struct host *h, const struct ticket *t, enum space space, struct slice key,
              struct slice *value)
{
    struct error err;
    bool ok = engine_get(h->engine, shard_of(h, t), space, key, value, &err);
    if (!ok)
        host_abort(h, &err);
    return ok;
}

void host_put(struct host *h, struct ticket *t, enum space space, struct slice key,
              struct slice value)
{
    if (t)
        results_put(t, space, key, value);
    else
        engine_put(h->engine, shard_of(h, t), space, key, value);
}

bool host_scan(struct host *h, const struct ticket *t, enum space space, struct slice first,
               state_visitor *visit, void *context)
{
    struct error err;
    bool ok = engine_scan(h->engine, shard_of(h, t), space, first, visit, context, &err);
    if (!ok)
        host_abort(h, &err);
    return ok;
}

struct sweeping {
    struct sweep *cursor;
    size_t left;
    bool more;
    stale_test *stale;
    void *context;
    struct buf doomed;
};

static bool sweep_entry(void *context, struct slice key, struct slice value)
{
    struct sweeping *s = context;
    s->more = s->left-- == 0;
    if (s->more)
        buf_add(&s->cursor->next, key);
    else if (s->stale(s->context, key, value))
        pack_slice(&s->doomed, key);
    return !s->more;
}

bool host_sweep(struct host *h, enum space space, struct sweep *cursor, size_t most,
                stale_test *stale, void *context)
{
    struct sweeping s = {cursor, most, false, stale, context, {0}};
    struct buf first = cursor->next;
    cursor->next = (struct buf){0};
    int shard = h->tenure.shards[cursor->shard].number;
    struct error err;
    if (!engine_scan(h->engine, shard, space, buf_slice(&first), sweep_entry, &s, &err))
        host_abort(h, &err);
    for (struct unpacker u = {.rest = buf_slice(&s.doomed)}; u.rest.size > 0;)
        engine_put(h->engine, shard, space, unpack_slice(&u), SLICE_NONE);
    buf_free(&s.doomed);
    buf_free(&first);
    if (cursor->one_shard)
        return s.more;
    if (!s.more)
        cursor->shard = (cursor->shard + 1) % h->tenure.shard_count;
    return s.more || cursor->shard > 0;
}
