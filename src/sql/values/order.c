/* The order and the equality of values: comparisons, sort keys and hashes. */
#include "base/jwalk.h"
#include "sql/values/common.h"
#include "sql/values/numeric.h"
#include "sql/values/real.h"

#include <endian.h>
#include <math.h>
#include <stdlib.h>
#include <xxhash.h>

#define DAY INT64_C(86400000000)
#define ORDER(x, y) (((x) > (y)) - ((x) < (y)))

/* The first byte of a key. The kinds of JSON are in the order of jsonb. */
enum rank {
    RANK_JSON_NULL,
    RANK_TEXT,
    RANK_NEGATIVE,
    RANK_POSITIVE, /* or 0 */
    RANK_BOOLEAN,
    RANK_ARRAY,
    RANK_OBJECT,
    RANK_INSTANT,
    RANK_TIME,
    RANK_INTERVAL,
    RANK_NULL,
};

/* The second byte of a number's key. */
enum reach {
    REACH_WORD, /* the whole part has at most 64 bits */
    REACH_FINITE,
    REACH_INFINITE,
    REACH_NAN,
};

/* An instant or an interval, in a form that cannot overflow. */
struct span {
    int64_t days;
    int64_t microseconds; /* from 0, and less than a day */
};

static struct span span_of(struct value v)
{
    struct interval length = {0};
    if (v.type == TYPE_INTERVAL)
        memcpy(&length, v.bytes, sizeof length);
    else if (v.type == TYPE_DATE)
        return (struct span){v.integer, 0};
    else
        length.microseconds = v.integer;
    int64_t rest = length.microseconds % DAY;
    int64_t days = length.months * INT64_C(30) + length.days + length.microseconds / DAY;
    return rest < 0 ? (struct span){days - 1, rest + DAY} : (struct span){days, rest};
}

static void add_word(struct buf *out, uint64_t word)
{
    word = htobe64(word);
    buf_add(out, (struct slice){(const char *)&word, sizeof word});
}

static void add_text_key(struct buf *out, struct slice text)
{
    buf_add_byte(out, RANK_TEXT);
    for (const char *zero; (zero = memchr(text.data, 0, text.size));) {
        buf_add(out, slice_between(text.data, zero));
        buf_add(out, SLICE_LITERAL("\0\1"));
        text = slice_between(zero + 1, text.data + text.size);
    }
    buf_add(out, text);
    buf_add(out, SLICE_LITERAL("\0\0"));
}

static void add_magnitude(struct buf *out, struct value v)
{
    if (!numeric_is_finite(v)) {
        buf_add_byte(out, numeric_is_nan(v) ? REACH_NAN : REACH_INFINITE);
        return;
    }
    char room[NUMERIC_ROOM];
    struct slice digits = numeric_digits(v, room);
    size_t scale = (size_t)v.scale;
    size_t whole = digits.size > scale ? digits.size - scale : 0;
    bool fits = whole < NUMERIC_ROOM;
    uint64_t word = fits ? 0 : whole;
    for (size_t i = 0; fits && i < whole; i++)
        word = word * 10 + (uint64_t)(digits.data[i] - '0');
    buf_add_byte(out, fits ? REACH_WORD : REACH_FINITE);
    add_word(out, word);

    struct slice rest = slice_from(digits, fits ? whole : 0);
    while (rest.size > 0 && rest.data[rest.size - 1] == '0')
        rest.size--;
    for (size_t i = digits.size; rest.size > 0 && i < scale; i++)
        buf_add_byte(out, '0');
    buf_add(out, rest);
    buf_add_byte(out, 0);
}

static void add_exact_key(struct buf *out, struct value v)
{
    if (v.size == 0 && v.scale == 0 && v.integer >= 0) {
        char key[11] = {RANK_POSITIVE, REACH_WORD};
        uint64_t word = htobe64((uint64_t)v.integer);
        memcpy(key + 2, &word, sizeof word);
        buf_add(out, (struct slice){key, sizeof key});
        return;
    }
    bool negative = numeric_sign(v) < 0;
    buf_add_byte(out, negative ? RANK_NEGATIVE : RANK_POSITIVE);
    size_t start = out->size;
    add_magnitude(out, v);
    for (size_t i = start; negative && i < out->size; i++)
        out->data[i] = (char)~out->data[i];
}

