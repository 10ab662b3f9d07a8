/* What each engine supplies to inspect.c. For topics/ only. */
#ifndef ETL_TOPICS_SURVEYOR_H
#define ETL_TOPICS_SURVEYOR_H

#include "topics/inspect.h"
#include "topics/store.h"

/* `*session` starts as NULL, for the surveyor to keep a connection in. `store` is NULL if the stage
 * has none yet. */
struct surveyor {
    bool (*extent)(void **session, const struct storage *storage, const struct topic *topic,
                   struct spans *spans, struct error *err);
    /* As inspect_positions(). If the store `is_current`, nothing else is asked for positions. */
    bool (*positions)(void **session, const struct stage_plan *plan, struct store *store,
                      bool is_current, struct spans *spans, struct error *err);
    /* Each place lies within its span. Spans with no such record are left with no time. */
    bool (*seek)(void **session, const struct storage *storage, struct spans *spans, int64_t since,
                 struct error *err);
    bool (*records)(void **session, const struct storage *storage, const struct topic *topic,
                    struct inspect_range range, record_visitor *visit, void *context,
                    struct error *err);

    /* The rest may be NULL, for an engine whose files tell all. */

    /* Corrects a count of the offsets, for those that hold no record. */
    bool (*count)(const struct storage *storage, const struct spans *spans, struct amount *amount,
                  struct error *err);
    /* Gives a temporary store, with the selected entries of every shard as they are now. */
    struct store *(*mirror)(void **session, const struct stage_plan *plan, struct store *store,
                            struct selection wanted, struct error *err);
    bool (*census)(void **session, const struct stage_plan *plan, struct store *store,
                   const struct census *census, struct error *err);
    void (*end_session)(void *session);
};

void spans_add(struct spans *spans, struct span span);

extern const struct surveyor embedded_surveyor;
extern const struct surveyor kafka_surveyor;

#endif
