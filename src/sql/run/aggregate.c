/* Grouping. Groups are in a hash table while there is room. The rows of those that come too late
 * for it are sorted, and summarized a group at a time; so are all rows, if a summary needs more
 * memory as its group grows, and the later rows of a full table's groups, if a state might grow. */
#include "sql/run/tally.h"

#include "sql/values/numeric.h"

#include <math.h>
#include <xxhash.h>

enum {
    FIRST_BUCKETS = 32,
    /* A table of up to so many is kept sparse, since there a collision costs more than memory. */
    CACHED_BUCKETS = 8192,
};

/* The summaries' states follow the keys. */
struct group {
    struct group *next;
    uint64_t hash;
    bool has_rows;
    bool is_unfinished; /* some of its rows have been put off */
    struct value keys[];
};

struct grouping {
    struct relay relay;
    size_t key_count;
    size_t *varying, varying_count; /* the keys that are not the same in every row */
    struct group *first, **last;
    struct group **buckets; /* in the node's scratch */
    size_t count, mask, held;
    bool is_full, has_unfinished;
};

static char *states_of(const struct grouping *g, struct group *group)
{
    return (char *)(group->keys + g->key_count);
}

/* They are adjoining. */
static struct value *keys_of(const struct machine *m, const struct node *n)
{
    return m->e.row + (n->made.count > 0 ? n->made.slots[0] : 0);
}

static inline bool read_keys(struct machine *m, const struct grouping *g)
{
    const struct node *n = g->relay.node;
    struct value *keys = keys_of(m, n);
    struct expr *const *terms = n->is.terms[0].list;
    for (const size_t *i = g->varying; i < g->varying + g->varying_count; i++)
        if (!compute(m, terms[*i], &keys[*i])) {
            mishap_report(m, n, terms[*i]);
            return false;
        }
    return true;
}

static struct group *add_group(struct machine *m, struct grouping *g)
{
    struct node *n = g->relay.node;
    struct group *group = arena_zeroed(
        &n->arena, 1, sizeof *group + g->key_count * sizeof *group->keys + n->state_size);
    for (size_t i = 0; i < g->key_count; i++)
        group->keys[i] = value_keep(keys_of(m, n)[i], &n->arena);
    *g->last = group;
    g->last = &group->next;
    return group;
}

static inline bool add_row(struct machine *m, struct grouping *g, struct group *group)
{
    struct node *n = g->relay.node;
    if (!tallies_take(m, n, states_of(g, group)))
        return !machine_has_halted(m);
    group->has_rows = true;
    return true;
}

/* Gives the groups that are listed, and empties the list. */
static bool give_groups(struct machine *m, struct grouping *g, bool goes_on)
{
    struct node *n = g->relay.node;
    loop_enter(m);
    for (struct group *group = g->first; goes_on && group; group = group->next) {
        if (group->is_unfinished || (!group->has_rows && g->key_count > 0))
            continue;
        memcpy(keys_of(m, n), group->keys, g->key_count * sizeof *group->keys);
        goes_on = loop_turn(m) &&
                  (tallies_finish(m, n, states_of(g, group)) ? g->relay.next->take(m, g->relay.next)
                                                             : !machine_has_halted(m));
    }
    g->first = NULL;
    g->last = &g->first;
    return loop_leave(m, goes_on);
}

static uint64_t hash_number(double x)
{
    uint64_t bits = 0;
    if (x != 0 && !isnan(x))
        memcpy(&bits, &x, sizeof bits);
    return bits ^ bits >> 32;
}

/* Is the same for values that have the same key. Unlike value_hash(), it reads no text as a number.
 */
