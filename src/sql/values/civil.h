/* The Gregorian calendar, and the units of time. */
#ifndef ETL_SQL_VALUES_CIVIL_H
#define ETL_SQL_VALUES_CIVIL_H

#include "sql/value.h"

/* In microseconds. */
#define ONE_SECOND INT64_C(1000000)
#define ONE_MINUTE (60 * ONE_SECOND)
#define ONE_HOUR (60 * ONE_MINUTE)
#define ONE_DAY (24 * ONE_HOUR)

struct civil {
    int64_t year, month, day; /* from 1 */
};

/* `n` is above 0. */
static inline int64_t floor_div(int64_t m, int64_t n)
{
    return m / n - (m % n < 0);
}

static inline int64_t floor_mod(int64_t m, int64_t n)
{
    return m % n + (m % n < 0 ? n : 0);
}

/* To and from days since 1970. A month or day beyond its range runs on into the next. */
int64_t civil_days(struct civil date);
struct civil civil_of(int64_t days);
int64_t civil_month_length(int64_t year, int64_t month);
/* Whether there is such a day in the years 1 to 9999. */
bool civil_exists(struct civil date);

/* From 1 for Monday to 7. */
static inline int64_t civil_weekday(int64_t days)
{
    return floor_mod(days + 3, 7) + 1;
}

/* Both from 1. The year of an ISO week is that of its Thursday. */
int64_t civil_day_of_year(int64_t days);
int64_t civil_iso_week(int64_t days, int64_t *year);

enum time_unit {
    UNIT_MICROSECOND,
    UNIT_MILLISECOND,
    UNIT_SECOND,
    UNIT_MINUTE,
    UNIT_HOUR,
    UNIT_DAY,
    UNIT_WEEK,
    UNIT_MONTH,
    UNIT_QUARTER,
    UNIT_YEAR,
    UNIT_DECADE,
    UNIT_CENTURY,
    UNIT_MILLENNIUM,
    UNIT_NONE,
};

/* By any of PostgreSQL's spellings. */
enum time_unit unit_named(struct slice name);
/* Only one part of it is not 0. */
struct interval unit_length(enum time_unit unit);

#endif
