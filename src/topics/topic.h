/* The words that both engines share: topics, records, state, and where a stage keeps them. */
#ifndef ETL_TOPICS_TOPIC_H
#define ETL_TOPICS_TOPIC_H

#include "base/buf.h"
#include "base/error.h"

#include <jansson.h>

/* Stage and output names begin with a letter, so no named output can be taken for the main one. */
#define TOPIC_MAIN "_out"
#define TOPIC_DEAD "dead"

/* One output of one stage. */
struct topic {
    const char *stage;  /* the id of the stage that writes it */
    const char *output; /* TOPIC_MAIN, TOPIC_DEAD or a named output */
    const char *name;   /* its name on Kafka */
    int partitions;     /* on Kafka, if it has to be created */
    int64_t retention;  /* milliseconds, or CLOCK_NEVER */
    size_t max_record;  /* the largest key and value, together, that its stage may write */
    bool foreign;       /* other clients write it: it is never created, and `stage` is its name */
    const json_t *streams; /* as an input: see config/topology.h; engines give every record */
};

/* How a stage's work may be divided into shards, each with its own state and positions. */
enum scope {
    SCOPE_SINGLE, /* one shard reads every partition */
    SCOPE_KEYED,  /* records with the same key must meet in one shard */
    SCOPE_ANY,    /* no record depends on another */
};

/* The file in a state directory that holds the name of its host. */
#define HOST_FILE "host"

/* Is called, on any thread, just before an engine ends a process that has hung. */
struct last_words {
    void (*say)(void *context, const struct error *why); /* may be NULL */
    void *context;
};

/* Where a topology is stored. */
struct storage {
    const char *topology;
    const char *state_dir;
    bool kafka;
    const char *host; /* what other hosts know this state directory by; or NULL */
    const char *brokers;
    int replication;          /* 0 for the broker's default */
    const json_t *properties; /* strings for librdkafka, by name; or NULL */
    struct last_words last_words;
};

/* A stage of the topology that reads one of another stage's outputs. */
struct downstream {
    const char *stage; /* its id */
    const char *output;
};

/* What an engine needs to know of a stage. All of it is borrowed, for as long as it is in use. */
struct stage_plan {
    const struct storage *storage;
    const char *id;
    const char *name; /* what to call the stage in a command that a message suggests; or NULL */
    enum scope scope;
    bool start_at_latest; /* where to begin in an input that has no position yet */
    bool headers;         /* whether to read records' headers */
    const struct topic *inputs;
    size_t input_count;
    const struct topic *outputs;
    size_t output_count;
    const struct downstream *readers; /* what they have yet to read is kept */
    size_t reader_count;
};

struct record {
    struct slice key;     /* may be absent */
    struct slice value;   /* absent for a tombstone */
    struct slice headers; /* if asked for: each name and value, as pack_slice() writes them */
    struct slice label;   /* see protocol/label.h; most records have none */
    int64_t time;         /* when it was stored: the same on every delivery */
    int64_t offset;       /* ascends within a partition, not always by one */
    int partition;
    int input; /* index into the plan's inputs */
    int shard;
    bool filler;    /* no record, only offsets up to this one that hold none */
    bool moved;     /* a migration brought it to Kafka, with its time */
    int64_t origin; /* if so, the offset that it had on the embedded engine */
};

/* A request from a command, as it reaches the shards that one process holds. */
struct mail {
    struct slice body;
    int64_t expires;   /* by the wall clock */
    const int *shards; /* those that have yet to answer it, in ascending order */
    size_t shard_count;
};

enum {
    LONGEST_REPLY = 65536
};

/* A stage's state is several maps from bytes to bytes. The numbers are stored: never change one. */
enum space {
    SPACE_ENGINE = 0,   /* the engine's own; not for its callers */
    SPACE_STAGE = 1,    /* the stage loop's own: counts, the last run */
    SPACE_KEYS = 2,     /* what an operator knows of each record key */
    SPACE_OPERATOR = 3, /* an operator's other notes */
    SPACE_DEAD = 4,     /* what became of dead letters */
};

/* The entry of SPACE_STAGE that every host can see, for every shard: text with no NUL, within what
 * Kafka takes beside a group's offset. */
#define SUMMARY_KEY SLICE_LITERAL("counts")
enum {
    LONGEST_SUMMARY = 4096
};

/* Is given entries in the order of their keys' bytes, and returns false to end the scan. */
typedef bool state_visitor(void *context, struct slice key, struct slice value);

#endif
