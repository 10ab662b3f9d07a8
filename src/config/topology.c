#include "config/topology.h"

#include "base/file.h"
#include "base/log.h"
#include "base/spec.h"
#include "base/text.h"
#include "config/stage.h"
#include "config/tests.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

static json_t *parse_properties(struct checker *c, const struct option *option,
                                const struct node *node)
{
    if (node->type != NODE_MAP)
        return option_expected(c, option, node, "a map of librdkafka's properties");
    json_t *values = json_object();
    for (size_t i = 0; i < node->count; i++)
        option_read(c, &(struct option){node->items[i].key->text.data, .parse = option_bytes},
                    node->items[i].value, values);
    return values;
}

static json_t *parse_brokers(struct checker *c, const struct option *option,
                             const struct node *node)
{
    json_t *list = option_list(c, option, node);
    if (!list)
        return NULL;
    struct buf joined = {0};
    for (size_t i = 0; i < json_array_size(list); i++)
        buf_format(&joined, "%s%s", i ? "," : "", json_string_value(json_array_get(list, i)));
    json_t *value = json_string(buf_string(&joined));
    buf_free(&joined);
    json_decref(list);
    return value;
}

static const struct option kafka_options[] = {
    {"brokers", parse_brokers, .item = option_bytes, .not_empty = true,
     .help = "Kafka's brokers, as HOST:PORT; with none, the embedded engine is used"},
    {"partitions", option_int, "1", .min = 1, .max = 10000,
     .help = "Partitions of the topics that etlctl creates"},
    {"replication", option_int, .min = 1, .max = 100,
     .help = "Replicas of the topics that etlctl creates; by default as the broker says"},
    {"properties", .parse = parse_properties, .shape = SHAPE_MAP,
     .help = "Properties for librdkafka, as for TLS, SASL and compression"},
    {0},
};

const struct option topology_options[] = {
    {"name", option_name, .essential = true,
     .help = "The topology's name, which begins those of its Kafka topics and groups"},
    {"state_dir", option_path, .essential = true,
     .help = "Where the topology is stored; by default .etl/NAME"},
    {"kafka", option_group, .members = kafka_options, .help = "How to reach and use Kafka"},
    {"alert", .parse = option_command,
     .help = "A command that is told when a stage fails, goes stale or recovers"},
    {0},
};

const struct topology_section topology_sections[] = {
    {"sources", ROLE_SOURCE, "The stages that make records, by name"},
    {"processors", ROLE_PROCESSOR, "The stages that turn records into others, by name"},
    {"sinks", ROLE_SINK, "The stages that store records, by name"},
    {"defaults", 0, "Options for every stage that can take them and does not set them"},
    {"tests", 0, "Cases for 'etlctl test', by the name of their stage"},
    {0},
};

static void read_top_entry(struct checker *c, const struct pair *entry, json_t *top)
{
    const char *name = entry->key->text.data;
    struct suggestion nearest = {.word = name};
    for (const struct topology_section *s = topology_sections; s->name; s++) {
        text_suggest(&nearest, s->name);
        if (strcmp(name, s->name) != 0)
            continue;
        if (entry->value->type != NODE_MAP && entry->value->type != NODE_NULL)
            option_expected(c, &(struct option){.name = name}, entry->value, "a map from %s",
                            s->role                      ? "names to stages"
                            : strcmp(name, "tests") == 0 ? "stages to cases"
                                                         : "options to values");
        return;
    }
    const struct option *option = option_find(topology_options, name, 0);
    for (const struct option *o = topology_options; o->name; o++)
        text_suggest(&nearest, o->name);
    if (option)
        option_read(c, option, entry->value, top);
    else if (strncmp(name, "x-", 2) != 0)
        option_unknown(c, entry->key, nearest.best);
}

static const struct node *map_at(const struct node *root, const char *key)
{
    const struct node *node = node_get(root, key);
    return node && node->type == NODE_MAP ? node : NULL;
}

