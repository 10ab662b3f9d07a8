#include "operators/lookup/rows.h"

#include <stdlib.h>

void rows_set(struct rows *r, struct slice key, enum presence presence, struct slice json)
{
    size_t count = r->map.count;
    struct known *row = map_add(&r->map, key, sizeof *row);
    r->bytes += (r->map.count - count) * (key.size + ROW_OVERHEAD) + json.size - row->size;
    if (json.size != row->size)
        row->json = mem_resize(row->json, json.size + 1, 1);
    if (json.size > 0)
        memcpy(row->json, json.data, json.size);
    row->size = (uint32_t)json.size;
    r->uncertain += (size_t)((presence == ROW_UNCERTAIN) - (row->presence == ROW_UNCERTAIN));
    row->presence = presence;
}

void rows_clear(struct rows *r)
{
    struct slice key;
    struct known *row = NULL;
    for (size_t cursor = 0; (row = map_next(&r->map, &cursor, &key));)
        free(row->json);
    map_free(&r->map);
    *r = (struct rows){0};
}
