#include "config/tests.h"

#include "base/jscan.h"
#include "base/jwalk.h"
#include "base/spec.h"
#include "base/text.h"
#include "base/units.h"
#include "config/topology.h"

/* Aliases let a small file stand for records of any size and depth. */
enum {
    MOST_BYTES = MIB(16),
    ITEM_COST = 32,
    DEEPEST = 64,
};

struct reader {
    struct checker *checker;
    const json_t *stage;
    struct buf record;
    size_t spent;
    bool gave_up;
};

static bool afford(struct reader *r, const struct node *node, size_t bytes, int depth)
{
    r->spent += bytes;
    if (!r->gave_up && r->spent > MOST_BYTES)
        option_fail(r->checker, node->place,
                    "with aliases written out, the tests are larger than %s; make them smaller",
                    units_size(MOST_BYTES).text);
    else if (!r->gave_up && depth > DEEPEST)
        option_fail(r->checker, node->place, "nesting is deeper than %d levels; flatten it",
                    DEEPEST);
    r->gave_up |= r->spent > MOST_BYTES || depth > DEEPEST;
    return !r->gave_up;
}

/* Text that is not in quotes is a boolean or a number if JSON would take it for one. */
static void add_scalar(struct buf *out, const struct node *node)
{
    static const char *const truths[] = {"false", "False", "FALSE", "true", "True", "TRUE"};
    for (size_t i = 0; !node->quoted && i < COUNT_OF(truths); i++) {
        if (slice_equal(node->text, slice_of(truths[i]))) {
            buf_add(out, slice_of(truths[i - i % 3]));
            return;
        }
    }
    if (!node->quoted && jscan_valid(node->text))
        buf_add(out, node->text);
    else
        jwalk_quote(out, node->text);
}

static void add_json(struct reader *r, const struct node *node, int depth)
{
    if (!afford(r, node, node->text.size + 2, depth))
        return;
    if (node->type == NODE_NULL) {
        buf_add(&r->record, SLICE_LITERAL("null"));
        return;
    }
    if (node->type == NODE_TEXT) {
        add_scalar(&r->record, node);
        return;
    }
    buf_add_byte(&r->record, node->type == NODE_MAP ? '{' : '[');
    for (size_t i = 0; i < node->count && !r->gave_up; i++) {
        const struct node *key = node->items[i].key;
        if (i > 0)
            buf_add_byte(&r->record, ',');
        if (key && afford(r, key, key->text.size, depth)) {
            jwalk_quote(&r->record, key->text);
            buf_add_byte(&r->record, ':');
        }
        add_json(r, node->items[i].value, depth + 1);
    }
    buf_add_byte(&r->record, node->type == NODE_MAP ? '}' : ']');
}

static json_t *read_records(struct reader *r, const struct pair *entry)
{
    const struct node *value = entry->value;
    json_t *records = json_array();
    if (value->type == NODE_NULL) {
        option_expected(r->checker, &(struct option){.name = entry->key->text.data}, value,
                        "a list of records, or [] for none");
        return records;
    }
    for (size_t i = 0; i < (value->type == NODE_LIST ? value->count : 1) && !r->gave_up; i++) {
        const struct node *item = value->type == NODE_LIST ? value->items[i].value : value;
        r->record.size = 0;
        if (!afford(r, item, item->text.size + ITEM_COST, 0))
            break;
        if (item->type == NODE_TEXT)
            buf_add(&r->record, item->text);
        else
            add_json(r, item, 0);
        json_array_append_new(records, text_json(buf_slice(&r->record)));
    }
    return records;
}

static bool refuse_for(struct reader *r, const char *role, const struct pair *entry)
{
    bool refused = spec_is(r->stage, "role", role);
    if (refused)
        option_fail(r->checker, entry->key->place, "'%s' does not apply to a %s; remove it",
                    entry->key->text.data, role);
    return refused;
}

