#include "cli/figure.h"

#include "base/mem.h"
#include "base/moment.h"

#include <stdio.h>

/* Smallest first. A unit serves amounts up to `below`, and the last serves all. */
struct scale {
    const char *unit;
    double factor, below;
    double precise_below; /* a smaller amount has a decimal */
};

static const struct scale counts[] = {
    {"", 1, 9999.5, 0},       {"k", 1e3, 999.5, 99.95}, {"M", 1e6, 999.5, 99.95},
    {"G", 1e9, 999.5, 99.95}, {"T", 1e12, 0, 99.95},
};
static const struct scale times[] = {
    {"ms", 1, 999.5, 9.95},  {"s", 1e3, 99.5, 9.95}, {"m", 6e4, 99.5, 9.95},
    {"h", 36e5, 47.5, 9.95}, {"d", 864e5, 0, 9.95},
};
static const struct scale sizes[] = {
    {"B", 1, 999.5, 0},
    {"KiB", 0x1p10, 999.5, 9.95},
    {"MiB", 0x1p20, 999.5, 9.95},
    {"GiB", 0x1p30, 0, 9.95},
};

static const struct figure unknown = {"-"};

static struct figure print(int decimals, double amount, const char *unit)
{
    struct figure f;
    (void)snprintf(f.text, sizeof f.text, "%.*f%s", decimals, amount, unit);
    return f;
}

static struct figure scaled(double amount, const struct scale *s)
{
    while (s->below > 0 && amount / s->factor >= s->below)
        s++;
    amount /= s->factor;
    return print(amount < s->precise_below && amount != (double)(int)amount, amount, s->unit);
}

struct figure figure_count(const json_t *value)
{
    return json_is_number(value) ? scaled(json_number_value(value), counts) : unknown;
}

struct figure figure_rate(const json_t *value)
{
    double rate = json_number_value(value);
    return rate > 0 && rate < 9.95 ? print(rate < 0.095 ? 2 : 1, rate, "") : figure_count(value);
}

struct figure figure_ms(const json_t *value)
{
    return json_is_number(value) ? scaled(json_number_value(value), times) : unknown;
}

struct figure figure_seconds(const json_t *value)
{
    if (json_is_number(value) && json_number_value(value) == 0)
        return (struct figure){"0s"};
    return json_is_number(value) ? scaled(json_number_value(value) * 1000, times) : unknown;
}

struct figure figure_share(const json_t *value)
{
    return json_is_number(value) ? print(0, json_number_value(value) * 100, "%") : unknown;
}

struct figure figure_bytes(const json_t *value)
{
    return json_number_value(value) > 0 ? scaled(json_number_value(value), sizes) : unknown;
}

static int64_t time_of(const json_t *text)
{
    int64_t time = 0;
    return json_is_string(text) && moment_parse(json_string_value(text), 0, &time) ? time : 0;
}

double figure_interval(const json_t *from, const json_t *to)
{
    return (double)(time_of(to) - time_of(from)) / 1000;
}

struct figure figure_when(const json_t *time, const json_t *now)
{
    if (!json_is_string(time))
        return unknown;
    double ahead = figure_interval(now, time);
    struct figure f = {"now"};
    if (ahead != 0)
        (void)snprintf(f.text, sizeof f.text, "%s%.20s%s", ahead > 0 ? "in " : "",
                       scaled(MAX(ahead, -ahead) * 1000, times).text, ahead > 0 ? "" : " ago");
    return f;
}
