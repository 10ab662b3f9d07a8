#include "operators/operator.h"

#include "base/spec.h"

struct needs needs_single(const json_t *spec)
{
    (void)spec;
    return (struct needs){.scope = SCOPE_SINGLE};
}

struct needs needs_pinned(const json_t *spec)
{
    (void)spec;
    return (struct needs){.scope = SCOPE_SINGLE, .pinned = true};
}

enum scope scope_by_key(const json_t *spec)
{
    size_t i = 0;
    const json_t *input = NULL;
    json_array_foreach(json_object_get(spec, "inputs"), i, input) {
        if (!spec_bool(input, "keyed"))
            return SCOPE_SINGLE;
    }
    return SCOPE_KEYED;
}
