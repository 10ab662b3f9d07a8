/* Pushes filters down, and puts joins in an order in which each has keys.
 *
 * Only conditions without hazards move. The others stay above the joins that they were above, and
 * in their order, so each is evaluated for no more rows than before. */
#include "flow/rewrite/passes.h"

enum {
    MOST_MEMBERS = 64
};

static struct plan *arrange(struct rewriter *r, struct plan *plan, struct terms pending);

static struct plan *filtered(struct binder *b, struct plan *plan, struct terms conditions)
{
    return plan_filter(b, plan, terms_conjoin(b, conditions));
}

/* An outer join need not add the rows that a filter above it removes. */
static void narrow_kind(struct plan *join, struct terms above)
{
    bool keeps_left = join->join == JOIN_LEFT || join->join == JOIN_FULL;
    bool keeps_right = join->join == JOIN_RIGHT || join->join == JOIN_FULL;
    for (size_t i = 0; i < above.count; i++) {
        keeps_left = keeps_left && !terms_rejects_nulls(above.list[i], column_list_of(join->right));
        keeps_right =
            keeps_right && !terms_rejects_nulls(above.list[i], column_list_of(join->left));
    }
    join->join = keeps_left ? (keeps_right ? JOIN_FULL : JOIN_LEFT)
                            : (keeps_right ? JOIN_RIGHT : JOIN_INNER);
}

/* Inner joins and the filters among them */

struct conjunct {
    struct expr *expr; /* NULL once it has its place */
    unsigned hazards;
    uint64_t members;  /* that it reads, a bit for each */
    uint64_t sides[2]; /* likewise, if it is an equality */
};

struct cluster {
    struct plan *plan; /* NULL once it is part of another */
    uint64_t members;
    bool is_filtered;
};

struct region {
    struct rewriter *rewriter;
    size_t at, joins;
    struct terms conditions;
    struct conjunct *conjuncts;
    struct cluster *clusters;
    size_t count;
};

static void collect(struct region *g, struct plan *plan, bool is_top)
{
    struct binder *b = g->rewriter->binder;
    if (plan->kind == PLAN_JOIN)
        narrow_kind(plan, g->conditions);
    bool is_inner = plan->kind == PLAN_JOIN && plan->join == JOIN_INNER;
    if ((plan->kind != PLAN_FILTER && !(is_inner && g->joins + 1 < MOST_MEMBERS)) ||
        (!is_top && terms_hazards_in_operator(plan))) {
        struct cluster member = {.plan = plan, .members = UINT64_C(1) << g->count};
        *APPEND(b, g->clusters, g->count) = member;
        return;
    }
    g->joins += is_inner;
    terms_split(b, &g->conditions, plan->condition);
    collect(g, plan->left, false);
    if (is_inner)
        collect(g, plan->right, false);
}

static uint64_t members_read(const struct region *g, struct expr *x)
{
    uint64_t members = 0;
    for (size_t i = 0; i < g->count; i++)
        if (terms_read(x, column_list_of(g->clusters[i].plan)))
            members |= g->clusters[i].members;
    return members;
}

static void classify(struct region *g)
{
    g->conjuncts = binder_new(g->rewriter->binder, g->conditions.count + 1, sizeof *g->conjuncts);
    for (size_t i = 0; i < g->conditions.count; i++) {
        struct expr *x = g->conditions.list[i], *sides[2];
        struct conjunct *c = &g->conjuncts[i];
        *c = (struct conjunct){
            .expr = x, .hazards = terms_hazards(x), .members = members_read(g, x)};
        for (size_t k = 0; k < 2 && terms_is_equality(x, sides, &(bool){0}); k++)
            c->sides[k] = members_read(g, sides[k]);
    }
}

static bool is_within(uint64_t members, uint64_t all)
{
    return (members & ~all) == 0;
}

