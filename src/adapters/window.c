#include "adapters/window.h"

#include "base/units.h"

#include <stdlib.h>

enum {
    MOST_BYTES = MIB(64),
    MOST_SPARE = 8192,
    LARGEST_SPARE_BUFFER = KIB(1),
};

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

struct slot *window_add(struct window *w, const struct record *record)
{
    struct slot *s = w->spare;
    if (s) {
        w->spare = s->next;
        w->spare_count--;
    } else {
        s = mem_zeroed(1, sizeof *s);
    }
    *s = (struct slot){
        .ticket.record = *record, .prev = w->tail, .bytes = s->bytes, .effects = s->effects};
    char *copy = buf_reserve(&s->bytes, record->key.size + record->value.size +
                                            record->headers.size + record->label.size);
    buf_add(&s->bytes, record->key);
    buf_add(&s->bytes, record->value);
    buf_add(&s->bytes, record->headers);
    if (record->label.data) {
        s->ticket.record.label.data = copy + s->bytes.size;
        buf_add(&s->bytes, record->label);
    }
    s->ticket.record.headers.data = copy + record->key.size + record->value.size;
    s->ticket.record.key.data = record->key.data ? copy : NULL;
    s->ticket.record.value.data = record->value.data ? copy + record->key.size : NULL;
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
        buf_reset(&s->effects, LARGEST_SPARE_BUFFER);
    if (state == SLOT_DONE)
        w->bytes += s->effects.size;
}

static void forget_record(struct slot *s)
{
    json_decref(s->letter);
    s->letter = NULL;
    free(s->history.reason);
    s->history.reason = NULL;
    buf_free(&s->history.log);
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
    forget_record(s);
    if (w->spare_count == MOST_SPARE) {
        slot_free(s);
        return;
    }
    buf_reset(&s->bytes, LARGEST_SPARE_BUFFER);
    buf_reset(&s->effects, LARGEST_SPARE_BUFFER);
    s->next = w->spare;
    w->spare = s;
    w->spare_count++;
}

bool window_is_full(const struct window *w)
{
    return w->bytes >= MOST_BYTES;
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

void window_free(struct window *w)
{
    free_list(w->head);
    free_list(w->spare);
    map_free(&w->last_of_key);
    *w = (struct window){0};
}
