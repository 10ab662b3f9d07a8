/* What an administrator or some other Kafka client might do to a test's topics. */
#ifndef ETL_TESTS_CONTRACT_OUTSIDER_H
#define ETL_TESTS_CONTRACT_OUTSIDER_H

#include "harness.h"
#include "topics/kafka/client.h"

/* `settings` may be NULL. */
void outsider_create_topic(struct world *w, const char *topic, int partitions,
                           const struct setting *settings);
void outsider_add_partitions(struct world *w, const char *topic, int total);
/* Deletes the records of partition 0 that lie before `offset`. */
void outsider_delete_records(struct world *w, const char *topic, int64_t offset);
void outsider_delete_topics(struct world *w, const char *prefix);
void outsider_delete_group(struct world *w, const char *group);

int outsider_count_topics(struct world *w, const char *prefix);
int outsider_count_partitions(struct world *w, const char *topic);
const char *outsider_read_setting(struct world *w, const char *topic, const char *name);

/* Writes one record in a transaction, and leaves that open. */
struct client *outsider_begin(struct world *w, const char *topic, int partition, struct slice key,
                              const char *value);
void outsider_commit(struct client *writer);
void outsider_abort(struct client *writer);

#endif
