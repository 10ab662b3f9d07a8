/* A hash join. The input that has fewer records behind it goes into an index, and the other's rows
 * look for their partners there. With no keys, all rows have one hash. */
#include "sql/run/machine.h"

struct joining {
    struct relay relay;
    size_t built; /* the input that is in the index */
    struct search search;
};

bool key_prepare(struct machine *m, struct value *v, enum type other)
{
    if (other >= TYPE_DATE && (v->type == TYPE_TEXT || v->type == TYPE_INTEGER) &&
        !value_coerce(v, other, m->e.calling.arena, &m->failure))
        return false;
    return !value_is_null(*v);
}

bool key_equals(struct machine *m, struct value x, struct value y)
{
    if (x.type == TYPE_INTEGER && y.type == TYPE_INTEGER)
        return x.integer == y.integer;
    int order = 0;
    return value_compare(x, y, m->e.calling.arena, &order, &m->failure) && order == 0;
}

enum prospect {
    MAY_MATCH,
    CANNOT_MATCH,
    HAS_FAILED,
};

/* Computes the keys of an input's row into the node's spare slots. */
static enum prospect read_keys(struct machine *m, const struct node *n, size_t side, uint64_t *hash)
{
    const struct terms *keys = n->is.terms;
    struct value *values = m->e.row + n->spare[side];
    bool may_match = true;
    for (size_t i = 0; i < keys[side].count; i++) {
        if (!compute(m, keys[side].list[i], &values[i])) {
            mishap_report(m, n, keys[side].list[i]);
            return HAS_FAILED;
        }
        may_match &= key_prepare(m, &values[i], keys[!side].list[i]->type);
        *hash = *hash * 31 + (may_match ? value_hash(values[i]) : 0);
    }
    for (size_t i = 0; may_match && i < n->sieves[side].count; i++)
        may_match = condition_holds(m, n->sieves[side].list[i]) != 0;
    return may_match ? MAY_MATCH : CANNOT_MATCH;
}

static void set_null(struct machine *m, struct layout l)
{
    for (size_t i = 0; i < l.count; i++)
        m->e.row[l.slots[i]] = VALUE_NULL;
}

static bool take_built(struct machine *m, struct sink *self)
{
    const struct joining *j = (struct joining *)self;
    struct node *n = j->relay.node;
    uint64_t hash = 0;
    enum prospect prospect = read_keys(m, n, j->built, &hash);
    if (prospect == HAS_FAILED || (prospect == CANNOT_MATCH && !n->is.preserves[j->built]))
        return !machine_has_halted(m);
    if (prospect == CANNOT_MATCH)
        m->e.row[n->spare[j->built]] = VALUE_NULL;
    return index_add(&n->index, &m->store, hash, n->reads[j->built], m->e.row);
}

static bool keys_match(struct machine *m, const struct node *n)
{
    const struct value *x = m->e.row + n->spare[0], *y = m->e.row + n->spare[1];
    for (size_t i = 0; i < n->is.terms[0].count; i++)
        if (value_is_null(x[i]) || value_is_null(y[i]) || !key_equals(m, x[i], y[i]))
            return false;
    return true;
}

/* A pair for which a condition fails counts as met, so that neither row is said to have no partner.
 */
static bool give_pairs(struct machine *m, struct joining *j, bool *has_met)
{
    struct node *n = j->relay.node;
    bool goes_on = true;
    loop_enter(m);
    for (const struct entry *e = NULL; goes_on && (e = search_next(&j->search));) {
        entry_load(e, n->reads[j->built], m->e.row);
        goes_on = loop_turn(m);
        if (!goes_on || !keys_match(m, n))
            continue;
        const struct expr *failed = NULL;
        int holds = n->is.conditions.count ? conditions_hold(m, n->is.conditions, &failed) : 1;
        if (holds == 0)
            continue;
        *has_met = true;
        if (n->is.preserves[j->built])
            bit_set(&n->scratch, j->search.number);
        goes_on = holds > 0 ? j->relay.next->take(m, j->relay.next) : mishap_report(m, n, failed);
    }
    return loop_leave(m, goes_on);
}

static bool take_probing(struct machine *m, struct sink *self)
{
    struct joining *j = (struct joining *)self;
    const struct node *n = j->relay.node;
    uint64_t hash = 0;
    bool has_met = false;
    enum prospect prospect = read_keys(m, n, !j->built, &hash);
    if (prospect == HAS_FAILED)
        return !machine_has_halted(m);
    if (prospect == MAY_MATCH) {
        search_for(&j->search, hash);
        if (!give_pairs(m, j, &has_met))
            return false;
    }
    if (has_met || !n->is.preserves[!j->built])
        return true;
    set_null(m, n->reads[j->built]);
    return j->relay.next->take(m, j->relay.next);
}

static bool give_unmet(struct machine *m, struct joining *j)
{
    const struct node *n = j->relay.node;
    bool goes_on = true;
    set_null(m, n->reads[!j->built]);
    search_all(&j->search);
    loop_enter(m);
    for (const struct entry *e = NULL; goes_on && (e = search_next(&j->search));) {
        if (bit_get(&n->scratch, j->search.number))
            continue;
        entry_load(e, n->reads[j->built], m->e.row);
        goes_on = loop_turn(m) && j->relay.next->take(m, j->relay.next);
    }
    return loop_leave(m, goes_on);
}

static size_t weight_of(const struct machine *m, const struct node *n)
{
    if (!n)
        return 0;
    if (n->is.kind == NODE_SCAN)
        return m->sources[n->is.variant].count;
    size_t weight = weight_of(m, n->is.in[0]) + weight_of(m, n->is.in[1]);
    return n->is.kind == NODE_AGGREGATE ? weight / 2 : weight;
}

static bool build(struct machine *m, struct joining *j, bool lasts)
{
    struct node *n = j->relay.node;
    if (!run_node(m, n->is.in[j->built], &j->relay.sink) || !index_seal(&n->index, &m->store)) {
        index_reset(&n->index, &m->store, 0);
        return false;
    }
    if (lasts) {
        n->next_open = m->open_joins;
        m->open_joins = n;
    }
    return true;
}

bool run_join(struct machine *m, struct node *n, struct sink *next)
{
    /* In a correlated subquery, one index serves all the rows around it. */
    bool lasts = n->outer.count > 0 && n->is.in[1]->outer.count == 0;
    struct joining j = {.relay = {{take_built}, n, next},
                        .built = lasts || weight_of(m, n->is.in[1]) <= weight_of(m, n->is.in[0])};
    if (!n->index.is_sealed && !build(m, &j, lasts))
        return false;
    j.relay.sink.take = take_probing;
    j.search = search_open(&n->index, &m->store);
    bool goes_on = run_node(m, n->is.in[!j.built], &j.relay.sink) &&
                   (!n->is.preserves[j.built] || give_unmet(m, &j));
    cursor_close(&j.search.cursor);
    buf_reset(&n->scratch, KEPT_BYTES);
    if (!lasts)
        index_reset(&n->index, &m->store, KEPT_BYTES);
    return goes_on;
}
