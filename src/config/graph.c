/* Links stages by their topics. */
#include "base/clock.h"
#include "base/spec.h"
#include "base/text.h"
#include "base/units.h"
#include "config/stage.h"
#include "config/topology.h"

#include <stdlib.h>

enum {
    EMITS = ROLE_SOURCE | ROLE_PROCESSOR,
    READS = ROLE_PROCESSOR | ROLE_SINK,
    /* Room in a dead letter for all but its record. */
    LETTER_OVERHEAD = KIB(256),
    /* A topic's limit counts the key too, and `max_record` does not. */
    KEY_ROOM = KIB(4),
};

json_t *option_topic(struct checker *c, const struct option *option, const struct node *node)
{
    json_t *value = option_text(c, option, node);
    const char *name = json_string_value(value);
    if (!name || (strlen(name) <= (size_t)option->max && name[0] != '.' &&
                  !name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                     "0123456789._-")]))
        return value;
    json_decref(value);
    return option_expected(c, option, node, "up to %d letters, digits, '.', '_' or '-'",
                           (int)option->max);
}

const struct option stage_link_options[] = {
    {"from", option_list, .item = option_text, .not_empty = true, .roles = READS, .essential = true,
     .help = "What the stage reads: STAGE, STAGE.OUTPUT or STAGE.dead"},
    {"key", option_list, .item = option_field, .not_empty = true,
     .help = "The fields that give each record its key"},
    {"id", option_name, .essential = true,
     .help = "What the stage is stored under; to rename it, set this to the old name"},
    {"topic", option_topic, .max = 180, .roles = EMITS, .essential = true,
     .help = "The Kafka topic of its output; by default NAME.ID"},
    {"partitions", option_int, .min = 1, .max = 10000, .roles = EMITS,
     .help = "Partitions of its topics; by default kafka.partitions"},
    {"start_at", option_word, "earliest", .words = "earliest|latest", .roles = READS,
     .help = "Where to begin in an input that it has never read"},
    {"retention", option_duration, "7d", .min = 1, .words = "forever", .roles = EMITS,
     .help = "How long its output is kept"},
    {"max_record", option_size, "16MiB", .min = 16, .max = MIB(256),
     .help = "The longest record that it may emit"},
    {0},
};

struct graph {
    json_t *stages;
    const struct draft *drafts;
    const json_t *top;
    json_t *indexes; /* of drafts, by stage name */
    char *visits;
    enum keys *keys; /* of each stage's outputs, once it has been visited */
};

static const struct draft *draft_of(const struct graph *g, const char *stage)
{
    return &g->drafts[spec_int(g->indexes, stage)];
}

/* Of an item in what the stage comes after: `after` for a source, and else `from`. */
static struct place place_of_input(const struct draft *d, size_t index)
{
    const char *option = d->role == ROLE_SOURCE ? "after" : "from";
    const struct node *list = node_get(d->entry->value, option);
    return list && list->type == NODE_LIST && index < list->count ? list->items[index].value->place
                                                                  : draft_place(d, option);
}

/* A dead letter holds a record that the stage read or wrote, escaped. */
static int64_t letter_limit(const struct graph *g, const json_t *options)
{
    int64_t largest = spec_int(options, "max_record");
    size_t i = 0;
    json_t *from = NULL;
    json_array_foreach(json_object_get(options, "from"), i, from) {
        const char *text = json_string_value(from);
        char *stage = slice_string((struct slice){text, strcspn(text, ".")});
        const json_t *upstream = json_object_get(json_object_get(g->stages, stage), "options");
        largest = MAX(largest, spec_int(upstream, "max_record"));
        free(stage);
    }
    return 2 * largest + LETTER_OVERHEAD;
}

static json_t *make_topic(const struct graph *g, const json_t *spec, const char *output)
{
    const json_t *options = json_object_get(spec, "options");
    bool is_main = strcmp(output, TOPOLOGY_MAIN) == 0;
    bool is_dead = strcmp(output, TOPOLOGY_DEAD) == 0;
    bool is_internal = is_dead || strcmp(output, TOPOLOGY_QUERIES) == 0;
    const char *topology = spec_string(g->top, "name");
    struct buf name = {0};
    if (spec_string(options, "topic") && !is_internal)
        buf_add(&name, spec_slice(options, "topic"));
    else
        buf_format(&name, "%s.%s", topology ? topology : "", spec_string(spec, "id"));
    if (!is_main)
        buf_format(&name, ".%s", output);
    json_int_t partitions = spec_int(options, "partitions");
    if (partitions == 0)
        partitions = MAX(spec_int(json_object_get(g->top, "kafka"), "partitions"), 1);
    json_t *topic = json_pack(
        "{ss ss ss sI sI sI}", "stage", spec_string(spec, "id"), "output", output, "name",
        buf_string(&name), "partitions", is_internal ? (json_int_t)1 : partitions, "retention",
        (json_int_t)(is_dead ? CLOCK_NEVER : spec_int(options, "retention")), "max_record",
        (json_int_t)(is_dead ? letter_limit(g, options)
                             : spec_int(options, "max_record") + KEY_ROOM));
    buf_free(&name);
    return topic;
}

