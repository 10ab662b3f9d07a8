/* The Kafka engine's side of inspect.h. It joins no group, and creates nothing. */
#include "base/clock.h"
#include "base/file.h"
#include "topics/kafka/census.h"
#include "topics/kafka/changelog.h"
#include "topics/kafka/fetcher.h"
#include "topics/kafka/layout.h"
#include "topics/surveyor.h"
#include "topics/thread.h"

#include <stdlib.h>

enum {
    IDLE_WAIT_MS = 250,
    /* A live writer ends its transaction sooner. What lies behind a dead one's is left out. */
    OPEN_TRANSACTION_WAIT_MS = 1000,
};

/* Partitions, measured up to the end of their open transactions. */
struct extent {
    struct cursor *cursors;
    size_t count;
};

static struct client *connect_session(void **session, const struct storage *storage,
                                      struct error *err)
{
    if (*session) {
        rd_kafka_poll(client_handle(*session), 0); /* drops its reports of lost connections */
        return *session;
    }
    rd_kafka_conf_t *conf = client_configure(storage, NULL, err);
    if (!conf)
        return NULL;
    client_set(conf, "isolation.level", "read_uncommitted");
    *session = client_open(storage, NULL, RD_KAFKA_CONSUMER, conf, err);
    return *session;
}

static void survey_end(void *session)
{
    client_close(session);
}

static bool measure_topics(struct client *c, const struct topic *topics, size_t count,
                           struct extent *x, struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        int partitions = cluster_count_partitions(c, topics[i].name, err);
        if (partitions < 0)
            return false;
        for (int partition = 0; partition < partitions; partition++) {
            x->cursors = mem_resize(x->cursors, x->count + 1, sizeof *x->cursors);
            x->cursors[x->count++] =
                (struct cursor){.topic = topics[i].name, .partition = partition, .next = -1};
        }
    }
    return cluster_measure(c, x->cursors, x->count, err);
}

static bool survey_lag(void **session, const struct stage_plan *plan, struct store *store,
                       int64_t *lag, struct error *err)
{
    struct client *c = connect_session(session, plan->storage, err);
    struct extent x = {0};
    char *group = layout_group(plan);
    bool ok = c && measure_topics(c, plan->inputs, plan->input_count, &x, err) &&
              cluster_find_group_offsets(c, group, x.cursors, x.count, err);
    bool has_begun = false; /* to read the topic: a partition with no position is then new */
    for (size_t i = 0; ok && i < x.count; i++) {
        struct cursor *at = &x.cursors[i];
        /* The group forgets an offset that has not moved for days. */
        if (at->next < 0 && store)
            ok = changelog_find_position(store, STORE_EVERY_SHARD, at->topic, at->partition,
                                         &at->next, err);
        if (at->partition == 0)
            has_begun = at->next >= 0;
        if (at->next < 0)
            at->next = plan->start_at_latest && !has_begun ? at->end : at->first;
        *lag += MAX(at->end - at->next, 0);
    }
    free(group);
    free(x.cursors);
    return ok;
}

static bool survey_census(void **session, const struct stage_plan *plan, struct store *store,
                          const struct census *census, struct error *err)
{
    struct client *c = connect_session(session, plan->storage, err);
    return c && census_take(c, plan, store, census, err);
}

/* A reading of one topic, whose partition p is cursor p. */
struct tour {
    const struct storage *storage;
    struct extent extent;
    int waker;
};

static bool visit_fetched(const struct tour *t, struct fetcher *f, bool follow,
                          record_visitor *visit, void *context, struct error *err)
{
    const struct cursor *cursors = t->extent.cursors;
    int64_t idle_since = CLOCK_NEVER;
    for (;;) {
        struct record record;
        int result = fetcher_next(f, &record, err);
        if (result < 0)
            return false;
        bool wanted = result > 0 && (follow || record.offset < cursors[record.partition].end);
        if (wanted && !record.filler && !visit(context, &record))
            return true;
        if (wanted) {
            idle_since = CLOCK_NEVER;
            continue;
        }
        if (follow ? !visit(context, NULL) : fetcher_reached(f, cursors))
            return true;
        idle_since = MIN(idle_since, clock_steady());
        int64_t idle = follow ? 0 : clock_steady() - idle_since;
        if (idle > OPEN_TRANSACTION_WAIT_MS && fetcher_blocked(f, cursors))
            return true;
        if (result > 0)
            continue;
        if (idle > CLIENT_PATIENCE_MS)
            return client_fail(fetcher_client(f), RD_KAFKA_RESP_ERR__TIMED_OUT, NULL, err);
        rd_kafka_poll(client_handle(fetcher_client(f)), 0);
        thread_wait(t->waker, IDLE_WAIT_MS);
    }
}

