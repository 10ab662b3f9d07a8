/* The files are TZif, version 2 or later, as RFC 8536 describes. */
#include "sql/values/zone.h"

#include "base/file.h"
#include "base/pack.h"
#include "sql/values/civil.h"
#include "sql/values/cursor.h"

#include <errno.h>
#include <stdlib.h>

#define ZONE_FOLDER "/usr/share/zoneinfo"

enum {
    LONGEST_NAME = 64,
    LONGEST_FILE = 64 << 10,
    TYPE_SIZE = 6,
    DAY_SECONDS = 86400,
};

/* A change of each year: at `seconds` on the week'th such weekday of the month, 5 being the last.
 */
struct rule {
    int64_t month, week, weekday, seconds;
};

struct zone {
    struct buf file;
    /* For each change its time, and the index of the type that holds from then on. */
    struct slice times, indexes, types;
    /* After the last change. `start.month` is 0 if there is no summer time. */
    int64_t winter, summer;
    struct rule start, end;
};

static int64_t signed_at(const char *bytes, size_t size)
{
    int64_t n = bytes[0] & 0x80 ? -1 : 0;
    for (size_t i = 0; i < size; i++)
        n = n * 256 + (uint8_t)bytes[i];
    return n;
}

static size_t take_count(struct unpacker *u)
{
    size_t count = __builtin_bswap32(unpack_u32(u));
    return MIN(count, LONGEST_FILE);
}

static bool take_block(struct unpacker *u, size_t time_size, struct zone *z)
{
    bool known = slice_starts_with(unpack_bytes(u, 20), SLICE_LITERAL("TZif"));
    size_t rest = take_count(u);
    rest += take_count(u);
    size_t leaps = take_count(u);
    size_t changes = take_count(u);
    size_t types = take_count(u);
    rest += take_count(u);
    z->times = unpack_bytes(u, changes * time_size);
    z->indexes = unpack_bytes(u, changes);
    z->types = unpack_bytes(u, types * TYPE_SIZE);
    unpack_bytes(u, rest);
    for (size_t i = 0; i < z->indexes.size; i++)
        known = known && (uint8_t)z->indexes.data[i] < types;
    return known && !u->overrun && types > 0 && leaps == 0;
}

static int64_t take_seconds(struct cursor *r)
{
    int sign = cursor_sign(r);
    int64_t parts[3] = {0};
    for (size_t i = 0; i < 3 && (i == 0 || cursor_take(r, ':')); i++)
        cursor_digits(r, 3, &parts[i]);
    return sign * (parts[0] * 3600 + parts[1] * 60 + parts[2]);
}

static bool take_abbreviation(struct cursor *r)
{
    if (!cursor_take(r, '<'))
        return cursor_word(r).size > 0;
    while (!cursor_done(r) && !cursor_take(r, '>'))
        r->at++;
    return true;
}

static bool take_rule(struct cursor *r, struct rule *rule)
{
    bool ok = cursor_take(r, ',') && cursor_take(r, 'M') && cursor_digits(r, 2, &rule->month) &&
              cursor_take(r, '.') && cursor_digits(r, 1, &rule->week) && cursor_take(r, '.') &&
              cursor_digits(r, 1, &rule->weekday);
    rule->seconds = cursor_take(r, '/') ? take_seconds(r) : 7200;
    return ok;
}

/* Such as CET-1CEST,M3.5.0,M10.5.0/3, whose offsets count westward. */
static bool take_footer(struct cursor *r, struct zone *z)
{
    if (!cursor_take(r, '\n') || !take_abbreviation(r))
        return false;
    z->winter = -take_seconds(r);
    if (!take_abbreviation(r))
        return true;
    z->summer = cursor_peek(r) == ',' ? z->winter + 3600 : -take_seconds(r);
    return take_rule(r, &z->start) && take_rule(r, &z->end);
}

static bool decode(struct zone *z)
{
    struct unpacker u = {.rest = buf_slice(&z->file)};
    if (!take_block(&u, 4, z) || !take_block(&u, 8, z))
        return false;
    struct cursor r = cursor_over(u.rest);
    return take_footer(&r, z);
}

/* With no dot, a name cannot lead out of the folder. One with no slash could be an abbreviation,
 * such as CET, which means something else to PostgreSQL than the file of that name does. */
static bool is_name(struct slice name)
{
    struct cursor r = cursor_over(name);
    if (name.size > LONGEST_NAME || cursor_word(&r).size == 0 || !cursor_take(&r, '/'))
        return false;
    for (cursor_word(&r); cursor_peek(&r) && strchr("/_+-0123456789", *r.at); cursor_word(&r))
        r.at++;
    return cursor_done(&r);
}

struct zone *zone_load(struct slice name, struct error *err)
{
    struct zone *z = mem_zeroed(1, sizeof *z);
    if (word_among(name, "utc gmt z"))
        return z;
    bool ok = is_name(name);
    bool unknown = !ok;
    if (ok) {
        char *path = mem_format(ZONE_FOLDER "/%.*s", (int)name.size, name.data);
        ok = file_load(path, LONGEST_FILE, &z->file, err);
        unknown = !ok && (err->code == ENOENT || err->code == ENOTDIR || err->code == EISDIR);
        ok = ok && (decode(z) || error_set(err, "%s is no time zone that can be used", path));
        free(path);
    }
    if (ok)
        return z;
    if (unknown)
        error_set(err, "not recognized; give UTC, an interval, or a name such as Europe/Paris "
                       "from " ZONE_FOLDER " (the package tzdata)");
    zone_free(z);
    return NULL;
}

void zone_free(struct zone *z)
{
    buf_free(&z->file);
    free(z);
}

/* On the local clock. */
static int64_t rule_time(struct rule rule, int64_t year)
{
    int64_t first = civil_days((struct civil){year, rule.month, 1});
    int64_t day = floor_mod(rule.weekday - civil_weekday(first), 7) + (rule.week - 1) * 7;
    if (day >= civil_month_length(year, rule.month))
        day -= 7;
    return (first + day) * DAY_SECONDS + rule.seconds;
}

static int64_t offset_by_rules(const struct zone *z, int64_t instant)
{
    if (z->start.month == 0)
        return z->winter;
    int64_t year = civil_of(floor_div(instant, DAY_SECONDS)).year;
    int64_t start = rule_time(z->start, year) - z->winter;
    int64_t end = rule_time(z->end, year) - z->summer;
    bool between = instant >= MIN(start, end) && instant < MAX(start, end);
    return between == (start < end) ? z->summer : z->winter;
}

int64_t zone_offset(const struct zone *z, int64_t instant)
{
    size_t past = 0;
    for (size_t limit = z->indexes.size; past < limit;) {
        size_t middle = (past + limit) / 2;
        if (signed_at(z->times.data + middle * 8, 8) <= instant)
            past = middle + 1;
        else
            limit = middle;
    }
    if (past == z->indexes.size)
        return offset_by_rules(z, instant);
    size_t type = past > 0 ? (uint8_t)z->indexes.data[past - 1] : 0;
    return signed_at(z->types.data + type * TYPE_SIZE, 4);
}

int64_t zone_local_offset(const struct zone *z, int64_t local)
{
    int64_t after = zone_offset(z, local + DAY_SECONDS);
    return zone_offset(z, local - after) == after ? after : zone_offset(z, local - DAY_SECONDS);
}
