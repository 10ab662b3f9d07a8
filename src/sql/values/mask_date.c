/* Dates and times by the patterns of Java's SimpleDateFormat. */
#include "sql/values/civil.h"
#include "sql/values/mask_parts.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>
#include <time.h>

static const char *const month_names[] = {"January",  "February", "March",  "April",     "May",
                                          "June",     "July",     "August", "September", "October",
                                          "November", "December", NULL};
static const char *const day_names[] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                        "Friday", "Saturday", "Sunday",    NULL};
static const char *const half_names[] = {"AM", "PM", NULL};
static const char *const era_names[] = {"AD", NULL};

enum slot {
    YEAR,
    MONTH,
    DAY,
    DAY_OF_YEAR,
    WEEKDAY,
    HOUR,
    HOUR_OF_HALF,
    HALF,
    MINUTE,
    SECOND,
    FRACTION,
    ERA,
    ZONE,
    SLOTS
};

static const struct letter {
    char letter;
    enum slot slot;
    int least, most;
    const char *const *names; /* from `least` on */
} letters[] = {
    {'y', YEAR, 1, 9999, NULL},       {'M', MONTH, 1, 12, month_names},
    {'L', MONTH, 1, 12, month_names}, {'d', DAY, 1, 31, NULL},
    {'D', DAY_OF_YEAR, 1, 366, NULL}, {'E', WEEKDAY, 1, 7, day_names},
    {'u', WEEKDAY, 1, 7, NULL},       {'H', HOUR, 0, 23, NULL},
    {'k', HOUR, 1, 24, NULL},         {'K', HOUR_OF_HALF, 0, 11, NULL},
    {'h', HOUR_OF_HALF, 1, 12, NULL}, {'a', HALF, 0, 1, half_names},
    {'m', MINUTE, 0, 59, NULL},       {'s', SECOND, 0, 59, NULL},
    {'S', FRACTION, 0, 999, NULL},    {'G', ERA, 0, 0, era_names},
    {'z', ZONE, 0, 0, NULL},          {'Z', ZONE, 0, 0, NULL},
    {'X', ZONE, 0, 0, NULL},
};

/* A run of one letter; or if `count` is 0, a byte that stands for itself. */
struct token {
    const char *rest;
    bool is_quoted;
    char byte;
    int count;
    const struct letter *letter; /* NULL if it is not known */
};

static bool next_token(struct token *t)
{
    for (; t->rest[0] == '\'' && t->rest[1] != '\''; t->rest++)
        t->is_quoted = !t->is_quoted;
    *t = (struct token){.rest = t->rest, .is_quoted = t->is_quoted, .byte = t->rest[0]};
    if (t->is_quoted || !isalpha((unsigned char)t->byte)) {
        t->rest += t->byte == '\'' ? 2 : t->byte != '\0';
        return t->byte != '\0';
    }
    for (; *t->rest == t->byte; t->rest++)
        t->count++;
    for (size_t i = 0; i < COUNT_OF(letters); i++)
        if (letters[i].letter == t->byte)
            t->letter = &letters[i];
    return true;
}

static bool is_named(const struct token *t)
{
    return t->letter->names && (t->letter->slot != MONTH || t->count >= 3);
}

bool date_mask_check(const char *pattern, struct error *err)
{
    struct token t = {.rest = pattern};
    while (next_token(&t))
        if (t.count > 0 && !t.letter)
            return error_set(err, "the date format '%s' has the letter %c, %s", pattern, t.byte,
                             strchr("YwWF", t.byte)
                                 ? "but weeks are not supported; for the year write y"
                                 : "which means nothing; put it in single quotes");
    return !t.is_quoted || error_set(err, "a quote is not closed in the date format '%s'", pattern);
}

/* The microseconds, as a number of that many digits, or the other way. */
static int64_t rescale(int64_t fraction, int from, int to)
{
    for (; from < MIN(to, 9); from++)
        fraction *= 10;
    for (from = MIN(from, 9); from > to; from--)
        fraction /= 10;
    return fraction;
}

