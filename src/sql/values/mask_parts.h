/* What mask.c has from its two halves. `pattern` stands in place of the mask's own. */
#ifndef ETL_SQL_VALUES_MASK_PARTS_H
#define ETL_SQL_VALUES_MASK_PARTS_H

#include "sql/values/mask.h"

enum {
    LONGEST_MASK = 1024
};

/* A pattern of DecimalFormat, taken apart. */
struct number_mask {
    struct buf prefix[2], suffix[2]; /* for positive and for negative numbers */
    struct slice decimal, group;
    int least_whole, most_whole, least_fraction, most_fraction;
    int group_size;     /* 0 if there are no groups */
    int exponent_width; /* 0 if there is no exponent */
    int shift;          /* 2 for a percentage */
    bool shows_point;   /* even with no digit after it */
};

/* It is to be freed, even if this fails. */
bool number_mask_compile(struct number_mask *n, const struct mask *m, const char *pattern,
                         struct error *err);
void number_mask_free(struct number_mask *n);
void number_mask_format(const struct number_mask *n, struct value v, struct buf *out);
/* Appends the number as C would write it. Fails unless all of the text fits. */
bool number_mask_parse(const struct number_mask *n, struct slice text, struct buf *out);

/* The other two take only a pattern that has been checked. Times are microseconds since 1970. */
bool date_mask_check(const char *pattern, struct error *err);
void date_mask_format(const struct mask *m, const char *pattern, int64_t time, struct buf *out);
/* As in Java, the text may go on after the pattern has ended. */
bool date_mask_parse(const struct mask *m, const char *pattern, struct slice text, int64_t *time);

/* Takes `word` off the front of `text` if it is there. */
static inline bool mask_skip(struct slice *text, struct slice word)
{
    bool is_there = slice_starts_with(*text, word);
    *text = slice_from(*text, is_there ? word.size : 0);
    return is_there;
}

static inline bool mask_at_digit(struct slice text)
{
    return text.size > 0 && text.data && text.data[0] >= '0' && text.data[0] <= '9';
}

#endif
