#include "operators/sql/runner.h"

#include "base/units.h"
#include "operators/sql/evaluation.h"
#include "topics/thread.h"

#include <ev.h>
#include <stdlib.h>

enum {
    QUEUE_BYTES = MIB(8),
    PARCEL_WEIGHT = 256,
};

struct queue {
    struct parcel *head, *tail;
    size_t bytes;
};

struct runner {
    struct host *host;
    ev_async bell;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t change;
    struct queue down, up;
    atomic_bool stopping;
    struct evaluation *evaluation;
};

struct job *job_new(struct lineup *l, int64_t set, int64_t start, int64_t end)
{
    struct job *job = mem_zeroed(1, sizeof *job + l->count * sizeof *job->wanted);
    *job = (struct job){lineup_hold(l), set, start, end, false};
    return job;
}

struct parcel *parcel_new(enum parcel_kind kind, struct job *job)
{
    struct parcel *p = mem_zeroed(1, sizeof *p);
    *p = (struct parcel){.kind = kind, .job = job};
    return p;
}

void parcel_free(struct parcel *p)
{
    if (p->kind == PARCEL_END) {
        lineup_release(p->job->lineup);
        free(p->job);
    }
    buf_free(&p->bytes);
    free(p->reason);
    free(p);
}

static void push(struct queue *q, struct parcel *p)
{
    p->next = NULL;
    *(q->head ? &q->tail->next : &q->head) = p;
    q->tail = p;
    q->bytes += p->bytes.size + PARCEL_WEIGHT;
}

static struct parcel *pop(struct queue *q)
{
    struct parcel *p = q->head;
    if (p) {
        q->head = p->next;
        q->bytes -= p->bytes.size + PARCEL_WEIGHT;
    }
    return p;
}

static void ring(struct runner *r)
{
    ev_async_send(host_loop(r->host), &r->bell);
}

static void send_up(void *context, struct parcel *p)
{
    struct runner *r = context;
    pthread_mutex_lock(&r->lock);
    while (r->up.bytes >= QUEUE_BYTES && !r->stopping)
        pthread_cond_wait(&r->change, &r->lock);
    bool was_empty = !r->up.head;
    push(&r->up, p);
    pthread_mutex_unlock(&r->lock);
    if (was_empty)
        ring(r);
}

static struct parcel *await_parcel(struct runner *r)
{
    pthread_mutex_lock(&r->lock);
    while (!r->down.head && !r->stopping)
        pthread_cond_wait(&r->change, &r->lock);
    bool was_half_full = r->down.bytes >= QUEUE_BYTES / 2;
    struct parcel *p = r->stopping ? NULL : pop(&r->down);
    bool has_made_room = was_half_full && r->down.bytes < QUEUE_BYTES / 2;
    pthread_mutex_unlock(&r->lock);
    if (has_made_room)
        ring(r);
    return p;
}

static void *run(void *context)
{
    struct runner *r = context;
    for (struct parcel *p = NULL; (p = await_parcel(r));)
        evaluation_take(r->evaluation, p);
    return NULL;
}

static void on_bell(struct ev_loop *loop, ev_async *watcher, int events)
{
    (void)loop, (void)events;
    host_wake(watcher->data, 0);
}

static void runner_free(struct runner *r)
{
    ev_async_stop(host_loop(r->host), &r->bell);
    evaluation_free(r->evaluation);
    for (struct parcel *p = NULL; (p = pop(&r->up)) || (p = pop(&r->down));)
        parcel_free(p);
    pthread_cond_destroy(&r->change);
    pthread_mutex_destroy(&r->lock);
    free(r);
}

struct runner *runner_start(struct host *h, size_t max_record, struct error *err)
{
    struct runner *r = mem_zeroed(1, sizeof *r);
    r->host = h;
    r->evaluation = evaluation_new(max_record, &r->stopping, send_up, r);
    pthread_mutex_init(&r->lock, NULL);
    pthread_cond_init(&r->change, NULL);
    ev_async_init(&r->bell, on_bell);
    r->bell.data = h;
    ev_async_start(host_loop(h), &r->bell);
    if (thread_start(&r->thread, run, r, err))
        return r;
    runner_free(r);
    return NULL;
}

void runner_stop(struct runner *r)
{
    if (!r)
        return;
    pthread_mutex_lock(&r->lock);
    r->stopping = true;
    pthread_cond_signal(&r->change);
    pthread_mutex_unlock(&r->lock);
    pthread_join(r->thread, NULL);
    runner_free(r);
}

bool runner_has_room(struct runner *r)
{
    pthread_mutex_lock(&r->lock);
    bool has_room = r->down.bytes < QUEUE_BYTES;
    pthread_mutex_unlock(&r->lock);
    return has_room;
}

struct parcel *runner_receive(struct runner *r)
{
    pthread_mutex_lock(&r->lock);
    if (r->up.bytes >= QUEUE_BYTES)
        pthread_cond_signal(&r->change);
    struct parcel *p = pop(&r->up);
    pthread_mutex_unlock(&r->lock);
    return p;
}

void runner_send(struct runner *r, struct parcel *p)
{
    pthread_mutex_lock(&r->lock);
    if (!r->down.head)
        pthread_cond_signal(&r->change);
    push(&r->down, p);
    pthread_mutex_unlock(&r->lock);
}
