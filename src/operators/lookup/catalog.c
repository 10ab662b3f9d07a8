#include "operators/lookup/catalog.h"

#include "base/spec.h"

#include <stdlib.h>

#define CATALOG_KEY SLICE_LITERAL("catalog")

static bool read_stored(struct host *h, json_t **catalog)
{
    struct slice stored = SLICE_NONE;
    bool ok = host_get(h, NULL, SPACE_OPERATOR, CATALOG_KEY, &stored);
    *catalog = stored.data ? json_loadb(stored.data, stored.size, 0, NULL) : NULL;
    return ok;
}

bool catalog_load(struct host *h, struct cache *c)
{
    json_t *catalog = NULL;
    bool ok = read_stored(h, &catalog);
    const json_t *list = json_object_get(catalog, "fragments");
    for (size_t i = 0; json_array_size(list) == c->count && i < c->count; i++) {
        const json_t *entry = json_array_get(list, i);
        struct fragment *f = &c->fragments[i];
        f->reads = spec_int(entry, "reads");
        f->writes = spec_int(entry, "writes");
        f->count = (size_t)spec_int(entry, "rows");
        f->bytes = (size_t)spec_int(entry, "bytes");
    }
    json_decref(catalog);
    return ok;
}

static json_t *describe(const struct cache *c, const struct dimension *d, const struct updates *j,
                        size_t i)
{
    const struct fragment *f = &c->fragments[i];
    int64_t first = 0;
    int64_t last = 0;
    bool has_first = dimension_first(d, i, &first);
    bool has_last = dimension_last(d, i, &last);
    return json_pack("{sI so so ss sb sI sI sI sI sI}", "number", (json_int_t)i, "from",
                     has_first ? json_integer(first) : json_null(), "to",
                     has_last ? json_integer(last) : json_null(), "place",
                     f->is_moved ? "move" : "copy", "cached", f->is_cached, "rows",
                     (json_int_t)(f->is_cached ? f->rows.map.count : f->count), "bytes",
                     (json_int_t)(f->is_cached ? f->rows.bytes : f->bytes), "reads",
                     (json_int_t)f->reads, "writes", (json_int_t)f->writes, "unflushed",
                     (json_int_t)updates_unflushed(j, i));
}

static json_t *amend_stored(struct host *h, const struct updates *j)
{
    json_t *catalog = NULL;
    if (!read_stored(h, &catalog))
        return NULL;
    const json_t *list = json_object_get(catalog, "fragments");
    for (size_t i = 0; i < json_array_size(list); i++)
        json_object_set_new(
            json_array_get(list, i), "unflushed",
            json_integer(i < j->fragment_count ? (json_int_t)updates_unflushed(j, i) : 0));
    return catalog;
}

void catalog_store(struct host *h, struct cache *c, const struct dimension *d,
                   const struct updates *j)
{
    if (!c->has_changed)
        return;
    c->has_changed = false;
    json_t *catalog =
        d ? json_pack("{si ss s[]}", "format", 1, "by", d->by_range ? "range" : "hash", "fragments")
          : amend_stored(h, j);
    for (size_t i = 0; d && i < c->count; i++)
        json_array_append_new(json_object_get(catalog, "fragments"), describe(c, d, j, i));
    char *text = catalog ? json_dumps(catalog, JSON_COMPACT) : NULL;
    if (text)
        host_put(h, NULL, SPACE_OPERATOR, CATALOG_KEY, slice_of(text));
    free(text);
    json_decref(catalog);
}
