/* From one type to another: when asked, and where an operator or an argument calls for it. */
#include "base/jscan.h"
#include "base/jwalk.h"
#include "base/text.h"
#include "sql/values/calendar.h"
#include "sql/values/common.h"
#include "sql/values/numeric.h"
#include "sql/values/real.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum {
    LONGEST_SHOWN = 100 /* characters of a value in an error */
};

static struct declared_type plain(enum type type)
{
    return (struct declared_type){.type = type, .width = 8, .precision = -1};
}

static const char *declared_name(struct declared_type to)
{
    if (to.type == TYPE_INTEGER && (to.width == 2 || to.width == 4))
        return to.width == 2 ? "smallint" : "integer";
    return to.type == TYPE_FLOAT && to.width == 4 ? "real" : type_name(to.type);
}

static struct slice first_characters(struct slice text, size_t count)
{
    size_t size = 0;
    for (; count > 0 && size < text.size; count--) {
        size_t length = text_utf8_length(slice_from(text, size));
        size += MAX(length, 1);
    }
    return (struct slice){text.data, size};
}

static bool bad_syntax(struct value text, struct declared_type to, struct error *err)
{
    struct slice shown = first_characters(value_bytes(text), LONGEST_SHOWN);
    return error_set(err, "invalid input syntax for type %s: \"%.*s%s\"", declared_name(to),
                     (int)shown.size, shown.data, shown.size < text.size ? "..." : "");
}

static bool out_of_range(struct declared_type to, struct error *err)
{
    return error_set(err, "%s out of range", declared_name(to));
}

static bool no_cast(struct value v, struct declared_type to, struct error *err)
{
    return error_set(err, "cannot cast type %s to %s", type_name(v.type), declared_name(to));
}

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

struct slice text_trimmed(struct value text)
{
    struct slice s = value_bytes(text);
    while (s.size > 0 && is_space(s.data[0]))
        s = slice_from(s, 1);
    while (s.size > 0 && is_space(s.data[s.size - 1]))
        s.size--;
    return s;
}

int text_truth(struct slice text)
{
    static const char *const words[] = {"false", "true", "no", "yes", "0", "1", "off", "on"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        size_t fewest = words[i][0] == 'o' ? 2 : 1;
        if (text.size >= fewest && text.size <= strlen(words[i]) &&
            strncasecmp(text.data, words[i], text.size) == 0)
            return (int)(i % 2);
    }
    return -1;
}

static bool read_exact(struct value *v, struct declared_type to, struct arena *a, struct error *err)
{
    int read = numeric_parse(text_trimmed(*v), a, v);
    return read > 0 || (read < 0 ? numeric_overflow(err) : bad_syntax(*v, to, err));
}

static bool to_boolean(struct value *v, struct declared_type to, struct error *err)
{
    if (v->type != TYPE_TEXT && v->type != TYPE_INTEGER && v->type != TYPE_BOOLEAN)
        return no_cast(*v, to, err);
    int truth = v->type == TYPE_TEXT ? text_truth(text_trimmed(*v)) : v->integer != 0;
    if (truth < 0)
        return bad_syntax(*v, to, err);
    *v = value_of(TYPE_BOOLEAN, truth);
    return true;
}

static bool read_integer(struct value *v, struct declared_type to, struct arena *a,
                         struct error *err)
{
    struct slice text = text_trimmed(*v);
    bool is_signed = text.size > 0 && (text.data[0] == '+' || text.data[0] == '-');
    for (size_t i = is_signed; i < text.size; i++)
        if (text.data[i] < '0' || text.data[i] > '9')
            return bad_syntax(*v, to, err);
    return read_exact(v, to, a, err);
}

static bool to_integer(struct value *v, struct declared_type to, struct arena *a, struct error *err)
{
    if (v->type == TYPE_TEXT && !read_integer(v, to, a, err))
        return false;
    if (v->type == TYPE_NUMERIC && !numeric_round(v, 0, ROUND_NEAREST, a, err))
        return false;
    if (v->type == TYPE_FLOAT) {
        double whole = rint(v->real);
        if (isnan(whole) || whole < -0x1p63 || whole >= 0x1p63)
            return out_of_range(to, err);
        *v = value_of(TYPE_INTEGER, (int64_t)whole);
    }
    int64_t most = to.width == 2 ? INT16_MAX : to.width == 4 ? INT32_MAX : INT64_MAX;
    if (v->size > 0 || v->integer > most || v->integer < -most - 1)
        return out_of_range(to, err);
    v->type = TYPE_INTEGER;
    return true;
}

