/* Finishes the graph of steps, lays it out, and writes the .ktr file. */
#include "flow/kettle_out/writer.h"

enum {
    MARGIN = 80,
    COLUMN_WIDTH = 160,
    ROW_HEIGHT = 96,
    NOTE_WIDTH = 400,
    LINE_HEIGHT = 16,
};

static void add_in_order(struct kout *w, struct map *seen, struct kout_node *node)
{
    if (map_find(seen, ADDRESS_KEY(node)))
        return;
    map_add(seen, ADDRESS_KEY(node), 1);
    for (size_t i = 0; i < node->hop_count; i++)
        add_in_order(w, seen, node->hops[i].from);
    *APPEND(w->b, w->nodes, w->node_count) = node;
}

/* Puts each step after those that lead to it. Few are not, so this does not go deep. */
static void order_nodes(struct kout *w)
{
    struct kout_node **made = w->nodes;
    size_t count = w->node_count;
    struct map seen = {0};
    w->nodes = NULL;
    w->node_count = 0;
    for (size_t i = 0; i < count; i++)
        add_in_order(w, &seen, made[i]);
    map_free(&seen);
}

/* A JoinRows leaves its main rows waiting until it has all of the others, and an Append its tail.
 */
static bool is_left_waiting(const struct kout_hop *hop)
{
    return hop->role && (strcmp(hop->role, "main") == 0 || strcmp(hop->role, "tail_name") == 0);
}

/* If such rows come from a step with other hops, that step would stop once the hop is full, perhaps
 * for ever. */
static void untie(struct kout *w)
{
    for (size_t i = 0, count = w->node_count; i < count; i++) {
        struct kout_node *node = w->nodes[i];
        for (size_t k = 0; k < node->hop_count; k++) {
            struct kout_hop *hop = &node->hops[k];
            if (hop->from->is_tied && is_left_waiting(hop))
                hop->from = kout_wait(w, &(struct kout_rows){.node = hop->from});
            node->is_tied |= hop->from->is_tied && !node->blocks;
        }
        node->is_tied |= node->copies > 1;
    }
}

/* Rows flow to the right. A step is as late as it can be, in the row of its first input if that
 * place is free. Gives the number of rows. */
static int lay_out(struct kout *w)
{
    int last = 0, rows = 0;
    for (size_t i = w->node_count; i-- > 0;) {
        const struct kout_node *node = w->nodes[i];
        for (size_t k = 0; k < node->hop_count; k++)
            node->hops[k].from->x = MAX(node->hops[k].from->x, node->x + 1);
        last = MAX(last, node->x);
    }
    int *lowest = binder_new(w->b, (size_t)last + 1, sizeof *lowest); /* free row in each column */
    for (size_t i = 0; i < w->node_count; i++) {
        struct kout_node *node = w->nodes[i];
        node->x = last - node->x;
        node->y = MAX(node->hop_count > 0 ? node->hops[0].from->y : 0, lowest[node->x]);
        lowest[node->x] = node->y + 1;
        rows = MAX(rows, node->y + 1);
    }
    return rows;
}

static const char *number(struct kout *w, int n)
{
    return binder_format(w->b, "%d", n);
}

static void put_calculation(struct xml_writer *xml, const struct kout_calculation *c)
{
    KOUT_GROUP(xml, "calculation", "field_name", c->name, "calc_type", c->operation, "field_a",
               c->operands[0], "field_b", c->operands[1], "field_c", c->operands[2], "value_type",
               c->kind, "value_length", "-1", "value_precision", "-1", "remove",
               KOUT_FLAG(c->is_removed), "conversion_mask", c->mask, "decimal_symbol", c->decimal,
               "grouping_symbol", c->group, "currency_symbol", c->currency);
}

static void put_step(struct kout *w, struct xml_writer *xml, const struct kout_node *node)
{
    xml_open(xml, "step", NULL);
    KOUT_PUT(xml, "name", node->name, "type", node->type, "description", NULL, "distribute", "N",
             "copies", "1");
    KOUT_GROUP(xml, "partitioning", "method", "none", "schema_name", NULL);
    for (size_t i = 0; i < node->hop_count; i++)
        if (node->hops[i].role)
            xml_put(xml, node->hops[i].role, node->hops[i].from->name);
    if (node->targets[BRANCH_TRUE] && node->targets[BRANCH_FALSE])
        KOUT_PUT(xml, "send_true_to", node->targets[BRANCH_TRUE]->name, "send_false_to",
                 node->targets[BRANCH_FALSE]->name);
    for (size_t i = 0; i < node->calculation_count; i++)
        put_calculation(xml, node->calculations[i]);
    buf_add(xml->out, buf_slice(&node->body));
    xml->has_failed |= node->xml.has_failed;
    KOUT_GROUP(xml, "GUI", "xloc", number(w, MARGIN + node->x * COLUMN_WIDTH), "yloc",
               number(w, MARGIN + node->y * ROW_HEIGHT), "draw", "Y");
    xml_close(xml, "step");
}

/* That of the first file, without its folder and its extension. */
static const char *flow_title(struct kout *w)
{
    const struct part *part = w->flow->step_count > 0 ? w->flow->steps[0]->part : NULL;
    const char *path = part ? part->path : "flow", *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path, *dot = strrchr(name, '.');
    return binder_format(w->b, "%.*s",
                         (int)(dot && dot > name ? (size_t)(dot - name) : strlen(name)), name);
}

static void put_notes(struct kout *w, struct xml_writer *xml, int rows)
{
    int lines = 1;
    for (size_t i = 0; i < w->notes.size; i++)
        lines += w->notes.data[i] == '\n';
    xml_open(xml, "notepads", NULL);
    if (w->notes.size > 0)
        KOUT_GROUP(xml, "notepad", "note", buf_string(&w->notes), "xloc", number(w, MARGIN), "yloc",
                   number(w, MARGIN + rows * ROW_HEIGHT), "width", number(w, NOTE_WIDTH), "heigth",
                   number(w, lines * LINE_HEIGHT)); /* as Kettle spells it */
    xml_close(xml, "notepads");
}

void kout_document(struct kout *w, struct buf *out)
{
    order_nodes(w);
    untie(w);
    order_nodes(w);
    int rows = lay_out(w);

    struct xml_writer xml = {.out = out};
    buf_format(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    xml_open(&xml, "transformation", NULL);
    xml_open(&xml, "info", NULL);
    KOUT_PUT(&xml, "name", flow_title(w), "description", NULL, "trans_type", "Normal", "directory",
             "/");
    kout_put_parameters(w, &xml);
    KOUT_PUT(&xml, "size_rowset", "10000", "unique_connections", "N");
    xml_close(&xml, "info");
    put_notes(w, &xml, rows);
    kout_put_connections(w, &xml);
    xml_open(&xml, "order", NULL);
    for (size_t i = 0; i < w->node_count; i++)
        for (size_t k = 0; k < w->nodes[i]->hop_count; k++)
            KOUT_GROUP(&xml, "hop", "from", w->nodes[i]->hops[k].from->name, "to",
                       w->nodes[i]->name, "enabled", "Y");
    xml_close(&xml, "order");
    for (size_t i = 0; i < w->node_count; i++)
        put_step(w, &xml, w->nodes[i]);
    xml_close(&xml, "transformation");
    if (xml.has_failed)
        refuse(w->b, 0, "a name or a text has a control character, which a .ktr file cannot hold");
}
