/* Rows of the table by their keys, each as a JSON object of the chosen columns. Zeroed, there are
 * none. */
#ifndef ETL_OPERATORS_LOOKUP_ROWS_H
#define ETL_OPERATORS_LOOKUP_ROWS_H

#include "base/map.h"

enum {
    ROW_OVERHEAD = 112 /* about what the map and malloc() add to each */
};

enum presence {
    ROW_ABSENT,
    ROW_PRESENT,
    ROW_SEVERAL,
    ROW_UNCERTAIN, /* it has had an update whose outcome only the server knows */
};

struct known {
    char *json;
    uint32_t size;
    enum presence presence;
};

struct rows {
    struct map map;
    size_t bytes;
    size_t uncertain; /* how many are */
};

static inline struct known *rows_find(const struct rows *r, struct slice key)
{
    return map_find(&r->map, key);
}

/* Copies `json`, which is absent unless the row is present. */
void rows_set(struct rows *r, struct slice key, enum presence presence, struct slice json);
void rows_clear(struct rows *r);

#endif
