#include "flow/xlm/xlm.h"

#include <inttypes.h>

struct xlm_writer {
    struct flow *flow;
    struct flow_graph graph;
    struct xml_writer xml;
    struct map columns; /* their ids, which count from 1 */
};

static const char *escaped(struct xlm_writer *w, const char *text)
{
    return text ? xlm_escape(w->flow, slice_of(text)) : NULL;
}

static const char *numeral(struct xlm_writer *w, int64_t number)
{
    return binder_format(w->flow->binder, "%" PRId64, number);
}

static const char *yes_if(bool holds)
{
    return holds ? "yes" : NULL;
}

static const char *node_id(struct xlm_writer *w, size_t number)
{
    return binder_format(w->flow->binder, "n%zu", number);
}

static const char *column_id(struct xlm_writer *w, const struct column *column)
{
    size_t *id = map_add(&w->columns, (struct slice){(const char *)&column->number, sizeof(size_t)},
                         sizeof *id);
    *id = *id ? *id : w->columns.count;
    return binder_format(w->flow->binder, "c%zu", *id);
}

static const char *type_of(struct xlm_writer *w, struct declared_type type)
{
    return type.type == TYPE_ANY ? NULL : declared_name(w->flow->binder, type);
}

static void put_value(struct xlm_writer *w, const char *name, struct value v, const char *type)
{
    struct buf text = {0};
    if (!value_is_null(v))
        value_add_text(&text, v);
    xml_element(&w->xml, name, XML_ATTRIBUTES("type", type, "null", yes_if(value_is_null(v))),
                xlm_escape(w->flow, buf_slice(&text)));
    buf_free(&text);
}

static void put_expr(struct xlm_writer *w, const struct expr *x)
{
    const char *word = xlm_expr_words[x->kind];
    if (x->kind == EXPR_CONSTANT) {
        put_value(w, word, x->constant, type_of(w, expr_declared(x)));
        return;
    }
    const char *const *attributes =
        XML_ATTRIBUTES("ref", x->kind == EXPR_COLUMN ? column_id(w, x->column) : NULL, "function",
                       x->function ? escaped(w, x->function->name) : NULL, "type",
                       x->kind == EXPR_CAST ? type_of(w, x->cast) : NULL, "node",
                       x->subquery ? node_id(w, flow_graph_number(&w->graph, x->subquery)) : NULL);
    if (x->count == 0) {
        xml_element(&w->xml, word, attributes, NULL);
        return;
    }
    xml_open(&w->xml, word, attributes);
    for (size_t i = 0; i < x->count; i++)
        put_expr(w, x->args[i]);
    xml_close(&w->xml, word);
}

static void put_held(struct xlm_writer *w, const char *name, const char *const *attributes,
                     const struct expr *x)
{
    if (!x)
        return;
    xml_open(&w->xml, name, attributes);
    put_expr(w, x);
    xml_close(&w->xml, name);
}

static void put_order(struct xlm_writer *w, const struct sort_key *keys, size_t count)
{
    for (const struct sort_key *k = keys; k < keys + count; k++)
        put_held(w, "order",
                 XML_ATTRIBUTES("descending", yes_if(k->descending), "nullsFirst",
                                yes_if(k->nulls_first)),
                 k->expr);
}

#define COLUMN_ATTRIBUTES(w, c)                                                                    \
    "id", column_id(w, c), "name", escaped(w, (c)->name), "type", type_of(w, (c)->declared)

static void put_summary(struct xlm_writer *w, const struct summary *s, bool has_frame)
{
    xml_open(&w->xml, "summary",
             XML_ATTRIBUTES(COLUMN_ATTRIBUTES(w, s->column), "function", s->name, "distinct",
                            yes_if(s->distinct)));
    for (size_t i = 0; i < s->count; i++)
        put_held(w, "argument", NULL, s->args[i]);
    put_held(w, "condition", NULL, s->filter);
    put_order(w, s->order, s->order_count);
    if (has_frame)
        xml_element(&w->xml, "frame",
                    XML_ATTRIBUTES("peers", yes_if(s->frame.unit == FRAME_PEERS), "first",
                                   s->frame.first > INT64_MIN ? numeral(w, s->frame.first) : NULL,
                                   "last",
                                   s->frame.last < INT64_MAX ? numeral(w, s->frame.last) : NULL),
                    NULL);
    xml_close(&w->xml, "summary");
}

