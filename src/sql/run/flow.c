/* The operators that keep nothing, and the spooling of rows that are read more than once. */
#include "sql/run/machine.h"

#include "base/jwalk.h"

enum {
    ROWS_BETWEEN_QUESTIONS = 4096
};

bool machine_ask(struct machine *m)
{
    const struct audience *a = m->audience;
    m->fuel = ROWS_BETWEEN_QUESTIONS;
    m->has_given_up |= a->goes_on && !a->goes_on(a->context, m->statement);
    return !m->has_given_up;
}

void recycle_arena(struct arena *a)
{
    if (a->size > KEPT_BYTES)
        arena_free(a);
    else if (a->left != a->size)
        arena_clear(a);
}

static bool read_spool(struct machine *m, struct node *n, struct sink *next)
{
    struct cursor c = cursor_open(&n->spool, &m->store);
    bool goes_on = true;
    loop_enter(m);
    for (const struct entry *e = NULL; goes_on && (e = cursor_next(&c));) {
        if (e->key_size > 0) {
            goes_on = mishap_replay(m, entry_key(e));
            continue;
        }
        entry_load(e, n->gives, m->e.row);
        goes_on = loop_turn(m) && next->take(m, next);
    }
    cursor_close(&c);
    return loop_leave(m, goes_on);
}

static bool run_one_row(struct machine *m, struct node *n, struct sink *next)
{
    (void)n;
    loop_enter(m);
    return loop_leave(m, loop_turn(m) && next->take(m, next));
}

static void swap_rows(struct machine *m, struct node *n)
{
    struct value *row = m->e.row;
    m->e.row = n->row;
    n->row = row;
}

static bool take_copy(struct machine *m, struct sink *self)
{
    struct relay *r = (struct relay *)self;
    struct node *n = r->node;
    swap_rows(m, n);
    for (size_t i = 0; i < n->gives.count; i++) {
        size_t slot = n->gives.slots[i];
        m->e.row[slot] = n->row[m->graph.slots[slot]->copied->column.number];
    }
    bool goes_on = r->next->take(m, r->next);
    swap_rows(m, n);
    return goes_on;
}

static bool run_copy(struct machine *m, struct node *n, struct sink *next)
{
    struct graph *g = &m->graph;
    if (m->rows_in_use == m->row_count)
        *GRAPH_APPEND(g, m->rows, m->row_count) =
            arena_zeroed(&g->arena, g->slot_count, sizeof *n->row);
    n->row = m->rows[m->rows_in_use++];
    swap_rows(m, n);
    bool goes_on = run_node(m, n->is.in[0], &(struct relay){{take_copy}, n, next}.sink);
    swap_rows(m, n);
    m->rows_in_use--;
    return goes_on;
}

/* Goes on after the condition at `first` has failed. */
__attribute__((noinline)) static int weigh_failure(struct machine *m, struct terms conditions,
                                                   size_t first)
{
    struct error failure = m->failure;
    for (size_t i = first + 1; i < conditions.count && !machine_has_halted(m); i++)
        if (evaluate_condition(&m->e, conditions.list[i]) == 0)
            return 0;
    m->failure = failure;
    return -1;
}

int conditions_hold(struct machine *m, struct terms conditions, const struct expr **failed)
{
    for (size_t i = 0; i < conditions.count; i++) {
        int holds = condition_holds(m, conditions.list[i]);
        *failed = conditions.list[i];
        if (holds <= 0)
            return holds == 0 ? 0 : weigh_failure(m, conditions, i);
    }
    return 1;
}

FLATTEN static bool take_filtered(struct machine *m, struct sink *self)
{
    struct relay *r = (struct relay *)self;
    const struct expr *failed = NULL;
    int holds = conditions_hold(m, r->node->is.conditions, &failed);
    return holds > 0 ? r->next->take(m, r->next) : holds == 0 || mishap_report(m, r->node, failed);
}

static bool run_filter(struct machine *m, struct node *n, struct sink *next)
{
    return run_node(m, n->is.in[0], &(struct relay){{take_filtered}, n, next}.sink);
}

static bool take_projected(struct machine *m, struct sink *self)
{
    struct relay *r = (struct relay *)self;
    const struct node *n = r->node;
    for (size_t i = 0; i < n->made.count; i++)
        if (!evaluate(&m->e, n->is.terms[0].list[i], &m->e.row[n->made.slots[i]]))
            return mishap_report(m, n, n->is.terms[0].list[i]);
    return r->next->take(m, r->next);
}

