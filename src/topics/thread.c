#include "topics/thread.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>

bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument, struct error *err)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int result = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = result;
    return result == 0 || error_system(err, "cannot start a thread");
}

int thread_open_waker(struct error *err)
{
    int waker = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (waker < 0)
        error_system(err, "cannot make an eventfd");
    return waker;
}

void thread_wake(int waker)
{
    (void)eventfd_write(waker, 1); /* fails only if the counter overflows */
}

void thread_wait(int waker, int wait_ms)
{
    eventfd_t count = 0;
    if (wait_ms > 0)
        (void)poll(&(struct pollfd){.fd = waker, .events = POLLIN}, 1, wait_ms);
    (void)eventfd_read(waker, &count); /* fails if nobody woke it */
}