static uint64_t hash_of(struct machine *m, struct value v)
{
    struct value scalar;
    if (v.type == TYPE_JSON &&
        value_from_json(value_bytes(v), m->e.calling.arena, &scalar, &m->failure))
        v = scalar;
    switch (v.type) {
    case TYPE_TEXT:
        return XXH3_64bits(value_bytes(v).data, v.size);
    case TYPE_INTEGER:
        return hash_number((double)v.integer);
    case TYPE_NUMERIC:
        return hash_number(numeric_to_double(v));
    case TYPE_FLOAT:
        return hash_number(v.real);
    case TYPE_DATE:
        return (uint64_t)v.integer * UINT64_C(86400000000);
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        return (uint64_t)v.integer;
    default:
        return value_hash(v);
    }
}

static bool have_one_key(struct buf *scratch, struct value x, struct value y)
{
    scratch->size = 0;
    value_add_key(scratch, x);
    size_t half = scratch->size;
    value_add_key(scratch, y);
    return slice_equal((struct slice){scratch->data, half}, slice_from(buf_slice(scratch), half));
}

static inline bool are_alike(struct node *n, const struct value *x, const struct value *y)
{
    return (x->type == y->type && x->scale == y->scale && x->size == y->size &&
            (x->size > 0 ? memcmp(x->bytes, y->bytes, x->size) == 0 : x->integer == y->integer)) ||
           have_one_key(&n->key, *x, *y);
}

static inline struct group **find_bucket(const struct grouping *g, uint64_t hash,
                                         const struct value *keys)
{
    for (size_t at = hash >> 32;; at++) {
        struct group **bucket = &g->buckets[at & g->mask];
        if (!*bucket)
            return bucket;
        bool is_it = keys && (*bucket)->hash == hash;
        for (const size_t *i = g->varying; is_it && i < g->varying + g->varying_count; i++)
            is_it = are_alike(g->relay.node, &(*bucket)->keys[*i], &keys[*i]);
        if (is_it)
            return bucket;
    }
}

static void set_buckets(struct grouping *g, size_t count)
{
    struct buf *room = &g->relay.node->scratch;
    buf_reset(room, KEPT_BYTES);
    size_t size = count * sizeof(struct group *);
    g->buckets = (struct group **)memset(buf_reserve(room, size), 0, size);
    g->mask = count - 1;
    for (struct group *group = g->first; group; group = group->next)
        *find_bucket(g, group->hash, NULL) = group;
}

__attribute__((noinline)) static bool put_off(struct machine *m, struct grouping *g)
{
    struct node *n = g->relay.node;
    n->key.size = 0;
    for (size_t i = 0; i < g->key_count; i++)
        value_add_key(&n->key, keys_of(m, n)[i]);
    return sorter_add(&n->sorter, &m->store, buf_slice(&n->key), n->reads[0], m->e.row);
}

static inline uint64_t hash_keys(struct machine *m, const struct grouping *g)
{
    const struct value *keys = keys_of(m, g->relay.node);
    uint64_t hash = 0;
    for (size_t i = 0; i < g->varying_count; i++)
        hash = (hash ^ hash >> 29 ^ hash_of(m, keys[g->varying[i]])) * UINT64_C(0x9e3779b97f4a7c15);
    return hash;
}

/* As that of max() does when it is given longer text. */
static bool states_may_grow(const struct node *n)
{
    bool may_grow = false;
    for (size_t i = 0; i < n->is.summary_count; i++)
        may_grow |= n->tallies[i].is_mixed;
    return may_grow;
}

FLATTEN static bool take_hashed(struct machine *m, struct sink *self)
{
    struct grouping *g = (struct grouping *)self;
    struct node *n = g->relay.node;
    if (!read_keys(m, g))
        return !machine_has_halted(m);
    uint64_t hash = hash_keys(m, g);
    struct group **bucket = find_bucket(g, hash, keys_of(m, n)), *group = *bucket;
    if (g->is_full && group && states_may_grow(n))
        g->has_unfinished = group->is_unfinished = true;
    if (g->is_full && (!group || group->is_unfinished))
        return put_off(m, g);
    if (!group) {
        group = *bucket = add_group(m, g);
        group->hash = hash;
        if (++g->count > g->mask / (g->mask < CACHED_BUCKETS ? 8 : 2))
            set_buckets(g, 2 * (g->mask + 1));
    }
    size_t size = n->arena.size + g->mask * sizeof(struct group *);
    if (size != g->held) {
        store_charge(&m->store, &g->held, size);
        g->is_full |= store_is_short(&m->store, g->held);
    }
    return add_row(m, g, group);
}

