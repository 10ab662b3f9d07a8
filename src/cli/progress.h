/* What each stage of a run has done so far, kept up to date below the log on a terminal. */
#ifndef ETL_CLI_PROGRESS_H
#define ETL_CLI_PROGRESS_H

#include "base/buf.h"
#include "supervisor/supervisor.h"

#include <ev.h>

struct progress {
    const json_t *specs;
    const struct supervisor *supervisor;
    struct ev_loop *loop;
    ev_timer on_tick;
    ev_prepare on_turn;
    int64_t began, ticks;
    json_t *history;
    struct buf lines;
};

/* One that does nothing unless stderr is a terminal. `p` and `specs` must outlast the run. */
struct companion progress_companion(struct progress *p, const json_t *specs);

#endif
