/* Whose fault it is that an expression has failed, and telling the audience. */
#include "sql/run/machine.h"

#include "base/jwalk.h"
#include "base/pack.h"

struct inquiry {
    struct machine *machine;
    const struct node *node;
    struct value origin;
    struct buf listed; /* a bit for each slot that is in `text` */
};

static bool find_origin(void *context, struct slot *s)
{
    struct inquiry *q = context;
    if (s->origin && !layout_has(q->node->outer, s->column.number))
        q->origin = q->machine->e.row[s->origin->column.number];
    return value_is_null(q->origin);
}

static bool is_outer(void *context, struct slot *s)
{
    const struct inquiry *q = context;
    return layout_has(q->node->outer, s->column.number);
}

static bool list_value(void *context, struct slot *s)
{
    struct inquiry *q = context;
    struct buf *out = &q->machine->text;
    if (bit_get(&q->listed, s->column.number))
        return true;
    bit_set(&q->listed, s->column.number);
    if (out->size > 1)
        buf_add_byte(out, ',');
    jwalk_quote(out, slice_of(s->column.name));
    buf_add_byte(out, ':');
    value_add_json(out, q->machine->e.row[s->column.number]);
    return true;
}

static bool keep_note(struct machine *m, const struct mishap *mishap)
{
    struct buf note = {0};
    pack_u32(&note, mishap->has_record);
    pack_u64(&note, mishap->source);
    pack_u64(&note, mishap->number);
    pack_slice(&note, slice_of(mishap->reason));
    pack_slice(&note, mishap->row);
    entry_add(&m->notes->tail, buf_slice(&note), (struct layout){0}, m->e.row);
    buf_free(&note);
    return spool_settle(m->notes, &m->store);
}

static bool deliver(struct machine *m, struct mishap *mishap)
{
    if (m->notes)
        return keep_note(m, mishap);
    if (mishap->has_record) {
        struct buf *blamed = &m->sources[mishap->source].blamed;
        if (bit_get(blamed, mishap->number))
            return true;
        bit_set(blamed, mishap->number);
        m->has_blamed = true;
    }
    mishap->statement = m->statement;
    m->has_ended |= !m->audience->mishap(m->audience->context, mishap);
    return !m->has_ended;
}

bool mishap_report(struct machine *m, const struct node *n, const struct expr *x)
{
    if (machine_has_halted(m))
        return false;
    struct inquiry q = {.machine = m, .node = n};
    const struct slot *first = n->is.in[0]->origin;
    if (x && term_visit_slots(&m->graph, x, is_outer, &q))
        q.origin = first ? m->e.row[first->column.number] : VALUE_NULL;
    else if (x)
        term_visit_slots(&m->graph, x, find_origin, &q);
    struct mishap mishap = {.reason = m->failure.text,
                            .has_record = !value_is_null(q.origin),
                            .source = (size_t)q.origin.scale,
                            .number = (size_t)q.origin.integer};
    if (!mishap.has_record) {
        m->text.size = 0;
        buf_add_byte(&m->text, '{');
        if (x)
            term_visit_slots(&m->graph, x, list_value, &q);
        buf_add_byte(&m->text, '}');
        buf_free(&q.listed);
        mishap.row = buf_slice(&m->text);
    }
    return deliver(m, &mishap);
}

bool mishap_replay(struct machine *m, struct slice note)
{
    struct unpacker u = {note, false};
    struct mishap mishap = {.reason = m->failure.text, .has_record = unpack_u32(&u)};
    mishap.source = unpack_u64(&u);
    mishap.number = unpack_u64(&u);
    struct slice reason = unpack_slice(&u);
    error_set(&m->failure, "%.*s", (int)reason.size, reason.data ? reason.data : "");
    mishap.row = unpack_slice(&u);
    return deliver(m, &mishap);
}
