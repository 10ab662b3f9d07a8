/* The Kafka engine's side of inspect.h. It joins no group, and creates nothing. */
#include "base/clock.h"
#include "base/units.h"
#include "topics/kafka/census.h"
#include "topics/kafka/changelog.h"
#include "topics/kafka/layout.h"
#include "topics/kafka/mirror.h"
#include "topics/kafka/tour.h"
#include "topics/surveyor.h"

#include <poll.h>
#include <stdlib.h>

enum {
    /* To count records is to fetch them. Beyond this much, the rest is estimated. */
    COUNTED_RECORDS = 2000000,
    COUNTED_BYTES = MIB(256),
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
                           struct tour *x, struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        int partitions = cluster_count_partitions(c, topics[i].name, err);
        if (partitions < 0)
            return false;
        for (int partition = 0; partition < partitions; partition++) {
            x->cursors = mem_resize(x->cursors, x->count + 1, sizeof *x->cursors);
            x->cursors[x->count++] = (struct cursor){
                .topic = topics[i].name, .partition = partition, .input = (int)i, .next = -1};
        }
    }
    return cluster_measure(c, x->cursors, x->count, err);
}

static void add_spans(struct spans *spans, const struct topic *topics, const struct tour *x)
{
    for (const struct cursor *at = x->cursors; at < x->cursors + x->count; at++)
        spans_add(spans, (struct span){
                             .topic = &topics[at->input],
                             .partition = at->partition,
                             .first = at->first,
                             .end = at->end,
                             .next = at->next < 0 ? at->first : at->next,
                             .begun = at->next >= 0,
                         });
}

static bool survey_extent(void **session, const struct storage *storage, const struct topic *topic,
                          struct spans *spans, struct error *err)
{
    struct client *c = connect_session(session, storage, err);
    struct tour x = {0};
    bool ok = c && measure_topics(c, topic, 1, &x, err);
    add_spans(spans, topic, &x);
    free(x.cursors);
    return ok;
}

static bool survey_positions(void **session, const struct stage_plan *plan, struct store *store,
                             bool is_current, struct spans *spans, struct error *err)
{
    struct client *c = connect_session(session, plan->storage, err);
    struct tour x = {0};
    char *group = layout_group(plan);
    bool ok = c && measure_topics(c, plan->inputs, plan->input_count, &x, err) &&
              (is_current || cluster_find_group_offsets(c, group, x.cursors, x.count, err));
    bool has_begun = false; /* to read the topic: a partition with no position is then new */
    for (size_t i = 0; ok && i < x.count; i++) {
        struct cursor *at = &x.cursors[i];
        /* The group forgets an offset that has not moved for days. */
        if (at->next < 0 && store)
            ok = changelog_find_position(store, STORE_EVERY_SHARD, at->topic, at->partition,
                                         &at->next, err);
        if (at->partition == 0)
            has_begun = at->next >= 0;
        if (at->next < 0 && has_begun)
            at->next = at->first;
    }
    add_spans(spans, plan->inputs, &x);
    for (size_t i = 0; plan->start_at_latest && i < spans->count; i++)
        if (!spans->list[i].begun)
            spans->list[i].next = spans->list[i].end;
    free(group);
    free(x.cursors);
    return ok;
}

static struct store *survey_mirror(void **session, const struct stage_plan *plan,
                                   struct store *store, struct selection wanted, struct error *err)
{
    struct client *c = connect_session(session, plan->storage, err);
    return c ? mirror_open(c, plan, store, wanted, err) : NULL;
}

static bool survey_census(void **session, const struct stage_plan *plan, struct store *store,
                          const struct census *census, struct error *err)
{
    struct client *c = connect_session(session, plan->storage, err);
    return c && census_take(c, plan, store, census, err);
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
        for (size_t i = 0; i < t->count; i++) {
            struct cursor *at = &t->cursors[i];
            at->next = MAX(at->first, at->end - reach);
            stamps[i].size = 0;
        }
        if (!tour_take(t, false, note_stamp, stamps, err))
            return false;
        enough = true;
        for (size_t i = 0; i < t->count; i++) {
            const struct cursor *at = &t->cursors[i];
            if (at->next > at->first && (int64_t)(stamps[i].size / sizeof(struct stamp)) < wanted)
                enough = false;
        }
    }
    return true;
}

/* Moves the cursors back from their ends, each time over the newest record before any of them. */
static void step_back(struct tour *x, int64_t steps, struct buf *stamps)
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

