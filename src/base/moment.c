#include "base/moment.h"

#include "base/mem.h"
#include "base/units.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

/* Each of these moves `*at` past what it takes. */
static bool take_any(const char **at, const char *characters)
{
    bool found = **at && strchr(characters, **at);
    *at += found;
    return found;
}

static bool take_number(const char **at, int digits, int most, int *number)
{
    for (*number = 0; digits > 0 && isdigit((unsigned char)**at); digits--)
        *number = *number * 10 + (*(*at)++ - '0');
    return digits == 0 && *number <= most;
}

static bool take_date(const char **at, int64_t *ms)
{
    int year = 0;
    int month = 0;
    int day = 0;
    if (!take_number(at, 4, 9999, &year) || !take_any(at, "-") || !take_number(at, 2, 12, &month) ||
        !take_any(at, "-") || !take_number(at, 2, 31, &day))
        return false;
    struct tm parts = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
    *ms = (int64_t)timegm(&parts) * 1000;
    return parts.tm_mon == month - 1; /* else there is no such day */
}

static bool take_minutes(const char **at, int64_t *ms)
{
    int hours = 0;
    int minutes = 0;
    bool ok =
        take_number(at, 2, 23, &hours) && take_any(at, ":") && take_number(at, 2, 59, &minutes);
    *ms = (hours * 60L + minutes) * 60000;
    return ok;
}

static bool take_seconds(const char **at, int64_t *ms)
{
    int seconds = 0;
    if (!take_number(at, 2, 60, &seconds))
        return false;
    *ms = seconds * 1000L;
    if (!take_any(at, "."))
        return true;
    const char *fraction = *at;
    for (int64_t weight = 100; isdigit((unsigned char)**at); weight /= 10)
        *ms += (*(*at)++ - '0') * weight;
    return *at > fraction;
}

/* Gives the time since midnight in UTC. */
static bool take_time(const char **at, int64_t *ms)
{
    int64_t seconds = 0;
    int64_t offset = 0;
    if (!take_minutes(at, ms) || (take_any(at, ":") && !take_seconds(at, &seconds)))
        return false;
    bool is_west = **at == '-';
    if (!take_any(at, "Zz") && take_any(at, "+-") && !take_minutes(at, &offset))
        return false;
    *ms += seconds + (is_west ? offset : -offset);
    return true;
}

bool moment_parse(const char *text, int64_t now, int64_t *wall)
{
    int64_t ago = 0;
    int64_t day = 0;
    int64_t time = 0;
    if (units_parse_duration(text, &ago))
        day = now - ago;
    else if (!take_date(&text, &day) || (take_any(&text, "Tt ") && !take_time(&text, &time)) ||
             *text)
        return false;
    *wall = MAX(day + time, 0);
    return true;
}
