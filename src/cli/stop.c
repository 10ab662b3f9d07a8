#include "base/clock.h"
#include "base/spec.h"
#include "cli/site.h"
#include "supervisor/control.h"
#include "supervisor/state_dir.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    EXIT_WAIT_MS = 10000,
    RETRY_MS = 2,
};

/* A descriptor that becomes readable when the process at the other end exits; or -1. */
static int watch_peer(int fd)
{
    struct ucred who;
    socklen_t size = sizeof who;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &who, &size) == 0 && who.pid > 0
               ? (int)syscall(SYS_pidfd_open, who.pid, 0)
               : -1;
}

static enum exit_status stop_site(struct site *site)
{
    struct error err;
    struct channel channel = {.fd = control_connect(site->storage_spec, &err)};
    if (channel.fd < 0 && err.code == ESRCH)
        return complain(STATUS_OK, "%s is not running%s", site->storage.topology,
                        spec_bool(site->storage_spec, "state_dir_chosen")
                            ? " in that state directory"
                            : "; if it was started with --state-dir, give the same one here");
    if (channel.fd < 0)
        return complain_of(&err);
    struct pollfd supervisor = {.fd = watch_peer(channel.fd), .events = POLLIN};
    (void)channel_send(channel.fd, json_pack("{ss}", "op", "stop")); /* or it is ending anyway */
    json_t *message = NULL;
    for (int result = 0, waits = 0; (result = channel_receive(&channel, true, &message)) >= 0;) {
        if (result > 0)
            json_decref(message);
        else if (waits++ == 0)
            complain(STATUS_OK, "waiting for modules to finish");
    }
    channel_close(&channel);
    /* The socket closes a moment before the process ends. */
    bool ended = false;
    for (int64_t deadline = clock_steady() + EXIT_WAIT_MS; !ended && clock_steady() < deadline;)
        ended = poll(&supervisor, 1, RETRY_MS) > 0 ||
                (supervisor.fd < 0 && !state_dir_is_claimed(site->storage_spec));
    if (supervisor.fd >= 0)
        (void)close(supervisor.fd);
    return ended
               ? STATUS_OK
               : complain(STATUS_FAILED, "%s is still running; try again", site->storage.topology);
}

static enum exit_status stop(const struct arguments *a)
{
    return site_with(a, SITE_STOP, stop_site);
}

const struct command stop_command = {
    .name = "stop",
    .usage = "",
    .summary = "commit finished work, and return when all is down",
    .flags = {FLAG_STATE_DIR, FLAG_BROKERS},
    .run = stop,
};
