/* What all parts of the binder use: errors, bounds, memory and places. */
#include "sql/parser/binder.h"

#ifdef HAVE_PG_QUERY

#include <stdarg.h>
#include <stdio.h>

enum {
    DEEPEST = 256,
    MOST_TYPED_BYTES = 400 << 20,
};

PRINTF_LIKE(4, 0)
static void fail(struct binder *b, size_t at, bool is_beyond, const char *format, va_list args)
{
    if (b->failed)
        return;
    *b->err = (struct sql_error){.at = at, .is_beyond = is_beyond};
    (void)vsnprintf(b->err->error.text, sizeof b->err->error.text, format, args);
    b->failed = true;
}

struct expr *refuse(struct binder *b, size_t at, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fail(b, at, false, format, args);
    va_end(args);
    return expr_constant(b, VALUE_NULL, at);
}

struct expr *decline(struct binder *b, size_t at, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fail(b, at, true, format, args);
    va_end(args);
    return expr_constant(b, VALUE_NULL, at);
}

void binder_check_size(struct binder *b, size_t at)
{
    if (!b->failed && b->statement->arena.size > MOST_TYPED_BYTES)
        refuse(b, at, "the flow is too large, counting each use of an expression; split it");
}

bool binder_descend(struct binder *b)
{
    if (b->depth == DEEPEST)
        decline(b, b->at, "%s is nested too deeply; simplify it", b->is_typed ? "this" : "the SQL");
    b->depth += !b->failed;
    return !b->failed;
}

void binder_ascend(struct binder *b)
{
    b->depth--;
}

void binder_mark(struct binder *b, size_t at)
{
    b->at = at;
}

const struct sql_error *binder_error(const struct binder *b)
{
    return b->failed ? b->err : NULL;
}

void binder_recover(struct binder *b)
{
    b->failed = false;
}

struct arena *binder_arena(struct binder *b)
{
    return &b->statement->arena;
}

char *binder_format(struct binder *b, const char *format, ...)
{
    va_list args, again;
    va_start(args, format);
    va_copy(again, args);
    int length = vsnprintf(NULL, 0, format, args);
    char *text = binder_new(b, (size_t)MAX(length, 0) + 1, 1);
    (void)vsnprintf(text, (size_t)MAX(length, 0) + 1, format, again);
    va_end(again);
    va_end(args);
    return text;
}

void *binder_new(struct binder *b, size_t count, size_t size)
{
    return arena_zeroed(&b->statement->arena, count, size);
}

void *binder_grow(struct binder *b, void *array, size_t count, size_t size)
{
    if (count & (count - 1))
        return array;
    void *larger = binder_new(b, MAX(2 * count, 1), size);
    return count > 0 ? memcpy(larger, array, count * size) : larger;
}

size_t place_of(struct binder *b, node *n)
{
    if (n->node_case == PG_QUERY__NODE__NODE__NOT_SET)
        return b->at;
    /* Each member of a node's union points to a message, and most of those have a location. */
    const ProtobufCMessage *message = &n->alias->base;
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        if (strcmp(field->name, "location") != 0)
            continue;
        int32_t location;
        memcpy(&location, (const char *)message + field->offset, sizeof location);
        if (location >= 0)
            b->at = source_place(b->source, location);
    }
    return b->at;
}

struct name name_of(struct binder *b, node *string, size_t at)
{
    return source_name(b->source, string->string->sval, at);
}

const char *builtin_name(struct binder *b, PgQuery__Node *const *parts, size_t count, size_t at)
{
    const char *first = source_folded(b->source, name_of(b, parts[0], at));
    if (count == 1)
        return first;
    if (count > 2 || strcmp(first, "pg_catalog") != 0)
        decline(b, at,
                b->is_typed ? "what is in the schema %s is not known"
                            : "there are no schemas; remove \"%s.\"",
                first);
    return source_folded(b->source, name_of(b, parts[count - 1], at));
}

#endif
