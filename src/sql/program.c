#include "sql/program.h"

#include "base/clock.h"
#include "base/jscan.h"
#include "base/jwalk.h"
#include "base/units.h"
#include "sql/fields.h"
#include "sql/run/result.h"

#include <errno.h>
#include <stdlib.h>

enum {
    FIRST_FUEL = 1024,
    LOOPS_FOR_AN_EDGE = 4, /* the most that one node has running at once */
    KEPT_OF_RECORDS = MIB(1),
};

struct program {
    struct machine m;
    struct result *results;
    size_t count, arena_count;
};

/* Rows are kept if several read them, or if a correlated subquery reads them again and again. */
static void choose_spools(struct graph *g)
{
    for (size_t i = 0; i < g->node_count; i++) {
        struct node *n = g->nodes[i];
        n->is_spooled = n->users > 1;
        for (size_t side = 0; n->outer.count > 0 && side < 2 && n->is.in[side]; side++)
            n->is.in[side]->is_spooled |= side == 0 || n->is.kind != NODE_JOIN;
    }
    for (size_t i = 0; i < g->node_count; i++)
        g->nodes[i]->is_spooled &= g->nodes[i]->is.in[0] && g->nodes[i]->outer.count == 0;
}

static void open_source(struct machine *m, struct node *scan)
{
    struct graph *g = &m->graph;
    while (m->source_count <= scan->is.variant)
        (void)GRAPH_APPEND(g, m->sources, m->source_count);
    const char **paths = NULL;
    size_t count = 0;
    for (size_t i = 0; i < scan->gives.count; i++) {
        const struct slot *s = g->slots[scan->gives.slots[i]];
        if (s != scan->origin && s->field.source == FIELD_PATH)
            *GRAPH_APPEND(g, paths, count) = s->field.path;
    }
    m->sources[scan->is.variant] =
        (struct source){scan, fields_new(paths, count),
                        .found = arena_zeroed(&g->arena, count, sizeof(struct slice))};
}

struct program *program_new(const struct statement *const *statements, size_t count,
                            struct program_limits limits)
{
    struct program *p = mem_zeroed(1, sizeof *p);
    struct machine *m = &p->m;
    struct graph *g = &m->graph;
    p->count = count;
    p->results = arena_zeroed(&g->arena, count, sizeof *p->results);
    for (size_t i = 0; i < count; i++)
        result_init(&p->results[i], g, statements[i]);
    map_free(&g->known);
    graph_place_sieves(g);
    choose_spools(g);
    for (size_t i = 0; i < g->node_count; i++)
        if (g->nodes[i]->is.kind == NODE_SCAN)
            open_source(m, g->nodes[i]);

    m->store.limit = limits.memory;
    m->store.folder = limits.folder ? arena_copy(&g->arena, slice_of(limits.folder)) : NULL;
    p->arena_count = LOOPS_FOR_AN_EDGE * (g->edges + 1);
    m->arenas = arena_zeroed(&g->arena, p->arena_count, sizeof *m->arenas);
    m->e = (struct evaluator){.calling = {.arena = m->arenas, .err = &m->failure},
                              .row = arena_zeroed(&g->arena, g->slot_count, sizeof *m->e.row),
                              .subquery = subquery_evaluate};
    return p;
}

static void clear_node(struct node *n, struct store *store)
{
    spool_reset(&n->spool, store, 0);
    spool_reset(&n->numbered, store, 0);
    index_reset(&n->index, store, 0);
    sorter_reset(&n->sorter, store, 0);
    arena_free(&n->arena);
    buf_free(&n->key);
    buf_free(&n->scratch);
    for (size_t i = 0; i < n->is.summary_count; i++) {
        sorter_reset(&n->tallies[i].sorter, store, 0);
        buf_free(&n->tallies[i].key);
    }
}

void program_clear(struct program *p)
{
    struct machine *m = &p->m;
    for (size_t i = 0; i < m->graph.node_count; i++)
        clear_node(m->graph.nodes[i], &m->store);
    for (size_t i = 0; i < m->graph.subquery_count; i++)
        subquery_reset(m->graph.subqueries[i], &m->store, 0);
    for (size_t i = 0; i < m->source_count; i++) {
        m->sources[i].count = 0;
        buf_free(&m->sources[i].blamed);
    }
    for (size_t i = 0; i < p->arena_count; i++)
        arena_free(&m->arenas[i]);
    buf_free(&m->text);
    m->store.has_failed = false;
}

