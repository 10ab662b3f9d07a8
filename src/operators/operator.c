#include "operators/operator.h"

#include "base/spec.h"

bool round_renew(struct host *h, struct round *round, size_t most)
{
    round_clear(round);
    host_fill(h, round, most);
    return round->count > 0;
}

void refuse_holding(struct draft *d)
{
    if (!spec_is(d->options, "on_error", "retry") && !spec_is(d->options, "on_error", "stop"))
        return;
    draft_refuse(d, "on_error",
                 "of this kind of stage is dead_letter or drop; for a warning, set 'alert'");
    json_object_set_new(d->options, "on_error", json_string("dead_letter"));
}

struct needs needs_nothing(const json_t *spec)
{
    (void)spec;
    return (struct needs){.scope = SCOPE_ANY};
}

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
