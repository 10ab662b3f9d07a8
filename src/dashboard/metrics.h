/* The status document in the text format of Prometheus. */
#ifndef ETL_DASHBOARD_METRICS_H
#define ETL_DASHBOARD_METRICS_H

#include "base/buf.h"

#include <jansson.h>

#define METRICS_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* With no report there is only `etl_up`, which is then 0. An unknown figure has no sample. */
void metrics_write(struct buf *out, const char *topology, const json_t *report);

#endif
