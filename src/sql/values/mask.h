/* Conversions between text and other values as Kettle makes them, by the patterns of Java's
 * DecimalFormat and SimpleDateFormat, in English and UTC.
 *
 * Kettle's Integer is TYPE_INTEGER here, Number TYPE_FLOAT, BigNumber TYPE_NUMERIC, and Date and
 * Timestamp are TYPE_TIMESTAMP or TYPE_DATE. */
#ifndef ETL_SQL_VALUES_MASK_H
#define ETL_SQL_VALUES_MASK_H

#include "sql/value.h"

enum mask_trim {
    MASK_TRIM_NONE = 0,
    MASK_TRIM_LEFT = 1,
    MASK_TRIM_RIGHT = 2,
    MASK_TRIM_BOTH = 3,
};

/* What Kettle knows of a field. Zeroed, it is Kettle's default, as is any text that is empty. */
struct mask {
    const char *pattern, *decimal, *group, *currency;
    /* With no pattern, a length above 0 makes one for writing numbers, as in " 007". A precision
     * below 0 is none. */
    int length, precision;
    enum mask_trim trim; /* for reading */
    bool is_lenient;     /* the 32nd of January is the 1st of February */
    bool is_timestamp;   /* Kettle's Timestamp, not its Date: S is a digit of the fraction */
};

/* Whether the pattern is valid for that type, and all of it is known here. */
MUST_CHECK bool mask_check(const struct mask *m, enum type type, struct error *err);
/* Appends a value that is not NULL. Text stays as it is; a boolean is Y or N, or from a length of 3
 * on, true or false. */
MUST_CHECK bool mask_format(const struct mask *m, struct value v, struct buf *out,
                            struct error *err);
/* What is empty once it is trimmed is NULL. A result of TYPE_TEXT points into `text`. */
MUST_CHECK bool mask_parse(const struct mask *m, struct slice text, enum type to, struct arena *a,
                           struct value *v, struct error *err);

/* Of a pattern for dates, or NULL: whether it has no time of day; whether it depends on a language.
 */
bool mask_is_daily(const char *pattern);
bool mask_has_words(const char *pattern);

/* From "none", "left", "right" or "both". Anything else is none, as is NULL. */
enum mask_trim mask_trim_named(const char *name);
struct slice mask_trimmed(struct slice text, enum mask_trim trim);

#endif
