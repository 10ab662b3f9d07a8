/* The order of stored rows. Only a read has one, so a query in its place carries it in a column. */
#include "flow/compose/compose.h"

#define ORDER_COLUMN "stored_order"

struct order_use {
    struct flow *flow; /* NULL if uses are only looked for */
    const struct flow_step *step;
};

static bool visit_use(void *context, const struct plan *seen)
{
    const struct order_use *u = context;
    if (seen->kind != PLAN_OVER || seen->binding_count + seen->order_count > 0 ||
        seen->summary_count != 1 || strcmp(seen->summaries[0].name, "row_number") != 0 ||
        seen->left->kind != PLAN_SCAN || strcmp(seen->left->scan.table, u->step->name) != 0)
        return true;
    if (!u->flow)
        return false;
    /* The scan takes the operator's place, with its column, so nothing above has to change. */
    struct plan *plan = (struct plan *)seen;
    struct field number = {.column = plan->summaries[0].column,
                           .path = u->step->columns[u->step->column_count - 1]->name};
    *plan = *plan->left;
    *APPEND(u->flow->binder, plan->scan.fields, plan->scan.field_count) = number;
    plan_list_columns(u->flow->binder, plan);
    return true;
}

static bool visit_uses(const struct flow *f, struct order_use *u)
{
    for (size_t i = 0; i < f->step_count; i++)
        if (f->steps[i]->plan && !plan_walk(f->steps[i]->plan, visit_use, u))
            return false;
    return true;
}

bool compose_order_is_used(const struct flow *f, const struct flow_step *read)
{
    return !visit_uses(f, &(struct order_use){.step = read});
}

/* Lists the last column of a query's plan among those of the step. */
static const struct column *list_number(struct flow *f, struct flow_step *query)
{
    const char *name = ORDER_COLUMN;
    for (size_t tried = 2; flow_column(query, name) < query->column_count; tried++)
        name = binder_format(f->binder, ORDER_COLUMN "_%zu", tried);
    struct column *column = column_declare(f->binder, name, declared_plain(TYPE_INTEGER));
    return *APPEND(f->binder, query->columns, query->column_count) = column;
}

void compose_carry_order(struct flow *f, struct flow_step *query, const struct column *number)
{
    plan_bind(f->binder, query->plan, ORDER_COLUMN, expr_column(f->binder, number, query->at));
    list_number(f, query);
    visit_uses(f, &(struct order_use){f, query});
}

static struct column *add_window(struct flow *f, struct plan **slot, struct sort_key *order,
                                 size_t count)
{
    struct plan *over = *slot = plan_new(f->binder, PLAN_OVER, *slot, (*slot)->at);
    over->order = order;
    over->order_count = count;
    return plan_summarize(f->binder, over,
                          (struct summary){.name = "row_number",
                                           .at = over->at,
                                           .frame = {FRAME_PEERS, INT64_MIN, 0}});
}

/* Whether its rows have an order. If so, `*is_plain` tells whether a column can be added on the way
 * to it, and would count from 1. */
static bool is_sorted(const struct flow *f, const struct plan *plan, bool *is_plain)
{
    for (*is_plain = true; plan->kind != PLAN_SORT;) {
        const struct flow_step *s = plan->kind == PLAN_SCAN ? flow_find(f, plan->scan.table) : NULL;
        if (s ? s->kind != FLOW_QUERY : plan->kind != PLAN_PROJECT && plan->kind != PLAN_LIMIT)
            return false;
        *is_plain &= s ? !s->view : plan->kind != PLAN_LIMIT || plan->offset == 0;
        plan = s ? s->plan : plan->left;
    }
    return true;
}

/* Gives a sorted plan a last column, which numbers its rows. */
static struct column *raise_number(struct flow *f, struct plan *plan)
{
    struct binder *b = f->binder;
    struct column *number = NULL;
    if (!binder_descend(b))
        return NULL;
    if (plan->kind == PLAN_SORT) {
        number = add_window(f, &plan->left, plan->order, plan->order_count);
        plan->order = NULL;
        plan->order_count = 0;
        APPEND(b, plan->order, plan->order_count)->expr = expr_column(b, number, plan->at);
    } else if (plan->kind == PLAN_SCAN) {
        struct flow_step *s = flow_find(f, plan->scan.table);
        if (raise_number(f, s->plan))
            number = plan_read(b, plan, list_number(f, s)->name, declared_plain(TYPE_INTEGER));
    } else if ((number = raise_number(f, plan->left)) && plan->kind == PLAN_PROJECT) {
        number = plan_bind(b, plan, ORDER_COLUMN, expr_column(b, number, plan->at));
    }
    plan_list_columns(b, plan);
    binder_ascend(b);
    return number;
}

struct column *compose_number(struct flow *f, struct plan **scan)
{
    bool is_plain = true;
    if (!is_sorted(f, *scan, &is_plain))
        return add_window(f, scan, NULL, 0);
    return is_plain ? raise_number(f, *scan) : NULL;
}