void date_mask_format(const struct mask *m, const char *pattern, int64_t time, struct buf *out)
{
    int64_t days = floor_div(time, ONE_DAY), clock = floor_mod(time, ONE_DAY);
    struct civil date = civil_of(days);
    const int64_t slots[SLOTS] = {
        [YEAR] = date.year,
        [MONTH] = date.month,
        [DAY] = date.day,
        [DAY_OF_YEAR] = civil_day_of_year(days),
        [WEEKDAY] = civil_weekday(days),
        [HOUR] = clock / ONE_HOUR,
        [HOUR_OF_HALF] = clock / ONE_HOUR % 12,
        [HALF] = clock / ONE_HOUR / 12,
        [MINUTE] = clock / ONE_MINUTE % 60,
        [SECOND] = clock / ONE_SECOND % 60,
        [FRACTION] = clock % ONE_SECOND,
    };
    for (struct token t = {.rest = pattern}; next_token(&t);) {
        if (!t.letter) {
            buf_add_byte(out, t.byte);
            continue;
        }
        int64_t n = slots[t.letter->slot];
        if (t.letter->slot == FRACTION)
            n = rescale(n, 6, m->is_timestamp ? t.count : 3);
        else if (t.byte == 'y' && t.count == 2)
            n %= 100;
        else if (n < t.letter->least)
            n = t.letter->most;
        const char *utc = t.count < 4 ? "UTC" : "Coordinated Universal Time";
        if (t.letter->slot == ZONE)
            buf_add(out, slice_of(t.byte == 'z' ? utc : t.byte == 'Z' ? "+0000" : "Z"));
        else if (is_named(&t))
            buf_format(out, "%.*s", t.count < 4 ? 3 : 9, t.letter->names[n - t.letter->least]);
        else
            buf_format(out, "%0*" PRId64, t.count, n);
    }
}

/* Reads no more than `most` digits. Gives how many there were. */
static int parse_count(struct slice *text, int most, int64_t *n)
{
    int count = 0;
    for (*n = 0; count < MIN(most, 9) && mask_at_digit(*text); *text = slice_from(*text, 1)) {
        *n = *n * 10 + (text->data[0] - '0');
        count++;
    }
    return count;
}

static bool parse_name(const struct letter *letter, struct slice *text, int64_t *n)
{
    for (int i = 0; letter->names[i]; i++) {
        size_t whole = strlen(letter->names[i]), sizes[] = {whole, MIN(whole, 3)};
        for (size_t k = 0; k < COUNT_OF(sizes); k++) {
            if (text->size < sizes[k] || strncasecmp(text->data, letter->names[i], sizes[k]) != 0)
                continue;
            *text = slice_from(*text, sizes[k]);
            *n = i + letter->least;
            return true;
        }
    }
    return false;
}

/* Gives minutes east of Greenwich. */
static bool parse_zone(const struct token *t, struct slice *text, int64_t *n)
{
    bool is_iso = t->byte == 'X';
    *n = 0;
    if (mask_skip(text, slice_of(is_iso ? "Z" : "UTC")))
        return true;
    bool is_gmt = !is_iso && mask_skip(text, SLICE_LITERAL("GMT"));
    bool is_west = mask_skip(text, SLICE_LITERAL("-"));
    if (!is_west && !mask_skip(text, SLICE_LITERAL("+")))
        return is_gmt;
    int64_t hours = 0, minutes = 0;
    bool has_colon = is_gmt || (is_iso && t->count > 2);
    bool ok = parse_count(text, 2, &hours) > !is_gmt &&
              (!has_colon || mask_skip(text, SLICE_LITERAL(":"))) &&
              ((is_iso && t->count == 1) || parse_count(text, 2, &minutes) == 2);
    *n = (hours * 60 + minutes) * (is_west ? -1 : 1);
    return ok && hours < 24 && minutes < 60;
}

/* What has been read. */
struct reading {
    int64_t slots[SLOTS];
    bool has[SLOTS];
    bool lacks_century;
};

