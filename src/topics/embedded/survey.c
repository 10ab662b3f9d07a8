/* The embedded engine's side of inspect.h. */
#include "base/log.h"
#include "topics/embedded/bell.h"
#include "topics/embedded/reader.h"
#include "topics/surveyor.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    FOLLOW_WAIT_MS = 500
};

static bool add_span(struct topic_reader *reader, const struct topic *topic, struct spans *spans,
                     struct error *err)
{
    struct span span = {.topic = topic, .end = reader_end(reader)};
    if (!reader_first(reader, &span.first, err))
        return false;
    span.next = span.first;
    spans_add(spans, span);
    return true;
}

static bool embedded_extent(void **session, const struct storage *storage,
                            const struct topic *topic, struct spans *spans, struct error *err)
{
    (void)session;
    struct topic_reader *reader = reader_new(storage, topic);
    bool ok = reader_refresh(reader, err) && add_span(reader, topic, spans, err);
    reader_free(reader);
    return ok;
}

static bool embedded_positions(void **session, const struct stage_plan *plan, struct store *store,
                               bool is_current, struct spans *spans, struct error *err)
{
    (void)session, (void)is_current;
    bool begun = false;
    bool ok = !store || store_was_used(store, &begun, err);
    for (size_t i = 0; ok && i < plan->input_count; i++) {
        struct topic_reader *reader = reader_new(plan->storage, &plan->inputs[i]);
        int64_t offset = 0;
        ok = reader_find_position(reader, plan, store, &offset, err) &&
             add_span(reader, &plan->inputs[i], spans, err);
        if (ok) {
            spans->list[spans->count - 1].next = offset;
            spans->list[spans->count - 1].begun = begun;
        }
        reader_free(reader);
    }
    return ok;
}

/* Moves the place past the segments that a later one shows to be older than `since`. */
static bool pass_old_segments(struct topic_reader *reader, const struct storage *storage,
                              struct span *span, int64_t since, struct error *err)
{
    char *folder = segment_folder(storage, span->topic);
    size_t count = 0;
    int64_t *segments = segment_list(folder, &count, err);
    bool ok = segments != NULL;
    for (size_t i = count; ok && i > 0 && segments[i - 1] > span->next; i--) {
        if (segments[i - 1] >= span->end)
            continue;
        struct record record = {0};
        reader_aim(reader, segments[i - 1]);
        ok = reader_next(reader, &record, err) >= 0;
        if (record.time < since)
            span->next = segments[i - 1];
    }
    free(segments);
    free(folder);
    return ok;
}

static bool seek_span(struct topic_reader *reader, const struct storage *storage, struct span *span,
                      int64_t since, struct error *err)
{
    if (!reader_refresh(reader, err) ||
        (since > 0 && !pass_old_segments(reader, storage, span, since, err)) ||
        !reader_seek(reader, span->next, err) || !reader_leap(reader, err))
        return false;
    for (struct record record; span->next < span->end; span->next++) {
        int result = reader_next(reader, &record, err);
        if (result > 0 && record.time >= since)
            span->time = record.time;
        if (result <= 0 || record.time >= since)
            return result >= 0;
    }
    return true;
}

static bool embedded_seek(void **session, const struct storage *storage, struct spans *spans,
                          int64_t since, struct error *err)
{
    (void)session;
    bool ok = true;
    for (size_t i = 0; ok && i < spans->count; i++) {
        struct span *span = &spans->list[i];
        struct topic_reader *reader = reader_new(storage, span->topic);
        ok = span->next == span->end || seek_span(reader, storage, span, since, err);
        /* A running stage has read on since the span was measured, and let its records expire. */
        if (!ok && err->code == ERANGE)
            ok = reader_refresh(reader, err) && reader_first(reader, &span->next, err) &&
                 (span->next >= span->end || seek_span(reader, storage, span, since, err));
        reader_free(reader);
    }
    return ok;
}

/* Goes to the `last` newest records, or to the oldest that is kept, which may expire meanwhile. */
static bool seek_kept(struct topic_reader *reader, int64_t last, struct error *err)
{
    for (int64_t tried = -1, first = 0;; tried = first) {
        if (!reader_refresh(reader, err) || !reader_first(reader, &first, err))
            return false;
        if (reader_seek(reader, MAX(first, reader_end(reader) - last), err))
            return true;
        if (err->code != ERANGE || first == tried)
            return false;
    }
}

/* As reader_next(), for an onlooker, whom retention does not wait for. */
static int next_kept(struct topic_reader *reader, struct record *record, struct error *err)
{
    int result = 0;
    while ((result = reader_next(reader, record, err)) < 0 && err->code == ERANGE) {
        int64_t wanted = reader_offset(reader);
        if (!seek_kept(reader, INSPECT_ALL, err))
            return -1;
        log_say(LOG_WARN, NULL, "%" PRId64 " records expired before they could be read",
                reader_offset(reader) - wanted);
    }
    return result;
}

/* `bell` is NULL unless following. */
static bool visit_records(struct topic_reader *reader, struct bell *bell, record_visitor *visit,
                          void *context, struct error *err)
{
    for (;;) {
        struct record record = {0};
        int result = next_kept(reader, &record, err);
        if (result < 0)
            return false;
        if ((result == 0 && !bell) || !visit(context, result > 0 ? &record : NULL))
            return true;
        if (result == 0) {
            (void)poll(&(struct pollfd){.fd = bell_fd(bell), .events = POLLIN}, 1, FOLLOW_WAIT_MS);
            if (bell_take(bell) && !reader_refresh(reader, err))
                return false;
        }
    }
}

static bool embedded_records(void **session, const struct storage *storage,
                             const struct topic *topic, struct inspect_range range,
                             record_visitor *visit, void *context, struct error *err)
{
    (void)session;
    struct bell *bell = NULL;
    if (range.follow) {
        char *name = mem_format("%d", (int)getpid()); /* no stage's id is a number */
        bell = bell_open(storage, name, topic, 1, err);
        free(name);
        if (!bell)
            return false;
    }
    struct topic_reader *reader = reader_new(storage, topic);
    bool ok =
        seek_kept(reader, range.last, err) && visit_records(reader, bell, visit, context, err);
    reader_free(reader);
    bell_close(bell);
    return ok;
}

const struct surveyor embedded_surveyor = {
    .extent = embedded_extent,
    .positions = embedded_positions,
    .seek = embedded_seek,
    .records = embedded_records,
};
