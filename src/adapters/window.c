#include "adapters/window.h"

#include "base/units.h"

#include <stdlib.h>

enum {
    /* Slots are used again, with their buffers unless those are far too large. */
    MOST_SPARE = MIB(4),
    SLACK = KIB(1),
};

static size_t footprint(const struct slot *s)
{
    return sizeof *s + s->bytes.capacity + s->effects.capacity;
}

static void chain(struct window *w, struct slot *s)
{
    struct slot **last = map_add(&w->last_of_key, s->ticket.record.key, sizeof(struct slot *));
    s->key_before = *last;
    if (*last)
        (*last)->key_after = s;
    *last = s;
}

static void unchain(struct window *w, struct slot *s)
{
    if (s->key_before)
        s->key_before->key_after = s->key_after;
    if (s->key_after)
        s->key_after->key_before = s->key_before;
    else if (s->key_before)
        *(struct slot **)map_find(&w->last_of_key, s->ticket.record.key) = s->key_before;
    else
        map_remove(&w->last_of_key, s->ticket.record.key);
}

/* Gives the copy, which is absent if the part is. There is room for it. */
static struct slice keep(struct buf *bytes, struct slice part)
{
    if (!part.data)
        return part;
    char *copy = memcpy(bytes->data + bytes->size, part.data, part.size);
    bytes->size += part.size;
    return (struct slice){copy, part.size};
}

struct slot *window_add(struct window *w, const struct record *record)
{
    struct slot *s = w->spare;
    if (s) {
        w->spare = s->next;
        w->spare_bytes -= footprint(s);
    } else {
        s = mem_zeroed(1, sizeof *s);
    }
    size_t size = record->key.size + record->value.size + record->headers.size + record->label.size;
    buf_reset(&s->bytes, size * 4 + SLACK);
    buf_reserve(&s->bytes, size);
    struct record *copy = &s->ticket.record;
    *copy = *record;
    copy->key = keep(&s->bytes, record->key);
    copy->value = keep(&s->bytes, record->value);
    copy->headers = record->headers.data ? keep(&s->bytes, record->headers) : SLICE_LITERAL("");
    copy->label = keep(&s->bytes, record->label);
    s->prev = w->tail;
    s->next = NULL;
    *(w->tail ? &w->tail->next : &w->head) = s;
    w->tail = s;
    w->counts[SLOT_WAITING]++;
    w->bytes += slot_weight(s);
    if (w->chain_keys && record->key.data)
        chain(w, s);
    return s;
}

void window_move(struct window *w, struct slot *s, enum slot_state state)
{
    if (s->state == SLOT_DONE)
        w->bytes -= s->effects.size;
    w->counts[s->state]--;
    w->counts[state]++;
    s->state = state;
    s->holder = NULL;
    if (state == SLOT_WAITING || state == SLOT_SUSPECT)
        buf_reset(&s->effects, SLACK);
    if (state == SLOT_DONE)
        w->bytes += s->effects.size;
}

/* Leaves it as if it were zeroed, but for its record, its links in the window and its buffers.
 * Zeroing it whole would cost as much as all else that is done with it. */
static void forget_record(struct slot *s)
{
    json_decref(s->letter);
    if (s->history.reason) {
        free(s->history.reason);
        buf_free(&s->history.log);
    }
    s->history = (struct history){0};
    s->ticket.from = NULL;
    s->ticket.queries = NULL;
    s->ticket.attempt = 0;
    s->kept = false;
    s->state = SLOT_WAITING;
    s->verdict = VERDICT_OK;
    s->key_before = s->key_after = NULL;
    s->holder = NULL;
    s->lane = NULL;
    s->letter = NULL;
}

static void slot_free(struct slot *s)
{
    forget_record(s);
    buf_free(&s->bytes);
    buf_free(&s->effects);
    free(s);
}

void window_remove(struct window *w, struct slot *s)
{
    if (w->chain_keys && s->ticket.record.key.data)
        unchain(w, s);
    *(s->prev ? &s->prev->next : &w->head) = s->next;
    *(s->next ? &s->next->prev : &w->tail) = s->prev;
    w->counts[s->state]--;
    w->bytes -= slot_weight(s) + (s->state == SLOT_DONE ? s->effects.size : 0);
    if (w->spare_bytes + footprint(s) > MOST_SPARE) {
        slot_free(s);
        return;
    }
    forget_record(s);
    buf_reset(&s->effects, s->effects.size * 4 + SLACK);
    s->next = w->spare;
    w->spare = s;
    w->spare_bytes += footprint(s);
}

bool window_has_work_under_way(const struct window *w)
{
    const struct slot *s = w->head;
    while (s && !slot_is_under_way(s))
        s = s->next;
    return s != NULL;
}

static void free_list(struct slot *s)
{
    for (struct slot *next = NULL; s; s = next) {
        next = s->next;
        slot_free(s);
    }
}

void window_shrink(struct window *w)
{
    free_list(w->spare);
    w->spare = NULL;
    w->spare_bytes = 0;
}

void window_free(struct window *w)
{
    free_list(w->head);
    free_list(w->spare);
    map_free(&w->last_of_key);
    *w = (struct window){0};
}
