/* Reads a design's edges and steps. */
#include "flow/xlm/xlm.h"

#include "flow/files/style.h"

#include <errno.h>
#include <stdlib.h>

const char *xlm_optional(struct xlm_reader *r, const struct xml *x, const char *attribute)
{
    const void *value = trait(&x->attributes, attribute);
    if (!value)
        return NULL;
    map_add(&r->seen, ADDRESS_KEY(value), 1);
    return xlm_unescape(r->flow, value, x->at);
}

const char *xlm_need(struct xlm_reader *r, const struct xml *x, const char *attribute)
{
    const char *value = xlm_optional(r, x, attribute);
    if (!value)
        refuse(r->b, x->at, "<%s> needs the attribute %s", x->name, attribute);
    return value ? value : "";
}

int64_t xlm_number(struct xlm_reader *r, const struct xml *x, const char *attribute,
                   int64_t fallback)
{
    const char *text = xlm_optional(r, x, attribute);
    if (!text)
        return fallback;
    char *end = NULL;
    errno = 0;
    int64_t number = strtoll(text, &end, 10);
    if (errno || end == text || *end)
        refuse(r->b, x->at, "%s must be a whole number", attribute);
    return number;
}

int xlm_word(struct xlm_reader *r, const struct xml *x, const char *word, const char *const *words)
{
    for (int i = 0; words[i]; i++)
        if (strcmp(word, words[i]) == 0)
            return i;
    refuse(r->b, x->at, "'%s' is unknown here; write one such as '%s' or '%s'", word, words[0],
           words[1]);
    return 0;
}

struct declared_type xlm_type(struct xlm_reader *r, const struct xml *x)
{
    const char *name = xlm_need(r, x, "type");
    struct declared_type type;
    if (declared_parse(name, &type))
        return type;
    refuse(r->b, x->at, "'%s' is no type; write one such as bigint, numeric(15,2) or text", name);
    return declared_plain(TYPE_TEXT);
}

struct plan *xlm_take_plan(struct xlm_reader *r, const char *id, size_t at)
{
    struct xlm_node *node = map_find(&r->nodes, slice_of(id));
    if (node && node->plan && !node->is_taken) {
        node->is_taken = true;
        return node->plan;
    }
    refuse(r->b, at, "%s must be an earlier operator that leads nowhere else", id);
    return plan_new(r->b, PLAN_ONE_ROW, NULL, at);
}

static void read_traits(struct xlm_reader *r, const struct xml *x, struct traits *t)
{
    XML_EACH(property, x, "property") {
        trait_set(r->flow, t, xlm_need(r, property, "name"),
                  xlm_unescape(r->flow, property->text, property->at));
    }
}

static void read_rows(struct xlm_reader *r, const struct xml *x, struct dataset *d)
{
    size_t count = 0;
    XML_EACH(row, x, "row") {
        size_t i = 0;
        for (const struct xml *v = xml_child(row, "value"); v; v = xml_again(v), i++) {
            struct value value =
                i < d->field_count ? xlm_value(r, v, d->fields[i].type) : VALUE_NULL;
            *APPEND(r->b, d->values, count) = value;
        }
        if (i != d->field_count)
            refuse(r->b, row->at, "a row must have a value for each of the %zu fields",
                   d->field_count);
        d->row_count++;
    }
    if ((d->repeats = xlm_number(r, x, "repeats", 1)) < 0)
        refuse(r->b, x->at, "repeats cannot be negative");
}