/* Visits the records from each cursor's `next`, up to its `end` unless following. */
static bool visit_records(const struct tour *t, bool follow, record_visitor *visit, void *context,
                          struct error *err)
{
    struct fetcher *f =
        fetcher_open(t->storage, NULL, t->extent.cursors, t->extent.count, t->waker, err);
    bool ok = f && visit_fetched(t, f, follow, visit, context, err);
    fetcher_close(f);
    return ok;
}

struct stamp {
    int64_t time;
    int64_t offset;
};

static struct stamp stamp_of_last(const struct buf *stamps)
{
    struct stamp stamp;
    memcpy(&stamp, stamps->data + stamps->size - sizeof stamp, sizeof stamp);
    return stamp;
}

/* The context is a buf of stamps for each partition. */
static bool note_stamp(void *context, const struct record *record)
{
    struct buf *stamps = context;
    struct stamp stamp = {record->time, record->offset};
    buf_add(&stamps[record->partition], (struct slice){(const char *)&stamp, sizeof stamp});
    return true;
}

/* Markers and aborted records take up offsets, so it looks further and further back, until it has
 * `wanted` stamps from each partition or all that there are. */
static bool gather_stamps(struct tour *t, int64_t wanted, struct buf *stamps, struct error *err)
{
    bool enough = false;
    for (int64_t reach = 2 * wanted + 2; !enough; reach = MIN(reach, INT64_MAX / 8) * 8) {
        for (size_t i = 0; i < t->extent.count; i++) {
            struct cursor *at = &t->extent.cursors[i];
            at->next = MAX(at->first, at->end - reach);
            stamps[i].size = 0;
        }
        if (!visit_records(t, false, note_stamp, stamps, err))
            return false;
        enough = true;
        for (size_t i = 0; i < t->extent.count; i++) {
            const struct cursor *at = &t->extent.cursors[i];
            if (at->next > at->first && (int64_t)(stamps[i].size / sizeof(struct stamp)) < wanted)
                enough = false;
        }
    }
    return true;
}

/* Moves the cursors back from their ends, each time over the newest record before any of them. */
static void step_back(struct extent *x, int64_t steps, struct buf *stamps)
{
    for (; steps > 0; steps--) {
        struct buf *newest = NULL;
        for (struct buf *s = stamps; s < stamps + x->count; s++)
            if (s->size > 0 && (!newest || stamp_of_last(s).time > stamp_of_last(newest).time))
                newest = s;
        if (!newest)
            return;
        x->cursors[newest - stamps].next = stamp_of_last(newest).offset;
        newest->size -= sizeof(struct stamp);
    }
}

static bool find_starts(struct tour *t, int64_t last, struct error *err)
{
    struct extent *x = &t->extent;
    int64_t offsets = 0;
    for (size_t i = 0; i < x->count; i++) {
        x->cursors[i].next = x->cursors[i].first;
        offsets += x->cursors[i].end - x->cursors[i].first;
    }
    if (last >= offsets)
        return true;
    struct buf *stamps = mem_zeroed(x->count, sizeof *stamps);
    bool ok = last == 0 || gather_stamps(t, last, stamps, err);
    for (size_t i = 0; i < x->count; i++)
        x->cursors[i].next = x->cursors[i].end;
    step_back(x, last, stamps);
    for (size_t i = 0; i < x->count; i++)
        buf_free(&stamps[i]);
    free(stamps);
    return ok;
}

static bool take_tour(struct tour *t, struct client *c, const struct topic *topic,
                      struct inspect_range range, record_visitor *visit, void *context,
                      struct error *err)
{
    for (;;) {
        if (!measure_topics(c, topic, 1, &t->extent, err))
            return false;
        if (t->extent.count > 0)
            return find_starts(t, range.last, err) &&
                   visit_records(t, range.follow, visit, context, err);
        if (!range.follow || !visit(context, NULL))
            return true;
        range.last = INSPECT_ALL; /* all that is in a topic which has yet to appear is new */
        thread_wait(t->waker, IDLE_WAIT_MS);
    }
}

static bool survey_records(void **session, const struct storage *storage, const struct topic *topic,
                           struct inspect_range range, record_visitor *visit, void *context,
                           struct error *err)
{
    struct client *c = connect_session(session, storage, err);
    if (!c)
        return false;
    struct tour t = {.storage = storage, .waker = thread_open_waker(err)};
    bool ok = t.waker >= 0 && take_tour(&t, c, topic, range, visit, context, err);
    file_release(&t.waker);
    free(t.extent.cursors);
    return ok;
}

const struct surveyor kafka_surveyor = {
    .lag = survey_lag,
    .records = survey_records,
    .census = survey_census,
    .end_session = survey_end,
};
