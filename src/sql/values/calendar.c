#include "sql/values/calendar.h"

#include "sql/values/common.h"
#include "sql/values/cursor.h"
#include "sql/values/interval.h"

#include <inttypes.h>
#include <math.h>

#define YEAR_1 (-719162 * ONE_DAY)
#define YEAR_2000 (10957 * ONE_DAY)
#define YEAR_10000 (2932897 * ONE_DAY)

static bool out_of_range(enum type type, struct error *err)
{
    return error_set(err, "%s out of range: the year must be from 1 to 9999",
                     type == TYPE_DATE ? "date" : "timestamp");
}

bool calendar_make(enum type type, int64_t instant, struct value *result, struct error *err)
{
    if (instant < YEAR_1 || instant >= YEAR_10000)
        return out_of_range(type, err);
    *result = value_of(type, type == TYPE_DATE ? floor_div(instant, ONE_DAY) : instant);
    return true;
}

static bool take_date(struct cursor *r, int64_t *days)
{
    struct civil date;
    if (cursor_digits(r, 4, &date.year) != 4)
        return false;
    char mark = cursor_peek(r) == '/' ? '/' : '-';
    bool ok = cursor_take(r, mark)
                  ? cursor_digits(r, 2, &date.month) && cursor_take(r, mark) &&
                        cursor_digits(r, 2, &date.day)
                  : cursor_digits(r, 2, &date.month) && cursor_digits(r, 2, &date.day) == 2;
    if (!ok || !civil_exists(date))
        return false;
    *days = civil_days(date);
    return true;
}

static bool take_time(struct cursor *r, int64_t *time)
{
    int64_t hour = 0;
    int64_t minute = 0;
    int64_t second = 0;
    int64_t fraction = 0;
    if (!cursor_digits(r, 2, &hour))
        return false;
    bool colons = cursor_take(r, ':');
    if (cursor_digits(r, 2, &minute) < (colons ? 1 : 2))
        return false;
    if (colons ? cursor_take(r, ':') : cursor_at_digit(r)) {
        if (!cursor_digits(r, 2, &second))
            return false;
        fraction = llrint(cursor_fraction(r) * 1e6);
    }
    *time = hour * ONE_HOUR + minute * ONE_MINUTE + second * ONE_SECOND + fraction;
    return minute < 60 && second <= 60 && *time <= ONE_DAY;
}

/* Takes all the rest, which may be nothing. */
static bool take_offset(struct cursor *r, int64_t *offset)
{
    int64_t hours = 0;
    int64_t minutes = 0;
    cursor_spaces(r);
    if (cursor_done(r) || cursor_take(r, 'Z'))
        return cursor_done(r);
    if (*r->at != '+' && *r->at != '-')
        return word_among(slice_between(r->at, r->end), "z utc gmt");
    int sign = cursor_sign(r);
    if (!cursor_digits(r, 2, &hours))
        return false;
    if (cursor_take(r, ':') ? !cursor_digits(r, 2, &minutes) : cursor_digits(r, 2, &minutes) == 1)
        return false;
    *offset = sign * (hours * ONE_HOUR + minutes * ONE_MINUTE);
    return hours < 16 && minutes < 60 && cursor_done(r);
}

/* Gives microseconds. As in PostgreSQL, a type ignores the parts that it does not hold. */
static bool parse(struct slice text, enum type type, int64_t *instant)
{
    struct cursor r = cursor_over(text);
    int64_t days = 0;
    int64_t time = 0;
    int64_t offset = 0;
    bool has_time = true;
    if (take_date(&r, &days))
        has_time = cursor_take(&r, 'T') || cursor_take(&r, 't') ||
                   (cursor_spaces(&r) && cursor_at_digit(&r));
    else if (type == TYPE_TIME)
        r = cursor_over(text);
    else
        return false;
    if ((has_time ? !take_time(&r, &time) : type == TYPE_TIME) || !take_offset(&r, &offset))
        return false;
    *instant = (type == TYPE_TIME ? 0 : days * ONE_DAY) + (type == TYPE_DATE ? 0 : time) -
               (type == TYPE_TIMESTAMPTZ ? offset : 0);
    return true;
}

static bool bad_text(struct value v, enum type type, struct error *err)
{
    static const char *const examples[] = {
        [TYPE_DATE] = "2026-01-31",
        [TYPE_TIME] = "12:00:00",
        [TYPE_TIMESTAMP] = "2026-01-31 12:00:00",
        [TYPE_TIMESTAMPTZ] = "2026-01-31T12:00:00Z, or cast milliseconds to bigint first",
        [TYPE_INTERVAL] = "1 hour 30 minutes",
    };
    int shown = (int)MIN(v.size, 80);
    while (shown > 0 && shown < (int)v.size && (v.bytes[shown] & 0xc0) == 0x80)
        shown--;
    return error_set(err, "invalid input syntax for type %s: \"%.*s\"; write it like %s",
                     type_name(type), shown, value_bytes(v).data, examples[type]);
}

