#include "adapters/lookout.h"

#include "adapters/counts.h"
#include "adapters/plan.h"
#include "base/clock.h"
#include "base/spec.h"

#include <stdlib.h>
#include <xxhash.h>

enum {
    /* Any reader of JSON keeps such a number exact. */
    MARK_BITS = 52
};

#define IN_A_RUN "has not finished its run"

static const json_t *option_of(const json_t *spec, const char *name)
{
    return json_object_get(json_object_get(spec, "options"), name);
}

static void add_summary(void *context, struct slice summary)
{
    counts_add_stored(context, summary);
}

/* Puts the stage's counts in `all`, under its name. */
static bool read_counts(const struct lookout *l, const json_t *spec, json_t *all, struct error *err)
{
    struct stage_plan plan = plan_stage(l->storage, spec);
    struct counts counts = {0};
    bool ok = inspect_census(l->inspector, &plan,
                             &(struct census){.on_summary = add_summary, .context = &counts}, err);
    json_object_set_new(all, spec_string(spec, "name"), counts_json(&counts));
    counts_free(&counts);
    plan_free(&plan);
    return ok;
}

/* It depends neither on the names of the stages nor on their order. */
static int64_t mark_of(const struct lookout *l, const json_t *source, const json_t *all)
{
    uint64_t sum = 0;
    size_t i = 0;
    const json_t *item = NULL;
    json_array_foreach(option_of(source, "after"), i, item) {
        const char *name = json_string_value(item);
        struct slice id = spec_slice(json_object_get(l->awaited, name), "id");
        int64_t progress = spec_int(json_object_get(all, name), "progress");
        sum += XXH3_64bits_withSeed(id.data, id.size, (uint64_t)progress);
    }
    return (int64_t)(sum >> (64 - MARK_BITS)) + 1;
}

static bool find_record(const struct lookout *l, const struct stage_plan *plan, bool *found,
                        struct error *err)
{
    struct spans spans = {0};
    bool ok = inspect_positions(l->inspector, plan, &spans, err) &&
              inspect_seek(l->inspector, &spans, 0, err);
    *found = false;
    for (size_t i = 0; ok && i < spans.count; i++)
        *found |= spans.list[i].time != CLOCK_NEVER;
    free(spans.list);
    return ok;
}

/* Under `run`, `consume` has read all that it is to. And on Kafka, the lag of a stage that has
 * ended may be only the markers of transactions. */
static bool find_backlog(const struct lookout *l, const json_t *spec, bool *found,
                         struct error *err)
{
    struct stage_plan plan = plan_stage(l->storage, spec);
    int64_t lag = 0;
    bool ok =
        (l->once && spec_is(spec, "role", "source")) || inspect_lag(l->inspector, &plan, &lag, err);
    *found = lag > 0;
    if (ok && *found && l->once && l->storage->kafka)
        ok = find_record(l, &plan, found, err);
    plan_free(&plan);
    return ok;
}

static bool has_runs(const json_t *spec)
{
    return spec_is(spec, "role", "source") && !spec_is(spec, "kind", "consume") &&
           !spec_is(spec, "kind", "listen");
}

/* What keeps a source from counting as idle; or NULL. */
static const char *judge_source(const struct lookout *l, const json_t *spec, const json_t *all)
{
    const json_t *counts = json_object_get(all, spec_string(spec, "name"));
    if (spec_int(counts, "unfinished"))
        return IN_A_RUN;
    if (option_of(spec, "after"))
        return spec_int(counts, "after") == mark_of(l, spec, all) ? NULL : "is due to run";
    return spec_int(counts, "last_success") || option_of(spec, "cron") ? NULL : "has yet to run";
}

static void blame(struct sighting *seen, const char *name, const char *why)
{
    if (why)
        seen->obstacle = mem_format("%s, which %s", name, why);
}

/* Goes downstream, so a stage with nothing to read has had all that those before it gave. */
static bool walk(const struct lookout *l, json_t *all, struct sighting *seen, struct error *err)
{
    const char *name = NULL;
    json_t *spec = NULL;
    json_object_foreach((json_t *)l->awaited, name, spec) {
        bool is_behind = false;
        if (!find_backlog(l, spec, &is_behind, err) || !read_counts(l, spec, all, err))
            return false;
        blame(seen, name,
              is_behind        ? "has records to read"
              : has_runs(spec) ? judge_source(l, spec, all)
                               : NULL);
        if (seen->obstacle)
            break;
    }
    return true;
}

/* A source may have begun a run behind the walk's back, and the mark would cover a part of it. */
static bool confirm(const struct lookout *l, const json_t *before, struct sighting *seen,
                    struct error *err)
{
    json_t *all = json_object();
    bool ok = true;
    const char *name = NULL;
    json_t *spec = NULL;
    json_object_foreach((json_t *)l->awaited, name, spec) {
        ok = read_counts(l, spec, all, err);
        const json_t *counts = json_object_get(all, name);
        if (spec_int(counts, "progress") != spec_int(json_object_get(before, name), "progress"))
            blame(seen, name, "is at work");
        else if (has_runs(spec) && spec_int(counts, "unfinished"))
            blame(seen, name, IN_A_RUN);
        if (!ok || seen->obstacle)
            break;
    }
    json_decref(all);
    return ok;
}

bool lookout_take(const struct lookout *l, struct sighting *seen, struct error *err)
{
    json_t *all = json_object();
    const json_t *names = option_of(l->spec, "after");
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        ok = read_counts(l, json_object_get(l->awaited, name), all, err);
    }
    *seen = (struct sighting){.mark = mark_of(l, l->spec, all)};
    if (ok && seen->mark != l->known) {
        ok = walk(l, all, seen, err) && (seen->obstacle || confirm(l, all, seen, err));
        seen->mark = mark_of(l, l->spec, all);
    }
    json_decref(all);
    return ok || error_wrap(err, "cannot tell how far the stages of 'after' are");
}
