#include "cli/difference.h"

#include "base/field.h"
#include "base/jscan.h"
#include "base/jwalk.h"
#include "base/map.h"

#include <stdlib.h>

/* Integers keep every digit, and other numbers count as the double that they stand for. */
static void add_number(struct buf *out, struct slice number)
{
    char *text = slice_string(number);
    if (strpbrk(text, ".eE"))
        buf_format(out, "%.17g", strtod(text, NULL));
    else
        buf_add(out, number);
    free(text);
}

static void respell_numbers(struct buf *out, struct slice value)
{
    char first = value.data[0];
    if (first == '-' || (first >= '0' && first <= '9')) {
        add_number(out, value);
    } else if (first == '{' || first == '[') {
        buf_add_byte(out, first);
        size_t start = out->size;
        for (struct jwalk w = jwalk_into(value); jwalk_next(&w);) {
            if (out->size > start)
                buf_add_byte(out, ',');
            buf_add(out, w.name);
            if (w.object)
                buf_add_byte(out, ':');
            respell_numbers(out, w.value);
        }
        buf_add_byte(out, first == '{' ? '}' : ']');
    } else {
        buf_add(out, value);
    }
}

struct side {
    const json_t *records;
    struct digest *digests;
    size_t count;
};

static struct side side_of(const json_t *records)
{
    size_t count = json_array_size(records);
    struct side side = {records, mem_zeroed(count, sizeof(struct digest)), count};
    struct buf respelled = {0};
    for (size_t i = 0; i < count; i++) {
        const json_t *text = json_array_get(records, i);
        struct slice record = {json_string_value(text), json_string_length(text)};
        respelled.size = 0;
        if (jscan_valid(record))
            respell_numbers(&respelled, jwalk_trim(record));
        side.digests[i] = field_digest(respelled.size ? buf_slice(&respelled) : record, NULL);
    }
    buf_free(&respelled);
    return side;
}

static struct slice digest_at(const struct side *side, size_t index)
{
    return (struct slice){(const char *)side->digests[index].bytes, sizeof(struct digest)};
}

/* The records of `side` that `other` has no match for. */
static json_t *surplus(const struct side *side, const struct side *other)
{
    struct map unmatched = {0};
    for (size_t i = 0; i < other->count; i++)
        ++*(size_t *)map_add(&unmatched, digest_at(other, i), sizeof(size_t));
    json_t *records = json_array();
    for (size_t i = 0; i < side->count; i++) {
        size_t *count = map_find(&unmatched, digest_at(side, i));
        if (count && *count > 0)
            --*count;
        else
            json_array_append(records, json_array_get(side->records, i));
    }
    map_free(&unmatched);
    return records;
}

json_t *difference_find(const json_t *expected, const json_t *actual, bool in_order)
{
    struct side wanted = side_of(expected);
    struct side got = side_of(actual);
    json_t *missing = surplus(&wanted, &got);
    json_t *unexpected = surplus(&got, &wanted);
    bool same_records = json_array_size(missing) + json_array_size(unexpected) == 0;
    size_t end = same_records && in_order ? got.count : 0;
    while (end > 0 && slice_equal(digest_at(&wanted, end - 1), digest_at(&got, end - 1)))
        end--;
    for (size_t i = 0; i < end; i++) {
        if (json_array_size(missing) || !slice_equal(digest_at(&wanted, i), digest_at(&got, i))) {
            json_array_append(missing, json_array_get(expected, i));
            json_array_append(unexpected, json_array_get(actual, i));
        }
    }
    json_t *difference = same_records && end == 0
                             ? NULL
                             : json_pack("{sO sO sb}", "missing", missing, "unexpected", unexpected,
                                         "reordered", same_records);
    json_decref(missing);
    json_decref(unexpected);
    free(wanted.digests);
    free(got.digests);
    return difference;
}