static bool find_starts(struct tour *x, int64_t last, struct error *err)
{
    int64_t offsets = 0;
    for (size_t i = 0; i < x->count; i++) {
        x->cursors[i].next = x->cursors[i].first;
        offsets += x->cursors[i].end - x->cursors[i].first;
    }
    if (last >= offsets)
        return true;
    struct buf *stamps = mem_zeroed(x->count, sizeof *stamps);
    bool ok = last == 0 || gather_stamps(x, last, stamps, err);
    for (size_t i = 0; i < x->count; i++)
        x->cursors[i].next = x->cursors[i].end;
    step_back(x, last, stamps);
    for (size_t i = 0; i < x->count; i++)
        buf_free(&stamps[i]);
    free(stamps);
    return ok;
}

static bool read_topic(struct tour *t, struct client *c, const struct topic *topic,
                       struct inspect_range range, record_visitor *visit, void *context,
                       struct error *err)
{
    for (;;) {
        if (!measure_topics(c, topic, 1, t, err))
            return false;
        if (t->count > 0)
            return find_starts(t, range.last, err) &&
                   tour_take(t, range.follow, visit, context, err);
        if (!range.follow || !visit(context, NULL))
            return true;
        range.last = INSPECT_ALL; /* all that is in a topic which has yet to appear is new */
        (void)poll(NULL, 0, TOUR_IDLE_MS);
    }
}

static bool survey_records(void **session, const struct storage *storage, const struct topic *topic,
                           struct inspect_range range, record_visitor *visit, void *context,
                           struct error *err)
{
    struct client *c = connect_session(session, storage, err);
    if (!c)
        return false;
    struct tour t = {.storage = storage};
    bool ok = read_topic(&t, c, topic, range, visit, context, err);
    free(t.cursors);
    return ok;
}

/* A tour of what lies ahead in each span. */
static struct tour tour_of(const struct storage *storage, const struct spans *spans)
{
    struct tour t = {storage, mem_zeroed(spans->count, sizeof *t.cursors), spans->count};
    for (size_t i = 0; i < spans->count; i++) {
        const struct span *s = &spans->list[i];
        t.cursors[i] = (struct cursor){.topic = s->topic->name,
                                       .partition = s->partition,
                                       .first = s->first,
                                       .end = s->end,
                                       .next = s->next};
    }
    return t;
}

struct search {
    struct tour tour;
    struct spans *spans;
    int64_t since;
};

static bool note_if_late_enough(void *context, const struct record *record)
{
    struct search *s = context;
    int64_t time = MAX(record->time, 0); /* another client's record may have none */
    if (time >= s->since) {
        s->spans->list[record->shard].next = s->tour.cursors[record->shard].end = record->offset;
        s->spans->list[record->shard].time = time;
    }
    return true;
}

/* The brokers know a migrated record by the time of its migration, which is later than its own. So
 * they tell only where to begin looking. */
static bool survey_seek(void **session, const struct storage *storage, struct spans *spans,
                        int64_t since, struct error *err)
{
    struct client *c = connect_session(session, storage, err);
    struct search s = {tour_of(storage, spans), spans, since};
    bool ok = c && (since == 0 || cluster_find_time(c, s.tour.cursors, s.tour.count, since, err)) &&
              tour_take(&s.tour, false, note_if_late_enough, &s, err);
    free(s.tour.cursors);
    return ok;
}

struct sample {
    struct tour tour;
    int64_t records, offsets;
    size_t bytes;
    bool is_full;
};

static bool add_to_sample(void *context, const struct record *record)
{
    struct sample *s = context;
    struct cursor *at = &s->tour.cursors[record->shard];
    s->offsets += record->offset + 1 - at->next;
    at->next = record->offset + 1;
    s->bytes += record->key.size + record->value.size;
    s->is_full = ++s->records == COUNTED_RECORDS || s->bytes >= COUNTED_BYTES;
    return !s->is_full;
}

static bool survey_count(const struct storage *storage, const struct spans *spans,
                         struct amount *amount, struct error *err)
{
    struct sample s = {.tour = tour_of(storage, spans)};
    bool ok = tour_take(&s.tour, false, add_to_sample, &s, err);
    amount->estimated = s.is_full;
    amount->records =
        s.is_full ? (int64_t)((double)amount->records * (double)s.records / (double)s.offsets)
                  : s.records;
    free(s.tour.cursors);
    return ok;
}

const struct surveyor kafka_surveyor = {
    .extent = survey_extent,
    .positions = survey_positions,
    .seek = survey_seek,
    .records = survey_records,
    .count = survey_count,
    .mirror = survey_mirror,
    .census = survey_census,
    .end_session = survey_end,
};
