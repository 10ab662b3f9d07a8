/* What the option `after` makes of a topology: who waits for whom. */
#ifndef ETL_SUPERVISOR_TIES_H
#define ETL_SUPERVISOR_TIES_H

#include <jansson.h>

/* The names of the stages that this one reads or is `after`, for the caller to release. */
json_t *ties_before(const json_t *spec);

/* The `ties` of adapters/link.h, by the name of each stage that has any. */
json_t *ties_find(const json_t *stages);

#endif