static bool fit_numeric(struct value *v, struct declared_type to, struct arena *a,
                        struct error *err)
{
    if (!numeric_round(v, to.scale, ROUND_NEAREST, a, err))
        return false;
    if (numeric_is_nan(*v) || numeric_sign(*v) == 0)
        return true;
    char room[NUMERIC_ROOM];
    int most = to.precision - to.scale;
    if (numeric_is_finite(*v) && (int)numeric_digits(*v, room).size - v->scale <= most)
        return true;
    return error_set(err,
                     "numeric field overflow: numeric(%d,%d) must round to an absolute value less "
                     "than 10^%d",
                     to.precision, to.scale, most);
}

static bool to_numeric(struct value *v, struct declared_type to, struct arena *a, struct error *err)
{
    if (v->type == TYPE_BOOLEAN)
        return no_cast(*v, to, err);
    char text[32];
    if (v->type == TYPE_FLOAT) {
        (void)snprintf(text, sizeof text, "%.*g", real_is_single(*v) ? FLT_DIG : DBL_DIG, v->real);
        *v = isfinite(v->real) ? value_over(TYPE_TEXT, slice_of(text)) : numeric_unbounded(v->real);
    }
    if (v->type == TYPE_TEXT && !read_exact(v, to, a, err))
        return false;
    v->type = TYPE_NUMERIC;
    return to.precision < 0 || fit_numeric(v, to, a, err);
}

static bool read_float(struct value *v, struct declared_type to, struct arena *a, struct error *err)
{
    struct slice trimmed = text_trimmed(*v);
    char *text = arena_copy(a, trimmed), *end;
    errno = 0;
    double x = to.width == 4 ? strtof(text, &end) : strtod(text, &end);
    if (end == text || end != text + trimmed.size)
        return bad_syntax(*v, to, err);
    if (errno == ERANGE && (x == 0 || isinf(x)))
        return out_of_range(to, err);
    *v = to.width == 4 ? real_single((float)x) : value_real(x);
    return true;
}

static void to_text(struct value *v, struct arena *a)
{
    if (v->type == TYPE_TEXT)
        return;
    struct buf text = {0};
    value_add_text(&text, *v);
    *v = value_from_buf(TYPE_TEXT, &text, a);
}

static bool to_float(struct value *v, struct declared_type to, struct arena *a, struct error *err)
{
    if (v->type == TYPE_BOOLEAN)
        return no_cast(*v, to, err);
    if (is_exact(*v) && (to.width == 4 || v->size > 0 || v->scale > -DBL_MIN_10_EXP))
        to_text(v, a);
    if (v->type == TYPE_TEXT)
        return read_float(v, to, a, err);
    double x = is_exact(*v) ? numeric_to_double(*v) : v->real;
    if (!real_result(to.width == 4 ? (float)x : x, isinf(x), x == 0, v, err))
        return false;
    v->scale = (int16_t)(to.width == 4);
    return true;
}

static bool to_json(struct value *v, struct declared_type to, struct arena *a, struct error *err)
{
    if (v->type == TYPE_TEXT) {
        if (!jscan_valid(value_bytes(*v)))
            return bad_syntax(*v, to, err);
        *v = value_over(TYPE_JSON, jwalk_trim(value_bytes(*v)));
    } else if (v->type != TYPE_JSON) {
        struct buf json = {0};
        value_add_json(&json, *v);
        *v = value_from_buf(TYPE_JSON, &json, a);
    }
    return true;
}

/* Takes a number or a boolean out of JSON, if that is what `to` is. */
static bool unwrap(struct value *v, struct declared_type to, struct arena *a, struct error *err)
{
    char first = v->bytes[0];
    const char *kind = first == '{'                   ? "object"
                       : first == '['                 ? "array"
                       : first == '"'                 ? "string"
                       : first == 'n'                 ? "null"
                       : first == 't' || first == 'f' ? "boolean"
                                                      : "numeric";
    if (strcmp(kind, to.type == TYPE_BOOLEAN ? "boolean" : "numeric") != 0)
        return error_set(err, "cannot cast jsonb %s to type %s", kind, declared_name(to));
    return value_from_json(value_bytes(*v), a, v, err);
}

