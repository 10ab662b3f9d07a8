/* The formats of to_char(), to_timestamp() and to_date(), as a row of items. */
#ifndef ETL_SQL_FUNCTIONS_TIME_FORMAT_H
#define ETL_SQL_FUNCTIONS_TIME_FORMAT_H

#include "base/buf.h"
#include "base/error.h"

/* Those from PART_DAY on need no date. */
enum time_part {
    PART_YEAR,
    PART_ISO_YEAR,
    PART_QUARTER,
    PART_MONTH,
    PART_MONTH_NAME,
    PART_WEEK,
    PART_ISO_WEEK,
    PART_WEEK_OF_MONTH,
    PART_DAY_OF_YEAR,
    PART_WEEKDAY,
    PART_ISO_WEEKDAY,
    PART_DAY_NAME,
    PART_ZONE,
    PART_ZONE_HOURS,
    PART_ZONE_MINUTES,
    PART_DAY,
    PART_HOUR,
    PART_HOUR_OF_12,
    PART_NOON,
    PART_MINUTE,
    PART_SECOND,
    PART_SECOND_OF_DAY,
    PART_FRACTION,
    PART_LITERAL,
    PART_UNKNOWN, /* one of PostgreSQL's that is not to be had here */
};

struct time_item {
    enum time_part part;
    struct slice text; /* as it is written; of a literal, one character */
    int width;         /* in digits or letters */
    bool unpadded;     /* by FM */
    char ordinal;      /* the first letter of TH or th, or NUL */
};

struct time_format {
    struct slice rest;
    bool quoted;
};

/* Gives false at the end. */
bool time_format_next(struct time_format *f, struct time_item *item);
/* Sets the error for an item that cannot be used. */
bool time_format_refuse(struct time_item item, struct error *err);

/* For PART_MONTH_NAME and PART_DAY_NAME: from 1 for January or Monday, and NULL after the last. */
const char *time_format_name(enum time_part part, int64_t number);

#endif
