/* What each stage's figures have been, in memory of a fixed size: in fine steps for minutes, and in
 * coarse ones for a day. A point is the mean of the reports within its step. */
#ifndef ETL_DASHBOARD_HISTORY_H
#define ETL_DASHBOARD_HISTORY_H

#include "base/map.h"

#include <jansson.h>

#define HISTORY_SPANS "10m, 2h or 24h"

/* Zeroed, it is empty. */
struct history {
    struct map stages;
};

/* `rows` is the "stages" of a report. A stage that it does not have is forgotten. */
void history_add(struct history *h, const json_t *rows, int64_t now);

/* {now, span, step, time: [...], FIGURE: [...], ...}, with times in milliseconds, oldest first, and
 * null where a figure was not known. NULL unless `span` is one of HISTORY_SPANS. */
json_t *history_get(const struct history *h, const char *stage, const char *span, int64_t now);

#endif
