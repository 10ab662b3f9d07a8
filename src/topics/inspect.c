#include "topics/inspect.h"

#include "base/clock.h"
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

/* `*store` is NULL if the stage has none. */
static bool open_local(struct inspector *in, const char *stage, struct store **store,
                       struct error *err)
{
    *store = store_open(in->storage, stage, STORE_READ, err);
    return *store || err->code == ENOENT;
}

/* The same, for a store in which at least what is `wanted` is current. */
static bool open_current(struct inspector *in, const char *stage, struct selection wanted,
                         struct store **store, struct error *err)
{
    if (!open_local(in, stage, store, err))
        return false;
    if (!in->surveyor->mirror)
        return true;
    struct store *local = *store;
    struct stage_plan plan = {.storage = in->storage, .id = stage};
    *store = in->surveyor->mirror(&in->session, &plan, local, wanted, err);
    store_close(local);
    return *store != NULL;
}

bool inspect_shared_state(struct inspector *in, const char *stage, enum space space,
                          struct slice key, state_visitor *visit, void *context, struct error *err)
{
    struct selection wanted = {space, key};
    struct store *store = NULL;
    bool ok = open_current(in, stage, wanted, &store, err) &&
              (!store || store_select(store, STORE_EVERY_SHARD, wanted, visit, context, err));
    store_close(store);
    return ok;
}

bool inspect_census(struct inspector *in, const struct stage_plan *plan,
                    const struct census *census, struct error *err)
{
    if (!in->surveyor->census) {
        struct buf summary = {0};
        bool ok = inspect_entry(in, plan->id, 0, SPACE_STAGE, SUMMARY_KEY, &summary, err);
        if (summary.size > 0 && census->on_summary)
            census->on_summary(census->context, buf_slice(&summary));
        buf_free(&summary);
        return ok;
    }
    struct store *store = NULL;
    bool ok = open_local(in, plan->id, &store, err) &&
              in->surveyor->census(&in->session, plan, store, census, err);
    store_close(store);
    return ok;
}

void spans_add(struct spans *spans, struct span span)
{
    spans->list = mem_resize(spans->list, spans->count + 1, sizeof span);
    spans->list[spans->count++] = span;
}

bool inspect_extent(struct inspector *in, const struct topic *topic, struct spans *spans,
                    struct error *err)
{
    return in->surveyor->extent(&in->session, in->storage, topic, spans, err);
}

/* Unless `exact`, it takes the group's word on Kafka, and reads no changelog. */
static bool find_positions(struct inspector *in, const struct stage_plan *plan, bool exact,
                           struct spans *spans, struct error *err)
{
    if (plan->input_count == 0)
        return true;
    struct store *store = NULL;
    bool ok = (exact ? open_current(in, plan->id, (struct selection){SPACE_ENGINE, SLICE_NONE},
                                    &store, err)
                     : open_local(in, plan->id, &store, err)) &&
              in->surveyor->positions(&in->session, plan, store, exact, spans, err);
    store_close(store);
    return ok;
}

bool inspect_positions(struct inspector *in, const struct stage_plan *plan, struct spans *spans,
                       struct error *err)
{
    return find_positions(in, plan, true, spans, err);
}

bool inspect_lag(struct inspector *in, const struct stage_plan *plan, int64_t *lag,
                 struct error *err)
{
    struct spans spans = {0};
    bool ok = find_positions(in, plan, false, &spans, err);
    *lag = 0;
    for (size_t i = 0; i < spans.count; i++)
        *lag += MAX(spans.list[i].end - spans.list[i].next, 0);
    free(spans.list);
    return ok;
}

bool inspect_backlog(struct inspector *in, const struct stage_plan *plan, int64_t *oldest,
                     struct error *err)
{
    struct spans spans = {0};
    bool ok = find_positions(in, plan, false, &spans, err) && inspect_seek(in, &spans, 0, err);
    *oldest = CLOCK_NEVER;
    for (size_t i = 0; ok && i < spans.count; i++)
        *oldest = MIN(*oldest, spans.list[i].time);
    free(spans.list);
    return ok;
}

static struct span confined(struct span span)
{
    span.next = MIN(MAX(span.next, span.first), span.end);
    return span;
}

bool inspect_seek(struct inspector *in, struct spans *spans, int64_t since, struct error *err)
{
    for (size_t i = 0; i < spans->count; i++) {
        spans->list[i] = confined(spans->list[i]);
        spans->list[i].time = CLOCK_NEVER;
    }
    bool ok = in->surveyor->seek(&in->session, in->storage, spans, since, err);
    for (size_t i = 0; i < spans->count; i++)
        if (spans->list[i].time == CLOCK_NEVER)
            spans->list[i].next = spans->list[i].end;
    return ok;
}

bool inspect_count(struct inspector *in, const struct spans *spans, struct amount *amount,
                   struct error *err)
{
    struct spans kept = {0};
    *amount = (struct amount){0};
    for (size_t i = 0; i < spans->count; i++) {
        spans_add(&kept, confined(spans->list[i]));
        amount->records += kept.list[i].end - kept.list[i].next;
    }
    bool ok = !in->surveyor->count || in->surveyor->count(in->storage, &kept, amount, err);
    free(kept.list);
    return ok;
}

bool inspect_records(struct inspector *in, const struct topic *topic, struct inspect_range range,
                     record_visitor *visit, void *context, struct error *err)
{
    return in->surveyor->records(&in->session, in->storage, topic, range, visit, context, err);
}
