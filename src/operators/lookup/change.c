#include "operators/lookup/change.h"

#include "base/jwalk.h"

#include <stdlib.h>
#include <xxhash.h>

/* Without one, the server's own zone would count. */
static bool has_zone(struct slice text)
{
    for (const char *c = memchr(text.data, ':', text.size); c && c < text.data + text.size; c++)
        if (*c == 'Z' || *c == '+' || *c == '-')
            return true;
    return false;
}

static bool read_value(struct change *c, const struct attribute *a, struct slice json,
                       struct value *v)
{
    *v = VALUE_NULL;
    if (jwalk_is_null(json) ||
        (a->column->has_no_blank && slice_equal(json, SLICE_LITERAL("\"\""))))
        return !a->is_required;
    struct slice text = SLICE_NONE;
    if (a->type.type == TYPE_ANY || !key_text(json, &c->scratch, &text) ||
        (a->type.type == TYPE_TIMESTAMPTZ && !has_zone(text)))
        return false;
    *v = value_keep(value_over(TYPE_TEXT, text), &c->scratch.arena);
    struct error unused;
    /* A cast cuts text that is too long, which a column refuses. */
    return value_cast(v, a->type, &c->scratch.arena, &unused) &&
           (a->type.type != TYPE_TEXT || v->size == text.size);
}

void change_read(struct change *c, const struct dimension *d, struct slice record)
{
    size_t count = d->table->count;
    if (!c->given) {
        c->given = mem_zeroed(count, sizeof *c->given);
        c->values = mem_zeroed(count, sizeof *c->values);
    }
    memset(c->given, 0, count * sizeof *c->given);
    arena_clear(&c->scratch.arena);
    c->shape = 0;
    for (struct jwalk w = jwalk_into(record); jwalk_next(&w);) {
        struct slice name = jwalk_text(w.name, &c->scratch.text);
        const size_t *index = map_find(&d->by_name, name);
        if (index)
            c->given[*index] = w.value;
        else /* The table may have gained a column for it since it was described. */
            c->shape += XXH3_64bits(name.data, name.size);
    }
    c->is_certain = !d->is_opaque;
    for (size_t i = 0; i < count && c->is_certain; i++) {
        const struct attribute *a = &d->attributes[i];
        if (!c->given[i].data)
            continue;
        c->shape = (c->shape + i + 1) * UINT64_C(0x9e3779b97f4a7c15);
        bool is_read = read_value(c, a, c->given[i], &c->values[i]);
        /* The server may read a key more strictly than a lookup does, or round it. */
        c->is_certain =
            a->path ? is_read && a->type.type != TYPE_NUMERIC
                    : is_read && !a->is_constrained && !a->is_unique && !a->column->is_fixed;
    }
}

static bool is_sure_to_insert(const struct change *c, const struct dimension *d)
{
    for (size_t i = 0; i < d->table->count; i++) {
        const struct attribute *a = &d->attributes[i];
        if (a->is_constrained || (a->is_unique && d->key_count > 1) ||
            (!c->given[i].data && (a->is_required || a->column->has_default)))
            return false;
    }
    return true;
}

/* As row_to_json() writes it in UTC. */
static void add_value(struct buf *out, struct value v)
{
    value_add_json(out, v);
    if (v.type == TYPE_TIMESTAMPTZ) {
        out->size -= strlen("Z\"");
        buf_add(out, SLICE_LITERAL("+00:00\""));
    }
}

void change_apply(struct change *c, const struct dimension *d, struct rows *rows, struct slice key,
                  const struct known *known)
{
    enum presence was = known ? known->presence : ROW_ABSENT;
    if (!c->is_certain || (was != ROW_PRESENT && (was != ROW_ABSENT || !is_sure_to_insert(c, d)))) {
        rows_set(rows, key, ROW_UNCERTAIN, SLICE_NONE);
        return;
    }
    struct jwalk old = jwalk_into(was == ROW_PRESENT ? (struct slice){known->json, known->size}
                                                     : SLICE_LITERAL("{}"));
    c->row.size = 0;
    buf_add_byte(&c->row, '{');
    for (size_t i = 0; i < d->chosen_count; i++) {
        size_t index = (size_t)(d->chosen[i] - d->attributes);
        bool has_old = jwalk_next(&old);
        if (i > 0)
            buf_add_byte(&c->row, ',');
        buf_add(&c->row, buf_slice(&d->chosen[i]->label));
        buf_add_byte(&c->row, ':');
        if (c->given[index].data)
            add_value(&c->row, c->values[index]);
        else
            buf_add(&c->row, has_old ? old.value : SLICE_LITERAL("null"));
    }
    buf_add_byte(&c->row, '}');
    rows_set(rows, key, ROW_PRESENT, buf_slice(&c->row));
}

void change_free(struct change *c)
{
    free(c->given);
    free(c->values);
    buf_free(&c->row);
    scratch_free(&c->scratch);
    *c = (struct change){0};
}
