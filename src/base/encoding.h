/* The encodings in which text is taken. Within etlctl it is UTF-8. */
#ifndef ETL_BASE_ENCODING_H
#define ETL_BASE_ENCODING_H

#include "base/buf.h"

/* These are stored. */
enum encoding {
    ENCODING_UNKNOWN = 0, /* ASCII so far */
    ENCODING_UTF8 = 1,
    ENCODING_UTF16LE = 2,
    ENCODING_UTF16BE = 3,
    ENCODING_LEGACY = 4, /* the one that the user names, or else Windows-1252 */
};

static inline bool encoding_is_utf16(enum encoding encoding)
{
    return encoding == ENCODING_UTF16LE || encoding == ENCODING_UTF16BE;
}

/* `name` may be NULL. */
enum encoding encoding_named(const char *name);
/* Whether it is UTF-16, or one that iconv has and in which ASCII is itself. */
bool encoding_is_known(const char *name);

/* Zeroed, it is ready. It keeps to the first name that it is given. */
struct recoder {
    void *handle;
};

/* Replaces `out` with `text` as UTF-8. Fails if the text is not in that encoding. */
bool recoder_convert(struct recoder *r, const char *name, struct slice text, struct buf *out);
void recoder_free(struct recoder *r);

/* Decodes UTF-16 that comes in pieces. What is not valid becomes bytes that are not valid UTF-8. */
struct utf16 {
    enum encoding encoding;
    unsigned char part[4]; /* of a character */
    size_t held;
};

/* Decodes the end of `text` in place, from `start` on. */
void utf16_decode(struct utf16 *u, struct buf *text, size_t start);
/* The input has ended, perhaps within a character. */
void utf16_finish(struct utf16 *u, struct buf *text);
/* How many bytes any stretch of decoded text was made from. */
size_t utf16_size(struct slice decoded);

#endif
