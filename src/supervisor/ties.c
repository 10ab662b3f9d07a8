#include "supervisor/ties.h"

#include "base/spec.h"

static json_t *after_of(const json_t *spec)
{
    return json_object_get(json_object_get(spec, "options"), "after");
}

json_t *ties_before(const json_t *spec)
{
    json_t *names = json_array();
    size_t i = 0;
    const json_t *input = NULL;
    json_array_foreach(json_object_get(spec, "inputs"), i, input) {
        if (spec_string(input, "upstream"))
            json_array_append(names, json_object_get(input, "upstream"));
    }
    json_array_extend(names, after_of(spec));
    return names;
}

/* A checked topology has no cycle, so this goes no deeper than it has stages. */
static void add_all_before(const json_t *stages, const json_t *spec, json_t *found)
{
    json_t *names = ties_before(spec);
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (json_object_get(found, name))
            continue;
        add_all_before(stages, json_object_get(stages, name), found);
        json_object_set(found, name, json_object_get(stages, name));
    }
    json_decref(names);
}

static json_t *entry_of(json_t *all, const char *name)
{
    if (!json_object_get(all, name))
        json_object_set_new(all, name, json_object());
    return json_object_get(all, name);
}

json_t *ties_find(const json_t *stages)
{
    json_t *all = json_object();
    const char *name = NULL;
    json_t *spec = NULL;
    json_object_foreach((json_t *)stages, name, spec) {
        if (!after_of(spec))
            continue;
        json_t *awaited = json_object();
        add_all_before(stages, spec, awaited);
        json_object_set_new(entry_of(all, name), "awaited", awaited);
        const char *other = NULL;
        json_t *value = NULL;
        json_object_foreach(awaited, other, value)
            json_object_set_new(entry_of(all, other), "is_awaited", json_true());
    }
    return all;
}
