#include "base/spec.h"
#include "cli/query.h"
#include "operators/sql/inputs.h"

#include <stdlib.h>

json_t *tenants_of(const json_t *spec)
{
    json_t *tenants = json_object();
    const json_t *own = json_object_get(json_object_get(spec, "options"), "sql");
    const char *stage = spec_string(spec, "name");
    const char *name = NULL;
    json_t *item = json_object_get(own, "query");
    if (item)
        json_object_set_new(tenants, stage, json_pack("{sO}", "sql", item));
    json_object_foreach(json_object_get(own, "queries"), name, item) {
        char *full = mem_format("%s.%s", stage, name);
        json_object_set_new(tenants, full, json_pack("{sO}", "sql", item));
        free(full);
    }
    json_object_foreach(json_object_get(json_object_get(spec, "adhoc"), "queries"), name, item)
        json_object_set(tenants, spec_string(item, "name"), item);
    return tenants;
}

bool tenants_are_idle(const struct site *site, const json_t *spec)
{
    const json_t *here = json_object_get(site->running, "here");
    const char *id = spec_string(spec, "id");
    return here && id && !site->storage.kafka && !topology_is_made(id) &&
           !json_object_get(here, id);
}

struct query *tenants_parse(const json_t *spec, const json_t *tenant)
{
    const char *text = spec_string(tenant, "sql");
    const char **names = spec ? inputs_names(json_object_get(spec, "options")) : NULL;
    struct sql_error unused;
    struct query *q = text ? query_parse(text, names, &unused) : NULL;
    free(names);
    return q;
}

char *tenants_signature(const struct query *q)
{
    struct buf text = {0};
    query_add_signature(&text, q);
    char *signature = mem_string(buf_string(&text));
    buf_free(&text);
    return signature;
}
