/* What records that are replayed will meet on their way. */
#ifndef ETL_CLI_AFTERMATH_H
#define ETL_CLI_AFTERMATH_H

#include <jansson.h>
#include <stdbool.h>

/* A new array of {stage, effect, advice}, in the file's order, for the stage that is replayed and
 * those downstream of it. The advice reads on from the stage's name, and differs once the replay
 * `is_made`. */
json_t *aftermath_find(const json_t *stages, const char *replayed, bool is_made);

#endif
