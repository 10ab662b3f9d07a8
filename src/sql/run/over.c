/* Calls with OVER. The rows are sorted and numbered into a spool, where each call follows its frame
 * with cursors of its own; so no partition has to fit in memory. */
#include "sql/run/tally.h"

/* The node's spare slots, which count through all partitions. */
enum measure {
    PARTITION,
    ROW,
    PEERS,
};

/* Stands at a row, or after the last. */
struct walker {
    struct cursor cursor;
    const struct entry *entry;
    size_t at;
};

struct over;
struct call;
typedef bool call_body(struct machine *m, struct over *o, struct call *c, struct value *result);

struct call {
    const struct tally *tally;
    call_body *body;
    size_t first_arg; /* among an entry's values */
    struct walker start, end, pick;
    void *state; /* of an aggregate: it has the rows from `from` to `pick` */
    int64_t from;
    struct arena kept;
};

struct over {
    struct relay relay;
    int64_t last[3];     /* the measures of the last row that was numbered */
    struct walker row;   /* the present one */
    struct walker after; /* its partition */
    struct walker peers_end;
    size_t partition_at;
    int64_t first[3]; /* the measures of the partition's first row */
    int64_t first_peer;
    struct call *calls;
};

static int64_t measure(const struct walker *w, enum measure which)
{
    return entry_value(w->entry, which).integer;
}

static int64_t place_of(const struct over *o, const struct walker *w)
{
    return w->entry ? measure(w, ROW) : o->last[ROW] + 1;
}

static void step(struct walker *w)
{
    w->at = w->cursor.at;
    w->entry = cursor_next(&w->cursor);
}

static void jump(struct walker *w, size_t at)
{
    w->cursor.at = at;
    step(w);
}

/* Goes on to the partition's first row whose measure is above `bound`, and gives its place. */
static int64_t pass(const struct over *o, struct walker *w, enum measure which, int64_t bound)
{
    if (w->at < o->partition_at)
        jump(w, o->partition_at);
    while (w->entry && measure(w, PARTITION) == o->first[PARTITION] && measure(w, which) <= bound)
        step(w);
    return place_of(o, w);
}

static int64_t shifted(int64_t n, int64_t by)
{
    int64_t sum = 0;
    return __builtin_add_overflow(n, by, &sum) ? INT64_MAX : sum;
}

struct span {
    int64_t start, end;
};

static struct span frame_of(const struct over *o, struct call *c)
{
    struct row_frame f = c->tally->summary.frame;
    enum measure unit = f.unit == FRAME_ROWS ? ROW : PEERS;
    int64_t own = measure(&o->row, unit);
    return (struct span){pass(o, &c->start, unit, shifted(own - 1, f.first)),
                         pass(o, &c->end, unit, shifted(own, f.last))};
}

/* The first argument in the row at a place of the partition. */
static struct value value_at(const struct over *o, struct call *c, int64_t place)
{
    if (place < place_of(o, &c->pick))
        jump(&c->pick, o->partition_at);
    pass(o, &c->pick, ROW, place - 1);
    return c->pick.entry ? entry_value(c->pick.entry, c->first_arg) : VALUE_NULL;
}

static struct value argument(const struct over *o, const struct call *c, size_t index)
{
    return index < c->tally->summary.count ? entry_value(o->row.entry, c->first_arg + index)
                                           : VALUE_NULL;
}

static bool whole_argument(struct machine *m, const struct over *o, const struct call *c,
                           size_t index, struct value *n)
{
    *n = argument(o, c, index);
    return value_coerce(n, TYPE_INTEGER, m->e.calling.arena, &m->failure);
}

static bool positive_argument(struct machine *m, const struct over *o, const struct call *c,
                              size_t index, struct value *n)
{
    return whole_argument(m, o, c, index, n) &&
           (value_is_null(*n) || n->integer > 0 ||
            error_set(&m->failure, "argument of %s must be greater than zero",
                      c->tally->summary.name));
}

static int64_t rows_before(const struct over *o)
{
    return measure(&o->row, ROW) - o->first[ROW];
}

static int64_t partition_size(const struct over *o)
{
    return place_of(o, &o->after) - o->first[ROW];
}

#define CALL_BODY(name)                                                                            \
    bool name(__attribute__((unused)) struct machine *m, struct over *o,                           \
              __attribute__((unused)) struct call *c, struct value *result)

static bool give_integer(struct value *result, int64_t n)
{
    *result = value_of(TYPE_INTEGER, n);
    return true;
}

static bool give_ratio(struct value *result, int64_t part, int64_t whole)
{
    *result = (struct value){.type = TYPE_FLOAT, .real = (double)part / (double)MAX(whole, 1)};
    return true;
}

