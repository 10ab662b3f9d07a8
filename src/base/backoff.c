#include "base/backoff.h"

#include "base/mem.h"

int64_t backoff_delay(struct backoff backoff, int failures, uint64_t noise)
{
    int64_t delay = backoff.min;
    for (int i = 1; i < failures && delay > 0 && delay < backoff.max; i++)
        delay *= 2;
    /* Jitter must still spread those who have all reached the ceiling. */
    delay = MIN(delay, MAX(backoff.min, backoff.max - backoff.max / 5));
    delay += (int64_t)(noise % (uint64_t)(delay / 4 + 1));
    return MIN(delay, backoff.max);
}
