#include "operators/sql/inputs.h"

#include "base/field.h"
#include "base/jscan.h"
#include "base/jwalk.h"
#include "base/spec.h"
#include "operators/sql/timeline.h"
#include "topics/inspect.h"

enum {
    LAST_RECORDS = 1000
};

const char **inputs_names(const json_t *options)
{
    const json_t *from = json_object_get(options, "from");
    const char **names = mem_zeroed(json_array_size(from) + 1, sizeof *names);
    for (size_t i = 0; i < json_array_size(from); i++)
        names[i] = json_string_value(json_array_get(from, i));
    return names;
}

size_t inputs_index(const json_t *spec, const char *name)
{
    const char *dot = strchr(name, '.');
    size_t i = 0;
    const json_t *input = NULL;
    json_array_foreach(json_object_get(spec, "inputs"), i, input) {
        if (spec_is(input, "from", name) ||
            (dot && spec_is(json_object_get(input, "streams"), dot + 1, name)))
            return i;
    }
    return 0;
}

struct search {
    const char *path;
    int64_t latest;
};

static bool note_time(void *context, const struct record *record)
{
    struct search *s = context;
    struct error unused;
    int64_t time = record->time;
    if (!s->path || (jscan_valid(record->value) &&
                     timeline_read(field_find(jwalk_trim(record->value), slice_of(s->path)),
                                   s->path, &time, &unused)))
        s->latest = MAX(s->latest, time);
    return true;
}

bool inputs_latest(struct host *h, const char *name, const char *path, int64_t *time,
                   struct error *err)
{
    const struct stage_plan *plan = host_plan(h);
    struct search s = {path, FAR_PAST};
    struct inspector *in = inspect_open(plan->storage);
    bool ok = inspect_records(in, &plan->inputs[inputs_index(host_spec(h), name)],
                              (struct inspect_range){.last = LAST_RECORDS}, note_time, &s, err);
    inspect_close(in);
    *time = s.latest;
    return ok;
}