static bool is_key(const struct conjunct *c, uint64_t x, uint64_t y, unsigned hazards)
{
    return c->expr && c->hazards == hazards && c->sides[0] && c->sides[1] &&
           ((is_within(c->sides[0], x) && is_within(c->sides[1], y)) ||
            (is_within(c->sides[0], y) && is_within(c->sides[1], x)));
}

static void take(struct region *g, struct conjunct *c, struct terms *taken)
{
    terms_add(g->rewriter->binder, taken, c->expr);
    c->expr = NULL;
}

static struct terms take_within(struct region *g, uint64_t members, unsigned hazards)
{
    struct terms taken = {0};
    for (struct conjunct *c = g->conjuncts; c < g->conjuncts + g->conditions.count; c++)
        if (c->expr && !(c->hazards & ~hazards) && is_within(c->members, members))
            take(g, c, &taken);
    return taken;
}

static void unite(struct region *g, struct cluster *x, struct cluster *y, unsigned hazards)
{
    struct binder *b = g->rewriter->binder;
    struct terms keys = {0};
    for (struct conjunct *c = g->conjuncts; c < g->conjuncts + g->conditions.count; c++)
        if (is_key(c, x->members, y->members, hazards) && (!hazards || keys.count == 0))
            take(g, c, &keys);
    struct plan join = {.join = JOIN_INNER, .left = x->plan, .right = y->plan, .at = g->at};
    x->members |= y->members;
    x->plan = filtered(b, lower_keyed_join(g->rewriter, &join, keys, NULL),
                       take_within(g, x->members, 0));
    y->plan = NULL;
}

/* With no sizes to go by, filtered rows come first, and then the order as written. */
static struct cluster *best_partner(struct region *g, const struct cluster *x, unsigned hazards)
{
    struct cluster *best = NULL;
    for (struct cluster *y = g->clusters; y < g->clusters + g->count; y++) {
        if (y == x || !y->plan || (best && (best->is_filtered || !y->is_filtered)))
            continue;
        for (size_t i = 0; i < g->conditions.count && best != y; i++)
            if (is_key(&g->conjuncts[i], x->members, y->members, hazards))
                best = y;
    }
    return best;
}

static bool unite_by_key(struct region *g, unsigned hazards)
{
    for (struct cluster *x = g->clusters; x < g->clusters + g->count; x++) {
        struct cluster *y = x->plan ? best_partner(g, x, hazards) : NULL;
        if (y) {
            unite(g, MIN(x, y), MAX(x, y), hazards);
            return true;
        }
    }
    return false;
}

static struct plan *arrange_region(struct rewriter *r, struct plan *plan, struct terms pending)
{
    struct region g = {.rewriter = r, .at = plan->at, .conditions = pending};
    collect(&g, plan, true);
    classify(&g);
    for (struct cluster *x = g.clusters; x < g.clusters + g.count; x++) {
        struct terms own = take_within(&g, x->members, 0);
        x->is_filtered = own.count > 0;
        x->plan = arrange(r, x->plan, own);
    }
    /* A key that may fail is used only in place of a product, as PostgreSQL would use it. */
    for (size_t next = 1; next < g.count;) {
        if (!g.clusters[next].plan)
            next++;
        else if (!unite_by_key(&g, 0) && !unite_by_key(&g, HAZARD_FAILS))
            unite(&g, g.clusters, &g.clusters[next], 0);
    }
    return filtered(r->binder, g.clusters[0].plan, take_within(&g, UINT64_MAX, ~0U));
}

/* Outer joins */

static bool pairs_inputs(const struct plan *join, struct expr *x)
{
    struct column_list left = column_list_of(join->left), right = column_list_of(join->right);
    struct expr *sides[2];
    if (!terms_is_equality(x, sides, &(bool){0}) || !terms_read(x, left) || !terms_read(x, right))
        return false;
    return (terms_read_only(sides[0], left) && terms_read_only(sides[1], right)) ||
           (terms_read_only(sides[0], right) && terms_read_only(sides[1], left));
}

