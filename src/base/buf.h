/* Bytes: a slice borrows them, a buf owns them and grows. A zeroed buf is empty. */
#ifndef ETL_BASE_BUF_H
#define ETL_BASE_BUF_H

#include "base/mem.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* A slice with a NULL `data` is absent, which differs from empty: a record with no key, say. */
struct slice {
    const char *data;
    size_t size;
};

#define SLICE_NONE ((struct slice){NULL, 0})
#define SLICE_LITERAL(text) ((struct slice){(text), sizeof(text) - 1})

struct buf {
    char *data;
    size_t size;
    size_t capacity;
};

static inline struct slice slice_of(const char *text)
{
    return (struct slice){text, strlen(text)};
}

static inline struct slice slice_between(const char *start, const char *end)
{
    return (struct slice){start, (size_t)(end - start)};
}

static inline struct slice slice_from(struct slice s, size_t start)
{
    return (struct slice){s.data + start, s.size - start};
}

static inline bool slice_equal(struct slice a, struct slice b)
{
    return a.size == b.size && (!a.data || !b.data || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool slice_starts_with(struct slice s, struct slice prefix)
{
    return s.size >= prefix.size && slice_equal((struct slice){s.data, prefix.size}, prefix);
}

/* The first place where `needle`, which is not empty, occurs; or NULL. */
static inline const char *slice_find(struct slice haystack, struct slice needle)
{
    if (haystack.size == 0 || !haystack.data || !needle.data)
        return NULL;
    if (needle.size != 1)
        return memmem(haystack.data, haystack.size, needle.data, needle.size);
    return haystack.data[0] == needle.data[0]
               ? haystack.data
               : memchr(haystack.data, needle.data[0], haystack.size);
}

/* Orders by bytes, and a prefix before what it begins. */
int slice_compare(struct slice a, struct slice b);
/* A NUL-terminated copy, for the caller to free. */
char *slice_string(struct slice s);

void buf_grow(struct buf *b, size_t extra);

/* Makes room for `extra` more bytes and returns where they go. The size does not change. */
static inline char *buf_reserve(struct buf *b, size_t extra)
{
    if (!b->data || b->capacity - b->size < extra)
        buf_grow(b, extra);
    return b->data + b->size;
}

static inline void buf_add(struct buf *b, struct slice s)
{
    if (s.size > 0 && s.data)
        memcpy(buf_reserve(b, s.size), s.data, s.size);
    b->size += s.size;
}

static inline void buf_add_byte(struct buf *b, char byte)
{
    *buf_reserve(b, 1) = byte;
    b->size++;
}

/* The content, never absent. Good until the buf next grows. */
static inline struct slice buf_slice(const struct buf *b)
{
    return (struct slice){b->data ? b->data : "", b->size};
}

PRINTF_LIKE(2, 3) void buf_format(struct buf *b, const char *format, ...);
/* With zeros in front up to `width` digits, which is 20 at most. Much faster than buf_format(). */
void buf_add_number(struct buf *b, uint64_t number, size_t width);
/* The content with a NUL after it, which the size does not count. */
char *buf_string(struct buf *b);
void buf_drop_front(struct buf *b, size_t count);
void buf_free(struct buf *b);

/* Empties the buf, and gives its memory back if that is more than `keep` bytes. */
static inline void buf_reset(struct buf *b, size_t keep)
{
    if (b->capacity > keep)
        buf_free(b);
    b->size = 0;
}

#endif
