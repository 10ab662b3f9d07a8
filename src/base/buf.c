#include "base/buf.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

int slice_compare(struct slice a, struct slice b)
{
    size_t common = MIN(a.size, b.size);
    int order = common > 0 ? memcmp(a.data, b.data, common) : 0;
    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

char *slice_string(struct slice s)
{
    char *copy = mem_zeroed(s.size + 1, 1);
    if (s.size > 0)
        memcpy(copy, s.data, s.size);
    return copy;
}

void buf_grow(struct buf *b, size_t extra)
{
    assert(extra <= SIZE_MAX / 2 - b->size);
    size_t needed = MAX(b->size + extra, 64);
    b->capacity = MAX(needed, b->capacity * 2);
    b->data = mem_resize(b->data, b->capacity, 1);
}

void buf_format(struct buf *b, const char *format, ...)
{
    va_list args;
    va_list again;
    va_start(args, format);
    va_copy(again, args);
    int length = vsnprintf(NULL, 0, format, args);
    assert(length >= 0);
    size_t room = (size_t)length + 1;
    (void)vsnprintf(buf_reserve(b, room), room, format, again);
    b->size += (size_t)length;
    va_end(again);
    va_end(args);
}

char *buf_string(struct buf *b)
{
    *buf_reserve(b, 1) = '\0';
    return b->data;
}

void buf_drop_front(struct buf *b, size_t count)
{
    assert(count <= b->size);
    b->size -= count;
    if (count > 0 && b->size > 0)
        memmove(b->data, b->data + count, b->size);
}

void buf_free(struct buf *b)
{
    free(b->data);
    *b = (struct buf){0};
}

void buf_add_number(struct buf *b, uint64_t number, size_t width)
{
    char digits[20];
    size_t count = 0;
    do {
        digits[sizeof digits - ++count] = (char)('0' + number % 10);
        number /= 10;
    } while (number > 0 || count < width);
    buf_add(b, (struct slice){digits + sizeof digits - count, count});
}
