#include "adapters/lanes.h"

#include "base/pack.h"

void lanes_name(struct buf *name, const struct topic *input, int partition)
{
    name->size = 0;
    buf_format(name, LANES_PREFIX "%s/%s/%d", input->stage, input->output, partition);
}

void lanes_reopen(struct buf *entry, struct slice stored, int64_t offset)
{
    struct unpacker u = {.rest = stored};
    uint64_t settled = unpack_u64(&u);
    settled = MIN(settled, (uint64_t)offset);
    entry->size = 0;
    pack_u64(entry, settled);
    for (uint64_t hole = 0; u.rest.size > 0 && (hole = unpack_u64(&u)) < settled;)
        pack_u64(entry, hole);
}

static bool open_lane(struct lane *lane, struct engine *e, const struct stage_plan *plan,
                      const struct record *record, struct error *err)
{
    *lane = (struct lane){
        .shard = record->shard, .input = record->input, .partition = record->partition};
    lanes_name(&lane->name, &plan->inputs[record->input], record->partition);
    struct unpacker u = {0};
    if (!engine_get(e, lane->shard, SPACE_STAGE, buf_slice(&lane->name), &u.rest, err))
        return false;
    lane->has_entry = u.rest.data != NULL;
    lane->settled = lane->skip_until = (int64_t)unpack_u64(&u);
    buf_add(&lane->holes, u.rest);
    return true;
}

static struct unpacker holes_ahead(const struct lane *lane)
{
    return (struct unpacker){.rest = slice_from(buf_slice(&lane->holes), lane->holes_passed)};
}

static bool needs_work(struct lane *lane, int64_t offset)
{
    if (offset >= lane->skip_until)
        return true;
    int64_t hole = -1;
    for (struct unpacker u = holes_ahead(lane); hole < offset && u.rest.size > 0;) {
        hole = (int64_t)unpack_u64(&u);
        if (hole <= offset)
            lane->holes_passed += sizeof(uint64_t);
    }
    return hole == offset;
}

bool lanes_admit(struct lanes *l, struct engine *e, const struct stage_plan *plan,
                 const struct record *record, struct lane **lane, struct error *err)
{
    if (!l->recent || l->recent->input != record->input ||
        l->recent->partition != record->partition) {
        int place[] = {record->input, record->partition};
        l->recent =
            map_add(&l->by_place, (struct slice){(char *)place, sizeof place}, sizeof(struct lane));
        if (l->recent->name.size == 0 && !open_lane(l->recent, e, plan, record, err))
            return false;
    }
    l->recent->read = record->offset + 1;
    *lane = needs_work(l->recent, record->offset) && !record->filler ? l->recent : NULL;
    l->moved |= !*lane;
    return true;
}

void lanes_settle(struct lanes *l, const struct slot *s)
{
    if (s->lane) {
        s->lane->settled = MAX(s->lane->settled, s->ticket.record.offset + 1);
        l->moved = true;
    }
}

static void store(struct lane *lane, struct engine *e)
{
    struct unpacker open = {.rest = slice_from(buf_slice(&lane->open), sizeof(uint64_t))};
    int64_t position = open.rest.size > 0 ? (int64_t)unpack_u64(&open) : lane->read;
    if (position != lane->stored)
        engine_advance(e, lane->shard, lane->input, lane->partition, position);
    lane->stored = position;
    bool has_holes = position < lane->settled;
    buf_add(&lane->open, holes_ahead(lane).rest);
    if (has_holes || lane->has_entry)
        engine_put(e, lane->shard, SPACE_STAGE, buf_slice(&lane->name),
                   has_holes ? buf_slice(&lane->open) : SLICE_NONE);
    lane->has_entry = has_holes;
}

void lanes_store(struct lanes *l, struct engine *e, const struct window *w)
{
    if (!l->moved)
        return;
    l->moved = false;
    struct slice place;
    struct lane *lane = NULL;
    for (size_t cursor = 0; (lane = map_next(&l->by_place, &cursor, &place));) {
        lane->open.size = 0;
        pack_u64(&lane->open, (uint64_t)lane->settled);
    }
    for (const struct slot *s = w->head; s; s = s->next) {
        int64_t offset = s->ticket.record.offset;
        if (s->lane && (s->lane->open.size == sizeof(uint64_t) || offset < s->lane->settled))
            pack_u64(&s->lane->open, (uint64_t)offset);
    }
    for (size_t cursor = 0; (lane = map_next(&l->by_place, &cursor, &place));)
        store(lane, e);
}

void lanes_free(struct lanes *l)
{
    struct slice place;
    struct lane *lane = NULL;
    for (size_t cursor = 0; (lane = map_next(&l->by_place, &cursor, &place));) {
        buf_free(&lane->name);
        buf_free(&lane->holes);
        buf_free(&lane->open);
    }
    map_free(&l->by_place);
    *l = (struct lanes){0};
}
