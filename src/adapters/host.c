/* What the parts of the loop, and operators, ask of the stage as a whole. */
#include "adapters/stage.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/random.h"
#include "topics/store.h"

#include <stdlib.h>

enum {
    /* Escaped, it must fit in a summary. */
    LONGEST_ERROR = 600,
    COMPLAINTS_A_PERIOD = 50,
    COMPLAINT_PERIOD_MS = 10000,
};

struct ev_loop *host_loop(const struct host *h)
{
    return h->loop;
}

const json_t *host_spec(const struct host *h)
{
    return h->spec;
}

const char *host_name(const struct host *h)
{
    return h->name;
}

const struct stage_plan *host_plan(const struct host *h)
{
    return &h->plan;
}

char *host_path(const struct host *h, const char *name)
{
    char *folder = store_folder(&h->storage, h->plan.id);
    char *path = file_join(folder, name);
    free(folder);
    return path;
}

void host_wake(struct host *h, int64_t when)
{
    h->wake_at = MIN(h->wake_at, when);
}

void host_abort(struct host *h, const struct error *err)
{
    if (h->phase == PHASE_ENDED)
        return;
    h->phase = PHASE_ENDED;
    h->outcome = "error";
    h->error = *err;
}

bool host_has_room(const struct host *h)
{
    return h->phase != PHASE_ENDED && !commit_is_overdue(h) && !host_is_paused(h);
}

int host_partitions(const struct host *h, size_t input)
{
    return engine_partitions(h->engine, (int)input);
}

size_t host_shards(const struct host *h)
{
    return h->tenure.shard_count;
}

bool host_may_emit(struct host *h)
{
    return host_may_start(h) && host_has_room(h);
}

void host_count_restart(struct host *h)
{
    h->tenure.shards->counts.of[COUNT_RESTARTS]++;
    h->tenure.shards->counts_changed = true;
}

void host_count_cache(struct host *h, int64_t hits, int64_t misses)
{
    struct shard *first = h->tenure.shards;
    first->counts.of[COUNT_HITS] += hits;
    first->counts.of[COUNT_MISSES] += misses;
    first->counts_changed |= hits != 0 || misses != 0;
}

void host_count_busy(struct host *h, int change)
{
    meter_busy(h->meter, change);
}

void host_halt(struct host *h, const char *reason)
{
    log_say(LOG_ERROR, h->name, "%s; the stage has stopped", reason);
    stage_note_error(h, reason);
    h->tenure.halted = true;
    if (h->outcome && strcmp(h->outcome, "drained") == 0)
        h->outcome = "failing";
}

struct moment stage_moment(void)
{
    return (struct moment){clock_steady(), random_u64()};
}

struct shard *stage_shard(struct host *h, int number)
{
    for (size_t i = 0; i < h->tenure.shard_count; i++)
        if (h->tenure.shards[i].number == number)
            return &h->tenure.shards[i];
    return NULL;
}

bool stage_is_held(const struct host *h)
{
    const struct tenure *t = &h->tenure;
    return t->paused || t->rewinding || t->repair.holds_work;
}

void stage_note_error(struct host *h, const char *reason)
{
    struct shard *first = h->tenure.shards;
    free(first->counts.last_error);
    char *text = log_mask(reason);
    size_t length = MIN(strlen(text), LONGEST_ERROR);
    while (length > 0 && (text[length] & 0xC0) == 0x80)
        length--;
    text[length] = '\0';
    first->counts.last_error = text;
    first->counts_changed = true;
}

bool stage_may_complain(struct host *h)
{
    if (h->now >= h->quiet_until) {
        h->quiet_until = h->now + COMPLAINT_PERIOD_MS;
        h->complaints = 0;
    }
    if (h->complaints == COMPLAINTS_A_PERIOD)
        log_say(LOG_WARN, h->name, "more of the same is left out of the log for a few seconds");
    h->complaints += h->complaints <= COMPLAINTS_A_PERIOD;
    return h->complaints <= COMPLAINTS_A_PERIOD;
}
