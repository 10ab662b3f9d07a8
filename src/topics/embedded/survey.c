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

static bool embedded_lag(void **session, const struct stage_plan *plan, struct store *store,
                         int64_t *lag, struct error *err)
{
    (void)session;
    bool ok = true;
    for (size_t i = 0; ok && i < plan->input_count; i++) {
        struct topic_reader *reader = reader_new(plan->storage, &plan->inputs[i]);
        int64_t offset = 0;
        ok = reader_find_position(reader, plan, store, &offset, err);
        *lag += MAX(reader_end(reader) - offset, 0);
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
    .lag = embedded_lag,
    .records = embedded_records,
};
