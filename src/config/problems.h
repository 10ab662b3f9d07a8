/* What is wrong with a file, gathered so that all of it can be told at once. A zeroed list is
 * empty. */
#ifndef ETL_CONFIG_PROBLEMS_H
#define ETL_CONFIG_PROBLEMS_H

#include "base/buf.h"

#include <stdarg.h>

/* Both count from 1. */
struct place {
    int line, column;
};

struct problem {
    struct place place;
    char *text;
    bool explains_line;
};

struct problems {
    struct problem *list; /* in the order of their places */
    size_t count;
};

/* A problem that is there already, as through an alias, is not added again. */
PRINTF_LIKE(3, 4) void problems_add(struct problems *p, struct place at, const char *format, ...);
PRINTF_LIKE(3, 0)
void problems_add_list(struct problems *p, struct place at, const char *format, va_list args);

/* The problem at this place leaves its line unreadable, so no more are added on it. */
void problems_close_line(struct problems *p, struct place at);

/* Appends a line for each: "FILE:LINE:COLUMN: " and `label`, then the text. */
void problems_format(const struct problems *p, const char *file, const char *label,
                     struct buf *out);
void problems_free(struct problems *p);

#endif
