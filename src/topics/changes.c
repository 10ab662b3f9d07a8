#include "topics/changes.h"

#include "base/pack.h"
#include "base/units.h"

#include <stdlib.h>

/* What a change of state costs beyond its key and value, roughly. */
enum {
    ENTRY_OVERHEAD = 96
};

void changes_init(struct changes *c, size_t output_count)
{
    *c = (struct changes){
        .outputs = mem_zeroed(output_count, sizeof *c->outputs),
        .output_count = output_count,
    };
}

void changes_clear(struct changes *c)
{
    for (size_t i = 0; i < c->output_count; i++) {
        /* Keep the memory while commits are large, and let it go when they are not. */
        struct buf *records = &c->outputs[i].records;
        buf_reset(records, MIN(records->size * 4 + KIB(16), (size_t)MIB(32)));
        c->outputs[i].count = 0;
        c->outputs[i].has_labels = false;
    }
    edits_free(&c->state);
    buf_free(&c->replies);
    c->position_count = 0;
    c->size = 0;
}

void changes_free(struct changes *c)
{
    changes_clear(c);
    for (size_t i = 0; i < c->output_count; i++)
        buf_free(&c->outputs[i].records);
    free(c->outputs);
    free(c->positions);
    *c = (struct changes){0};
}

void changes_emit(struct changes *c, int output, struct slice key, struct slice value)
{
    struct output_changes *out = &c->outputs[output];
    pack_slice(&out->records, key);
    pack_slice(&out->records, value);
    out->count++;
    c->size += key.size + value.size + 2 * sizeof(uint32_t);
}

void changes_label(struct changes *c, int output, struct slice label)
{
    struct output_changes *out = &c->outputs[output];
    pack_u32(&out->records, CHANGES_LABEL_MARK);
    pack_slice(&out->records, label);
    out->has_labels = true;
    c->size += label.size + 2 * sizeof(uint32_t);
}

void changes_advance(struct changes *c, struct position position)
{
    for (size_t i = 0; i < c->position_count; i++) {
        struct position *known = &c->positions[i];
        if (known->input == position.input && known->partition == position.partition) {
            *known = position;
            return;
        }
    }
    c->positions = mem_resize(c->positions, c->position_count + 1, sizeof position);
    c->positions[c->position_count++] = position;
    c->size += sizeof position;
}

void changes_reply(struct changes *c, struct slice reply)
{
    pack_slice(&c->replies, reply);
    c->size += reply.size;
}

void changes_put(struct changes *c, struct state_change change)
{
    edits_put(&c->state, &change);
    c->size += change.key.size + change.value.size + ENTRY_OVERHEAD;
}

struct state_change *changes_sorted(const struct changes *c, size_t *count)
{
    return edits_sorted(&c->state, NULL, count);
}
