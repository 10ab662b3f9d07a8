#include "sql/run/graph.h"

#include "base/pack.h"

enum {
    OVER_SPARES = 3
};

void *graph_grow(struct graph *g, void *list, size_t count, size_t size)
{
    if (list && (count & (count - 1)) != 0)
        return list;
    void *longer = arena_zeroed(&g->arena, MAX(2 * count, 1), size);
    return list ? memcpy(longer, list, count * size) : longer;
}

bool layout_has(struct layout l, size_t slot)
{
    for (size_t i = 0; i < l.count; i++)
        if (l.slots[i] == slot)
            return true;
    return false;
}

/* Whether it is new there. */
static bool include(struct graph *g, struct layout *l, size_t slot)
{
    if (layout_has(*l, slot))
        return false;
    *GRAPH_APPEND(g, l->slots, l->count) = slot;
    return true;
}

static struct slot *add_slot(struct graph *g, struct node *maker, struct layout *l)
{
    struct slot *s = arena_zeroed(&g->arena, 1, sizeof *s);
    s->column.number = g->slot_count;
    s->maker = maker;
    *GRAPH_APPEND(g, g->slots, g->slot_count) = s;
    if (l)
        *GRAPH_APPEND(g, l->slots, l->count) = s->column.number;
    return s;
}

static bool passes_slots_on(const struct node *n)
{
    return n->is.kind != NODE_COPY && n->is.kind != NODE_AGGREGATE && n->is.kind < NODE_UNION;
}

bool node_provides(const struct node *n, const struct slot *s)
{
    return n && (s->maker == n || (passes_slots_on(n) && (node_provides(n->is.in[0], s) ||
                                                          node_provides(n->is.in[1], s))));
}

bool term_visit_slots(const struct graph *g, const struct expr *x, slot_visitor *visit,
                      void *context)
{
    if (x->kind == EXPR_COLUMN)
        return visit(context, slot_of(g, x));
    for (size_t i = 0; i < x->count; i++)
        if (!term_visit_slots(g, x->args[i], visit, context))
            return false;
    const struct subquery *q = term_of(x)->subquery;
    for (size_t i = 0; q && i < q->root->outer.count; i++)
        if (!visit(context, g->slots[q->root->outer.slots[i]]))
            return false;
    return true;
}

/* Whether any input has it. */
static bool read_slot(struct graph *g, struct node *n, struct slot *s)
{
    bool is_found = false;
    for (size_t side = 0; side < 2; side++) {
        if (!node_provides(n->is.in[side], s))
            continue;
        is_found = true;
        if (include(g, &n->reads[side], s->column.number))
            graph_demand(g, n->is.in[side], s);
    }
    return is_found;
}

void graph_demand(struct graph *g, struct node *n, struct slot *s)
{
    if (include(g, &n->gives, s->column.number) && (s->maker != n || s->copied))
        read_slot(g, n, s->maker == n ? s->copied : s);
}

struct use {
    struct graph *graph;
    struct node *node;
    struct slot *origin; /* of the first slot that has one */
    bool reads;
};

static bool use_slot(void *context, struct slot *s)
{
    struct use *u = context;
    if (!read_slot(u->graph, u->node, s)) {
        include(u->graph, &u->node->outer, s->column.number);
        return true;
    }
    u->reads = true;
    if (s->origin)
        read_slot(u->graph, u->node, s->origin);
    u->origin = u->origin ? u->origin : s->origin;
    return true;
}

static void note_impurities(struct graph *g, struct node *n, const struct expr *x)
{
    const struct subquery *q = term_of(x)->subquery;
    if (q)
        *GRAPH_APPEND(g, n->subqueries, n->subquery_count) = q->root;
    n->varies |= (q && q->root->varies) || (x->function && x->function->varies);
    for (size_t i = 0; !term_of(x)->is_pure && i < x->count; i++)
        note_impurities(g, n, x->args[i]);
}

/* Has the inputs give what a term reads, and what is needed to blame a record if it fails. */
static struct slot *use(struct graph *g, struct node *n, const struct expr *x)
{
    struct use u = {g, n, NULL, false};
    note_impurities(g, n, x);
    term_visit_slots(g, x, use_slot, &u);
    if (!u.reads && n->is.in[0] && n->is.in[0]->origin)
        read_slot(g, n, u.origin = n->is.in[0]->origin);
    return u.origin;
}

static void use_all(struct graph *g, struct node *n, struct terms t)
{
    for (size_t i = 0; i < t.count; i++)
        use(g, n, t.list[i]);
}

static void use_order(struct graph *g, struct node *n, const struct sort_key *order, size_t count)
{
    for (size_t i = 0; i < count; i++)
        use(g, n, order[i].expr);
}

