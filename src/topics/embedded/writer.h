/* Appends to an embedded topic. The caller holds the stage's lock. */
#ifndef ETL_TOPICS_EMBEDDED_WRITER_H
#define ETL_TOPICS_EMBEDDED_WRITER_H

#include "topics/embedded/segment.h"

struct topic_writer;

/* Cuts the topic back to its committed head. */
struct topic_writer *writer_open(const struct storage *storage, const struct topic *topic,
                                 struct store *store, struct error *err);
void writer_close(struct topic_writer *w);

/* After a failure of any function below, close the writer. */

/* Writes the records past the head, as one frame. It may run beside writer_commit(). */
MUST_CHECK bool writer_append(struct topic_writer *w, const struct output_changes *records,
                              int64_t time, struct error *err);
/* Sets aside all that has been appended for writer_commit(), which must not be running. */
MUST_CHECK bool writer_seal(struct topic_writer *w, struct error *err);
/* Syncs what was set aside, and saves the new head in the store's open transaction, whose commit
 * makes it count. `*grown` says whether there was anything. */
MUST_CHECK bool writer_commit(struct topic_writer *w, bool *grown, struct error *err);

/* The offset that the next record will get. */
int64_t writer_end(const struct topic_writer *w);
/* Whether records have been appended since the last seal. */
bool writer_is_ahead(const struct topic_writer *w);
/* Commits an empty segment after the last, which must hold records and may then be removed. Call
 * it outside a transaction, when the writer is not ahead. */
MUST_CHECK bool writer_roll(struct topic_writer *w, struct error *err);

#endif
