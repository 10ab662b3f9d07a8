/* Gives joins one form however they were written, so that statements can share them: inputs in the
 * order of their sources, equalities as keys, and an inner join's other conditions in a filter
 * above it. */
#include "sql/run/graph.h"

struct census {
    const struct node *node;
    size_t inside, outside;
};

static bool count_slot(void *context, struct slot *s)
{
    struct census *c = context;
    ++*(node_provides(c->node, s) ? &c->inside : &c->outside);
    return true;
}

static struct census census_of(const struct graph *g, const struct node *n, const struct expr *x)
{
    struct census c = {n, 0, 0};
    term_visit_slots(g, x, count_slot, &c);
    return c;
}

static bool covers(const struct graph *g, const struct node *n, const struct expr *x)
{
    struct census c = census_of(g, n, x);
    return c.inside > 0 && c.outside == 0;
}

/* Which argument of an equality is a key of the second input, or -1. If the first input is the one
 * row, its key is what the row around a subquery has. */
static int key_side(const struct graph *g, struct node *const in[2], const struct expr *x)
{
    if (x->kind != EXPR_CALL || strcmp(x->function->name, "=") != 0 || !term_of(x)->is_pure)
        return -1;
    for (int side = 0; side < 2; side++) {
        if (!covers(g, in[1], x->args[side]))
            continue;
        struct census other = census_of(g, in[1], x->args[!side]);
        if (in[0] ? covers(g, in[0], x->args[!side]) : other.inside == 0 && other.outside > 0)
            return side;
    }
    return -1;
}

static bool has_key(const struct graph *g, struct node *const in[2], struct terms conjuncts)
{
    for (size_t i = 0; i < conjuncts.count; i++)
        if (key_side(g, in, conjuncts.list[i]) >= 0)
            return true;
    return false;
}

static bool precedes(const struct expr *x, const struct expr *y)
{
    return term_of(x)->serial < term_of(y)->serial;
}

static void add_key(struct graph *g, struct terms keys[2], struct expr *first, struct expr *second)
{
    size_t at = keys[0].count;
    *GRAPH_APPEND(g, keys[0].list, keys[0].count) = first;
    *GRAPH_APPEND(g, keys[1].list, keys[1].count) = second;
    for (; at > 0 && precedes(first, keys[0].list[at - 1]); at--) {
        keys[0].list[at] = keys[0].list[at - 1];
        keys[1].list[at] = keys[1].list[at - 1];
    }
    keys[0].list[at] = first;
    keys[1].list[at] = second;
}

/* Gives the conjuncts that are not keys. */
static struct terms take_keys(struct graph *g, struct recipe *r, struct terms conjuncts)
{
    struct terms rest = {0};
    for (size_t i = 0; i < conjuncts.count; i++) {
        struct expr *x = conjuncts.list[i];
        int side = key_side(g, r->in, x);
        if (side >= 0)
            add_key(g, r->terms, x->args[!side], x->args[side]);
        else
            *GRAPH_APPEND(g, rest.list, rest.count) = x;
    }
    return rest;
}

struct node *graph_join_pair(struct graph *g, struct recipe r, struct terms conjuncts)
{
    if (r.preserves[1] && r.in[1]->first_source < r.in[0]->first_source)
        r = (struct recipe){NODE_JOIN, {r.in[1], r.in[0]}, .preserves = {true, true}};
    r.conditions = take_keys(g, &r, conjuncts);
    return graph_node(g, r);
}

static void move_back(struct node **inputs, size_t from, size_t to)
{
    struct node *n = inputs[from];
    for (; from > to; from--)
        inputs[from] = inputs[from - 1];
    inputs[to] = n;
}

static void sort_inputs(struct node **inputs, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        size_t place = i;
        while (place > 0 && inputs[i]->first_source < inputs[place - 1]->first_source)
            place--;
        move_back(inputs, i, place);
    }
}

struct node *graph_join(struct graph *g, struct node **inputs, size_t count, struct terms conjuncts)
{
    sort_inputs(inputs, count);
    struct node *n = inputs[0];
    for (size_t i = 1; i < count; i++) {
        size_t next = i;
        while (next < count && !has_key(g, (struct node *[]){n, inputs[next]}, conjuncts))
            next++;
        move_back(inputs, next < count ? next : i, i);
        /* A cross join is not shared: its rows are too many to keep. */
        struct recipe r = {NODE_JOIN, {n, inputs[i]}, .variant = next < count ? 0 : ++g->serial};
        conjuncts = take_keys(g, &r, conjuncts);
        n = graph_node(g, r);
    }
    struct recipe lookup = {NODE_JOIN, .in = {NULL, n}};
    if (n->outer.count == 0 && has_key(g, lookup.in, conjuncts)) {
        conjuncts = take_keys(g, &lookup, conjuncts);
        lookup.in[0] = graph_node(g, (struct recipe){.kind = NODE_ONE_ROW});
        n = graph_node(g, lookup);
    }
    if (conjuncts.count == 0)
        return n;
    return graph_node(g, (struct recipe){NODE_FILTER, {n}, .conditions = conjuncts});
}

static bool keys_cannot_fail(const struct node *join, size_t side)
{
    for (size_t i = 0; i < join->is.terms[side].count; i++)
        if (join->is.terms[side].list[i]->kind != EXPR_COLUMN)
            return false;
    return true;
}

/* A sieve drops only rows that the filter would drop, and lets those pass for which it fails. So
 * neither results nor mishaps tell whether there is one. */
static bool place_sieve(struct graph *g, struct node *n, struct expr *x)
{
    if (n->is.kind != NODE_JOIN || n->is.preserves[0] || n->users > 1)
        return false;
    for (size_t side = 0; side < 2; side++) {
        if (!covers(g, n->is.in[side], x))
            continue;
        if (!keys_cannot_fail(n, side) || !place_sieve(g, n->is.in[side], x))
            *GRAPH_APPEND(g, n->sieves[side].list, n->sieves[side].count) = x;
        return true;
    }
    return false;
}

void graph_place_sieves(struct graph *g)
{
    for (size_t i = 0; i < g->node_count; i++) {
        const struct recipe *r = &g->nodes[i]->is;
        for (size_t j = 0; r->kind == NODE_FILTER && j < r->conditions.count; j++)
            if (term_of(r->conditions.list[j])->is_pure)
                place_sieve(g, r->in[0], r->conditions.list[j]);
    }
}
