/* What each request is answered with; docs/dashboard.md lists the paths. */
#ifndef ETL_DASHBOARD_ROUTES_H
#define ETL_DASHBOARD_ROUTES_H

#include "dashboard/monitor.h"
#include "dashboard/server.h"

struct routes {
    const char *token; /* or NULL */
    const json_t *hosts;
    const struct storage *storage;
    const struct monitor *monitor;
    struct worker *reader; /* not the monitor's, so that no request holds the figures up */
};

/* The context is a `struct routes`. */
server_handler routes_handle;

#endif
