/* Runs a topology: one adapter for each stage. Records never pass through here. */
#ifndef ETL_SUPERVISOR_SUPERVISOR_H
#define ETL_SUPERVISOR_SUPERVISOR_H

#include "base/error.h"

#include <jansson.h>

struct ev_loop;
struct supervisor;
struct topology;

/* Something that shares the supervisor's event loop, and must never block it. */
struct companion {
    /* Is called before any stage starts, with the log and the control socket open. If it fails,
     * none does. May be NULL. */
    bool (*open)(void *context, struct ev_loop *loop, const struct supervisor *s,
                 struct error *err);
    /* Is called when all is down, if `open` has succeeded. */
    void (*close)(void *context);
    void *context;
};

struct supervision {
    const char *path;                /* of the topology file; absolute */
    const char *only;                /* the list of --only; or NULL */
    const struct topology *topology; /* for what is not a stage's; NULL to have no alerts */
    struct companion companion;
    const json_t *stages, *storage, *hidden;
    const char *mode; /* see adapters/link.h */
    int shown_from;   /* see journal.h */
    bool final;       /* no more input will come after this run */
    bool adopt;       /* stages that are pinned to another host */
    /* If set, it is called once every stage is up, and a stage that cannot come up ends it all. */
    void (*on_up)(void *context);
    void (*on_stopping)(void *context); /* if set, it is called once, as the stages are told to */
    void *context;
};

/* Returns when all is down. The caller holds the state directory's lock. Gives
 * {interrupted, stages: {NAME: {failed, fatal, error, baseline}}}, or NULL if it could not begin.
 * `fatal` marks a stage whose `on_error` has stopped the topology. */
json_t *supervisor_run(const struct supervision *s, struct error *err);

/* {pid, started, stages: {NAME: member_status()}}, for the caller to release. `started` is a time
 * on the wall clock. */
json_t *supervisor_status(const struct supervisor *s);

/* What is running, as in setup.h. It is lent; an `apply` puts another in its place. */
const json_t *supervisor_setup(const struct supervisor *s);

/* The orders of adapters/link.h, less what is a stage's own. */
json_t *supervisor_orders(const json_t *storage, const json_t *hidden, const char *mode);

#endif
