/* What each engine supplies. engine.c and inspect.c add all that the engines have in common: the
 * lock, the uncommitted changes, state lookups and the commit thread. For topics/ only. */
#ifndef ETL_TOPICS_BACKEND_H
#define ETL_TOPICS_BACKEND_H

#include "topics/engine.h"
#include "topics/inspect.h"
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

    int (*read)(void *self, struct record *record, struct error *err);
    bool (*mark_end)(void *self, struct error *err);
    bool (*at_end)(const void *self);
    size_t (*record_limit)(const void *self, int output);

    /* Runs on the commit thread, beside the functions above, and may block. Makes the changes
     * durable, in the store too, and gives ENGINE_COMMITTED or ENGINE_FAILED; or ENGINE_QUIET if
     * the shards were lost, in which case `poll` goes on to give ENGINE_REVOKED. */
    enum engine_event (*commit)(void *self, const struct changes *changes, struct error *err);

    /* For inspect.h. `*session` starts as NULL, for the backend to keep a connection in. `store`
     * is NULL if the stage has none yet. */
    bool (*lag)(void **session, const struct stage_plan *plan, struct store *store, int64_t *lag,
                struct error *err);
    bool (*records)(void **session, const struct storage *storage, const struct topic *topic,
                    struct inspect_range range, record_visitor *visit, void *context,
                    struct error *err);
    /* May be NULL, if the store holds all that there is. */
    bool (*census)(void **session, const struct stage_plan *plan, struct store *store,
                   const struct census *census, struct error *err);
    void (*end_session)(void *session);
};

extern const struct backend embedded_backend;
extern const struct backend kafka_backend;

static inline const struct backend *backend_for(const struct storage *storage)
{
    return storage->kafka ? &kafka_backend : &embedded_backend;
}

#endif
