/* Where windows lie in time. They begin at multiples of the slide since 1970, and a window is known
 * by its start. Records are kept by *pane*: the longest stretch that no window begins or ends in.
 */
#ifndef ETL_OPERATORS_SQL_TIMELINE_H
#define ETL_OPERATORS_SQL_TIMELINE_H

#include "base/buf.h"
#include "base/error.h"

/* Before any time that a record may have, and yet safe to count with. */
#define FAR_PAST (INT64_MIN / 4)

struct timeline {
    int64_t size, slide, pane;
};

struct timeline timeline_of(int64_t size, int64_t slide);

static inline int64_t timeline_floor(int64_t time, int64_t step)
{
    int64_t rest = time % step;
    return time - (rest < 0 ? rest + step : rest);
}

/* The last window that begins by `time`. */
static inline int64_t timeline_last(struct timeline t, int64_t time)
{
    return timeline_floor(time, t.slide);
}

/* The first window that ends after `time`. Between two windows it is later than the last. */
static inline int64_t timeline_first(struct timeline t, int64_t time)
{
    return timeline_floor(time - t.size, t.slide) + t.slide;
}

/* The time in a record's field, which is JSON or absent. `path` is for the message. */
MUST_CHECK bool timeline_read(struct slice field, const char *path, int64_t *time,
                              struct error *err);

#endif
