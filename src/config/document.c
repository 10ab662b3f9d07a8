#include "config/document.h"

#include "base/map.h"
#include "config/syntax.h"

#include <stdlib.h>
#include <yaml.h>

enum {
    DEEPEST = 64,
    /* Merge keys copy entries, so a small file could otherwise ask for very many. */
    MOST_ITEMS = 500000,
    MOST_REPAIRS = 50,
};

struct builder {
    yaml_parser_t parser;
    yaml_event_t event;
    struct document *document;
    struct problems *problems;
    struct map anchors;
    size_t items;
};

const struct pair *node_find(const struct node *map, const char *key)
{
    for (size_t i = 0; map && map->type == NODE_MAP && i < map->count; i++)
        if (slice_equal(map->items[i].key->text, slice_of(key)))
            return &map->items[i];
    return NULL;
}

const struct node *node_get(const struct node *map, const char *key)
{
    const struct pair *pair = node_find(map, key);
    return pair ? pair->value : NULL;
}

static bool advance(struct builder *b)
{
    yaml_event_delete(&b->event);
    return yaml_parser_parse(&b->parser, &b->event);
}

static struct place here(const struct builder *b)
{
    return syntax_place(b->event.start_mark);
}

static struct node *new_node(struct builder *b, enum node_type type)
{
    struct node *node = mem_zeroed(1, sizeof *node);
    *node = (struct node){.type = type, .place = here(b), .older = b->document->newest};
    b->document->newest = node;
    return node;
}

static bool add_item(struct builder *b, struct node *node, struct pair item)
{
    if (++b->items > MOST_ITEMS) {
        problems_add(b->problems, node->place, "the file has more than %d entries; split it",
                     MOST_ITEMS);
        return false;
    }
    if ((node->count & (node->count - 1)) == 0)
        node->items = mem_resize(node->items, MAX(node->count * 2, 1), sizeof item);
    node->items[node->count++] = item;
    return true;
}

static struct node *build_scalar(struct builder *b)
{
    struct node *node = new_node(b, NODE_TEXT);
    struct slice text = {(const char *)b->event.data.scalar.value, b->event.data.scalar.length};
    node->text = (struct slice){slice_string(text), text.size};
    node->source = b->document->source;
    node->quoted = b->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE;
    if (!node->quoted)
        syntax_check_plain(text, node->place, b->problems);
    static const char *const nulls[] = {"", "~", "null", "Null", "NULL"};
    for (size_t i = 0; !node->quoted && i < COUNT_OF(nulls); i++)
        if (slice_equal(text, slice_of(nulls[i])))
            node->type = NODE_NULL;
    return node;
}

static const struct node *build(struct builder *b, int depth);

static struct node *build_list(struct builder *b, int depth)
{
    struct node *list = new_node(b, NODE_LIST);
    while (advance(b)) {
        if (b->event.type == YAML_SEQUENCE_END_EVENT)
            return list;
        const struct node *item = build(b, depth + 1);
        if (!item || !add_item(b, list, (struct pair){NULL, item}))
            break;
    }
    return NULL;
}

/* `keys` holds the line of each key that the map has. */
static bool add_entry(struct builder *b, struct node *map, struct map *keys, struct pair entry,
                      bool merged)
{
    if (!entry.key->text.data) {
        problems_add(b->problems, entry.key->place,
                     "a key must be text; if this is part of a value, put the value in quotes");
        return true;
    }
    int *line = map_add(keys, entry.key->text, sizeof *line);
    if (*line == 0) {
        *line = entry.key->place.line;
        return add_item(b, map, entry);
    }
    if (!merged)
        problems_add(b->problems, entry.key->place,
                     "'%s' is repeated, first on line %d; remove or rename one",
                     entry.key->text.data, *line);
    return ++b->items <= MOST_ITEMS || add_item(b, map, entry);
}

static bool merge(struct builder *b, struct node *map, struct map *keys, const struct node *from)
{
    size_t count = from->type == NODE_LIST ? from->count : 1;
    for (size_t i = 0; i < count; i++) {
        const struct node *source = from->type == NODE_LIST ? from->items[i].value : from;
        if (source->type != NODE_MAP && source->text.data)
            problems_add(b->problems, source->place, "'<<' takes a map, such as *anchor");
        for (size_t j = 0; source->type == NODE_MAP && j < source->count; j++)
            if (!add_entry(b, map, keys, source->items[j], true))
                return false;
    }
    return true;
}

