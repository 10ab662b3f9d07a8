#include "config/outline.h"

#include "base/file.h"
#include "config/stage.h"
#include "config/topology.h"

#include <stdlib.h>

/* Keeps the keys that begin a line at the first two levels, which is where stages are named. */
static void keep_headings(struct buf *out, const char *text)
{
    size_t stage_indent = 0;
    for (const char *line = text; *line; line += *line == '\n') {
        size_t indent = strspn(line, " ");
        char *key = slice_string((struct slice){line + indent, strcspn(line + indent, ":\n")});
        if (option_is_name(key) && line[indent + strlen(key)] == ':') {
            if (indent == 0 || stage_indent == 0)
                stage_indent = indent;
            if (indent == stage_indent)
                buf_format(out, "%s%s:\n", indent ? " " : "", key);
        }
        free(key);
        line += strcspn(line, "\n");
    }
}

static void parse_leniently(struct document *document, struct buf *text)
{
    struct problems problems = {0};
    document_parse(document, text, &problems);
    if (!document->root) {
        struct buf headings = {0};
        keep_headings(&headings, buf_string(text));
        document_free(document);
        document_parse(document, &headings, &problems);
        buf_free(&headings);
    }
    problems_free(&problems);
}

static void add_output(json_t *names, const char *stage, const char *output, const char *what)
{
    if (!output || !option_is_name(output))
        return;
    char *name = mem_format("%s.%s", stage, output);
    json_object_set_new(names, name, json_string(what));
    free(name);
}

static void add_keys(json_t *names, const char *stage, const struct node *map)
{
    for (size_t i = 0; map && map->type == NODE_MAP && i < map->count; i++)
        add_output(names, stage, map->items[i].key->text.data, "named output");
}

static void add_outputs(json_t *names, const char *stage, const struct node *options)
{
    const struct node *outputs = node_get(options, "outputs");
    add_keys(names, stage, node_get(options, "route"));
    add_keys(names, stage, node_get(node_get(options, "sql"), "queries"));
    if (node_get(options, "route") || node_get(options, "join"))
        add_output(names, stage, node_get(options, "join") ? "unmatched" : "rest", "named output");
    if (outputs && outputs->type == NODE_TEXT)
        add_output(names, stage, outputs->text.data, "named output");
    for (size_t i = 0; outputs && outputs->type == NODE_LIST && i < outputs->count; i++)
        add_output(names, stage, outputs->items[i].value->text.data, "named output");
    add_output(names, stage, TOPOLOGY_DEAD, "dead letters");
}

static void add_section(json_t *names, const struct node *section, enum role role, bool outputs)
{
    size_t count = section && section->type == NODE_MAP ? section->count : 0;
    for (size_t i = 0; i < MIN(count, (size_t)TOPOLOGY_MOST_STAGES); i++) {
        const char *stage = section->items[i].key->text.data;
        if (!option_is_name(stage))
            continue;
        if (!outputs || role != ROLE_SINK)
            json_object_set_new(names, stage, json_string(stage_role_name(role)));
        if (outputs)
            add_outputs(names, stage, section->items[i].value);
    }
}

json_t *outline_read(const char *path, unsigned roles, bool outputs)
{
    json_t *names = json_object();
    struct buf text = {0};
    struct file_facts facts;
    struct error ignored;
    if (file_describe(-1, path, &facts, &ignored) && facts.regular &&
        file_load(path, TOPOLOGY_LARGEST_FILE, &text, &ignored)) {
        struct document document;
        parse_leniently(&document, &text);
        for (const struct topology_section *s = topology_sections; s->name; s++)
            if (s->role & roles)
                add_section(names, node_get(document.root, s->name), s->role, outputs);
        document_free(&document);
    }
    buf_free(&text);
    return names;
}
