/* An error is a message that gains context on its way up. A function that can fail takes one as
 * its last argument, and fills it only when it returns false, NULL or -1. */
#ifndef ETL_BASE_ERROR_H
#define ETL_BASE_ERROR_H

#include "base/mem.h"

#include <stdbool.h>

struct error {
    int code; /* the errno behind the message, or 0 */
    char text[1024];
};

/* Each returns false, for `return error_set(...)`. */
PRINTF_LIKE(2, 3) bool error_set(struct error *err, const char *format, ...);
/* Adds ": " and the meaning of errno. */
PRINTF_LIKE(2, 3) bool error_system(struct error *err, const char *format, ...);
/* Puts context and ": " in front of the message. */
PRINTF_LIKE(2, 3) bool error_wrap(struct error *err, const char *format, ...);
/* Adds "; " and what to do about it. */
bool error_advise(struct error *err, const char *advice);

#endif
