/* From the fields of a record to a key as dimension.h has them. */
#ifndef ETL_OPERATORS_LOOKUP_KEYS_H
#define ETL_OPERATORS_LOOKUP_KEYS_H

#include "operators/lookup/dimension.h"

/* Zeroed, it is ready. */
struct scratch {
    struct arena arena;
    struct buf text;
};

void scratch_free(struct scratch *s);

/* `fields` has the JSON for each column of the key, or absent. Appends the key; or gives the first
 * column for which no row can have that value. */
const struct attribute *key_add(struct buf *key, const struct dimension *d,
                                const struct slice *fields, struct scratch *s);

/* What a column's type is to read of a JSON value. False if no type can. */
bool key_text(struct slice json, struct scratch *s, struct slice *text);

#endif
