/* to_char() of times, to_timestamp() and to_date(). */
#include "sql/functions/results.h"
#include "sql/functions/time_format.h"
#include "sql/values/calendar.h"
#include "sql/values/cursor.h"
#include "sql/values/interval.h"

#include <inttypes.h>

static int64_t power_of_ten(int exponent)
{
    return exponent <= 0 ? 1 : 10 * power_of_ten(exponent - 1);
}

/* What a value has for each part. One with no date has only those from PART_DAY on. */
static void fill_parts(struct value v, int64_t parts[PART_LITERAL])
{
    int64_t clock = v.type == TYPE_INTERVAL ? interval_of(v).microseconds
                                            : floor_mod(calendar_instant(v), ONE_DAY);
    parts[PART_HOUR] = clock / ONE_HOUR;
    parts[PART_HOUR_OF_12] = (parts[PART_HOUR] + 11) % 12 + 1;
    parts[PART_NOON] = parts[PART_HOUR] % 24 >= 12;
    parts[PART_MINUTE] = clock / ONE_MINUTE % 60;
    parts[PART_SECOND] = clock / ONE_SECOND % 60;
    parts[PART_SECOND_OF_DAY] = clock / ONE_SECOND;
    parts[PART_FRACTION] = clock % ONE_SECOND;
    if (v.type == TYPE_INTERVAL) {
        parts[PART_DAY] = interval_of(v).days;
        return;
    }
    int64_t days = floor_div(calendar_instant(v), ONE_DAY);
    struct civil date = civil_of(days);
    parts[PART_YEAR] = date.year;
    parts[PART_QUARTER] = (date.month + 2) / 3;
    parts[PART_MONTH] = parts[PART_MONTH_NAME] = date.month;
    parts[PART_DAY] = date.day;
    parts[PART_DAY_OF_YEAR] = civil_day_of_year(days);
    parts[PART_WEEK] = (parts[PART_DAY_OF_YEAR] + 6) / 7;
    parts[PART_ISO_WEEK] = civil_iso_week(days, &parts[PART_ISO_YEAR]);
    parts[PART_WEEK_OF_MONTH] = (date.day + 6) / 7;
    parts[PART_ISO_WEEKDAY] = parts[PART_DAY_NAME] = civil_weekday(days);
    parts[PART_WEEKDAY] = civil_weekday(days) % 7 + 1;
    parts[PART_ZONE] = v.type != TYPE_TIMESTAMP;
}

/* In the case that the pattern is written in. */
static void add_word(struct buf *out, const char *word, struct time_item item)
{
    int size = MIN((int)strlen(word), item.width);
    for (int i = 0; i < size; i++)
        buf_add_byte(out, (char)((word[i] & ~0x20) | (item.text.data[i > 0] & 0x20)));
    if (size > 0 && !item.unpadded)
        buf_format(out, "%*s", item.width - size, "");
}

static void add_number(struct buf *out, int64_t n, struct time_item item)
{
    static const char *const endings[] = {"th", "st", "nd", "rd"};
    if (item.part == PART_FRACTION)
        n /= power_of_ten(6 - item.width);
    else if (item.part == PART_YEAR)
        n %= power_of_ten(item.width);
    buf_format(out, "%0*" PRId64, item.unpadded && item.part != PART_FRACTION ? 1 : item.width, n);
    if (item.ordinal)
        add_word(
            out, endings[n % 10 > 3 || n % 100 / 10 == 1 ? 0 : n % 10],
            (struct time_item){.text = slice_of(item.ordinal == 'T' ? "TH" : "th"), .width = 2});
}

static void add_item(struct buf *out, struct time_item item, const int64_t parts[PART_LITERAL])
{
    if (item.part == PART_LITERAL)
        buf_add(out, item.text);
    else if (item.part == PART_MONTH_NAME || item.part == PART_DAY_NAME)
        add_word(out, time_format_name(item.part, parts[item.part]), item);
    else if (item.part == PART_NOON)
        add_word(out, parts[item.part] ? "pm" : "am", item);
    else if (item.part == PART_ZONE)
        add_word(out, parts[item.part] ? "utc" : "", item);
    else if (item.part == PART_ZONE_HOURS)
        buf_add(out, slice_of(item.unpadded && (*item.text.data | 0x20) == 'o' ? "+0" : "+00"));
    else
        add_number(out, parts[item.part], item);
}

