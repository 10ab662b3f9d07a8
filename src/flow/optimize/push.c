/* Moves filters down through the operators of one plan. */
#include "flow/optimize/optimizer.h"

static struct plan *stop(struct optimizer *o, struct plan *plan, struct sieves sieves)
{
    return plan_filter(o->binder, plan, sieves_settle(o, sieves, o->step, NULL));
}

static void pass(struct optimizer *o, struct sieves *to, struct sieve s, struct expr *x,
                 const char *operator_name)
{
    s.expr = x;
    s.passed = operator_name ? operator_name : s.passed;
    s.has_moved = true;
    sieves_add(o->binder, to, s);
}

/* Through an operator with one input, whose columns are `bindings` in terms of that. */
static struct plan *push_through(struct optimizer *o, struct plan *plan, struct sieves sieves,
                                 const struct binding *bindings, size_t count, const char *name)
{
    bool by_equality = plan->kind == PLAN_AGGREGATE || plan->kind == PLAN_OVER;
    struct sieves staying = {0}, below = {0};
    for (const struct sieve *s = sieves.list; s < sieves.list + sieves.count; s++) {
        struct expr *x = sieve_restate(o->binder, s->expr, bindings, count, by_equality);
        if (x)
            pass(o, &below, *s, x, name);
        else
            sieves_add(o->binder, &staying, *s);
    }
    plan->left = optimize_push(o, plan->left, below);
    return stop(o, plan, staying);
}

static struct plan *push_window(struct optimizer *o, struct plan *plan, struct sieves sieves)
{
    struct binding *keys = NULL;
    size_t count = 0;
    for (const struct binding *x = plan->bindings; x < plan->bindings + plan->binding_count; x++)
        if (x->expr->kind == EXPR_COLUMN)
            *APPEND(o->binder, keys, count) =
                (struct binding){(struct column *)x->expr->column, x->expr};
    return push_through(o, plan, sieves, keys, count, "window");
}

static struct plan *push_filter(struct optimizer *o, struct plan *plan, struct sieves sieves)
{
    struct sieves all = {0};
    plan->condition = sieves_take(o, &all, plan);
    for (size_t i = 0; i < sieves.count; i++)
        sieves_add(o->binder, &all, sieves.list[i]);
    plan->left = optimize_push(o, plan->left, all);
    return plan->condition ? plan : plan->left;
}

static struct plan *push_set(struct optimizer *o, struct plan *plan, struct sieves sieves)
{
    struct binder *b = o->binder;
    size_t count = plan->column_count;
    bool by_equality = plan->kind != PLAN_UNION || !plan->all;
    const char *name = plan->kind == PLAN_UNION ? "union" : "set operation";
    const struct binding *left = sieve_pair(b, plan->columns, plan->left->columns, count);
    const struct binding *right = sieve_pair(b, plan->columns, plan->right->columns, count);
    struct sieves staying = {0}, below[2] = {0};
    for (const struct sieve *s = sieves.list; s < sieves.list + sieves.count; s++) {
        struct expr *x = sieve_restate(b, s->expr, left, count, by_equality);
        struct expr *y = sieve_restate(b, s->expr, right, count, by_equality);
        if (x && y) {
            pass(o, &below[0], *s, x, name);
            pass(o, &below[1], *s, y, name);
        } else {
            sieves_add(b, &staying, *s);
        }
    }
    plan->left = optimize_push(o, plan->left, below[0]);
    plan->right = optimize_push(o, plan->right, below[1]);
    return stop(o, plan, staying);
}

/* Joins */

struct join_side {
    struct column_list columns;
    bool is_kept;          /* its rows come out even if they match nothing */
    struct binding *mates; /* the columns of the other side that the join makes its own equal to */
    size_t mate_count;
    struct sieves sieves;
};

/* An outer join need not keep rows that are dropped anyway for the NULLs that it gives them. */
static void narrow_join(struct optimizer *o, struct plan *plan, struct join_side sides[2],
                        struct sieves above)
{
    static const enum join_kind kinds[2][2] = {{JOIN_INNER, JOIN_RIGHT}, {JOIN_LEFT, JOIN_FULL}};
    for (const struct sieve *s = above.list; s < above.list + above.count; s++)
        for (size_t i = 0; i < 2; i++)
            if (sides[i].is_kept && terms_rejects_nulls(s->expr, sides[!i].columns)) {
                sides[i].is_kept = false;
                flow_tell(o->flow, s->at,
                          "the outer join in %s no longer keeps %s rows without a match, which %s "
                          "would drop",
                          o->step->name, i == 0 ? "left" : "right", s->title);
            }
    plan->join = kinds[sides[0].is_kept][sides[1].is_kept];
}

/* Whether it is an equality of a column from each side. If so, they become mates. */
static bool note_key(struct binder *b, struct join_side sides[2], const struct expr *x)
{
    struct expr *ends[2];
    bool matches_nulls = false;
    if (!terms_is_equality(x, ends, &matches_nulls) || ends[0]->kind != EXPR_COLUMN ||
        ends[1]->kind != EXPR_COLUMN)
        return false;
    bool is_first_right = column_list_has(sides[1].columns, ends[0]->column);
    if (is_first_right == column_list_has(sides[1].columns, ends[1]->column))
        return false;
    for (size_t i = 0; i < 2; i++) {
        struct join_side *side = &sides[i ^ is_first_right];
        *APPEND(b, side->mates, side->mate_count) =
            (struct binding){(struct column *)ends[i]->column, ends[!i]};
    }
    return true;
}

