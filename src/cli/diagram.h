/* A topology's graph in text: a row for each stage and named output, below all that it reads, and
 * a line that runs down from each to its readers. */
#ifndef ETL_CLI_DIAGRAM_H
#define ETL_CLI_DIAGRAM_H

#include "base/canvas.h"

#include <jansson.h>

/* `stages` has, by name, {role, kind, workers, from: [{stage, output}], outputs: [NAME]}, and no
 * cycle. */
void diagram_draw(struct canvas *c, const json_t *stages);

#endif