/* A field may hold a time as text or as milliseconds, so there the format decides. */
static bool is_for_times(struct slice format)
{
    struct time_format f = {.rest = format};
    bool found = false;
    for (struct time_item item; time_format_next(&f, &item);) {
        if (item.part == PART_LITERAL && !f.quoted && !found &&
            (*item.text.data == '9' || *item.text.data == '0'))
            return false;
        found = found || (item.part < PART_LITERAL && item.text.size > 1);
    }
    return found;
}

static FUNCTION_BODY(to_char)
{
    struct time_format f = {.rest = value_bytes(args[1])};
    if (!type_is_temporal(args[0].type) && !is_for_times(f.rest))
        return number_to_char(c, args, count, result);
    const char *wanted = args[0].type == TYPE_TIME        ? "v"
                         : type_is_temporal(args[0].type) ? "?"
                                                          : "z";
    if (!function_prepare(c, wanted, args, 1))
        return false;
    bool has_date = args[0].type != TYPE_INTERVAL;
    if (!has_date && (interval_of(args[0]).microseconds < 0 || interval_of(args[0]).days < 0))
        return error_set(c->err, "to_char() takes no negative interval; cast it to text");
    if (f.rest.size == 0)
        return give(result, VALUE_NULL);
    int64_t parts[PART_LITERAL] = {0};
    fill_parts(args[0], parts);
    struct buf out = {0};
    for (struct time_item item; has_room(&out) && time_format_next(&f, &item);) {
        if (item.part == PART_UNKNOWN || (item.part < PART_DAY && !has_date))
            return time_format_refuse(item, c->err) || give_up(&out);
        add_item(&out, item, parts);
    }
    return give_built(c, TYPE_TEXT, &out, result);
}

/* What has been read of a text. */
struct reading {
    struct cursor text;
    int64_t parts[PART_LITERAL];
    bool has[PART_LITERAL];
    bool west;
};

static bool is_readable(struct time_item item)
{
    switch (item.part) {
    case PART_YEAR:
    case PART_MONTH:
    case PART_MONTH_NAME:
    case PART_DAY_OF_YEAR:
    case PART_DAY_NAME:
    case PART_ZONE_HOURS:
    case PART_ZONE_MINUTES:
        return true;
    default:
        return item.part >= PART_DAY && item.part != PART_SECOND_OF_DAY &&
               item.part != PART_UNKNOWN;
    }
}

static bool take_word(struct cursor *r, const char *word, int width)
{
    size_t size = MIN(strlen(word), (size_t)width);
    bool found = (size_t)(r->end - r->at) >= size && strncasecmp(r->at, word, size) == 0;
    r->at += found ? size : 0;
    return found;
}

/* `abuts` says that the next item is a number too, so that the width alone ends this one. */
static bool take_part(struct reading *in, struct time_item item, bool abuts)
{
    struct cursor *r = &in->text;
    int64_t *n = &in->parts[item.part];
    in->has[item.part] = true;
    if (item.part == PART_MONTH_NAME || item.part == PART_DAY_NAME) {
        for (*n = 1; time_format_name(item.part, *n); ++*n)
            if (take_word(r, time_format_name(item.part, *n), item.width))
                return true;
        return false;
    }
    if (item.part == PART_NOON) {
        *n = take_word(r, "pm", 2);
        return *n || take_word(r, "am", 2);
    }
    if (item.part == PART_ZONE_HOURS)
        in->west = cursor_sign(r) < 0;
    int digits = cursor_digits(r, abuts ? item.width : 6, n);
    if (item.part == PART_FRACTION)
        *n *= power_of_ten(6 - digits);
    if (item.part == PART_YEAR && item.width == 2 && digits < 4 && *n < 100)
        *n += *n < 70 ? 2000 : 1900;
    if (item.ordinal)
        cursor_word(r);
    return digits >= (abuts ? item.width : 1) && (abuts || !cursor_at_digit(r));
}

static bool is_alphanumeric(char byte)
{
    return (byte >= '0' && byte <= '9') || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') ||
           byte & 0x80;
}

