#include "topics/committer.h"

#include "base/file.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>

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
        (void)eventfd_write(c->ended_fd, 1); /* fails only if the counter overflows */
    }
    pthread_mutex_unlock(&c->lock);
    return NULL;
}

/* Signals are for the thread that runs the event loop. */
static int start_thread(struct committer *c)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int result = pthread_create(&c->thread, NULL, serve, c);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return result;
}

struct committer *committer_start(const struct backend *backend, void *self, struct error *err)
{
    struct committer *c = mem_zeroed(1, sizeof *c);
    *c = (struct committer){
        .backend = backend,
        .self = self,
        .ended_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .wanted = PTHREAD_COND_INITIALIZER,
    };
    if (c->ended_fd >= 0) {
        errno = start_thread(c);
        if (errno == 0)
            return c;
    }
    error_system(err, "cannot start the commit thread");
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
        eventfd_t count = 0;
        (void)eventfd_read(c->ended_fd, &count);
        c->ended = false;
        *outcome = c->outcome;
        *err = c->error;
    }
    pthread_mutex_unlock(&c->lock);
    return ended;
}
