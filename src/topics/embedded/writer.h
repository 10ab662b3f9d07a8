/* Appends to an embedded topic. The caller holds the stage's lock. */
#ifndef ETL_TOPICS_EMBEDDED_WRITER_H
#define ETL_TOPICS_EMBEDDED_WRITER_H

#include "topics/embedded/segment.h"

struct topic_writer;

/* Cuts the topic back to its committed head. */
struct topic_writer *writer_open(const struct storage *storage, const struct topic *topic,
                                 struct store *store, struct error *err);
void writer_close(struct topic_writer *w);

/* Writes and syncs the records, and saves the new head in the store's open transaction, whose
 * commit makes them count. After a failure, close the writer. */
MUST_CHECK bool writer_append(struct topic_writer *w, const struct output_changes *records,
                              int64_t time, struct error *err);

/* The offset that the next record will get. */
int64_t writer_end(const struct topic_writer *w);
/* Commits an empty segment after the last, which must hold records and may then be removed. Call
 * it outside a transaction. After a failure, close the writer. */
MUST_CHECK bool writer_roll(struct topic_writer *w, struct error *err);

#endif