static void put_operator(struct xlm_writer *w, const struct plan *plan)
{
    for (const struct field *x = plan->scan.fields; x < plan->scan.fields + plan->scan.field_count;
         x++)
        xml_element(&w->xml, "attr",
                    XML_ATTRIBUTES(COLUMN_ATTRIBUTES(w, x->column), "reads", escaped(w, x->path)),
                    NULL);
    for (size_t i = 0; plan->kind >= PLAN_UNION && i < plan->column_count; i++)
        xml_element(&w->xml, "attr", XML_ATTRIBUTES(COLUMN_ATTRIBUTES(w, plan->columns[i])), NULL);
    for (const struct binding *x = plan->bindings; x < plan->bindings + plan->binding_count; x++) {
        if (plan->kind == PLAN_OVER)
            put_held(w, "partition", NULL, x->expr);
        else
            put_held(w, "attr", XML_ATTRIBUTES(COLUMN_ATTRIBUTES(w, x->column)), x->expr);
    }
    put_held(w, "condition", NULL, plan->condition);
    put_order(w, plan->order, plan->order_count);
    for (size_t i = 0; i < plan->summary_count; i++)
        put_summary(w, &plan->summaries[i], plan->kind == PLAN_OVER);
}

static void put_traits(struct xlm_writer *w, const char *element, const struct traits *t)
{
    for (size_t i = 0; i < t->count; i++)
        xml_element(&w->xml, element, XML_ATTRIBUTES("name", escaped(w, t->list[i].name)),
                    escaped(w, t->list[i].value));
}

/* Kettle writes "Encrypted " alone for none, and what follows that word is only obscured. */
static void remark_on_password(struct xlm_writer *w, const char *text)
{
    if (text && strncmp(text, "Encrypted", strlen("Encrypted")) == 0)
        text += strlen("Encrypted");
    text = text ? text + strspn(text, " ") : "";
    if (*text && *text != '<' && strncmp(text, "${", 2) != 0)
        flow_remark(w->flow, 0,
                    "the password of a Kettle connection goes into the xLM; keep that private, or "
                    "give the connection a variable such as ${DB_PASSWORD}");
}

static void put_dataset(struct xlm_writer *w, const char *element, const struct dataset *d)
{
    if (!d)
        return;
    xml_open(&w->xml, element,
             XML_ATTRIBUTES("kind", dataset_words[d->kind], "name", escaped(w, d->name), "schema",
                            escaped(w, d->schema), "path", escaped(w, d->path), "style", d->style,
                            "repeats", d->repeats != 1 ? numeral(w, d->repeats) : NULL));
    put_traits(w, "property", &d->traits);
    remark_on_password(w, trait(&d->traits, "connection.password"));
    for (const struct dataset_field *x = d->fields; x < d->fields + d->field_count; x++) {
        const char *const *attributes =
            XML_ATTRIBUTES("name", escaped(w, x->name), "type", type_of(w, x->type));
        if (x->traits.count == 0) {
            xml_element(&w->xml, "attr", attributes, NULL);
            continue;
        }
        xml_open(&w->xml, "attr", attributes);
        put_traits(w, "property", &x->traits);
        xml_close(&w->xml, "attr");
    }
    for (size_t row = 0; row < d->row_count; row++) {
        xml_open(&w->xml, "row", NULL);
        for (size_t i = 0; i < d->field_count; i++)
            put_value(w, "value", d->values[row * d->field_count + i], NULL);
        xml_close(&w->xml, "row");
    }
    xml_close(&w->xml, element);
}

static void put_step(struct xlm_writer *w, const struct flow_step *s)
{
    put_traits(w, "property", &s->traits);
    for (size_t i = 0; s->kind == FLOW_QUERY && i < s->column_count; i++)
        xml_element(&w->xml, "attr", XML_ATTRIBUTES("name", escaped(w, s->columns[i]->name)), NULL);
    put_dataset(w, "feed", s->feed);
    put_dataset(w, "dataset", s->dataset);
}

