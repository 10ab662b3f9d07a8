/* Runs a topology: one adapter for each stage. Records never pass through here. */
#ifndef ETL_SUPERVISOR_SUPERVISOR_H
#define ETL_SUPERVISOR_SUPERVISOR_H

#include "base/error.h"

#include <jansson.h>

struct supervision {
    const json_t *stages, *storage, *hidden;
    const char *mode; /* see adapters/link.h */
    int shown_from;   /* see journal.h */
    bool adopt;       /* stages that are pinned to another host */
    /* If set, it is called once every stage is up, and a stage that cannot come up ends it all. */
    void (*on_up)(void *context);
    void *context;
};

/* Returns when all is down. The caller holds the state directory's lock. Gives
 * {interrupted, stages: {NAME: {failed, error, baseline}}}, or NULL if it could not begin. */
json_t *supervisor_run(const struct supervision *s, struct error *err);

/* The orders of adapters/link.h, less what is a stage's own. */
json_t *supervisor_orders(const json_t *storage, const json_t *hidden, const char *mode);

#endif
