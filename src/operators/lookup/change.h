/* What an update does to a row, as far as that can be told without the server. Where it cannot, as
 * for an unusual type, a constraint or a default, nothing is guessed. */
#ifndef ETL_OPERATORS_LOOKUP_CHANGE_H
#define ETL_OPERATORS_LOOKUP_CHANGE_H

#include "operators/lookup/keys.h"
#include "operators/lookup/rows.h"

/* Zeroed, it is ready. */
struct change {
    struct slice *given; /* for each attribute: a field of the record, or absent */
    struct value *values;
    uint64_t shape;  /* the same for updates with the same fields */
    bool is_certain; /* an existing row will take it, and then have `values` */
    struct buf row;
    struct scratch scratch;
};

/* `record` is a valid, trimmed object. */
void change_read(struct change *c, const struct dimension *d, struct slice record);
/* `known` is what `rows` has of the key; NULL counts as absent. */
void change_apply(struct change *c, const struct dimension *d, struct rows *rows, struct slice key,
                  const struct known *known);
void change_free(struct change *c);

#endif
