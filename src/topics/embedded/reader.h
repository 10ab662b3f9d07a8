/* Reads an embedded topic up to its committed head, checking every frame. Takes no lock. */
#ifndef ETL_TOPICS_EMBEDDED_READER_H
#define ETL_TOPICS_EMBEDDED_READER_H

#include "topics/embedded/segment.h"

struct topic_reader;

/* The storage and topic must outlive the reader. It knows of no records until it is refreshed. */
struct topic_reader *reader_new(const struct storage *storage, const struct topic *topic);
void reader_free(struct topic_reader *r);

/* Learns of what has been committed since the last refresh. */
MUST_CHECK bool reader_refresh(struct topic_reader *r, struct error *err);
/* The offset after the last record known. */
int64_t reader_end(const struct topic_reader *r);
/* The offset of the oldest record that is kept. */
MUST_CHECK bool reader_first(struct topic_reader *r, int64_t *offset, struct error *err);

/* Refreshes, and finds where a stage resumes in the topic. `store` is NULL if it has none. */
MUST_CHECK bool reader_find_position(struct topic_reader *r, const struct stage_plan *plan,
                                     struct store *store, int64_t *offset, struct error *err);

/* An offset that is past the end is an error. So is one that is no longer kept, here and in
 * reader_next(), with the code ERANGE. */
MUST_CHECK bool reader_seek(struct topic_reader *r, int64_t offset, struct error *err);
/* As reader_seek(), but leaves any failure to reader_next(). */
void reader_aim(struct topic_reader *r, int64_t offset);
/* After a seek to a record: gets near it without reading all of its segment before it. It guesses
 * where frames begin, which a record that holds a segment could mislead, so stages do not use it.
 */
MUST_CHECK bool reader_leap(struct topic_reader *r, struct error *err);
int64_t reader_offset(const struct topic_reader *r);
/* As engine_read(). Fills in the key, value, time and offset. */
int reader_next(struct topic_reader *r, struct record *record, struct error *err);

#endif