/* What holds for the keys of one side holds for those of the rows that match. */
static void carry_over(struct optimizer *o, const struct join_side *from, struct join_side *to,
                       struct sieve s)
{
    struct expr *x =
        to->is_kept ? NULL : sieve_restate(o->binder, s.expr, from->mates, from->mate_count, true);
    if (!x)
        return;
    if (strncmp(s.title, "the ", strlen("the ")) == 0)
        s.title = binder_format(o->binder, "by the keys of a join, a copy of %s", s.title);
    pass(o, &to->sieves, s, x, "join");
}

/* Hands sieves to the sides, and gives those that neither can take. One from above can go to a side
 * that is never filled with NULLs, and one of the join's own to a side that is not kept. */
static struct sieves deal(struct optimizer *o, struct join_side sides[2], struct sieves sieves,
                          bool are_own)
{
    struct sieves staying = {0};
    for (const struct sieve *s = sieves.list; s < sieves.list + sieves.count; s++) {
        size_t i = terms_read_only(s->expr, sides[0].columns) ? 0 : 1;
        bool is_one_sided = terms_read_only(s->expr, sides[i].columns);
        bool moves = is_one_sided && !sides[are_own ? i : !i].is_kept;
        if (moves || (is_one_sided && are_own))
            carry_over(o, &sides[i], &sides[!i], *s);
        if (moves)
            pass(o, &sides[i].sieves, *s, s->expr, "join");
        else
            sieves_add(o->binder, &staying, *s);
    }
    return staying;
}

static struct plan *push_join(struct optimizer *o, struct plan *plan, struct sieves sieves)
{
    struct binder *b = o->binder;
    struct join_side sides[2] = {
        {.columns = column_list_of(plan->left),
         .is_kept = plan->join == JOIN_LEFT || plan->join == JOIN_FULL},
        {.columns = column_list_of(plan->right),
         .is_kept = plan->join == JOIN_RIGHT || plan->join == JOIN_FULL},
    };
    narrow_join(o, plan, sides, sieves);
    struct sieves own = {0}, above = {0};
    struct expr *fixed = sieves_take(o, &own, plan);
    for (size_t i = 0; i < own.count; i++)
        note_key(b, sides, own.list[i].expr);
    for (const struct sieve *s = sieves.list; s < sieves.list + sieves.count; s++) {
        bool is_key = plan->join == JOIN_INNER && note_key(b, sides, s->expr);
        if (is_key && !s->is_spare)
            flow_tell(o->flow, s->at, "%s becomes a key of the join", s->title);
        struct sieve placed = *s;
        if (is_key)
            placed = (struct sieve){s->expr, s->title, s->at, o->step, .is_spare = s->is_spare};
        sieves_add(b, is_key ? &own : &above, placed);
    }
    own = deal(o, sides, own, true);
    above = deal(o, sides, above, false);
    plan->condition = expr_and(b, sieves_settle(o, own, o->step, NULL), fixed);
    if (!plan->condition && plan->join != JOIN_INNER)
        plan->condition = terms_truth(b, true, plan->at);
    plan->left = optimize_push(o, plan->left, sides[0].sieves);
    plan->right = optimize_push(o, plan->right, sides[1].sieves);
    return stop(o, plan, above);
}

static struct plan *push_operator(struct optimizer *o, struct plan *plan, struct sieves sieves)
{
    const struct plan *input = plan->left;
    switch (plan->kind) {
    case PLAN_FILTER:
        return push_filter(o, plan, sieves);
    case PLAN_PROJECT:
        return push_through(o, plan, sieves, plan->bindings, plan->binding_count, NULL);
    case PLAN_AGGREGATE:
        return push_through(o, plan, sieves, plan->bindings, plan->binding_count, "group");
    case PLAN_OVER:
        return push_window(o, plan, sieves);
    case PLAN_JOIN:
        return push_join(o, plan, sieves);
    case PLAN_SORT:
    case PLAN_UNNEST:
        return push_through(
            o, plan, sieves,
            sieve_pair(o->binder, input->columns, input->columns, input->column_count),
            input->column_count, plan->kind == PLAN_SORT ? "sort" : "unnesting");
    default:
        return push_set(o, plan, sieves);
    }
}

static bool leave_subqueries(void *o, struct expr *x)
{
    for (size_t i = 0; i < x->count; i++)
        leave_subqueries(o, x->args[i]);
    if (x->subquery)
        optimize_leave(o, x->subquery);
    return true;
}

struct plan *optimize_push(struct optimizer *o, struct plan *plan, struct sieves sieves)
{
    if (flow_failed(o->flow))
        return plan;
    if (plan->kind == PLAN_SCAN) {
        optimize_land(o, plan, sieves);
        return plan;
    }
    plan_visit_expressions(plan, leave_subqueries, o);
    if (plan->left && plan->kind != PLAN_LIMIT &&
        !(terms_hazards_in_operator(plan) & HAZARD_VARIES))
        return push_operator(o, plan, sieves);
    if (plan->left)
        plan->left = optimize_push(o, plan->left, (struct sieves){0});
    if (plan->right)
        plan->right = optimize_push(o, plan->right, (struct sieves){0});
    return stop(o, plan, sieves);
}
