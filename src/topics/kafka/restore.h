/* Brings the local copy of some shards up to the end of their changelog, in short steps, so that
 * the caller can keep its lease meanwhile. It may be given up after any step. */
#ifndef ETL_TOPICS_KAFKA_RESTORE_H
#define ETL_TOPICS_KAFKA_RESTORE_H

#include "topics/kafka/layout.h"
#include "topics/store.h"

struct restore;

/* The shards must be leased already, and `probe` must see uncommitted records: then a commit that
 * the last owner can still complete lies before the end that is found, and is waited for.
 * `waker` is woken when another step is due. */
struct restore *restore_begin(const struct layout *layout, struct store *store,
                              struct client *probe, const int *shards, size_t count, int waker,
                              struct error *err);
void restore_free(struct restore *r);

/* For an onlooker: keeps only what is `wanted`, and ends at a transaction that stays open. */
void restore_narrow(struct restore *r, struct selection wanted);

/* Gives 1 when the copy and its marks are up to date, 0 if there is more to do, -1 on failure. */
int restore_step(struct restore *r, struct error *err);

#endif