/* Halves go away from 0. */
static int64_t rounded(int64_t microseconds, int precision)
{
    if (precision < 0 || precision >= 6)
        return microseconds;
    int64_t step = 1;
    for (int i = precision; i < 6; i++)
        step *= 10;
    int64_t rest = microseconds % step;
    int64_t down = microseconds - rest;
    int64_t up = 0;
    return __builtin_add_overflow(down, rest * 2 / step * step, &up) ? down : up;
}

static bool no_cast(struct value v, enum type to, struct error *err)
{
    return error_set(err, "cannot cast type %s to %s", type_name(v.type), type_name(to));
}

static bool to_interval(struct value *v, int precision, struct arena *a, struct error *err)
{
    struct interval span = {0};
    if (v->type == TYPE_INTERVAL)
        span = interval_of(*v);
    else if (v->type == TYPE_TIME)
        span.microseconds = v->integer;
    else if (v->type != TYPE_TEXT)
        return no_cast(*v, TYPE_INTERVAL, err);
    else if (!interval_parse(text_trimmed(*v), &span))
        return bad_text(*v, TYPE_INTERVAL, err);
    span.microseconds = rounded(span.microseconds, precision);
    *v = interval_value(span, a);
    return true;
}

static bool to_time(struct value *v, int precision, struct error *err)
{
    int64_t time = v->integer;
    if (v->type == TYPE_TEXT) {
        if (!parse(text_trimmed(*v), TYPE_TIME, &time))
            return bad_text(*v, TYPE_TIME, err);
    } else if (v->type == TYPE_INTERVAL) {
        time = floor_mod(interval_of(*v).microseconds, ONE_DAY);
    } else if (v->type == TYPE_TIMESTAMP || v->type == TYPE_TIMESTAMPTZ) {
        time = floor_mod(time, ONE_DAY);
    } else if (v->type != TYPE_TIME) {
        return no_cast(*v, TYPE_TIME, err);
    }
    *v = value_of(TYPE_TIME, rounded(time, precision));
    return true;
}

bool calendar_cast(struct value *v, struct declared_type to, struct arena *a, struct error *err)
{
    if (to.type == TYPE_INTERVAL)
        return to_interval(v, to.precision, a, err);
    if (to.type == TYPE_TIME)
        return to_time(v, to.precision, err);
    int64_t instant = 0;
    if (v->type == TYPE_INTEGER) {
        if (v->integer < YEAR_1 / 1000 || v->integer > YEAR_10000 / 1000)
            return out_of_range(to.type, err);
        instant = v->integer * 1000;
    } else if (v->type == TYPE_TEXT) {
        if (!parse(text_trimmed(*v), to.type, &instant))
            return bad_text(*v, to.type, err);
    } else if (is_instant(*v)) {
        instant = calendar_instant(*v);
    } else {
        return no_cast(*v, to.type, err);
    }
    /* PostgreSQL counts from 2000, which shows in how it rounds. */
    if (to.type != TYPE_DATE)
        instant = YEAR_2000 + rounded(instant - YEAR_2000, to.precision);
    return calendar_make(to.type, instant, v, err);
}

static void print(struct buf *out, struct value v, char separator, const char *utc)
{
    if (v.type == TYPE_INTERVAL) {
        interval_print(out, interval_of(v));
    } else if (v.type == TYPE_TIME) {
        interval_print_clock(out, (uint64_t)v.integer);
    } else {
        struct civil date = civil_of(floor_div(calendar_instant(v), ONE_DAY));
        buf_add_number(out, (uint64_t)date.year, 4);
        buf_add_byte(out, '-');
        buf_add_number(out, (uint64_t)date.month, 2);
        buf_add_byte(out, '-');
        buf_add_number(out, (uint64_t)date.day, 2);
        if (v.type == TYPE_DATE)
            return;
        buf_add_byte(out, separator);
        interval_print_clock(out, (uint64_t)floor_mod(v.integer, ONE_DAY));
        if (v.type == TYPE_TIMESTAMPTZ)
            buf_add(out, slice_of(utc));
    }
}

void calendar_add_text(struct buf *out, struct value v)
{
    print(out, v, ' ', "+00");
}

void calendar_add_json(struct buf *out, struct value v)
{
    buf_add_byte(out, '"');
    print(out, v, 'T', "Z");
    buf_add_byte(out, '"');
}
