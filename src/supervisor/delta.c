#include "supervisor/delta.h"

#include "adapters/kinds.h"
#include "base/spec.h"
#include "config/topology.h"

/* The one option of a stage that its adapter does not use. */
#define OURS "stale_after"

struct comparison {
    json_t *plan;
    bool on_kafka, reconnects;
};

static const json_t *at(const json_t *object, const char *first, const char *second)
{
    return json_object_get(json_object_get(object, first), second);
}

static bool differ(const json_t *a, const json_t *b, const char *key)
{
    const json_t *old = json_object_get(a, key);
    const json_t *new = json_object_get(b, key);
    return (old || new) && !json_equal(old, new);
}

static bool has(const json_t *options, const char *name)
{
    for (size_t i = 0; i < json_array_size(options); i++)
        if (strcmp(json_string_value(json_array_get(options, i)), name) == 0)
            return true;
    return false;
}

static void note(json_t *options, const char *name)
{
    if (!has(options, name))
        json_array_append_new(options, json_string(name));
}

/* An `id` that is spelled out is the one that the stage had. A stage of another sort has other
 * options, most of which nobody wrote, so only those that are `shared` then count. */
static void compare_options(const json_t *a, const json_t *b, bool shared, json_t *changed)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach((json_t *)a, name, value) {
        if (differ(a, b, name) && strcmp(name, "id") != 0 && (!shared || json_object_get(b, name)))
            note(changed, name);
    }
}

/* How a topic is kept is its writer's business. */
static bool reads(const struct comparison *c, const json_t *spec, const json_t *input)
{
    size_t i = 0;
    const json_t *own = NULL;
    json_array_foreach(json_object_get(spec, "inputs"), i, own) {
        const json_t *a = json_object_get(own, "topic");
        const json_t *b = json_object_get(input, "topic");
        if (c->on_kafka ? !differ(a, b, "name") : !differ(a, b, "stage") && !differ(a, b, "output"))
            return true;
    }
    return false;
}

static bool has_new_input(const struct comparison *c, const json_t *old, const json_t *new)
{
    size_t i = 0;
    const json_t *input = NULL;
    json_array_foreach(json_object_get(new, "inputs"), i, input) {
        if (!reads(c, old, input))
            return true;
    }
    return false;
}

static int64_t letter_limit(const json_t *spec)
{
    const json_t *outputs = json_object_get(spec, "outputs");
    return spec_int(json_array_get(outputs, json_array_size(outputs) - 1), "max_record");
}

/* What changes for a stage through others, though its own lines are as they were. */
static void compare_surroundings(const struct comparison *c, const json_t *old, const json_t *new,
                                 json_t *changed)
{
    if (differ(old, new, "folder"))
        note(changed, "dir");
    if (has_new_input(c, old, new) ||
        kinds_find(old)->needs(old).scope != kinds_find(new)->needs(new).scope)
        note(changed, "from");
    /* Its dead letters must have room for the longest record that it can now be given. */
    if (letter_limit(new) > letter_limit(old))
        note(changed, "max_record");
}

static bool need_restart(const json_t *changed)
{
    const char *first = json_string_value(json_array_get(changed, 0));
    return json_array_size(changed) > 1 || (first && strcmp(first, OURS) != 0);
}

static void add(json_t *plan, const char *list, json_t *value)
{
    json_array_append_new(json_object_get(plan, list), value);
}

static bool changes_sort(const json_t *changed)
{
    return has(changed, "role") || has(changed, "kind");
}

static void warn_of_surprises(const struct comparison *c, const json_t *old, const json_t *new,
                              const json_t *changed)
{
    const char *name = spec_string(new, "name");
    if (has_new_input(c, old, new) &&
        spec_is(json_object_get(new, "options"), "start_at", "earliest"))
        add(c->plan, "warnings",
            json_sprintf("%s gets a new input, and reads all that is kept of it; to begin at its "
                         "end, set 'start_at: latest'",
                         name));
    if (has_new_input(c, new, old))
        add(c->plan, "warnings",
            json_sprintf("%s loses an input, and leaves what it has yet to read of it", name));
    if (changes_sort(changed))
        add(c->plan, "warnings",
            json_sprintf("%s becomes another kind of stage, and keeps its position and state; for "
                         "it to begin afresh, give it a new 'id'",
                         name));
    else if (has(changed, "cursor") && at(old, "options", "cursor") && at(new, "options", "cursor"))
        add(c->plan, "warnings",
            json_sprintf("%s keeps the last value of its old 'cursor'; see 'etlctl state'", name));
    if (c->on_kafka &&
        (has(changed, "retention") || has(changed, "partitions") || has(changed, "max_record")))
        add(c->plan, "warnings",
            json_sprintf("%s: a topic that exists keeps its settings; change them with Kafka's "
                         "own tools",
                         name));
}

