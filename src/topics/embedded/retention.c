#include "topics/embedded/retention.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    /* Readers do not announce their commits, so one that holds a segment is asked again. */
    LONGEST_RECHECK_MS = 60000,
};

/* The lowest offset that a reader has yet to commit. One with no position needs everything, and
 * so does one whose position cannot be read: its trouble must not stop the writer too. */
static int64_t lowest_needed(const struct stage_plan *plan, const struct topic *topic)
{
    int64_t lowest = INT64_MAX;
    for (size_t i = 0; i < plan->reader_count; i++) {
        if (strcmp(plan->readers[i].output, topic->output) != 0)
            continue;
        struct error err;
        int64_t position = -1;
        struct store *store = store_open(plan->storage, plan->readers[i].stage, STORE_READ, &err);
        if (store ? !store_get_position(store, topic, 0, &position, &err) : err.code != ENOENT)
            log_say(LOG_WARN, plan->id, "keeping expired records for the stage %s: %s",
                    plan->readers[i].stage, err.text);
        store_close(store);
        lowest = MIN(lowest, position);
    }
    return lowest;
}

/* A segment was last written no earlier than its newest record. */
static bool find_expiry(const char *path, const struct topic *topic, int64_t *expiry,
                        struct error *err)
{
    struct file_facts facts;
    if (!file_describe(-1, path, &facts, err))
        return false;
    *expiry = clock_after(facts.modified / 1000000, topic->retention);
    return true;
}

/* Earlier removals are synced first, or a power cut could undo one of them and leave a hole. */
static bool remove_oldest(const char *folder, const char *path, struct error *err)
{
    return file_sync_folder(folder, err) &&
           (unlink(path) == 0 || error_system(err, "cannot remove %s", path));
}

bool retention_apply(const struct stage_plan *plan, size_t output, struct topic_writer *writer,
                     int64_t *due, struct error *err)
{
    const struct topic *topic = &plan->outputs[output];
    *due = CLOCK_NEVER;
    if (topic->retention == CLOCK_NEVER)
        return true;
    char *folder = segment_folder(plan->storage, topic);
    size_t count = 0;
    int64_t *segments = segment_list(folder, &count, err);
    int64_t now = clock_wall();
    int64_t needed = 0;
    bool ok = segments != NULL;
    for (size_t i = 0; ok && *due == CLOCK_NEVER && i < count; i++) {
        bool is_last = i + 1 == count;
        int64_t end = is_last ? writer_end(writer) : segments[i + 1];
        if (end == segments[i])
            break;
        char *path = segment_path(folder, segments[i]);
        int64_t expiry = CLOCK_NEVER;
        ok = find_expiry(path, topic, &expiry, err);
        if (expiry <= now && needed < end)
            needed = lowest_needed(plan, topic);
        if (expiry > now)
            *due = MIN(expiry, CLOCK_NEVER - 1);
        else if (needed < end || (is_last && writer_is_ahead(writer)))
            *due = now + MIN(segment_span(topic), LONGEST_RECHECK_MS);
        else
            ok = (!is_last || writer_roll(writer, err)) && remove_oldest(folder, path, err);
        free(path);
    }
    free(segments);
    free(folder);
    return ok;
}
