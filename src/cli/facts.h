/* All that the status document says of one stage, in words. */
#ifndef ETL_CLI_FACTS_H
#define ETL_CLI_FACTS_H

#include "base/canvas.h"

#include <jansson.h>

enum {
    FACTS_LABEL_WIDTH = 14
};

/* Texts by their labels, in order, for the caller to release. What is not known is left out. */
json_t *facts_of_stage(const json_t *report, const char *name);

/* Appends "processor, run, 4 workers", of a stage that has `role`, `kind` and `workers`. */
void facts_add_kind(struct buf *out, const json_t *stage);
/* Appends "a, b.dead", of a stage that has `from`. */
void facts_add_inputs(struct buf *out, const json_t *stage);
void facts_add_awaited(struct buf *out, const json_t *stage);

#endif
