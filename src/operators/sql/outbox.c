#include "operators/sql/outbox.h"

#include "base/log.h"
#include "base/units.h"
#include "operators/sql/registry.h"
#include "protocol/label.h"

#include <stdlib.h>

#define NOTE_KEY SLICE_LITERAL("o")

enum {
    MOST_HELD = MIB(8)
};

/* A block is the format, its kind, the target's name and stream, and then rows or a letter. */
enum block_kind {
    BLOCK_ROWS,
    BLOCK_MAIN_ROWS,
    BLOCK_LETTER,
};

static void put_block(struct outbox *o, int64_t number, struct slice block)
{
    struct buf key = {0};
    buf_add(&key, NOTE_KEY);
    pack_ordered(&key, number);
    host_put(o->crew->host, NULL, SPACE_OPERATOR, buf_slice(&key), block);
    buf_free(&key);
}

static bool get_block(struct outbox *o, int64_t number, struct buf *block)
{
    struct slice stored = SLICE_NONE;
    block->size = 0;
    buf_add(block, NOTE_KEY);
    pack_ordered(block, number);
    bool ok = host_get(o->crew->host, NULL, SPACE_OPERATOR, buf_slice(block), &stored);
    block->size = 0;
    buf_add(block, stored);
    return ok;
}

static void put_note(struct outbox *o)
{
    struct buf note = {0};
    buf_add_byte(&note, SQL_FORMAT);
    pack_u64(&note, (uint64_t)o->stored);
    pack_u64(&note, (uint64_t)o->next);
    pack_u32(&note, o->is_sealed);
    host_put(o->crew->host, NULL, SPACE_OPERATOR, NOTE_KEY,
             o->stored > 0 ? buf_slice(&note) : SLICE_NONE);
    buf_free(&note);
}

bool outbox_open(struct outbox *o, struct crew *c)
{
    *o = (struct outbox){.crew = c};
    struct unpacker u = {0};
    struct error err;
    if (!host_get(c->host, NULL, SPACE_OPERATOR, NOTE_KEY, &u.rest))
        return false;
    if (u.rest.data && !chunk_check_format(&u, &err)) {
        host_abort(c->host, &err);
        return false;
    }
    o->stored = (int64_t)unpack_u64(&u);
    o->next = (int64_t)unpack_u64(&u);
    o->is_sealed = unpack_u32(&u);
    o->is_draining = o->stored > 0;
    return true;
}

void outbox_free(struct outbox *o)
{
    buf_free(&o->held);
}

/* Gives where the block's length is to go. */
static size_t begin_block(struct outbox *o, enum block_kind kind, const struct target *to)
{
    size_t start = o->held.size;
    pack_u32(&o->held, 0);
    buf_add_byte(&o->held, SQL_FORMAT);
    pack_u32(&o->held, kind);
    pack_slice(&o->held, (struct slice){to->name, strlen(to->name) + 1});
    pack_slice(&o->held,
               to->stream ? (struct slice){to->stream, strlen(to->stream) + 1} : SLICE_NONE);
    return start;
}

static void end_block(struct outbox *o, size_t start)
{
    uint32_t size = htole32((uint32_t)(o->held.size - start - sizeof size));
    memcpy(o->held.data + start, &size, sizeof size);
    if (o->stored == 0 && o->held.size < MOST_HELD)
        return;
    for (struct unpacker u = {.rest = buf_slice(&o->held)}; u.rest.size > 0;)
        put_block(o, o->stored++, unpack_slice(&u));
    put_note(o);
    buf_reset(&o->held, 2UL * CHUNK_SIZE);
}

void outbox_add_rows(struct outbox *o, const struct target *to, struct slice rows)
{
    size_t start = begin_block(o, to->is_main ? BLOCK_MAIN_ROWS : BLOCK_ROWS, to);
    buf_add(&o->held, rows);
    end_block(o, start);
}

void outbox_add_letter(struct outbox *o, const struct target *to, const struct condemned *c)
{
    size_t start = begin_block(o, BLOCK_LETTER, to);
    pack_slice(&o->held, (struct slice){c->reason, strlen(c->reason) + 1});
    pack_slice(&o->held, c->from ? (struct slice){c->from, strlen(c->from) + 1} : SLICE_NONE);
    pack_slice(&o->held, c->key);
    pack_slice(&o->held, c->value);
    end_block(o, start);
}

static void emit_letter(struct host *h, struct ticket *t, const char *name, struct unpacker u)
{
    json_t *queries = json_pack("[s]", name);
    struct condemned c = {.queries = queries};
    c.reason = unpack_slice(&u).data;
    c.from = unpack_slice(&u).data;
    c.key = unpack_slice(&u);
    c.value = unpack_slice(&u);
    if (!u.overrun)
        host_condemn(h, t, &c);
    json_decref(queries);
}

static void emit_rows(struct host *h, struct ticket *t, struct output o, struct unpacker u)
{
    if (o.index < 0)
        o = (struct output){.problem = "the stage no longer has the query that gave this row"};
    while (u.rest.size > 0) {
        o.full_size = unpack_u64(&u);
        o.value = unpack_slice(&u);
        host_emit(h, t, &o);
    }
}

static void emit_block(struct outbox *o, struct slice block)
{
    struct host *h = o->crew->host;
    struct unpacker u = {.rest = block};
    struct error err;
    if (!chunk_check_format(&u, &err)) {
        host_abort(h, &err);
        return;
    }
    uint32_t kind = unpack_u32(&u);
    const char *name = unpack_slice(&u).data;
    const char *stream = unpack_slice(&u).data;
    if (!name || u.overrun || (stream && !crew_knows(o->crew, stream)))
        return;
    struct buf label = {0};
    struct output output = {.index = kind == BLOCK_MAIN_ROWS ? 0 : host_output(h, slice_of(name))};
    if (stream) {
        label_begin(&label, slice_of(stream));
        output = (struct output){host_output(h, slice_of(REGISTRY_OUTPUT)),
                                 .label = buf_slice(&label), .has_key = true};
    }
    struct ticket *t = host_begin(h);
    if (kind == BLOCK_LETTER)
        emit_letter(h, t, name, u);
    else
        emit_rows(h, t, output, u);
    host_finish(h, t);
    buf_free(&label);
}

void outbox_seal(struct outbox *o, bool wanted)
{
    for (struct unpacker u = {.rest = buf_slice(&o->held)}; wanted && u.rest.size > 0;)
        emit_block(o, unpack_slice(&u));
    buf_reset(&o->held, 2UL * CHUNK_SIZE);
    o->is_draining = o->stored > 0;
    o->is_sealed = o->is_draining && wanted;
    if (o->is_draining)
        put_note(o);
}

void outbox_drain(struct outbox *o)
{
    if (!o->is_draining || !host_may_emit(o->crew->host))
        return;
    struct buf block = {0};
    while (o->next < o->stored && host_may_emit(o->crew->host)) {
        if (o->is_sealed && get_block(o, o->next, &block))
            emit_block(o, buf_slice(&block));
        put_block(o, o->next++, SLICE_NONE);
    }
    buf_free(&block);
    if (o->next == o->stored) {
        o->stored = o->next = 0;
        o->is_sealed = o->is_draining = false;
    }
    put_note(o);
}