static struct dataset *read_dataset(struct xlm_reader *r, const struct xml *node,
                                    const char *element, enum flow_step_kind use)
{
    const struct xml *x = xml_child(node, element);
    if (!x) {
        refuse(r->b, node->at, "this node needs a <%s>", element);
        return dataset_new(r->flow, DATASET_CONSOLE, "");
    }
    struct dataset *d = dataset_new(
        r->flow, (enum dataset_kind)xlm_word(r, x, xlm_need(r, x, "kind"), dataset_words),
        xlm_need(r, x, "name"));
    d->schema = xlm_optional(r, x, "schema");
    d->path = d->kind == DATASET_FILE && use != FLOW_STREAM ? xlm_need(r, x, "path")
                                                            : xlm_optional(r, x, "path");
    d->style =
        d->path || d->kind == DATASET_FILE ? xlm_need(r, x, "style") : xlm_optional(r, x, "style");
    if (d->style && !style_named(d->style))
        refuse(r->b, x->at, "the style '%s' is unknown; write csv, pig or kettle", d->style);
    if ((d->kind == DATASET_ROWS && use != FLOW_READ) ||
        (d->kind == DATASET_CONSOLE && use != FLOW_WRITE) ||
        (d->kind != DATASET_FILE && use == FLOW_STREAM))
        refuse(r->b, x->at, "a %s cannot have this kind of dataset", flow_step_words[use]);
    read_traits(r, x, &d->traits);
    XML_EACH(attr, x, "attr") {
        read_traits(
            r, attr,
            &dataset_add_field(r->flow, d, xlm_need(r, attr, "name"), xlm_type(r, attr))->traits);
    }
    if (d->kind == DATASET_ROWS)
        read_rows(r, x, d);
    return d;
}

static void read_source(struct xlm_reader *r, const struct xml *node, struct flow_step *box)
{
    const struct xml *x = xml_child(node, "source");
    const char *text = xml_text(x, "text");
    const struct language *language = text ? language_named(xlm_need(r, x, "language")) : NULL;
    if (!language || language == &xlm_language) {
        refuse(r->b, node->at, "a black box needs a <source> with a <text> and a known language");
        return;
    }
    box->part = flow_add_part(r->flow, xlm_need(r, x, "path"), language,
                              slice_of(xlm_unescape(r->flow, text, x->at)));
    size_t offset = (size_t)xlm_number(r, x, "at", 0);
    box->at = box->part->base + MIN(offset, box->part->text.size);
    box->what = xlm_need(r, x, "what");
    box->why = xlm_need(r, x, "why");
}

/* Scans know a query's columns by these names, which need not be those that its plan has. */
static void name_columns(struct xlm_reader *r, const struct xml *x, struct flow_step *s)
{
    struct plan *plan = s->plan, named = {0};
    for (const struct xml *attr = xml_child(x, "attr"); attr; attr = xml_again(attr)) {
        size_t i = MIN(named.column_count, plan->column_count - 1);
        struct column *column = column_declare(r->b, xlm_need(r, attr, "name"),
                                               plan->column_count > 0 ? plan->columns[i]->declared
                                                                      : declared_plain(TYPE_TEXT));
        *APPEND(r->b, named.columns, named.column_count) = column;
    }
    s->plan = &named;
    flow_list_columns(r->flow, s);
    s->plan = plan;
}

static struct flow_step *read_step(struct xlm_reader *r, const struct xml *x,
                                   const struct xlm_node *node)
{
    enum flow_step_kind kind =
        (enum flow_step_kind)xlm_word(r, x, xlm_need(r, x, "opType"), flow_step_words);
    struct flow_step *s = flow_add(r->flow, kind, xlm_need(r, x, "name"), x->at);
    bool needs_rows = kind == FLOW_QUERY || kind == FLOW_STREAM;
    if (node->second_edge || (node->first_edge ? !needs_rows && kind != FLOW_WRITE : needs_rows))
        refuse(r->b, x->at, "the wrong number of edges lead to this node");
    if (node->first_edge)
        s->plan = xlm_take_plan(r, xlm_need(r, node->first_edge, "from"), node->first_edge->at);
    read_traits(r, x, &s->traits);
    if (kind == FLOW_BLACK_BOX) {
        read_source(r, x, s);
    } else if (kind != FLOW_QUERY) {
        s->dataset = read_dataset(r, x, "dataset", kind);
    } else if (s->plan) {
        s->view = xlm_optional(r, x, "view");
        name_columns(r, x, s);
    }
    if (kind == FLOW_WRITE)
        s->mode = (enum write_mode)xlm_word(r, x, xlm_need(r, x, "mode"), write_mode_words);
    if (kind == FLOW_WRITE && s->dataset->kind == DATASET_TABLE && s->mode == WRITE_CREATE)
        flow_declare(r->flow, s->dataset);
    if (kind == FLOW_STREAM) {
        s->command = xlm_need(r, x, "command");
        s->feed = read_dataset(r, x, "feed", kind);
    }
    if (kind == FLOW_READ || kind == FLOW_STREAM)
        flow_list_columns(r->flow, s);
    return s;
}

