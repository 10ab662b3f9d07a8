/* Where a stage is in each partition of each input.
 *
 * The position is that of the oldest record that has not settled. Without `ordered`, later ones
 * may have; then the offsets that have not are stored too, and a restart passes over the others. */
#ifndef ETL_ADAPTERS_LANES_H
#define ETL_ADAPTERS_LANES_H

#include "adapters/window.h"
#include "topics/engine.h"

struct lane {
    int shard, input, partition;
    int64_t read;    /* the offset after the last that was read */
    int64_t settled; /* the offset after the highest that has settled */
    int64_t stored;  /* the position as the engine has it */
    struct buf name; /* of its entry in the state */
    /* As last stored: below `skip_until`, only the offsets in `holes` are left to do. */
    int64_t skip_until;
    struct buf holes;
    size_t holes_passed; /* bytes */
    bool has_entry;
    struct buf open; /* offsets in the window, while storing */
};

/* Zeroed, it is ready. */
struct lanes {
    struct map by_place;
    struct lane *recent;
    bool moved;
};

#define LANES_PREFIX "holes/"

/* Replaces `name` with the key, in SPACE_STAGE, of a lane's open offsets. */
void lanes_name(struct buf *name, const struct topic *input, int partition);
/* Replaces `entry` with a stored one in which nothing from `offset` on has settled. */
void lanes_reopen(struct buf *entry, struct slice stored, int64_t offset);

/* Notes a record that was read. `*lane` is NULL if it needs no work. */
MUST_CHECK bool lanes_admit(struct lanes *l, struct engine *e, const struct stage_plan *plan,
                            const struct record *record, struct lane **lane, struct error *err);
void lanes_settle(struct lanes *l, const struct slot *s);
/* Hands the positions to the engine. */
void lanes_store(struct lanes *l, struct engine *e, const struct window *w);
void lanes_free(struct lanes *l);

#endif
