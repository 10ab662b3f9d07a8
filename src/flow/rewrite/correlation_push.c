/* Frees any subquery, by pushing a join with the distinct outer values down to where nothing reads
 * them. This is the method of Neumann and Kemper, "Unnesting Arbitrary Queries". */
#include "flow/rewrite/correlation.h"

struct pusher {
    struct rewriter *rewriter;
    struct binder *binder;
    struct column_list outer;
    const struct flow_step *domain; /* the distinct values of those, or a constant if none */
    bool is_guarded;
};

/* Rows for all outer values, and the columns that have those. */
struct keyed {
    struct plan *plan;
    struct column_list keys;
};

static struct keyed push(struct pusher *p, struct plan *plan);

static bool depends(const struct pusher *p, const struct plan *plan)
{
    return terms_read_in_plan(plan, p->outer) ||
           (p->is_guarded && terms_hazards_in_plan(plan) & HAZARD_FAILS);
}

static struct keyed scan_domain(struct pusher *p, size_t at)
{
    struct plan *scan = flow_scan(p->rewriter->flow, p->domain, at);
    return (struct keyed){scan, column_list_of(scan)};
}

static void read_keys(struct pusher *p, const struct plan *plan, struct column_list keys)
{
    struct binding *bindings = binder_new(p->binder, keys.count, sizeof *bindings);
    size_t count = MIN(p->outer.count, keys.count);
    for (size_t i = 0; i < count; i++)
        bindings[i] = (struct binding){p->outer.list[i], expr_column(p->binder, keys.list[i], 0)};
    terms_substitute_in_operator(p->binder, plan, bindings, count);
}

static struct expr *same_keys(struct binder *b, struct keyed x, struct keyed y)
{
    struct terms same = {0};
    for (size_t i = 0; i < x.keys.count; i++)
        terms_add(b, &same,
                  terms_equal(b, expr_column(b, x.keys.list[i], x.plan->at),
                              expr_column(b, y.keys.list[i], x.plan->at), true));
    return terms_conjoin(b, same);
}

static struct keyed push_unary(struct pusher *p, struct plan *plan)
{
    struct row_order order = {0};
    if (plan->kind == PLAN_LIMIT)
        order = reshape_order(p->rewriter, &plan->left);
    struct keyed input = push(p, plan->left);
    plan->left = input.plan;
    read_keys(p, plan, input.keys);
    return (struct keyed){correlation_carry(p->binder, plan, input.keys, order), input.keys};
}

/* A group with no keys has a row even where its input has none. */
static struct keyed push_total(struct pusher *p, struct plan *plan)
{
    struct binder *b = p->binder;
    struct keyed groups = push_unary(p, plan), all = scan_domain(p, plan->at);
    struct plan *rows = reshape_extend(
        b, plan_join(b, JOIN_LEFT, all.plan, groups.plan, same_keys(b, all, groups), plan->at));
    for (size_t i = 0; i < plan->summary_count; i++)
        reshape_define(b, rows, plan->summaries[i].column,
                       reshape_or_empty(b, &plan->summaries[i]));
    return (struct keyed){rows, all.keys};
}

static struct keyed push_join(struct pusher *p, struct plan *plan)
{
    struct binder *b = p->binder;
    bool to_right = plan->join == JOIN_RIGHT || plan->join == JOIN_FULL || depends(p, plan->right);
    bool to_left =
        plan->join == JOIN_LEFT || plan->join == JOIN_FULL || !to_right || depends(p, plan->left);
    struct keyed left = to_left ? push(p, plan->left) : (struct keyed){.plan = plan->left};
    struct keyed right = to_right ? push(p, plan->right) : (struct keyed){.plan = plan->right};
    struct keyed both = {plan, to_left && plan->join != JOIN_RIGHT ? left.keys : right.keys};
    plan->left = left.plan;
    plan->right = right.plan;
    plan_list_columns(b, plan);
    read_keys(p, plan, both.keys);
    if (to_left && to_right)
        plan->condition = expr_and(b, same_keys(b, left, right), plan->condition);
    if (plan->join != JOIN_FULL)
        return both;

