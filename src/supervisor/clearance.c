#include "supervisor/clearance.h"

#include "adapters/plan.h"
#include "base/spec.h"
#include "config/topology.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

static void begin(struct clearance *c, enum erase_reach reach)
{
    c->erasure = (struct erasure){c->storage, reach, json_object(), json_object(), {0}};
    c->unread = json_array();
    c->emptied = json_array();
    c->left = json_array();
}

void clearance_free(struct clearance *c)
{
    json_decref(c->erasure.stages);
    json_decref(c->erasure.topics);
    free(c->erasure.cuts.list);
    for (size_t i = 0; i < c->output_count; i++)
        free(c->outputs[i]);
    free(c->outputs);
    json_decref(c->unread);
    json_decref(c->emptied);
    json_decref(c->left);
}

static bool cut_whole(struct clearance *c, const json_t *output, struct error *err)
{
    struct topic *topic = mem_zeroed(1, sizeof *topic);
    *topic = plan_topic(output);
    c->outputs = mem_resize(c->outputs, c->output_count + 1, sizeof(struct topic *));
    c->outputs[c->output_count++] = topic;
    struct spans *cuts = &c->erasure.cuts;
    size_t before = cuts->count;
    bool ok = inspect_extent(c->inspector, topic, cuts, err);
    for (size_t i = before; i < cuts->count; i++)
        cuts->list[i].next = INSPECT_ALL;
    return ok;
}

static bool is_dead(const struct topic *topic)
{
    return strcmp(topic->output, TOPIC_DEAD) == 0;
}

/* Lowers the cuts of one output to a reader's positions, and gives what that keeps in `kept`. */
static void lower_cuts(struct spans *cuts, const struct topic *input, const struct spans *positions,
                       struct spans *kept)
{
    for (const struct span *at = positions->list; at < positions->list + positions->count; at++) {
        if (at->topic != input || !at->begun || at->next >= at->end)
            continue;
        kept->list[kept->count++] = *at;
        for (struct span *cut = cuts->list; cut < cuts->list + cuts->count; cut++)
            if (cut->partition == at->partition && strcmp(cut->topic->output, input->output) == 0)
                cut->next = MIN(cut->next, MAX(at->next, cut->first));
    }
}

static bool spare_input(struct clearance *c, const json_t *reader, const json_t *input,
                        const struct topic *topic, const struct spans *positions, struct error *err)
{
    struct spans kept = {mem_zeroed(positions->count, sizeof *kept.list), 0};
    lower_cuts(&c->erasure.cuts, topic, positions, &kept);
    struct amount unread;
    bool ok = inspect_count(c->inspector, &kept, &unread, err);
    free(kept.list);
    if (!ok || unread.records == 0)
        return ok;
    const char *name = spec_string(reader, "name");
    /* They would count as open again, and new letters would get their numbers. */
    if (is_dead(topic))
        return error_set(err,
                         "%s has yet to read %" PRId64 " of the dead letters of %s; let it run, or "
                         "reset it first",
                         name, unread.records, spec_string(input, "upstream"));
    json_array_append_new(c->unread,
                          json_pack("{ss ss sI}", "output", spec_string(input, "from"), "reader",
                                    name, "records", (json_int_t)unread.records));
    return true;
}

static bool spare_unread(struct clearance *c, const char *writer, const json_t *reader,
                         struct error *err)
{
    struct stage_plan plan = plan_stage(c->storage, reader);
    struct spans positions = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < plan.input_count; i++) {
        const json_t *input = json_array_get(json_object_get(reader, "inputs"), i);
        ok = !spec_is(input, "upstream", writer) ||
             ((positions.count > 0 || inspect_positions(c->inspector, &plan, &positions, err)) &&
              spare_input(c, reader, input, &plan.inputs[i], &positions, err));
    }
    free(positions.list);
    plan_free(&plan);
    return ok;
}

static bool count_cut(struct clearance *c, struct error *err)
{
    const struct spans *cuts = &c->erasure.cuts;
    struct spans gone = {mem_zeroed(cuts->count, sizeof *gone.list), 0};
    for (size_t i = 0; i < cuts->count; i++) {
        struct span span = cuts->list[i];
        span.end = MIN(span.end, span.next);
        span.next = span.first;
        if (!is_dead(span.topic))
            gone.list[gone.count++] = span;
    }
    bool ok = inspect_count(c->inspector, &gone, &c->records, err);
    free(gone.list);
    return ok;
}

bool clearance_of_stage(struct clearance *c, const json_t *spec, struct error *err)
{
    begin(c, ERASE_CONTENT);
    json_object_set_new(c->erasure.stages, spec_string(spec, "id"), json_null());
    const json_t *outputs = json_object_get(spec, "outputs");
    for (size_t i = 0; i < json_array_size(outputs); i++)
        if (!cut_whole(c, json_array_get(outputs, i), err))
            return false;
    const char *name = NULL;
    json_t *reader = NULL;
    json_object_foreach((json_t *)c->specs, name, reader) {
        if (!spare_unread(c, spec_string(spec, "name"), reader, err))
            return false;
    }
    return count_cut(c, err);
}