static void check_properties(struct checker *c, const struct node *root, const json_t *top,
                             const struct catalog *catalog)
{
    const struct node *written = map_at(map_at(root, "kafka"), "properties");
    const json_t *values = json_object_get(json_object_get(top, "kafka"), "properties");
    for (size_t i = 0; written && i < written->count; i++) {
        const struct node *key = written->items[i].key;
        const char *value = spec_string(values, key->text.data);
        struct error err;
        if (value && !catalog->check_property(key->text.data, value, &err)) {
            log_hide(c->hidden);
            char *masked = log_mask(err.text);
            option_fail(c, key->place, "%s", masked);
            free(masked);
        }
    }
}

static const struct kind *check_stage(struct topology *t, struct draft *d,
                                      const struct catalog *catalog)
{
    struct problems absences = {0};
    d->absences = d->checker->need_values ? &absences : NULL;
    const struct kind *kind = stage_check(d, catalog);
    d->absences = NULL;
    for (size_t i = 0; i < absences.count; i++)
        problems_add(&t->absences, absences.list[i].place, "%s", absences.list[i].text);
    if (absences.count > 0)
        json_object_set_new(t->lacking, d->entry->key->text.data, json_true());
    problems_free(&absences);
    return kind;
}

/* Whether the draft became a spec. */
static bool add_stage(struct topology *t, struct draft *d, const struct catalog *catalog)
{
    const struct node *key = d->entry->key;
    const char *name = key->text.data;
    const json_t *twin = json_object_get(t->stages, name);
    if (!option_is_name(name))
        option_fail(d->checker, key->place,
                    "'%s' cannot name a stage; use a letter, then up to 63 letters, digits, '_' "
                    "or '-'",
                    name);
    if (twin)
        option_fail(d->checker, key->place, "there is already a %s named '%s'; rename one",
                    spec_string(twin, "role"), name);
    d->options = json_object();
    const struct kind *kind = check_stage(t, d, catalog);
    const char *id = spec_string(d->options, "id");
    json_t *spec = json_pack("{ss ss ss ss? ss so}", "name", name, "id", id ? id : name, "role",
                             stage_role_name(d->role), "kind", kind ? kind->name : NULL, "folder",
                             t->folder, "options", d->options);
    if (twin)
        json_decref(spec);
    else
        json_object_set_new(t->stages, name, spec);
    return !twin;
}

static void read_stages(struct topology *t, struct checker *c, const struct node *root,
                        const struct catalog *catalog)
{
    const struct node *defaults = map_at(root, "defaults");
    if (defaults)
        stage_check_defaults(c, defaults, catalog);
    struct draft *drafts = mem_zeroed(TOPOLOGY_MOST_STAGES, sizeof *drafts);
    size_t count = 0;
    for (const struct topology_section *s = topology_sections; s->role; s++) {
        const struct node *section = map_at(root, s->name);
        for (size_t i = 0; section && i < section->count; i++) {
            if (count == TOPOLOGY_MOST_STAGES) {
                option_fail(c, section->items[i].key->place,
                            "a topology has at most %d stages; split it", TOPOLOGY_MOST_STAGES);
                break;
            }
            drafts[count] = (struct draft){
                .checker = c, .role = s->role, .entry = &section->items[i], .defaults = defaults};
            count += add_stage(t, &drafts[count], catalog);
        }
    }
    if (count == 0)
        option_fail(c, root->place, "the topology has no stages; add 'sources:' with one");
    graph_link(t->stages, drafts, t->top);
    free(drafts);
}

static struct place place_of(const struct node *root, const char *key)
{
    const struct pair *entry = node_find(root, key);
    return entry ? entry->key->place : root->place;
}

static bool has_variable(const struct node *node)
{
    return node && node->type == NODE_TEXT && strstr(node->text.data, "${");
}