static struct plan *arrange_outer(struct rewriter *r, struct plan *join, struct terms pending)
{
    struct binder *b = r->binder;
    struct plan **inputs[2] = {&join->left, &join->right};
    bool is_kept[2] = {join->join != JOIN_RIGHT, join->join != JOIN_LEFT}, is_keyed = true;
    struct terms own = {0}, below[2] = {0}, sieves[2] = {0}, keys = {0}, left_over = {0},
                 above = {0};
    for (size_t i = 0; i < pending.count; i++) {
        size_t side = is_kept[0] ? 0 : 1;
        bool sinks =
            !is_kept[1 - side] && terms_read_only(pending.list[i], column_list_of(*inputs[side]));
        terms_add(b, sinks ? &below[side] : &above, pending.list[i]);
    }
    terms_split(b, &own, join->condition);
    for (size_t i = 0; i < own.count; i++) {
        struct expr *x = own.list[i];
        unsigned hazards = terms_hazards(x);
        size_t side = terms_read_only(x, column_list_of(join->right)) ? 1 : 0;
        bool is_one_sided = !hazards && terms_read_only(x, column_list_of(*inputs[side]));
        if (is_one_sided && !is_kept[side]) {
            terms_add(b, &below[side], x);
            continue;
        }
        terms_add(b, &left_over, x);
        if (is_one_sided)
            terms_add(b, &sieves[side], x);
        else if (pairs_inputs(join, x) && (!hazards || (hazards == HAZARD_FAILS && own.count == 1)))
            terms_add(b, &keys, x);
        else
            is_keyed = false;
    }
    for (size_t side = 0; side < 2; side++)
        *inputs[side] = arrange(r, *inputs[side], below[side]);
    if (is_keyed)
        return filtered(b, lower_keyed_join(r, join, keys, sieves), above);
    join->condition = terms_conjoin(b, left_over);
    return filtered(b, lower_outer_join(r, join, lower_joins), above);
}

/* Other operators */

/* Moves what reads only columns that a projection or a group hands on to below it. */
static struct plan *arrange_bindings(struct rewriter *r, struct plan *plan, struct terms pending)
{
    struct binder *b = r->binder;
    struct column_list plain = {0};
    struct terms below = {0}, above = {0};
    for (size_t i = 0; pending.count > 0 && i < plan->binding_count; i++)
        if (plan->bindings[i].expr->kind == EXPR_COLUMN)
            *APPEND(b, plain.list, plain.count) = plan->bindings[i].column;
    for (size_t i = 0; i < pending.count; i++) {
        bool sinks = plain.count > 0 && terms_read_only(pending.list[i], plain);
        if (sinks)
            terms_substitute(b, pending.list[i], plan->bindings, plan->binding_count);
        terms_add(b, sinks ? &below : &above, pending.list[i]);
    }
    plan->left = arrange(r, plan->left, below);
    return filtered(b, plan, above);
}

static struct plan *arrange(struct rewriter *r, struct plan *plan, struct terms pending)
{
    if (flow_failed(r->flow))
        return plan;
    if (plan->kind == PLAN_JOIN)
        narrow_kind(plan, pending);
    if (plan->kind == PLAN_JOIN && plan->join != JOIN_INNER)
        return arrange_outer(r, plan, pending);
    if (plan->kind == PLAN_JOIN || plan->kind == PLAN_FILTER)
        return arrange_region(r, plan, pending);
    if (plan->kind == PLAN_PROJECT || plan->kind == PLAN_AGGREGATE)
        return arrange_bindings(r, plan, pending);
    reshape_inputs(r, plan, lower_joins);
    return filtered(r->binder, plan, pending);
}

struct plan *lower_joins(struct rewriter *r, struct plan *plan)
{
    return arrange(r, plan, (struct terms){0});
}
