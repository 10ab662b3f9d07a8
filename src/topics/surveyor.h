/* What each engine supplies to inspect.c. For topics/ only. */
#ifndef ETL_TOPICS_SURVEYOR_H
#define ETL_TOPICS_SURVEYOR_H

#include "topics/inspect.h"
#include "topics/store.h"

/* `*session` starts as NULL, for the surveyor to keep a connection in. `store` is NULL if the stage
 * has none yet. */
struct surveyor {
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

extern const struct surveyor embedded_surveyor;
extern const struct surveyor kafka_surveyor;

#endif
