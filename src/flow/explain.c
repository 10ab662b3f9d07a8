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

void flow_explain_text(struct flow *f, struct buf *out)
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

void flow_explain_dot(struct flow *f, struct buf *out)
{
    struct flow_graph g;
    struct buf label = {0};
    flow_graph_make(f, &g);
    buf_add(out, SLICE_LITERAL("digraph flow {\n  node [shape=box, style=rounded];\n"));
    for (size_t i = 0; i < g.count; i++) {
        const struct vertex *v = &g.vertices[i];
        label.size = 0;
        if (!v->plan)
            buf_format(&label, "%s: ", v->step->name);
        phrase_vertex(f, &g, v, &label);
        buf_format(out, "  n%zu [label=", i);
        add_label(out, buf_slice(&label));
        buf_format(out, "%s];\n",
                   v->plan                           ? ""
                   : v->step->kind == FLOW_BLACK_BOX ? ", style=filled"
                   : v->step->dataset                ? ", shape=cylinder, style=solid"
                                                     : ", style=bold");
        for (const struct arc *a = v->arcs; a < v->arcs + v->arc_count; a++)
            buf_format(out, "  n%zu -> n%zu [label=\"%s\"];\n", a->from, i,
                       strcmp(a->role, "input") == 0 ? "" : a->role);
    }
    buf_add(out, SLICE_LITERAL("}\n"));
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

void flow_explain_json(struct flow *f, struct buf *out)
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
    json_t *all = json_pack("{so so}", "nodes", nodes, "edges", edges);
    char *text = json_dumps(all, JSON_COMPACT);
    buf_format(out, "%s\n", text);
    free(text);
    json_decref(all);
    flow_graph_free(&g);
}
