#include "operators/sql/options.h"

#include "base/spec.h"
#include "config/topology.h"
#include "operators/operator.h"
#include "operators/sql/inputs.h"
#include "operators/sql/query.h"
#include "operators/sql/registry.h"
#include "operators/statement.h"

#include <stdlib.h>

enum {
    MOST_QUERIES = 256
};

static json_t *parse_queries(struct checker *c, const struct option *option,
                             const struct node *node)
{
    if (node->type == NODE_TEXT)
        return option_fail(c, node->place,
                           "'queries' gives each query a name; for one without, write 'query'");
    if (node->type != NODE_MAP)
        return option_expected(c, option, node, "a map such as {total: SELECT ...}");
    if (node->count > MOST_QUERIES)
        return option_fail(c, node->place, "a stage has at most %d queries; make two stages",
                           MOST_QUERIES);
    json_t *queries = json_object();
    for (const struct pair *entry = node->items; entry < node->items + node->count; entry++) {
        const char *name = entry->key->text.data;
        json_t *text = option_text(c, &(struct option){.name = name}, entry->value);
        if (option_is_name(name) && strcmp(name, TOPOLOGY_DEAD) != 0) {
            json_object_set_new(queries, name, text ? text : json_null());
            continue;
        }
        json_decref(text);
        option_fail(c, entry->key->place,
                    "'%s' cannot name an output; begin with a letter, go on with letters, digits, "
                    "'_' or '-', and avoid 'dead'",
                    name);
    }
    return queries;
}

static const struct option members[] = {
    {"query", .parse = option_text, .help = "One query, whose results are the main output"},
    {"queries", .parse = parse_queries, .shape = SHAPE_MAP,
     .help = "Queries by name, each of which is a named output"},
    {"lateness", option_duration, "0s", .help = "How far out of order records may come"},
    {"idle", option_duration, "1m", .min = 1, .words = "never",
     .help = "An input that is silent for this long no longer keeps windows open"},
    {"late", option_word, "dead_letter", .words = "dead_letter|drop",
     .help = "What becomes of a record whose windows have closed"},
    {"memory", option_size, "64MiB", .min = KIB(64),
     .help = "What one window's rows may take before they go to disk"},
    {0},
};

const struct option sql_options[] = {
    {"sql", option_group, .members = members, .words = "short",
     .help = "Runs SQL queries on its inputs, record by record or in windows"},
    {0},
};

struct check {
    struct draft *draft;
    const char **inputs; /* NULL if they are not known */
    bool has_windows, has_records;
};

static void check_query(struct check *c, const struct node *node, const char *text)
{
    if (!text || !node)
        return;
    struct sql_error err;
    struct query *q = query_parse(text, c->inputs, &err);
    if (!q)
        statement_report(c->draft->checker, node, text, &err);
    c->has_windows |= q && q->size > 0;
    c->has_records |= !q || q->size == 0;
    query_free(q);
}

void sql_check(struct draft *d)
{
    const json_t *own = json_object_get(d->options, "sql");
    const struct node *node = node_get(d->entry->value, "sql");
    if (json_is_object(own) && !json_object_get(own, "query") && !json_object_get(own, "queries"))
        option_fail(d->checker, draft_place(d, "sql"),
                    "'sql' has no query; add 'query' or 'queries'");
    refuse_holding(d);
    struct check c = {.draft = d};
    if (json_is_array(json_object_get(d->options, "from")))
        c.inputs = inputs_names(d->options);
    check_query(&c, node && node->type == NODE_TEXT ? node : node_get(node, "query"),
                spec_string(own, "query"));
    json_t *outputs = json_array();
    const char *name = NULL;
    json_t *text = NULL;
    json_object_foreach(json_object_get(own, "queries"), name, text) {
        check_query(&c, node_get(node_get(node, "queries"), name), json_string_value(text));
        json_array_append_new(outputs, json_string(name));
    }
    json_array_append_new(outputs, json_string(REGISTRY_OUTPUT));
    json_object_set_new(d->options, "outputs", outputs);
    d->lacks_main = !json_object_get(own, "query") && json_array_size(outputs) > 1;
    if (c.has_windows)
        d->keys = c.has_records ? KEYS_SOME : KEYS_NONE;
    free(c.inputs);
}
