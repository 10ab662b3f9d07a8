#include "operators/lookup/costs.h"

#include <math.h>

static const double half_life_ms = 2000;
static const double price_memory = 0.8;
/* A change must win by this factor, so that a close call does not flap. */
static const double margin = 2;
/* Updates that cost the server less than this may as well keep it current. */
static const double slight_load_us = 20000;

struct costs costs_at_first(void)
{
    return (struct costs){{500, 100}, {200, 100}, {1500, 100}};
}

void price_note(struct price *p, int64_t time, size_t items)
{
    if (items > 0)
        *p = (struct price){p->time * price_memory + (double)time,
                            p->items * price_memory + (double)items};
}

static double each(struct price p)
{
    return p.time / p.items;
}

void demand_note(struct demand *d, size_t reads, size_t writes, int64_t now)
{
    double left = exp2((double)(d->at - now) / half_life_ms);
    *d = (struct demand){d->reads * left + (double)reads, d->writes * left + (double)writes, now};
}

double costs_worth(const struct costs *c, struct demand d, int64_t now)
{
    demand_note(&d, 0, 0, now);
    return d.reads * each(c->reading);
}

bool costs_favor_loading(const struct costs *c, double worth, double rows, double displaced)
{
    return worth > rows * each(c->migrating) + margin * displaced;
}

/* A lookup in a fragment that is not cached has to wait for its updates anyway. */
bool costs_favor_moving(const struct costs *c, struct demand d, bool is_cached, bool is_moved)
{
    double saved = d.writes * each(c->writing);
    double bar = slight_load_us + (is_cached ? 0 : d.reads * each(c->reading));
    return is_moved ? saved * margin > bar : saved > bar * margin;
}