/* A number beyond what numeric holds has the key of its text. */
static void add_written_key(struct buf *out, struct slice number)
{
    struct arena a = {0};
    struct value v;
    if (numeric_parse(number, &a, &v) > 0)
        add_exact_key(out, v);
    else
        add_text_key(out, number);
    arena_free(&a);
}

/* A float has the key of the decimal that it is shown as. */
static void add_float_key(struct buf *out, struct value v)
{
    struct buf text = {0};
    real_print(&text, value_real(v.real));
    add_written_key(out, buf_slice(&text));
    buf_free(&text);
}

static void add_json_key(struct buf *out, struct slice json);

struct member {
    struct slice name, value;
};

/* Shorter names come first, and of equal ones the last that was written. */
static int compare_members(const void *left, const void *right)
{
    const struct member *x = left, *y = right;
    int order = ORDER(x->name.size, y->name.size);
    order = order ? order : slice_compare(x->name, y->name);
    return order ? order : ORDER(y->value.data, x->value.data);
}

static void add_object_key(struct buf *out, struct slice json, size_t count)
{
    struct arena a = {0};
    struct buf scratch = {0};
    struct member *members = arena_zeroed(&a, count, sizeof *members);
    struct jwalk w = jwalk_into(json);
    for (size_t i = 0; i < count && jwalk_next(&w); i++) {
        struct slice name = jwalk_text(w.name, &scratch);
        members[i] = (struct member){{arena_copy(&a, name), name.size}, w.value};
    }
    qsort(members, count, sizeof *members, compare_members);
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++)
        if (distinct == 0 || !slice_equal(members[i].name, members[distinct - 1].name))
            members[distinct++] = members[i];
    add_word(out, distinct);
    for (size_t i = 0; i < distinct; i++) {
        add_text_key(out, members[i].name);
        add_json_key(out, members[i].value);
    }
    buf_free(&scratch);
    arena_free(&a);
}

static void add_container_key(struct buf *out, struct slice json)
{
    size_t count = 0;
    for (struct jwalk w = jwalk_into(json); jwalk_next(&w);)
        count++;
    if (json.data[0] == '{') {
        buf_add_byte(out, RANK_OBJECT);
        add_object_key(out, json, count);
        return;
    }
    buf_add_byte(out, RANK_ARRAY);
    add_word(out, count);
    for (struct jwalk w = jwalk_into(json); jwalk_next(&w);)
        add_json_key(out, w.value);
}

static void add_json_key(struct buf *out, struct slice json)
{
    char first = json.data[0];
    if (first == '[' || first == '{') {
        add_container_key(out, json);
    } else if (first == '"') {
        struct buf scratch = {0};
        add_text_key(out, jwalk_text(json, &scratch));
        buf_free(&scratch);
    } else if (first == 't' || first == 'f') {
        value_add_key(out, value_of(TYPE_BOOLEAN, first == 't'));
    } else if (first == 'n') {
        buf_add_byte(out, RANK_JSON_NULL);
    } else {
        add_written_key(out, json);
    }
}

void value_add_key(struct buf *out, struct value v)
{
    if (is_exact(v)) {
        add_exact_key(out, v);
    } else if (v.type == TYPE_TEXT) {
        add_text_key(out, value_bytes(v));
    } else if (type_is_temporal(v.type)) {
        struct span s = span_of(v);
        enum rank rank = v.type == TYPE_TIME ? RANK_TIME : RANK_INTERVAL;
        buf_add_byte(out, (char)(is_instant(v) ? RANK_INSTANT : rank));
        add_word(out, (uint64_t)s.days ^ UINT64_C(1) << 63);
        add_word(out, (uint64_t)s.microseconds);
    } else if (v.type == TYPE_FLOAT) {
        add_float_key(out, v);
    } else if (v.type == TYPE_JSON) {
        add_json_key(out, value_bytes(v));
    } else if (v.type == TYPE_BOOLEAN) {
        buf_add_byte(out, RANK_BOOLEAN);
        buf_add_byte(out, (char)v.integer);
    } else {
        buf_add_byte(out, RANK_NULL);
    }
}