static CALL_BODY(row_number)
{
    return give_integer(result, rows_before(o) + 1);
}

static CALL_BODY(rank)
{
    return give_integer(result, o->first_peer - o->first[ROW] + 1);
}

static CALL_BODY(dense_rank)
{
    return give_integer(result, measure(&o->row, PEERS) - o->first[PEERS] + 1);
}

static CALL_BODY(percent_rank)
{
    return give_ratio(result, o->first_peer - o->first[ROW], partition_size(o) - 1);
}

static CALL_BODY(cume_dist)
{
    return give_ratio(result, place_of(o, &o->peers_end) - o->first[ROW], partition_size(o));
}

/* The first tiles have a row more than the others. */
static CALL_BODY(ntile)
{
    if (!positive_argument(m, o, c, 0, result))
        return false;
    if (value_is_null(*result))
        return true;
    int64_t size = partition_size(o) / result->integer,
            larger = partition_size(o) % result->integer;
    int64_t place = rows_before(o);
    bool is_in_larger = size == 0 || place < larger * (size + 1);
    return give_integer(result, 1 + (is_in_larger ? place / (size + 1) : (place - larger) / size));
}

static bool neighbour(struct machine *m, struct over *o, struct call *c, int64_t direction,
                      struct value *result)
{
    *result = value_of(TYPE_INTEGER, 1);
    if (c->tally->summary.count > 1 && !whole_argument(m, o, c, 1, result))
        return false;
    if (value_is_null(*result))
        return true;
    int64_t place = shifted(rows_before(o), MAX(result->integer, -INT64_MAX) * direction);
    bool is_there = place >= 0 && place < partition_size(o);
    *result = is_there ? value_at(o, c, o->first[ROW] + place) : argument(o, c, 2);
    return true;
}

static CALL_BODY(lag)
{
    return neighbour(m, o, c, -1, result);
}

static CALL_BODY(lead)
{
    return neighbour(m, o, c, 1, result);
}

static CALL_BODY(nth_value)
{
    struct value n = value_of(TYPE_INTEGER, 1);
    if (c->tally->summary.count > 1 && !positive_argument(m, o, c, 1, &n))
        return false;
    struct span f = frame_of(o, c);
    bool is_there = !value_is_null(n) && n.integer <= f.end - f.start;
    *result = is_there ? value_at(o, c, f.start + n.integer - 1) : VALUE_NULL;
    return true;
}

static CALL_BODY(last_value)
{
    struct span f = frame_of(o, c);
    *result = f.start < f.end ? value_at(o, c, f.end - 1) : VALUE_NULL;
    return true;
}

/* The state grows with the frame, and is made anew when the frame's start moves. */
static CALL_BODY(summarize)
{
    const struct summary *s = &c->tally->summary;
    struct span f = frame_of(o, c);
    if (!c->state || c->from != f.start) {
        arena_clear(&c->kept);
        c->state = arena_zeroed(&c->kept, 1, s->aggregate->state_size);
        c->from = f.start;
        jump(&c->pick, c->start.at);
    }
    struct value *args = m->e.row + c->tally->args.slots[0];
    bool ok = true;
    loop_enter(m);
    for (; ok && c->pick.entry && place_of(o, &c->pick) < f.end; step(&c->pick)) {
        for (size_t i = 0; i <= s->count; i++)
            args[i] = entry_value(c->pick.entry, c->first_arg + i);
        ok = loop_turn(m) && (!args[s->count].integer ||
                              s->aggregate->add(&m->e.calling, c->state, &c->kept, args));
    }
    return loop_leave(m, ok) && s->aggregate->finish(&m->e.calling, c->state, result);
}

static call_body *body_of(const struct summary *s)
{
    static const struct {
        const char *name;
        call_body *body;
    } bodies[] = {
        {"row_number", row_number},
        {"rank", rank},
        {"dense_rank", dense_rank},
        {"percent_rank", percent_rank},
        {"cume_dist", cume_dist},
        {"ntile", ntile},
        {"lag", lag},
        {"lead", lead},
        {"first_value", nth_value},
        {"nth_value", nth_value},
        {"last_value", last_value},
    };
    for (size_t i = 0; i < COUNT_OF(bodies); i++)
        if (strcmp(bodies[i].name, s->name) == 0)
            return bodies[i].body;
    return summarize;
}

