/* A stage's SQLite database: its state, its input positions, and its engine's own marks. It is
 * the truth on the embedded engine, and a local copy of the changelog on Kafka.
 *
 * One process writes it, under the stage's lock, and any may read it. One thread at a time may
 * use a handle. */
#ifndef ETL_TOPICS_STORE_H
#define ETL_TOPICS_STORE_H

#include "base/error.h"
#include "topics/changes.h"

/* Names in a stage's folder. */
#define STORE_FILE "stage.db"
#define STORE_RESET_MARK "resetting"

struct store;

enum store_mode {
    STORE_READ,    /* a database that does not exist gives NULL with the code ENOENT */
    STORE_DURABLE, /* a commit survives power loss */
    STORE_COPY,    /* power loss may undo the latest commits, whole */
    STORE_RESET,   /* as STORE_DURABLE; the other two that write refuse during a reset */
};

/* The folder of all that is kept for a stage. The caller frees it. */
char *store_folder(const struct storage *storage, const char *stage);
/* The file that exists while a stage is partly reset; or with NULL, the whole topology. */
char *store_reset_mark(const struct storage *storage, const char *stage);

struct store *store_open(const struct storage *storage, const char *stage, enum store_mode mode,
                         struct error *err);
/* An empty one, in a temporary file that goes when it is closed. */
struct store *store_open_scratch(struct error *err);
/* Whether a stage has been started on it. */
MUST_CHECK bool store_was_used(struct store *s, bool *used, struct error *err);
void store_close(struct store *s);
/* Outside a write: ends any snapshot, and frees all that is kept in memory only for speed. */
void store_shrink(struct store *s);

/* Writes go between these two. After a failure, close the store. */
MUST_CHECK bool store_begin(struct store *s, struct error *err);
MUST_CHECK bool store_commit(struct store *s, struct error *err);

/* Writes the state changes and positions. */
MUST_CHECK bool store_apply(struct store *s, const struct stage_plan *plan,
                            const struct changes *changes, struct error *err);
/* Deletes a shard's state and positions. */
MUST_CHECK bool store_forget_shard(struct store *s, int shard, struct error *err);
/* Outside a transaction: deletes all state and positions, and gives their space back. It then
 * counts as never used. */
MUST_CHECK bool store_clear(struct store *s, struct error *err);

/* Fills in `entry->value`, which is good until the store is next used. Successive calls read one
 * snapshot, which is faster, until store_refresh(). A snapshot that is kept holds up the writer. */
MUST_CHECK bool store_get(struct store *s, struct state_change *entry, struct error *err);
void store_refresh(struct store *s);
/* Begins a snapshot for reads of every kind. */
MUST_CHECK bool store_freeze(struct store *s, struct error *err);
MUST_CHECK bool store_put(struct store *s, const struct state_change *entry, struct error *err);

/* A visitor must not use the store that it is given entries of. */
#define STORE_EVERY_SHARD (-1)
MUST_CHECK bool store_scan(struct store *s, int shard, enum space space, struct slice first,
                           state_visitor *visit, void *context, struct error *err);

/* The entries of one space: all of them, or if `key` is not absent, only that. */
struct selection {
    enum space space;
    struct slice key;
};

MUST_CHECK bool store_select(struct store *s, int shard, struct selection wanted,
                             state_visitor *visit, void *context, struct error *err);

/* A position belongs to the `stage` and `output` of its input. `*offset` is -1 if it has none. */
MUST_CHECK bool store_get_position(struct store *s, const struct topic *input, int partition,
                                   int64_t *offset, struct error *err);
MUST_CHECK bool store_put_position(struct store *s, int shard, const struct topic *input,
                                   int partition, int64_t offset, struct error *err);

/* Marks are the engine's own notes, by name. `value` is left empty if there is none. */
MUST_CHECK bool store_get_mark(struct store *s, const char *name, struct buf *value,
                               struct error *err);
MUST_CHECK bool store_put_mark(struct store *s, const char *name, struct slice value,
                               struct error *err);

#endif
