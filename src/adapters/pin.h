/* The entry that ties a stage on local files to one host. */
#ifndef ETL_ADAPTERS_PIN_H
#define ETL_ADAPTERS_PIN_H

#include "base/buf.h"

#include <jansson.h>

/* In SPACE_STAGE. */
#define PIN_KEY SLICE_LITERAL("pin")

/* A new object, whose text is the entry for this host. `storage` is as in plan.h. */
json_t *pin_describe(const json_t *storage);

#endif
