/* A thread that reads storage for the event loop, one job at a time, since reading may block. */
#ifndef ETL_DASHBOARD_WORKER_H
#define ETL_DASHBOARD_WORKER_H

#include "topics/inspect.h"

#include <ev.h>
#include <pthread.h>

enum {
    MOST_JOBS = 16
};

struct job {
    void (*run)(void *context, struct inspector *inspector); /* on the worker's thread */
    void (*finish)(void *context);                           /* then on the loop's */
    void *context;
};

struct worker {
    struct ev_loop *loop;
    struct inspector *inspector;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t has_work;
    ev_async on_done;
    struct job ring[MOST_JOBS];
    uint64_t posted, done, finished; /* counts of jobs */
};

/* It lasts as long as the process, and so must the storage. */
MUST_CHECK bool worker_start(struct worker *w, struct ev_loop *loop, const struct storage *storage,
                             struct error *err);

bool worker_has_room(const struct worker *w);
/* There must be room. */
void worker_post(struct worker *w, struct job job);

#endif
