/* The functions on dates, times and intervals, but for those that take a format. */
#include "sql/functions/cache.h"
#include "sql/functions/results.h"
#include "sql/values/calendar.h"
#include "sql/values/cursor.h"
#include "sql/values/interval.h"
#include "sql/values/numeric.h"
#include "sql/values/zone.h"

#include <math.h>

/* A field, which is text or milliseconds, is taken for a timestamptz. */
static bool as_temporal(struct calling *c, struct value *v)
{
    return type_is_temporal(v->type) || value_coerce(v, TYPE_TIMESTAMPTZ, c->arena, c->err);
}

static bool no_unit(struct calling *c, struct slice name, struct value v)
{
    return error_set(c->err, "unit \"%.*s\" not supported for type %s", SHOWN(name),
                     type_name(v.type));
}

static struct value clock_part(enum time_unit unit, int64_t clock)
{
    if (unit == UNIT_HOUR)
        return numeric_of(clock / ONE_HOUR, 0);
    if (unit == UNIT_MINUTE)
        return numeric_of(clock % ONE_HOUR / ONE_MINUTE, 0);
    return numeric_of(clock % ONE_MINUTE, unit == UNIT_SECOND        ? 6
                                          : unit == UNIT_MILLISECOND ? 3
                                                                     : 0);
}

/* Gives false if there is no such part. */
static bool day_part(struct slice name, enum time_unit unit, int64_t days, int64_t *n)
{
    struct civil date = civil_of(days);
    int64_t iso_year = 0;
    const int64_t parts[UNIT_NONE] = {
        [UNIT_DAY] = date.day,
        [UNIT_WEEK] = civil_iso_week(days, &iso_year),
        [UNIT_MONTH] = date.month,
        [UNIT_QUARTER] = (date.month + 2) / 3,
        [UNIT_YEAR] = date.year,
        [UNIT_DECADE] = date.year / 10,
        [UNIT_CENTURY] = (date.year + 99) / 100,
        [UNIT_MILLENNIUM] = (date.year + 999) / 1000,
    };
    if (unit != UNIT_NONE)
        *n = parts[unit];
    else if (word_among(name, "dow"))
        *n = civil_weekday(days) % 7;
    else if (word_among(name, "isodow"))
        *n = civil_weekday(days);
    else if (word_among(name, "doy"))
        *n = civil_day_of_year(days);
    else if (word_among(name, "isoyear"))
        *n = iso_year;
    else
        return false;
    return true;
}

static bool interval_part(struct calling *c, struct slice name, struct value v,
                          struct value *result)
{
    struct interval span = interval_of(v);
    enum time_unit unit = unit_named(name);
    if (word_among(name, "epoch")) {
        int64_t quarter_days = span.months / 12 * INT64_C(1461) + span.months % 12 * INT64_C(120) +
                               span.days * INT64_C(4);
        return numeric_operate('+', numeric_of(quarter_days * 21600, 0),
                               numeric_of(span.microseconds, 6), c->arena, result, c->err);
    }
    if (unit <= UNIT_HOUR)
        return give(result, clock_part(unit, span.microseconds));
    if (unit == UNIT_WEEK || unit == UNIT_NONE)
        return no_unit(c, name, v);
    return give(result, numeric_of(unit == UNIT_DAY       ? span.days
                                   : unit == UNIT_MONTH   ? span.months % 12
                                   : unit == UNIT_QUARTER ? span.months % 12 / 3 + 1
                                                          : span.months / unit_length(unit).months,
                                   0));
}

static FUNCTION_BODY(extract)
{
    if (!as_temporal(c, &args[1]))
        return false;
    struct slice name = value_bytes(args[0]);
    struct value v = args[1];
    if (v.type == TYPE_INTERVAL)
        return interval_part(c, name, v, result);
    int64_t instant = calendar_instant(v);
    if (word_among(name, "epoch"))
        return give(result, v.type == TYPE_DATE ? numeric_of(instant / ONE_SECOND, 0)
                                                : numeric_of(instant, 6));
    if (v.type == TYPE_TIMESTAMPTZ && word_among(name, "timezone timezone_hour timezone_minute"))
        return give(result, numeric_of(0, 0));
    enum time_unit unit = unit_named(name);
    if (unit <= UNIT_HOUR && v.type != TYPE_DATE)
        return give(result,
                    clock_part(unit, v.type == TYPE_TIME ? instant : floor_mod(instant, ONE_DAY)));
    int64_t n = 0;
    if (unit <= UNIT_HOUR || v.type == TYPE_TIME ||
        !day_part(name, unit, floor_div(instant, ONE_DAY), &n))
        return no_unit(c, name, v);
    return give(result, numeric_of(n, 0));
}

static FUNCTION_BODY(date_part)
{
    return (args[1].type != TYPE_DATE ||
            value_coerce(&args[1], TYPE_TIMESTAMP, c->arena, c->err)) &&
           extract(c, args, count, result) && value_coerce(result, TYPE_FLOAT, c->arena, c->err);
}

static void release_zone(void *zone)
{
    zone_free(zone);
}