static struct xlm_node *node_of(struct xlm_reader *r, const struct xml *x, const char *attribute)
{
    return map_add(&r->nodes, slice_of(xlm_need(r, x, attribute)), sizeof(struct xlm_node));
}

static void read_edge(struct xlm_reader *r, const struct xml *x)
{
    static const char *const roles[] = {"input", "left", "right", "subquery", NULL};
    const char *role = roles[xlm_word(r, x, xlm_need(r, x, "role"), roles)];
    struct xlm_node *to = node_of(r, x, "to");
    const struct xml **slot = strcmp(role, "right") == 0 ? &to->second_edge : &to->first_edge;
    xlm_need(r, x, "from");
    /* An expression names its subquery itself. */
    if (strcmp(role, "subquery") == 0)
        return;
    if (*slot)
        refuse(r->b, x->at, "another edge has this role for the same node");
    *slot = x;
}

static void read_node(struct xlm_reader *r, struct xml *x)
{
    struct xlm_node *node = node_of(r, x, "id");
    xlm_word(r, x, xlm_need(r, x, "type"), (const char *const[]){"operator", "datastore", NULL});
    binder_mark(r->b, x->at);
    if (node->plan || node->step)
        refuse(r->b, x->at, "another node has this id");
    else if (trait(&x->attributes, "name"))
        node->step = read_step(r, x, node);
    else
        node->plan = xlm_read_operator(r, x, node);
}

static void refuse_unread(struct xlm_reader *r, const struct xml *x)
{
    for (size_t i = 0; i < x->attributes.count; i++) {
        const void *value = x->attributes.list[i].value;
        if (!map_find(&r->seen, ADDRESS_KEY(value)))
            refuse(r->b, x->at, "the attribute %s has no meaning here; remove it",
                   x->attributes.list[i].name);
    }
    for (const struct xml *child = x->first; child; child = child->next) {
        if (!child->is_seen)
            refuse(r->b, child->at, "<%s> has no meaning here; remove it", child->name);
        refuse_unread(r, child);
    }
}

static void refuse_loose_ends(struct xlm_reader *r)
{
    size_t cursor = 0;
    struct slice id;
    for (const struct xlm_node *n = NULL; (n = map_next(&r->nodes, &cursor, &id));) {
        if (n->plan && !n->is_taken)
            refuse(r->b, n->plan->at, "this operator leads nowhere; add an edge, or remove it");
        else if (!n->plan && !n->step && n->first_edge)
            refuse(r->b, n->first_edge->at, "this edge leads to no node");
    }
}

/* A part that is kept for what only its text says has its steps again. */
static void open_kept_part(struct flow *f, struct flow_step *box)
{
    if (!box || box->kind != FLOW_BLACK_BOX || flow_failed(f) || !box->part->language->amend)
        return;
    const struct part *around = f->reading;
    flow_remove(f, box);
    f->reading = box->part;
    box->part->language->read(f, box->part);
    f->reading = around;
}

void xlm_read(struct flow *f, const struct part *part)
{
    const struct xml *design = xml_parse(f, part);
    if (!design)
        return;
    struct xlm_reader r = {.flow = f, .b = f->binder};
    const char *version = xlm_optional(&r, design, "version");
    if (strcmp(design->name, "design") != 0 || !version)
        refuse(r.b, design->at,
               "this is no flow that etlctl has saved, which begins with "
               "<design version=\"" XLM_VERSION "\">");
    else if (strcmp(version, XLM_VERSION) != 0)
        refuse(r.b, design->at,
               "this flow has format %s, and this etlctl reads " XLM_VERSION
               "; use a later release",
               version);
    XML_EACH(edge, xml_child(design, "edges"), "edge") {
        read_edge(&r, edge);
    }
    for (struct xml *x = xml_child(xml_child(design, "nodes"), "node"); x && !flow_failed(f);
         x = xml_again(x)) {
        read_node(&r, x);
        open_kept_part(f, node_of(&r, x, "id")->step);
    }
    refuse_loose_ends(&r);
    refuse_unread(&r, design);
    map_free(&r.columns);
    map_free(&r.nodes);
    map_free(&r.seen);
}
