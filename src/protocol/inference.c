#include "protocol/inference.h"

#include "base/jwalk.h"
#include "base/map.h"

#include <stdlib.h>

enum {
    MOST_SHAPES = 10000,
    MOST_LEVELS = 16,
};

enum type {
    TYPE_OBJECT,
    TYPE_ARRAY,
    TYPE_STRING,
    TYPE_NUMBER,
    TYPE_INTEGER,
    TYPE_BOOLEAN,
    TYPES,
};

/* What has been seen in one place of the records. */
struct shape {
    bool seen[TYPES];
    struct buf name;            /* as a JSON string */
    struct map fields;          /* pointers to them, by name */
    struct shape *first, *last; /* the fields, in the order of their appearance */
    struct shape *next;
    struct shape *items;
};

static enum type type_of(struct slice value)
{
    switch (value.data[0]) {
    case '{':
        return TYPE_OBJECT;
    case '[':
        return TYPE_ARRAY;
    case '"':
        return TYPE_STRING;
    case 't':
    case 'f':
        return TYPE_BOOLEAN;
    default:
        for (size_t i = 0; i < value.size; i++)
            if (strchr(".eE", value.data[i]))
                return TYPE_NUMBER;
        return TYPE_INTEGER;
    }
}

static struct shape *new_shape(struct inference *in)
{
    if (in->shape_count == MOST_SHAPES)
        return NULL;
    in->shape_count++;
    return mem_zeroed(1, sizeof(struct shape));
}

static struct shape *field_of(struct inference *in, struct shape *s, struct slice name)
{
    struct slice text = jwalk_text(name, &in->scratch);
    struct shape **known = map_find(&s->fields, text);
    struct shape *field = known ? *known : new_shape(in);
    if (field && !known) {
        *(struct shape **)map_add(&s->fields, text, sizeof(struct shape *)) = field;
        buf_add(&field->name, name);
        *(s->last ? &s->last->next : &s->first) = field;
        s->last = field;
    }
    return field;
}

static void learn(struct inference *in, struct shape *s, struct slice value, int level)
{
    s->seen[type_of(value)] = true;
    for (struct jwalk w = jwalk_into(value); level < MOST_LEVELS && jwalk_next(&w);) {
        if (jwalk_is_null(w.value))
            continue;
        if (!w.object && !s->items)
            s->items = new_shape(in);
        struct shape *inner = w.object ? field_of(in, s, w.name) : s->items;
        if (inner)
            learn(in, inner, w.value, level + 1);
    }
}

void inference_add(struct inference *in, struct slice object)
{
    if (!in->root)
        in->root = mem_zeroed(1, sizeof *in->root);
    learn(in, in->root, object, 0);
}

static void write_shape(const struct shape *s, bool is_root, struct buf *out)
{
    static const char *const names[TYPES] = {"object", "array",   "string",
                                             "number", "integer", "boolean"};
    buf_format(out, "{\"type\":%s", is_root ? "\"object\"" : "[");
    for (int type = 0; !is_root && type < TYPES; type++)
        if (s->seen[type] && !(type == TYPE_INTEGER && s->seen[TYPE_NUMBER]))
            buf_format(out, "\"%s\",", names[type]);
    if (!is_root)
        buf_format(out, "\"null\"]");
    if (s->seen[TYPE_OBJECT]) {
        buf_format(out, ",\"properties\":{");
        for (const struct shape *field = s->first; field; field = field->next) {
            buf_add(out, buf_slice(&field->name));
            buf_add_byte(out, ':');
            write_shape(field, false, out);
            if (field->next)
                buf_add_byte(out, ',');
        }
        buf_add_byte(out, '}');
    }
    if (s->seen[TYPE_ARRAY])
        buf_format(out, ",\"items\":%s", s->items ? "" : "{}");
    if (s->items)
        write_shape(s->items, false, out);
    buf_add_byte(out, '}');
}

void inference_write(const struct inference *in, struct buf *out)
{
    write_shape(in->root, true, out);
}

static void free_shapes(struct shape *s)
{
    for (struct shape *next = NULL; s; s = next) {
        next = s->next;
        free_shapes(s->first);
        free_shapes(s->items);
        map_free(&s->fields);
        buf_free(&s->name);
        free(s);
    }
}

void inference_free(struct inference *in)
{
    free_shapes(in->root);
    buf_free(&in->scratch);
    *in = (struct inference){0};
}
