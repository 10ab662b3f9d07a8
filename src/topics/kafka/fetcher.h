/* Reads the committed records of a fixed set of partitions, through a client of its own that is in
 * no group. It fetches ahead by a bounded amount, so not reading is all the back-pressure needed.
 * One thread at a time may use it. */
#ifndef ETL_TOPICS_KAFKA_FETCHER_H
#define ETL_TOPICS_KAFKA_FETCHER_H

#include "topics/kafka/cluster.h"

struct fetcher;

/* Copies the cursors, which have been measured and are grouped by topic; there is at least one.
 * `waker` is woken when there may be a record after fetcher_next() gave none. */
struct fetcher *fetcher_open(const struct storage *storage, const char *stage,
                             const struct cursor *cursors, size_t count, int waker,
                             struct error *err);
void fetcher_close(struct fetcher *f);

/* As engine_read(). A cursor whose offset the partition does not hold is a gap. */
int fetcher_next(struct fetcher *f, struct record *record, struct error *err);
/* Fills in the headers of the record that was just given, which is no filler. */
MUST_CHECK bool fetcher_add_headers(struct fetcher *f, struct record *record, struct error *err);

/* Whether all before the `end` of each cursor has been given. They match those of the opening. */
bool fetcher_reached(const struct fetcher *f, const struct cursor *cursors);
/* Whether only open transactions keep fetcher_reached() from being true. */
bool fetcher_blocked(const struct fetcher *f, const struct cursor *cursors);

/* Its queue of reports must be served now and then, which any thread may do. */
struct client *fetcher_client(const struct fetcher *f);

#endif
