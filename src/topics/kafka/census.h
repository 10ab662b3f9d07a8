/* What a stage's consumer group tells of all the hosts that run it. */
#ifndef ETL_TOPICS_KAFKA_CENSUS_H
#define ETL_TOPICS_KAFKA_CENSUS_H

#include "topics/inspect.h"
#include "topics/kafka/client.h"
#include "topics/store.h"

/* As `census` in surveyor.h. */
MUST_CHECK bool census_take(struct client *c, const struct stage_plan *plan, struct store *store,
                            const struct census *census, struct error *err);

/* Has a group offset of the changelog carry its shard's summary, so that any host can read that
 * without a copy of the state. `changes` are those that it commits with. */
MUST_CHECK bool census_attach(rd_kafka_topic_partition_t *offset, const struct changes *changes,
                              struct store *store, struct error *err);

#endif
