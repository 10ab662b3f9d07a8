/* Rows that are yet to be produced. Whoever stores rows takes a source, and so needs no state
 * between calls. */
#ifndef ETL_FLOW_RUN_SOURCE_H
#define ETL_FLOW_RUN_SOURCE_H

#include "flow/files/style.h"

struct row_source {
    bool (*pour)(const struct row_source *s, row_taker *take, void *context, struct error *err);
    const struct dataset *shape; /* its fields are those of the rows */
    void *from;
    const char *text;
};

static inline bool source_pour(struct row_source s, row_taker *take, void *context,
                               struct error *err)
{
    return s.pour(&s, take, context, err);
}

/* The rows that a dataset lists. Any but a DATASET_ROWS lists none. */
struct row_source source_listed(const struct dataset *d);
/* The rows of `inner`, with each value made to fit its field in `shape`. */
struct row_source source_fitted(struct row_source *inner, const struct dataset *shape);

#endif
