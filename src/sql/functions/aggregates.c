/* The aggregates that count, choose or collect. */
#include "base/jwalk.h"
#include "sql/functions/held.h"
#include "sql/functions/tables.h"

static AGGREGATE_ADD(add_count)
{
    ++*(int64_t *)state;
    return true;
}

static AGGREGATE_FINISH(finish_count)
{
    *result = value_of(TYPE_INTEGER, *(const int64_t *)state);
    return true;
}

/* Of values that are equal, such as 1.0 and 1.00, the last is kept. */
static inline bool add_extreme(struct calling *c, struct held *best, struct arena *kept,
                               const struct value *v, bool greatest)
{
    int order = 0;
    if (v->type == TYPE_INTEGER && best->value.type == TYPE_INTEGER) {
        best->value.integer =
            greatest ? MAX(best->value.integer, v->integer) : MIN(best->value.integer, v->integer);
        return true;
    }
    if (!value_is_null(best->value) && !value_compare(*v, best->value, c->arena, &order, c->err))
        return false;
    if (greatest ? order >= 0 : order <= 0)
        held_set(best, *v, kept);
    return true;
}

static AGGREGATE_ADD(add_max)
{
    return add_extreme(c, state, kept, args, true);
}

static AGGREGATE_ADD(add_min)
{
    return add_extreme(c, state, kept, args, false);
}

static AGGREGATE_FINISH(finish_held)
{
    *result = value_keep(((const struct held *)state)->value, c->arena);
    return true;
}

static bool append(struct calling *c, struct held *h, struct arena *kept, struct slice separator,
                   struct slice item)
{
    size_t size = h->value.size + separator.size + item.size;
    if (size >= LONGEST_VALUE)
        return error_set(c->err, "an aggregate's result is longer than %d MiB",
                         LONGEST_VALUE >> 20);
    held_reserve(h, size + 1, h->value.size, kept);
    memcpy(mempcpy(h->room + h->value.size, separator.data, separator.size), item.data, item.size);
    h->value = value_over(TYPE_TEXT, (struct slice){h->room, size});
    return true;
}

static AGGREGATE_ADD(add_string)
{
    struct held *h = state;
    return append(c, h, kept, value_bytes(value_is_null(h->value) ? VALUE_NULL : args[1]),
                  value_bytes(args[0]));
}

/* Frees `item`. The state lacks its closing bracket. */
static bool append_json(struct calling *c, struct held *h, struct arena *kept, const char *opening,
                        struct buf *item)
{
    bool ok = append(c, h, kept, slice_of(h->value.size > 0 ? "," : opening), buf_slice(item));
    buf_free(item);
    return ok;
}

static AGGREGATE_ADD(add_element)
{
    struct buf item = {0};
    value_add_json(&item, args[0]);
    return append_json(c, state, kept, "[", &item);
}

static AGGREGATE_ADD(add_member)
{
    if (value_is_null(args[0]))
        return error_set(c->err, "field name must not be null");
    struct buf name = {0}, item = {0};
    value_add_json(&name, args[0]);
    if (name.data[0] == '"')
        buf_add(&item, buf_slice(&name));
    else
        jwalk_quote(&item, buf_slice(&name));
    buf_free(&name);
    buf_add_byte(&item, ':');
    value_add_json(&item, args[1]);
    return append_json(c, state, kept, "{", &item);
}

static AGGREGATE_FINISH(finish_json)
{
    struct value open = ((const struct held *)state)->value;
    *result = VALUE_NULL;
    if (!value_is_null(open)) {
        char *json = arena_copy(c->arena, value_bytes(open));
        json[open.size] = json[0] == '[' ? ']' : '}';
        *result = value_over(TYPE_JSON, (struct slice){json, open.size + 1});
    }
    return true;
}

#define HELD sizeof(struct held)

const struct aggregate common_aggregates[] = {
    {"count", "", TYPE_INTEGER, sizeof(int64_t), add_count, finish_count, true},
    {"count", "?", TYPE_INTEGER, sizeof(int64_t), add_count, finish_count, false},
    {"max", "?", TYPE_ANY, HELD, add_max, finish_held, false},
    {"min", "?", TYPE_ANY, HELD, add_min, finish_held, false},
    {"bool_or", "b", TYPE_BOOLEAN, HELD, add_max, finish_held, false},
    {"bool_and", "b", TYPE_BOOLEAN, HELD, add_min, finish_held, false},
    {"every", "b", TYPE_BOOLEAN, HELD, add_min, finish_held, false},
    {"string_agg", "tt", TYPE_TEXT, HELD, add_string, finish_held, false},
    {"array_agg", "?", TYPE_JSON, HELD, add_element, finish_json, true},
    {"json_agg", "?", TYPE_JSON, HELD, add_element, finish_json, true},
    {"jsonb_agg", "?", TYPE_JSON, HELD, add_element, finish_json, true},
    {"json_object_agg", "??", TYPE_JSON, HELD, add_member, finish_json, true},
    {"jsonb_object_agg", "??", TYPE_JSON, HELD, add_member, finish_json, true},
    {0},
};
