/* The fragments of the table: which are in memory, which are to be, and where their updates go. */
#ifndef ETL_OPERATORS_LOOKUP_CACHE_H
#define ETL_OPERATORS_LOOKUP_CACHE_H

#include "operators/lookup/costs.h"
#include "operators/lookup/fetch.h"
#include "operators/lookup/updates.h"

enum policy {
    POLICY_AUTO,
    POLICY_COPY,
    POLICY_MOVE,
};

struct fragment {
    struct rows rows;
    bool is_cached, is_moved;
    bool is_fresh;              /* no lookup has used it since it was loaded */
    bool is_coming, is_leaving; /* as planned for this round */
    size_t bytes, count;        /* as last loaded */
    size_t expected;            /* the bytes that a load would take; 0 if that is unknown */
    int64_t loaded_at;
    uint64_t used_in; /* the number of a round */
    size_t round_reads, round_writes;
    int64_t reads, writes;
    struct demand demand;
};

struct cache {
    struct fragment *fragments;
    size_t count, budget;
    int64_t ttl;
    enum policy policy;
    struct costs costs;
    uint64_t round;
    bool has_changed; /* since its catalog was stored */
};

/* `options` is the map under `lookup`. */
void cache_init(struct cache *c, const json_t *options);
void cache_free(struct cache *c);

/* Takes note of the round's reads and writes. */
void cache_begin_round(struct cache *c, int64_t now);
/* Marks the fragments that are to come, and to leave. */
void cache_plan(struct cache *c, const struct dimension *d, const struct updates *j, int64_t now);
/* Evicts those that leave, and has the fetch ask for those that come. Says whether any does. */
bool cache_order(struct cache *c, struct fetch *f);
/* Takes the fragments of a fetch that has succeeded. If they did not fit, it must plan again. */
void cache_install(struct cache *c, struct fetch *f, int64_t now);
/* Whether the fragment's updates may wait. */
bool cache_keeps_updates(const struct cache *c, const struct fragment *f);

#endif
