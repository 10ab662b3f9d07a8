/* The records that wait in a `join`: for each key, a queue for each input.
 *
 * A key's entry in SPACE_KEYS has only the ends of its queues. Each record is an entry of
 * SPACE_OPERATOR, so a step costs the same however many wait, and those entries are in the order of
 * their times, so what is due comes first. docs/formats.md has the bytes.
 *
 * A function that fails has aborted the stage. */
#ifndef ETL_OPERATORS_JOIN_QUEUES_H
#define ETL_OPERATORS_JOIN_QUEUES_H

#include "operators/host.h"

struct queue {
    struct slice input; /* as it is stored: by the id of its stage */
    uint64_t first;     /* the serial of its first record */
    uint64_t count;
    int64_t first_time, last_time; /* times never fall within a queue */
};

/* One key's queues, while a ticket changes them. Zero it, then set `host` and call queues_declare()
 * for each input. */
struct queues {
    struct host *host;
    struct ticket *ticket;
    struct slice key;
    struct queue *list; /* of those inputs, and then of any that the stage no longer has */
    size_t count, declared, capacity;
    bool was_stored;
    /* What was pushed under this ticket. It is stored last, if it still waits by then. */
    struct queue *pushed_to;
    struct slice pushed;
    int64_t time_before_pushed;
    struct buf loaded, name, value;
};

void queues_declare(struct queues *q, struct slice input);
void queues_shrink(struct queues *q);
void queues_free(struct queues *q);

/* The key, and a record that is pushed, must last until queues_store(). */
MUST_CHECK bool queues_load(struct queues *q, struct ticket *t, struct slice key);
/* Once for each load at most. */
void queues_push(struct queues *q, struct queue *to, struct slice record, int64_t time);
/* Moves the first record to the end of `out`. */
MUST_CHECK bool queues_pop(struct queues *q, struct queue *from, struct buf *out);
/* Leaves an entry with the time 0, which is always due. */
void queues_remind(struct queues *q);
void queues_store(struct queues *q);

/* What names a record's entry. `state forget` removes only a key's own entry, so such a record may
 * be in no queue. */
struct waiter {
    int64_t time;
    struct slice key, input;
    uint64_t serial;
};

/* Adds to `found`, for waiter_next(), up to `most` of a shard's records with a time in the range.
 * Gives the time of the next after those, or CLOCK_NEVER. */
int64_t waiters_find(struct host *h, size_t shard, int64_t from, int64_t until, size_t most,
                     struct buf *found);
bool waiter_next(struct slice *found, struct waiter *w);
/* Deletes a record of the loaded key. If it is in a queue, that now ends before it. */
MUST_CHECK bool queues_cut(struct queues *q, const struct waiter *w);
/* Deletes one that is known to be in none. */
void queues_discard(struct queues *q, const struct waiter *w);

/* The record key that an entry of SPACE_OPERATOR belongs to. */
struct slice queues_owner(struct slice name);
/* Appends a key's entry as JSON, for people. */
void queues_show(struct buf *out, struct slice entry);

#endif
