/* Reading tables of options. values.c has the types. */
#include "config/option.h"

#include "base/text.h"
#include "config/expand.h"

#include <errno.h>
#include <stdio.h>

json_t *option_fail(struct checker *c, struct place at, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    problems_add_list(c->problems, at, format, args);
    va_end(args);
    return NULL;
}

json_t *option_expected(struct checker *c, const struct option *option, const struct node *node,
                        const char *what, ...)
{
    char wanted[256];
    va_list args;
    va_start(args, what);
    (void)vsnprintf(wanted, sizeof wanted, what, args);
    va_end(args);
    if (node->type == NODE_TEXT)
        return option_fail(c, node->place, "'%s' must be %s, not '%.80s'", option->name, wanted,
                           node->text.data);
    if (node->type == NODE_NULL)
        return option_fail(c, node->place, "'%s' has no value; it must be %s", option->name,
                           wanted);
    return option_fail(c, node->place, "'%s' must be %s, not a %s", option->name, wanted,
                       node->type == NODE_LIST ? "list" : "map");
}

json_t *option_expand(struct checker *c, const struct option *option, const struct node *node,
                      const char *what)
{
    if (node->type != NODE_TEXT)
        return option_expected(c, option, node, "%s", what);
    if (c->shuns_variables && expand_has_reference(node->text))
        return NULL;
    struct buf text = {0};
    struct error err;
    json_t *value = NULL;
    if (!expand_text(&text, node->text, c->folder, c->hidden, &err)) {
        if (c->need_values || option->essential || err.code == EINVAL)
            option_fail(c, node->place, "%s", err.text);
    } else if (!(value = json_stringn(buf_slice(&text).data, text.size))) {
        option_fail(c, node->place, "'%s' expands to text that is not UTF-8", option->name);
    }
    buf_free(&text);
    return value;
}

const struct option *option_find(const struct option *table, const char *name, unsigned role)
{
    for (const struct option *o = table; o && o->name; o++)
        if (strcmp(o->name, name) == 0 && (!o->roles || !role || (o->roles & role)))
            return o;
    return NULL;
}

void option_read(struct checker *c, const struct option *option, const struct node *node,
                 json_t *values)
{
    json_t *value = option->parse(c, option, node);
    json_t *before = json_object_get(values, option->name);
    if (json_is_object(value) && json_is_object(before))
        json_object_update_new(before, value);
    else
        json_object_set_new(values, option->name, value ? value : json_null());
}

void option_fill(struct checker *c, const struct option *table, unsigned role, json_t *values)
{
    for (const struct option *o = table; o->name; o++) {
        if (o->roles && !(o->roles & role))
            continue;
        if (!json_object_get(values, o->name) && o->members)
            json_object_set_new(values, o->name, json_object());
        json_t *value = json_object_get(values, o->name);
        if (o->members && json_is_object(value))
            option_fill(c, o->members, role, value);
        else if (!value && o->fallback)
            option_read(c, o, &(struct node){.type = NODE_TEXT, .text = slice_of(o->fallback)},
                        values);
    }
}

void option_unknown(struct checker *c, const struct node *key, const char *nearest)
{
    if (nearest)
        option_fail(c, key->place, "unknown option '%s'; did you mean '%s'?", key->text.data,
                    nearest);
    else
        option_fail(c, key->place, "unknown option '%s'; remove it, or see etl-topology(5)",
                    key->text.data);
}

json_t *option_group(struct checker *c, const struct option *option, const struct node *node)
{
    const struct option *first = option->members;
    if (node->type == NODE_TEXT && option->words) {
        struct option shorthand = *first;
        shorthand.name = option->name;
        json_t *value = first->parse(c, &shorthand, node);
        return value ? json_pack("{so}", first->name, value) : NULL;
    }
    if (node->type != NODE_MAP)
        return option_expected(c, option, node, "a map such as {%s: ...}", first->name);
    json_t *values = json_object();
    for (size_t i = 0; i < node->count; i++) {
        const struct pair *entry = &node->items[i];
        const struct option *member = option_find(first, entry->key->text.data, 0);
        struct suggestion nearest = {.word = entry->key->text.data};
        for (const struct option *o = first; !member && o->name; o++)
            text_suggest(&nearest, o->name);
        if (member)
            option_read(c, member, entry->value, values);
        else
            option_unknown(c, entry->key, nearest.best);
    }
    return values;
}

json_t *option_list(struct checker *c, const struct option *option, const struct node *node)
{
    bool is_list = node->type == NODE_LIST;
    size_t count = is_list ? node->count : 1;
    if (count == 0 && option->not_empty)
        return option_fail(c, node->place, "'%s' is empty; list at least one", option->name);
    json_t *values = json_array();
    for (size_t i = 0; i < count; i++) {
        json_t *value = option->item(c, option, is_list ? node->items[i].value : node);
        if (value)
            json_array_append_new(values, value);
    }
    if (json_array_size(values) == count)
        return values;
    json_decref(values);
    return NULL;
}
