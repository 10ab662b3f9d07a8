#include "operators/lookup/updates.h"

#include "base/clock.h"
#include "base/pack.h"
#include "base/random.h"
#include "base/spec.h"
#include "base/units.h"
#include "operators/epoch.h"
#include "operators/postgres/ledger.h"

#include <inttypes.h>
#include <stdlib.h>

#define NOTE_KEY SLICE_LITERAL("j")

enum {
    FORMAT = 1,
    BLOCK_SIZE = KIB(128),
    /* A backlog with more is due, so that one commit can delete them. */
    MOST_BLOCKS = 256,
};

struct update {
    int64_t serial;
    bool is_superseded;
    struct lane_mark *lane; /* once it is listed */
    const char *from;
    struct slice key, record;
};

struct latest {
    uint64_t shape;
    size_t flag_at;
};

static bool next_update(struct unpacker *u, struct update *update)
{
    update->serial = (int64_t)unpack_u64(u);
    struct slice flag = unpack_bytes(u, 1);
    update->is_superseded = flag.data && flag.data[0];
    update->from = unpack_slice(u).data;
    update->key = unpack_slice(u);
    update->record = unpack_slice(u);
    return !u->overrun;
}

static void backlog_free(struct backlog *b)
{
    buf_free(&b->log);
    buf_free(&b->blocks);
    map_free(&b->latest);
    *b = (struct backlog){.fragment = b->fragment};
}

static void put_block(struct updates *j, size_t fragment, int64_t serial, struct slice block)
{
    struct buf key = {0};
    buf_add(&key, NOTE_KEY);
    pack_ordered(&key, (int64_t)fragment);
    pack_ordered(&key, serial);
    host_put(j->host, NULL, SPACE_OPERATOR, buf_slice(&key), block);
    buf_free(&key);
}

static struct backlog *add_to_shipment(struct updates *j)
{
    j->shipment = mem_resize(j->shipment, j->shipment_count + 1, sizeof *j->shipment);
    return &j->shipment[j->shipment_count++];
}

struct recovery {
    struct updates *journal;
    bool is_newer;
};

static bool recover_entry(void *context, struct slice key, struct slice value)
{
    struct recovery *r = context;
    struct updates *j = r->journal;
    if (!slice_starts_with(key, NOTE_KEY) || (r->is_newer = !value.size || value.data[0] != FORMAT))
        return false;
    struct unpacker u = {.rest = slice_from(value, 1)};
    if (key.size == NOTE_KEY.size) {
        j->id = unpack_u64(&u);
        j->serial = (int64_t)unpack_u64(&u);
        return true;
    }
    struct unpacker place = {.rest = slice_from(key, NOTE_KEY.size)};
    size_t fragment = (size_t)unpack_ordered(&place);
    if (j->shipment_count == 0 || j->shipment[j->shipment_count - 1].fragment != fragment)
        *add_to_shipment(j) = (struct backlog){.fragment = fragment};
    struct backlog *b = &j->shipment[j->shipment_count - 1];
    pack_u64(&b->blocks, (uint64_t)unpack_ordered(&place));
    buf_add(&b->log, u.rest);
    for (struct update update; next_update(&u, &update);)
        b->rows += !update.is_superseded;
    return true;
}

static json_t *loader_options(const json_t *own)
{
    json_t *key = json_array();
    const char *column = NULL;
    json_t *path = NULL;
    json_object_foreach(json_object_get(own, "match"), column, path)
        json_array_append_new(key, json_string(column));
    return json_pack("{ss so sb ss*}", "table", spec_string(own, "table"), "upsert", key,
                     "in_place", true, "mark", spec_string(own, "update_when"));
}

bool updates_open(struct updates *j, struct host *h, const json_t *options)
{
    *j = (struct updates){
        .host = h,
        .id = random_u64(),
        .fragment_count = (size_t)spec_int(options, "fragments"),
        .options = loader_options(options),
        .owner = mem_format("%s/%s", host_plan(h)->storage->topology, host_name(h)),
        .encoder.stage = host_name(h),
    };
    j->open = mem_zeroed(j->fragment_count, sizeof *j->open);
    for (size_t i = 0; i < j->fragment_count; i++)
        j->open[i].fragment = i;
    struct recovery r = {.journal = j};
    if (!host_scan(h, NULL, SPACE_OPERATOR, NOTE_KEY, recover_entry, &r))
        return false;
    j->is_recovered = j->shipment_count > 0;
    j->shipping = j->is_recovered ? SHIPPING_READY : SHIPPING_NONE;
    struct error err;
    error_set(&err, "its updates were stored by a newer etlctl; run that one");
    if (r.is_newer)
        host_abort(h, &err);
    return !r.is_newer;
}

