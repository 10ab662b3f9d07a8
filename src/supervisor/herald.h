/* Runs the `alert` command: once for each alert, one at a time, and for a limited time. Whatever
 * goes wrong is only logged. */
#ifndef ETL_SUPERVISOR_HERALD_H
#define ETL_SUPERVISOR_HERALD_H

#include <ev.h>
#include <jansson.h>
#include <stdbool.h>

struct herald;

struct herald *herald_new(struct ev_loop *loop);
/* Kills a command that is still running. */
void herald_free(struct herald *h);

/* Takes the alert, for the command of `setup` (see setup.h). */
void herald_send(struct herald *h, const json_t *setup, json_t *alert);
bool herald_is_idle(const struct herald *h);

#endif
