/* Reads short texts from the left. A function that gives false has taken nothing. */
#ifndef ETL_SQL_VALUES_CURSOR_H
#define ETL_SQL_VALUES_CURSOR_H

#include "base/buf.h"

#include <strings.h>

struct cursor {
    const char *at, *end;
};

static inline struct cursor cursor_over(struct slice text)
{
    return (struct cursor){text.data, text.data + text.size};
}

static inline bool cursor_done(const struct cursor *r)
{
    return r->at == r->end;
}

/* The next byte, or NUL at the end. */
static inline char cursor_peek(const struct cursor *r)
{
    return (char)(r->at < r->end ? *r->at : '\0');
}

static inline bool cursor_at_digit(const struct cursor *r)
{
    return cursor_peek(r) >= '0' && cursor_peek(r) <= '9';
}

static inline bool cursor_take(struct cursor *r, char byte)
{
    bool found = r->at < r->end && *r->at == byte;
    r->at += found;
    return found;
}

static inline bool cursor_spaces(struct cursor *r)
{
    const char *start = r->at;
    while (cursor_peek(r) == ' ' || cursor_peek(r) == '\t')
        r->at++;
    return r->at > start;
}

/* Takes up to `most` digits, which is at most 18, and gives how many. */
static inline int cursor_digits(struct cursor *r, int most, int64_t *number)
{
    int count = 0;
    for (*number = 0; count < most && cursor_at_digit(r); count++)
        *number = *number * 10 + (*r->at++ - '0');
    return count;
}

/* Takes a point and the digits after it; 0 if there is no point. */
static inline double cursor_fraction(struct cursor *r)
{
    int64_t digits = 0;
    double scale = 1;
    if (!cursor_take(r, '.'))
        return 0;
    for (int count = cursor_digits(r, 15, &digits); count > 0; count--)
        scale *= 10;
    while (cursor_at_digit(r))
        r->at++;
    return (double)digits / scale;
}

/* Takes a sign if there is one, and gives 1 or -1. */
static inline int cursor_sign(struct cursor *r)
{
    return !cursor_take(r, '+') && cursor_take(r, '-') ? -1 : 1;
}

/* Takes any ASCII letters. */
static inline struct slice cursor_word(struct cursor *r)
{
    const char *start = r->at;
    while ((cursor_peek(r) | 0x20) >= 'a' && (cursor_peek(r) | 0x20) <= 'z')
        r->at++;
    return slice_between(start, r->at);
}

/* Whether `word` is one of `words`, which have spaces between them, in whatever case. */
static inline bool word_among(struct slice word, const char *words)
{
    while (*words) {
        size_t size = strcspn(words, " ");
        if (size == word.size && strncasecmp(words, word.data, size) == 0)
            return true;
        words += size + (words[size] == ' ');
    }
    return false;
}

#endif
