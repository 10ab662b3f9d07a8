#include "operators/lookup/options.h"

#include "base/spec.h"
#include "operators/operator.h"
#include "operators/postgres/connection.h"

static json_t *parse_match(struct checker *c, const struct option *option, const struct node *node)
{
    if (node->type != NODE_MAP || node->count == 0)
        return option_expected(c, option, node, "a map such as {COLUMN: PATH}");
    json_t *paths = json_object();
    for (const struct pair *entry = node->items; entry < node->items + node->count; entry++) {
        json_t *path = option_field(c, option, entry->value);
        json_object_set_new(paths, entry->key->text.data, path ? path : json_null());
    }
    return paths;
}

static json_t *parse_url(struct checker *c, const struct option *option, const struct node *node)
{
    struct error err;
    json_t *url = option_text(c, option, node);
    if (!url || pg_check(json_string_value(url), &err))
        return url;
    json_decref(url);
    return option_fail(c, node->place, "%s", err.text);
}

static const struct option members[] = {
    {"url", .parse = parse_url, .help = "A libpq URL or connection string"},
    {"table", .parse = option_text, .help = "A table or view, as [SCHEMA.]NAME"},
    {"match", .parse = parse_match, .shape = SHAPE_MAP,
     .help = "The field that each column of the key must equal"},
    {"columns", option_list, .item = option_text, .help = "The columns to add; by default all"},
    {"into", .parse = option_text, .help = "A field to put them in; by default the record itself"},
    {"missing", option_word, "dead_letter", .words = "dead_letter|keep|drop",
     .help = "What becomes of a record that has no row"},
    {"fragments", option_int, "64", .min = 1, .max = 1024,
     .help = "How many parts the table is cached in"},
    {"cache", option_size, "64MiB", .help = "The memory for fragments; 0 for none"},
    {"ttl", option_duration, "5m", .min = 1, .words = "forever",
     .help = "A fragment is read again when it is this old"},
    {"updates", .parse = option_text, .help = "The input whose records upsert rows of the table"},
    {"update_when", .parse = option_field,
     .help = "A field that, if true, makes its record an update"},
    {"placement", option_word, "auto", .words = "auto|copy|move",
     .help = "Whether updates go to PostgreSQL at once (copy) or later (move)"},
    {"flush_every", option_duration, "10s", .min = 1,
     .help = "The longest that a moved fragment keeps an update to itself"},
    {0},
};

const struct option lookup_options[] = {
    {"lookup", option_group, .members = members,
     .help = "Adds the columns of a PostgreSQL row to each record"},
    {0},
};

bool lookup_takes_updates(const json_t *own)
{
    return json_object_get(own, "updates") || json_object_get(own, "update_when");
}

static struct place place_of(const struct draft *d, const char *member)
{
    const struct node *node = node_get(node_get(d->entry->value, "lookup"), member);
    return node ? node->place : draft_place(d, "lookup");
}

static bool is_read(const json_t *from, const json_t *input)
{
    for (size_t i = 0; i < json_array_size(from); i++)
        if (json_equal(json_array_get(from, i), input))
            return true;
    return !json_is_array(from);
}

void lookup_check(struct draft *d)
{
    const json_t *own = json_object_get(d->options, "lookup");
    if (!json_is_object(own))
        return;
    refuse_holding(d);
    if (!json_object_get(own, "url") || !json_object_get(own, "table") ||
        !json_object_get(own, "match"))
        option_fail(d->checker, draft_place(d, "lookup"),
                    "'lookup' needs 'url', 'table' and 'match'");
    if (spec_string(own, "into") && strchr(spec_string(own, "into"), '.'))
        option_fail(d->checker, place_of(d, "into"),
                    "'into' is the name of one field, with no '.'");
    if (json_object_get(own, "updates") && json_object_get(own, "update_when"))
        option_fail(d->checker, place_of(d, "update_when"),
                    "'updates' and 'update_when' both say which records are updates; remove one");
    if (spec_string(own, "updates") &&
        !is_read(json_object_get(d->options, "from"), json_object_get(own, "updates")))
        option_fail(d->checker, place_of(d, "updates"),
                    "'updates' names '%.80s', which the stage does not read; add it to 'from'",
                    spec_string(own, "updates"));
}
