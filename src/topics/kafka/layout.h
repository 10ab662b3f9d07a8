/* A stage's topics as they really are on the cluster, and how its work is divided into shards.
 * Shard s has partition s of the changelog, and reads each input partition p with p % shards == s.
 * An open layout does not change, so any thread may read it. */
#ifndef ETL_TOPICS_KAFKA_LAYOUT_H
#define ETL_TOPICS_KAFKA_LAYOUT_H

#include "base/units.h"
#include "topics/kafka/cluster.h"

enum {
    /* More than Kafka adds to the key and value of a record that has a batch to itself. */
    LAYOUT_FRAMING = 256,
    /* Brokers drop a request over 100 MiB, and librdkafka a response over 100 MB. */
    LAYOUT_LARGEST_RECORD = MIB(90),
};

struct layout {
    const struct stage_plan *plan;
    char *changelog;
    char *control; /* which may not exist */
    int shards;
    int *partitions;        /* of each input */
    size_t *record_limits;  /* of each output */
    size_t state_limit;     /* the largest key and value, together, that the changelog takes */
    int64_t batch_limit;    /* the largest batch that the outputs and the changelog all take */
    int64_t tombstone_life; /* how long the changelog is sure to remember a deletion */
};

/* The stage's consumer group. The caller frees it. */
char *layout_group(const struct stage_plan *plan);
/* The name of its changelog. The caller frees it. */
char *layout_changelog(const struct stage_plan *plan);
/* The name of its control topic. The caller frees it. */
char *layout_control(const struct stage_plan *plan);

/* Creates the control topic if it is missing, which layout_open() does not. */
MUST_CHECK bool layout_provide_control(const struct stage_plan *plan, struct client *c,
                                       struct error *err);

/* Creates the topics that are missing, foreign ones apart. Call layout_close() even if it fails. */
MUST_CHECK bool layout_open(struct layout *l, const struct stage_plan *plan, struct client *c,
                            struct error *err);
void layout_close(struct layout *l);
/* Whether the stage reads a topic that other clients write. That is then its only input. */
bool layout_is_foreign(const struct layout *l);

/* Fails if the cluster is out of reach, or the partitions are no longer those of the layout. */
MUST_CHECK bool layout_verify(const struct layout *l, struct client *c, struct error *err);
/* Fails unless the stage's state was `stored` in as many shards as it needs now. */
MUST_CHECK bool layout_check_shards(const struct layout *l, int stored, struct error *err);

#endif
