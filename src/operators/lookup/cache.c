#include "operators/lookup/cache.h"

#include "base/clock.h"
#include "base/spec.h"

#include <stdlib.h>

enum {
    GUESS_FOR_A_COLUMN = 16
};

void cache_init(struct cache *c, const json_t *options)
{
    *c = (struct cache){
        .count = (size_t)spec_int(options, "fragments"),
        .budget = (size_t)spec_int(options, "cache"),
        .ttl = spec_int(options, "ttl"),
        .policy = spec_is(options, "placement", "copy")   ? POLICY_COPY
                  : spec_is(options, "placement", "move") ? POLICY_MOVE
                                                          : POLICY_AUTO,
        .costs = costs_at_first(),
    };
    c->fragments = mem_zeroed(c->count, sizeof *c->fragments);
    for (size_t i = 0; i < c->count; i++)
        c->fragments[i].is_moved = c->policy == POLICY_MOVE;
}

void cache_free(struct cache *c)
{
    for (size_t i = 0; i < c->count; i++)
        rows_clear(&c->fragments[i].rows);
    free(c->fragments);
}

bool cache_keeps_updates(const struct cache *c, const struct fragment *f)
{
    return f->is_moved && (f->is_cached || c->policy == POLICY_AUTO);
}

void cache_begin_round(struct cache *c, int64_t now)
{
    c->round++;
    c->has_changed = true;
    for (struct fragment *f = c->fragments; f < c->fragments + c->count; f++) {
        if (f->round_reads + f->round_writes == 0)
            continue;
        if (f->round_reads > 0 || c->policy == POLICY_MOVE)
            f->used_in = c->round;
        demand_note(&f->demand, f->round_reads, f->round_writes, now);
        if (c->policy == POLICY_AUTO)
            f->is_moved = costs_favor_moving(&c->costs, f->demand, f->is_cached, f->is_moved);
    }
}

static size_t bytes_staying(const struct cache *c)
{
    size_t bytes = 0;
    for (const struct fragment *f = c->fragments; f < c->fragments + c->count; f++)
        bytes += f->is_cached && !f->is_leaving ? f->rows.bytes : 0;
    return bytes;
}

/* Of one that has never been loaded, going by those that have. */
static size_t usual_size(const struct cache *c, const struct dimension *d)
{
    size_t total = 0;
    size_t known = 0;
    for (const struct fragment *f = c->fragments; f < c->fragments + c->count; f++) {
        total += f->bytes;
        known += f->bytes > 0;
    }
    size_t row = ROW_OVERHEAD + GUESS_FOR_A_COLUMN * d->chosen_count;
    return known > 0 ? total / known : (size_t)(d->rows / (double)c->count) * row + 1;
}

static struct fragment *least_recently_used(const struct cache *c, uint64_t before)
{
    struct fragment *oldest = NULL;
    for (struct fragment *f = c->fragments; f < c->fragments + c->count; f++)
        if (f->is_cached && !f->is_leaving && f->used_in < (oldest ? oldest->used_in : before))
            oldest = f;
    return oldest;
}

struct planning {
    struct cache *cache;
    size_t taken; /* of the budget, by what stays or comes */
    size_t row_size;
    int64_t now;
    struct fragment **victims;
};

/* One that this round uses is never evicted for another, or they would chase each other out. */
static void consider(struct planning *p, struct fragment *f, size_t size)
{
    struct cache *c = p->cache;
    size_t count = 0;
    size_t freed = 0;
    double displaced = 0;
    for (struct fragment *victim = NULL; size <= c->budget && p->taken - freed + size > c->budget &&
                                         (victim = least_recently_used(c, c->round));) {
        victim->is_leaving = true;
        p->victims[count++] = victim;
        freed += victim->rows.bytes;
        displaced += costs_worth(&c->costs, victim->demand, p->now);
    }
    f->is_coming = p->taken - freed + size <= c->budget &&
                   (count == 0 || c->policy != POLICY_AUTO ||
                    costs_favor_loading(&c->costs, costs_worth(&c->costs, f->demand, p->now),
                                        (double)size / (double)p->row_size, displaced));
    if (f->is_coming)
        p->taken += size - freed;
    while (!f->is_coming && count > 0)
        p->victims[--count]->is_leaving = false;
}

void cache_plan(struct cache *c, const struct dimension *d, const struct updates *j, int64_t now)
{
    /* One that always has updates waiting gets its turn at twice the age. */
    for (size_t i = 0; i < c->count; i++) {
        struct fragment *f = &c->fragments[i];
        int64_t expiry = clock_after(f->loaded_at, c->ttl);
        f->is_coming = false;
        f->is_leaving = f->is_cached && now >= expiry &&
                        (now >= clock_after(expiry, c->ttl) || updates_unflushed(j, i) == 0);
    }
    struct planning p = {c, bytes_staying(c), ROW_OVERHEAD + GUESS_FOR_A_COLUMN * d->chosen_count,
                         now, mem_zeroed(c->count, sizeof(struct fragment *))};
    /* Updates may have made them grow. */
    for (struct fragment *f = NULL;
         p.taken > c->budget && (f = least_recently_used(c, UINT64_MAX));) {
        f->is_leaving = true;
        p.taken -= f->rows.bytes;
    }
    size_t usual = usual_size(c, d);
    for (struct fragment *f = c->fragments; f < c->fragments + c->count; f++) {
        size_t size = f->is_cached ? f->rows.bytes + 1 : f->expected > 0 ? f->expected : usual;
        if (f->used_in == c->round && (!f->is_cached || f->is_leaving))
            consider(&p, f, size);
    }
    free(p.victims);
}

bool cache_order(struct cache *c, struct fetch *fetch)
{
    bool wants_any = false;
    for (size_t i = 0; i < c->count; i++) {
        struct fragment *f = &c->fragments[i];
        if (f->is_leaving) {
            f->expected = MAX(f->rows.bytes, 1);
            rows_clear(&f->rows);
            f->is_cached = f->is_leaving = false;
        }
        wants_any |= fetch->fragments[i].is_wanted = f->is_coming;
    }
    fetch->room = c->budget - MIN(bytes_staying(c), c->budget);
    return wants_any;
}

void cache_install(struct cache *c, struct fetch *fetch, int64_t now)
{
    price_note(&c->costs.migrating, fetch->loading_us, fetch->rows_loaded);
    price_note(&c->costs.reading, fetch->asking_us, fetch->keys.map.count);
    size_t wanted = 0;
    for (size_t i = 0; i < c->count; i++)
        wanted += fetch->fragments[i].is_wanted;
    for (size_t i = 0; i < c->count; i++) {
        struct fragment *f = &c->fragments[i];
        struct haul *haul = &fetch->fragments[i];
        if (!haul->is_wanted)
            continue;
        f->is_coming = false;
        /* Together they take more than the room, so the next plan has to ask for less. */
        if (fetch->is_cut_short) {
            size_t share = MIN(fetch->room / wanted * 2, fetch->room) + 1;
            f->expected = MAX(MAX(haul->bytes, share), f->expected);
            continue;
        }
        f->expected = MAX(haul->bytes, 1);
        f->bytes = haul->bytes;
        f->count = haul->count;
        if (fetch->overflows)
            continue;
        f->rows = haul->rows;
        haul->rows = (struct rows){0};
        f->is_cached = f->is_fresh = true;
        f->loaded_at = now;
    }
    c->has_changed = true;
}
