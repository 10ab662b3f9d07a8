/* The functions on text that take no pattern. */
#include "sql/functions/results.h"

#include <inttypes.h>

/* Keeps a count of characters so small that no sum of a few can overflow. */
static int64_t count_of(struct value v)
{
    return MAX(MIN(v.integer, INT64_MAX / 4), INT64_MIN / 4);
}

/* As concat() and format() write a value, which differs from a cast for booleans. */
static void add_output(struct buf *out, struct value v)
{
    if (v.type == TYPE_BOOLEAN)
        buf_add_byte(out, v.integer ? 't' : 'f');
    else if (!value_is_null(v))
        value_add_text(out, v);
}

static FUNCTION_BODY(concatenate)
{
    if (args[0].type == TYPE_JSON || args[1].type == TYPE_JSON)
        return json_concatenate(c, args, count, result);
    struct buf out = {0};
    value_add_text(&out, args[0]);
    value_add_text(&out, args[1]);
    return give_built(c, TYPE_TEXT, &out, result);
}

static bool join(struct calling *c, struct slice separator, struct value *parts, size_t count,
                 struct value *result)
{
    struct buf out = {0};
    struct slice gap = SLICE_NONE;
    for (size_t i = 0; i < count && has_room(&out); i++) {
        if (value_is_null(parts[i]))
            continue;
        buf_add(&out, gap);
        add_output(&out, parts[i]);
        gap = separator;
    }
    return give_built(c, TYPE_TEXT, &out, result);
}

static FUNCTION_BODY(concat)
{
    return join(c, SLICE_NONE, args, count, result);
}

static FUNCTION_BODY(concat_ws)
{
    return value_is_null(args[0]) ? give(result, VALUE_NULL)
                                  : join(c, value_bytes(args[0]), args + 1, count - 1, result);
}

static FUNCTION_BODY(format)
{
    if (value_is_null(args[0]))
        return give(result, VALUE_NULL);
    struct buf out = {0};
    size_t next = 1;
    for (struct slice rest = value_bytes(args[0]); rest.size > 0 && has_room(&out);) {
        struct slice one = characters_next(&rest);
        struct slice kind = *one.data == '%' ? characters_next(&rest) : SLICE_LITERAL("%");
        if (slice_equal(kind, SLICE_LITERAL("%")))
            buf_add(&out, one);
        else if (!slice_equal(kind, SLICE_LITERAL("s")))
            return error_set(c->err, "format() takes only %%s and %%%%, not \"%%%.*s\"",
                             SHOWN(kind)) ||
                   give_up(&out);
        else if (next == count)
            return error_set(c->err, "too few arguments for format()") || give_up(&out);
        else
            add_output(&out, args[next++]);
    }
    return give_built(c, TYPE_TEXT, &out, result);
}

static FUNCTION_BODY(length)
{
    return give(result, value_of(TYPE_INTEGER, characters_count(value_bytes(args[0]))));
}

static FUNCTION_BODY(octet_length)
{
    return give(result, value_of(TYPE_INTEGER, args[0].size));
}

bool text_recase(struct calling *c, struct value *text, enum letter_case to)
{
    struct buf out = {0};
    if (characters_recase(&out, value_bytes(*text), to))
        return give_built(c, TYPE_TEXT, &out, text);
    buf_free(&out);
    return error_set(c->err,
                     "cannot change the case of letters beyond ASCII; install the locale C.UTF-8");
}

static FUNCTION_BODY(lower)
{
    return text_recase(c, args, CASE_LOWER) && give(result, args[0]);
}

static FUNCTION_BODY(upper)
{
    return text_recase(c, args, CASE_UPPER) && give(result, args[0]);
}

static FUNCTION_BODY(initcap)
{
    return text_recase(c, args, CASE_TITLE) && give(result, args[0]);
}

static FUNCTION_BODY(substr)
{
    int64_t skipped = count_of(args[1]) - 1;
    struct slice text = value_bytes(args[0]);
    if (count == 3 && args[2].integer < 0)
        return error_set(c->err, "negative substring length not allowed");
    if (count == 3)
        text = characters_first(text, skipped + count_of(args[2]));
    return give_text(result, characters_after(text, skipped));
}

static FUNCTION_BODY(substring)
{
    if (args[1].type == TYPE_TEXT && args[count - 1].type == TYPE_TEXT)
        return pattern_substring(c, args, count, result);
    return function_prepare(c, "tii", args, count) && substr(c, args, count, result);
}

static FUNCTION_BODY(left)
{
    struct slice text = value_bytes(args[0]);
    int64_t n = count_of(args[1]);
    return give_text(result, characters_first(text, n < 0 ? characters_count(text) + n : n));
}

static FUNCTION_BODY(right)
{
    struct slice text = value_bytes(args[0]);
    int64_t n = count_of(args[1]);
    return give_text(result, characters_after(text, n < 0 ? -n : characters_count(text) - n));
}