/* A separator stands for any separator, or for none; a letter stands for any character. */
static void skip_literal(struct cursor *r, struct time_item item, struct time_item next)
{
    bool is_sign = next.part == PART_ZONE_HOURS && (cursor_peek(r) == '-' || cursor_peek(r) == '+');
    if (is_alphanumeric(*item.text.data) || (!is_alphanumeric(cursor_peek(r)) && !is_sign))
        r->at += characters_first(slice_between(r->at, r->end), 1).size;
}

static bool read_parts(struct reading *in, struct slice format, struct error *err)
{
    struct time_format f = {.rest = format};
    struct time_item next;
    for (bool more = time_format_next(&f, &next); more;) {
        struct time_item item = next;
        more = time_format_next(&f, &next);
        if (!is_readable(item))
            return time_format_refuse(item, err);
        if (item.part == PART_LITERAL) {
            skip_literal(&in->text, item, next);
            continue;
        }
        cursor_spaces(&in->text);
        struct slice rest = slice_between(in->text.at, in->text.end);
        bool abuts = !item.unpadded && !item.ordinal && next.part != PART_LITERAL &&
                     next.part != PART_NOON && next.part != PART_MONTH_NAME &&
                     next.part != PART_DAY_NAME && next.part != PART_ZONE_HOURS;
        if (rest.size > 0 && !take_part(in, item, abuts))
            return error_set(err, "invalid value \"%.*s\" for \"%.*s\"", SHOWN(rest),
                             SHOWN(item.text));
        cursor_spaces(&in->text);
    }
    return true;
}

/* Gives the day and, apart from it, the time in UTC. */
static bool read_time(struct calling *c, const struct value *args, int64_t *days, int64_t *time)
{
    struct reading in = {.text = cursor_over(value_bytes(args[0]))};
    if (!read_parts(&in, value_bytes(args[1]), c->err))
        return false;
    const int64_t *n = in.parts;
    if (!in.has[PART_YEAR])
        return error_set(c->err, "there is no year in \"%.*s\"", SHOWN(value_bytes(args[0])));
    struct civil date = {n[PART_YEAR], MAX(MAX(n[PART_MONTH], n[PART_MONTH_NAME]), 1),
                         MAX(n[PART_DAY], 1)};
    if (n[PART_DAY_OF_YEAR] > 0 && !in.has[PART_DAY])
        date = civil_of(civil_days((struct civil){date.year, 1, n[PART_DAY_OF_YEAR]}));
    int64_t hour = MAX(n[PART_HOUR], n[PART_HOUR_OF_12]);
    bool of_12 = in.has[PART_HOUR_OF_12] || in.has[PART_NOON];
    if (!civil_exists(date) || date.year != n[PART_YEAR] ||
        (of_12 ? hour < 1 || hour > 12 : hour > 23) || n[PART_MINUTE] > 59 || n[PART_SECOND] > 59 ||
        n[PART_ZONE_HOURS] > 15 || n[PART_ZONE_MINUTES] > 59)
        return error_set(c->err, "date/time field value out of range: \"%.*s\"",
                         SHOWN(value_bytes(args[0])));
    if (of_12)
        hour = hour % 12 + 12 * n[PART_NOON];
    int64_t offset = n[PART_ZONE_HOURS] * ONE_HOUR + n[PART_ZONE_MINUTES] * ONE_MINUTE;
    *days = civil_days(date);
    *time = hour * ONE_HOUR + n[PART_MINUTE] * ONE_MINUTE + n[PART_SECOND] * ONE_SECOND +
            n[PART_FRACTION] + (in.west ? offset : -offset);
    return true;
}

static FUNCTION_BODY(to_timestamp)
{
    int64_t days = 0;
    int64_t time = 0;
    return read_time(c, args, &days, &time) &&
           calendar_make(TYPE_TIMESTAMPTZ, days * ONE_DAY + time, result, c->err);
}

static FUNCTION_BODY(to_date)
{
    int64_t days = 0;
    int64_t time = 0;
    return read_time(c, args, &days, &time) && give(result, value_of(TYPE_DATE, days));
}

const struct function format_functions[] = {
    {"to_char", "?t", TYPE_TEXT, .body = to_char},
    {"to_timestamp", "tt", TYPE_TIMESTAMPTZ, .body = to_timestamp},
    {"to_date", "tt", TYPE_DATE, .body = to_date},
    {0},
};
