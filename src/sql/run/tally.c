#include "sql/run/tally.h"

static struct value *args_of(const struct machine *m, const struct tally *t)
{
    return m->e.row + t->args.slots[0];
}

static bool fail(struct machine *m, const struct node *n, const struct expr *x)
{
    mishap_report(m, n, x);
    return false;
}

static bool refuse(struct machine *m, const struct node *n, const struct tally *t)
{
    return fail(m, n, t->summary.count > 0 ? t->summary.args[0] : NULL);
}

/* A state cannot be taken back, so a row that might be refused is first tried on a new one. Where
 * the arguments decide the type, as for sum and max, that is given the result so far too. */
static bool would_take(struct machine *m, const struct tally *t, const char *state)
{
    const struct aggregate *a = t->summary.aggregate;
    struct calling *c = &m->e.calling;
    void *trial = arena_zeroed(c->arena, 1, a->state_size);
    size_t size = t->summary.count * sizeof(struct value);
    struct value *args = memcpy(arena_take(c->arena, size), args_of(m, t), size);
    struct value so_far = VALUE_NULL;
    if (a->gives == TYPE_ANY && t->summary.count == 1 && a->finish(c, state, &so_far) &&
        !value_is_null(so_far) && !a->add(c, trial, c->arena, &so_far))
        return true;
    return a->add(c, trial, c->arena, args);
}

static bool tally_read(struct machine *m, struct node *n, struct tally *t, const char *states)
{
    const struct summary *s = &t->summary;
    struct value *args = args_of(m, t);
    int counts = s->filter ? evaluate_condition(&m->e, s->filter) : 1;
    if (counts < 0)
        return fail(m, n, s->filter);
    for (size_t i = 0; i < s->count; i++) {
        if (!counts)
            args[i] = VALUE_NULL;
        else if (!compute(m, s->args[i], &args[i]))
            return fail(m, n, s->args[i]);
    }
    counts = counts && s->aggregate && (s->aggregate->sees_nulls || !value_is_null(args[0]));
    args[s->count] = value_of(TYPE_BOOLEAN, counts);
    if (!counts)
        return true;
    if (t->coerces && !function_prepare(&m->e.calling, s->aggregate->takes, args, s->count))
        return refuse(m, n, t);
    for (size_t i = 0; i < s->order_count; i++)
        if (!compute(m, s->order[i].expr, &(struct value){0}))
            return fail(m, n, s->order[i].expr);
    if (!t->may_refuse)
        return true;
    t->is_mixed |= args[0].type < TYPE_INTEGER || args[0].type > TYPE_FLOAT;
    return !t->is_mixed || would_take(m, t, states + t->offset) || refuse(m, n, t);
}

bool tallies_read(struct machine *m, struct node *n, const char *states)
{
    for (size_t i = 0; i < n->is.summary_count; i++)
        if (!tally_read(m, n, &n->tallies[i], states))
            return false;
    return true;
}

static bool hold(struct machine *m, struct node *n, struct tally *t)
{
    const struct summary *s = &t->summary;
    t->key.size = 0;
    const struct expr *failed = add_sort_key(m, &t->key, s->order, s->order_count);
    for (size_t i = 0; s->distinct && i < s->count; i++)
        value_add_key(&t->key, args_of(m, t)[i]);
    return failed ? fail(m, n, failed)
                  : sorter_add(&t->sorter, &m->store, buf_slice(&t->key), t->args, m->e.row);
}

static bool add_arguments(struct machine *m, struct node *n, char *states)
{
    for (size_t i = 0; i < n->is.summary_count; i++) {
        struct tally *t = &n->tallies[i];
        struct value *args = args_of(m, t);
        if (!args[t->summary.count].integer)
            continue;
        if (t->sorts && !hold(m, n, t))
            return false;
        if (!t->sorts &&
            !t->summary.aggregate->add(&m->e.calling, states + t->offset, &n->arena, args))
            return refuse(m, n, t);
    }
    return true;
}

/* Whether all that the summaries have had, and are to get now, are numbers and NULLs. */
static bool has_plain_numbers(const struct machine *m, const struct node *n)
{
    bool is_plain = !n->has_intricate_tally;
    for (const struct tally *t = n->tallies; t < n->tallies + n->is.summary_count; t++) {
        enum type type = m->e.row[t->plain_slot].type;
        is_plain &= !t->may_refuse || (!t->is_mixed && type <= TYPE_FLOAT && type != TYPE_BOOLEAN);
    }
    return is_plain;
}

bool tallies_take(struct machine *m, struct node *n, char *states)
{
    if (!has_plain_numbers(m, n))
        return tallies_read(m, n, states) && add_arguments(m, n, states);
    for (const struct tally *t = n->tallies, *end = t + n->is.summary_count; t < end; t++) {
        struct value arg = m->e.row[t->plain_slot];
        if ((t->summary.count == 0 || !value_is_null(arg)) &&
            !t->summary.aggregate->add(&m->e.calling, states + t->offset, &n->arena, &arg))
            return refuse(m, n, t);
    }
    return true;
}

struct feeding {
    struct relay relay;
    struct tally *tally;
    void *state;
};

static bool take_held(struct machine *m, struct sink *self)
{
    const struct feeding *f = (struct feeding *)self;
    struct node *n = f->relay.node;
    struct tally *t = f->tally;
    if (t->summary.distinct && slice_equal(entry_key(m->sorted), buf_slice(&t->key)))
        return true;
    t->key.size = 0;
    buf_add(&t->key, entry_key(m->sorted));
    return t->summary.aggregate->add(&m->e.calling, f->state, &n->arena, args_of(m, t)) ||
           mishap_report(m, n, NULL);
}

bool tallies_finish(struct machine *m, struct node *n, char *states)
{
    const size_t *slots = n->made.slots + n->made.count - n->is.summary_count;
    bool ok = true;
    for (size_t i = 0; i < n->is.summary_count; i++) {
        struct tally *t = &n->tallies[i];
        struct feeding f = {{{take_held}, n, NULL}, t, states + t->offset};
        t->key.size = 0;
        if (t->sorts)
            ok &= drain_sorter(m, &t->sorter, t->args, &f.relay.sink);
        ok = ok && (t->summary.aggregate->finish(&m->e.calling, f.state, &m->e.row[slots[i]]) ||
                    fail(m, n, NULL));
    }
    return ok;
}
