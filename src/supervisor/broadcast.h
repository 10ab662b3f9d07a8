/* On Kafka: one request to all the hosts that run a stage, and the wait for their replies. */
#ifndef ETL_SUPERVISOR_BROADCAST_H
#define ETL_SUPERVISOR_BROADCAST_H

#include "base/error.h"

#include <jansson.h>

struct broadcast;

/* Connects to nothing yet. Both arguments must outlive it. */
struct broadcast *broadcast_new(const json_t *storage, const json_t *spec);
void broadcast_free(struct broadcast *b);

/* Whether another host is in the stage's group. One that has died stays until it times out. */
MUST_CHECK bool broadcast_find_others(struct broadcast *b, bool *found, struct error *err);

/* Is called about once a second while replies are missing, to see that someone will give them. */
typedef bool broadcast_minder(void *context, struct error *err);

/* Appends each host's reply to `replies`, and succeeds once every shard is spoken for. Otherwise
 * the message says which part of the request may still take effect, and until when. */
MUST_CHECK bool broadcast_ask(struct broadcast *b, const json_t *request, json_t *replies,
                              broadcast_minder *mind, void *context, struct error *err);

#endif
