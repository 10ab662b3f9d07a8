/* A pause is an entry in each shard's state, so it outlasts restarts and follows the shard to
 * another host. Modules stay up, and rounds that are under way are finished. */
#include "adapters/stage.h"
#include "base/log.h"
#include "base/spec.h"

#define PAUSED_KEY SLICE_LITERAL("paused")

enum {
    /* How long the reply waits for rounds to end. */
    PATIENCE_MS = 5000
};

bool pause_open(struct host *h, struct error *err)
{
    struct tenure *t = &h->tenure;
    t->paused = false;
    for (size_t i = 0; i < t->shard_count; i++) {
        struct slice stored = SLICE_NONE;
        if (!engine_get(h->engine, t->shards[i].number, SPACE_STAGE, PAUSED_KEY, &stored, err))
            return false;
        t->paused |= stored.data != NULL;
    }
    return true;
}

json_t *pause_repair(struct host *h, const json_t *request)
{
    struct tenure *t = &h->tenure;
    bool pause = spec_is(request, "action", "pause");
    bool busy = pause && !stage_is_polled(h) && window_has_work_under_way(&t->window);
    if (busy && h->now < t->repair.began + PATIENCE_MS) {
        t->repair.holds_work = true;
        host_wake(h, t->repair.began + PATIENCE_MS);
        return NULL;
    }
    for (size_t i = 0; i < t->shard_count; i++)
        if (t->shards[i].asked)
            engine_put(h->engine, t->shards[i].number, SPACE_STAGE, PAUSED_KEY,
                       pause ? SLICE_LITERAL("1") : SLICE_NONE);
    bool was_paused = t->paused;
    struct error err;
    if (!pause_open(h, &err))
        host_abort(h, &err);
    if (t->paused != was_paused)
        log_say(LOG_INFO, h->name, "%s", t->paused ? "paused" : "resumed");
    return json_pack("{sb sb}", "changed", t->paused != was_paused, "busy", busy);
}