static void drop_shipment(struct updates *j)
{
    for (size_t i = 0; i < j->shipment_count; i++)
        backlog_free(&j->shipment[i]);
    j->shipment_count = 0;
    j->shipping = SHIPPING_NONE;
    j->is_recovered = false;
    batch_free(&j->batch);
    j->batch = (struct batch){0};
    free(j->listed);
    j->listed = NULL;
}

void updates_free(struct updates *j)
{
    drop_shipment(j);
    for (size_t i = 0; i < j->fragment_count; i++)
        backlog_free(&j->open[i]);
    free(j->open);
    free(j->shipment);
    free(j->owner);
    json_decref(j->options);
    table_free(j->table);
    encoder_free(&j->encoder);
}

static void save_backlog(struct updates *j, struct backlog *b)
{
    if (b->saved == b->log.size)
        return;
    struct slice rest = slice_from(buf_slice(&b->log), b->saved);
    uint64_t serial = unpack_u64(&(struct unpacker){.rest = rest});
    struct buf block = {0};
    buf_add_byte(&block, FORMAT);
    buf_add(&block, rest);
    put_block(j, b->fragment, (int64_t)serial, buf_slice(&block));
    buf_free(&block);
    pack_u64(&b->blocks, serial);
    b->saved = b->log.size;
    b->is_due |= b->blocks.size / sizeof serial >= MOST_BLOCKS;
}

void updates_add(struct updates *j, size_t fragment, struct slice key, uint64_t shape,
                 const struct ticket *t)
{
    struct backlog *b = &j->open[fragment];
    if (b->log.size - b->saved + t->record.value.size > BLOCK_SIZE)
        save_backlog(j, b);
    size_t start = b->log.size;
    if (start == 0)
        b->since = clock_steady();
    struct latest *last = map_add(&b->latest, key, sizeof *last);
    if (shape != 0 && last->shape == shape)
        b->log.data[last->flag_at] = true;
    else
        b->rows++;
    pack_u64(&b->log, (uint64_t)j->serial++);
    *last = (struct latest){shape, b->log.size};
    buf_add_byte(&b->log, false);
    pack_slice(&b->log, t->from ? (struct slice){t->from, strlen(t->from) + 1} : SLICE_NONE);
    pack_slice(&b->log, t->record.key);
    pack_slice(&b->log, t->record.value);
    j->bytes += b->log.size - start;
    j->has_changed = true;
}

void updates_save(struct updates *j)
{
    if (j->shipping == SHIPPING_SEALED)
        j->shipping = SHIPPING_COMMITTING;
    if (!j->has_changed)
        return;
    j->has_changed = false;
    for (size_t i = 0; i < j->fragment_count; i++)
        save_backlog(j, &j->open[i]);
    struct buf note = {0};
    buf_add_byte(&note, FORMAT);
    pack_u64(&note, j->id);
    pack_u64(&note, (uint64_t)j->serial);
    host_put(j->host, NULL, SPACE_OPERATOR, NOTE_KEY, buf_slice(&note));
    buf_free(&note);
}

size_t updates_unflushed(const struct updates *j, size_t fragment)
{
    size_t rows = j->open[fragment].rows;
    for (size_t i = 0; i < j->shipment_count; i++)
        rows += j->shipment[i].fragment == fragment ? j->shipment[i].rows : 0;
    return rows;
}

static int64_t earlier(int64_t serial, const struct backlog *b)
{
    int64_t first = (int64_t)unpack_u64(&(struct unpacker){.rest = buf_slice(&b->log)});
    return b->log.size > 0 ? MIN(serial, first) : serial;
}

int64_t updates_flushed(const struct updates *j)
{
    int64_t serial = j->serial;
    for (size_t i = 0; i < j->fragment_count; i++)
        serial = earlier(serial, &j->open[i]);
    for (size_t i = 0; i < j->shipment_count; i++)
        serial = earlier(serial, &j->shipment[i]);
    return serial;
}

