#include "sql/run/result.h"

#include "base/jwalk.h"

#include <xxhash.h>

enum {
    FIRST_BUCKETS = 32
};

/* The hashes of an object's names, in the row's arena. */
struct taken {
    struct arena *arena;
    uint64_t *buckets;
    size_t size, count;
};

static uint64_t *bucket_of(const struct taken *t, uint64_t hash)
{
    size_t at = hash;
    while (t->buckets[at & (t->size - 1)] != 0 && t->buckets[at & (t->size - 1)] != hash)
        at++;
    return &t->buckets[at & (t->size - 1)];
}

/* Whether the name, a JSON string, was free. */
static bool claim(struct taken *t, struct slice name)
{
    if (t->count >= t->size / 2) {
        struct taken old = *t;
        t->size = MAX(2 * old.size, FIRST_BUCKETS);
        t->buckets = arena_zeroed(t->arena, t->size, sizeof *t->buckets);
        for (size_t i = 0; i < old.size; i++)
            *bucket_of(t, old.buckets[i]) = old.buckets[i];
    }
    struct buf scratch = {0};
    struct slice text = jwalk_text(name, &scratch);
    uint64_t hash = XXH3_64bits(text.data, text.size) | UINT64_C(1) << 63;
    buf_free(&scratch);
    uint64_t *bucket = bucket_of(t, hash);
    bool was_free = *bucket == 0;
    *bucket = hash;
    t->count += was_free;
    return was_free;
}

static void add_name(struct buf *out, struct taken *taken, struct slice name)
{
    if (out->size > 1)
        buf_add_byte(out, ',');
    size_t start = out->size;
    buf_add(out, name);
    /* Counting from the number of names keeps a record that repeats one from taking long. */
    for (size_t n = 2; taken && !claim(taken, slice_from(buf_slice(out), start));
         n = n < FIRST_BUCKETS ? n + 1 : MAX(n + 1, taken->count)) {
        out->size = start + name.size - 1;
        buf_format(out, "_%zu\"", n);
    }
    buf_add_byte(out, ':');
}

static void add_on_one_line(struct buf *out, struct slice json)
{
    if (memchr(json.data, '\n', json.size) || memchr(json.data, '\r', json.size))
        jwalk_compact(out, json);
    else
        buf_add(out, json);
}

static bool is_object(struct value v)
{
    return v.type == TYPE_JSON && v.bytes[0] == '{';
}

static void add_record(struct buf *out, struct taken *taken, struct value record)
{
    if (is_object(record)) {
        for (struct jwalk w = jwalk_into(value_bytes(record)); jwalk_next(&w);) {
            add_name(out, taken, w.name);
            add_on_one_line(out, w.value);
        }
    } else if (!value_is_null(record)) {
        add_name(out, taken, SLICE_LITERAL("\"value\""));
        value_add_json(out, record);
    }
}

static void add_columns(struct machine *m, const struct result *r, struct buf *out)
{
    struct taken taken = {.arena = m->e.calling.arena};
    buf_add_byte(out, '{');
    for (size_t i = 0; i < r->slots.count; i++) {
        struct value v = m->e.row[r->slots.slots[i]];
        if (r->columns[i]->spreads) {
            add_record(out, &taken, v);
        } else {
            add_name(out, r->spreads ? &taken : NULL, r->names[i]);
            value_add_json(out, v);
        }
    }
    buf_add_byte(out, '}');
}

static bool take_result(struct machine *m, struct sink *self)
{
    const struct result *r = (struct result *)self;
    m->text.size = 0;
    if (r->spreads && r->slots.count == 1 && is_object(m->e.row[r->slots.slots[0]]))
        add_on_one_line(&m->text, value_bytes(m->e.row[r->slots.slots[0]]));
    else
        add_columns(m, r, &m->text);
    m->has_ended |= !m->audience->row(m->audience->context, m->statement, buf_slice(&m->text));
    return !m->has_ended;
}

void result_init(struct result *r, struct graph *g, const struct statement *s)
{
    *r = (struct result){{take_result}, .columns = s->plan->columns};
    r->root = graph_add_statement(g, s, &r->slots);
    r->names = arena_zeroed(&g->arena, r->slots.count, sizeof *r->names);
    struct buf name = {0};
    for (size_t i = 0; i < r->slots.count; i++) {
        r->spreads |= r->columns[i]->spreads;
        name.size = 0;
        jwalk_quote(&name, slice_of(r->columns[i]->name));
        r->names[i] = slice_of(arena_copy(&g->arena, buf_slice(&name)));
    }
    buf_free(&name);
}