/* Until the rows are numbered, the first spare slot has the length of the partition's key. */
static bool take_unsorted(struct machine *m, struct sink *self)
{
    struct node *n = ((struct relay *)self)->node;
    const struct expr *failed = NULL;
    n->key.size = 0;
    for (size_t i = 0; !failed && i < n->is.terms[0].count; i++)
        failed = add_sort_key(m, &n->key, &(struct sort_key){.expr = n->is.terms[0].list[i]}, 1);
    m->e.row[n->spare[0]] = value_of(TYPE_INTEGER, (int64_t)n->key.size);
    failed = failed ? failed : add_sort_key(m, &n->key, n->is.order, n->is.order_count);
    if (failed)
        return mishap_report(m, n, failed);
    if (!tallies_read(m, n, arena_zeroed(m->e.calling.arena, 1, n->state_size)))
        return !machine_has_halted(m);
    return sorter_add(&n->sorter, &m->store, buf_slice(&n->key), n->reads[0], m->e.row);
}

static bool take_sorted(struct machine *m, struct sink *self)
{
    struct over *o = (struct over *)self;
    struct node *n = o->relay.node;
    struct value *measures = m->e.row + n->spare[0];
    struct slice key = entry_key(m->sorted), before = buf_slice(&n->key);
    bool is_first = o->last[ROW]++ == 0;
    o->last[PARTITION] +=
        is_first || !slice_starts_with(before, (struct slice){key.data, (size_t)measures->integer});
    o->last[PEERS] += is_first || !slice_equal(before, key);
    n->key.size = 0;
    buf_add(&n->key, key);
    for (size_t i = 0; i < COUNT_OF(o->last); i++)
        measures[i] = value_of(TYPE_INTEGER, o->last[i]);
    entry_add(&n->numbered.tail, SLICE_NONE, n->reads[0], m->e.row);
    return spool_settle(&n->numbered, &m->store);
}

static bool give_row(struct machine *m, struct over *o)
{
    struct node *n = o->relay.node;
    if (measure(&o->row, PARTITION) != o->first[PARTITION]) {
        for (enum measure i = PARTITION; i <= PEERS; i++)
            o->first[i] = measure(&o->row, i);
        o->partition_at = o->row.at;
        pass(o, &o->after, ROW, INT64_MAX);
    }
    if (o->peers_end.at <= o->row.at) {
        o->first_peer = measure(&o->row, ROW);
        pass(o, &o->peers_end, PEERS, measure(&o->row, PEERS));
    }
    entry_load(o->row.entry, n->reads[0], m->e.row);
    for (size_t i = 0; i < n->made.count; i++) {
        struct call *c = &o->calls[i];
        if (!c->body(m, o, c, &m->e.row[n->made.slots[i]]))
            return mishap_report(m, n, c->tally->summary.count ? c->tally->summary.args[0] : NULL);
    }
    return o->relay.next->take(m, o->relay.next);
}

static struct walker walker_open(struct machine *m, const struct node *n)
{
    struct walker w = {.cursor = cursor_open(&n->numbered, &m->store)};
    step(&w);
    return w;
}

static bool give_rows(struct machine *m, struct over *o)
{
    struct node *n = o->relay.node;
    o->row = walker_open(m, n), o->after = walker_open(m, n), o->peers_end = walker_open(m, n);
    o->calls = arena_zeroed(&n->arena, n->made.count, sizeof *o->calls);
    for (size_t i = 0; i < n->made.count; i++) {
        struct call *c = &o->calls[i];
        *c = (struct call){&n->tallies[i], body_of(&n->tallies[i].summary), .from = 0};
        c->start = walker_open(m, n), c->end = walker_open(m, n), c->pick = walker_open(m, n);
        while (n->reads[0].slots[c->first_arg] != c->tally->args.slots[0])
            c->first_arg++;
    }
    bool goes_on = true;
    loop_enter(m);
    for (; goes_on && o->row.entry; step(&o->row))
        goes_on = loop_turn(m) && give_row(m, o) && !m->store.has_failed;
    for (struct call *c = o->calls; c < o->calls + n->made.count; c++) {
        cursor_close(&c->start.cursor), cursor_close(&c->end.cursor), cursor_close(&c->pick.cursor);
        arena_free(&c->kept);
    }
    cursor_close(&o->row.cursor), cursor_close(&o->after.cursor),
        cursor_close(&o->peers_end.cursor);
    recycle_arena(&n->arena);
    return loop_leave(m, goes_on);
}

bool run_over(struct machine *m, struct node *n, struct sink *next)
{
    struct over o = {.relay = {{take_unsorted}, n, next}};
    run_node(m, n->is.in[0], &o.relay.sink);
    o.relay.sink.take = take_sorted;
    bool goes_on = drain_sorter(m, &n->sorter, n->reads[0], &o.relay.sink) && give_rows(m, &o);
    spool_reset(&n->numbered, &m->store, KEPT_BYTES);
    return goes_on;
}
