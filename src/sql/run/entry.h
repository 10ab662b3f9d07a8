/* A row as it is stored: a key, values, and the bytes of those that have any. It holds no pointer,
 * so it is the same in memory and in a file. */
#ifndef ETL_SQL_RUN_ENTRY_H
#define ETL_SQL_RUN_ENTRY_H

#include "sql/value.h"

/* Some places in the evaluator's row. */
struct layout {
    size_t *slots;
    size_t count;
};

/* Is aligned to 8 bytes, as are its parts. */
struct entry {
    uint64_t size;
    uint64_t key_size;
};

static inline size_t entry_padded(size_t size)
{
    return (size + 7) & ~(size_t)7;
}

static inline struct slice entry_bytes(const struct entry *e)
{
    return (struct slice){(const char *)e, e->size};
}

static inline struct slice entry_key(const struct entry *e)
{
    return (struct slice){(const char *)(e + 1), e->key_size};
}

/* One that has bytes has their offset in the entry as its `integer`. */
static inline const struct value *entry_values(const struct entry *e)
{
    return (const void *)((const char *)(e + 1) + entry_padded(e->key_size));
}

/* The value that was at `index` in the layout. It points into the entry. */
static inline struct value entry_value(const struct entry *e, size_t index)
{
    struct value v = entry_values(e)[index];
    if (v.size > 0)
        v.bytes = (const char *)e + v.integer;
    return v;
}

static inline void entry_load(const struct entry *e, struct layout l, struct value *restrict row)
{
    const struct value *values = entry_values(e);
    for (size_t i = 0; i < l.count; i++) {
        struct value *v = memcpy(&row[l.slots[i]], &values[i], sizeof *v);
        if (values[i].size > 0)
            v->bytes = (const char *)e + values[i].integer;
    }
}

static inline void entry_add(struct buf *out, struct slice key, struct layout l,
                             const struct value *row)
{
    size_t first = sizeof(struct entry) + entry_padded(key.size);
    size_t at = first + l.count * sizeof *row, size = at;
    for (size_t i = 0; i < l.count; i++)
        size += row[l.slots[i]].size;
    size = entry_padded(size);
    char *start = buf_reserve(out, size);
    out->size += size;
    memset(start + size - 8, 0, 8);
    memset(start + first - 8, 0, 8);
    *(struct entry *)(void *)start = (struct entry){size, key.size};
    if (key.size > 0)
        memcpy(start + sizeof(struct entry), key.data, key.size);
    struct value *values = (void *)(start + first);
    for (size_t i = 0; i < l.count; i++) {
        struct value v = values[i] = row[l.slots[i]];
        if (v.size > 0) {
            memcpy(start + at, v.bytes, v.size);
            values[i].integer = (int64_t)at;
            at += v.size;
        }
    }
}

#endif
