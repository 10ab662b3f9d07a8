#include "flow/explain.h"

#include "base/text.h"
#include "flow/graph.h"
#include "flow/phrase.h"

#include <stdlib.h>

enum {
    LABEL_WIDTH = 60,
    LONGEST_LABEL = 600,
};

static void add_lines(struct flow *f, const struct flow_graph *g, const struct vertex *v,
                      const char *role, int depth, struct buf *out)
{
    struct buf line = {0};
    if (!v->plan)
        buf_format(&line, "%s: ", v->step->name);
    else if (strcmp(role, "subquery") == 0)
        buf_format(&line, "subquery %zu: ", flow_graph_number(g, v->plan));
    phrase_vertex(f, g, v, &line);
    if (!v->plan && v->step->at)
        buf_format(&line, "  [%s]", flow_place(f, v->step->at));
    buf_format(out, "%*s", 2 * depth, "");
    text_escape(out, buf_slice(&line));
    buf_add_byte(out, '\n');
    buf_free(&line);
    for (size_t i = 0; i < v->arc_count; i++)
        if (g->vertices[v->arcs[i].from].plan)
            add_lines(f, g, &g->vertices[v->arcs[i].from], v->arcs[i].role, depth + 1, out);
}

static void add_text(struct flow *f, struct buf *out)
{
    struct flow_graph g;
    flow_graph_make(f, &g);
    for (size_t i = 0; i < g.count; i++)
        if (!g.vertices[i].plan)
            add_lines(f, &g, &g.vertices[i], "", 0, out);
    flow_graph_free(&g);
}

/* Breaks lines at spaces. */
static void add_label(struct buf *out, struct slice text)
{
    struct buf safe = {0};
    text_escape(&safe, text);
    size_t i = 0;
    buf_add_byte(out, '"');
    for (size_t width = 0; i < safe.size && (i < LONGEST_LABEL || safe.data[i] != ' '); i++) {
        char c = safe.data[i];
        bool breaks = c == ' ' && width > LABEL_WIDTH;
        width = breaks ? 0 : width + 1;
        if (c == '&')
            buf_add(out, SLICE_LITERAL("&amp;"));
        else
            buf_format(out, "%s%c", breaks || c == '"' || c == '\\' ? "\\" : "", breaks ? 'n' : c);
    }
    buf_format(out, "%s\"", i < safe.size ? " ..." : "");
    buf_free(&safe);
}

/* The names of the nodes begin with `prefix`. */
static void add_nodes(struct flow *f, char prefix, struct buf *out)
{
    struct flow_graph g;
    struct buf label = {0};
    flow_graph_make(f, &g);
    for (size_t i = 0; i < g.count; i++) {
        const struct vertex *v = &g.vertices[i];
        label.size = 0;
        if (!v->plan)
            buf_format(&label, "%s: ", v->step->name);
        phrase_vertex(f, &g, v, &label);
        buf_format(out, "  %c%zu [label=", prefix, i);
        add_label(out, buf_slice(&label));
        buf_format(out, "%s];\n",
                   v->plan                           ? ""
                   : v->step->kind == FLOW_BLACK_BOX ? ", style=filled"
                   : v->step->dataset                ? ", shape=cylinder, style=solid"
                                                     : ", style=bold");
        for (const struct arc *a = v->arcs; a < v->arcs + v->arc_count; a++)
            buf_format(out, "  %c%zu -> %c%zu [label=\"%s\"];\n", prefix, a->from, prefix, i,
                       strcmp(a->role, "input") == 0 ? "" : a->role);
    }
    buf_free(&label);
    flow_graph_free(&g);
}

static json_t *columns_json(struct flow *f, const struct vertex *v)
{
    json_t *list = json_array();
    struct column *const *columns = v->plan ? v->plan->columns : v->step->columns;
    for (size_t i = 0; i < (v->plan ? v->plan->column_count : v->step->column_count); i++)
        json_array_append_new(list,
                              json_pack("{so ss}", "name", text_json(slice_of(columns[i]->name)),
                                        "type", declared_name(f->binder, columns[i]->declared)));
    return list;
}

