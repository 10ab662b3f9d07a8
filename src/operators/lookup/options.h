/* The options of a `lookup` stage. */
#ifndef ETL_OPERATORS_LOOKUP_OPTIONS_H
#define ETL_OPERATORS_LOOKUP_OPTIONS_H

#include "config/kind.h"

extern const struct option lookup_options[];

void lookup_check(struct draft *d);
/* `own` is the map under `lookup`. */
bool lookup_takes_updates(const json_t *own);

#endif
