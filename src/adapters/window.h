/* The records that a stage has read and not yet settled, in the order read. Settling hands a
 * record's results to the engine, for the next commit. */
#ifndef ETL_ADAPTERS_WINDOW_H
#define ETL_ADAPTERS_WINDOW_H

#include "base/map.h"
#include "base/units.h"
#include "operators/host.h"

enum slot_state {
    SLOT_WAITING, /* to be handed to the operator */
    SLOT_TAKEN,
    SLOT_SUSPECT, /* past its retries, and not yet known to be at fault */
    SLOT_DONE,
    SLOT_STATES,
};

enum verdict {
    VERDICT_OK,
    VERDICT_DEAD,
    VERDICT_DROPPED,
};

/* What blame.c knows of a record. Times on its clock count failures, not seconds. */
struct history {
    int attempts;
    size_t limit; /* the largest round that it may be in; 0 for any */
    int64_t not_before;
    int64_t handed_over; /* on the steady clock */
    uint64_t taken_at, first_failed_at;
    int deferrals;
    bool resent, probe, stuck;
    char *reason;
    struct buf log;
};

struct lane;

struct slot {
    struct ticket ticket; /* first, so that one converts to the other */
    enum slot_state state;
    enum verdict verdict;
    bool kept; /* see host_keep() */
    struct slot *prev, *next;
    struct slot *key_before, *key_after;
    const struct round *holder;
    struct lane *lane; /* NULL unless it was read from an input */
    json_t *letter;    /* the dead letter that it is another try of; or NULL */
    struct buf bytes;  /* of the record's key, value, headers and label */
    struct buf effects;
    struct history history;
};

/* Zeroed, it is empty. */
struct window {
    struct slot *head, *tail;
    size_t counts[SLOT_STATES];
    size_t bytes;
    bool chain_keys;
    struct map last_of_key;
    struct slot *spare;
    size_t spare_bytes;
};

static inline struct slot *slot_of(struct ticket *t)
{
    return (struct slot *)t;
}

/* Whether the operator has begun on it. */
static inline bool slot_is_under_way(const struct slot *s)
{
    return s->holder && !s->holder->gathering;
}

/* The memory that a record takes in the window, its effects aside. */
static inline size_t slot_weight(const struct slot *s)
{
    return sizeof *s + s->bytes.size;
}

static inline bool window_is_full(const struct window *w)
{
    return w->bytes >= MIB(64);
}

/* Adds a waiting slot with a copy of the record. */
struct slot *window_add(struct window *w, const struct record *record);
void window_move(struct window *w, struct slot *s, enum slot_state state);
void window_remove(struct window *w, struct slot *s);
bool window_has_work_under_way(const struct window *w);
/* Frees the slots that it keeps for later records. */
void window_shrink(struct window *w);
void window_free(struct window *w);

#endif
