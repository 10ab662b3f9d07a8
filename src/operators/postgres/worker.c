#include "operators/postgres/worker.h"

#include "operators/postgres/errand.h"
#include "topics/thread.h"

#include <ev.h>
#include <stdatomic.h>
#include <stdlib.h>

struct pg_worker {
    struct host *host;
    struct ev_loop *loop;
    struct pg *pg;
    ev_async ending;
    pthread_t thread;
    bool has_thread, broken;
    atomic_bool ended;
    pg_job *job;
    void *context;
};

static void on_ending(struct ev_loop *loop, ev_async *watcher, int events)
{
    (void)loop;
    (void)events;
    const struct pg_worker *w = watcher->data;
    host_wake(w->host, 0);
}

struct pg_worker *pg_worker_open(struct host *host, const char *url, struct error *err)
{
    struct pg *pg = pg_new(url, host_name(host), err);
    if (!pg)
        return NULL;
    struct pg_worker *w = mem_zeroed(1, sizeof *w);
    w->host = host;
    w->loop = host_loop(host);
    w->pg = pg;
    ev_async_init(&w->ending, on_ending);
    w->ending.data = w;
    ev_async_start(w->loop, &w->ending);
    return w;
}

void pg_worker_close(struct pg_worker *w)
{
    if (!w)
        return;
    pg_worker_cancel(w);
    ev_async_stop(w->loop, &w->ending);
    pg_free(w->pg);
    free(w);
}

static void *do_job(void *data)
{
    struct pg_worker *w = data;
    w->job(w->pg, w->context);
    atomic_store(&w->ended, true);
    ev_async_send(w->loop, &w->ending);
    return NULL;
}

void pg_worker_start(struct pg_worker *w, pg_job *job, void *context)
{
    struct error err;
    w->job = job;
    w->context = context;
    atomic_store(&w->ended, false);
    w->has_thread = thread_start(&w->thread, do_job, w, &err);
    w->broken = !w->has_thread;
    if (w->broken)
        host_abort(w->host, &err);
}

static void join(struct pg_worker *w)
{
    if (w->has_thread)
        pthread_join(w->thread, NULL);
    w->has_thread = false;
}

bool pg_worker_is_busy(struct pg_worker *w)
{
    if (atomic_load(&w->ended))
        join(w);
    return w->has_thread || w->broken;
}

void pg_worker_cancel(struct pg_worker *w)
{
    pg_interrupt(w->pg, true);
    join(w);
    pg_interrupt(w->pg, false);
    pg_disconnect(w->pg);
}