static json_t *vertex_json(struct flow *f, const struct flow_graph *g, size_t number)
{
    const struct vertex *v = &g->vertices[number];
    const char *place = flow_place(f, v->plan ? v->plan->at : v->step->at);
    struct buf text = {0};
    phrase_vertex(f, g, v, &text);
    json_t *node = json_pack(
        "{sI so ss so so so}", "id", (json_int_t)number, "step", text_json(slice_of(v->step->name)),
        "operation", vertex_operation(v), "description", text_json(buf_slice(&text)), "place",
        text_json(*place ? slice_of(place) : SLICE_NONE), "columns", columns_json(f, v));
    buf_free(&text);
    return node;
}

static json_t *graph_json(struct flow *f)
{
    struct flow_graph g;
    flow_graph_make(f, &g);
    json_t *nodes = json_array(), *edges = json_array();
    for (size_t i = 0; i < g.count; i++) {
        const struct vertex *v = &g.vertices[i];
        json_array_append_new(nodes, vertex_json(f, &g, i));
        for (const struct arc *a = v->arcs; a < v->arcs + v->arc_count; a++)
            json_array_append_new(edges, json_pack("{sI sI ss}", "from", (json_int_t)a->from, "to",
                                                   (json_int_t)i, "role", a->role));
    }
    flow_graph_free(&g);
    return json_pack("{so so}", "nodes", nodes, "edges", edges);
}

/* Takes the value. */
static void add_json(json_t *value, struct buf *out)
{
    char *text = json_dumps(value, JSON_COMPACT);
    buf_format(out, "%s", text ? text : "null");
    free(text);
    json_decref(value);
}

void flow_explain_before(struct flow *f, enum explain_format format, struct buf *before)
{
    if (format == EXPLAIN_TEXT)
        add_text(f, before);
    else if (format == EXPLAIN_DOT)
        add_nodes(f, 'b', before);
    else
        add_json(graph_json(f), before);
}

static void explain_text(struct flow *f, struct buf *before, struct buf *out)
{
    if (before)
        buf_format(out, "Before:\n%s\nChanges:\n%s", buf_string(before),
                   f->change_count == 0 ? "  none\n" : "");
    else if (f->change_count > 0)
        buf_format(out, "Changes:\n");
    for (size_t i = 0; i < f->change_count; i++) {
        buf_format(out, "  ");
        text_escape(out, slice_of(f->changes[i].text));
        buf_add_byte(out, '\n');
    }
    if (before || f->change_count > 0)
        buf_format(out, "\n%s", before ? "After:\n" : "");
    add_text(f, out);
}

static void explain_dot(struct flow *f, struct buf *before, struct buf *out)
{
    buf_format(out, "digraph flow {\n  node [shape=box, style=rounded];\n");
    if (before)
        buf_format(out,
                   "subgraph cluster_before {\n  label=\"before\";\n%s}\n"
                   "subgraph cluster_after {\n  label=\"after\";\n",
                   buf_string(before));
    add_nodes(f, 'n', out);
    buf_format(out, "%s}\n", before ? "}\n" : "");
}

static void explain_json(struct flow *f, struct buf *before, struct buf *out)
{
    json_t *all = graph_json(f), *changes = json_array();
    for (const struct remark *c = f->changes; c < f->changes + f->change_count; c++) {
        const char *place = flow_place(f, c->at);
        json_array_append_new(changes,
                              json_pack("{so so}", "description", text_json(slice_of(c->text)),
                                        "place", text_json(*place ? slice_of(place) : SLICE_NONE)));
    }
    if (before)
        json_object_set_new(all, "before", json_loads(buf_string(before), JSON_ALLOW_NUL, NULL));
    if (before || f->change_count > 0)
        json_object_set(all, "changes", changes);
    json_decref(changes);
    add_json(all, out);
    buf_add_byte(out, '\n');
}

void flow_explain(struct flow *f, enum explain_format format, struct buf *before, struct buf *out)
{
    static void (*const explainers[])(struct flow * f, struct buf * before, struct buf * out) = {
        [EXPLAIN_TEXT] = explain_text, [EXPLAIN_DOT] = explain_dot, [EXPLAIN_JSON] = explain_json};
    explainers[format](f, before, out);
}
