/* Sorts entries by the bytes of their keys, and equal ones by their arrival. What does not fit in
 * memory is merged from sorted runs. */
#ifndef ETL_SQL_RUN_SORTER_H
#define ETL_SQL_RUN_SORTER_H

#include "sql/run/spool.h"

struct sorter_item {
    uint64_t prefix[2]; /* the key's first bytes, as big-endian numbers */
    size_t at;          /* in `entries` */
};

/* Zeroed, it is empty. */
struct sorter {
    size_t wanted; /* if not 0, entries after so many may be left out */
    struct buf entries, items;
    struct buf bar; /* an entry that is known not to be wanted */
    size_t held;
    struct spool sorted; /* runs; after sorter_finish(), the result */
    struct buf ends;     /* of the runs */
};

MUST_CHECK bool sorter_add(struct sorter *s, struct store *store, struct slice key, struct layout l,
                           const struct value *row);
MUST_CHECK bool sorter_finish(struct sorter *s, struct store *store);
void sorter_reset(struct sorter *s, struct store *store, size_t keep);

#endif
