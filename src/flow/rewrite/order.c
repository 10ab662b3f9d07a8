/* Carries the order of rows in columns, past operators that would lose it. */
#include "flow/rewrite/passes.h"

bool reshape_is_sorted(const struct flow *f, const struct plan *plan)
{
    while (plan && plan->kind != PLAN_SORT) {
        if (plan->kind == PLAN_SCAN) {
            const struct flow_step *s = flow_find(f, plan->scan.table);
            plan = s->kind == FLOW_QUERY ? s->plan : NULL;
        } else {
            plan = plan->kind == PLAN_PROJECT || plan->kind == PLAN_LIMIT ? plan->left : NULL;
        }
    }
    return plan != NULL;
}

static struct column *listed(const struct plan *plan, const struct column *c)
{
    size_t i = 0;
    while (i + 1 < plan->column_count && plan->columns[i] != c)
        i++;
    return plan->columns[i];
}

static struct row_order copy_order(struct binder *b, struct row_order order)
{
    struct row_order twin = {0};
    for (size_t i = 0; i < order.count; i++) {
        struct sort_key key = order.keys[i];
        key.expr = expr_copy(b, key.expr, key.expr->at);
        *APPEND(b, twin.keys, twin.count) = key;
    }
    return twin;
}

static struct row_order surface(struct rewriter *r, struct plan **slot);

/* The plan of the scanned query moves to a new one that has the keys too, and both read that. */
static struct row_order surface_scan(struct rewriter *r, struct plan **slot)
{
    struct binder *b = r->binder;
    struct flow_step *s = flow_find(r->flow, (*slot)->scan.table), *current = r->step;
    struct column_list shown = column_list_of(s->plan);
    r->step = s;
    struct row_order order = surface(r, &s->plan);
    struct plan *keyed = reshape_share(r, s->plan, binder_format(b, "%s_sorted", s->name));
    r->step = current;
    s->plan = reshape_keep(b, keyed, shown);
    if (flow_failed(r->flow))
        return (struct row_order){0};

    struct plan *again = reshape_rescan(b, keyed);
    struct plan *plan = reshape_unfold(r->flow, *slot, reshape_over(b, PLAN_PROJECT, again, shown));
    for (size_t i = 0; i < order.count; i++) {
        struct expr *key = order.keys[i].expr;
        reshape_hand_on(b, plan->left, listed(again, key->column));
        order.keys[i].expr = expr_column(b, plan_bind(b, plan, key->column->name, key), key->at);
    }
    *slot = plan;
    return order;
}

static struct row_order surface(struct rewriter *r, struct plan **slot)
{
    struct binder *b = r->binder;
    struct plan *plan = *slot;
    struct row_order order = {0};
    if (!binder_descend(b))
        return order;
    if (plan->kind == PLAN_SORT) {
        reshape_hoist_all(b, plan);
        order = copy_order(b, (struct row_order){plan->order, plan->order_count});
    } else if (plan->kind == PLAN_SCAN) {
        order = surface_scan(r, slot);
    } else {
        order = surface(r, &plan->left);
        for (size_t i = 0; plan->kind == PLAN_PROJECT && i < order.count; i++)
            reshape_hand_on(b, plan, listed(plan->left, order.keys[i].expr->column));
        plan_list_columns(b, plan);
    }
    binder_ascend(b);
    return flow_failed(r->flow) ? (struct row_order){0} : order;
}

struct row_order reshape_order(struct rewriter *r, struct plan **plan)
{
    return reshape_is_sorted(r->flow, *plan) ? surface(r, plan) : (struct row_order){0};
}

struct column *reshape_number(struct binder *b, struct plan **plan, struct column_list partition,
                              struct row_order order)
{
    struct plan *over = plan_new(b, PLAN_OVER, *plan, (*plan)->at);
    for (size_t i = 0; i < partition.count; i++)
        APPEND(b, over->bindings, over->binding_count)->expr =
            expr_column(b, partition.list[i], over->at);
    order = copy_order(b, order);
    over->order = order.keys;
    over->order_count = order.count;
    *plan = over;
    return plan_summarize(b, over,
                          (struct summary){.name = "row_number",
                                           .at = over->at,
                                           .frame = {FRAME_PEERS, INT64_MIN, 0}});
}

static struct expr *compare(struct binder *b, const struct column *number, const char *symbol,
                            int64_t bound, size_t at)
{
    return expr_function(b, symbol, EXPRS(expr_column(b, number, at), expr_integer(b, bound, at)),
                         at);
}

struct plan *reshape_limit(struct binder *b, const struct plan *limit, struct column_list partition,
                           struct row_order order, struct column **number)
{
    struct plan *rows = limit->left;
    *number = reshape_number(b, &rows, partition, order);
    struct expr *kept =
        limit->offset > 0 ? compare(b, *number, ">", limit->offset, limit->at) : NULL;
    if (limit->limit < INT64_MAX - limit->offset)
        kept =
            expr_and(b, kept, compare(b, *number, "<=", limit->offset + limit->limit, limit->at));
    return plan_filter(b, rows, kept);
}

struct plan *lower_offset(struct rewriter *r, struct plan *plan)
{
    struct binder *b = r->binder;
    if (plan->kind != PLAN_LIMIT || plan->offset == 0)
        return plan;
    struct row_order order = reshape_order(r, &plan->left);
    struct column *number = NULL;
    struct plan *rows = reshape_limit(b, plan, (struct column_list){0}, order, &number);
    if (order.count == 0)
        return rows;
    return plan_sort(b, rows, &(struct sort_key){.expr = expr_column(b, number, plan->at)}, 1,
                     plan->at);
}
