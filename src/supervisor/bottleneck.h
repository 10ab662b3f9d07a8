/* Which stage holds a topology up, why, and what would help. */
#ifndef ETL_SUPERVISOR_BOTTLENECK_H
#define ETL_SUPERVISOR_BOTTLENECK_H

#include <jansson.h>

/* `stages` are specs, `rows` the stages of report.h, and `cores` those of this host. Gives that
 * document's `bottleneck`. It looks at nothing else, so it can be tested without a load. */
json_t *bottleneck_find(const json_t *stages, const json_t *rows, int cores);

#endif
