/* The cost model behind `placement: auto`. It does no I/O, and is told the time.
 *
 * Costs are in microseconds. What a fragment has been asked lately, at the measured prices, is
 * taken as what it will be asked next. */
#ifndef ETL_OPERATORS_LOOKUP_COSTS_H
#define ETL_OPERATORS_LOOKUP_COSTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The time for each item, of recent jobs most of all. */
struct price {
    double time, items;
};

struct costs {
    struct price reading;   /* a key that is asked for by itself */
    struct price migrating; /* a row of a fragment that is loaded */
    struct price writing;   /* a row that is written back */
};

/* Recent lookups and updates: each counts for half after a few seconds. */
struct demand {
    double reads, writes;
    int64_t at; /* in milliseconds */
};

/* Guesses, which the first measurements outweigh. */
struct costs costs_at_first(void);
void price_note(struct price *p, int64_t time, size_t items);
void demand_note(struct demand *d, size_t reads, size_t writes, int64_t now);

/* What it saves to have the fragment in the cache. */
double costs_worth(const struct costs *c, struct demand d, int64_t now);
/* Whether to load so many rows, in place of fragments that are worth `displaced`. */
bool costs_favor_loading(const struct costs *c, double worth, double rows, double displaced);
/* Whether its updates are to wait. What holds now is kept until the other is clearly better. */
bool costs_favor_moving(const struct costs *c, struct demand d, bool is_cached, bool is_moved);

#endif
