#include "operators/sql/panes.h"

#include "base/clock.h"

#include <stdlib.h>

enum {
    MOST_PILES = 4096,
    /* What stays in memory after a commit. */
    STAYING_PILES = 16,
    STAYING_SIZE = 4096,
};

/* The index of the first pile from `pane` on. */
static size_t locate(const struct panes *p, int64_t pane)
{
    size_t low = 0;
    for (size_t high = p->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (p->piles[middle].pane < pane)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct chunk_place place_of(const struct panes *p, int64_t pane, int64_t serial)
{
    return (struct chunk_place){p->set, p->stream, pane, serial};
}

static void store(struct panes *p, struct pile *pile)
{
    if (pile->is_stored)
        return;
    struct chunk_key key;
    struct buf chunk = {0};
    chunk_pack(&chunk, buf_slice(&pile->records), true);
    host_put(p->host, NULL, SPACE_OPERATOR, chunk_key(&key, place_of(p, pile->pane, pile->serial)),
             buf_slice(&chunk));
    buf_free(&chunk);
    pile->is_stored = true;
    p->last_stored = MAX(p->last_stored, pile->pane);
}

void panes_save(struct panes *p)
{
    size_t staying = 0;
    for (size_t i = 0; i < p->count; i++) {
        store(p, &p->piles[i]);
        if (p->piles[i].records.capacity <= 2UL * STAYING_SIZE &&
            p->piles[i].records.size < STAYING_SIZE && p->count - i <= STAYING_PILES)
            p->piles[staying++] = p->piles[i];
        else
            buf_free(&p->piles[i].records);
    }
    p->count = staying;
}

static struct pile *pile_for(struct panes *p, int64_t pane)
{
    if (p->count == MOST_PILES)
        panes_save(p);
    size_t i = locate(p, pane);
    if (i < p->count && p->piles[i].pane == pane)
        return &p->piles[i];
    if (p->count == p->capacity) {
        p->capacity = MAX(p->capacity * 2, 4);
        p->piles = mem_resize(p->piles, p->capacity, sizeof *p->piles);
    }
    memmove(&p->piles[i + 1], &p->piles[i], (p->count++ - i) * sizeof *p->piles);
    p->piles[i] = (struct pile){.pane = pane, .serial = p->serial++};
    return &p->piles[i];
}

void panes_add(struct panes *p, int64_t pane, const struct kept *record)
{
    struct pile *pile = pile_for(p, pane);
    size_t size = sizeof *record + record->key.size + record->value.size;
    if (pile->records.size > 0 && pile->records.size + size > CHUNK_SIZE) {
        store(p, pile);
        buf_reset(&pile->records, 2UL * CHUNK_SIZE);
        pile->serial = p->serial++;
    }
    chunk_add(&pile->records, record);
    pile->is_stored = false;
}

void panes_forget(struct panes *p, int64_t before)
{
    size_t gone = locate(p, before);
    if (gone == 0)
        return;
    for (size_t i = 0; i < gone; i++)
        buf_free(&p->piles[i].records);
    p->count -= gone;
    memmove(p->piles, p->piles + gone, p->count * sizeof *p->piles);
}

void panes_free(struct panes *p)
{
    panes_forget(p, CLOCK_NEVER);
    free(p->piles);
}

static bool note_place(void *context, struct slice key, struct slice value)
{
    (void)value;
    chunk_place(key, context);
    return false;
}

bool panes_first(struct panes *p, int64_t from, int64_t *pane)
{
    size_t i = locate(p, from);
    *pane = i < p->count ? p->piles[i].pane : CLOCK_NEVER;
    if (from > p->last_stored || *pane == from)
        return true;
    struct chunk_key key;
    struct chunk_place found = {.stream = -1};
    if (!host_scan(p->host, NULL, SPACE_OPERATOR, chunk_key(&key, place_of(p, from, 0)), note_place,
                   &found))
        return false;
    if (found.set == p->set && found.stream == p->stream)
        *pane = MIN(*pane, found.pane);
    else
        p->last_stored = from - 1;
    return true;
}

bool panes_find(struct panes *p, struct chunk_place place, struct buf *chunk)
{
    size_t i = locate(p, place.pane);
    if (i < p->count && p->piles[i].serial == place.serial) {
        chunk_pack(chunk, buf_slice(&p->piles[i].records), false);
        return true;
    }
    struct chunk_key key;
    struct slice stored = SLICE_NONE;
    bool ok = host_get(p->host, NULL, SPACE_OPERATOR, chunk_key(&key, place), &stored);
    chunk->size = 0;
    buf_add(chunk, stored);
    return ok;
}

void reading_begin(struct reading *r, const struct panes *p, int64_t from, int64_t until)
{
    size_t first = locate(p, from);
    *r =
        (struct reading){place_of(p, from, 0), until, p->serial, .count = locate(p, until) - first};
    r->piles = mem_zeroed(r->count, sizeof *r->piles);
    for (size_t i = 0; i < r->count; i++) {
        const struct pile *pile = &p->piles[first + i];
        r->piles[i] = (struct pile){.pane = pile->pane, .serial = pile->serial};
        chunk_pack(&r->piles[i].records, buf_slice(&pile->records), false);
    }
}

/* One call of reading_continue(). */
struct merge {
    struct reading *reading;
    chunk_taker *take;
    void *context;
    bool paused;
};

static bool give(struct merge *m, struct chunk_place place, struct slice chunk)
{
    m->reading->next = place;
    m->reading->next.serial++;
    m->paused = !m->take(m->context, place, chunk);
    return !m->paused;
}

/* Gives the piles up to a place, and that which is there. */
static bool give_piles(struct merge *m, int64_t pane, int64_t serial)
{
    struct reading *r = m->reading;
    while (r->given < r->count && !m->paused) {
        const struct pile *pile = &r->piles[r->given];
        if (pile->pane > pane || (pile->pane == pane && pile->serial > serial))
            break;
        r->given++;
        give(m, (struct chunk_place){r->next.set, r->next.stream, pile->pane, pile->serial},
             buf_slice(&pile->records));
    }
    return !m->paused;
}

static bool give_stored(void *context, struct slice key, struct slice chunk)
{
    struct merge *m = context;
    const struct reading *r = m->reading;
    struct chunk_place place;
    if (!chunk_place(key, &place) || place.set != r->next.set || place.stream != r->next.stream ||
        place.pane >= r->until || !give_piles(m, place.pane, place.serial))
        return false;
    bool was_a_pile = place.pane == r->next.pane && place.serial < r->next.serial;
    return was_a_pile || place.serial >= r->serial || give(m, place, chunk);
}

bool reading_continue(struct reading *r, struct panes *p, chunk_taker *take, void *context)
{
    struct merge m = {r, take, context, false};
    struct chunk_key key;
    return (r->next.pane > p->last_stored ||
            host_scan(p->host, NULL, SPACE_OPERATOR, chunk_key(&key, r->next), give_stored, &m)) &&
           give_piles(&m, r->until, 0);
}

void reading_free(struct reading *r)
{
    for (size_t i = 0; i < r->count; i++)
        buf_free(&r->piles[i].records);
    free(r->piles);
    *r = (struct reading){0};
}
