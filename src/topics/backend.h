/* What each engine supplies. engine.c adds all that the engines have in common: the
 * lock, the uncommitted changes, state lookups and the commit thread. For topics/ only. */
#ifndef ETL_TOPICS_BACKEND_H
#define ETL_TOPICS_BACKEND_H

#include "topics/engine.h"
#include "topics/store.h"

/* Unless noted, each function is called on the engine's thread, with the contract of its namesake
 * in engine.h. */
struct backend {
    enum store_mode store_mode;

    /* `store` is open for writing, and outlives the result. It is the backend's to use in
     * `commit`, and at other times only while no commit can be under way: here, in a `poll` that
     * is not `committing`, and between an ENGINE_REVOKED and the next ENGINE_ASSIGNED. */
    void *(*open)(const struct stage_plan *plan, struct store *store, struct error *err);
    void (*close)(void *self);

    int (*fd)(const void *self);
    /* Gives any event but ENGINE_COMMITTED. While `committing`, it holds back ENGINE_REVOKED; it
     * is called again when the commit has ended. */
    enum engine_event (*poll)(void *self, bool committing, struct error *err);
    size_t (*shards)(const void *self, const int **shards);
    int (*partitions)(const void *self, int input);
    int (*shard_of)(const void *self, int input, int partition);
    int (*shard_of_key)(const void *self, struct slice key);
    /* Fills in the offset from `reader`, the engine's own view of the store. */
    bool (*find_position)(const struct stage_plan *plan, struct store *reader, struct position *p,
                          struct error *err);

    int (*read)(void *self, struct record *record, struct error *err);
    bool (*mark_end)(void *self, struct error *err);
    bool (*at_end)(const void *self);
    size_t (*record_limit)(const void *self, int output);
    /* Both are NULL if the engine carries no mail. */
    const struct mail *(*mail)(void *self);
    void (*answer)(void *self, struct slice reply, struct changes *changes);

    /* Both are NULL, or the engine can store records before they count, so that they need not
     * wait in memory. It is then handed them in pieces, even during a commit, and `seal` says
     * that the commit which follows covers all so far. That commit reports any failure. */
    void (*append)(void *self, int output, const struct output_changes *records);
    void (*seal)(void *self);

    /* Runs on the commit thread, beside the functions above, and may block. Makes the changes
     * durable, in the store too, and gives ENGINE_COMMITTED or ENGINE_FAILED; or ENGINE_QUIET if
     * the shards were lost, in which case `poll` goes on to give ENGINE_REVOKED. */
    enum engine_event (*commit)(void *self, const struct changes *changes, struct error *err);
};

extern const struct backend embedded_backend;
extern const struct backend kafka_backend;

static inline const struct backend *backend_for(const struct storage *storage)
{
    return storage->kafka ? &kafka_backend : &embedded_backend;
}

#endif
