#include "dashboard/worker.h"

#include "topics/thread.h"

#include <assert.h>

static struct job await_job(struct worker *w)
{
    pthread_mutex_lock(&w->lock);
    while (w->done == w->posted)
        pthread_cond_wait(&w->has_work, &w->lock);
    struct job job = w->ring[w->done % MOST_JOBS];
    pthread_mutex_unlock(&w->lock);
    return job;
}

_Noreturn static void *work(void *context)
{
    for (struct worker *w = context;;) {
        struct job job = await_job(w);
        job.run(job.context, w->inspector);
        pthread_mutex_lock(&w->lock);
        w->done++;
        pthread_mutex_unlock(&w->lock);
        ev_async_send(w->loop, &w->on_done);
    }
}

static void on_done(struct ev_loop *loop, ev_async *watcher, int events)
{
    (void)loop;
    (void)events;
    struct worker *w = watcher->data;
    pthread_mutex_lock(&w->lock);
    uint64_t done = w->done;
    pthread_mutex_unlock(&w->lock);
    while (w->finished < done) {
        struct job job = w->ring[w->finished++ % MOST_JOBS];
        job.finish(job.context);
    }
}

bool worker_start(struct worker *w, struct ev_loop *loop, const struct storage *storage,
                  struct error *err)
{
    *w = (struct worker){.loop = loop,
                         .inspector = inspect_open(storage),
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .has_work = PTHREAD_COND_INITIALIZER};
    ev_async_init(&w->on_done, on_done);
    w->on_done.data = w;
    ev_async_start(loop, &w->on_done);
    return thread_start(&w->thread, work, w, err);
}

bool worker_has_room(const struct worker *w)
{
    return w->posted - w->finished < MOST_JOBS;
}

void worker_post(struct worker *w, struct job job)
{
    assert(worker_has_room(w));
    pthread_mutex_lock(&w->lock);
    w->ring[w->posted++ % MOST_JOBS] = job;
    pthread_cond_signal(&w->has_work);
    pthread_mutex_unlock(&w->lock);
}
