/* The thread that does all of a stage's waiting on Kafka, commits apart: it keeps the lease,
 * restores each grant of shards, hands it to the engine's thread as a tenure, and takes it back. */
#ifndef ETL_TOPICS_KAFKA_KEEPER_H
#define ETL_TOPICS_KAFKA_KEEPER_H

#include "topics/engine.h"
#include "topics/kafka/tenure.h"

struct keeper;

/* `waker` is the lease's, and the keeper waits on it. `engine_waker` is woken when there may be an
 * event or a record. Both, and the equipment, must outlive the keeper. */
struct keeper *keeper_start(const struct equipment *equipment, int waker, int engine_waker,
                            struct error *err);
/* No commit may be under way. */
void keeper_stop(struct keeper *k);

/* For the engine's thread. The tenure is set with ENGINE_ASSIGNED and cleared with ENGINE_REVOKED;
 * meanwhile that thread may read its grant, and use its fetcher and mailbox. */
enum engine_event keeper_poll(struct keeper *k, bool committing, struct tenure **tenure,
                              struct error *err);
/* Asks for the tenure's inputs to be measured. Their bounds may be read only while
 * keeper_has_measured() is true, which it stays until the next request. */
void keeper_measure(struct keeper *k);
bool keeper_has_measured(struct keeper *k);

/* For the commit thread, as `commit` in backend.h. */
enum engine_event keeper_commit(struct keeper *k, const struct changes *changes, struct error *err);

#endif
