#include "base/clock.h"

#include <time.h>

static int64_t microseconds(clockid_t clock)
{
    struct timespec now = {0};
    (void)clock_gettime(clock, &now); /* fails only for a clock that does not exist */
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int64_t clock_steady(void)
{
    return microseconds(CLOCK_MONOTONIC) / 1000;
}

int64_t clock_steady_us(void)
{
    return microseconds(CLOCK_MONOTONIC);
}

int64_t clock_wall(void)
{
    return microseconds(CLOCK_REALTIME) / 1000;
}

int64_t clock_after(int64_t time, int64_t duration)
{
    int64_t sum = 0;
    if (duration == CLOCK_NEVER || __builtin_add_overflow(time, duration, &sum))
        return CLOCK_NEVER;
    return sum;
}

struct clock_text clock_format(int64_t wall)
{
    struct clock_text result = {"?"};
    time_t seconds = (time_t)(wall / 1000);
    struct tm parts;
    if (gmtime_r(&seconds, &parts))
        (void)strftime(result.text, sizeof result.text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    return result;
}
