/* Who uses a stage, and so may notice a change to it. */
#include "flow/topology_in/amend.h"

static bool lists(const json_t *list, const char *name)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_is_string(json_array_get(list, i)) &&
            strcmp(json_string_value(json_array_get(list, i)), name) == 0)
            return true;
    return false;
}

const char **users_of_stage(const struct blueprint *p, const char *option, const char *name,
                            size_t *count)
{
    const char *user = NULL, **users = NULL;
    json_t *spec = NULL;
    *count = 0;
    json_object_foreach(p->topology.stages, user, spec) {
        const json_t *list = json_object_get(json_object_get(spec, "options"), option);
        if (json_is_null(list) || lists(list, name))
            *APPEND(p->b, users, *count) = user;
    }
    return users;
}

bool users_have_tests(const struct blueprint *p, const struct station *s)
{
    return node_find(node_get(p->document.root, "tests"), s->name) != NULL;
}

const char *users_witness(const struct blueprint *p, const struct station *s)
{
    size_t count = 0;
    users_of_stage(p, "after", s->name, &count);
    return count > 0                              ? "a source runs after it"
           : json_object_get(s->options, "topic") ? "others may read its 'topic'"
                                                  : NULL;
}

const char *users_bar_source(const struct blueprint *p, const struct station *s)
{
    size_t readers = 0;
    users_of_stage(p, "from", s->name, &readers);
    const json_t *deletes = json_object_get(s->options, "deletes");
    return readers > 1 ? "other stages read it too"
           : deletes && !json_is_false(deletes)
               ? "with 'deletes', a row that is left out is deleted"
           : users_have_tests(p, s) ? "it has tests"
                                    : users_witness(p, s);
}
