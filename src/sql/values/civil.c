#include "sql/values/civil.h"

#include "sql/values/cursor.h"

/* Years are counted from March here, so that a leap day is the last of its year. */
enum {
    DAYS_BEFORE_1970 = 719468,
    DAYS_IN_400_YEARS = 146097,
};

static int64_t days_before(int64_t year)
{
    return year * 365 + floor_div(year, 4) - floor_div(year, 100) + floor_div(year, 400);
}

/* Each five months have 153 days. */
static int64_t days_since_march(int64_t months)
{
    return (153 * months + 2) / 5;
}

int64_t civil_days(struct civil date)
{
    int64_t months = date.year * 12 + date.month - 3;
    return days_before(floor_div(months, 12)) + days_since_march(floor_mod(months, 12)) + date.day -
           1 - DAYS_BEFORE_1970;
}

struct civil civil_of(int64_t days)
{
    days += DAYS_BEFORE_1970;
    int64_t year = floor_div(days * 400, DAYS_IN_400_YEARS) + 1;
    while (days_before(year) > days)
        year--;
    days -= days_before(year);
    int64_t months = (5 * days + 2) / 153;
    return (struct civil){year + (months >= 10), (months + 2) % 12 + 1,
                          days - days_since_march(months) + 1};
}

int64_t civil_month_length(int64_t year, int64_t month)
{
    return civil_days((struct civil){year, month + 1, 1}) -
           civil_days((struct civil){year, month, 1});
}

bool civil_exists(struct civil date)
{
    return date.year >= 1 && date.year <= 9999 && date.month >= 1 && date.month <= 12 &&
           date.day >= 1 &&
           (date.day <= 28 || date.day <= civil_month_length(date.year, date.month));
}

int64_t civil_day_of_year(int64_t days)
{
    return days - civil_days((struct civil){civil_of(days).year, 1, 0});
}

int64_t civil_iso_week(int64_t days, int64_t *year)
{
    int64_t thursday = days - civil_weekday(days) + 4;
    *year = civil_of(thursday).year;
    return (civil_day_of_year(thursday) + 6) / 7;
}

static const struct {
    const char *names;
    struct interval length;
} units[] = {
    [UNIT_MICROSECOND] = {"microseconds microsecond us usec usecs", {0, 0, 1}},
    [UNIT_MILLISECOND] = {"milliseconds millisecond ms msec msecs", {0, 0, 1000}},
    [UNIT_SECOND] = {"second seconds s sec secs", {0, 0, ONE_SECOND}},
    [UNIT_MINUTE] = {"minute minutes m min mins", {0, 0, ONE_MINUTE}},
    [UNIT_HOUR] = {"hour hours h hr hrs", {0, 0, ONE_HOUR}},
    [UNIT_DAY] = {"day days d", {0, 1, 0}},
    [UNIT_WEEK] = {"week weeks w", {0, 7, 0}},
    [UNIT_MONTH] = {"month months mon mons", {1, 0, 0}},
    [UNIT_QUARTER] = {"quarter qtr", {3, 0, 0}},
    [UNIT_YEAR] = {"year years y yr yrs", {12, 0, 0}},
    [UNIT_DECADE] = {"decade decades dec decs", {120, 0, 0}},
    [UNIT_CENTURY] = {"century centuries c cent", {1200, 0, 0}},
    [UNIT_MILLENNIUM] = {"millennium millennia mil mils", {12000, 0, 0}},
};

enum time_unit unit_named(struct slice name)
{
    enum time_unit unit = 0;
    while (unit < UNIT_NONE && !word_among(name, units[unit].names))
        unit++;
    return unit;
}

struct interval unit_length(enum time_unit unit)
{
    return units[unit].length;
}