static FUNCTION_BODY(position)
{
    struct slice text = value_bytes(args[0]);
    const char *at = args[1].size > 0 ? slice_find(text, value_bytes(args[1])) : text.data;
    return give(result, value_of(TYPE_INTEGER,
                                 at ? characters_count(slice_between(text.data, at)) + 1 : 0));
}

static FUNCTION_BODY(overlay)
{
    int64_t kept = count_of(args[2]) - 1;
    int64_t dropped = count == 4 ? count_of(args[3]) : characters_count(value_bytes(args[1]));
    if (kept < 0)
        return error_set(c->err, "negative substring length not allowed");
    struct buf out = {0};
    buf_add(&out, characters_first(value_bytes(args[0]), kept));
    buf_add(&out, value_bytes(args[1]));
    buf_add(&out, characters_after(value_bytes(args[0]), kept + dropped));
    return give_built(c, TYPE_TEXT, &out, result);
}

static struct slice trimmed_set(const struct value *args, size_t count)
{
    return count == 2 ? value_bytes(args[1]) : SLICE_LITERAL(" ");
}

static FUNCTION_BODY(ltrim)
{
    struct slice text = value_bytes(args[0]);
    struct slice rest = text;
    while (rest.size > 0 && slice_find(trimmed_set(args, count), characters_next(&rest)))
        text = rest;
    return give_text(result, text);
}

static FUNCTION_BODY(rtrim)
{
    struct slice text = value_bytes(args[0]);
    while (text.size > 0) {
        size_t last = text.size - 1;
        while (last > 0 && (text.data[last] & 0xC0) == 0x80)
            last--;
        if (!slice_find(trimmed_set(args, count), slice_from(text, last)))
            break;
        text.size = last;
    }
    return give_text(result, text);
}

static FUNCTION_BODY(btrim)
{
    return ltrim(c, args, count, &args[0]) && rtrim(c, args, count, result);
}

static bool pad(struct calling *c, const struct value *args, size_t count, bool before,
                struct value *result)
{
    struct slice text = characters_first(value_bytes(args[0]), args[1].integer);
    struct slice fill = count == 3 ? value_bytes(args[2]) : SLICE_LITERAL(" ");
    if (args[1].integer > LONGEST_VALUE)
        return too_long(c);
    struct buf out = {0};
    buf_add(&out, before ? SLICE_NONE : text);
    int64_t step = characters_count(fill);
    for (int64_t n = count_of(args[1]) - characters_count(text);
         n > 0 && step > 0 && has_room(&out); n -= step)
        buf_add(&out, characters_first(fill, n));
    buf_add(&out, before ? text : SLICE_NONE);
    return give_built(c, TYPE_TEXT, &out, result);
}

static FUNCTION_BODY(lpad)
{
    return pad(c, args, count, true, result);
}

static FUNCTION_BODY(rpad)
{
    return pad(c, args, count, false, result);
}

/* Takes what comes before the next separator. After the last part `rest` is absent. */
static struct slice next_part(struct slice *rest, struct value separator)
{
    struct slice all = *rest;
    const char *at = separator.size > 0 ? slice_find(all, value_bytes(separator)) : NULL;
    *rest = at ? slice_between(at + separator.size, all.data + all.size) : SLICE_NONE;
    return at ? slice_between(all.data, at) : all;
}

static FUNCTION_BODY(replace)
{
    struct buf out = {0};
    for (struct slice rest = value_bytes(args[0]); rest.data && has_room(&out);) {
        buf_add(&out, next_part(&rest, args[1]));
        if (rest.data)
            buf_add(&out, value_bytes(args[2]));
    }
    return give_built(c, TYPE_TEXT, &out, result);
}

static FUNCTION_BODY(split_part)
{
    int64_t n = args[2].integer;
    if (n == 0)
        return error_set(c->err, "field position must not be zero");
    if (n < 0) {
        for (struct slice rest = value_bytes(args[0]); rest.data; n++)
            next_part(&rest, args[1]);
        n++;
    }
    for (struct slice rest = value_bytes(args[0]); rest.data && n > 0; n--) {
        struct slice part = next_part(&rest, args[1]);
        if (n == 1)
            return give_text(result, part);
    }
    return give_text(result, SLICE_LITERAL(""));
}

static FUNCTION_BODY(string_to_array)
{
    if (value_is_null(args[0]))
        return give(result, VALUE_NULL);
    bool by_character = value_is_null(args[1]);
    bool has_null = count == 3 && !value_is_null(args[2]);
    struct buf out = {0};
    buf_add_byte(&out, '[');
    struct slice rest = args[0].size > 0 ? value_bytes(args[0]) : SLICE_NONE;
    while ((by_character ? rest.size > 0 : rest.data != NULL) && has_room(&out)) {
        struct slice part = by_character ? characters_next(&rest) : next_part(&rest, args[1]);
        if (out.size > 1)
            buf_add_byte(&out, ',');
        bool is_null = has_null && slice_equal(part, value_bytes(args[2]));
        value_add_json(&out, is_null ? VALUE_NULL : value_over(TYPE_TEXT, part));
    }
    buf_add_byte(&out, ']');
    return give_built(c, TYPE_JSON, &out, result);
}

