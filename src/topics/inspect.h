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

/* Visits a stage's state as it is for all hosts, one shard after another: every entry, or if `key`
 * is not absent, only that. On Kafka it reads what this host's copy lacks from the changelog, into
 * a temporary file. */
MUST_CHECK bool inspect_shared_state(struct inspector *in, const char *stage, enum space space,
                                     struct slice key, state_visitor *visit, void *context,
                                     struct error *err);

struct census {
    /* Each shard's summary, whichever host wrote it. May be NULL. */
    void (*on_summary)(void *context, struct slice summary);
    /* On Kafka, each host that runs the stage or stands by. `shards` is -1 while they change hands.
     * May be NULL. */
    void (*on_host)(void *context, const char *host, int shards);
    void *context;
};

MUST_CHECK bool inspect_census(struct inspector *in, const struct stage_plan *plan,
                               const struct census *census, struct error *err);

/* How many input records the stage has yet to commit. On Kafka, a backlog's transaction markers
 * and aborted records count too. */
MUST_CHECK bool inspect_lag(struct inspector *in, const struct stage_plan *plan, int64_t *lag,
                            struct error *err);

/* The time of the oldest of those records, or CLOCK_NEVER if there is none. It has to read them, so
 * it costs more than inspect_lag(). */
MUST_CHECK bool inspect_backlog(struct inspector *in, const struct stage_plan *plan,
                                int64_t *oldest, struct error *err);

/* One partition of a topic, and a place in it. */
struct span {
    const struct topic *topic;
    int partition;
    int64_t first, end; /* the offsets that are kept */
    int64_t next;       /* the place; a stage's position may lie outside them */
    int64_t time;       /* see inspect_seek() */
    bool begun;         /* the place is that of a stage which has been started */
};

/* Grouped by topic. Zeroed, it is empty; the caller frees the list, even after a failure. */
struct spans {
    struct span *list;
    size_t count;
};

/* Adds the partitions of the topic, each with its place at the first offset. */
MUST_CHECK bool inspect_extent(struct inspector *in, const struct topic *topic, struct spans *spans,
                               struct error *err);
/* Gives the partitions of the stage's inputs, each with the place at which it would resume. */
MUST_CHECK bool inspect_positions(struct inspector *in, const struct stage_plan *plan,
                                  struct spans *spans, struct error *err);
/* Moves each place on to the first record that is kept and is no older than `since`, and sets
 * `time` to that record's. With none before the span's end, they are that end and CLOCK_NEVER. */
MUST_CHECK bool inspect_seek(struct inspector *in, struct spans *spans, int64_t since,
                             struct error *err);

struct amount {
    int64_t records;
    bool estimated; /* Kafka tells only by giving them all, and there were too many */
};

/* Counts the records that are kept from each place to its span's end. */
MUST_CHECK bool inspect_count(struct inspector *in, const struct spans *spans,
                              struct amount *amount, struct error *err);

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
