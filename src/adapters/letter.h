/* Dead letters: JSON objects in a stage's `dead` output.
 *
 *   stage, time, reason, attempts, stderr, key, record    as `dlq list` shows them
 *   number   "SHARD-SERIAL", which no other letter of the stage has
 *   first    the serial of the record's first letter, if this is from a retry
 *   from, id where the record was read, and its id in the json protocol
 *   emitted  true if `record` is one that the stage made; `input` is then what it was made from,
 *            provided that nothing else was
 *   to       the named output that it was emitted to
 *   label    in Base64, that of what is tried again; `stream` is the stream that it names
 *   queries  the names of those that it has failed in a `sql` stage; the others took it
 *   broken   true if `record` cannot be tried again: it is text that a source could not take as a
 *            record, or it failed in a window that has closed
 *   cut      true if `record` is only the head, of `size` bytes in all
 *
 * Bytes that are not UTF-8 are shown with U+FFFD, and kept whole in `NAME_base64`.
 *
 * What becomes of letters is in SPACE_DEAD, under a key's first byte and then:
 *
 *   LETTER_GONE    number      it has been retried or dropped
 *   LETTER_QUEUED  serial      the letter, waiting to be tried again
 *   LETTER_KEY     record key  the shard's count of letters when the key last succeeded */
#ifndef ETL_ADAPTERS_LETTER_H
#define ETL_ADAPTERS_LETTER_H

#include "base/buf.h"

#include <jansson.h>

enum {
    LETTER_GONE = 'g',
    LETTER_KEY = 'k',
    LETTER_QUEUED = 'q',
};

void letter_set_bytes(json_t *letter, const char *name, struct slice bytes);
/* Absent if the letter has none. The result may be in `scratch`. */
struct slice letter_bytes(const json_t *letter, const char *name, struct buf *scratch);

/* Appends the letter as text of at most `limit` bytes, shortening it as far as that needs. */
void letter_write(json_t *letter, size_t limit, struct buf *out);
/* NULL if it is no JSON object. */
json_t *letter_read(struct slice text);

bool letter_number(const json_t *letter, int *shard, int64_t *serial);
void letter_set_number(json_t *letter, int shard, int64_t serial);

/* The serial of the first letter of its record, which orders the letters of one key. */
int64_t letter_rank(const json_t *letter);

/* Replaces `key` with a key of SPACE_DEAD. */
struct slice letter_state_key(struct buf *key, char prefix, struct slice rest);
struct slice letter_queue_key(struct buf *key, int64_t serial);

#endif
