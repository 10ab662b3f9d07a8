/* The records of a stage's changelog, and the marks that tie the local copy to it; docs/formats.md
 * gives their layout.
 *
 * Every record is one state change. Input positions are state too, in SPACE_ENGINE, and so is the
 * checkpoint that ends each commit's records in a shard. */
#ifndef ETL_TOPICS_KAFKA_CHANGELOG_H
#define ETL_TOPICS_KAFKA_CHANGELOG_H

#include "topics/store.h"

/* Replaces the content of `out` with the record's key. The record's value is the change's. */
void changelog_pack_key(struct buf *out, const struct state_change *change);
/* The change borrows from the record. */
MUST_CHECK bool changelog_unpack(const struct record *record, struct state_change *change,
                                 struct error *err);

/* The result borrows from `scratch`. */
struct state_change changelog_position(struct buf *scratch, int shard, const char *topic,
                                       int partition, int64_t offset);
/* Looks in the local copy, in one shard or STORE_EVERY_SHARD. `*offset` is -1 if there is none. */
MUST_CHECK bool changelog_find_position(struct store *store, int shard, const char *topic,
                                        int partition, int64_t *offset, struct error *err);

struct checkpoint {
    /* Chosen at random by a shard's first owner, and never 0. It tells a changelog from an earlier
     * one of the same name, which librdkafka has no other way to do before 2.3. */
    uint64_t lineage;
    int shards;
};

/* The result borrows from `scratch`. */
struct state_change changelog_checkpoint(struct buf *scratch, int shard, struct checkpoint point);
/* Whether the change is a checkpoint; if so, fills in `point`. */
bool changelog_is_checkpoint(const struct state_change *change, struct checkpoint *point);

/* The entry that keeps every host from running a shard while a migration fills it. */
struct state_change changelog_reservation(int shard, bool reserved);
/* Fails if the local copy has that entry. */
MUST_CHECK bool changelog_check_unreserved(struct store *store, int shard, struct error *err);

/* How far the local copy of a shard goes. All zero if there is no copy. */
struct copy_mark {
    uint64_t lineage;
    int64_t offset; /* of the last checkpoint that it holds */
    int64_t time;   /* when that was known to be the last in the changelog */
};

MUST_CHECK bool changelog_load_mark(struct store *store, int shard, struct copy_mark *mark,
                                    struct error *err);
MUST_CHECK bool changelog_save_mark(struct store *store, int shard, struct copy_mark mark,
                                    struct error *err);

#endif