/* A part with a black box goes into the first of them, and its other steps are left out. */
static void put_kept_part(struct xlm_writer *w, const struct flow_step *box)
{
    const struct part *part = box->part;
    xml_open(&w->xml, "source",
             XML_ATTRIBUTES("language", part->language->name, "path", escaped(w, part->path), "at",
                            numeral(w, box->at > part->base ? (int64_t)(box->at - part->base) : 0),
                            "what", escaped(w, box->what), "why", escaped(w, box->why)));
    struct buf kept = {0};
    flow_add_kept_text(w->flow, part, &kept);
    xml_put(&w->xml, "text", xlm_escape(w->flow, buf_slice(&kept)));
    buf_free(&kept);
    xml_close(&w->xml, "source");
    for (const char *text = part->text.data; (text = strstr(text, "<password>"));)
        remark_on_password(w, text += strlen("<password>"));
}

static void put_node(struct xlm_writer *w, size_t number)
{
    const struct vertex *v = &w->graph.vertices[number];
    const struct plan none = {0}, *plan = v->plan ? v->plan : &none;
    const struct flow_step blank = {0}, *s = v->plan ? &blank : v->step;
    bool is_limit = plan->kind == PLAN_LIMIT;
    xml_open(&w->xml, "node",
             XML_ATTRIBUTES("id", node_id(w, number), "name", escaped(w, s->name), "type",
                            s->dataset && !s->command ? "datastore" : "operator", "opType",
                            vertex_operation(v), "join",
                            plan->kind == PLAN_JOIN ? join_words[plan->join] : NULL, "all",
                            yes_if(plan->all), "offset",
                            is_limit && plan->offset > 0 ? numeral(w, plan->offset) : NULL, "limit",
                            is_limit && plan->limit < INT64_MAX ? numeral(w, plan->limit) : NULL,
                            "mode", s->kind == FLOW_WRITE ? write_mode_words[s->mode] : NULL,
                            "view", escaped(w, s->view), "command", escaped(w, s->command)));
    if (v->plan)
        put_operator(w, plan);
    else if (s->kind == FLOW_BLACK_BOX)
        put_kept_part(w, s);
    else
        put_step(w, s);
    xml_close(&w->xml, "node");
}

static void drop_sketches(struct flow *f)
{
    const struct flow_step *box = NULL;
    struct flow_step **steps = NULL;
    size_t count = 0;
    for (size_t i = 0; i < f->step_count; i++) {
        struct flow_step *s = f->steps[i];
        if (i == 0 || s->part != f->steps[i - 1]->part)
            box = s->part ? flow_black_box(f, s->part) : NULL;
        if (s == box) {
            s->plan = NULL;
            s->input_count = 0;
        }
        if (!box || s == box)
            *APPEND(f->binder, steps, count) = s;
    }
    f->steps = steps;
    f->step_count = count;
}

/* Its steps would not say all that its text does. */
static void keep_sole_part(struct flow *f)
{
    const struct part *sole = flow_sole_part(f);
    if (sole)
        flow_forget_remarks(f, sole);
    if (!sole || flow_black_box(f, sole))
        return;
    struct flow_step *box = flow_add(f, FLOW_BLACK_BOX, sole->language->name, sole->base);
    box->part = sole;
    box->what = sole->language->title;
    box->why = "it is kept as its text";
    f->steps = NULL;
    f->step_count = 0;
    *APPEND(f->binder, f->steps, f->step_count) = box;
}

void xlm_write(struct flow *f, enum nesting nesting, struct buf *out)
{
    (void)nesting;
    keep_sole_part(f);
    drop_sketches(f);
    struct xlm_writer w = {.flow = f, .xml.out = out};
    flow_graph_make(f, &w.graph);
    buf_add(out, SLICE_LITERAL("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"));
    xml_open(&w.xml, "design", XML_ATTRIBUTES("version", XLM_VERSION));
    xml_open(&w.xml, "nodes", NULL);
    for (size_t i = 0; i < w.graph.count; i++)
        put_node(&w, i);
    xml_close(&w.xml, "nodes");
    xml_open(&w.xml, "edges", NULL);
    for (size_t i = 0; i < w.graph.count; i++) {
        const struct vertex *v = &w.graph.vertices[i];
        for (const struct arc *a = v->arcs; a < v->arcs + v->arc_count; a++)
            xml_element(
                &w.xml, "edge",
                XML_ATTRIBUTES("from", node_id(&w, a->from), "to", node_id(&w, i), "role", a->role),
                NULL);
    }
    xml_close(&w.xml, "edges");
    xml_close(&w.xml, "design");
    map_free(&w.columns);
    flow_graph_free(&w.graph);
}