void program_free(struct program *p)
{
    if (!p)
        return;
    program_clear(p);
    for (size_t i = 0; i < p->m.source_count; i++)
        fields_free(p->m.sources[i].fields);
    patterns_free(p->m.e.calling.patterns);
    graph_free(&p->m.graph);
    free(p);
}

/* A number that is too large for SQL stays JSON, and fails only what computes with it. */
static void read_record(struct machine *m, size_t source, struct slice record,
                        const struct value *extras)
{
    const struct source *s = &m->sources[source];
    const struct slice *found = s->found;
    for (size_t i = 0; i < s->scan->gives.count; i++) {
        const struct slot *slot = m->graph.slots[s->scan->gives.slots[i]];
        struct value *v = &m->e.row[slot->column.number];
        if (slot == s->scan->origin)
            *v = (struct value){TYPE_INTEGER, (int16_t)source, .integer = (int64_t)s->count};
        else if (slot->field.source == FIELD_EXTRA)
            *v = extras[slot->field.extra];
        else if (slot->field.source == FIELD_RECORD)
            *v = value_over(TYPE_JSON, jwalk_trim(record));
        else if (!value_from_json(*found++, m->arenas, v, &m->failure))
            *v = value_over(TYPE_JSON, found[-1]);
    }
}

int program_add(struct program *p, size_t source, struct slice record, const struct value *extras,
                struct error *err)
{
    struct machine *m = &p->m;
    if (source >= m->source_count || !m->sources[source].scan)
        return jscan_valid(record);
    struct source *s = &m->sources[source];
    if (!fields_read(s->fields, record, s->found))
        return 0;
    read_record(m, source, record, extras);
    entry_add(&s->scan->spool.tail, SLICE_NONE, s->scan->gives, m->e.row);
    s->count++;
    if (m->arenas->left != m->arenas->size)
        arena_clear(m->arenas);
    if (spool_settle(&s->scan->spool, &m->store))
        return 1;
    *err = m->store.error;
    return -1;
}

static void end_statement(struct machine *m)
{
    for (; m->open_joins; m->open_joins = m->open_joins->next_open)
        index_reset(&m->open_joins->index, &m->store, KEPT_BYTES);
    for (; m->open_subqueries; m->open_subqueries = m->open_subqueries->next_open)
        subquery_reset(m->open_subqueries, &m->store, KEPT_BYTES);
    for (size_t i = 0; m->has_blamed && i < m->source_count; i++)
        m->sources[i].blamed.size = 0;
    m->has_blamed = m->has_given_up = false;
}

/* The next run is probably like this one, and fresh pages cost more than filling them does. */
static void recycle_spool(struct machine *m, struct spool *s, size_t *room)
{
    spool_reset(s, &m->store, MAX(*room, KEPT_BYTES));
    *room -= MIN(*room, s->tail.capacity);
}

static void end_run(struct machine *m)
{
    size_t room = m->store.folder ? m->store.limit : KEPT_OF_RECORDS;
    for (size_t i = 0; i < m->source_count; i++) {
        if (m->sources[i].scan)
            recycle_spool(m, &m->sources[i].scan->spool, &room);
        m->sources[i].count = 0;
    }
    for (; m->filled; m->filled = m->filled->next_filled) {
        recycle_spool(m, &m->filled->spool, &room);
        m->filled->is_filled = false;
    }
    m->store.has_failed = m->has_ended = false;
}

bool program_run(struct program *p, const struct value *parameters, const struct audience *audience,
                 struct error *err)
{
    struct machine *m = &p->m;
    m->audience = audience;
    m->e.parameters = parameters;
    m->e.calling.now = clock_wall() * 1000;
    for (size_t i = 0; i < p->count && !machine_has_halted(m); i++) {
        if (audience->wanted && !audience->wanted[i])
            continue;
        m->statement = i;
        m->fuel = FIRST_FUEL;
        run_node(m, p->results[i].root, &p->results[i].sink);
        end_statement(m);
    }
    bool ok = !machine_has_halted(m);
    if (m->store.has_failed) {
        *err = m->store.error;
    } else if (!ok) {
        error_set(err, "the run was ended");
        err->code = ECANCELED;
    }
    end_run(m);
    return ok;
}

json_t *program_sharing(const struct program *p, const char *const *names)
{
    return results_sharing(&p->m.graph, p->results, p->count, names);
}