/* `owners` maps what is taken to the stage that took it. */
static bool claim(const struct draft *d, json_t *owners, const char *option, const char *value)
{
    const char *owner = spec_string(owners, value);
    if (owner)
        option_fail(d->checker, draft_place(d, option),
                    "this stage has the same %s as '%s'; give each its own", option, owner);
    json_object_set_new(owners, value, json_string(d->entry->key->text.data));
    return !owner;
}

static void add_outputs(const struct graph *g, json_t *spec, const struct draft *d, json_t *topics)
{
    json_t *names = json_array();
    if (d->role != ROLE_SINK)
        json_array_append_new(names, json_string(TOPOLOGY_MAIN));
    json_array_extend(names, json_object_get(d->options, "outputs"));
    json_array_append_new(names, json_string(TOPOLOGY_DEAD));
    json_t *outputs = json_array();
    size_t i = 0;
    json_t *name = NULL;
    json_array_foreach(names, i, name) {
        json_t *topic = make_topic(g, spec, json_string_value(name));
        if (topics && !claim(d, topics, "topic", spec_string(topic, "name")))
            topics = NULL;
        json_array_append_new(outputs, topic);
    }
    json_object_set_new(spec, "outputs", outputs);
    json_object_set_new(spec, "readers", json_array());
    if (d->has_streams)
        json_object_set_new(spec, "streams", json_object());
    if (d->lacks_main)
        json_object_set_new(spec, "lacks_main", json_true());
    json_decref(names);
}

json_t *topology_find_output(const json_t *stages, const char *text, struct error *err)
{
    const char *dot = strchr(text, '.');
    char *name = slice_string(dot ? slice_between(text, dot) : slice_of(text));
    const json_t *spec = topology_find_stage(stages, name, err);
    json_t *found = NULL;
    struct buf others = {0};
    size_t i = 0;
    json_t *topic = NULL;
    json_array_foreach(json_object_get(spec, "outputs"), i, topic) {
        if (spec_is(topic, "output", TOPOLOGY_QUERIES))
            continue;
        bool is_main = spec_is(topic, "output", TOPOLOGY_MAIN);
        if (dot ? !is_main && spec_is(topic, "output", dot + 1) : is_main)
            found = topic;
        if (!is_main || !spec_bool(spec, "lacks_main"))
            buf_format(&others, "%s%s%s%s", others.size ? ", " : "", name, is_main ? "" : ".",
                       is_main ? "" : spec_string(topic, "output"));
    }
    if (spec && !found && dot)
        error_set(err, "'%s' has no output '%s'; it has %s", name, dot + 1, buf_string(&others));
    else if (spec && !found)
        error_set(err, "'%s' is a sink and has no output; name the stage before it", name);
    buf_free(&others);
    free(name);
    return found;
}

static json_t *ask_for_named_output(const json_t *spec, struct error *err)
{
    const json_t *outputs = json_object_get(json_object_get(spec, "options"), "outputs");
    const char *name = spec_string(spec, "name");
    struct buf list = {0};
    for (size_t i = 0; i < json_array_size(outputs); i++) {
        const char *output = json_string_value(json_array_get(outputs, i));
        if (option_is_name(output))
            buf_format(&list, "%s%s.%s", i ? ", " : "", name, output);
    }
    error_set(err, "'%s' has only named outputs; choose among %s", name, buf_string(&list));
    buf_free(&list);
    return NULL;
}

json_t *topology_find_records(const json_t *stages, const char *text, const char **stream,
                              struct error *err)
{
    const char *dot = strchr(text, '.');
    const json_t *spec = dot ? json_object_getn(stages, text, (size_t)(dot - text)) : NULL;
    bool is_stream =
        dot && dot[1] && json_object_get(spec, "streams") && strcmp(dot + 1, TOPOLOGY_DEAD) != 0;
    *stream = is_stream ? dot + 1 : NULL;
    if (spec_bool(json_object_get(stages, text), "lacks_main"))
        return ask_for_named_output(json_object_get(stages, text), err);
    return topology_find_output(stages, is_stream ? spec_string(spec, "name") : text, err);
}

json_t *topology_find_stage(const json_t *stages, const char *name, struct error *err)
{
    json_t *spec = json_object_get(stages, name);
    if (spec)
        return spec;
    struct suggestion nearest = {.word = name};
    const char *known = NULL;
    json_object_foreach((json_t *)stages, known, spec)
        text_suggest(&nearest, known);
    if (nearest.best)
        error_set(err, "unknown stage '%s'; did you mean '%s'?", name, nearest.best);
    else
        error_set(err, "unknown stage '%s'; name one that the topology has", name);
    return NULL;
}

