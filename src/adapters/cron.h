/* Schedules in the five fields of crontab(5), in the process's time zone. */
#ifndef ETL_ADAPTERS_CRON_H
#define ETL_ADAPTERS_CRON_H

#include "base/error.h"

#include <stdint.h>

enum cron_field {
    CRON_MINUTE,
    CRON_HOUR,
    CRON_DAY,
    CRON_MONTH,
    CRON_WEEKDAY,
    CRON_FIELDS,
};

struct cron {
    uint64_t allowed[CRON_FIELDS]; /* a bit for each value */
    bool starred[CRON_FIELDS];
};

MUST_CHECK bool cron_parse(struct cron *c, const char *text, struct error *err);

/* The first time after `wall` (both in milliseconds) that is on the schedule.
 *
 * When clocks change, a schedule that names its hours runs once: at the end of a gap that holds
 * its time, and in the first of two hours that do. One for any hour goes by the clock as it is. */
int64_t cron_next(const struct cron *c, int64_t wall);

#endif
