/* Fields of JSON records, by path: `id`, `meta.id`, `authors.0`. A name may itself hold dots. Of a
 * name that occurs twice the last counts, as it does for most JSON readers. */
#ifndef ETL_BASE_FIELD_H
#define ETL_BASE_FIELD_H

#include "base/buf.h"
#include "base/error.h"

#include <jansson.h>

/* The field's JSON, or absent. `value` is valid and trimmed, as for jwalk.h. */
struct slice field_find(struct slice value, struct slice path);

/* Appends what a value counts as in a key: a string's text, or else its compact JSON. */
void field_add_text(struct buf *out, struct slice value);

/* The value itself; or if it spans lines, its compact JSON in `scratch`. */
struct slice field_on_one_line(struct slice value, struct buf *scratch);

/* Replaces `key` with the record's key. `paths` is an array of strings. One path gives that
 * field's text, and several a JSON array of their texts. A field that is null is missing. */
MUST_CHECK bool field_key(struct buf *key, struct slice record, const json_t *paths,
                          struct error *err);

struct digest {
    unsigned char bytes[16];
};

/* What tells a record from one that differs. In JSON, the order of fields, white space, the
 * spelling of escapes and the `ignore` paths (an array, or NULL) make no difference. Digests are
 * stored, so the result for a record must never change. */
struct digest field_digest(struct slice record, const json_t *ignore);

#endif
