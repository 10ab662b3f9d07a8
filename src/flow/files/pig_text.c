/* Single values to and from text, as Pig and Java have them. */
#include "base/text.h"
#include "flow/files/pig.h"
#include "sql/values/calendar.h"
#include "sql/values/numeric.h"
#include "sql/values/real.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#define DIGITS "0123456789"

/* Reading */

static char *trimmed_copy(struct slice text, struct arena *a)
{
    while (text.size > 0 && (unsigned char)text.data[0] <= ' ')
        text = slice_from(text, 1);
    while (text.size > 0 && (unsigned char)text.data[text.size - 1] <= ' ')
        text.size--;
    return arena_copy(a, text);
}

static const char *after_sign(const char *text)
{
    return text + (*text == '-' || *text == '+');
}

/* Java knows fewer words than strtod(), needs an exponent after hexadecimal digits, and lets a
 * letter for the type follow. */
static struct value parse_float(const char *text, bool is_single)
{
    const char *digits = after_sign(text);
    bool is_word = strcmp(digits, "NaN") == 0 || strcmp(digits, "Infinity") == 0;
    if ((!is_word && !isdigit((unsigned char)digits[*digits == '.'])) ||
        (strpbrk(digits, "xX") && !strpbrk(digits, "pP")))
        return VALUE_NULL;
    char *end = NULL;
    struct value v = is_single ? real_single(strtof(text, &end)) : value_real(strtod(text, &end));
    return end[*end && strchr("fFdD", *end)] == '\0' ? v : VALUE_NULL;
}

/* What is no whole number is read as a double, and cut off. */
static struct value parse_whole(char *text, int width, struct arena *a)
{
    size_t size = strlen(text);
    if (width == 8 && size > 0 && tolower((unsigned char)text[size - 1]) == 'l')
        text[--size] = '\0';
    struct value v;
    if (numeric_parse((struct slice){text, size}, a, &v) != 1 || v.type != TYPE_INTEGER) {
        v = parse_float(text, false);
        if (value_is_null(v) || !(fabs(v.real) <= 0x1p63))
            return VALUE_NULL;
        v = value_of(TYPE_INTEGER, v.real == 0x1p63 ? INT64_MAX : (int64_t)v.real);
    }
    return width == 8 || (v.integer >= INT32_MIN && v.integer <= INT32_MAX) ? v : VALUE_NULL;
}

/* Takes `before`, unless it is NUL, and then from 1 to `most` digits; or else nothing. */
static bool take_part(const char **at, char before, size_t most, int64_t *part)
{
    if (before && **at != before)
        return false;
    const char *digits = *at + (before != '\0');
    size_t count = strspn(digits, DIGITS);
    if (count == 0)
        return false;
    *part = 0;
    for (*at = digits; *at < digits + MIN(count, most); (*at)++)
        *part = *part * 10 + (**at - '0');
    return true;
}

/* In microseconds, though only milliseconds count; or -1. */
static int64_t take_time(const char **at)
{
    int64_t hour = 0, minute = 0, second = 0, fraction = 0;
    if (take_part(at, '\0', 2, &hour) && take_part(at, ':', 2, &minute) &&
        take_part(at, ':', 2, &second) && (**at == '.' || **at == ',')) {
        (*at)++;
        for (int64_t unit = 100; isdigit((unsigned char)**at); unit /= 10)
            fraction += unit * (*(*at)++ - '0');
    }
    return hour > 23 || minute > 59 || second > 59
               ? -1
               : hour * ONE_HOUR + minute * ONE_MINUTE + second * ONE_SECOND + fraction * 1000;
}

static int64_t take_offset(const char **at)
{
    int64_t hours = 0, minutes = 0;
    char sign = **at;
    if (sign == 'Z')
        (*at)++;
    else if ((sign == '+' || sign == '-') && take_part(at, sign, 2, &hours))
        take_part(at, **at == ':' ? ':' : '\0', 2, &minutes);
    return (sign == '-' ? -1 : 1) * (hours * ONE_HOUR + minutes * ONE_MINUTE);
}

/* ISO 8601, of which any end may be left out. */
static struct value parse_moment(const char *text, enum type type)
{
    const char *at = text;
    struct civil date = {0, 1, 1};
    int64_t time = 0, offset = 0;
    if (take_part(&at, '\0', 4, &date.year) && take_part(&at, '-', 2, &date.month))
        take_part(&at, '-', 2, &date.day);
    if (*at == 'T' || (*at == ' ' && (size_t)(at - text) == strlen("2000-01-01"))) {
        at++;
        time = take_time(&at);
        offset = take_offset(&at);
    }
    struct value v;
    struct error ignored;
    return !*at && time >= 0 && civil_exists(date) &&
                   calendar_make(type, civil_days(date) * ONE_DAY + time - offset, &v, &ignored)
               ? v
               : VALUE_NULL;
}

/* With U+FFFD for what is not UTF-8. */
static struct value parse_text(struct slice text, struct arena *a)
{
    if (text_is_utf8(text))
        return value_over(TYPE_TEXT, text);
    struct buf mended = {0};
    for (size_t length; text.size > 0; text = slice_from(text, MAX(length, 1))) {
        length = text_utf8_length(text);
        buf_add(&mended,
                length ? (struct slice){text.data, length} : SLICE_LITERAL("\xef\xbf\xbd"));
    }
    struct value v = value_keep(value_over(TYPE_TEXT, buf_slice(&mended)), a);
    buf_free(&mended);
    return v;
}

