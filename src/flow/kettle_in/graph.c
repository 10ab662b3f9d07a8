/* The steps of a transformation, its hops, and the order in which to read them. */
#include "flow/kettle_in/reader.h"

#include "base/text.h"

#include <strings.h>

enum {
    MOST_NODES = 4000,
    MOST_HOPS = 8000,
};

struct nodes {
    struct ktr_node **list;
    size_t count;
};

static struct ktr_node *node_named(const struct nodes *all, const char *name)
{
    for (size_t i = 0; i < all->count; i++)
        if (strcasecmp(all->list[i]->name, name) == 0)
            return all->list[i];
    return NULL;
}

static void list_nodes(struct ktr *r, struct nodes *all)
{
    XML_EACH(x, r->root, "step") {
        struct ktr_node *node = binder_new(r->b, 1, sizeof *node);
        *node =
            (struct ktr_node){.name = ktr_text(x, "name"), .type = ktr_text(x, "type"), .xml = x};
        if (!*node->name || !*node->type)
            refuse(r->b, x->at, "this step has no <%s>", *node->name ? "type" : "name");
        else if (node_named(all, node->name))
            refuse(r->b, x->at, "two steps are named '%s'; rename one", node->name);
        else if (all->count == MOST_NODES)
            refuse(r->b, x->at, "the transformation has more than %d steps; split it", MOST_NODES);
        if (flow_failed(r->flow))
            return;
        *APPEND(r->b, all->list, all->count) = node;
    }
}

static struct ktr_node *end_of(struct ktr *r, const struct nodes *all, const struct xml *hop,
                               const char *end)
{
    struct suggestion similar = {.word = ktr_text(hop, end)};
    struct ktr_node *node = node_named(all, similar.word);
    if (node)
        return node;
    for (size_t i = 0; i < all->count; i++)
        text_suggest(&similar, all->list[i]->name);
    refuse(r->b, hop->at, "this hop leads %s '%s', but no step has that name%s", end, similar.word,
           similar.best ? binder_format(r->b, "; did you mean '%s'?", similar.best) : "");
    return NULL;
}

static struct ktr_hop *hop_between(const struct ktr_node *from, const struct ktr_node *to)
{
    for (size_t i = 0; from && i < from->output_count; i++)
        if (from->outputs[i]->to == to)
            return from->outputs[i];
    return NULL;
}

static void add_hop(struct ktr *r, struct ktr_node *from, struct ktr_node *to)
{
    struct ktr_hop *hop = binder_new(r->b, 1, sizeof *hop);
    *hop = (struct ktr_hop){.from = from, .to = to};
    *APPEND(r->b, from->outputs, from->output_count) = hop;
    *APPEND(r->b, to->inputs, to->input_count) = hop;
    to->waits_for++;
}

static void list_hops(struct ktr *r, const struct nodes *all)
{
    size_t count = 0;
    XML_EACH(x, xml_child(r->root, "order"), "hop") {
        if (++count > MOST_HOPS)
            refuse(r->b, x->at, "the transformation has more than %d hops; split it", MOST_HOPS);
        struct ktr_node *from = end_of(r, all, x, "from"), *to = end_of(r, all, x, "to");
        if (!from || !to || flow_failed(r->flow))
            return;
        if (xml_child(x, "enabled") && !ktr_flag(x, "enabled"))
            from->has_disabled_hop = to->has_disabled_hop = true;
        else if (!hop_between(from, to))
            add_hop(r, from, to);
    }
}

static void mark_error_hops(struct ktr *r, const struct nodes *all)
{
    size_t count = 0;
    XML_EACH(x, xml_child(r->root, "step_error_handling"), "error") {
        if (++count > MOST_NODES) {
            refuse(r->b, x->at, "more than %d steps are said to handle errors", MOST_NODES);
            return;
        }
        struct ktr_hop *hop = hop_between(node_named(all, ktr_text(x, "source_step")),
                                          node_named(all, ktr_text(x, "target_step")));
        if (hop && ktr_flag(x, "is_enabled") && !hop->from->errors) {
            hop->carries_errors = true;
            hop->from->errors = x;
        }
    }
}

/* A step that still waits has an input that does, so going back for long enough ends in a loop. */
static void refuse_loop(struct ktr *r, const struct nodes *all, const struct ktr_node *node)
{
    for (size_t turn = 0; turn < all->count; turn++) {
        size_t i = 0;
        while (node->inputs[i]->from->waits_for == 0)
            i++;
        node = node->inputs[i]->from;
    }
    refuse(r->b, node->xml->at, "the hops form a loop through the step '%s'; remove one of them",
           node->name);
}

struct ktr_node **ktr_graph(struct ktr *r, size_t *count)
{
    struct nodes all = {0}, order = {0};
    list_nodes(r, &all);
    list_hops(r, &all);
    mark_error_hops(r, &all);

    for (size_t i = 0; i < all.count; i++)
        if (all.list[i]->input_count == 0 && all.list[i]->output_count > 0)
            *APPEND(r->b, order.list, order.count) = all.list[i];
    for (size_t i = 0; i < order.count; i++) {
        for (size_t k = 0; k < order.list[i]->output_count; k++) {
            struct ktr_node *next = order.list[i]->outputs[k]->to;
            if (--next->waits_for == 0 && next->output_count > 0)
                *APPEND(r->b, order.list, order.count) = next;
        }
    }
    for (size_t i = 0; i < all.count && !flow_failed(r->flow); i++) {
        struct ktr_node *node = all.list[i];
        if (node->waits_for > 0)
            refuse_loop(r, &all, node);
        else if (node->output_count == 0 && (node->input_count > 0 || !node->has_disabled_hop))
            *APPEND(r->b, order.list, order.count) = node;
    }
    *count = order.count;
    return order.list;
}
