/* Most records are objects of plain strings and short numbers, which are read here. Any other value
 * is left to jscan.h, and any other record to field.h. */
#include "sql/fields.h"

#include "base/arena.h"
#include "base/field.h"
#include "base/jplain.h"
#include "base/jscan.h"
#include "base/jwalk.h"

#include <stdlib.h>

enum {
    BUCKETS = 128
};

/* A name with which a path may begin. "a.b" has two, since a name may hold dots. */
struct head {
    struct head *next;
    struct slice name, rest;
    size_t path;
};

struct fields {
    struct arena arena;
    struct slice *paths;
    size_t count;
    struct head *heads[BUCKETS];
};

static size_t bucket_of(struct slice name)
{
    if (name.size == 0)
        return 0;
    size_t first = (uint8_t)name.data[0], last = (uint8_t)name.data[name.size - 1];
    return (first * 31 + last * 7 + name.size) % BUCKETS;
}

struct fields *fields_new(const char *const *paths, size_t count)
{
    struct fields *f = mem_zeroed(1, sizeof *f);
    f->paths = arena_zeroed(&f->arena, count, sizeof *f->paths);
    f->count = count;
    for (size_t i = 0; i < count; i++) {
        struct slice path = f->paths[i] = slice_of(arena_copy(&f->arena, slice_of(paths[i])));
        for (size_t size = 0; size <= path.size; size++) {
            if (size < path.size && path.data[size] != '.')
                continue;
            struct slice name = {path.data, size};
            struct head *h = arena_take(&f->arena, sizeof *h), **first = &f->heads[bucket_of(name)];
            *h = (struct head){*first, name, slice_from(path, MIN(size + 1, path.size)), i};
            *first = h;
        }
    }
    return f;
}

void fields_free(struct fields *f)
{
    if (f)
        arena_free(&f->arena);
    free(f);
}

static const char *skip_space(const char *at, const char *end)
{
    while (at < end && (uint8_t)*at <= ' ' && jscan_is_space(*at))
        at++;
    return at;
}

/* What follows `mark` and the white space around it; NULL if it is not there, or nothing follows.
 */
static const char *skip_mark(const char *at, const char *end, char mark)
{
    if (end - at > 1 && at[0] == mark && at[1] > ' ')
        return at + 1;
    at = skip_space(at, end);
    if (at == end || *at != mark)
        return NULL;
    at = skip_space(at + 1, end);
    return at < end ? at : NULL;
}

static const char *skip_plain_string(const char *at, const char *end)
{
    if (*at != '"')
        return NULL;
    at = jplain_skip(at + 1, end);
    return at < end && *at == '"' ? at + 1 : NULL;
}

static const char *skip_plain_integer(const char *at, const char *end)
{
    if (*at < '1' || *at > '9')
        return NULL;
    end = at + MIN(end - at, JSCAN_MAX_NUMBER);
    while (at < end && *at >= '0' && *at <= '9')
        at++;
    return at < end && (*at == ',' || *at == '}') ? at : NULL;
}

static const char *skip_value(const char *at, const char *end)
{
    const char *after = *at == '"' ? skip_plain_string(at, end) : skip_plain_integer(at, end);
    if (after)
        return after;
    struct jscan s = {.outer_depth = 1};
    return jscan_resume(&s, slice_between(at, end), true) == JSCAN_DONE ? at + s.offset : NULL;
}

static void note(const struct fields *f, struct slice name, struct slice value, struct slice *found)
{
    for (const struct head *h = f->heads[bucket_of(name)]; h; h = h->next) {
        if (!slice_equal(h->name, name))
            continue;
        struct slice inner = h->rest.size == 0 ? value : field_find(value, h->rest);
        if (inner.data)
            found[h->path] = inner;
    }
}

static bool read_usual(const struct fields *f, struct slice record, struct slice *found)
{
    const char *end = record.data + record.size;
    for (const char *name = skip_mark(record.data, end, '{'); name;) {
        const char *name_end = skip_plain_string(name, end);
        const char *value = name_end ? skip_mark(name_end, end, ':') : NULL;
        const char *at = value ? skip_value(value, end) : NULL;
        if (!at)
            return false;
        note(f, slice_between(name + 1, name_end - 1), slice_between(value, at), found);
        name = skip_mark(at, end, ',');
        if (!name) {
            at = skip_space(at, end);
            return at < end && *at == '}' && skip_space(at + 1, end) == end;
        }
    }
    return false;
}

FLATTEN bool fields_read(struct fields *f, struct slice record, struct slice *found)
{
    for (size_t i = 0; i < f->count; i++)
        found[i] = SLICE_NONE;
    if (record.size > 0 && read_usual(f, record, found))
        return true;
    if (!jscan_valid(record))
        return false;
    for (size_t i = 0; i < f->count; i++)
        found[i] = field_find(jwalk_trim(record), f->paths[i]);
    return true;
}