bool value_cast(struct value *v, struct declared_type to, struct arena *a, struct error *err)
{
    if (value_is_null(*v) || to.type == TYPE_ANY)
        return true;
    if (to.type == TYPE_TEXT) {
        to_text(v, a);
        if (to.precision >= 0)
            *v = value_over(TYPE_TEXT, first_characters(value_bytes(*v), (size_t)to.precision));
        while (to.is_padded && v->size > 0 && v->bytes[v->size - 1] == ' ')
            v->size--;
        return true;
    }
    if (to.type == TYPE_JSON)
        return to_json(v, to, a, err);
    if (type_is_temporal(to.type))
        return calendar_cast(v, to, a, err);
    if (type_is_temporal(v->type))
        return no_cast(*v, to, err);
    if (v->type == TYPE_JSON && !unwrap(v, to, a, err))
        return false;
    return to.type == TYPE_BOOLEAN   ? to_boolean(v, to, err)
           : to.type == TYPE_INTEGER ? to_integer(v, to, a, err)
           : to.type == TYPE_NUMERIC ? to_numeric(v, to, a, err)
                                     : to_float(v, to, a, err);
}

/* JSON does not tell 2.0 from 2, so either will do for an integer. */
static bool is_whole(struct value v, struct arena *a, struct error *err)
{
    if (v.type == TYPE_FLOAT)
        return v.real == floor(v.real);
    struct value whole = v;
    return v.type == TYPE_NUMERIC && numeric_round(&whole, 0, ROUND_TO_ZERO, a, err) &&
           numeric_compare(v, whole) == 0;
}

static bool converts_unasked(struct value v, enum type to)
{
    switch (to) {
    case TYPE_NUMERIC:
    case TYPE_FLOAT:
        return is_number(v);
    case TYPE_DATE:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        return is_instant(v) || v.type == TYPE_INTEGER;
    case TYPE_INTERVAL:
        return v.type == TYPE_TIME;
    case TYPE_JSON:
        return is_number(v) || v.type == TYPE_BOOLEAN;
    default:
        return false;
    }
}

bool value_coerce(struct value *v, enum type to, struct arena *a, struct error *err)
{
    if (v->type == to || value_is_null(*v) || to == TYPE_ANY)
        return true;
    if (v->type == TYPE_TEXT || converts_unasked(*v, to) ||
        (to == TYPE_INTEGER && is_whole(*v, a, err)))
        return value_cast(v, plain(to), a, err);
    return error_set(err, "a value of type %s is where %s is called for; add a cast",
                     type_name(v->type), type_name(to));
}

bool value_as_number(struct value *v, struct arena *a, struct error *err)
{
    if (v->type == TYPE_TEXT)
        return read_exact(v, plain(TYPE_NUMERIC), a, err);
    if (v->type == TYPE_JSON)
        return unwrap(v, plain(TYPE_NUMERIC), a, err);
    return is_number(*v) || value_coerce(v, TYPE_NUMERIC, a, err);
}

bool value_unify(struct value *x, struct value *y, struct arena *a, struct error *err)
{
    if (x->type == y->type)
        return true;
    if (y->type == TYPE_TEXT || (x->type != TYPE_TEXT && x->type > y->type))
        return value_unify(y, x, a, err);
    /* Now it is `x` that gives way. */
    if (x->type == TYPE_TEXT && is_exact(*y))
        return value_as_number(x, a, err) && value_unify(x, y, a, err);
    if (x->type == TYPE_TEXT && y->type == TYPE_FLOAT && real_is_single(*y))
        return read_float(x, (struct declared_type){.type = TYPE_FLOAT, .width = 4}, a, err);
    if (x->type == TYPE_INTEGER && y->type == TYPE_DATE &&
        !value_coerce(y, TYPE_TIMESTAMPTZ, a, err))
        return false;
    if (x->type != TYPE_TEXT && !converts_unasked(*x, y->type))
        return error_set(err, "types %s and %s cannot be matched; add a cast", type_name(x->type),
                         type_name(y->type));
    return value_cast(x, plain(y->type), a, err);
}
