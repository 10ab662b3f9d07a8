/* From the JSON that describes a stage and its storage to what the engine takes. The results
 * borrow from the JSON. */
#ifndef ETL_ADAPTERS_PLAN_H
#define ETL_ADAPTERS_PLAN_H

#include "topics/topic.h"

/* `storage` is {topology, state_dir, engine, host, machine, brokers, replication, properties}. */
struct storage plan_storage(const json_t *storage);
struct topic plan_topic(const json_t *topic);

struct stage_plan plan_stage(const struct storage *storage, const json_t *spec);
void plan_set_readers(struct stage_plan *plan, const json_t *readers);
void plan_free(struct stage_plan *plan);

#endif
