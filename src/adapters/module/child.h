/* One process of a module, with its whole group: its pipes, its log, and its end.
 *
 * It has ended when its first process has exited, the group is empty, and the pipes have been read.
 * What is left of the group after an exit gets `stop_timeout` if the exit was a success and no
 * time if not; then TERM, and 5 s later KILL. */
#ifndef ETL_ADAPTERS_CHILD_H
#define ETL_ADAPTERS_CHILD_H

#include "adapters/module/command.h"
#include "base/log.h"
#include "protocol/framer.h"

#include <ev.h>

enum child_pressure {
    CHILD_AT_EASE,
    CHILD_ASKED, /* to end by itself */
    CHILD_TERMED,
    CHILD_KILLED,
};

/* Zero it, and set the first five members. */
struct child {
    struct host *host;
    struct framer *output; /* where its stdout goes */
    void (*on_output)(void *context);
    void (*on_end)(void *context);
    void *context;

    struct process process;
    enum child_pressure pressure;
    bool exited;
    bool signalled; /* by us, before it exited */
    int status;
    size_t unread; /* bytes left in its stdin when it ended */

    int stdin_fd, stdin_peek_fd, stdout_fd, stderr_fd;
    struct slice unsent;
    bool close_when_sent;
    size_t last_read; /* bytes */
    struct framer log;
    enum log_level log_level;
    struct buf log_tail;
    ev_io on_stdin, on_stdout, on_stderr;
    ev_child on_exit;
    ev_timer on_deadline, on_group, on_nap;
};

MUST_CHECK bool child_start(struct child *c, const struct launch *launch, struct error *err);
/* Kills the group and lets go of everything, with no call of `on_end`. */
void child_free(struct child *c);

static inline bool child_exists(const struct child *c)
{
    return c->process.pid > 0;
}

/* Whether it is there, and not on its way out. */
static inline bool child_is_well(const struct child *c)
{
    return child_exists(c) && !c->exited && c->pressure == CHILD_AT_EASE;
}

/* `bytes` must stay until they are sent, or the child has ended. */
void child_send(struct child *c, struct slice bytes);
/* Closes its stdin once all is sent. */
void child_close_input(struct child *c);
void child_pause_output(struct child *c, bool paused);
/* Leaves its stdin and stdout alone for a millisecond, unless it has much to say. */
void child_nap(struct child *c);

/* Closes its stdin, and gives it `stop_timeout` before TERM. */
void child_stop(struct child *c);
/* For one that has no stdin to close: TERM at once, and `stop_timeout` before KILL. */
void child_interrupt(struct child *c);
void child_terminate(struct child *c);

/* How many of the bytes that it was given it has yet to read. */
size_t child_unread(const struct child *c);
/* Its last lines on stderr. */
struct slice child_log(struct child *c);

#endif
