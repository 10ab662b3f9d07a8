#include "sql/functions/time_format.h"

#include "sql/values/characters.h"

/* The first that fits counts, so the longer come first. */
static const struct {
    const char *spellings;
    enum time_part part;
    int width;
} patterns[] = {
    {"YYYY yyyy", PART_YEAR, 4},
    {"IYYY iyyy", PART_ISO_YEAR, 4},
    {"Y,YYY y,yyy YYY yyy IYY iyy IY iy IDDD iddd A.M. a.m. P.M. p.m. A.D. a.d. B.C. b.c. AD ad BC "
     "bc CC cc RM rm FX fx TM tm SP J j",
     PART_UNKNOWN, 0},
    {"YY yy", PART_YEAR, 2},
    {"Q q", PART_QUARTER, 1},
    {"MONTH Month month", PART_MONTH_NAME, 9},
    {"MON Mon mon", PART_MONTH_NAME, 3},
    {"MM mm", PART_MONTH, 2},
    {"WW ww", PART_WEEK, 2},
    {"IW iw", PART_ISO_WEEK, 2},
    {"W w", PART_WEEK_OF_MONTH, 1},
    {"DAY Day day", PART_DAY_NAME, 9},
    {"DY Dy dy", PART_DAY_NAME, 3},
    {"DDD ddd", PART_DAY_OF_YEAR, 3},
    {"DD dd", PART_DAY, 2},
    {"D d", PART_WEEKDAY, 1},
    {"ID id", PART_ISO_WEEKDAY, 1},
    {"HH24 hh24", PART_HOUR, 2},
    {"HH12 hh12 HH hh", PART_HOUR_OF_12, 2},
    {"AM PM am pm", PART_NOON, 2},
    {"MI mi", PART_MINUTE, 2},
    {"SSSSS sssss SSSS ssss", PART_SECOND_OF_DAY, 1},
    {"SS ss", PART_SECOND, 2},
    {"FF1 ff1", PART_FRACTION, 1},
    {"FF2 ff2", PART_FRACTION, 2},
    {"FF3 ff3 MS ms", PART_FRACTION, 3},
    {"FF4 ff4", PART_FRACTION, 4},
    {"FF5 ff5", PART_FRACTION, 5},
    {"FF6 ff6 US us", PART_FRACTION, 6},
    {"TZH tzh OF of", PART_ZONE_HOURS, 2},
    {"TZM tzm", PART_ZONE_MINUTES, 2},
    {"TZ tz", PART_ZONE, 3},
    {"Y y I i", PART_UNKNOWN, 0},
};

/* Takes the first of the spellings that `rest` begins with; absent if there is none. */
static struct slice take_any(struct slice *rest, const char *spellings)
{
    while (*spellings && rest->size > 0) {
        struct slice one = {spellings, strcspn(spellings, " ")};
        if (*one.data == *rest->data && slice_starts_with(*rest, one)) {
            *rest = slice_from(*rest, one.size);
            return one;
        }
        spellings += one.size + (spellings[one.size] == ' ');
    }
    return SLICE_NONE;
}

static bool take_pattern(struct slice *rest, struct time_item *item)
{
    bool unpadded = take_any(rest, "FM fm").data != NULL;
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        struct slice text = take_any(rest, patterns[i].spellings);
        if (text.data) {
            struct slice ordinal = take_any(rest, "TH th");
            *item = (struct time_item){patterns[i].part, text, patterns[i].width, unpadded,
                                       (char)(ordinal.data ? *ordinal.data : '\0')};
            return true;
        }
    }
    return false;
}

bool time_format_next(struct time_format *f, struct time_item *item)
{
    while (take_any(&f->rest, "\"").data)
        f->quoted = !f->quoted;
    if (!f->quoted && take_pattern(&f->rest, item))
        return true;
    if (f->rest.size > 1 && f->rest.data[0] == '\\' && (f->quoted || f->rest.data[1] == '"'))
        f->rest = slice_from(f->rest, 1);
    *item = (struct time_item){.part = PART_LITERAL, .text = characters_next(&f->rest)};
    return item->text.size > 0;
}

bool time_format_refuse(struct time_item item, struct error *err)
{
    return error_set(err,
                     "format pattern \"%.*s\" is not supported here; see etl-sql-functions(7), "
                     "and put literal text in double quotes",
                     (int)item.text.size, item.text.data);
}

const char *time_format_name(enum time_part part, int64_t number)
{
    static const char *const months[] = {"January",  "February", "March",  "April",     "May",
                                         "June",     "July",     "August", "September", "October",
                                         "November", "December", NULL};
    static const char *const days[] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                       "Friday", "Saturday", "Sunday",    NULL};
    return part == PART_MONTH_NAME ? months[number - 1] : days[number - 1];
}