static void expect_records(struct reader *r, const struct pair *entry, const char *output,
                           json_t *test)
{
    json_object_set_new(json_object_get(test, "expect"), output, read_records(r, entry));
}

static void read_name(struct reader *r, const struct pair *entry, json_t *test)
{
    if (entry->value->type == NODE_TEXT)
        json_object_set_new(test, "name", text_json(entry->value->text));
    else
        option_expected(r->checker, &(struct option){.name = "name"}, entry->value, "text");
}

static void read_input(struct reader *r, const struct pair *entry, json_t *test)
{
    if (!refuse_for(r, "source", entry))
        json_object_set_new(test, "input", read_records(r, entry));
}

static void read_inputs(struct reader *r, const struct pair *entry, json_t *test)
{
    if (refuse_for(r, "source", entry))
        return;
    if (entry->value->type != NODE_MAP) {
        option_expected(r->checker, &(struct option){.name = "inputs"}, entry->value,
                        "a map from the stage's inputs to records");
        return;
    }
    json_t *inputs = json_object();
    json_object_set_new(test, "inputs", inputs);
    for (size_t i = 0; i < entry->value->count && afford(r, entry->value, ITEM_COST, 0); i++) {
        const struct pair *input = &entry->value->items[i];
        struct error err;
        if (tests_find_input(r->stage, input->key->text.data, &err))
            json_object_set_new(inputs, input->key->text.data, read_records(r, input));
        else
            option_fail(r->checker, input->key->place, "%s", err.text);
    }
}

static void read_from(struct reader *r, const struct pair *entry, json_t *test)
{
    if (refuse_for(r, "source", entry))
        return;
    option_read(r->checker, &(struct option){"from", .parse = option_text}, entry->value, test);
    const char *from = spec_string(test, "from");
    struct error err;
    if (from && !tests_find_input(r->stage, from, &err))
        option_fail(r->checker, entry->value->place, "%s", err.text);
}

static void read_key(struct reader *r, const struct pair *entry, json_t *test)
{
    static const struct option key = {"key", option_list, .item = option_field, .not_empty = true};
    if (!refuse_for(r, "source", entry) &&
        afford(r, entry->value, entry->value->count * ITEM_COST, 0))
        option_read(r->checker, &key, entry->value, test);
}

static void read_expect(struct reader *r, const struct pair *entry, json_t *test)
{
    if (!refuse_for(r, "sink", entry))
        expect_records(r, entry, TOPOLOGY_MAIN, test);
}

static void read_dead(struct reader *r, const struct pair *entry, json_t *test)
{
    expect_records(r, entry, TOPOLOGY_DEAD, test);
}

static void read_outputs(struct reader *r, const struct pair *entry, json_t *test)
{
    if (entry->value->type != NODE_MAP) {
        option_expected(r->checker, &(struct option){.name = "outputs"}, entry->value,
                        "a map from named outputs to records");
        return;
    }
    const json_t *declared = json_object_get(json_object_get(r->stage, "options"), "outputs");
    for (size_t i = 0; i < entry->value->count && afford(r, entry->value, ITEM_COST, 0); i++) {
        const struct pair *output = &entry->value->items[i];
        const char *name = output->key->text.data;
        bool known = json_is_null(declared); /* that mistake has been reported */
        for (size_t j = 0; j < json_array_size(declared); j++)
            known |= strcmp(json_string_value(json_array_get(declared, j)), name) == 0;
        if (known)
            expect_records(r, output, name, test);
        else
            option_fail(r->checker, output->key->place, "'%s' has no named output '%s'; %s",
                        spec_string(r->stage, "name"), name,
                        spec_is(r->stage, "kind", "run") || !declared
                            ? "list it in the stage's 'outputs'"
                            : "check its spelling");
    }
}