static void spread_due(struct updates *j)
{
    bool any = false;
    for (size_t i = 0; i < j->fragment_count; i++)
        any |= j->open[i].is_due && j->open[i].log.size > 0;
    for (size_t i = 0; any && i < j->fragment_count; i++)
        j->open[i].is_due = j->open[i].log.size > 0;
    j->is_tied = !any;
}

/* The wait for a commit also keeps a batch from beginning before the last one's letters count. */
bool updates_advance(struct updates *j)
{
    bool is_free = j->shipping == SHIPPING_NONE;
    if (is_free && j->is_tied)
        spread_due(j);
    for (struct backlog *b = j->open; is_free && b < j->open + j->fragment_count; b++) {
        if (!b->is_due || b->log.size == 0)
            continue;
        save_backlog(j, b);
        map_free(&b->latest);
        j->bytes -= b->log.size;
        *add_to_shipment(j) = *b;
        *b = (struct backlog){.fragment = b->fragment};
        j->shipping = SHIPPING_SEALED;
    }
    if ((j->shipping == SHIPPING_SEALED && host_is_committed(j->host)) ||
        (j->shipping == SHIPPING_COMMITTING && !host_is_committing(j->host)))
        j->shipping = SHIPPING_READY;
    if (j->shipping == SHIPPING_SEALED)
        host_hurry(j->host);
    return j->shipping == SHIPPING_READY;
}

/* Gives the end of the list. */
static struct update *list_backlog(struct updates *j, const struct backlog *b, struct update *end)
{
    char *name = mem_format("%016" PRIx64 "/fragment/%zu", j->id, b->fragment);
    struct update update = {.lane = map_add(&j->batch.lanes, slice_of(name), sizeof *update.lane)};
    free(name);
    for (struct unpacker u = {.rest = buf_slice(&b->log)}; next_update(&u, &update);)
        if (!update.is_superseded)
            *end++ = update;
    return end;
}

static int compare_serials(const void *first, const void *second)
{
    const struct update *a = first;
    const struct update *b = second;
    return (a->serial > b->serial) - (a->serial < b->serial);
}

/* In the order in which they were taken, as one may free a unique value for another fragment's. */
static void encode_shipment(struct updates *j)
{
    size_t count = 0;
    for (size_t i = 0; i < j->shipment_count; i++)
        count += j->shipment[i].rows;
    struct update *end = j->listed = mem_resize(j->listed, count, sizeof *j->listed);
    for (size_t i = 0; i < j->shipment_count; i++)
        end = list_backlog(j, &j->shipment[i], end);
    qsort(j->listed, count, sizeof *j->listed, compare_serials);
    for (const struct update *update = j->listed; update < end; update++) {
        *batch_add(&j->batch) = (struct row){.offset = update->serial, .lane = update->lane};
        encode_row(&j->encoder, j->table, update->record, &j->batch);
    }
}

void updates_write(struct pg *pg, void *context)
{
    struct updates *j = context;
    int64_t began = clock_steady_us();
    do {
        batch_clear(&j->batch);
        if (j->table)
            encode_shipment(j);
        j->load = (struct load){j->options, j->owner, j->table, .batch = &j->batch};
        load_batch(pg, &j->load);
        table_free(j->load.outcome == LOAD_NEW_TABLE ? j->table : j->load.found);
        if (j->load.outcome == LOAD_NEW_TABLE)
            j->table = j->load.found;
    } while (j->load.outcome == LOAD_NEW_TABLE);
    j->writing_us = clock_steady_us() - began;
}

bool updates_end_write(struct updates *j, struct error *err)
{
    if (j->load.outcome != LOAD_DONE) {
        *err = j->load.error;
        return false;
    }
    for (size_t i = 0; i < j->batch.count; i++) {
        const struct update *update = &j->listed[i];
        const char *refusal = j->batch.rows[i].refusal;
        if (refusal)
            host_condemn(j->host, NULL,
                         &(struct condemned){refusal, update->key, update->record, update->from,
                                             .may_retry = true});
    }
    for (const struct backlog *b = j->shipment; b < j->shipment + j->shipment_count; b++)
        for (struct unpacker u = {.rest = buf_slice(&b->blocks)}; u.rest.size > 0;)
            put_block(j, b->fragment, (int64_t)unpack_u64(&u), SLICE_NONE);
    drop_shipment(j);
    return true;
}
