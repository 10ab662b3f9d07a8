#include "adapters/cron.h"

#include "base/clock.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

enum {
    MINUTE = 60,
    HOUR = 60 * MINUTE,
    DAY = 24 * HOUR,
    /* February 29 can be eight years away. */
    FURTHEST_DAYS = 9 * 366,
};

static const struct field {
    const char *name;
    int first, last;
    const char *words; /* three letters for each value */
} fields[CRON_FIELDS] = {
    {"minute", 0, 59, ""},
    {"hour", 0, 23, ""},
    {"day of the month", 1, 31, ""},
    {"month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec"},
    {"day of the week", 0, 7, "sunmontuewedthufrisat"},
};

static bool read_number(const char **at, long *value)
{
    if (!isdigit((unsigned char)**at))
        return false;
    char *end = NULL;
    *value = strtol(*at, &end, 10);
    *at = end;
    return true;
}

static bool read_value(const char **at, const struct field *f, long *value)
{
    for (const char *word = f->words; *word; word += 3) {
        if (strncasecmp(*at, word, 3) == 0) {
            *at += 3;
            *value = f->first + (word - f->words) / 3;
            return true;
        }
    }
    return read_number(at, value) && *value >= f->first && *value <= f->last;
}

/* One of `*`, `N` and `N-M`, perhaps with `/STEP`. */
static bool read_range(const char **at, const struct field *f, uint64_t *allowed)
{
    long first = f->first;
    long last = f->last;
    long step = 1;
    if (**at == '*') {
        ++*at;
    } else if (!read_value(at, f, &first)) {
        return false;
    } else if (**at == '-') {
        ++*at;
        if (!read_value(at, f, &last))
            return false;
    } else if (**at != '/') {
        last = first;
    }
    if (**at == '/') {
        ++*at;
        if (!read_number(at, &step))
            return false;
    }
    if (f == &fields[CRON_WEEKDAY] && last == 0 && first > 0)
        last = 7; /* fri-sun */
    if (first > last || step < 1 || step > f->last + 1)
        return false;
    for (long value = first; value <= last; value += step)
        *allowed |= 1ULL << value;
    return true;
}

static const char *expand_nickname(const char *text)
{
    static const char *const nicknames[][2] = {
        {"@hourly", "0 * * * *"},   {"@daily", "0 0 * * *"},   {"@midnight", "0 0 * * *"},
        {"@weekly", "0 0 * * 0"},   {"@monthly", "0 0 1 * *"}, {"@yearly", "0 0 1 1 *"},
        {"@annually", "0 0 1 1 *"},
    };
    for (size_t i = 0; i < COUNT_OF(nicknames); i++)
        if (strcasecmp(text, nicknames[i][0]) == 0)
            return nicknames[i][1];
    return text;
}

bool cron_parse(struct cron *c, const char *text, struct error *err)
{
    *c = (struct cron){0};
    const char *at = expand_nickname(text);
    int count = 0;
    for (; count < CRON_FIELDS && *(at += strspn(at, " \t\n")); count++) {
        const struct field *f = &fields[count];
        c->starred[count] = *at == '*';
        bool ok = read_range(&at, f, &c->allowed[count]);
        while (ok && *at == ',') {
            at++;
            ok = read_range(&at, f, &c->allowed[count]);
        }
        if (!ok || (*at && !isspace((unsigned char)*at)))
            return error_set(err, "the %s takes %d to %d, as in *, %d, %d-%d, %d,%d or */2",
                             f->name, f->first, f->last, f->first + 1, f->first + 1, f->first + 3,
                             f->first + 1, f->first + 3);
    }
    if (count < CRON_FIELDS || at[strspn(at, " \t\n")])
        return error_set(err, "it takes five fields: minute, hour, day, month and day of the week, "
                              "as in \"30 6 * * *\", and no command");
    c->allowed[CRON_WEEKDAY] |= c->allowed[CRON_WEEKDAY] >> 7;
    return cron_next(c, 0) != CLOCK_NEVER || error_set(err, "no such date ever comes");
}

static bool allows(const struct cron *c, enum cron_field field, int value)
{
    return c->allowed[field] >> value & 1;
}

/* Local times are counted as if they were in UTC. */
static time_t local_time(time_t instant)
{
    struct tm parts;
    return instant + (localtime_r(&instant, &parts) ? parts.tm_gmtoff : 0);
}

static bool allows_day(const struct cron *c, const struct tm *t)
{
    bool day = allows(c, CRON_DAY, t->tm_mday);
    bool weekday = allows(c, CRON_WEEKDAY, t->tm_wday);
    return allows(c, CRON_MONTH, t->tm_mon + 1) &&
           (c->starred[CRON_DAY] || c->starred[CRON_WEEKDAY] ? day && weekday : day || weekday);
}

static bool allows_time(const struct cron *c, time_t local)
{
    struct tm t;
    return gmtime_r(&local, &t) && allows_day(c, &t) && allows(c, CRON_HOUR, t.tm_hour) &&
           allows(c, CRON_MINUTE, t.tm_min);
}

static bool is_near_allowed_day(const struct cron *c, time_t local)
{
    struct tm t;
    for (time_t day = local; day <= local + 2L * DAY; day += DAY)
        if (gmtime_r(&day, &t) && allows_day(c, &t))
            return true;
    return false;
}

/* The latest that clocks have shown up to now, which after they were set back is not now. */
static time_t furthest_shown(time_t instant)
{
    time_t furthest = local_time(instant);
    for (time_t before = instant - 3L * HOUR; before < instant; before += MINUTE)
        furthest = MAX(furthest, local_time(before));
    return furthest;
}

int64_t cron_next(const struct cron *c, int64_t wall)
{
    time_t instant = wall / 1000 / MINUTE * MINUTE;
    time_t end = instant + (time_t)FURTHEST_DAYS * DAY;
    time_t shown = furthest_shown(instant);
    while (instant < end) {
        if (instant % HOUR == 0 && !is_near_allowed_day(c, local_time(instant))) {
            instant += DAY;
            shown = local_time(instant);
            continue;
        }
        instant += MINUTE;
        time_t local = local_time(instant);
        if (c->starred[CRON_HOUR])
            shown = local - MINUTE;
        while (shown < local)
            if (allows_time(c, shown += MINUTE))
                return instant * 1000;
    }
    return CLOCK_NEVER;
}
