/* How long to wait before trying again. */
#ifndef ETL_BASE_BACKOFF_H
#define ETL_BASE_BACKOFF_H

#include <stdint.h>

struct backoff {
    int64_t min, max; /* milliseconds */
};

/* The wait after the `failures`th failure in a row. It doubles from `min`, `noise` (any random
 * number) adds up to a quarter, and it never passes `max`. */
int64_t backoff_delay(struct backoff backoff, int failures, uint64_t noise);

#endif