/* From a timestamptz to the timestamp on the zone's clocks, or back. */
static FUNCTION_BODY(at_time_zone)
{
    if (!as_temporal(c, &args[1]) ||
        (args[1].type != TYPE_TIMESTAMP && !function_prepare(c, "z", args + 1, 1)))
        return false;
    bool is_local = args[1].type == TYPE_TIMESTAMP;
    int64_t offset = 0;
    if (args[0].type == TYPE_INTERVAL) {
        struct interval span = interval_of(args[0]);
        if (span.months != 0 || span.days != 0)
            return error_set(c->err, "an interval as a time zone must not include months or days");
        offset = (int32_t)MAX(MIN(span.microseconds / ONE_SECOND, INT32_MAX), INT32_MIN);
    } else {
        if (!function_prepare(c, "t", args, 1))
            return false;
        struct cache_key key = {release_zone, value_bytes(args[0]), 0};
        struct zone *zone = cache_find(c, key);
        if (!zone) {
            zone = zone_load(key.text, c->err);
            if (!zone)
                return error_wrap(c->err, "time zone \"%.*s\"", SHOWN(key.text));
            cache_keep(c, key, zone);
        }
        int64_t seconds = floor_div(args[1].integer, ONE_SECOND);
        offset = is_local ? zone_local_offset(zone, seconds) : zone_offset(zone, seconds);
    }
    return calendar_make(is_local ? TYPE_TIMESTAMPTZ : TYPE_TIMESTAMP,
                         args[1].integer + (is_local ? -offset : offset) * ONE_SECOND, result,
                         c->err);
}

static int64_t truncated(int64_t instant, enum time_unit unit)
{
    struct interval length = unit_length(unit);
    if (length.microseconds > 0)
        return instant - floor_mod(instant, length.microseconds);
    int64_t days = floor_div(instant, ONE_DAY);
    if (length.days > 0)
        return (days - (civil_weekday(days) - 1) % length.days) * ONE_DAY;
    /* Centuries and millennia begin with a year 1. */
    struct civil date = civil_of(days);
    int64_t months = date.year * 12 + date.month - 1;
    months -= (months - (unit >= UNIT_CENTURY ? 12 : 0)) % length.months;
    return civil_days((struct civil){0, months + 1, 1}) * ONE_DAY;
}

static struct interval truncated_interval(struct interval span, enum time_unit unit)
{
    struct interval length = unit_length(unit);
    if (length.months > 0)
        return (struct interval){.months = span.months - span.months % length.months};
    span.microseconds -=
        length.days > 0 ? span.microseconds : span.microseconds % length.microseconds;
    return span;
}

static FUNCTION_BODY(date_trunc)
{
    struct value v = args[1];
    if (!as_temporal(c, &v) || (v.type == TYPE_TIME && !function_prepare(c, "v", &v, 1)))
        return false;
    enum time_unit unit = unit_named(value_bytes(args[0]));
    if (unit == UNIT_NONE || (unit == UNIT_WEEK && v.type == TYPE_INTERVAL))
        return no_unit(c, value_bytes(args[0]), v);
    if (v.type == TYPE_INTERVAL)
        return give(result, interval_value(truncated_interval(interval_of(v), unit), c->arena));
    return calendar_make(v.type == TYPE_DATE ? TYPE_TIMESTAMPTZ : v.type,
                         truncated(calendar_instant(v), unit), result, c->err);
}

/* Parts of a day keep the offset that they have, so that an hour that comes twice stays two. */
static FUNCTION_BODY(date_trunc_in_zone)
{
    struct value local;
    if (!at_time_zone(c, (struct value[]){args[2], args[1]}, 2, &local) ||
        !date_trunc(c, (struct value[]){args[0], local}, 2, result))
        return false;
    if (unit_named(value_bytes(args[0])) >= UNIT_DAY)
        return at_time_zone(c, (struct value[]){args[2], *result}, 2, result);
    return calendar_make(TYPE_TIMESTAMPTZ, args[1].integer - (local.integer - result->integer),
                         result, c->err);
}

static FUNCTION_BODY(date_bin)
{
    enum type type = args[1].type == TYPE_TIMESTAMP && args[2].type != TYPE_TIMESTAMPTZ
                         ? TYPE_TIMESTAMP
                         : TYPE_TIMESTAMPTZ;
    if (!value_coerce(&args[1], type, c->arena, c->err) ||
        !value_coerce(&args[2], type, c->arena, c->err))
        return false;
    struct interval span = interval_of(args[0]);
    if (span.months != 0)
        return error_set(c->err,
                         "timestamps cannot be binned into intervals containing months or years");
    struct interval stride = {.microseconds = span.microseconds};
    if (!interval_add(&stride, (struct interval){.microseconds = ONE_DAY}, span.days))
        return interval_overflow(c->err);
    if (stride.microseconds <= 0)
        return error_set(c->err, "stride must be greater than zero");
    int64_t bins = floor_div(args[1].integer - args[2].integer, stride.microseconds);
    int64_t instant = 0;
    if (__builtin_add_overflow(args[2].integer, bins * stride.microseconds, &instant))
        instant = INT64_MIN;
    return calendar_make(type, instant, result, c->err);
}

