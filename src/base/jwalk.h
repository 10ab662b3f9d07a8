/* Looks inside JSON that jscan.h has accepted; other text is not safe here. Results are slices of
 * the input, so numbers keep every digit. */
#ifndef ETL_BASE_JWALK_H
#define ETL_BASE_JWALK_H

#include "base/buf.h"

/* The value without the white space around it. The functions below take values in this form. */
struct slice jwalk_trim(struct slice text);

/* Steps through an object or an array. Any other value has no items. */
struct jwalk {
    struct slice name; /* a JSON string, quotes and all; absent in an array */
    struct slice value;
    const char *at, *end;
    bool object;
};

struct jwalk jwalk_into(struct slice container);
bool jwalk_next(struct jwalk *w);

/* The text of a JSON string: a slice of it, or of `scratch` if it has escapes. */
struct slice jwalk_text(struct slice string, struct buf *scratch);

/* Appends the value with no white space between its tokens. */
void jwalk_compact(struct buf *out, struct slice value);
/* Appends UTF-8 text as a JSON string. */
void jwalk_quote(struct buf *out, struct slice text);

static inline bool jwalk_is_null(struct slice value)
{
    return !value.data || value.data[0] == 'n';
}

#endif