    both.plan = reshape_extend(b, plan);
    for (size_t i = 0; i < MIN(left.keys.count, right.keys.count); i++)
        reshape_define(b, both.plan, left.keys.list[i],
                       expr_form(b, EXPR_COALESCE,
                                 EXPRS(expr_column(b, left.keys.list[i], plan->at),
                                       expr_column(b, right.keys.list[i], plan->at)),
                                 plan->at));
    return both;
}

static struct plan *push_operand(struct pusher *p, struct plan *plan)
{
    struct column_list own = column_list_of(plan);
    struct keyed rows = push(p, plan);
    plan = reshape_over(p->binder, PLAN_PROJECT, rows.plan, own);
    for (size_t i = 0; i < rows.keys.count; i++)
        reshape_hand_on(p->binder, plan, rows.keys.list[i]);
    return plan;
}

static struct keyed push_set(struct pusher *p, struct plan *plan)
{
    struct keyed set = {.plan = plan};
    plan->left = push_operand(p, plan->left);
    plan->right = push_operand(p, plan->right);
    for (size_t i = 0; i < p->domain->column_count; i++) {
        const struct column *like = p->domain->columns[i];
        struct column *key = column_declare(p->binder, like->name, like->declared);
        *APPEND(p->binder, plan->columns, plan->column_count) = key;
        column_list_add(p->binder, &set.keys, key);
    }
    return set;
}

static struct keyed push(struct pusher *p, struct plan *plan)
{
    if (!depends(p, plan) || binder_error(p->binder)) {
        struct keyed all = scan_domain(p, plan->at);
        if (plan->kind != PLAN_ONE_ROW)
            all.plan = plan_join(p->binder, JOIN_INNER, all.plan, plan, NULL, plan->at);
        return all;
    }
    if (plan->kind == PLAN_JOIN)
        return push_join(p, plan);
    if (reshape_is_set(plan))
        return push_set(p, plan);
    bool is_total = plan->kind == PLAN_AGGREGATE && plan->binding_count == 0;
    return is_total ? push_total(p, plan) : push_unary(p, plan);
}

/* Whether it is known to have no rows if that outer column is NULL. */
static bool is_empty_for_null(const struct plan *plan, struct column *c)
{
    bool is_inner = plan->kind == PLAN_JOIN && plan->join == JOIN_INNER;
    if ((plan->kind == PLAN_FILTER || is_inner) && plan->condition &&
        terms_rejects_nulls(plan->condition, (struct column_list){&c, 1}))
        return true;
    if (is_inner)
        return is_empty_for_null(plan->left, c) || is_empty_for_null(plan->right, c);
    return plan->left && !plan->right &&
           (plan->kind != PLAN_AGGREGATE || plan->binding_count > 0) &&
           is_empty_for_null(plan->left, c);
}

void correlation_push(struct correlation *c, struct plan *group, const struct plan *outer,
                      struct expr *guard)
{
    struct binder *b = c->rewriter->binder;
    struct plan *rows = plan_filter(b, reshape_rescan(b, outer), guard);
    struct column_list keys = c->outer;
    for (size_t i = 0; i < keys.count; i++)
        *APPEND(b, c->links, c->link_count) = (struct correlation_link){
            .outer = expr_column(b, keys.list[i], group->at),
            .matches_nulls = !is_empty_for_null(group->left, keys.list[i])};
    if (keys.count == 0) {
        rows = plan_new(b, PLAN_PROJECT, rows, group->at);
        plan_bind(b, rows, "needed", expr_integer(b, 1, group->at));
        keys = column_list_of(rows);
    }
    const struct plan *domain =
        reshape_share(c->rewriter, reshape_over(b, PLAN_AGGREGATE, rows, keys), "outer_values");
    if (binder_error(b))
        return;
    struct pusher p = {c->rewriter, b, c->outer, flow_find(c->rewriter->flow, domain->scan.table),
                       guard != NULL};
    keys = push_unary(&p, group).keys;
    for (size_t i = 0; i < MIN(c->link_count, keys.count); i++)
        c->links[i].key = keys.list[i];
}
