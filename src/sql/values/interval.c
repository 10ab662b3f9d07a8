#include "sql/values/interval.h"

#include "sql/values/cursor.h"

#include <inttypes.h>
#include <math.h>

bool interval_overflow(struct error *err)
{
    return error_set(err, "interval out of range");
}

bool interval_add(struct interval *sum, struct interval part, int64_t times)
{
    int64_t n = 0;
    return !__builtin_mul_overflow(part.months, times, &n) &&
           !__builtin_add_overflow(sum->months, n, &sum->months) &&
           !__builtin_mul_overflow(part.days, times, &n) &&
           !__builtin_add_overflow(sum->days, n, &sum->days) &&
           !__builtin_mul_overflow(part.microseconds, times, &n) &&
           !__builtin_add_overflow(sum->microseconds, n, &sum->microseconds);
}

static double scaled(double x, char op, double by)
{
    return op == '*' ? x * by : x / by;
}

static double to_millionths(double x)
{
    return rint(x * 1e6) / 1e6;
}

bool interval_scale(struct interval *span, char op, double by)
{
    double months = scaled(span->months, op, by);
    double days = scaled(span->days, op, by);
    double spilt = to_millionths((months - trunc(months)) * 30);
    double seconds = to_millionths((days - trunc(days) + spilt - trunc(spilt)) * 86400);
    double carried = trunc(seconds / 86400);
    double rest =
        rint(scaled((double)span->microseconds, op, by) + (seconds - carried * 86400) * 1e6);
    days = trunc(days) + trunc(spilt) + carried;
    if (!(fabs(months) <= INT32_MAX && fabs(days) <= INT32_MAX && fabs(rest) < 0x1p63))
        return false;
    *span = (struct interval){(int32_t)months, (int32_t)days, (int64_t)rest};
    return true;
}

struct amount {
    int sign;
    int64_t whole;
    double fraction;
};

static bool take_amount(struct cursor *r, struct amount *n)
{
    n->sign = cursor_sign(r);
    cursor_spaces(r);
    const char *start = r->at;
    int digits = cursor_digits(r, 18, &n->whole);
    n->fraction = cursor_fraction(r);
    return (digits > 0 || r->at > start + 1) && !cursor_at_digit(r);
}

/* The intervals read so far. No unit may come twice. */
struct total {
    struct interval span;
    unsigned units;
};

static bool add_amount(struct total *t, struct amount n, enum time_unit unit)
{
    if (unit == UNIT_NONE || unit == UNIT_QUARTER || t->units & 1U << unit)
        return false;
    t->units |= 1U << unit;
    struct interval length = unit_length(unit);
    double days = n.fraction * (unit == UNIT_MONTH ? 30 : length.days);
    struct interval rest = {
        .months = unit >= UNIT_YEAR ? (int32_t)rint(n.fraction * length.months) : 0,
        .days = (int32_t)days,
        .microseconds = llrint((days - trunc(days)) * (double)ONE_DAY +
                               n.fraction * (double)length.microseconds),
    };
    return interval_add(&t->span, length, n.sign * n.whole) && interval_add(&t->span, rest, n.sign);
}

/* What follows the first colon of 1:02, 1:02:03.5 or, in minutes and seconds, 2:03.5. */
static bool take_clock(struct cursor *r, struct amount first, struct total *t)
{
    struct amount second = {.sign = first.sign};
    struct amount third = second;
    if (first.fraction != 0 || !cursor_digits(r, 2, &second.whole) || second.whole > 59)
        return false;
    if (cursor_peek(r) == '.') {
        second.fraction = cursor_fraction(r);
        return first.whole < 60 && add_amount(t, first, UNIT_MINUTE) &&
               add_amount(t, second, UNIT_SECOND);
    }
    if (cursor_take(r, ':') && (!cursor_digits(r, 2, &third.whole) || third.whole > 60))
        return false;
    third.fraction = cursor_fraction(r);
    return add_amount(t, first, UNIT_HOUR) && add_amount(t, second, UNIT_MINUTE) &&
           add_amount(t, third, UNIT_SECOND);
}

