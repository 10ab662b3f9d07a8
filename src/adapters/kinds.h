/* Every kind of stage, and the options that the stage loop has for all of them. */
#ifndef ETL_ADAPTERS_KINDS_H
#define ETL_ADAPTERS_KINDS_H

#include "operators/operator.h"

extern const struct catalog kinds_catalog;

/* NULL if the spec names no known kind. */
const struct operator_kind *kinds_find(const json_t *spec);

#endif
