/* A stage's transactional producer. One thread at a time may use it.
 *
 * A transaction is producer_begin(), any records, producer_flush() and producer_commit(). The first
 * failure is kept, makes the later steps do nothing, and is reported by the last. */
#ifndef ETL_TOPICS_KAFKA_PRODUCER_H
#define ETL_TOPICS_KAFKA_PRODUCER_H

#include "topics/changes.h"
#include "topics/kafka/layout.h"

struct producer;

/* Ends the transaction that an earlier producer of this `id` left open, and fences that producer.
 * The layout must outlive the result. */
struct producer *producer_open(const struct layout *layout, const char *id, struct error *err);
void producer_close(struct producer *p);
/* Its queue of reports must be served now and then, between transactions. */
struct client *producer_client(const struct producer *p);

void producer_begin(struct producer *p);
void producer_emit(struct producer *p, int output, const struct output_changes *changes);
/* Writes a record of the embedded engine, with a header that says where it was. */
void producer_emit_moved(struct producer *p, int output, const struct record *record);
void producer_put(struct producer *p, const struct state_change *change);
/* Writes a record of mail.h to the control topic. */
void producer_reply(struct producer *p, struct slice reply);
/* Waits until the brokers have every record. */
void producer_flush(struct producer *p);
/* After a flush: the offset of the shard's last record in the changelog. */
int64_t producer_last_offset(const struct producer *p, int shard);

enum outcome {
    OUTCOME_COMMITTED,
    OUTCOME_FENCED, /* aborted, because the group has moved on; the producer is still good */
    OUTCOME_FAILED, /* it may or may not be committed; close the producer */
};

/* The brokers take the offsets, of which there must be one at least, only from the generation of
 * the group that `member` belongs to. That is what stops a former owner from committing. A
 * migration, which is in no group, gives NULL for both. */
enum outcome producer_commit(struct producer *p, const rd_kafka_topic_partition_list_t *offsets,
                             const rd_kafka_consumer_group_metadata_t *member, struct error *err);

#endif
