#include "topics/changes.h"

#include "base/pack.h"
#include "base/units.h"

#include <stdlib.h>

/* What a change of state costs beyond its key and value, roughly. */
enum {
    ENTRY_OVERHEAD = 96
};

/* The map's value. Its key is the shard, the space and the state key. */
struct stored_value {
    struct buf bytes;
    bool deleted;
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
    struct slice key;
    struct stored_value *value = NULL;
    for (size_t cursor = 0; (value = map_next(&c->state, &cursor, &key));)
        buf_free(&value->bytes);
    map_free(&c->state);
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
    buf_free(&c->scratch);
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

static struct slice map_key(const struct state_change *change, struct buf *scratch)
{
    scratch->size = 0;
    pack_u32(scratch, (uint32_t)change->shard);
    pack_u32(scratch, change->space);
    buf_add(scratch, change->key);
    return buf_slice(scratch);
}

static struct slice value_of(const struct stored_value *value)
{
    return value->deleted ? SLICE_NONE : buf_slice(&value->bytes);
}

void changes_put(struct changes *c, struct state_change change)
{
    struct stored_value *value = map_add(&c->state, map_key(&change, &c->scratch), sizeof *value);
    value->deleted = !change.value.data;
    value->bytes.size = 0;
    buf_add(&value->bytes, change.value);
    c->size += change.key.size + change.value.size + ENTRY_OVERHEAD;
}

bool changes_find(const struct changes *c, struct state_change *change, struct buf *scratch)
{
    const struct stored_value *value = map_find(&c->state, map_key(change, scratch));
    if (value)
        change->value = value_of(value);
    return value != NULL;
}

int changes_compare(const void *left, const void *right)
{
    const struct state_change *a = left;
    const struct state_change *b = right;
    if (a->shard != b->shard)
        return a->shard - b->shard;
    if (a->space != b->space)
        return (int)a->space - (int)b->space;
    return slice_compare(a->key, b->key);
}

struct state_change *changes_sorted(const struct changes *c, size_t *count)
{
    struct state_change *list = mem_zeroed(c->state.count, sizeof *list);
    struct slice key;
    const struct stored_value *value = NULL;
    *count = 0;
    for (size_t cursor = 0; (value = map_next(&c->state, &cursor, &key));) {
        struct unpacker u = {.rest = key};
        struct state_change *change = &list[(*count)++];
        change->shard = (int)unpack_u32(&u);
        change->space = (enum space)unpack_u32(&u);
        change->key = u.rest;
        change->value = value_of(value);
    }
    qsort(list, *count, sizeof *list, changes_compare);
    return list;
}
