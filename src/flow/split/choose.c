/* Picks engines by cost: from the best of a few simple assignments, steps are moved one at a time
 * while that helps. */
#include "flow/split/assign.h"

#include "flow/split/border.h"

#include <math.h>

/* In microseconds. docs/flow-engines.md states them. */
static const struct engine_cost {
    const struct language *engine;
    double start, row;
} costs[] = {
    {&xlm_language, 20e3, 0.4}, {&postgres_language, 30e3, 0.1}, {&sqlite_language, 10e3, 0.3},
    {&pig_language, 6e6, 2},    {&kettle_language, 5e6, 1},
};

#define COST_OF_A_BORDER 10e3
#define COST_OF_A_VALUE 0.5

enum {
    ENGINE_COUNT = COUNT_OF(costs),
    ON_ETLCTL = 0,
    MOST_ROUNDS = 8,
    MOST_MOVED = 500, /* steps in a flow */
};

enum fitness {
    UNTRIED,
    FIT,
    UNFIT,
};

struct edge {
    size_t from, to;
    double values;
};

struct chooser {
    struct flow *flow, *pruned;
    struct choice *choices;
    struct map index;
    size_t home;
    bool has_server;
    struct edge *edges; /* in the order of `to` */
    size_t edge_count, current;
    unsigned char *fitness; /* for each step and engine */
};

static size_t number_of(const struct language *engine)
{
    for (size_t i = 0; i < ENGINE_COUNT; i++)
        if (costs[i].engine == engine)
            return i;
    return ON_ETLCTL;
}

static bool add_edge(void *context, struct flow_step *input)
{
    struct chooser *c = context;
    struct binder *b = c->flow->binder;
    size_t from = split_position(&c->index, flow_find(c->flow, input->name)), columns = 1;
    bool *is_needed = binder_new(b, input->column_count + 1, sizeof *is_needed);
    border_note_needs(input, c->choices[c->current].lean, is_needed);
    for (size_t i = 0; i < input->column_count; i++)
        columns += is_needed[i];
    *APPEND(b, c->edges, c->edge_count) =
        (struct edge){from, c->current, c->choices[from].rows * (double)columns};
    return true;
}

/* An engine that would give other results for some values is never picked. */
static bool is_fit(struct chooser *c, size_t step, size_t engine)
{
    const struct flow_step *s = c->choices[step].lean;
    unsigned char *known = &c->fitness[step * ENGINE_COUNT + engine];
    if (engine == ON_ETLCTL)
        return true;
    if (!s || (!s->plan && s->dataset->kind != DATASET_ROWS) ||
        (costs[engine].engine == &postgres_language && !c->has_server))
        return false;
    if (*known == UNTRIED)
        *known = engine_fits(c->pruned, costs[engine].engine, s) ? FIT : UNFIT;
    return *known == FIT;
}

/* Rows pass between two other engines by way of etlctl. */
static double cost_of_moving(size_t from, size_t to, double values)
{
    double once = COST_OF_A_BORDER + values * COST_OF_A_VALUE;
    return from == to ? 0 : from == ON_ETLCTL || to == ON_ETLCTL ? once : 2 * once;
}

/* Where a step's rows are, or are to go. etlctl itself reaches a SQLite file. */
static size_t store_of(const struct chooser *c, const struct flow_step *s)
{
    return split_uses_table(s) && costs[c->home].engine == &postgres_language ? c->home : ON_ETLCTL;
}

static size_t place_of(const struct chooser *c, const size_t *engines, size_t step)
{
    const struct flow_step *s = c->flow->steps[step];
    bool is_stored = !s->plan && s->dataset && s->dataset->kind != DATASET_ROWS;
    return is_stored ? store_of(c, s) : engines[step];
}

static double cost_of(const struct chooser *c, const size_t *engines)
{
    bool is_started[ENGINE_COUNT] = {0};
    double cost = 0;
    for (size_t i = 0; i < c->flow->step_count; i++) {
        const struct flow_step *s = c->flow->steps[i];
        size_t place = place_of(c, engines, i);
        cost +=
            c->choices[i].work * costs[place].row + (is_started[place] ? 0 : costs[place].start);
        is_started[place] = true;
        if (s->kind == FLOW_WRITE && s->plan)
            cost += cost_of_moving(place, store_of(c, s),
                                   c->choices[i].rows * (double)(s->plan->column_count + 1));
    }
    for (const struct edge *e = c->edges; e < c->edges + c->edge_count; e++)
        cost +=
            cost_of_moving(place_of(c, engines, e->from), place_of(c, engines, e->to), e->values);
    return cost;
}

/* Puts open steps on one engine: all that it can take, or only those whose inputs are there. */
static size_t *seed(struct chooser *c, size_t engine, bool follows_inputs)
{
    size_t *engines = binder_new(c->flow->binder, c->flow->step_count + 1, sizeof *engines);
    const struct edge *e = c->edges, *end = c->edges + c->edge_count;
    for (size_t i = 0; i < c->flow->step_count; i++) {
        bool is_near = true;
        for (; e < end && e->to == i; e++)
            is_near &= !follows_inputs || place_of(c, engines, e->from) == engine;
        engines[i] = c->choices[i].reason              ? number_of(c->choices[i].engine)
                     : is_near && is_fit(c, i, engine) ? engine
                                                       : ON_ETLCTL;
    }
    return engines;
}

static double improve(struct chooser *c, size_t *engines)
{
    double best = cost_of(c, engines), before = INFINITY;
    for (int round = 0; round < MOST_ROUNDS && best < before && c->flow->step_count <= MOST_MOVED;
         round++) {
        before = best;
        for (size_t n = 0; n < c->flow->step_count * ENGINE_COUNT; n++) {
            size_t step = n / ENGINE_COUNT, old = engines[step];
            if (c->choices[step].reason)
                continue;
            engines[step] = n % ENGINE_COUNT;
            double cost = cost_of(c, engines);
            if (cost < best && is_fit(c, step, engines[step]))
                best = cost;
            else
                engines[step] = old;
        }
    }
    return best;
}

void split_choose(struct flow *f, struct flow *pruned, const struct language *home, bool has_server,
                  struct choice *choices)
{
    struct chooser c = {.flow = f,
                        .pruned = pruned,
                        .choices = choices,
                        .index = split_index(f),
                        .home = number_of(home),
                        .has_server = has_server,
                        .fitness = binder_new(f->binder, f->step_count + 1, ENGINE_COUNT)};
    for (; c.current < f->step_count; c.current++)
        if (choices[c.current].lean)
            flow_visit_inputs(pruned, choices[c.current].lean, add_edge, &c);
    size_t *best = seed(&c, ON_ETLCTL, false);
    double plain = cost_of(&c, best), least = improve(&c, best);
    for (size_t n = 2; n < 2 * (size_t)ENGINE_COUNT; n++) {
        if (costs[n / 2].start >= least)
            continue;
        size_t *engines = seed(&c, n / 2, n % 2);
        double cost = improve(&c, engines);
        best = cost < least ? engines : best;
        least = fmin(cost, least);
    }
    for (size_t i = 0; i < f->step_count; i++) {
        if (choices[i].reason)
            continue;
        choices[i].engine = costs[best[i]].engine;
        choices[i].reason = f->steps[i]->plan || f->steps[i]->dataset->kind == DATASET_ROWS
                                ? "that costs least"
                                : "it has the file at hand";
    }
    flow_tell(f, 0,
              "the engines that were picked take about %.0f ms, against %.0f ms with etlctl for "
              "each step that was open",
              least / 1000, plain / 1000);
    map_free(&c.index);
}
