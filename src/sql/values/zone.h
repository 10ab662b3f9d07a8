/* Time zones, from the system's files. Nothing here touches the zone of the process. */
#ifndef ETL_SQL_VALUES_ZONE_H
#define ETL_SQL_VALUES_ZONE_H

#include "base/buf.h"
#include "base/error.h"

struct zone;

/* Takes a name such as Europe/Paris. Any text is safe: only files of the zone folder are read. */
struct zone *zone_load(struct slice name, struct error *err);
void zone_free(struct zone *z);

/* Seconds east of Greenwich, at so many seconds since 1970. */
int64_t zone_offset(const struct zone *z, int64_t instant);
/* The same for a reading of the local clock. For one that is skipped or comes twice, it is the
 * offset that gives the later instant. */
int64_t zone_local_offset(const struct zone *z, int64_t local);

#endif
