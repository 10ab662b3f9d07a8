/* SIGHUP as a request to read the topology again. A terminal that closes sends it too, perhaps
 * while the file is half edited, and that is no request. */
#ifndef ETL_SUPERVISOR_HANGUP_H
#define ETL_SUPERVISOR_HANGUP_H

#include "base/error.h"

#include <ev.h>
#include <sys/types.h>

/* Zeroed, it is closed. */
struct hangup {
    struct ev_loop *loop;
    void (*on_request)(void *context);
    void *context;
    bool had_terminal, from_kernel;
    pid_t parent, leader; /* a shell passes its own SIGHUP on to its jobs */
    ev_io on_signal;
    ev_timer on_settled;
};

/* Blocks the signal until hangup_close(). */
MUST_CHECK bool hangup_watch(struct hangup *h, struct ev_loop *loop, void (*on_request)(void *),
                             void *context, struct error *err);
void hangup_close(struct hangup *h);

#endif
