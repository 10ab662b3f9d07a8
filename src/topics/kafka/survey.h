/* The Kafka engine's side of inspect.h, as backend.h describes it. It joins no group, and creates
 * nothing. */
#ifndef ETL_TOPICS_KAFKA_SURVEY_H
#define ETL_TOPICS_KAFKA_SURVEY_H

#include "topics/inspect.h"
#include "topics/store.h"

bool survey_lag(void **session, const struct stage_plan *plan, struct store *store, int64_t *lag,
                struct error *err);
bool survey_records(void **session, const struct storage *storage, const struct topic *topic,
                    struct inspect_range range, record_visitor *visit, void *context,
                    struct error *err);
bool survey_census(void **session, const struct stage_plan *plan, struct store *store,
                   const struct census *census, struct error *err);
void survey_end(void *session);

#endif
