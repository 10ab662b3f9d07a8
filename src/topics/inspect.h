/* Reads what is committed, from outside a stage, whether or not it is running. Writes nothing.
 * A stage or topic that does not exist yet reads as empty. */
#ifndef ETL_TOPICS_INSPECT_H
#define ETL_TOPICS_INSPECT_H

#include "base/error.h"
#include "topics/topic.h"

struct inspector;

/* Connects to nothing until it has to. The storage must outlive the inspector. */
struct inspector *inspect_open(const struct storage *storage);
void inspect_close(struct inspector *in);

/* Visits a stage's state as this host has it, one shard after another. On Kafka, a shard that
 * another host has taken over shows as it was when it left. */
MUST_CHECK bool inspect_state(struct inspector *in, const char *stage, enum space space,
                              state_visitor *visit, void *context, struct error *err);

/* Appends one entry of a shard's state as this host has it, if there is one. */
MUST_CHECK bool inspect_entry(struct inspector *in, const char *stage, int shard, enum space space,
                              struct slice key, struct buf *value, struct error *err);

struct census {
    /* Each shard's summary, whichever host wrote it. */
    void (*on_summary)(void *context, struct slice summary);
    /* On Kafka, each host that runs the stage or stands by. `shards` is -1 while they change hands.
     */
    void (*on_host)(void *context, const char *host, int shards);
    void *context;
};

MUST_CHECK bool inspect_census(struct inspector *in, const struct stage_plan *plan,
                               const struct census *census, struct error *err);

/* How many input records the stage has yet to commit. On Kafka, a backlog's transaction markers
 * and aborted records count too. */
MUST_CHECK bool inspect_lag(struct inspector *in, const struct stage_plan *plan, int64_t *lag,
                            struct error *err);

#define INSPECT_ALL INT64_MAX

struct inspect_range {
    int64_t last; /* how many of the newest records to begin with, or INSPECT_ALL */
    bool follow;  /* then wait for more, until the visitor says stop */
};

/* Returns false to stop. When following, it is given NULL each time that there is nothing more
 * for now, and at least twice a second while that lasts. */
typedef bool record_visitor(void *context, const struct record *record);

MUST_CHECK bool inspect_records(struct inspector *in, const struct topic *topic,
                                struct inspect_range range, record_visitor *visit, void *context,
                                struct error *err);

#endif
