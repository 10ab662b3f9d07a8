/* Finds the fields of tuples by name, by position and by range, with or without a schema. */
#include "flow/pig_in/reader.h"

#include "base/text.h"

struct pig_item pig_extract(struct pig_reader *r, struct expr *json, struct expr *key,
                            const struct pig_item *schema)
{
    struct pig_item x = pig_null(r, schema);
    bool is_nested = x.type >= PIG_TUPLE && x.type != PIG_NULL;
    x.expr =
        pig_sql(r, is_nested ? "CASE WHEN $1 ->> $2 IS NOT NULL THEN $1 -> $2 END" : "$1 ->> $2",
                EXPRS(json, key));
    if (!is_nested && pig_declared(x.type).type != TYPE_TEXT)
        x.expr = expr_cast(r->b, x.expr, pig_declared(x.type), r->at);
    return x;
}

static struct pig_item element(struct pig_reader *r, struct expr *json, size_t position,
                               const struct pig_item *schema)
{
    return pig_extract(r, json, expr_integer(r->b, (int64_t)position, r->at), schema);
}

static size_t first_rest(const struct pig_item *tuple)
{
    size_t i = 0;
    while (i < tuple->count && tuple->members[i].type != PIG_REST)
        i++;
    return i;
}

bool pig_is_open(const struct pig_item *tuple)
{
    return first_rest(tuple) < tuple->count;
}

struct pig_item pig_split(struct pig_reader *r, const struct pig_item *tuple)
{
    if (!tuple->expr)
        return *tuple;
    struct pig_item split = {.name = tuple->name, .type = PIG_TUPLE};
    if (tuple->count == 0 || pig_is_open(tuple))
        pig_add(r, &split, (struct pig_item){.type = PIG_REST, .expr = tuple->expr});
    else
        for (size_t i = 0; i < tuple->count; i++)
            pig_add(r, &split, element(r, tuple->expr, i, &tuple->members[i]));
    return split;
}

bool pig_has_exactly(const struct pig_item *tuple, const char *name)
{
    for (size_t i = 0; i < tuple->count; i++)
        if (tuple->members[i].name && strcmp(tuple->members[i].name, name) == 0)
            return true;
    return false;
}

static bool ends_as(const char *name, const char *end)
{
    size_t size = strlen(name), wanted = strlen(end);
    return size > wanted && name[size - wanted - 1] == ':' &&
           strcmp(name + size - wanted, end) == 0;
}

size_t pig_find(struct pig_reader *r, const struct pig_item *tuple, const char *name)
{
    size_t found = tuple->count;
    for (size_t i = 0; i < tuple->count; i++)
        if (tuple->members[i].name && strcmp(tuple->members[i].name, name) == 0)
            return i;
    for (size_t i = 0; i < tuple->count; i++) {
        if (!tuple->members[i].name || !ends_as(tuple->members[i].name, name))
            continue;
        if (found < tuple->count)
            refuse(r->b, r->at, "%s may be either of two fields; write %s or %s", name,
                   tuple->members[found].name, tuple->members[i].name);
        found = i;
    }
    return found;
}

struct pig_item pig_as_rest(struct pig_reader *r, const struct pig_item *tuple)
{
    struct pig_item texts = {.type = PIG_TUPLE};
    for (size_t i = 0; i < tuple->count; i++) {
        const struct pig_item *x = &tuple->members[i];
        pig_add(r, &texts, x->type == PIG_REST ? *x : pig_cast_to(r, x, &(struct pig_item){0}));
    }
    return (struct pig_item){.type = PIG_REST, .expr = pig_value(r, &texts)};
}

static struct pig_item missing(struct pig_reader *r)
{
    return pig_null(r, &(struct pig_item){0});
}

struct pig_item pig_field_at(struct pig_reader *r, const struct pig_item *tuple, size_t position)
{
    size_t known = first_rest(tuple);
    if (position < known)
        return tuple->members[position];
    if (known == tuple->count) {
        refuse(r->b, r->at, "there is no field $%zu: there are only %zu, from $0", position, known);
        return missing(r);
    }
    const struct pig_item *rest = &tuple->members[known];
    if (known + 1 == tuple->count && rest->origin && r->is_survey) {
        struct pig_item x = element(r, rest->expr, position - known, &(struct pig_item){0});
        x.origin = rest->origin;
        x.position = rest->position + position - known;
        pig_note_use(r, &x, PIG_NULL);
        return x;
    }
    struct pig_item tail = {.members = &tuple->members[known], .count = tuple->count - known};
    return element(r, pig_as_rest(r, &tail).expr, position - known, &(struct pig_item){0});
}

