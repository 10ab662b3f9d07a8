/* Values from JSON, to JSON and to text. The rest of value.h is in values/. */
#include "sql/value.h"

#include "base/jwalk.h"
#include "sql/values/calendar.h"
#include "sql/values/common.h"
#include "sql/values/numeric.h"
#include "sql/values/real.h"

#include <math.h>

const char *type_name(enum type type)
{
    static const char *const names[] = {
        [TYPE_ANY] = "unknown",
        [TYPE_BOOLEAN] = "boolean",
        [TYPE_INTEGER] = "bigint",
        [TYPE_NUMERIC] = "numeric",
        [TYPE_FLOAT] = "double precision",
        [TYPE_TEXT] = "text",
        [TYPE_DATE] = "date",
        [TYPE_TIME] = "time without time zone",
        [TYPE_TIMESTAMP] = "timestamp without time zone",
        [TYPE_TIMESTAMPTZ] = "timestamp with time zone",
        [TYPE_INTERVAL] = "interval",
        [TYPE_JSON] = "jsonb",
    };
    return names[type];
}

struct value value_from_buf(enum type type, struct buf *b, struct arena *a)
{
    struct value v = value_over(type, (struct slice){arena_copy(a, buf_slice(b)), b->size});
    buf_free(b);
    return v;
}

static struct value from_string(struct slice json, struct arena *a)
{
    struct slice inside = {json.data + 1, json.size - 2};
    if (!memchr(inside.data, '\\', inside.size))
        return value_over(TYPE_TEXT, inside);
    struct buf text = {0};
    jwalk_text(json, &text);
    return value_from_buf(TYPE_TEXT, &text, a);
}

/* Takes the usual numbers: those with no exponent that are too short to overflow. */
static bool from_short_number(struct slice json, struct value *v)
{
    if (json.size > 18)
        return false;
    bool negative = json.data[0] == '-';
    int64_t digits = 0;
    size_t scale = 0;
    for (size_t i = negative; i < json.size; i++) {
        unsigned digit = (unsigned)(json.data[i] - '0');
        if (digit <= 9)
            digits = digits * 10 + digit;
        else if (json.data[i] == '.')
            scale = json.size - i - 1;
        else
            return false;
    }
    digits = negative ? -digits : digits;
    *v = scale > 0 ? numeric_of(digits, (int)scale) : value_of(TYPE_INTEGER, digits);
    return true;
}

bool value_from_json(struct slice json, struct arena *a, struct value *v, struct error *err)
{
    switch (json.data ? json.data[0] : 'n') {
    case 'n':
        *v = VALUE_NULL;
        return true;
    case 't':
    case 'f':
        *v = value_of(TYPE_BOOLEAN, json.data[0] == 't');
        return true;
    case '"':
        *v = from_string(json, a);
        return true;
    case '[':
    case '{':
        *v = value_over(TYPE_JSON, json);
        return true;
    default:
        return from_short_number(json, v) || numeric_parse(json, a, v) > 0 || numeric_overflow(err);
    }
}

void value_add_text(struct buf *out, struct value v)
{
    if (is_exact(v))
        numeric_print(out, v);
    else if (v.type == TYPE_FLOAT)
        real_print(out, v);
    else if (v.type == TYPE_BOOLEAN)
        buf_add(out, slice_of(v.integer ? "true" : "false"));
    else if (type_is_temporal(v.type))
        calendar_add_text(out, v);
    else
        buf_add(out, value_bytes(v));
}

void value_add_json(struct buf *out, struct value v)
{
    if (value_is_null(v)) {
        buf_add(out, SLICE_LITERAL("null"));
    } else if (v.type == TYPE_TEXT) {
        jwalk_quote(out, value_bytes(v));
    } else if (v.type == TYPE_JSON) {
        jwalk_compact(out, value_bytes(v));
    } else if (type_is_temporal(v.type)) {
        calendar_add_json(out, v);
    } else if (v.type == TYPE_FLOAT ? isfinite(v.real) : numeric_is_finite(v)) {
        value_add_text(out, v);
    } else {
        buf_add_byte(out, '"');
        value_add_text(out, v);
        buf_add_byte(out, '"');
    }
}
