#include "topics/committer.h"

#include "base/file.h"
#include "topics/thread.h"

#include <stdlib.h>

struct committer {
    const struct backend *backend;
    void *self;
    pthread_t thread;
    int ended_fd;

    pthread_mutex_t lock; /* guards what follows */
    pthread_cond_t wanted;
    const struct changes *job;
    bool stopping;
    bool ended;
    enum engine_event outcome;
    struct error error;
};

static void *serve(void *argument)
{
    struct committer *c = argument;
    pthread_mutex_lock(&c->lock);
    while (c->job || !c->stopping) {
        const struct changes *job = c->job;
        if (!job) {
            pthread_cond_wait(&c->wanted, &c->lock);
            continue;
        }
        pthread_mutex_unlock(&c->lock);
        struct error err = {0};
        enum engine_event outcome = c->backend->commit(c->self, job, &err);
        pthread_mutex_lock(&c->lock);
        c->job = NULL;
        c->ended = true;
        c->outcome = outcome;
        c->error = err;
        thread_wake(c->ended_fd);
    }
    pthread_mutex_unlock(&c->lock);
    return NULL;
}

struct committer *committer_start(const struct backend *backend, void *self, struct error *err)
{
    struct committer *c = mem_zeroed(1, sizeof *c);
    *c = (struct committer){
        .backend = backend,
        .self = self,
        .ended_fd = thread_open_waker(err),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .wanted = PTHREAD_COND_INITIALIZER,
    };
    if (c->ended_fd >= 0 && thread_start(&c->thread, serve, c, err))
        return c;
    file_release(&c->ended_fd);
    free(c);
    return NULL;
}

void committer_stop(struct committer *c)
{
    if (!c)
        return;
    pthread_mutex_lock(&c->lock);
    c->stopping = true;
    pthread_cond_signal(&c->wanted);
    pthread_mutex_unlock(&c->lock);
    pthread_join(c->thread, NULL);
    file_release(&c->ended_fd);
    free(c);
}

int committer_fd(const struct committer *c)
{
    return c->ended_fd;
}

void committer_submit(struct committer *c, const struct changes *changes)
{
    pthread_mutex_lock(&c->lock);
    c->job = changes;
    pthread_mutex_unlock(&c->lock);
    pthread_cond_signal(&c->wanted);
}

bool committer_collect(struct committer *c, enum engine_event *outcome, struct error *err)
{
    pthread_mutex_lock(&c->lock);
    bool ended = c->ended;
    if (ended) {
        thread_wait(c->ended_fd, 0);
        c->ended = false;
        *outcome = c->outcome;
        *err = c->error;
    }
    pthread_mutex_unlock(&c->lock);
    return ended;
}
