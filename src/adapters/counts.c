#include "adapters/counts.h"

#include "base/clock.h"
#include "base/spec.h"
#include "base/text.h"

#include <stdlib.h>

static const char *const names[COUNTERS] = {"in",       "out",        "dropped", "dead",
                                            "restarts", "letters",    "hits",    "misses",
                                            "progress", "unfinished", "after"};

void counts_add(struct counts *sum, const struct counts *more)
{
    for (int i = 0; i < COUNTERS; i++)
        sum->of[i] += more->of[i];
    sum->last_success = MAX(sum->last_success, more->last_success);
    if (!sum->last_error && more->last_error)
        sum->last_error = mem_string(more->last_error);
}

void counts_add_json(struct counts *sum, const json_t *more)
{
    struct counts read = {.last_success = spec_int(more, "last_success"),
                          .last_error = (char *)spec_string(more, "last_error")};
    for (int i = 0; i < COUNTERS; i++)
        read.of[i] = spec_int(more, names[i]);
    counts_add(sum, &read);
}

void counts_add_stored(struct counts *sum, struct slice stored)
{
    json_t *object = stored.data ? json_loadb(stored.data, stored.size, 0, NULL) : NULL;
    counts_add_json(sum, object);
    json_decref(object);
}

json_t *counts_json(const struct counts *c)
{
    json_t *object = json_object();
    for (int i = 0; i < COUNTERS; i++)
        if (i < COUNT_HITS || c->of[i] != 0)
            json_object_set_new(object, names[i], json_integer(c->of[i]));
    json_object_set_new(object, "last_success", json_integer(c->last_success));
    json_object_set_new(object, "last_error",
                        text_json(c->last_error ? slice_of(c->last_error) : SLICE_NONE));
    return object;
}

void counts_note_progress(struct counts *c)
{
    c->of[COUNT_PROGRESS] = MAX(c->of[COUNT_PROGRESS] + 1, clock_wall());
}

void counts_free(struct counts *c)
{
    free(c->last_error);
    *c = (struct counts){0};
}

static bool visit(void *context, struct slice key, struct slice value)
{
    if (slice_equal(key, COUNTS_KEY))
        counts_add_stored(context, value);
    return true;
}

bool counts_inspect(struct counts *sum, struct inspector *in, const char *stage, struct error *err)
{
    return inspect_state(in, stage, SPACE_STAGE, visit, sum, err);
}
