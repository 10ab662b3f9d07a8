#include "operators/join/options.h"

#include "operators/operator.h"

static const struct option paths = {"by", option_list, .item = option_field, .not_empty = true};

/* Field paths, or a map of them by input. */
static json_t *parse_by(struct checker *c, const struct option *option, const struct node *node)
{
    (void)option;
    if (node->type != NODE_MAP)
        return option_list(c, &paths, node);
    json_t *by = json_object();
    for (size_t i = 0; i < node->count; i++) {
        json_t *own = option_list(c, &paths, node->items[i].value);
        json_object_set_new(by, node->items[i].key->text.data, own ? own : json_null());
    }
    return by;
}

static const struct option members[] = {
    {"within", option_duration, .min = 1, .words = "forever",
     .help = "How long a record waits for its partners"},
    {"by", parse_by, .shape = SHAPE_ANY,
     .help = "Fields to use in place of the records' keys, or a map of them by input"},
    {0},
};

const struct option join_options[] = {
    {"join", option_group, .members = members, .words = "short",
     .help = "Puts together the records that its inputs have for one key"},
    {0},
};

static bool lists(const json_t *from, const char *input)
{
    for (size_t i = 0; i < json_array_size(from); i++)
        if (strcmp(json_string_value(json_array_get(from, i)), input) == 0)
            return true;
    return false;
}

static void check_by_input(struct draft *d, const json_t *from, const json_t *by)
{
    const struct node *node = node_get(node_get(d->entry->value, "join"), "by");
    size_t width = 0;
    for (size_t i = 0; i < node->count; i++) {
        const struct pair *entry = &node->items[i];
        const char *input = entry->key->text.data;
        size_t own = json_array_size(json_object_get(by, input));
        if (!lists(from, input))
            option_fail(d->checker, entry->key->place,
                        "the stage does not read '%s'; name its inputs as 'from' does", input);
        else if (own > 0 && width > 0 && own != width)
            option_fail(d->checker, entry->value->place,
                        "keys of %zu and of %zu fields never match; give each input as many", width,
                        own);
        width = width > 0 ? width : own;
    }
    for (size_t i = 0; i < json_array_size(from); i++) {
        const char *input = json_string_value(json_array_get(from, i));
        if (!json_object_get(by, input))
            option_fail(d->checker, node->place, "'by' has no field for '%s'; add one", input);
    }
}

void join_check(struct draft *d)
{
    const json_t *own = json_object_get(d->options, "join");
    const json_t *from = json_object_get(d->options, "from");
    const json_t *by = json_object_get(own, "by");
    json_object_set_new(d->options, "outputs", json_pack("[s]", JOIN_UNMATCHED));
    d->keys = KEYS_ALL;
    refuse_holding(d);
    if (json_array_size(from) == 1)
        option_fail(d->checker, draft_place(d, "from"),
                    "a join needs two inputs or more; write 'from: [A, B]'");
    if (!json_is_object(own))
        return;
    if (!json_object_get(own, "within"))
        option_fail(d->checker, draft_place(d, "join"),
                    "a join must know how long a record waits; add 'within', such as 10m");
    if (!by)
        d->without_keys = "which a join needs; set 'key' there, or add 'by: FIELD' to 'join'";
    if (json_is_object(by) && json_is_array(from))
        check_by_input(d, from, by);
}

const json_t *join_key_paths(const json_t *options, const char *input)
{
    const json_t *by = json_object_get(json_object_get(options, "join"), "by");
    return json_is_object(by) ? json_object_get(by, input) : by;
}