static void add_tally(struct graph *g, struct node *n, struct tally *t, const struct summary *s)
{
    const struct aggregate *a = s->aggregate;
    *t = (struct tally){*s, .offset = n->state_size, .sorts = s->distinct || s->order_count > 0};
    t->coerces = a && a->takes[strspn(a->takes, "?")] != '\0';
    t->may_refuse = a && strcmp(a->name, "count") != 0;
    n->state_size += a ? entry_padded(a->state_size) : 0;
    bool takes_slot = a && !a->sees_nulls && s->count == 1 && s->args[0]->kind == EXPR_COLUMN;
    n->has_intricate_tally |= t->sorts || t->coerces || s->filter || (s->count > 0 && !takes_slot);
    t->plain_slot = takes_slot ? s->args[0]->column->number : 0;
    add_slot(g, n, &n->made)->origin = n->origin;
    for (size_t i = 0; i <= s->count; i++) {
        size_t slot = add_slot(g, n, &t->args)->column.number;
        if (n->is.kind == NODE_OVER)
            include(g, &n->reads[0], slot);
    }
    use_all(g, n, (struct terms){s->args, s->count});
    use_order(g, n, s->order, s->order_count);
    if (s->filter)
        use(g, n, s->filter);
}

/* They are the first of `reads`. */
static void add_spares(struct graph *g, struct node *n)
{
    size_t count = n->is.kind == NODE_JOIN ? n->is.terms[0].count : 0;
    count = n->is.kind == NODE_OVER ? OVER_SPARES : count;
    for (size_t side = 0; side < 2 && n->is.in[side]; side++) {
        n->spare[side] = g->slot_count;
        for (size_t i = 0; i < count; i++)
            add_slot(g, n, &n->reads[side]);
    }
}

static void attach(struct graph *g, struct node *n, struct node *input)
{
    input->users++;
    n->varies |= input->varies;
    g->edges++;
    n->first_source = MIN(n->first_source, input->first_source);
    for (size_t i = 0; i < input->outer.count; i++)
        include(g, &n->outer, input->outer.slots[i]);
}

static void set_up(struct graph *g, struct node *n)
{
    const struct recipe *r = &n->is;
    n->first_source = r->kind == NODE_SCAN ? r->variant : SIZE_MAX;
    for (size_t side = 0; side < 2 && r->in[side]; side++)
        attach(g, n, r->in[side]);
    if (r->kind == NODE_SCAN) {
        n->origin = add_slot(g, n, NULL);
    } else if (r->in[0] && r->in[0]->origin) {
        n->origin = passes_slots_on(n) ? r->in[0]->origin : NULL;
        n->origin = r->kind == NODE_COPY ? graph_copy(g, n, r->in[0]->origin) : n->origin;
    }
    add_spares(g, n);
    for (size_t i = 0; i < r->terms[0].count; i++) {
        struct slot *origin = use(g, n, r->terms[0].list[i]);
        if (r->kind != NODE_JOIN && r->kind != NODE_OVER)
            add_slot(g, n, &n->made)->origin = passes_slots_on(n) ? origin : NULL;
    }
    use_all(g, n, r->terms[1]);
    use_all(g, n, r->conditions);
    use_order(g, n, r->order, r->order_count);
    n->tallies = arena_zeroed(&g->arena, r->summary_count, sizeof *n->tallies);
    for (size_t i = 0; i < r->summary_count; i++)
        add_tally(g, n, &n->tallies[i], &r->summaries[i]);
}

static void sign_words(struct buf *signature, const uint64_t *words, size_t count)
{
    buf_add(signature, (struct slice){(const char *)words, count * sizeof *words});
}

#define SIGN(signature, ...)                                                                       \
    sign_words(signature, (uint64_t[]){__VA_ARGS__}, COUNT_OF(((uint64_t[]){__VA_ARGS__})))

static void sign_terms(struct buf *signature, struct terms t)
{
    SIGN(signature, t.count);
    for (size_t i = 0; i < t.count; i++)
        SIGN(signature, (uintptr_t)t.list[i]);
}

static void sign_order(struct buf *signature, const struct sort_key *order, size_t count)
{
    SIGN(signature, count);
    for (size_t i = 0; i < count; i++)
        SIGN(signature, (uintptr_t)order[i].expr, order[i].descending, order[i].nulls_first);
}

/* Where the thing with that signature is noted. Frees the signature. */
static void **look_up(struct graph *g, struct buf *signature)
{
    void **known = (void **)map_add(&g->known, buf_slice(signature), sizeof *known);
    buf_free(signature);
    return known;
}