static void read_root(struct topology *t, const struct node *root, const struct catalog *catalog,
                      enum topology_use use)
{
    struct checker c = {&t->problems, t->folder, t->hidden, use == TOPOLOGY_RUN,
                        use == TOPOLOGY_WRITTEN};
    if (root->type != NODE_MAP) {
        option_fail(&c, root->type == NODE_NULL ? (struct place){1, 1} : root->place,
                    "%s; a topology begins with 'name: NAME' and 'sources:'",
                    root->type == NODE_NULL ? "the file is empty" : "this is not a map");
        return;
    }
    for (size_t i = 0; i < root->count; i++)
        read_top_entry(&c, &root->items[i], t->top);
    option_fill(&c, topology_options, 0, t->top);
    t->name_at = place_of(root, "name");
    t->state_dir_at = place_of(root, "state_dir");
    t->kafka_at = place_of(root, "kafka");
    t->placed_by_variable =
        has_variable(node_get(root, "name")) || has_variable(node_get(root, "state_dir"));
    if (!node_find(root, "name"))
        option_fail(&c, root->place, "the topology has no name; add 'name: NAME'");
    const struct node *brokers = node_get(map_at(root, "kafka"), "brokers");
    json_t *kafka = json_object_get(t->top, "kafka");
    if (brokers && !(brokers->type == NODE_TEXT && spec_is(kafka, "brokers", brokers->text.data)))
        json_object_set_new(kafka, "brokers_private", json_true());
    if (!catalog)
        return;
    check_properties(&c, root, t->top, catalog);
    read_stages(t, &c, root, catalog);
    t->tests = tests_read(&c, map_at(root, "tests"), t->stages);
}

static struct topology empty_topology(void)
{
    return (struct topology){.top = json_object(),
                             .stages = json_object(),
                             .hidden = json_object(),
                             .lacking = json_object()};
}

/* Finds the folder even if the file is not in it. */
static bool read_file(struct topology *t, const char *path, struct buf *text, struct error *err)
{
    *t = empty_topology();
    char *folder = file_folder(path);
    if (!(t->folder = realpath(folder, NULL)))
        error_system(err, "cannot find %s", folder);
    free(folder);
    if (!file_load(path, TOPOLOGY_LARGEST_FILE, text, err) || !t->folder)
        return false;
    (void)snprintf(t->digest, sizeof t->digest, "%016" PRIx64,
                   (uint64_t)XXH3_64bits(text->data, text->size));
    return text_is_utf8(slice_of(t->folder)) ||
           error_set(err, "the name of the folder %s is not UTF-8; rename it", t->folder);
}

/* With no catalog, stages are not read. */
static void read_text(struct topology *t, struct buf *text, const struct catalog *catalog,
                      enum topology_use use)
{
    struct document document;
    document_parse(&document, text, &t->problems);
    if (document.root)
        read_root(t, document.root, catalog, use);
    document_free(&document);
}

bool topology_load(struct topology *t, const char *path, const struct catalog *catalog,
                   enum topology_use use, struct error *err)
{
    struct buf text = {0};
    bool ok = read_file(t, path, &text, err);
    if (ok)
        read_text(t, &text, catalog, use);
    buf_free(&text);
    return ok;
}

void topology_parse(struct topology *t, struct slice text, const struct catalog *catalog)
{
    struct buf copy = {0};
    buf_add(&copy, text);
    *t = empty_topology();
    t->folder = mem_string("/");
    read_text(t, &copy, catalog, TOPOLOGY_WRITTEN);
    buf_free(&copy);
}

bool topology_glimpse(struct topology *t, const char *path, struct error *err)
{
    struct buf text = {0};
    struct buf kept = {0};
    bool ok = read_file(t, path, &text, err);
    for (const char *at = buf_string(&text); *at; at += *at == '\n') {
        struct slice line = {at, strcspn(at, "\n")};
        if (slice_starts_with(line, SLICE_LITERAL("name:")) ||
            slice_starts_with(line, SLICE_LITERAL("state_dir:")))
            buf_format(&kept, "%.*s\n", (int)line.size, line.data);
        at += line.size;
    }
    if (ok)
        read_text(t, &kept, NULL, TOPOLOGY_INSPECT);
    buf_free(&kept);
    buf_free(&text);
    return ok;
}

void topology_free(struct topology *t)
{
    free(t->folder);
    json_decref(t->top);
    json_decref(t->stages);
    json_decref(t->tests);
    json_decref(t->hidden);
    json_decref(t->lacking);
    problems_free(&t->problems);
    problems_free(&t->absences);
    *t = (struct topology){0};
}