static FUNCTION_BODY(age)
{
    int64_t to = count == 2 ? args[0].integer : truncated(c->now, UNIT_DAY);
    int64_t from = args[count - 1].integer;
    int sign = to < from ? -1 : 1;
    struct civil late = civil_of(floor_div(MAX(from, to), ONE_DAY));
    struct civil early = civil_of(floor_div(MIN(from, to), ONE_DAY));
    int64_t clock = sign * (floor_mod(to, ONE_DAY) - floor_mod(from, ONE_DAY));
    int64_t days = late.day - early.day - (clock < 0);
    int64_t months = (late.year - early.year) * 12 + late.month - early.month - (days < 0);
    if (days < 0)
        days += civil_month_length(early.year, early.month);
    struct interval span = {(int32_t)(sign * months), (int32_t)(sign * days),
                            sign * floor_mod(clock, ONE_DAY)};
    return give(result, interval_value(span, c->arena));
}

static FUNCTION_BODY(now)
{
    return give(result, value_of(TYPE_TIMESTAMPTZ, c->now));
}

/* PostgreSQL counts from 2000, and rounds there. */
static FUNCTION_BODY(from_seconds)
{
    const int64_t origin = 946684800;
    int64_t instant = fabs(args[0].real) < 1e12
                          ? llrint((args[0].real - (double)origin) * 1e6) + origin * ONE_SECOND
                          : INT64_MAX;
    return calendar_make(TYPE_TIMESTAMPTZ, instant, result, c->err);
}

static FUNCTION_BODY(make_date)
{
    struct civil date = {args[0].integer, args[1].integer, args[2].integer};
    if (!civil_exists(date))
        return error_set(c->err, "date field value out of range");
    return give(result, value_of(TYPE_DATE, civil_days(date)));
}

static FUNCTION_BODY(make_time)
{
    int64_t time = INT64_MAX;
    if ((uint64_t)args[0].integer <= 24 && (uint64_t)args[1].integer < 60 && args[2].real >= 0 &&
        args[2].real <= 60)
        time =
            args[0].integer * ONE_HOUR + args[1].integer * ONE_MINUTE + llrint(args[2].real * 1e6);
    return time <= ONE_DAY ? give(result, value_of(TYPE_TIME, time))
                           : error_set(c->err, "time field value out of range");
}

static FUNCTION_BODY(make_timestamp)
{
    return make_date(c, args, 3, &args[0]) && make_time(c, args + 3, 3, &args[3]) &&
           calendar_operate('+', args[0], args[3], c->arena, result, c->err);
}

static FUNCTION_BODY(make_timestamptz)
{
    struct value zone = count == 7 ? args[6] : value_over(TYPE_TEXT, SLICE_LITERAL("UTC"));
    return make_timestamp(c, args, 6, result) &&
           at_time_zone(c, (struct value[]){zone, *result}, 2, result);
}

static FUNCTION_BODY(make_interval)
{
    static const enum time_unit units[] = {UNIT_YEAR, UNIT_MONTH, UNIT_WEEK,
                                           UNIT_DAY,  UNIT_HOUR,  UNIT_MINUTE};
    struct interval span = {.microseconds = count > COUNT_OF(units) ? ONE_SECOND : 0};
    bool ok = count <= COUNT_OF(units) || interval_scale(&span, '*', args[count - 1].real);
    for (size_t i = 0; ok && i < MIN(count, COUNT_OF(units)); i++)
        ok = interval_add(&span, unit_length(units[i]), args[i].integer);
    return ok ? give(result, interval_value(span, c->arena)) : interval_overflow(c->err);
}

const struct function date_functions[] = {
    {"extract", "t?", TYPE_NUMERIC, .body = extract},
    {"date_part", "t?", TYPE_FLOAT, .body = date_part},
    {"date_trunc", "t?", TYPE_ANY, .body = date_trunc},
    {"date_trunc", "tzt", TYPE_TIMESTAMPTZ, .body = date_trunc_in_zone},
    {"date_bin", "v??", TYPE_ANY, .body = date_bin},
    {"timezone", "??", TYPE_ANY, .body = at_time_zone},
    {"age", "zz", TYPE_INTERVAL, .body = age},
    {"age", "z", TYPE_INTERVAL, age, .varies = true},
    {"now", "", TYPE_TIMESTAMPTZ, now, .varies = true},
    {"to_timestamp", "f", TYPE_TIMESTAMPTZ, .body = from_seconds},
    {"make_date", "iii", TYPE_DATE, .body = make_date},
    {"make_time", "iif", TYPE_TIME, .body = make_time},
    {"make_timestamp", "iiiiif", TYPE_TIMESTAMP, .body = make_timestamp},
    {"make_timestamptz", "iiiiif|t", TYPE_TIMESTAMPTZ, .body = make_timestamptz},
    {"make_interval", "|iiiiiif", TYPE_INTERVAL, .body = make_interval},
    {0},
};
