/* Puts queries in the places of their scans. */
#include "flow/rewrite/passes.h"

enum {
    DEEPEST_INLINED = 100 /* so that a long chain of steps makes no plan that is too deep */
};

struct inliner {
    struct flow *flow;
    const struct map *only;
    struct map scans; /* a count, by the address of a step */
};

static bool count_scan(void *context, struct flow_step *input)
{
    struct inliner *n = context;
    ++*(size_t *)map_add(&n->scans, ADDRESS_KEY(input), sizeof(size_t));
    return true;
}

static size_t depth_of(const struct plan *plan);

static bool deepen(void *context, struct expr *x)
{
    size_t *depth = context, own = depth_of(x->subquery);
    *depth = MAX(*depth, own);
    for (size_t i = 0; i < x->count; i++)
        deepen(depth, x->args[i]);
    return true;
}

static size_t depth_of(const struct plan *plan)
{
    if (!plan)
        return 0;
    size_t left = depth_of(plan->left), right = depth_of(plan->right), depth = MAX(left, right);
    plan_visit_expressions(plan, deepen, &depth);
    return depth + 1;
}

/* A subquery may be run for many rows, which must all see the same random numbers. */
static bool may_inline(const struct inliner *n, const struct flow_step *s, bool in_subquery)
{
    const size_t *scans = map_find(&n->scans, ADDRESS_KEY(s));
    return s->kind == FLOW_QUERY && !s->view && *scans == 1 &&
           (!n->only || map_find(n->only, ADDRESS_KEY(s))) && depth_of(s->plan) < DEEPEST_INLINED &&
           !(in_subquery && terms_hazards_in_plan(s->plan) & HAZARD_VARIES);
}

static void unfold(struct inliner *n, struct plan **slot, bool in_subquery);

static bool unfold_subqueries(void *n, struct expr *x)
{
    for (size_t i = 0; i < x->count; i++)
        unfold_subqueries(n, x->args[i]);
    unfold(n, &x->subquery, true);
    return true;
}

static void unfold(struct inliner *n, struct plan **slot, bool in_subquery)
{
    struct plan *plan = *slot;
    if (!plan)
        return;
    unfold(n, &plan->left, in_subquery);
    unfold(n, &plan->right, in_subquery);
    plan_visit_expressions(plan, unfold_subqueries, n);
    const struct flow_step *s =
        plan->kind == PLAN_SCAN ? flow_find(n->flow, plan->scan.table) : NULL;
    if (s && may_inline(n, s, in_subquery)) {
        *slot = reshape_unfold(n->flow, plan, s->plan);
        flow_remove(n->flow, s);
    }
}

void reshape_inline(struct flow *f, const struct map *only)
{
    struct inliner n = {.flow = f, .only = only};
    for (size_t i = 0; i < f->step_count && !flow_failed(f); i++)
        flow_visit_inputs(f, f->steps[i], count_scan, &n);
    for (size_t i = 0; i < f->step_count && !flow_failed(f); i++) {
        size_t count = f->step_count;
        unfold(&n, &f->steps[i]->plan, false);
        i -= count - f->step_count;
    }
    map_free(&n.scans);
}

void flow_inline(struct flow *f)
{
    reshape_inline(f, NULL);
}