struct node *graph_node(struct graph *g, struct recipe r)
{
    struct buf signature = {0};
    SIGN(&signature, 'n', r.kind, (uintptr_t)r.in[0], (uintptr_t)r.in[1], r.variant,
         (uint64_t)r.offset, (uint64_t)r.limit, r.all, r.preserves[0], r.preserves[1]);
    sign_terms(&signature, r.terms[0]);
    sign_terms(&signature, r.terms[1]);
    sign_terms(&signature, r.conditions);
    sign_order(&signature, r.order, r.order_count);
    for (size_t i = 0; i < r.summary_count; i++) {
        const struct summary *s = &r.summaries[i];
        pack_slice(&signature, slice_of(s->name));
        SIGN(&signature, s->distinct, (uintptr_t)s->filter, s->frame.unit, (uint64_t)s->frame.first,
             (uint64_t)s->frame.last);
        sign_terms(&signature, (struct terms){s->args, s->count});
        sign_order(&signature, s->order, s->order_count);
    }
    void **known = look_up(g, &signature);
    if (!*known) {
        struct node *n = *known = arena_zeroed(&g->arena, 1, sizeof *n);
        n->is = r;
        n->number = g->node_count;
        *GRAPH_APPEND(g, g->nodes, g->node_count) = n;
        set_up(g, n);
    }
    return *known;
}

static struct subquery *add_subquery(struct graph *g, struct node *root, struct slot *result)
{
    struct subquery *q = arena_zeroed(&g->arena, 1, sizeof *q);
    *q = (struct subquery){.root = root, .result = result};
    *GRAPH_APPEND(g, g->subqueries, g->subquery_count) = q;
    root->users++;
    g->edges++;
    if (result && node_provides(root, result))
        graph_demand(g, root, result);
    return q;
}

static struct range range_of(const struct expr *x)
{
    if (x->kind != EXPR_CALL || x->count != 2 || x->args[0]->kind != EXPR_COLUMN ||
        x->args[1]->kind != EXPR_CONSTANT)
        return (struct range){0};
    struct value bound = x->args[1]->constant;
    if (bound.type != TYPE_INTEGER || bound.integer == INT64_MIN || bound.integer == INT64_MAX)
        return (struct range){0};
    uint64_t n = (uint64_t)bound.integer, least = (uint64_t)INT64_MIN, most = INT64_MAX;
    const struct {
        const char *name;
        uint64_t first, last;
    } ranges[] = {{"=", n, n},      {"<>", n + 1, n - 1}, {"<", least, n - 1},
                  {"<=", least, n}, {">", n + 1, most},   {">=", n, most}};
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        if (strcmp(ranges[i].name, x->function->name) == 0)
            return (struct range){true, x->args[0]->column->number, ranges[i].first,
                                  ranges[i].last - ranges[i].first};
    return (struct range){0};
}

struct expr *graph_term(struct graph *g, const struct expr *x, struct node *root,
                        struct slot *result)
{
    bool varies = x->function && x->function->varies;
    struct value v = x->constant;
    struct buf signature = {0};
    SIGN(&signature, 't', x->kind, x->type, (uintptr_t)x->column, x->parameter,
         (uintptr_t)x->function, (uintptr_t)root, (uintptr_t)result, varies ? ++g->serial : 0);
    SIGN(&signature, x->cast.type, (uint64_t)x->cast.width, (uint64_t)x->cast.precision,
         (uint64_t)x->cast.scale, v.type, (uint64_t)v.scale,
         v.size > 0 || v.type == TYPE_TEXT ? 0 : (uint64_t)v.integer);
    pack_slice(&signature, value_bytes(v));
    sign_terms(&signature, (struct terms){x->args, x->count});
    void **known = look_up(g, &signature);
    if (!*known) {
        struct term *t = *known = arena_take(&g->arena, sizeof *t);
        *t = (struct term){*x, ++g->serial, !varies && !root,
                           root ? add_subquery(g, root, result) : NULL, range_of(x)};
        for (size_t i = 0; i < x->count; i++)
            t->is_pure &= term_of(x->args[i])->is_pure;
    }
    return *known;
}

struct expr *graph_column(struct graph *g, const struct slot *s)
{
    struct expr x = {.kind = EXPR_COLUMN, .type = s->column.type, .column = &s->column};
    return graph_term(g, &x, NULL, NULL);
}

struct slot *graph_field(struct graph *g, struct node *scan, const struct field *f)
{
    struct buf signature = {0};
    SIGN(&signature, 'f', (uintptr_t)scan, f->source, f->source == FIELD_EXTRA ? f->extra : 0);
    if (f->source == FIELD_PATH)
        buf_add(&signature, slice_of(f->path));
    void **known = look_up(g, &signature);
    if (!*known) {
        struct slot *s = *known = add_slot(g, scan, &scan->made);
        s->field = *f;
        s->origin = scan->origin;
    }
    return *known;
}

struct slot *graph_copy(struct graph *g, struct node *copy, struct slot *s)
{
    struct buf signature = {0};
    SIGN(&signature, 'c', (uintptr_t)copy, (uintptr_t)s);
    void **known = look_up(g, &signature);
    if (!*known) {
        struct slot *twin = *known = add_slot(g, copy, &copy->made);
        twin->column.name = s->column.name;
        twin->column.type = s->column.type;
        twin->copied = s;
        twin->origin = s->origin ? graph_copy(g, copy, s->origin) : NULL;
    }
    return *known;
}

void graph_free(struct graph *g)
{
    map_free(&g->known);
    arena_free(&g->arena);
}
