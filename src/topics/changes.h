/* The content of one commit, in memory. A zeroed one is not ready: use changes_init(). */
#ifndef ETL_TOPICS_CHANGES_H
#define ETL_TOPICS_CHANGES_H

#include "base/pack.h"
#include "topics/edits.h"

/* No key has this length. */
#define CHANGES_LABEL_MARK (PACK_ABSENT - 1)

/* For each record, its key and its value as pack_slice() writes them; before them, if it has a
 * label, CHANGES_LABEL_MARK and the label. The frames of a segment hold the same bytes. */
struct output_changes {
    struct buf records;
    size_t count;
    bool has_labels;
};

/* Sets the key, value and label of `record` to those of the next. */
static inline void changes_unpack_record(struct unpacker *records, struct record *record)
{
    struct unpacker ahead = *records;
    record->label = SLICE_NONE;
    if (unpack_u32(&ahead) == CHANGES_LABEL_MARK) {
        record->label = unpack_slice(&ahead);
        *records = ahead;
    }
    record->key = unpack_slice(records);
    record->value = unpack_slice(records);
}

struct position {
    int shard;
    int input;
    int partition;
    int64_t offset; /* the next to read */
};

struct changes {
    struct output_changes *outputs;
    size_t output_count;
    struct position *positions;
    size_t position_count;
    struct edits state;
    struct buf replies; /* to mail, each as pack_slice() writes it */
    size_t size;        /* about how many bytes there are in all; 0 if none */
};

void changes_init(struct changes *c, size_t output_count);
void changes_clear(struct changes *c);
void changes_free(struct changes *c);

void changes_emit(struct changes *c, int output, struct slice key, struct slice value);
void changes_label(struct changes *c, int output, struct slice label);
void changes_advance(struct changes *c, struct position position);
void changes_reply(struct changes *c, struct slice reply);
void changes_put(struct changes *c, struct state_change change);

/* The state changes, ordered by shard, space and key. The caller frees the array. */
struct state_change *changes_sorted(const struct changes *c, size_t *count);

#endif
