/* The embedded engine's part in ERASE_CONTENT. The caller holds the stage's lock. */
#ifndef ETL_TOPICS_EMBEDDED_PURGE_H
#define ETL_TOPICS_EMBEDDED_PURGE_H

#include "topics/erase.h"

/* Empties the database but for its heads, and cuts the outputs. One that has no cut, because the
 * stage no longer has it, loses all its records. */
MUST_CHECK bool purge_stage(const struct erasure *e, struct error *err);

#endif
