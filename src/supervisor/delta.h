/* What it takes to get from one setup (see setup.h) to the next. It names options and never has
 * their values. Nothing here does I/O. */
#ifndef ETL_SUPERVISOR_DELTA_H
#define ETL_SUPERVISOR_DELTA_H

#include "base/buf.h"

#include <jansson.h>

/* Stages are matched by id. The caller releases the plan:
 *
 *   added, removed, restarted, unchanged   names of this host's stages
 *   changed    {NAME: [option]}, also for one that keeps its processes
 *   renamed    {NEW: OLD}
 *   alert      whether that has changed
 *   warnings   texts */
json_t *delta_plan(const json_t *before, const json_t *after);

/* Appends a line for each stage, or each that is not as it was. */
void delta_format(const json_t *plan, bool every_stage, struct buf *out);

#endif
