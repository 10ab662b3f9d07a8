/* Time, in milliseconds unless a name says otherwise. */
#ifndef ETL_BASE_CLOCK_H
#define ETL_BASE_CLOCK_H

#include <stdint.h>

/* A time that never comes, or a duration with no end. */
#define CLOCK_NEVER INT64_MAX

/* For intervals and deadlines: never steps. */
int64_t clock_steady(void);
int64_t clock_steady_us(void);
/* Since 1970, for schedules and for what is stored or shown. */
int64_t clock_wall(void);

/* `time + duration`, or CLOCK_NEVER if that is too far away to count. */
int64_t clock_after(int64_t time, int64_t duration);

struct clock_text {
    char text[40];
};

/* RFC 3339 in UTC, to the second: 2026-01-31T12:00:00Z. */
struct clock_text clock_format(int64_t wall);

#endif
