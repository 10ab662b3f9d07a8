/* The Kafka engine's part in erase.h. Each step may be repeated. */
#ifndef ETL_TOPICS_KAFKA_REMOVAL_H
#define ETL_TOPICS_KAFKA_REMOVAL_H

#include "topics/erase.h"
#include "topics/kafka/client.h"

struct client *removal_connect(const struct storage *storage, struct error *err);

/* As erase_list_stored(). */
MUST_CHECK bool removal_list(struct client *c, const struct storage *storage, json_t *stages,
                             json_t *topics, struct error *err);

/* Deletes the stage's group, once a member that was killed has timed out. */
MUST_CHECK bool removal_disband(struct client *c, const struct stage_plan *plan, struct error *err);

MUST_CHECK bool removal_cut(struct client *c, const struct spans *cuts, struct error *err);

/* Deletes the erasure's topics and its stages' own, in one request, and waits until they are gone.
 * If the cluster refused every one, the code is EPERM. */
MUST_CHECK bool removal_delete_topics(struct client *c, const struct erasure *e, struct error *err);

#endif
