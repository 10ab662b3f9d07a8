/* ORDER BY, and the set operations, which sort to bring equal rows together. */
#include "sql/run/machine.h"

const struct expr *add_sort_key(struct machine *m, struct buf *key, const struct sort_key *order,
                                size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct value v;
        if (!compute(m, order[i].expr, &v))
            return order[i].expr;
        buf_add_byte(key, (char)(value_is_null(v) != order[i].nulls_first));
        size_t start = key->size;
        value_add_key(key, v);
        for (size_t at = start; order[i].descending && at < key->size; at++)
            key->data[at] = (char)~key->data[at];
    }
    return NULL;
}

bool drain_sorter(struct machine *m, struct sorter *s, struct layout l, struct sink *next)
{
    bool goes_on = !machine_has_halted(m) && sorter_finish(s, &m->store);
    struct cursor c = cursor_open(&s->sorted, &m->store);
    loop_enter(m);
    for (const struct entry *e = NULL; goes_on && (e = cursor_next(&c));) {
        entry_load(e, l, m->e.row);
        m->sorted = e;
        goes_on = loop_turn(m) && next->take(m, next);
    }
    cursor_close(&c);
    sorter_reset(s, &m->store, KEPT_BYTES);
    return loop_leave(m, goes_on);
}

static bool take_unsorted(struct machine *m, struct sink *self)
{
    struct node *n = ((struct relay *)self)->node;
    n->key.size = 0;
    const struct expr *failed = add_sort_key(m, &n->key, n->is.order, n->is.order_count);
    return failed ? mishap_report(m, n, failed)
                  : sorter_add(&n->sorter, &m->store, buf_slice(&n->key), n->reads[0], m->e.row);
}

bool run_sort(struct machine *m, struct node *n, struct sink *next)
{
    n->sorter.wanted = (size_t)n->is.limit;
    run_node(m, n->is.in[0], &(struct relay){{take_unsorted}, n, NULL}.sink);
    return drain_sorter(m, &n->sorter, n->reads[0], next);
}

struct combining {
    struct relay relay;
    size_t side;
    size_t counts[2]; /* of the rows so far that are equal to the present one */
};

/* The key ends with the side, so that the second input's rows come before their equals. */
static bool take_member(struct machine *m, struct sink *self)
{
    const struct combining *c = (struct combining *)self;
    struct node *n = c->relay.node;
    struct value *row = m->e.row;
    for (size_t i = 0; i < n->made.count; i++)
        row[n->made.slots[i]] = row[n->is.terms[c->side].list[i]->column->number];
    if (n->is.kind == NODE_UNION && n->is.all)
        return c->relay.next->take(m, c->relay.next);
    n->key.size = 0;
    for (size_t i = 0; i < n->made.count; i++)
        value_add_key(&n->key, row[n->made.slots[i]]);
    buf_add_byte(&n->key, (char)(n->is.kind == NODE_UNION || c->side == 0));
    return sorter_add(&n->sorter, &m->store, buf_slice(&n->key), n->made, row);
}

static bool take_sorted_member(struct machine *m, struct sink *self)
{
    struct combining *c = (struct combining *)self;
    struct node *n = c->relay.node;
    struct slice key = entry_key(m->sorted);
    bool is_first_input = key.data[--key.size];
    if (!slice_equal(key, buf_slice(&n->key))) {
        n->key.size = c->counts[0] = c->counts[1] = 0;
        buf_add(&n->key, key);
    }
    c->counts[!is_first_input]++;
    if (!is_first_input || (c->counts[0] > 1 && !n->is.all))
        return true;
    bool has_partner = c->counts[0] <= c->counts[1];
    return has_partner != (n->is.kind == NODE_INTERSECT) || c->relay.next->take(m, c->relay.next);
}

bool run_set_operation(struct machine *m, struct node *n, struct sink *next)
{
    struct combining c = {.relay = {{take_member}, n, next}};
    bool goes_on = true;
    for (; goes_on && c.side < 2; c.side++)
        goes_on = run_node(m, n->is.in[c.side], &c.relay.sink);
    if (n->is.kind == NODE_UNION && n->is.all)
        return goes_on;
    n->key.size = 0;
    c.relay.sink.take = take_sorted_member;
    return drain_sorter(m, &n->sorter, n->made, &c.relay.sink);
}
