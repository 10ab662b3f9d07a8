/* Reads a transformation, step by step. */
#include "flow/kettle_in/kettle_in.h"

#include "flow/kettle_in/steps.h"

#include <strings.h>

static const struct ktr_step *const step_tables[] = {
    ktr_source_steps,     ktr_file_steps,   ktr_table_steps,  ktr_select_steps,  ktr_mapping_steps,
    ktr_calculator_steps, ktr_string_steps, ktr_concat_steps, ktr_routing_steps, ktr_sorting_steps,
    ktr_numbering_steps,  ktr_group_steps,  ktr_join_steps,
};

static const struct ktr_step *step_of_type(const char *type)
{
    for (size_t i = 0; i < COUNT_OF(step_tables); i++)
        for (const struct ktr_step *s = step_tables[i]; s->type; s++)
            if (strcasecmp(s->type, type) == 0)
                return s;
    return NULL;
}

static void add_box(struct ktr *r)
{
    struct ktr_node *node = r->node;
    binder_recover(r->b);
    struct flow_step *box = flow_add(r->flow, FLOW_BLACK_BOX, node->name, r->at);
    box->what = binder_format(r->b, "the step '%s' (%s)", node->name, node->type);
    box->why = r->why;
    for (size_t i = 0; i < node->input_count; i++) {
        const struct ktr_hop *hop = node->inputs[i];
        const struct flow_step *input =
            hop->outlet && !hop->from->box ? hop->outlet->step : hop->from->box;
        if (input)
            *APPEND(r->b, box->inputs, box->input_count) = input->name;
    }
    node->box = box;
}

/* Whether any rows come to the step. Those of a black box make it one too. */
static bool is_fed(struct ktr *r)
{
    bool has_rows = false;
    for (size_t i = 0; i < r->node->input_count; i++) {
        const struct ktr_hop *hop = r->node->inputs[i];
        if (hop->from->box)
            ktr_box(r, "the fields that it gets from '%s' are not known", hop->from->name);
        has_rows |= hop->outlet != NULL;
    }
    return has_rows;
}

/* Whether several copies of the step run. They must do together what one would. */
static bool has_copies(struct ktr *r, const struct ktr_step *kind)
{
    ktr_forbid(r, xml_child(r->xml, "partitioning"), "method");
    ktr_forbid(r, r->xml, "cluster_schema custom_distribution");
    ktr_ignore(r->xml, "GUI description partitioning distribute");
    if (ktr_integer(r, r->xml, "copies", 1) <= 1)
        return false;
    bool shares_rows = kind->habits & KTR_ROW_BY_ROW;
    for (size_t i = 0; i < r->node->input_count; i++)
        shares_rows &= !ktr_is_among(ktr_text(r->node->inputs[i]->from->xml, "distribute"), "N");
    if (!shares_rows)
        ktr_box(r, "it runs in several copies, which do not give the rows that one would; set its "
                   "copies to 1");
    return true;
}

static bool leads_somewhere(const struct ktr_node *node)
{
    return node->output_count > (node->errors ? 1 : 0);
}

static void translate(struct ktr *r, const struct ktr_step *kind, bool has_input, bool loses_order)
{
    const char *name = r->node->name;
    struct ktr_rows rows = {0};
    if (!has_input)
        rows = (struct ktr_rows){plan_new(r->b, PLAN_ONE_ROW, NULL, r->at), .order.is_total = true};
    else if (!(kind->habits & KTR_OWN_INPUT))
        rows = ktr_input(r, NULL);
    const struct ktr_outlet *outlet = ktr_stopped(r) ? NULL : kind->read(r, &rows);
    bool is_shown = !leads_somewhere(r->node);
    if (ktr_stopped(r) || (!outlet && !rows.plan) || (is_shown && (kind->habits & KTR_WRITES)))
        return;

    if (outlet && (is_shown || loses_order)) {
        rows = ktr_open(r, outlet);
        outlet = NULL;
    }
    if (loses_order)
        rows.order = (struct ktr_order){0};
    if (!is_shown)
        ktr_send(r, outlet ? outlet : ktr_publish(r, name, &rows));
    else if (rows.fields.count > 0)
        flow_write(r->flow, name, ktr_result(r, &rows), dataset_new(r->flow, DATASET_CONSOLE, name),
                   WRITE_APPEND, r->at);
    else
        ktr_remark(r, "leads nowhere and has no fields, so it shows nothing");
}

static void read_step(struct ktr *r, const struct ktr_step *kind)
{
    bool has_input = is_fed(r);
    if (!has_input && !(kind->habits & KTR_STARTS)) {
        ktr_remark(r, "gets no rows, so it is left out");
        return;
    }
    if (has_input && (kind->habits & KTR_NO_INPUT))
        ktr_box(r, "a step of this type cannot be read with a hop into it; remove the hop");
    if (r->node->errors && !(kind->habits & KTR_REJECTS))
        ktr_box(r, "it sends the rows that fail to another step; filter those out before it");
    bool loses_order = has_copies(r, kind);
    if (!ktr_stopped(r))
        translate(r, kind, has_input, loses_order);
    if (!ktr_stopped(r))
        ktr_report_unseen(r, r->xml);
}

static void read_node(struct ktr *r, struct ktr_node *node)
{
    r->node = node;
    r->xml = node->xml;
    r->at = node->xml->at;
    r->why = NULL;
    binder_mark(r->b, r->at);
    const struct ktr_step *kind = step_of_type(node->type);
    if (kind)
        read_step(r, kind);
    else
        ktr_box(r, "only Kettle can run a step of this type; replace it with steps that "
                   "docs/flow-kettle.md lists");
    if (r->why)
        add_box(r);
}

static void remark_on_logs(struct ktr *r)
{
    const struct xml *log = xml_child(xml_child(r->root, "info"), "log");
    for (const struct xml *x = log ? log->first : NULL; x; x = x->next)
        if (*ktr_text(x, "connection") && *ktr_text(x, "table"))
            flow_remark(r->flow, x->at, "Kettle's log of its runs is not written to the table %s",
                        ktr_text(x, "table"));
}

void kettle_read(struct flow *f, const struct part *part)
{
    struct ktr r = {.flow = f, .b = f->binder, .part = part, .root = xml_parse(f, part)};
    if (!r.root)
        return;
    if (strcmp(r.root->name, "transformation") != 0) {
        refuse(r.b, r.root->at, "this is <%s>, not a Kettle <transformation>%s", r.root->name,
               strcmp(r.root->name, "job") == 0 ? "; give the .ktr files that the job runs" : "");
        return;
    }
    ktr_define_variables(&r);
    remark_on_logs(&r);
    size_t count = 0;
    struct ktr_node **nodes = ktr_graph(&r, &count);
    for (size_t i = 0; i < count && !flow_failed(f); i++)
        read_node(&r, nodes[i]);
    map_free(&r.counters);
    map_free(&r.variables);
}
