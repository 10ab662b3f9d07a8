/* What is costly to make and is wanted again for the next row. It is kept in a calling's
 * `patterns`, which holds only so many things. */
#ifndef ETL_SQL_FUNCTIONS_CACHE_H
#define ETL_SQL_FUNCTIONS_CACHE_H

#include "sql/function.h"

struct cache_key {
    void (*release)(void *thing); /* which also tells the kinds of things apart */
    struct slice text;
    uint32_t options;
};

/* NULL if it is not there. A thing is good until the next is kept. */
void *cache_find(const struct calling *c, struct cache_key key);
void cache_keep(struct calling *c, struct cache_key key, void *thing);

#endif