static struct value parse_nested(struct slice text, const char *shape, struct arena *a)
{
    struct buf json = {0};
    struct value v = pig_nested_parse(text, shape, a, &json)
                         ? value_keep(value_over(TYPE_JSON, buf_slice(&json)), a)
                         : VALUE_NULL;
    buf_free(&json);
    return v;
}

static bool spells(struct slice text, const char *word)
{
    return text.size == strlen(word) && strncasecmp(text.data, word, text.size) == 0;
}

struct value pig_text_parse(struct slice text, struct declared_type type, const char *shape,
                            struct arena *a)
{
    if (type.type == TYPE_TEXT)
        return parse_text(text, a);
    if (type.type == TYPE_JSON && shape)
        return parse_nested(text, shape, a);
    if (text.size == 0 || memchr(text.data, '\0', text.size))
        return VALUE_NULL;
    struct value v = VALUE_NULL;
    struct error ignored;
    switch (type.type) {
    case TYPE_BOOLEAN:
        return spells(text, "true") || spells(text, "false")
                   ? value_of(TYPE_BOOLEAN, spells(text, "true"))
                   : VALUE_NULL;
    case TYPE_INTEGER:
        return parse_whole(trimmed_copy(text, a), type.width, a);
    case TYPE_FLOAT:
        return parse_float(trimmed_copy(text, a), type.width == 4);
    case TYPE_DATE:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        return parse_moment(arena_copy(a, text), type.type);
    case TYPE_NUMERIC:
        if (numeric_parse(text, a, &v) != 1 || !numeric_is_finite(v))
            return VALUE_NULL;
        break;
    default:
        v = parse_text(text, a);
    }
    return value_cast(&v, type, a, &ignored) ? v : VALUE_NULL;
}

/* Writing */

/* Rewrites the number at the end of `out`, from `start` on, as in 1.25E-7. */
static void make_scientific(struct buf *out, size_t start, bool is_float)
{
    char *text = slice_string(slice_from(buf_slice(out), start));
    char *digits = text + (*text == '-'), *end = digits + strcspn(digits, "e");
    long exponent = (*end ? strtol(end + 1, NULL, 10) : 0) + (long)strspn(digits, DIGITS) - 1;
    *end = '\0';
    char *point = strchr(digits, '.');
    if (point)
        memmove(point, point + 1, (size_t)(end-- - point));
    for (; digits[0] == '0' && digits[1]; digits++)
        exponent--;
    while (is_float && end > digits + 1 && end[-1] == '0')
        *--end = '\0';
    out->size = start + (*text == '-');
    buf_format(out, "%c%s%sE%ld", digits[0],
               digits[1]  ? "."
               : is_float ? ".0"
                          : "",
               digits + 1, exponent);
    free(text);
}

static void print_float(struct buf *out, struct value v)
{
    size_t start = out->size;
    double size = fabs(v.real);
    bool is_plain = size == 0 || (size >= 1e-3 && size < 1e7);
    if (is_plain && v.real == trunc(v.real)) {
        buf_format(out, "%.1f", v.real);
    } else if (is_plain && size >= 1e6 && real_is_single(v)) {
        /* PostgreSQL gives these an exponent. They have a digit or two after the point. */
        buf_format(out, "%.1f", v.real);
        if (strtof(buf_string(out) + start, NULL) != (float)v.real) {
            out->size = start;
            buf_format(out, "%.2f", v.real);
        }
    } else {
        real_print(out, v);
        if (!is_plain && isfinite(size))
            make_scientific(out, start, true);
    }
}

/* Java has an exponent where the first digit is beyond the sixth place. */
static void print_decimal(struct buf *out, struct value v)
{
    size_t start = out->size;
    numeric_print(out, v);
    const char *digits = after_sign(buf_string(out) + start);
    if (v.scale > 6 && strncmp(digits, "0.000000", strlen("0.000000")) == 0)
        make_scientific(out, start, false);
}

static void print_moment(struct buf *out, int64_t instant)
{
    struct civil date = civil_of(floor_div(instant, ONE_DAY));
    int time = (int)(floor_mod(instant, ONE_DAY) / 1000);
    buf_format(out, "%04" PRId64 "-%02" PRId64 "-%02" PRId64 "T%02d:%02d:%02d.%03dZ", date.year,
               date.month, date.day, time / 3600000, time / 60000 % 60, time / 1000 % 60,
               time % 1000);
}

void pig_text_print(struct buf *out, struct value v, const char *shape)
{
    if (v.type == TYPE_FLOAT)
        print_float(out, v);
    else if (v.type == TYPE_NUMERIC)
        print_decimal(out, v);
    else if (v.type == TYPE_TIMESTAMP || v.type == TYPE_TIMESTAMPTZ)
        print_moment(out, v.integer);
    else if (v.type == TYPE_JSON && shape)
        pig_nested_print(out, value_bytes(v), shape);
    else if (!value_is_null(v))
        value_add_text(out, v);
}
