/* Turning arbitrary bytes into text that is safe to show. */
#ifndef ETL_BASE_TEXT_H
#define ETL_BASE_TEXT_H

#include "base/buf.h"

#include <jansson.h>

/* The length of the valid UTF-8 sequence that `s` starts with; 0 if there is none. */
size_t text_utf8_length(struct slice s);
bool text_is_utf8(struct slice s);

/* Appends `s` with control characters and invalid UTF-8 escaped, so that it stays on one line and
 * cannot steer a terminal. */
void text_escape(struct buf *out, struct slice s);

/* A new JSON string, with U+FFFD for each byte of invalid UTF-8; JSON null if `s` is absent. */
json_t *text_json(struct slice s);

void text_base64_encode(struct buf *out, struct slice s);
bool text_base64_decode(struct buf *out, struct slice s);

/* For "did you mean": offer each candidate, then read `best`, which stays NULL if none is near. */
struct suggestion {
    const char *word;
    const char *best;
    size_t distance;
};

void text_suggest(struct suggestion *s, const char *candidate);

#endif
