#include "topics/transfer.h"

#include "base/pack.h"
#include "topics/embedded/reader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

/* Stands for a set of records, in whatever order they are met. */
struct tally {
    int64_t count;
    uint64_t sum;
};

static void tally_add(struct tally *t, int64_t origin, const struct record *r)
{
    uint64_t hash = (uint64_t)origin << 2 | (r->key.data ? 2U : 0U) | (r->value.data ? 1U : 0U);
    hash = XXH3_64bits_withSeed(&r->time, sizeof r->time, hash);
    hash = XXH3_64bits_withSeed(r->key.data, r->key.size, hash);
    if (r->label.data)
        hash = XXH3_64bits_withSeed(r->label.data, r->label.size, hash);
    t->sum += XXH3_64bits_withSeed(r->value.data, r->value.size, hash);
    t->count++;
}

static bool tally_equal(struct tally a, struct tally b)
{
    return a.count == b.count && a.sum == b.sum;
}

static void forget_results(struct crossing *c)
{
    for (int i = 0; i < c->partitions; i++)
        buf_free(&c->after[i].holes);
    free(c->after);
    c->after = NULL;
    c->partitions = 0;
    c->passed = 0;
}

void crossing_free(struct crossing *c)
{
    forget_results(c);
    buf_free(&c->before.holes);
}

static void crossing_begin(struct crossing *c, int partitions)
{
    forget_results(c);
    if (c->before.position < 0 && c->ahead_offset == 0)
        return;
    c->partitions = partitions;
    c->after = mem_zeroed((size_t)partitions, sizeof *c->after);
    for (int i = 0; i < partitions; i++)
        c->after[i].position = -1;
}

static int64_t hole_at(const struct buf *holes, size_t index)
{
    struct unpacker u = {.rest = slice_from(buf_slice(holes), index * sizeof(uint64_t))};
    return (int64_t)unpack_u64(&u);
}

static bool is_hole(const struct buf *holes, int64_t offset)
{
    size_t low = 0;
    size_t high = holes->size / sizeof(uint64_t);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        int64_t hole = hole_at(holes, middle);
        if (hole == offset)
            return true;
        if (hole < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

static void crossing_note(struct crossing *c, const struct record *r)
{
    const struct standing *before = &c->before;
    struct standing *after = &c->after[r->partition];
    bool among_holes = r->origin < before->settled;
    bool left =
        r->origin >= before->position && (!among_holes || is_hole(&before->holes, r->origin));
    if (left && r->origin < c->ahead_offset && r->time <= c->ahead_time) {
        left = false;
        c->passed++;
    }
    if (!left)
        after->settled = r->offset + 1;
    if (left && after->position < 0)
        after->position = r->offset;
    if (left && among_holes)
        pack_u64(&after->holes, (uint64_t)r->offset);
}

static void crossing_end(struct crossing *c, const int64_t *ends)
{
    for (int i = 0; i < c->partitions; i++) {
        struct standing *s = &c->after[i];
        if (s->position < 0)
            s->position = ends[i];
        while (s->holes.size > 0 &&
               hole_at(&s->holes, s->holes.size / sizeof(uint64_t) - 1) >= s->settled)
            s->holes.size -= sizeof(uint64_t);
    }
}

/* One reading of what Kafka holds. */
struct review {
    const struct transfer *transfer;
    int partitions;
    int64_t *next_origins; /* of each partition: the least that its next record may have */
    struct tally tally;
    bool foreign;
};

static bool review_record(void *context, const struct record *record)
{
    struct review *r = context;
    r->foreign = !record->moved || record->origin < r->next_origins[record->partition];
    if (r->foreign)
        return false;
    r->next_origins[record->partition] = record->origin + 1;
    tally_add(&r->tally, record->origin, record);
    for (size_t i = 0; i < r->transfer->reader_count; i++)
        if (r->transfer->readers[i]->after)
            crossing_note(r->transfer->readers[i], record);
    return true;
}

static bool report_mismatch(const struct transfer *t, struct error *err)
{
    return error_set(err,
                     "the topic %s holds records that this migration did not write, or has lost "
                     "some that it did; delete the topic if nobody needs it, and migrate again",
                     t->plan->outputs[t->output].name);
}

static bool review(const struct transfer *t, struct tally *found, struct error *err)
{
    struct review r = {.transfer = t, .partitions = landing_partitions(t->to, t->output, err)};
    if (r.partitions < 0)
        return false;
    r.next_origins = mem_zeroed((size_t)r.partitions, sizeof *r.next_origins);
    int64_t *ends = mem_zeroed((size_t)r.partitions, sizeof *ends);
    for (size_t i = 0; i < t->reader_count; i++)
        crossing_begin(t->readers[i], r.partitions);
    bool ok = landing_read(t->to, t->output, ends, r.partitions, review_record, &r, err) &&
              (!r.foreign || report_mismatch(t, err));
    for (size_t i = 0; i < t->reader_count; i++)
        crossing_end(t->readers[i], ends);
    *found = r.tally;
    free(ends);
    free(r.next_origins);
    return ok;
}

/* Tallies records until there are `until` or no more, and with `write` sends them too. */
static bool read_on(const struct transfer *t, struct topic_reader *reader, int64_t until,
                    bool write, struct tally *tally, struct error *err)
{
    while (tally->count < until) {
        struct record record = {0};
        int result = reader_next(reader, &record, err);
        if (result <= 0)
            return result == 0;
        if (t->rewrite)
            record.value = t->rewrite(t->context, &record);
        tally_add(tally, record.offset, &record);
        if (write && !landing_emit(t->to, t->output, &record, err))
            return false;
    }
    return true;
}

static bool rewind_reader(const struct transfer *t, struct topic_reader *reader, struct error *err)
{
    int64_t first = 0;
    if (!reader_refresh(reader, err) || !reader_first(reader, &first, err))
        return false;
    /* A position that the embedded engine would refuse must not turn into one that looks sound. */
    for (size_t i = 0; i < t->reader_count; i++) {
        int64_t position = t->readers[i]->before.position;
        if (position >= 0 && !reader_seek(reader, position, err))
            return false;
    }
    return reader_seek(reader, first, err);
}

int64_t transfer_run(const struct transfer *t, struct error *err)
{
    struct topic_reader *reader = reader_new(t->from, &t->plan->outputs[t->output]);
    struct tally kept = {0};
    struct tally landed = {0};
    bool ok = rewind_reader(t, reader, err) && review(t, &landed, err) &&
              read_on(t, reader, landed.count, false, &kept, err) &&
              (tally_equal(kept, landed) || report_mismatch(t, err)) &&
              read_on(t, reader, INT64_MAX, true, &kept, err);
    if (ok && kept.count > landed.count)
        ok = landing_settle(t->to, err) && review(t, &landed, err) &&
             (tally_equal(kept, landed) || report_mismatch(t, err));
    reader_free(reader);
    return ok ? kept.count : -1;
}
