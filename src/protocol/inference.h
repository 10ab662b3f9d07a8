/* Makes a JSON Schema that some records all satisfy. Every field may be null or missing. A field
 * that is always null is left out, as any type given to it could contradict other records. */
#ifndef ETL_PROTOCOL_INFERENCE_H
#define ETL_PROTOCOL_INFERENCE_H

#include "base/buf.h"

struct shape;

/* Zeroed, it has seen no record. */
struct inference {
    struct shape *root;
    size_t shape_count;
    struct buf scratch;
};

/* `object` is as jwalk.h takes it. Past 10,000 fields, or 16 levels, no more are described. */
void inference_add(struct inference *in, struct slice object);
/* Appends the schema, once there has been a record. */
void inference_write(const struct inference *in, struct buf *out);
void inference_free(struct inference *in);

#endif
