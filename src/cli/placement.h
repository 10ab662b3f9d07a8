/* What other commands need of a lookup's catalog. */
#ifndef ETL_CLI_PLACEMENT_H
#define ETL_CLI_PLACEMENT_H

#include "cli/site.h"

/* The rows that the stage has committed and PostgreSQL has yet to get; 0 if that cannot be read. */
int64_t placement_unflushed(const struct site *site, const json_t *spec);

#endif
