/* When a source runs: the options `every`, `cron` and `timezone`. */
#ifndef ETL_ADAPTERS_SCHEDULE_H
#define ETL_ADAPTERS_SCHEDULE_H

#include "config/kind.h"

option_parser schedule_parse_cron, schedule_parse_timezone;
void schedule_check(struct draft *d);

/* The wall time of the next run after one at `last`; CLOCK_NEVER if there is no schedule. A time
 * that has passed means now, however many runs were missed. */
int64_t schedule_next(const json_t *options, int64_t last);

/* Makes the time zone of the source that of the process, and so of its module. Call it before
 * there are threads. */
void schedule_use_timezone(const json_t *options);

#endif
