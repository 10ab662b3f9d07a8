/* Frees a subquery by pulling its equalities with the outer row up, as one would by hand. */
#include "flow/rewrite/correlation.h"

unsigned correlation_hazards(const struct correlation *c, const struct plan *plan)
{
    if (!terms_read_in_plan(plan, c->outer))
        return 0;
    return terms_hazards_in_operator(plan) | correlation_hazards(c, plan->left) |
           correlation_hazards(c, plan->right);
}

struct plan *correlation_carry(struct binder *b, struct plan *plan, struct column_list keys,
                               struct row_order order)
{
    if (plan->kind == PLAN_LIMIT)
        return reshape_limit(b, plan, keys, order, &(struct column *){NULL});
    for (size_t i = 0; i < keys.count; i++) {
        if (plan->kind == PLAN_PROJECT || plan->kind == PLAN_AGGREGATE)
            reshape_hand_on(b, plan, keys.list[i]);
        else if (plan->kind == PLAN_OVER)
            APPEND(b, plan->bindings, plan->binding_count)->expr =
                expr_column(b, keys.list[i], plan->at);
    }
    plan_list_columns(b, plan);
    return plan;
}

/* If so, sides[0] is the outer one. */
static bool is_link(const struct correlation *c, struct expr *x, struct expr *sides[2],
                    bool *matches_nulls)
{
    if (!terms_is_equality(x, sides, matches_nulls) || terms_hazards(x))
        return false;
    if (terms_read(sides[1], c->outer)) {
        struct expr *outer = sides[1];
        sides[1] = sides[0];
        sides[0] = outer;
    }
    return terms_read_only(sides[0], c->outer) && !terms_read(sides[1], c->outer);
}

static bool has_only_links(const struct correlation *c, struct expr *condition)
{
    struct terms terms = {0};
    terms_split(c->rewriter->binder, &terms, condition);
    for (size_t i = 0; i < terms.count; i++)
        if (terms_read(terms.list[i], c->outer) &&
            !is_link(c, terms.list[i], (struct expr *[2]){0}, &(bool){0}))
            return false;
    return true;
}

static bool can_pull(const struct correlation *c, const struct plan *plan, bool is_top)
{
    if (!terms_read_in_plan(plan, c->outer))
        return true;
    if (plan->kind == PLAN_FILTER || (plan->kind == PLAN_JOIN && plan->join == JOIN_INNER))
        return has_only_links(c, plan->condition) && can_pull(c, plan->left, false) &&
               can_pull(c, plan->right, false);
    if (reshape_is_set(plan) || terms_read_in_operator(plan, c->outer) ||
        (plan->kind == PLAN_AGGREGATE && plan->binding_count == 0 && !is_top) ||
        (plan->kind == PLAN_JOIN &&
         (plan->join != JOIN_LEFT || terms_read_in_plan(plan->right, c->outer))))
        return false;
    return can_pull(c, plan->left, false);
}

static struct plan *pull_condition(struct correlation *c, struct plan *plan)
{
    struct binder *b = c->rewriter->binder;
    struct terms terms = {0}, kept = {0}, links = {0};
    terms_split(b, &terms, plan->condition);
    for (size_t i = 0; i < terms.count; i++)
        terms_add(b, terms_read(terms.list[i], c->outer) ? &links : &kept, terms.list[i]);
    plan->condition = terms_conjoin(b, kept);
    plan_list_columns(b, plan);
    if (plan->kind == PLAN_FILTER && !plan->condition)
        plan = plan->left;

    struct hoist hoist = {b, &plan, NULL};
    for (size_t i = 0; i < links.count; i++) {
        struct expr *sides[2];
        bool matches_nulls = false;
        if (is_link(c, links.list[i], sides, &matches_nulls))
            *APPEND(b, c->links, c->link_count) =
                (struct correlation_link){sides[0], reshape_hoist(&hoist, sides[1]), matches_nulls};
    }
    return plan;
}

static struct plan *pull(struct correlation *c, struct plan *plan)
{
    struct binder *b = c->rewriter->binder;
    if (!terms_read_in_plan(plan, c->outer))
        return plan;
    size_t first = c->link_count;
    struct row_order order = {0};
    if (plan->kind == PLAN_LIMIT)
        order = reshape_order(c->rewriter, &plan->left);
    plan->left = pull(c, plan->left);
    plan->right = pull(c, plan->right);
    if (plan->kind == PLAN_FILTER || plan->kind == PLAN_JOIN)
        return pull_condition(c, plan);
    struct column_list keys = {0};
    for (size_t i = first; i < c->link_count; i++)
        column_list_add(b, &keys, c->links[i].key);
    return correlation_carry(b, plan, keys, order);
}

bool correlation_pull(struct correlation *c, struct plan *group)
{
    if (correlation_hazards(c, group) & HAZARD_FAILS || !can_pull(c, group, true))
        return false;
    pull(c, group);
    return true;
}
