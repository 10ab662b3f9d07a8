/* What `etlctl placement` shows of a stage's fragments. It commits with the stage's work;
 * docs/formats.md gives the layout. */
#ifndef ETL_OPERATORS_LOOKUP_CATALOG_H
#define ETL_OPERATORS_LOOKUP_CATALOG_H

#include "operators/lookup/cache.h"

/* Goes on with the stored counts. A failure has aborted the stage. */
MUST_CHECK bool catalog_load(struct host *h, struct cache *c);
/* Without a dimension, the ranges are those that are stored. */
void catalog_store(struct host *h, struct cache *c, const struct dimension *d,
                   const struct updates *j);

#endif
