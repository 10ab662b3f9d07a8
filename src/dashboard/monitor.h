/* Makes the status document about once a second, so that no number of requests adds to the load on
 * the supervisor or the brokers, and none waits for them. */
#ifndef ETL_DASHBOARD_MONITOR_H
#define ETL_DASHBOARD_MONITOR_H

#include "dashboard/history.h"
#include "dashboard/worker.h"

struct sample {
    json_t *specs;  /* by name. They hold expanded values, and are never served */
    json_t *report; /* see supervisor/report.h; NULL if there is `err` */
    struct error err;
    int64_t time; /* on the steady clock */
};

/* Zero it, and set `storage`, `on_first` and `context`. */
struct monitor {
    const json_t *storage;
    void (*on_first)(void *context); /* is called when the first sample is in */
    void *context;
    struct worker worker;
    ev_timer on_due;
    struct sample latest; /* with the last specs that there were */
    struct sample next;   /* the worker's */
    struct history history;
};

MUST_CHECK bool monitor_start(struct monitor *m, struct ev_loop *loop,
                              const struct storage *storage, struct error *err);

/* Lends the latest report until the loop's next turn; NULL if it failed, or is too old to tell. */
const json_t *monitor_report(const struct monitor *m, struct error *err);

#endif
