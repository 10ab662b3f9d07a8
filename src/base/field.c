#include "base/field.h"

#include "base/jscan.h"
#include "base/jwalk.h"

#include <endian.h>
#include <stdlib.h>
#include <xxhash.h>

/* The name of a walk's present item, which in an array is its index. */
static struct slice item_name(const struct jwalk *w, size_t index, struct buf *scratch)
{
    if (w->object)
        return jwalk_text(w->name, scratch);
    scratch->size = 0;
    buf_format(scratch, "%zu", index);
    return buf_slice(scratch);
}

/* What is left of `path` inside the item `name`: empty if it ends there, absent if it leads
 * elsewhere. */
static struct slice path_inside(struct slice path, struct slice name)
{
    if (!path.data || !slice_starts_with(path, name))
        return SLICE_NONE;
    if (path.size == name.size)
        return slice_from(path, name.size);
    return path.data[name.size] == '.' ? slice_from(path, name.size + 1) : SLICE_NONE;
}

struct slice field_find(struct slice value, struct slice path)
{
    struct slice found = SLICE_NONE;
    struct buf scratch = {0};
    struct jwalk w = jwalk_into(value);
    for (size_t i = 0; jwalk_next(&w); i++) {
        struct slice rest = path_inside(path, item_name(&w, i, &scratch));
        if (!rest.data)
            continue;
        struct slice inner = rest.size == 0 ? w.value : field_find(w.value, rest);
        if (inner.data)
            found = inner;
    }
    buf_free(&scratch);
    return found;
}

void field_add_text(struct buf *out, struct slice value)
{
    struct buf scratch = {0};
    if (value.data[0] == '"')
        buf_add(out, jwalk_text(value, &scratch));
    else
        jwalk_compact(out, value);
    buf_free(&scratch);
}

struct slice field_on_one_line(struct slice value, struct buf *scratch)
{
    if (!slice_find(value, SLICE_LITERAL("\n")) && !slice_find(value, SLICE_LITERAL("\r")))
        return value;
    scratch->size = 0;
    jwalk_compact(scratch, value);
    return buf_slice(scratch);
}

bool field_key(struct buf *key, struct slice record, const json_t *paths, struct error *err)
{
    key->size = 0;
    if (!jscan_valid(record))
        return error_set(err,
                         "the record is not JSON, so it has no key field '%s'; print JSON, or set "
                         "'format: csv' on a source of tables",
                         json_string_value(json_array_get(paths, 0)));
    size_t count = json_array_size(paths);
    for (size_t i = 0; i < count; i++) {
        const char *path = json_string_value(json_array_get(paths, i));
        struct slice value = field_find(jwalk_trim(record), slice_of(path));
        if (jwalk_is_null(value))
            return error_set(err, "the record's key field '%s' is %s", path,
                             value.data ? "null" : "missing");
        if (count == 1) {
            field_add_text(key, value);
            return true;
        }
        struct buf text = {0};
        field_add_text(&text, value);
        buf_add_byte(key, i == 0 ? '[' : ',');
        jwalk_quote(key, buf_slice(&text));
        buf_free(&text);
    }
    buf_add_byte(key, ']');
    return true;
}

static XXH128_hash_t hash_pair(XXH128_hash_t a, XXH128_hash_t b)
{
    uint64_t words[] = {htole64(a.low64), htole64(a.high64), htole64(b.low64), htole64(b.high64)};
    return XXH3_128bits(words, sizeof words);
}

/* `kind` keeps the string "1" apart from the number 1. */
static XXH128_hash_t hash_text(struct slice text, char kind)
{
    return XXH3_128bits_withSeed(text.data, text.size, (XXH64_hash_t)kind);
}

/* `ignore` has `count` paths, relative to `value`. */
static XXH128_hash_t hash_value(struct slice value, const struct slice *ignore, size_t count,
                                struct buf *scratch)
{
    char kind = value.data[0];
    if (kind != '{' && kind != '[')
        return kind == '"' ? hash_text(jwalk_text(value, scratch), '"') : hash_text(value, '0');
    XXH128_hash_t total = hash_text(SLICE_LITERAL(""), kind);
    struct slice *inner = count ? mem_zeroed(count, sizeof *inner) : NULL;
    struct jwalk w = jwalk_into(value);
    for (size_t i = 0; jwalk_next(&w); i++) {
        struct slice name = w.object || count ? item_name(&w, i, scratch) : SLICE_NONE;
        size_t inner_count = 0;
        bool ignored = false;
        for (size_t p = 0; p < count; p++) {
            struct slice rest = path_inside(ignore[p], name);
            ignored |= rest.data && rest.size == 0;
            if (rest.size > 0)
                inner[inner_count++] = rest;
        }
        if (ignored)
            continue;
        XXH128_hash_t before = w.object ? hash_text(name, ':') : total;
        XXH128_hash_t item = hash_pair(before, hash_value(w.value, inner, inner_count, scratch));
        /* A sum does not depend on the order of its terms. */
        total =
            w.object ? (XXH128_hash_t){total.low64 + item.low64, total.high64 + item.high64} : item;
    }
    free(inner);
    return total;
}

struct digest field_digest(struct slice record, const json_t *ignore)
{
    XXH128_hash_t hash;
    if (jscan_valid(record)) {
        size_t count = json_array_size(ignore);
        struct slice *paths = count ? mem_zeroed(count, sizeof *paths) : NULL;
        for (size_t i = 0; i < count; i++)
            paths[i] = slice_of(json_string_value(json_array_get(ignore, i)));
        struct buf scratch = {0};
        hash = hash_value(jwalk_trim(record), paths, count, &scratch);
        buf_free(&scratch);
        free(paths);
    } else {
        hash = hash_text(record, 't');
    }
    XXH128_canonical_t canonical;
    XXH128_canonicalFromHash(&canonical, hash);
    struct digest digest;
    memcpy(digest.bytes, canonical.digest, sizeof digest.bytes);
    return digest;
}