static bool run_project(struct machine *m, struct node *n, struct sink *next)
{
    return run_node(m, n->is.in[0], &(struct relay){{take_projected}, n, next}.sink);
}

static bool read_array(struct machine *m, const struct expr *x, struct value *array)
{
    if (!compute(m, x, array) || !value_coerce(array, TYPE_JSON, m->e.calling.arena, &m->failure))
        return false;
    return value_is_null(*array) || array->bytes[0] == '[' ||
           error_set(&m->failure, "cannot extract elements from %s",
                     array->bytes[0] == '{' ? "an object" : "a scalar");
}

static bool take_array(struct machine *m, struct sink *self)
{
    struct relay *r = (struct relay *)self;
    const struct node *n = r->node;
    const struct expr *x = n->is.terms[0].list[0];
    struct value array, *element = &m->e.row[n->made.slots[0]];
    if (!read_array(m, x, &array))
        return mishap_report(m, n, x);
    bool goes_on = true;
    loop_enter(m);
    for (struct jwalk w = jwalk_into(value_bytes(array)); goes_on && jwalk_next(&w);)
        goes_on =
            loop_turn(m) && (value_from_json(w.value, m->e.calling.arena, element, &m->failure)
                                 ? r->next->take(m, r->next)
                                 : mishap_report(m, n, x));
    return loop_leave(m, goes_on);
}

static bool run_unnest(struct machine *m, struct node *n, struct sink *next)
{
    return run_node(m, n->is.in[0], &(struct relay){{take_array}, n, next}.sink);
}

struct limiter {
    struct relay relay;
    int64_t seen;
    bool goes_on;
};

static bool take_limited(struct machine *m, struct sink *self)
{
    struct limiter *l = (struct limiter *)self;
    const struct recipe *r = &l->relay.node->is;
    if (l->seen++ < r->offset)
        return true;
    l->goes_on = l->relay.next->take(m, l->relay.next);
    return l->goes_on && l->seen - r->offset < r->limit;
}

static bool run_limit(struct machine *m, struct node *n, struct sink *next)
{
    struct limiter l = {{{take_limited}, n, next}, 0, true};
    if (n->is.limit > 0)
        run_node(m, n->is.in[0], &l.relay.sink);
    return l.goes_on && !machine_has_halted(m);
}

static node_runner *const runners[NODE_KINDS] = {
    [NODE_SCAN] = read_spool,
    [NODE_ONE_ROW] = run_one_row,
    [NODE_COPY] = run_copy,
    [NODE_FILTER] = run_filter,
    [NODE_PROJECT] = run_project,
    [NODE_UNNEST] = run_unnest,
    [NODE_JOIN] = run_join,
    [NODE_AGGREGATE] = run_aggregate,
    [NODE_OVER] = run_over,
    [NODE_SORT] = run_sort,
    [NODE_LIMIT] = run_limit,
    [NODE_UNION] = run_set_operation,
    [NODE_INTERSECT] = run_set_operation,
    [NODE_EXCEPT] = run_set_operation,
};

static bool take_spooled(struct machine *m, struct sink *self)
{
    struct node *n = ((struct relay *)self)->node;
    entry_add(&n->spool.tail, SLICE_NONE, n->gives, m->e.row);
    return spool_settle(&n->spool, &m->store);
}

/* Mishaps are kept among the rows, so each reader meets them as it would have alone. If the
 * statement gives up, the next that needs the rows begins anew. */
static bool fill_spool(struct machine *m, struct node *n)
{
    struct spool *outer = m->notes;
    m->notes = &n->spool;
    n->is_filled = runners[n->is.kind](m, n, &(struct relay){{take_spooled}, n, NULL}.sink);
    m->notes = outer;
    if (n->is_filled) {
        n->next_filled = m->filled;
        m->filled = n;
    } else {
        spool_reset(&n->spool, &m->store, 0);
    }
    return n->is_filled;
}

bool run_node(struct machine *m, struct node *n, struct sink *next)
{
    if (!n->is_spooled)
        return runners[n->is.kind](m, n, next);
    return (n->is_filled || fill_spool(m, n)) && read_spool(m, n, next);
}