static bool parse_field(const struct mask *m, const struct token *t, struct slice *text,
                        struct reading *r)
{
    const struct letter *letter = t->letter;
    int64_t *n = &r->slots[letter->slot];
    r->has[letter->slot] = true;
    while (mask_skip(text, SLICE_LITERAL(" ")) || mask_skip(text, SLICE_LITERAL("\t")))
        continue;
    if (letter->slot == ZONE)
        return parse_zone(t, text, n);
    if (is_named(t))
        return parse_name(letter, text, n);

    /* A number that another follows at once has only as many digits as letters. */
    struct token next = *t;
    bool abuts = next_token(&next) && next.letter;
    if (abuts && text->size < (size_t)t->count)
        return false;
    int digits = parse_count(text, abuts ? t->count : 9, n);
    if (letter->slot == YEAR)
        r->lacks_century = t->count <= 2 && digits == 2;
    bool fits = m->is_lenient || (*n >= letter->least && *n <= letter->most) ||
                (letter->slot == YEAR && r->lacks_century);
    if (letter->slot == FRACTION) {
        *n = m->is_timestamp ? rescale(*n, MAX(t->count, digits), 6) : *n * 1000;
        fits = fits || m->is_timestamp;
    } else if ((t->byte == 'k' || t->byte == 'h') && *n == letter->most) {
        *n = 0;
    }
    return digits > 0 && fits;
}

static int64_t days_in(const struct reading *r, int64_t year)
{
    if (r->has[DAY_OF_YEAR] && !r->has[DAY])
        return civil_days((struct civil){year, 1, 1}) + r->slots[DAY_OF_YEAR] - 1;
    int64_t months = year * 12 + r->slots[MONTH] - 1;
    struct civil first = {floor_div(months, 12), floor_mod(months, 12) + 1, 1};
    return civil_days(first) + r->slots[DAY] - 1;
}

/* A year of two digits falls in the century that began 80 years ago. */
static int64_t full_year(const struct reading *r)
{
    if (!r->lacks_century)
        return r->slots[YEAR];
    struct civil start = civil_of(floor_div(time(NULL), ONE_DAY / ONE_SECOND));
    start.year -= 80;
    int64_t year = start.year / 100 * 100 + r->slots[YEAR];
    return days_in(r, year) <= civil_days(start) ? year + 100 : year;
}

bool date_mask_parse(const struct mask *m, const char *pattern, struct slice text, int64_t *time)
{
    struct reading r = {.slots = {[YEAR] = 1970, [MONTH] = 1, [DAY] = 1}};
    for (struct token t = {.rest = pattern}; next_token(&t);)
        if (t.letter ? !parse_field(m, &t, &text, &r)
                     : !mask_skip(&text, (struct slice){&t.byte, 1}))
            return false;
    const int64_t *n = r.slots;
    int64_t year = full_year(&r), days = days_in(&r, year);
    struct civil date = civil_of(days);
    bool is_exact = date.year == year && (!r.has[DAY] || date.day == n[DAY]) &&
                    (!r.has[WEEKDAY] || !r.has[DAY] || civil_weekday(days) == n[WEEKDAY]) &&
                    (!r.has[HOUR] || !r.has[HALF] || n[HOUR] / 12 == n[HALF]);
    if (!civil_exists(date) || (!is_exact && !m->is_lenient))
        return false;
    int64_t hours = r.has[HOUR] ? n[HOUR] : n[HOUR_OF_HALF] + 12 * n[HALF];
    *time = days * ONE_DAY + hours * ONE_HOUR + (n[MINUTE] - n[ZONE]) * ONE_MINUTE +
            n[SECOND] * ONE_SECOND + n[FRACTION];
    return civil_exists(civil_of(floor_div(*time, ONE_DAY)));
}

bool mask_is_daily(const char *pattern)
{
    for (struct token t = {.rest = pattern ? pattern : ""}; next_token(&t);)
        if (t.letter && t.letter->slot >= HOUR && t.letter->slot != ERA)
            return false;
    return pattern && *pattern;
}

bool mask_has_words(const char *pattern)
{
    for (struct token t = {.rest = pattern ? pattern : ""}; next_token(&t);)
        if (t.letter && is_named(&t))
            return true;
    return false;
}
