/* When a source with `after` is due. Each look (lookout.h) has a thread of its own, as it blocks.
 */
#include "adapters/lookout.h"
#include "adapters/stage.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/spec.h"
#include "topics/thread.h"

#include <stdlib.h>

enum {
    /* The time between looks doubles from the one to the other. */
    SHORTEST_GAP_MS = 50,
    LONGEST_GAP_MS = 1000,
};

/* While `looking`, all from `lookout` on is the thread's, until it sends `on_done`. */
struct after {
    struct ev_loop *loop;
    ev_async on_done;
    pthread_t thread;
    bool looking;
    int64_t next_look, gap;
    char *obstacle; /* as last seen */
    json_t *ties;   /* that the look goes by */

    struct lookout lookout;
    bool ok;
    struct sighting seen;
    struct error err;
};

static void *look(void *argument)
{
    struct after *a = argument;
    a->ok = lookout_take(&a->lookout, &a->seen, &a->err);
    ev_async_send(a->loop, &a->on_done);
    return NULL;
}

static void join(struct after *a)
{
    if (a->looking)
        pthread_join(a->thread, NULL);
    a->looking = false;
}

static void on_done(struct ev_loop *loop, ev_async *watcher, int events)
{
    (void)loop;
    (void)events;
    join(watcher->data);
}

static struct after *after_new(struct host *h)
{
    struct after *a = mem_zeroed(1, sizeof *a);
    a->loop = h->loop;
    a->lookout = (struct lookout){&h->storage, inspect_open(&h->storage), h->spec,
                                  .once = host_runs_once(h)};
    ev_async_init(&a->on_done, on_done);
    a->on_done.data = a;
    ev_async_start(a->loop, &a->on_done);
    return a;
}

void after_free(struct after *a)
{
    if (!a)
        return;
    join(a);
    ev_async_stop(a->loop, &a->on_done);
    inspect_close(a->lookout.inspector);
    json_decref(a->ties);
    free(a->seen.obstacle);
    free(a->obstacle);
    free(a);
}

static void begin_look(struct host *h, struct after *a)
{
    const int64_t *counts = h->tenure.shards->counts.of;
    json_decref(a->ties);
    a->ties = json_incref(h->ties);
    a->lookout.awaited = json_object_get(a->ties, "awaited");
    a->lookout.known = counts[COUNT_UNFINISHED] ? 0 : counts[COUNT_AFTER];
    free(a->seen.obstacle);
    a->seen = (struct sighting){0};
    struct error err;
    a->looking = h->tenure.polls.has_looked = thread_start(&a->thread, look, a, &err);
    if (!a->looking)
        host_abort(h, &err);
}

/* Says whether the look that has ended calls for a run. */
static bool weigh(struct host *h, struct after *a)
{
    struct polls *p = &h->tenure.polls;
    p->has_looked = false;
    if (!a->ok) {
        host_abort(h, &a->err);
        return false;
    }
    free(a->obstacle);
    a->obstacle = a->seen.obstacle;
    a->seen.obstacle = NULL;
    bool is_due = !a->obstacle && a->seen.mark != a->lookout.known;
    a->gap = is_due ? SHORTEST_GAP_MS : MIN(MAX(2 * a->gap, SHORTEST_GAP_MS), LONGEST_GAP_MS);
    a->next_look = is_due ? h->now : h->now + a->gap;
    if (is_due)
        p->mark = a->seen.mark;
    p->finished = a->lookout.once && !is_due;
    if (p->finished && a->obstacle)
        log_say(LOG_WARN, h->name, "not run: it waits for %s", a->obstacle);
    host_wake(h, a->next_look);
    return is_due;
}

bool after_is_due(struct host *h)
{
    struct polls *p = &h->tenure.polls;
    struct after *a = h->after = h->after ? h->after : after_new(h);
    if (a->looking || (a->lookout.once && !h->draining))
        return false;
    if (h->failed_before) {
        log_say(LOG_WARN, h->name, "not run: it waits for %s, which has failed", h->failed_before);
        p->finished = true;
    } else if (p->has_looked && a->ties == h->ties) {
        return weigh(h, a);
    } else if (h->now < a->next_look) {
        host_wake(h, a->next_look);
    } else {
        begin_look(h, a);
    }
    return false;
}

const char *after_obstacle(const struct host *h)
{
    return h->after && h->tenure.self && !h->tenure.polls.running ? h->after->obstacle : NULL;
}
