/* A stage's state as it is for all hosts, for an onlooker. It is restored as an owner would restore
 * it, but into a temporary store that begins with what this host's copy has. */
#ifndef ETL_TOPICS_KAFKA_MIRROR_H
#define ETL_TOPICS_KAFKA_MIRROR_H

#include "topics/kafka/client.h"
#include "topics/store.h"

/* As `mirror` in surveyor.h. `probe` must see uncommitted records, and `copy` may be NULL. */
struct store *mirror_open(struct client *probe, const struct stage_plan *plan, struct store *copy,
                          struct selection wanted, struct error *err);

#endif
