/* Text as characters. One is a byte with the continuation bytes after it, so text that is not valid
 * UTF-8 is safe here too. */
#ifndef ETL_SQL_VALUES_CHARACTERS_H
#define ETL_SQL_VALUES_CHARACTERS_H

#include "base/buf.h"

/* Takes the first character off `text`; nothing if it is empty. */
static inline struct slice characters_next(struct slice *text)
{
    size_t size = text->size > 0;
    while (size < text->size && (text->data[size] & 0xC0) == 0x80)
        size++;
    struct slice first = {text->data, size};
    *text = slice_from(*text, size);
    return first;
}

int64_t characters_count(struct slice text);
/* The first `count`, or as many as there are, and what follows them. Below 0 counts as 0. */
struct slice characters_first(struct slice text, int64_t count);
struct slice characters_after(struct slice text, int64_t count);

/* `character` is not empty. */
uint32_t character_code(struct slice character);
void character_add(struct buf *out, uint32_t code);

enum letter_case {
    CASE_LOWER,
    CASE_UPPER,
    CASE_TITLE, /* upper for the first of each run of letters and digits */
};

/* Appends the text, changed letter by letter. Gives false if that takes Unicode's tables and the
 * system has no locale C.UTF-8 to get them from. */
MUST_CHECK bool characters_recase(struct buf *out, struct slice text, enum letter_case to);

#endif