/* `writers` maps the topology's own topics to their stages. */
static void add_foreign_input(json_t *inputs, const struct draft *d, const json_t *writers)
{
    const char *name = spec_string(d->options, d->foreign_topic);
    if (name && spec_string(writers, name))
        option_fail(d->checker, draft_place(d, d->foreign_topic),
                    "the stage '%s' writes this topic; read it with 'from' in a processor or sink",
                    spec_string(writers, name));
    if (name)
        json_array_append_new(inputs,
                              json_pack("{ss s{ss ss ss sb}}", "from", name, "topic", "stage", name,
                                        "output", TOPOLOGY_MAIN, "name", name, "foreign", true));
}

/* A stage has one position in a topic, however many of its streams it reads. */
static bool add_input(const struct graph *g, json_t *inputs, const char *from, struct error *err)
{
    const char *stream = NULL;
    json_t *topic = topology_find_records(g->stages, from, &stream, err);
    if (!topic)
        return false;
    json_t *input = NULL;
    for (size_t i = 0; i < json_array_size(inputs); i++)
        if (json_object_get(json_array_get(inputs, i), "topic") == topic)
            input = json_array_get(inputs, i);
    json_t *streams = json_object_get(input, "streams");
    if (spec_is(input, "from", from) || (stream && json_object_get(streams, stream)))
        return error_set(err, "'%s' is listed twice; remove one", from);
    if (input && !(stream && streams))
        return error_set(err, "'%s' alone reads all of its streams; remove it, or those named",
                         spec_string(input, "upstream"));
    if (!input) {
        input = json_pack("{ss ss% sO so*}", "from", from, "upstream", from, strcspn(from, "."),
                          "topic", topic, "streams", stream ? json_object() : NULL);
        json_array_append_new(inputs, input);
    }
    if (stream) {
        const json_t *tap = json_object_get(g->stages, spec_string(input, "upstream"));
        json_object_set_new(json_object_get(input, "streams"), stream, json_string(from));
        json_object_set_new(json_object_get(tap, "streams"), stream, json_true());
    }
    return true;
}

static void add_inputs(const struct graph *g, json_t *spec, const struct draft *d,
                       const json_t *writers)
{
    json_t *inputs = json_array();
    json_object_set_new(spec, "inputs", inputs);
    if (d->foreign_topic)
        add_foreign_input(inputs, d, writers);
    if (d->role != ROLE_SOURCE && !json_object_get(d->options, "from"))
        option_fail(d->checker, d->entry->key->place, "%s '%s' reads nothing; add 'from: STAGE'",
                    stage_role_name(d->role), spec_string(spec, "name"));
    const json_t *list = json_object_get(d->options, "from");
    for (size_t i = 0; i < json_array_size(list); i++) {
        struct error err;
        if (!add_input(g, inputs, json_string_value(json_array_get(list, i)), &err))
            option_fail(d->checker, place_of_input(d, i), "%s", err.text);
    }
}

static void add_as_reader(const struct graph *g, const json_t *spec)
{
    size_t i = 0;
    json_t *input = NULL;
    json_array_foreach(json_object_get(spec, "inputs"), i, input) {
        if (!spec_string(input, "upstream"))
            continue;
        const json_t *upstream = json_object_get(g->stages, spec_string(input, "upstream"));
        json_array_append_new(json_object_get(upstream, "readers"),
                              json_pack("{ss ss}", "stage", spec_string(spec, "id"), "output",
                                        spec_string(json_object_get(input, "topic"), "output")));
    }
}

enum visit {
    UNSEEN,
    ON_PATH,
    CLEAR
};

/* The way downstream from a stage to where the search began. */
struct trail {
    const char *stage;
    const struct trail *reader;
    bool is_awaited; /* the "reader" is `after` it */
};

static void report_cycle(const struct draft *d, size_t input, const char *upstream,
                         const struct trail *trail)
{
    struct buf path = {0};
    buf_format(&path, "%s", upstream);
    bool waits = d->role == ROLE_SOURCE;
    for (; trail; trail = strcmp(trail->stage, upstream) == 0 ? NULL : trail->reader) {
        buf_format(&path, " -> %s", trail->stage);
        waits |= trail->is_awaited && strcmp(trail->stage, upstream) != 0;
    }
    option_fail(
        d->checker, place_of_input(d, input), "%s in a cycle (%s); remove one of these links",
        waits ? "stages would wait for each other" : "records would go round", buf_string(&path));
    buf_free(&path);
}

