/* How rows come to a step, and how they leave it. */
#include "flow/kettle_in/steps.h"

#include <strings.h>

const struct ktr_hop *ktr_hop_from(struct ktr *r, const char *option)
{
    const char *name = ktr_text(r->xml, option);
    for (size_t i = 0; i < r->node->input_count; i++)
        if (r->node->inputs[i]->outlet && strcasecmp(r->node->inputs[i]->from->name, name) == 0)
            return r->node->inputs[i];
    ktr_refuse(r, "has '%s' for <%s>, but no hop brings it rows from a step of that name", name,
               option);
    return NULL;
}

struct ktr_rows ktr_input(struct ktr *r, const struct ktr_hop *except)
{
    struct ktr_rows rows = {0};
    for (size_t i = 0; i < r->node->input_count && !(rows.plan && ktr_stopped(r)); i++) {
        const struct ktr_hop *hop = r->node->inputs[i];
        if (hop == except || !hop->outlet)
            continue;
        struct ktr_rows more = ktr_open(r, hop->outlet);
        if (rows.plan)
            ktr_unite(r, &rows, &more);
        else
            rows = more;
    }
    if (!rows.plan) {
        ktr_refuse(r, "needs one more hop into it");
        rows.plan = plan_new(r->b, PLAN_ONE_ROW, NULL, r->at);
    }
    return rows;
}

const struct ktr_outlet *ktr_publish_part(struct ktr *r, const char *detail, struct ktr_rows *rows)
{
    return ktr_publish(r, binder_format(r->b, "%s (%s)", r->node->name, detail), rows);
}

const struct ktr_outlet *ktr_shared_input(struct ktr *r)
{
    if (r->node->input_count == 1)
        return r->node->inputs[0]->outlet;
    struct ktr_rows rows = ktr_input(r, NULL);
    return ktr_publish_part(r, "input", &rows);
}

static void distribute(struct ktr *r, const struct ktr_outlet *outlet, int64_t ways)
{
    ktr_remark(r, "deals its rows out to the next steps in turn; if each is to get all of them, "
                  "have it copy its rows");
    struct ktr_rows rows = ktr_open(r, outlet);
    if (!rows.order.is_counted) {
        ktr_count_rows(r, &rows);
        outlet = ktr_publish_part(r, "numbered", &rows);
    }
    int64_t turn = 0;
    for (size_t i = 0; i < r->node->output_count && !ktr_stopped(r); i++) {
        struct ktr_hop *hop = r->node->outputs[i];
        if (hop->carries_errors)
            continue;
        rows = ktr_open(r, outlet);
        ktr_filter(r, &rows,
                   KTR_SQL(r, "$1 % $2 = $3", ktr_count_rows(r, &rows), ktr_number(r, ways),
                           ktr_number(r, ++turn % ways)));
        hop->outlet = ktr_publish_part(r, hop->to->name, &rows);
    }
}

void ktr_send(struct ktr *r, const struct ktr_outlet *outlet)
{
    size_t ways = r->node->output_count - (r->node->errors ? 1 : 0);
    if (ways > 1 && !ktr_is_among(ktr_text(r->xml, "distribute"), "N")) {
        distribute(r, outlet, (int64_t)ways);
        return;
    }
    for (size_t i = 0; i < r->node->output_count; i++)
        if (!r->node->outputs[i]->carries_errors)
            r->node->outputs[i]->outlet = outlet;
}
