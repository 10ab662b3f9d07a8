#include "supervisor/hangup.h"

#include "base/file.h"
#include "base/log.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum {
    /* A terminal may signal its shell a moment before it closes. */
    SETTLE_SECONDS = 1
};

static bool has_terminal(void)
{
    int fd = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    bool found = fd >= 0;
    file_release(&fd);
    return found;
}

static void on_settled(struct ev_loop *loop, ev_timer *watcher, int events)
{
    (void)events;
    struct hangup *h = watcher->data;
    ev_timer_stop(loop, watcher);
    h->had_terminal = has_terminal();
    if (h->had_terminal && !h->from_kernel)
        h->on_request(h->context);
    else
        log_say(LOG_INFO, NULL, "the terminal has closed; going on as before");
    h->from_kernel = false;
}

static void on_signal(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)events;
    struct hangup *h = watcher->data;
    struct signalfd_siginfo info;
    if (read(watcher->fd, &info, sizeof info) != (ssize_t)sizeof info)
        return;
    pid_t sender = (pid_t)info.ssi_pid;
    h->from_kernel |= info.ssi_code == SI_KERNEL;
    if (info.ssi_code == SI_KERNEL ||
        (h->had_terminal && (sender == h->parent || sender == h->leader)))
        ev_timer_again(loop, &h->on_settled);
    else
        h->on_request(h->context);
}

static sigset_t just_hangup(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGHUP);
    return set;
}

bool hangup_watch(struct hangup *h, struct ev_loop *loop, void (*on_request)(void *), void *context,
                  struct error *err)
{
    sigset_t set = just_hangup();
    int fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
    if (fd < 0)
        return error_system(err, "cannot watch for SIGHUP");
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    *h = (struct hangup){.loop = loop,
                         .on_request = on_request,
                         .context = context,
                         .had_terminal = has_terminal(),
                         .parent = getppid(),
                         .leader = getsid(0)};
    ev_io_init(&h->on_signal, on_signal, fd, EV_READ);
    ev_timer_init(&h->on_settled, on_settled, 0, SETTLE_SECONDS);
    h->on_signal.data = h->on_settled.data = h;
    ev_io_start(loop, &h->on_signal);
    return true;
}

void hangup_close(struct hangup *h)
{
    if (!h->loop)
        return;
    ev_timer_stop(h->loop, &h->on_settled);
    ev_io_stop(h->loop, &h->on_signal);
    file_release(&h->on_signal.fd);
    sigset_t set = just_hangup();
    (void)sigtimedwait(&set, NULL, &(struct timespec){0}); /* one that came late must not kill */
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}
