#include "topics/inspect.h"

#include "topics/surveyor.h"

#include <errno.h>
#include <stdlib.h>

struct inspector {
    const struct storage *storage;
    const struct surveyor *surveyor;
    void *session;
};

struct inspector *inspect_open(const struct storage *storage)
{
    struct inspector *in = mem_zeroed(1, sizeof *in);
    in->storage = storage;
    in->surveyor = storage->kafka ? &kafka_surveyor : &embedded_surveyor;
    return in;
}

void inspect_close(struct inspector *in)
{
    if (in && in->session)
        in->surveyor->end_session(in->session);
    free(in);
}

bool inspect_state(struct inspector *in, const char *stage, enum space space, state_visitor *visit,
                   void *context, struct error *err)
{
    struct store *store = store_open(in->storage, stage, STORE_READ, err);
    if (!store)
        return err->code == ENOENT;
    bool ok = store_scan(store, STORE_EVERY_SHARD, space, SLICE_NONE, visit, context, err);
    store_close(store);
    return ok;
}

bool inspect_entry(struct inspector *in, const char *stage, int shard, enum space space,
                   struct slice key, struct buf *value, struct error *err)
{
    struct store *store = store_open(in->storage, stage, STORE_READ, err);
    if (!store)
        return err->code == ENOENT;
    struct state_change entry = {shard, space, key, SLICE_NONE};
    bool ok = store_get(store, &entry, err);
    buf_add(value, entry.value);
    store_close(store);
    return ok;
}

bool inspect_census(struct inspector *in, const struct stage_plan *plan,
                    const struct census *census, struct error *err)
{
    if (!in->surveyor->census) {
        struct buf summary = {0};
        bool ok = inspect_entry(in, plan->id, 0, SPACE_STAGE, SUMMARY_KEY, &summary, err);
        if (summary.size > 0)
            census->on_summary(census->context, buf_slice(&summary));
        buf_free(&summary);
        return ok;
    }
    struct store *store = store_open(in->storage, plan->id, STORE_READ, err);
    bool ok = (store || err->code == ENOENT) &&
              in->surveyor->census(&in->session, plan, store, census, err);
    store_close(store);
    return ok;
}

bool inspect_lag(struct inspector *in, const struct stage_plan *plan, int64_t *lag,
                 struct error *err)
{
    *lag = 0;
    if (plan->input_count == 0)
        return true;
    struct store *store = store_open(in->storage, plan->id, STORE_READ, err);
    bool ok =
        (store || err->code == ENOENT) && in->surveyor->lag(&in->session, plan, store, lag, err);
    store_close(store);
    return ok;
}

bool inspect_records(struct inspector *in, const struct topic *topic, struct inspect_range range,
                     record_visitor *visit, void *context, struct error *err)
{
    return in->surveyor->records(&in->session, in->storage, topic, range, visit, context, err);
}
