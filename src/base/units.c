#include "base/units.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

struct unit {
    const char *name;
    int64_t factor;
};

/* Largest first. */
static const struct unit durations[] = {
    {"d", 86400000}, {"h", 3600000}, {"m", 60000}, {"s", 1000}, {"ms", 1}, {NULL, 0},
};

static const struct unit sizes[] = {
    {"TiB", 1LL << 40}, {"TB", 1000000000000},
    {"GiB", 1 << 30},   {"GB", 1000000000},
    {"MiB", 1 << 20},   {"MB", 1000000},
    {"KiB", 1 << 10},   {"KB", 1000},
    {"B", 1},           {"", 1},
    {NULL, 0},
};

/* Leaves room to add times and sizes without overflow. */
static const double largest = 1e15;

/* Reads one number and its unit, and moves `text` past them and any spaces. */
static bool read_term(const char **text, const struct unit *units,
                      int (*compare)(const char *, const char *, size_t), double *value)
{
    const char *p = *text;
    if (!isdigit((unsigned char)*p))
        return false;
    double number = 0;
    double divisor = 1;
    for (; isdigit((unsigned char)*p); p++)
        number = number * 10 + (*p - '0');
    if (*p == '.' && isdigit((unsigned char)p[1])) {
        for (p++; isdigit((unsigned char)*p); p++) {
            number = number * 10 + (*p - '0');
            divisor *= 10;
        }
    }
    p += strspn(p, " ");
    size_t length = 0;
    while (isalpha((unsigned char)p[length]))
        length++;
    for (const struct unit *unit = units; unit->name; unit++) {
        if (strlen(unit->name) == length && compare(unit->name, p, length) == 0) {
            *value = number * (double)unit->factor / divisor;
            *text = p + length + strspn(p + length, " ");
            return *value <= largest;
        }
    }
    return false;
}

bool units_parse_duration(const char *text, int64_t *ms)
{
    double total = 0;
    if (strcmp(text, "0") != 0) {
        do {
            double term = 0;
            /* Case matters: 1M could be a minute or a month. */
            if (!read_term(&text, durations, strncmp, &term))
                return false;
            total += term;
        } while (*text);
    }
    if (total > largest || (total > 0 && total < 1))
        return false;
    *ms = (int64_t)total;
    return true;
}

bool units_parse_size(const char *text, int64_t *bytes)
{
    double value = 0;
    if (!read_term(&text, sizes, strncasecmp, &value) || *text)
        return false;
    *bytes = (int64_t)value;
    return true;
}

static struct units_text format(int64_t amount, const struct unit *unit)
{
    struct units_text result;
    int decimals = amount % unit->factor != 0;
    (void)snprintf(result.text, sizeof result.text, "%.*f%s", decimals,
                   (double)amount / (double)unit->factor, unit->name);
    return result;
}

struct units_text units_duration(int64_t ms)
{
    const struct unit *unit = durations;
    while (unit->factor > 1 && ms < unit->factor)
        unit++;
    return format(ms, unit);
}

struct units_text units_size(int64_t bytes)
{
    /* A size that was given in a decimal unit reads best in that unit. */
    const struct unit *unit = sizes;
    while (unit->factor > 1 &&
           (bytes < unit->factor || (unit->factor % 1000 == 0) != (bytes % 1000 == 0)))
        unit++;
    return format(bytes, unit);
}