static bool take_part(struct cursor *r, struct total *t)
{
    struct amount n;
    if (!take_amount(r, &n))
        return false;
    if (cursor_take(r, ':'))
        return take_clock(r, n, t);
    if (cursor_take(r, '-')) {
        struct amount months = {.sign = n.sign};
        return cursor_digits(r, 2, &months.whole) && months.whole < 12 && n.fraction == 0 &&
               add_amount(t, n, UNIT_YEAR) && add_amount(t, months, UNIT_MONTH);
    }
    cursor_spaces(r);
    struct slice word = cursor_word(r);
    if (word.size > 0)
        return add_amount(t, n, unit_named(word));
    if (cursor_done(r))
        return add_amount(t, n, UNIT_SECOND);
    return memchr(r->at, ':', (size_t)(r->end - r->at)) && add_amount(t, n, UNIT_DAY);
}

static bool take_words(struct cursor *r, struct total *t)
{
    cursor_take(r, '@');
    cursor_spaces(r);
    do {
        if (!take_part(r, t))
            return false;
        cursor_take(r, ',');
        cursor_spaces(r);
        if (word_among(slice_between(r->at, r->end), "ago")) {
            struct interval span = t->span;
            t->span = (struct interval){0};
            return interval_add(&t->span, span, -1);
        }
    } while (!cursor_done(r));
    return true;
}

/* What follows the P of P1Y2M3DT4H5M6S. */
static bool take_iso(struct cursor *r, struct total *t)
{
    bool in_time = false;
    do {
        struct amount n;
        in_time = in_time || cursor_take(r, 'T');
        if (!take_amount(r, &n) || !cursor_peek(r) || !strchr(in_time ? "HMS" : "YMWD", *r->at))
            return false;
        struct slice letter = {r->at++, 1};
        if (!add_amount(t, n, !in_time && *letter.data == 'M' ? UNIT_MONTH : unit_named(letter)))
            return false;
    } while (!cursor_done(r));
    return true;
}

bool interval_parse(struct slice text, struct interval *span)
{
    struct cursor r = cursor_over(text);
    struct total t = {0};
    bool ok = cursor_take(&r, 'P') ? take_iso(&r, &t) : take_words(&r, &t);
    *span = t.span;
    return ok;
}

void interval_print_clock(struct buf *out, uint64_t microseconds)
{
    uint64_t seconds = microseconds / ONE_SECOND;
    buf_add_number(out, seconds / 3600, 2);
    buf_add_byte(out, ':');
    buf_add_number(out, seconds / 60 % 60, 2);
    buf_add_byte(out, ':');
    buf_add_number(out, seconds % 60, 2);
    if (microseconds % ONE_SECOND == 0)
        return;
    buf_add_byte(out, '.');
    buf_add_number(out, microseconds % ONE_SECOND, 6);
    while (out->data[out->size - 1] == '0')
        out->size--;
}

void interval_print(struct buf *out, struct interval span)
{
    static const char *const names[] = {"year", "mon", "day"};
    const int32_t parts[] = {span.months / 12, span.months % 12, span.days};
    const char *gap = ""; /* before a part that is not negative */
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i] == 0)
            continue;
        buf_format(out, "%s%" PRId32 " %s%s", parts[i] < 0 && *gap ? " " : gap, parts[i], names[i],
                   parts[i] == 1 ? "" : "s");
        gap = parts[i] < 0 ? " +" : " ";
    }
    if (span.microseconds < 0) {
        buf_add(out, slice_of(*gap ? " -" : "-"));
        interval_print_clock(out, -(uint64_t)span.microseconds);
    } else if (span.microseconds > 0 || !*gap) {
        buf_add(out, slice_of(gap));
        interval_print_clock(out, (uint64_t)span.microseconds);
    }
}
