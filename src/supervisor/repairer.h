/* A line to a stage's owner, for the requests of adapters/repairs.c: to its running adapter by way
 * of the supervisor, or else to one that is started for the purpose. */
#ifndef ETL_SUPERVISOR_REPAIRER_H
#define ETL_SUPERVISOR_REPAIRER_H

#include "base/channel.h"
#include "base/spawn.h"

struct repairer {
    const json_t *spec;
    struct channel channel;
    struct process adapter; /* if it is our own */
    int lock_fd;
};

/* Close it either way. */
MUST_CHECK bool repairer_open(struct repairer *r, const json_t *storage, const json_t *hidden,
                              const json_t *spec, struct error *err);
void repairer_close(struct repairer *r);

/* Takes the request, and gives the reply once the repair has committed. */
json_t *repairer_ask(struct repairer *r, json_t *request, struct error *err);

#endif