static struct node *build_map(struct builder *b, int depth)
{
    struct node *map = new_node(b, NODE_MAP);
    struct node *merges = new_node(b, NODE_LIST);
    struct map keys = {0};
    bool ok = true;
    while (ok && (ok = advance(b)) && b->event.type != YAML_MAPPING_END_EVENT) {
        struct pair entry = {build(b, depth + 1), NULL};
        ok = entry.key && advance(b) && (entry.value = build(b, depth + 1));
        if (ok && !entry.key->quoted && slice_equal(entry.key->text, SLICE_LITERAL("<<")))
            ok = add_item(b, merges, entry);
        else if (ok)
            ok = add_entry(b, map, &keys, entry, false);
    }
    for (size_t i = 0; ok && i < merges->count; i++)
        ok = merge(b, map, &keys, merges->items[i].value);
    map_free(&keys);
    return ok ? map : NULL;
}

static const struct node *resolve_alias(struct builder *b)
{
    const char *name = (const char *)b->event.data.alias.anchor;
    const struct node **known = map_find(&b->anchors, slice_of(name));
    if (known)
        return *known;
    problems_add(b->problems, here(b),
                 "no anchor &%s comes before this; if the '*' is text, put the value in quotes",
                 name);
    problems_close_line(b->problems, here(b));
    return new_node(b, NODE_NULL);
}

/* Builds the node that the present event begins. NULL means that reading cannot go on. */
static const struct node *build(struct builder *b, int depth)
{
    if (depth > DEEPEST) {
        problems_add(b->problems, here(b), "nesting is deeper than %d levels; flatten it", DEEPEST);
        return NULL;
    }
    yaml_event_type_t type = b->event.type;
    if (type == YAML_ALIAS_EVENT)
        return resolve_alias(b);
    /* The three kinds of event begin alike. */
    const char *tag = (const char *)b->event.data.scalar.tag;
    if (tag && strncmp(tag, "tag:yaml.org", strlen("tag:yaml.org")) != 0)
        problems_add(b->problems, here(b),
                     "'%s' is a YAML tag, and none is known; put the value in quotes", tag);
    const char *name = (const char *)b->event.data.scalar.anchor;
    char *anchor = name ? mem_string(name) : NULL;
    const struct node *node = type == YAML_SCALAR_EVENT           ? build_scalar(b)
                              : type == YAML_SEQUENCE_START_EVENT ? build_list(b, depth)
                                                                  : build_map(b, depth);
    if (anchor && node)
        *(const struct node **)map_add(&b->anchors, slice_of(anchor), sizeof(void *)) = node;
    free(anchor);
    return node;
}

static const struct node *build_root(struct builder *b)
{
    const struct node *root = NULL;
    while (advance(b)) {
        if (b->event.type == YAML_STREAM_END_EVENT)
            return root ? root : new_node(b, NODE_NULL);
        if (b->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        struct place start = here(b);
        const struct node *node = advance(b) ? build(b, 0) : NULL;
        if (!node)
            break;
        if (!root || root->type == NODE_NULL)
            root = node;
        else if (node->type != NODE_NULL)
            problems_add(b->problems, start, "a second document begins here; remove the '---'");
    }
    return NULL;
}

void document_parse(struct document *d, struct buf *text, struct problems *problems)
{
    *d = (struct document){0};
    syntax_decode(text);
    bool again = true;
    for (int repairs = 0; again && repairs <= MOST_REPAIRS; repairs++) {
        document_free(d);
        d->source = slice_string(buf_slice(text));
        struct builder b = {.document = d, .problems = problems};
        if (!yaml_parser_initialize(&b.parser))
            abort();
        yaml_parser_set_input_string(&b.parser, (const unsigned char *)buf_slice(text).data,
                                     text->size);
        d->root = build_root(&b);
        again = b.parser.error != YAML_NO_ERROR && syntax_explain(&b.parser, text, problems);
        yaml_event_delete(&b.event);
        yaml_parser_delete(&b.parser);
        map_free(&b.anchors);
    }
}

void document_free(struct document *d)
{
    while (d->newest) {
        struct node *node = d->newest;
        d->newest = node->older;
        free((char *)node->text.data);
        free(node->items);
        free(node);
    }
    free(d->source);
    *d = (struct document){0};
}