static enum keys keys_of_input(const struct graph *g, const json_t *input)
{
    enum keys keys = g->keys[spec_int(g->indexes, spec_string(input, "upstream"))];
    return keys == KEYS_AS_INPUT ||
                   spec_is(json_object_get(input, "topic"), "output", TOPOLOGY_DEAD)
               ? KEYS_SOME
               : keys;
}

static void visit(struct graph *g, const struct trail *trail);

static void visit_awaited(struct graph *g, const struct draft *d, const struct trail *trail)
{
    const json_t *list = json_object_get(d->options, "after");
    json_t *seen = json_object();
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *name = json_string_value(json_array_get(list, i));
        struct error err;
        if (!topology_find_stage(g->stages, name, &err))
            option_fail(d->checker, place_of_input(d, i), "%s", err.text);
        else if (json_object_get(seen, name))
            option_fail(d->checker, place_of_input(d, i), "'%s' is listed twice; remove one", name);
        else if (g->visits[spec_int(g->indexes, name)] == ON_PATH)
            report_cycle(d, i, name, trail);
        else
            visit(g, &(struct trail){name, trail, true});
        json_object_set_new(seen, name, json_true());
    }
    json_decref(seen);
}

/* Visits all that is upstream first, to find cycles and to learn which records have keys. */
static void visit(struct graph *g, const struct trail *trail)
{
    int64_t index = spec_int(g->indexes, trail->stage);
    if (g->visits[index] != UNSEEN)
        return;
    g->visits[index] = ON_PATH;
    const struct draft *d = &g->drafts[index];
    const json_t *inputs = json_object_get(json_object_get(g->stages, trail->stage), "inputs");
    visit_awaited(g, d, trail);
    enum keys inherited = KEYS_SOME;
    size_t i = 0;
    json_t *input = NULL;
    json_array_foreach(inputs, i, input) {
        const char *upstream = spec_string(input, "upstream");
        if (!upstream)
            continue;
        if (g->visits[spec_int(g->indexes, upstream)] == ON_PATH)
            report_cycle(d, i, upstream, trail);
        else
            visit(g, &(struct trail){upstream, trail, false});
        enum keys keys = keys_of_input(g, input);
        json_object_set_new(input, "keyed", json_boolean(keys == KEYS_ALL));
        const struct draft *writer = draft_of(g, upstream);
        if (writer->role == ROLE_SOURCE && !writer->foreign_topic)
            json_object_set_new(input, "in_order", json_true());
        inherited = i == 0 || keys == inherited ? keys : KEYS_SOME;
        if (keys == KEYS_NONE && d->without_keys)
            option_fail(d->checker, place_of_input(d, i), "the records of '%s' have no key, %s",
                        upstream, d->without_keys);
    }
    g->keys[index] = json_object_get(d->options, "key") ? KEYS_ALL
                     : d->keys == KEYS_AS_INPUT         ? inherited
                                                        : d->keys;
    g->visits[index] = CLEAR;
}

void graph_link(json_t *stages, const struct draft *drafts, const json_t *top)
{
    size_t count = json_object_size(stages);
    struct graph g = {stages,
                      drafts,
                      top,
                      json_object(),
                      mem_zeroed(count, 1),
                      mem_zeroed(count, sizeof(enum keys))};
    json_t *ids = json_object();
    json_t *topics = json_object();
    const char *name = NULL;
    json_t *spec = NULL;
    json_object_foreach(stages, name, spec) {
        json_object_set_new(g.indexes, name, json_integer((json_int_t)json_object_size(g.indexes)));
        const struct draft *d = draft_of(&g, name);
        add_outputs(&g, spec, d, claim(d, ids, "id", spec_string(spec, "id")) ? topics : NULL);
    }
    json_object_foreach(stages, name, spec) {
        add_inputs(&g, spec, draft_of(&g, name), topics);
        add_as_reader(&g, spec);
    }
    json_object_foreach(stages, name, spec)
        visit(&g, &(struct trail){name, NULL, false});
    json_decref(topics);
    json_decref(ids);
    json_decref(g.indexes);
    free(g.visits);
    free(g.keys);
}

bool graph_append(json_t *stages, json_t *spec, const struct draft *d, const json_t *top)
{
    struct graph g = {.stages = stages, .top = top};
    add_outputs(&g, spec, d, NULL);
    add_inputs(&g, spec, d, NULL);
    if (d->checker->problems->count > 0)
        return false;
    size_t i = 0;
    json_t *input = NULL;
    json_array_foreach(json_object_get(spec, "inputs"), i, input) {
        const json_t *writer = json_object_get(stages, spec_string(input, "upstream"));
        if (json_array_size(json_object_get(writer, "inputs")) == 0)
            json_object_set_new(input, "in_order", json_true());
    }
    add_as_reader(&g, spec);
    json_object_set(stages, spec_string(spec, "name"), spec);
    return true;
}
