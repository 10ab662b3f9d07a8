/* Threads beside the event loop, and how they wake one another. */
#ifndef ETL_TOPICS_THREAD_H
#define ETL_TOPICS_THREAD_H

#include "base/error.h"

#include <pthread.h>

/* The thread takes no signals: those are for the one that runs the event loop. */
MUST_CHECK bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument,
                             struct error *err);

/* An eventfd, readable from a thread_wake() until the next thread_wait(); or -1. */
int thread_open_waker(struct error *err);
void thread_wake(int waker);
/* Returns when woken, or after `wait_ms` at most. */
void thread_wait(int waker, int wait_ms);

#endif
