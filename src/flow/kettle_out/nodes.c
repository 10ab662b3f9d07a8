/* The steps of a transformation, their names, and the hops between them. */
#include "flow/kettle_out/writer.h"

#include <ctype.h>

enum {
    LONGEST_TITLE = 120
};

void kout_put(struct xml_writer *xml, const char *const *pairs, size_t count)
{
    for (size_t i = 0; i + 1 < count; i += 2)
        xml_put(xml, pairs[i], pairs[i + 1]);
}

const char *kout_operator(struct kout *w, const char *name)
{
    const char *type = dictionary_operator(w->flow->dictionary, "kettle", name);
    if (!type)
        refuse(w->b, w->at, "the dictionary has no Kettle step for the operator %s", name);
    return type ? type : "Dummy";
}

/* Kettle finds a step by its name in any case. */
static struct slice name_key(struct kout *w, const char *name)
{
    char *key = binder_format(w->b, "%s", name);
    for (char *c = key; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return slice_of(key);
}

void kout_rename(struct kout *w, struct kout_node *node, const char *name)
{
    if (node->name)
        map_remove(&w->node_names, name_key(w, node->name));
    size_t size = strlen(name);
    while (size > LONGEST_TITLE || (name[size] & 0xC0) == 0x80)
        size--;
    node->name = name = size > 0 ? binder_format(w->b, "%.*s", (int)size, name) : "Step";
    size_t *last = map_find(&w->node_names, name_key(w, name));
    while (last && map_find(&w->node_names, name_key(w, node->name)))
        node->name = binder_format(w->b, "%s %zu", name, ++*last);
    *(size_t *)map_add(&w->node_names, name_key(w, node->name), sizeof *last) = 1;
}

struct kout_node *kout_node(struct kout *w, const char *type, const char *name)
{
    if (w->node_count == MOST_STEPS)
        refuse(w->b, w->at, "this would take more than %d steps in Kettle; simplify it",
               MOST_STEPS);
    struct kout_node *node = binder_new(w->b, 1, sizeof *node);
    *node = (struct kout_node){.type = type, .xml = {.out = &node->body, .depth = 2}};
    kout_rename(w, node, name);
    *APPEND(w->b, w->nodes, w->node_count) = node;
    return node;
}

void kout_link(struct kout *w, const struct kout_rows *from, struct kout_node *to, const char *role)
{
    struct kout_rows rows = *from;
    /* Two steps have one hop at most. */
    for (size_t i = 0; i < to->hop_count; i++)
        if (to->hops[i].from == rows.node)
            kout_then(w, &rows, kout_operator(w, "pass"), "Second copy");
    *APPEND(w->b, to->hops, to->hop_count) = (struct kout_hop){rows.node, role};
    rows.node->targets[rows.branch] = to;
    rows.node->copies += rows.branch == BRANCH_ALL;
}

struct xml_writer *kout_then(struct kout *w, struct kout_rows *rows, const char *type,
                             const char *name)
{
    struct kout_node *node = kout_node(w, type, name);
    kout_link(w, rows, node, NULL);
    rows->node = node;
    rows->branch = BRANCH_ALL;
    return &node->xml;
}

struct kout_node *kout_wait(struct kout *w, struct kout_rows *rows)
{
    KOUT_PUT(kout_then(w, rows, kout_operator(w, "wait"), "Wait for all rows"), "pass_all_rows",
             "Y", "directory", "%%java.io.tmpdir%%", "prefix", "block", "cache_size", "100000",
             "compress", "N");
    rows->node->blocks = true;
    return rows->node;
}
