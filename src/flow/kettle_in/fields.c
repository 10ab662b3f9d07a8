/* The fields of rows. */
#include "flow/kettle_in/rows.h"

#include "base/text.h"

#include <stdlib.h>
#include <strings.h>

enum {
    LARGEST_OPERAND = 24, /* in nodes of its expression */
};

void ktr_assign(struct ktr_field *field, struct expr *value)
{
    bool is_constant = value->kind == EXPR_CONSTANT;
    field->value = value;
    field->known = is_constant ? value : NULL;
    field->never_null = is_constant && !value_is_null(value->constant);
    field->never_empty = value->type != TYPE_TEXT ||
                         (is_constant && (!field->never_null || value->constant.size > 0));
}

struct ktr_field ktr_field_of(const char *name, struct expr *value)
{
    struct ktr_field field = {.name = name, .mask = {.length = -1, .precision = -1}};
    ktr_assign(&field, value);
    return field;
}

struct ktr_field *ktr_named(const struct ktr_fields *fields, const char *name)
{
    for (size_t i = 0; i < fields->count; i++)
        if (strcasecmp(fields->list[i].name, name) == 0)
            return &fields->list[i];
    return NULL;
}

struct ktr_field *ktr_find(struct ktr *r, const struct ktr_rows *rows, const char *name)
{
    struct ktr_field *field = ktr_stopped(r) ? NULL : ktr_named(&rows->fields, name);
    if (field)
        return field;
    struct suggestion similar = {.word = name};
    for (size_t i = 0; i < rows->fields.count && !ktr_stopped(r); i++)
        text_suggest(&similar, rows->fields.list[i].name);
    ktr_refuse(r, "uses the field '%s', which its rows do not have%s", name,
               similar.best ? binder_format(r->b, "; did you mean '%s'?", similar.best) : "");
    field = binder_new(r->b, 1, sizeof *field);
    *field = ktr_field_of(name, expr_null(r->b, declared_plain(TYPE_TEXT), r->at));
    return field;
}

static bool has_room(struct ktr *r, const struct ktr_fields *fields)
{
    if (fields->count >= MOST_KETTLE_FIELDS)
        ktr_refuse(r, "has more than %d fields", MOST_KETTLE_FIELDS);
    return fields->count < MOST_KETTLE_FIELDS;
}

struct ktr_fields ktr_find_all(struct ktr *r, const struct ktr_rows *rows, const struct xml *list)
{
    struct ktr_fields found = {0};
    XML_EACH(x, list, "field")
        if (has_room(r, &found))
            *APPEND(r->b, found.list, found.count) = *ktr_find(r, rows, ktr_text(x, "name"));
    return found;
}

static const char *numbered_name(struct ktr *r, const struct ktr_fields *fields, const char *name)
{
    bool is_taken[MOST_KETTLE_FIELDS + 1] = {true};
    size_t size = strlen(name), number = 0;
    for (size_t i = 0; i < fields->count; i++) {
        const char *other = fields->list[i].name;
        if (strncasecmp(other, name, size) != 0 || other[size] != '_')
            continue;
        char *end = NULL;
        unsigned long taken = strtoul(other + size + 1, &end, 10);
        if (!*end && taken <= MOST_KETTLE_FIELDS)
            is_taken[taken] = true;
    }
    while (is_taken[number])
        number++;
    return binder_format(r->b, "%s_%zu", name, number);
}

void ktr_add(struct ktr *r, struct ktr_fields *fields, struct ktr_field field)
{
    if (!*field.name)
        ktr_refuse(r, "makes a field with no name");
    if (!has_room(r, fields))
        return;
    if (ktr_named(fields, field.name))
        field.name = numbered_name(r, fields, field.name);
    *APPEND(r->b, fields->list, fields->count) = field;
}

void ktr_add_counter(struct ktr *r, struct ktr_rows *rows, const char *name, struct expr *value)
{
    struct ktr_field field = ktr_field_of(name, value);
    field.never_null = true;
    ktr_add(r, &rows->fields, field);
}

struct ktr_fields ktr_copy_fields(struct ktr *r, const struct ktr_fields *fields)
{
    struct ktr_fields copy = {0};
    for (size_t i = 0; i < fields->count; i++)
        *APPEND(r->b, copy.list, copy.count) = fields->list[i];
    return copy;
}

void ktr_remove(struct ktr_fields *fields, const struct ktr_field *field)
{
    for (size_t i = 0; i < fields->count; i++) {
        if (&fields->list[i] == field) {
            memmove(&fields->list[i], field + 1, (--fields->count - i) * sizeof *field);
            return;
        }
    }
}

/* What is left of `room` once the nodes of the expression are taken from it; at least 0. */
static size_t room_after(const struct expr *x, size_t room)
{
    room -= room > 0;
    for (size_t i = 0; i < x->count && room > 0; i++)
        room = room_after(x->args[i], room);
    return room;
}

struct ktr_field ktr_operand(struct ktr *r, struct ktr_rows *rows, const char *name)
{
    const struct ktr_field *found = ktr_find(r, rows, name);
    if (room_after(found->value, LARGEST_OPERAND) == 0)
        ktr_project(r, rows);
    struct ktr_field operand = *found;
    if (operand.known)
        operand.value = operand.known;
    return operand;
}

struct expr *ktr_value(struct ktr *r, const struct ktr_field *field)
{
    return expr_copy(r->b, field->value, r->at);
}

struct expr *ktr_filled(struct ktr *r, const struct ktr_field *field)
{
    return field->never_empty ? ktr_value(r, field) : KTR_SQL(r, "nullif($1, '')", field->value);
}

struct expr *ktr_compared(struct ktr *r, const struct ktr_field *field)
{
    struct expr *x = ktr_filled(r, field);
    return field->ignores_case && x->type == TYPE_TEXT
               ? expr_function(r->b, "lower", EXPRS(x), r->at)
               : x;
}