static size_t position_of(struct pig_reader *r, const struct pig_item *tuple,
                          const struct pig_node *reference)
{
    if (reference->kind == PIG_INDEX)
        return reference->index;
    r->at = reference->at;
    size_t found = pig_find(r, tuple, reference->text);
    if (found < tuple->count)
        return found;
    struct suggestion near = {.word = reference->text};
    for (size_t i = 0; i < tuple->count; i++)
        if (tuple->members[i].name)
            text_suggest(&near, tuple->members[i].name);
    refuse(r->b, r->at, "there is no field %s%s", reference->text,
           near.best            ? binder_format(r->b, "; did you mean %s?", near.best)
           : pig_is_open(tuple) ? "; without a schema, write a position such as $0"
                                : "");
    return 0;
}

struct pig_item pig_field(struct pig_reader *r, const struct pig_item *tuple,
                          const struct pig_node *reference)
{
    size_t position = position_of(r, tuple, reference);
    if (flow_failed(r->f))
        return missing(r);
    return reference->kind == PIG_NAME ? tuple->members[position]
                                       : pig_field_at(r, tuple, position);
}

/* What is left of the last PIG_REST from a position in the tuple on. */
static struct pig_item rest_from(struct pig_reader *r, const struct pig_item *tuple, size_t first)
{
    struct pig_item rest = tuple->members[tuple->count - 1];
    if (first_rest(tuple) + 1 < tuple->count || !rest.origin || !r->is_survey)
        pig_decline(r, "the open range", "the fields before it are not known; give them with AS");
    pig_field_at(r, tuple, first - 1);
    rest.position += first - (tuple->count - 1);
    return rest;
}

void pig_add_range(struct pig_reader *r, struct pig_item *to, const struct pig_item *tuple,
                   const struct pig_node *range)
{
    size_t first = range->args[0] ? position_of(r, tuple, range->args[0]) : 0;
    if (range->args[1]) {
        size_t last = position_of(r, tuple, range->args[1]);
        if (last < first)
            refuse(r->b, range->at, "this range ends before it begins");
        for (size_t i = first; i <= last && !flow_failed(r->f); i++)
            pig_add(r, to, pig_field_at(r, tuple, i));
    } else if (pig_is_open(tuple) && first > first_rest(tuple)) {
        pig_add(r, to, rest_from(r, tuple, first));
    } else {
        if (first >= tuple->count)
            pig_field_at(r, tuple, first);
        for (size_t i = first; i < tuple->count; i++)
            pig_add(r, to, tuple->members[i]);
    }
}

void pig_add_all(struct pig_reader *r, struct pig_item *to, const struct pig_item *tuple,
                 const char *prefix)
{
    for (size_t i = 0; i < tuple->count; i++) {
        struct pig_item x = tuple->members[i];
        if (prefix && x.name && pig_spend(r, (strlen(prefix) + strlen(x.name)) / sizeof x))
            x.name = binder_format(r->b, "%s::%s", prefix, x.name);
        pig_add(r, to, x);
    }
}

static struct pig_item conform(struct pig_reader *r, const struct pig_item *x,
                               const struct pig_item *field)
{
    bool keeps_type = !field->is_typed || field->type == PIG_BYTEARRAY;
    struct pig_item changed = keeps_type ? *x : pig_cast_to(r, x, field);
    changed.name = field->name ? field->name : x->name;
    return changed;
}

struct pig_item pig_apply_schema(struct pig_reader *r, const struct pig_item *tuple,
                                 const struct pig_item *schema)
{
    struct pig_item result = {.name = tuple->name, .type = PIG_TUPLE};
    if (!pig_is_open(tuple) && tuple->count != schema->count)
        refuse(r->b, r->at, "the schema has %zu field%s, but there %s %zu here", schema->count,
               schema->count == 1 ? "" : "s", tuple->count == 1 ? "is" : "are", tuple->count);
    for (size_t i = 0; i < schema->count && !flow_failed(r->f); i++) {
        struct pig_item x = pig_field_at(r, tuple, i);
        pig_add(r, &result, conform(r, &x, &schema->members[i]));
    }
    return result;
}
