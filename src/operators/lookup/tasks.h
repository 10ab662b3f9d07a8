/* A round of lookups and updates. Their keys are read first, so that all that is missing can be
 * fetched together; then they are carried out strictly in order. */
#ifndef ETL_OPERATORS_LOOKUP_TASKS_H
#define ETL_OPERATORS_LOOKUP_TASKS_H

#include "operators/lookup/cache.h"
#include "operators/lookup/change.h"
#include "sql/fields.h"

enum task_kind {
    TASK_LOOKUP,
    TASK_UPDATE,
    TASK_KEYLESS, /* a lookup that no row can match */
    TASK_BAD,     /* its "key" is the reason */
};

struct task {
    enum task_kind kind;
    uint32_t fragment;
    size_t key_at, key_size;
};

struct tasks {
    struct host *host;
    const json_t *options;
    const struct dimension *dimension;
    struct cache *cache;
    struct updates *journal;
    const char *updates;
    bool has_mark;
    struct buf into; /* the name as a JSON string, and a colon */

    struct round round;
    struct task *list; /* one for each of its tickets */
    size_t count, capacity, next;
    struct buf keys;
    struct rows loans; /* what is known of fragments that are not cached, for this round only */
    size_t most_keys;  /* for one fetch */
    size_t row_size;   /* on average, in the last that found any */

    /* The paths of `match`, the names of its columns, and the mark of an update. */
    struct fields *fields;
    struct slice *found;
    struct change change;
    struct scratch scratch;
    struct buf output;
};

/* `t` has all that comes before `updates`. */
void tasks_init(struct tasks *t);
void tasks_free(struct tasks *t);

/* Reads the keys of the tickets that have been added to the round. */
void tasks_read(struct tasks *t);
/* Adds to `keys` what the next lookups need beyond the fragments that are coming, and sets
 * `needs[i]` for each fragment that has such a key. It may forget the loans, to make room. */
void tasks_list_missing(struct tasks *t, struct rows *keys, bool *needs);
void tasks_take_keys(struct tasks *t, const struct rows *keys);

enum progress {
    PROGRESS_DONE,
    PROGRESS_NEEDS_SERVER,
    PROGRESS_NO_ROOM, /* in the next commit */
};

enum progress tasks_run(struct tasks *t);
/* Gives back the tickets that are left. */
void tasks_clear(struct tasks *t);

#endif