static bool has_id(const json_t *specs, const char *id)
{
    const char *name = NULL;
    json_t *spec = NULL;
    json_object_foreach((json_t *)specs, name, spec) {
        if (spec_is(spec, "id", id))
            return true;
    }
    return false;
}

/* Lists the stored stages, and the topics with the topology's name that it does not use. */
static bool list_stored(const struct clearance *c, json_t *stages, json_t *unused,
                        struct error *err)
{
    if (!erase_list_stored(c->storage, stages, unused, err))
        return false;
    const char *name = NULL;
    json_t *spec = NULL;
    json_object_foreach((json_t *)c->specs, name, spec) {
        size_t i = 0;
        json_t *item = NULL;
        json_array_foreach(json_object_get(spec, "outputs"), i, item)
            json_object_del(unused, spec_string(item, "name"));
        json_array_foreach(json_object_get(spec, "inputs"), i, item)
            json_object_del(unused, spec_string(json_object_get(item, "topic"), "name"));
    }
    return true;
}

/* Whether the stage has read the topic, which makes it someone else's. */
static bool was_consumed(struct clearance *c, const char *id, const char *name, bool *consumed,
                         struct error *err)
{
    struct topic topic = {.stage = name, .output = TOPIC_MAIN, .name = name, .foreign = true};
    struct stage_plan plan = {.storage = c->storage, .id = id, .inputs = &topic, .input_count = 1};
    struct spans positions = {0};
    bool ok = inspect_positions(c->inspector, &plan, &positions, err);
    *consumed = positions.count > 0 && positions.list[0].begun;
    free(positions.list);
    return ok;
}

/* With no spec, only its main output, dead letters and ad-hoc results are known by their names. */
static bool sort_unused(struct clearance *c, const char *id, json_t *unused, struct error *err)
{
    char *stem = mem_format("%s.%s", c->storage->topology, id);
    bool is_stray = !has_id(c->specs, id);
    bool ok = true;
    const char *name = NULL;
    json_t *nothing = NULL;
    json_object_foreach(unused, name, nothing) {
        if (!ok || !slice_starts_with(slice_of(name), slice_of(stem)))
            continue;
        const char *rest = name + strlen(stem);
        bool is_known = is_stray && (!*rest || strcmp(rest, "." TOPIC_DEAD) == 0 ||
                                     strcmp(rest, "." TOPOLOGY_QUERIES) == 0);
        bool consumed = false;
        ok = !is_known || was_consumed(c, id, name, &consumed, err);
        if (is_known && !consumed)
            json_object_set_new(c->erasure.topics, name, json_null());
        else if (!*rest || *rest == '.')
            json_array_append_new(c->left, json_string(name));
    }
    free(stem);
    return ok;
}

bool clearance_of_stray(struct clearance *c, const char *id, struct error *err)
{
    begin(c, ERASE_STAGE);
    json_t *stored = json_object();
    json_t *unused = json_object();
    bool ok = list_stored(c, stored, unused, err);
    if (ok && (!json_object_get(stored, id) || has_id(c->specs, id))) {
        ok = error_set(err, "no stray stage has the id %s", id);
        err->code = ENOENT;
    }
    json_object_set_new(c->erasure.stages, id, json_null());
    ok = ok && sort_unused(c, id, unused, err);
    json_decref(unused);
    json_decref(stored);
    return ok;
}

static bool clear_outputs(struct clearance *c, const json_t *spec, struct error *err)
{
    bool is_chosen = json_object_get(json_object_get(spec, "options"), "topic");
    size_t i = 0;
    json_t *output = NULL;
    json_array_foreach(json_object_get(spec, "outputs"), i, output) {
        if (!is_chosen || spec_is(output, "output", TOPIC_DEAD) ||
            spec_is(output, "output", TOPOLOGY_QUERIES)) {
            json_object_set_new(c->erasure.topics, spec_string(output, "name"), json_null());
            continue;
        }
        size_t before = c->erasure.cuts.count;
        if (!cut_whole(c, output, err))
            return false;
        if (c->erasure.cuts.count > before)
            json_array_append(c->emptied, json_object_get(output, "name"));
    }
    return true;
}

bool clearance_of_topology(struct clearance *c, struct error *err)
{
    begin(c, ERASE_TOPOLOGY);
    json_t *unused = json_object();
    const char *name = NULL;
    json_t *spec = NULL;
    bool ok = true;
    json_object_foreach((json_t *)c->specs, name, spec) {
        json_object_set_new(c->erasure.stages, spec_string(spec, "id"), json_null());
        ok = ok && (!c->storage->kafka || clear_outputs(c, spec, err));
    }
    ok = ok && list_stored(c, c->erasure.stages, unused, err);
    json_object_foreach(c->erasure.stages, name, spec)
        ok = ok && sort_unused(c, name, unused, err);
    json_decref(unused);
    return ok;
}