static const struct {
    const char *name;
    void (*read)(struct reader *r, const struct pair *entry, json_t *test);
    const char *help;
} fields[] = {
    {"name", read_name, "What to call the case"},
    {"input", read_input, "The records that the stage gets"},
    {"inputs", read_inputs, "The records of each of several inputs"},
    {"from", read_from, "Which of its inputs they come by; by default the first"},
    {"key", read_key, "The fields that are their key; by default as upstream"},
    {"expect", read_expect, "The main output, or [] for none"},
    {"outputs", read_outputs, "The records of each named output"},
    {"dead", read_dead, "The records that become dead letters"},
};

json_t *tests_describe(void)
{
    json_t *properties = json_object();
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        json_object_set_new(properties, fields[i].name,
                            json_pack("{ss}", "description", fields[i].help));
    return properties;
}

static bool read_field(struct reader *r, const struct pair *entry, json_t *test)
{
    struct suggestion nearest = {.word = entry->key->text.data};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (strcmp(nearest.word, fields[i].name) == 0) {
            fields[i].read(r, entry, test);
            return true;
        }
        text_suggest(&nearest, fields[i].name);
    }
    option_unknown(r->checker, entry->key, nearest.best);
    return false;
}

static void read_case(struct reader *r, const struct node *node, size_t number, json_t *cases)
{
    const char *stage = spec_string(r->stage, "name");
    if (node->type != NODE_MAP) {
        option_expected(r->checker, &(struct option){.name = stage}, node,
                        "a case such as {input: [...], expect: [...]}, or a list of them");
        return;
    }
    json_t *test = json_pack("{ss so si s{}}", "stage", stage, "name",
                             json_sprintf("case %zu", number), "line", node->place.line, "expect");
    json_array_append_new(cases, test);
    bool all_known = true;
    for (size_t i = 0; i < node->count; i++)
        all_known &= afford(r, node, ITEM_COST + node->items[i].value->text.size, 0) &&
                     read_field(r, &node->items[i], test);
    if (!all_known)
        return;
    if (!node_find(node, "input") && !node_find(node, "inputs") &&
        !spec_is(r->stage, "role", "source"))
        option_fail(r->checker, node->place, "the case has no records; add 'input: [...]'");
    if (!node_find(node, "expect") && !node_find(node, "outputs") && !node_find(node, "dead") &&
        !spec_is(r->stage, "role", "sink"))
        option_fail(r->checker, node->place,
                    "the case expects nothing; add 'expect: [...]', with [] for no output");
}

json_t *tests_read(struct checker *c, const struct node *tests, const json_t *stages)
{
    json_t *cases = json_array();
    struct reader r = {.checker = c};
    for (size_t i = 0; tests && i < tests->count; i++) {
        const struct pair *entry = &tests->items[i];
        const struct node *value = entry->value;
        struct error err;
        r.stage = topology_find_stage(stages, entry->key->text.data, &err);
        if (!r.stage)
            option_fail(c, entry->key->place, "%s", err.text);
        size_t count = value->type == NODE_LIST ? value->count : 1;
        for (size_t j = 0; r.stage && j < count && afford(&r, value, ITEM_COST, 0); j++)
            read_case(&r, value->type == NODE_LIST ? value->items[j].value : value, j + 1, cases);
    }
    buf_free(&r.record);
    return cases;
}

json_t *tests_find_input(const json_t *stage, const char *from, struct error *err)
{
    struct buf others = {0};
    json_t *found = NULL;
    size_t i = 0;
    json_t *input = NULL;
    json_array_foreach(json_object_get(stage, "inputs"), i, input) {
        const char *dot = from ? strchr(from, '.') : NULL;
        bool is_stream = dot && spec_is(json_object_get(input, "streams"), dot + 1, from);
        if (from ? is_stream || spec_is(input, "from", from) : i == 0)
            found = input;
        buf_format(&others, "%s%s", i ? ", " : "", spec_string(input, "from"));
    }
    if (!found)
        error_set(err, "'%s' does not read '%s'; it reads %s", spec_string(stage, "name"),
                  from ? from : "", others.size ? buf_string(&others) : "nothing");
    buf_free(&others);
    return found;
}