static int compare_keys(struct value x, struct value y)
{
    struct buf keys = {0};
    value_add_key(&keys, x);
    size_t split = keys.size;
    value_add_key(&keys, y);
    int order =
        slice_compare((struct slice){keys.data, split}, slice_from(buf_slice(&keys), split));
    buf_free(&keys);
    return order;
}

static int compare_spans(struct span x, struct span y)
{
    return x.days != y.days ? ORDER(x.days, y.days) : ORDER(x.microseconds, y.microseconds);
}

bool value_compare(struct value x, struct value y, struct arena *a, int *order, struct error *err)
{
    bool alike =
        x.type == y.type || (is_exact(x) && is_exact(y)) || (is_instant(x) && is_instant(y));
    if (!alike && !value_unify(&x, &y, a, err))
        return false;
    if (x.type == TYPE_TEXT)
        *order = slice_compare(value_bytes(x), value_bytes(y));
    else if (x.type == TYPE_FLOAT && (isnan(x.real) || isnan(y.real)))
        *order = !isnan(y.real) - !isnan(x.real);
    else if (x.type == TYPE_FLOAT)
        *order = ORDER(x.real, y.real);
    else if (x.type == TYPE_JSON)
        *order = compare_keys(x, y);
    else if (x.type == y.type && x.scale == y.scale && x.size == 0 && y.size == 0)
        *order = ORDER(x.integer, y.integer);
    else if (is_exact(x))
        *order = numeric_compare(x, y);
    else
        *order = compare_spans(span_of(x), span_of(y));
    return true;
}

static uint64_t mix(uint64_t bits)
{
    bits = (bits ^ bits >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 29) * UINT64_C(0x9e3779b97f4a7c15);
    return bits ^ bits >> 32;
}

/* Any number may be compared with a float, so all are hashed as one. */
static uint64_t hash_number(double x)
{
    uint64_t bits = isnan(x);
    if (x != 0 && !isnan(x))
        memcpy(&bits, &x, sizeof bits);
    return mix(bits);
}

static uint64_t hash_text(struct value v)
{
    struct slice text = text_trimmed(v);
    struct arena a = {0};
    struct value number;
    uint64_t hash;
    int truth;
    if (numeric_parse(text, &a, &number) > 0)
        hash = hash_number(numeric_to_double(number));
    else if (text.size <= strlen("false") && (truth = text_truth(text)) >= 0)
        hash = hash_number(truth);
    else
        hash = XXH3_64bits(value_bytes(v).data, v.size);
    arena_free(&a);
    return hash;
}

static uint64_t hash_json(struct value v)
{
    if (!strchr("[{\"", v.bytes[0]))
        return hash_text(v);
    struct buf key = {0};
    value_add_key(&key, v);
    uint64_t hash = XXH3_64bits(key.data, key.size);
    buf_free(&key);
    return hash;
}

uint64_t value_hash(struct value v)
{
    switch (v.type) {
    case TYPE_ANY:
        return 0;
    case TYPE_BOOLEAN:
    case TYPE_INTEGER:
        return hash_number((double)v.integer);
    case TYPE_NUMERIC:
        return hash_number(numeric_to_double(v));
    case TYPE_FLOAT:
        return hash_number(v.real);
    case TYPE_TEXT:
        return hash_text(v);
    case TYPE_JSON:
        return hash_json(v);
    default:
        return mix(mix((uint64_t)span_of(v).days) + (uint64_t)span_of(v).microseconds);
    }
}