static FUNCTION_BODY(translate)
{
    struct slice from = value_bytes(args[1]);
    struct buf out = {0};
    for (struct slice rest = value_bytes(args[0]); rest.size > 0 && has_room(&out);) {
        struct slice one = characters_next(&rest);
        const char *at = slice_find(from, one);
        if (at) {
            int64_t place = characters_count(slice_between(from.data, at));
            one = characters_first(characters_after(value_bytes(args[2]), place), 1);
        }
        buf_add(&out, one);
    }
    return give_built(c, TYPE_TEXT, &out, result);
}

static FUNCTION_BODY(starts_with)
{
    return give(result, value_of(TYPE_BOOLEAN,
                                 slice_starts_with(value_bytes(args[0]), value_bytes(args[1]))));
}

static FUNCTION_BODY(reverse)
{
    char *bytes = arena_take(c->arena, args[0].size);
    for (struct slice rest = value_bytes(args[0]); rest.size > 0;) {
        struct slice one = characters_next(&rest);
        memcpy(bytes + rest.size, one.data, one.size);
    }
    return give_text(result, (struct slice){bytes, args[0].size});
}

static FUNCTION_BODY(repeat)
{
    size_t size = args[0].size;
    size_t times = size > 0 && args[1].integer > 0 ? (size_t)args[1].integer : 0;
    if (times > 0 && times > LONGEST_VALUE / size)
        return too_long(c);
    char *bytes = arena_take(c->arena, size * times);
    for (size_t i = 0; i < times; i++)
        memcpy(bytes + i * size, args[0].bytes, size);
    return give_text(result, (struct slice){bytes, size * times});
}

static FUNCTION_BODY(ascii)
{
    struct slice first = characters_first(value_bytes(args[0]), 1);
    return give(result, value_of(TYPE_INTEGER, first.size > 0 ? character_code(first) : 0));
}

static FUNCTION_BODY(chr)
{
    int64_t code = args[0].integer;
    if (code < 1 || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF))
        return error_set(c->err, "requested character not valid for encoding: %" PRId64, code);
    struct buf out = {0};
    character_add(&out, (uint32_t)code);
    return give_built(c, TYPE_TEXT, &out, result);
}

static FUNCTION_BODY(to_hex)
{
    struct buf out = {0};
    buf_format(&out, "%" PRIx64, (uint64_t)args[0].integer);
    return give_built(c, TYPE_TEXT, &out, result);
}

const struct function string_functions[] = {
    {"||", "??", TYPE_ANY, .body = concatenate},
    {"concat", "?*", TYPE_TEXT, concat, .sees_nulls = true},
    {"concat_ws", "t?*", TYPE_TEXT, concat_ws, .sees_nulls = true},
    {"format", "t|?*", TYPE_TEXT, format, .sees_nulls = true},
    {"length", "t", TYPE_INTEGER, .body = length},
    {"char_length", "t", TYPE_INTEGER, .body = length},
    {"character_length", "t", TYPE_INTEGER, .body = length},
    {"octet_length", "t", TYPE_INTEGER, .body = octet_length},
    {"lower", "t", TYPE_TEXT, .body = lower},
    {"upper", "t", TYPE_TEXT, .body = upper},
    {"initcap", "t", TYPE_TEXT, .body = initcap},
    {"substr", "ti|i", TYPE_TEXT, .body = substr},
    {"substring", "t?|?", TYPE_TEXT, .body = substring},
    {"left", "ti", TYPE_TEXT, .body = left},
    {"right", "ti", TYPE_TEXT, .body = right},
    {"position", "tt", TYPE_INTEGER, .body = position},
    {"strpos", "tt", TYPE_INTEGER, .body = position},
    {"overlay", "tti|i", TYPE_TEXT, .body = overlay},
    {"btrim", "t|t", TYPE_TEXT, .body = btrim},
    {"ltrim", "t|t", TYPE_TEXT, .body = ltrim},
    {"rtrim", "t|t", TYPE_TEXT, .body = rtrim},
    {"lpad", "ti|t", TYPE_TEXT, .body = lpad},
    {"rpad", "ti|t", TYPE_TEXT, .body = rpad},
    {"replace", "ttt", TYPE_TEXT, .body = replace},
    {"split_part", "tti", TYPE_TEXT, .body = split_part},
    {"string_to_array", "tt|t", TYPE_JSON, string_to_array, .sees_nulls = true},
    {"translate", "ttt", TYPE_TEXT, .body = translate},
    {"starts_with", "tt", TYPE_BOOLEAN, .body = starts_with},
    {"reverse", "t", TYPE_TEXT, .body = reverse},
    {"repeat", "ti", TYPE_TEXT, .body = repeat},
    {"ascii", "t", TYPE_INTEGER, .body = ascii},
    {"chr", "i", TYPE_TEXT, .body = chr},
    {"to_hex", "i", TYPE_TEXT, .body = to_hex},
    {0},
};