static void compare_stage(const struct comparison *c, const json_t *old, const json_t *new)
{
    json_t *plan = c->plan;
    const char *name = spec_string(new, "name");
    json_t *changed = json_array();
    if (differ(old, new, "name")) {
        note(changed, "name");
        json_object_set(json_object_get(plan, "renamed"), name, json_object_get(old, "name"));
    }
    if (differ(old, new, "role"))
        note(changed, "role");
    if (differ(old, new, "kind"))
        note(changed, "kind");
    compare_options(json_object_get(new, "options"), json_object_get(old, "options"),
                    changes_sort(changed), changed);
    compare_options(json_object_get(old, "options"), json_object_get(new, "options"),
                    changes_sort(changed), changed);
    if (!need_restart(changed))
        compare_surroundings(c, old, new, changed);
    if (c->reconnects)
        note(changed, "kafka.properties");
    add(plan, need_restart(changed) ? "restarted" : "unchanged", json_string(name));
    if (json_array_size(changed) > 0)
        json_object_set(json_object_get(plan, "changed"), name, changed);
    warn_of_surprises(c, old, new, changed);
    json_decref(changed);
}

static void find_removed(json_t *plan, const json_t *before, const json_t *after)
{
    const char *id = NULL;
    json_t *old = NULL;
    json_object_foreach(json_object_get(before, "here"), id, old) {
        if (at(after, "here", id))
            continue;
        add(plan, "removed", json_string(spec_string(old, "name")));
        if (topology_is_made(id))
            continue;
        add(plan, "warnings",
            json_sprintf("what %s has stored is kept. If it was renamed, give it 'id: %s'",
                         spec_string(old, "name"), id));
    }
}

json_t *delta_plan(const json_t *before, const json_t *after)
{
    json_t *plan =
        json_pack("{s[] s[] s[] s[] s{} s{} sb s[]}", "added", "removed", "restarted", "unchanged",
                  "changed", "renamed", "alert", differ(before, after, "alert"), "warnings");
    const json_t *storage = json_object_get(after, "storage");
    struct comparison c = {.plan = plan, .on_kafka = spec_is(storage, "engine", "kafka")};
    c.reconnects = c.on_kafka && differ(json_object_get(before, "storage"), storage, "properties");
    const char *id = NULL;
    json_t *new = NULL;
    json_object_foreach(json_object_get(after, "here"), id, new) {
        const json_t *old = at(before, "here", id);
        if (old)
            compare_stage(&c, old, new);
        else
            add(plan, "added", json_string(spec_string(new, "name")));
    }
    find_removed(plan, before, after);
    json_array_extend(json_object_get(plan, "warnings"), json_object_get(after, "warnings"));
    return plan;
}

static void format_stage(const json_t *plan, const char *action, const char *name, struct buf *out)
{
    bool is_gone = strcmp(action, "removed") == 0; /* and another may have its name */
    const json_t *changed = is_gone ? NULL : at(plan, "changed", name);
    const char *was = is_gone ? NULL : json_string_value(at(plan, "renamed", name));
    buf_format(out, "%-10s %s", action, name);
    if (was)
        buf_format(out, ", which was %s", was);
    for (size_t i = 0; i < json_array_size(changed); i++)
        buf_format(out, "%s%s", i ? ", " : " (", json_string_value(json_array_get(changed, i)));
    if (changed)
        buf_add(out, slice_of(need_restart(changed) ? ")" : " needs no restart)"));
    buf_add_byte(out, '\n');
}

void delta_format(const json_t *plan, bool every_stage, struct buf *out)
{
    static const char *const actions[] = {"added", "removed", "restarted", "unchanged"};
    for (size_t a = 0; a < COUNT_OF(actions); a++) {
        size_t i = 0;
        const json_t *stage = NULL;
        json_array_foreach(json_object_get(plan, actions[a]), i, stage) {
            const char *name = json_string_value(stage);
            if (every_stage || strcmp(actions[a], "unchanged") != 0 || at(plan, "changed", name))
                format_stage(plan, actions[a], name, out);
        }
    }
    if (spec_bool(plan, "alert"))
        buf_format(out, "%-10s the alert command\n", "changed");
}
