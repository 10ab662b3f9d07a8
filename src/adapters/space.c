/* Pauses a stage before the disk of the state directory is full. Sources pause first, so that the
 * stages after them can drain. Processors pause later and sinks never, so that the last reader of
 * a topic can always commit, which is what lets retention free it. */
#include "adapters/stage.h"
#include "base/log.h"
#include "base/units.h"

#include <stdlib.h>
#include <sys/statvfs.h>

enum {
    LARGEST_RESERVE = MIB(256),
    SMALLEST_COMMIT = KIB(64),
    LOOK_AGAIN_MS = 500,
};

static int64_t reserve_for(const struct host *h, int64_t capacity)
{
    int64_t for_sources = MIN(capacity / 4, LARGEST_RESERVE);
    return stage_is(h, ROLE_SOURCE) ? for_sources : for_sources / 4;
}

static void begin_pause(struct host *h, int64_t available, int64_t needed)
{
    char *reason =
        mem_format("paused: the disk of %s is nearly full, with %s left; free space "
                   "until it has %s, or shorten 'retention'",
                   h->storage.state_dir, units_size(available).text, units_size(needed).text);
    log_say(LOG_ERROR, h->name, "%s", reason);
    stage_note_error(h, reason);
    free(reason);
}

/* A disk that does not tell its size is taken to have room: a write will say if it has not. */
static void look(struct host *h)
{
    struct disk_watch *w = &h->tenure.disk;
    struct statvfs disk;
    if (statvfs(h->storage.state_dir, &disk) != 0)
        disk = (struct statvfs){0};
    int64_t available = (int64_t)(disk.f_bavail * disk.f_frsize);
    int64_t reserve = reserve_for(h, (int64_t)(disk.f_blocks * disk.f_frsize));
    int64_t to_resume = reserve + reserve / 8;
    bool was_short = w->is_short;
    w->is_short = available < (was_short ? to_resume : reserve);
    /* A commit that does not fit would fail again at each start, though a smaller one could free
     * space. Two may be on their way, in this stage and in its neighbour. */
    w->commit_limit =
        reserve > 0 ? (size_t)MIN(MAX((available - reserve) / 4, SMALLEST_COMMIT), INT32_MAX) : 0;
    w->next_look = h->now + LOOK_AGAIN_MS;
    w->commit_seen = h->last_commit;
    if (w->is_short && !was_short)
        begin_pause(h, available, to_resume);
    else if (was_short && !w->is_short)
        log_say(LOG_INFO, h->name, "going on: the disk has room again");
}

void space_watch(struct host *h)
{
    const struct disk_watch *w = &h->tenure.disk;
    if (stage_is(h, ROLE_SINK) || h->tenure.polls.finished)
        return;
    if (h->now >= w->next_look || h->last_commit != w->commit_seen)
        look(h);
    if (w->is_short)
        host_wake(h, w->next_look);
}

bool host_is_paused(const struct host *h)
{
    /* A module that is being stopped must be heard out. */
    const struct tenure *t = &h->tenure;
    return (t->disk.is_short || (t->paused && stage_is(h, ROLE_SOURCE))) && !h->outcome &&
           !t->repair.retires;
}