/* Lists the group that the present row begins, or goes on with. */
static struct group *open_group(struct machine *m, struct grouping *g)
{
    struct group *group =
        g->has_unfinished ? *find_bucket(g, hash_keys(m, g), keys_of(m, g->relay.node)) : NULL;
    if (!group)
        return add_group(m, g);
    group->next = NULL;
    group->is_unfinished = false;
    return g->first = group;
}

static bool take_sorted(struct machine *m, struct sink *self)
{
    struct grouping *g = (struct grouping *)self;
    struct node *n = g->relay.node;
    const struct entry *e = m->sorted;
    if (g->first && slice_equal(entry_key(e), buf_slice(&n->key)))
        return add_row(m, g, g->first);
    if (!give_groups(m, g, true))
        return false;
    recycle_arena(&n->arena);
    if (!read_keys(m, g))
        return !machine_has_halted(m);
    struct group *group = open_group(m, g);
    n->key.size = 0;
    buf_add(&n->key, entry_key(e));
    return add_row(m, g, group);
}

static void drop_table(struct machine *m, struct grouping *g)
{
    recycle_arena(&g->relay.node->arena);
    buf_reset(&g->relay.node->scratch, KEPT_BYTES);
    store_charge(&m->store, &g->held, 0);
}

static bool give_put_off(struct machine *m, struct grouping *g)
{
    struct node *n = g->relay.node;
    struct arena table = {0};
    if (g->has_unfinished) {
        table = n->arena;
        n->arena = (struct arena){0};
    } else {
        drop_table(m, g);
    }
    g->relay.sink.take = take_sorted;
    bool goes_on = give_groups(m, g, drain_sorter(m, &n->sorter, n->reads[0], &g->relay.sink));
    arena_free(&table);
    return goes_on;
}

static bool take_ungrouped(struct machine *m, struct sink *self)
{
    struct grouping *g = (struct grouping *)self;
    return add_row(m, g, g->first);
}

static bool grows(const struct tally *t)
{
    enum type gives = t->summary.aggregate->gives;
    return t->sorts || gives == TYPE_TEXT || gives == TYPE_JSON;
}

bool run_aggregate(struct machine *m, struct node *n, struct sink *next)
{
    struct grouping g = {{{take_hashed}, n, next}, n->is.terms[0].count, .last = &g.first};
    for (size_t i = 0; i < n->is.summary_count; i++) {
        n->tallies[i].is_mixed = false;
        g.is_full |= grows(&n->tallies[i]);
    }
    g.varying = arena_take(m->e.calling.arena, g.key_count * sizeof *g.varying);
    for (size_t i = 0; i < g.key_count; i++) {
        const struct expr *key = n->is.terms[0].list[i];
        if (key->kind == EXPR_PARAMETER)
            keys_of(m, n)[i] = m->e.parameters[key->parameter];
        else
            g.varying[g.varying_count++] = i;
    }
    set_buckets(&g, FIRST_BUCKETS);
    if (g.key_count == 0) {
        g.relay.sink.take = take_ungrouped;
        add_group(m, &g);
    }
    bool goes_on = give_groups(m, &g, run_node(m, n->is.in[0], &g.relay.sink));
    goes_on = goes_on && (!g.is_full || give_put_off(m, &g));
    drop_table(m, &g);
    if (!g.is_full)
        return goes_on;
    sorter_reset(&n->sorter, &m->store, KEPT_BYTES);
    for (size_t i = 0; i < n->is.summary_count; i++)
        sorter_reset(&n->tallies[i].sorter, &m->store, KEPT_BYTES);
    return goes_on;
}
