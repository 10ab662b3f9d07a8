#include "config/stage.h"

#include "base/text.h"

#include <stdlib.h>

struct stage_tables stage_tables_of(const struct catalog *catalog, const struct kind *kind)
{
    struct stage_tables t = {{stage_link_options, catalog->options}};
    for (size_t i = 0; kind && i < KIND_TABLES; i++)
        t.list[i + 2] = kind->tables[i];
    return t;
}

static const struct option *find(const struct stage_tables *t, const char *name, unsigned role)
{
    const struct option *found = NULL;
    for (size_t i = 0; !found && t->list[i]; i++)
        found = option_find(t->list[i], name, role);
    return found;
}

/* The option as the first kind that takes it has it. */
static const struct option *find_anywhere(const struct catalog *catalog, const char *name,
                                          unsigned roles)
{
    const struct option *found = NULL;
    for (const struct kind *const *k = catalog->kinds; !found && *k; k++) {
        struct stage_tables t = stage_tables_of(catalog, *k);
        found = (*k)->role & roles ? find(&t, name, (*k)->role) : NULL;
    }
    return found;
}

static void report_unknown(struct checker *c, const struct catalog *catalog, const struct node *key)
{
    struct suggestion nearest = {.word = key->text.data};
    for (const struct kind *const *k = catalog->kinds; *k; k++) {
        struct stage_tables t = stage_tables_of(catalog, *k);
        for (size_t i = 0; t.list[i]; i++)
            for (const struct option *o = t.list[i]; o->name; o++)
                text_suggest(&nearest, o->name);
    }
    option_unknown(c, key, nearest.best);
}

const char *stage_role_name(enum role role)
{
    return role == ROLE_SOURCE ? "source" : role == ROLE_SINK ? "sink" : "processor";
}

static const struct kind *kind_named(const struct catalog *catalog, const char *name,
                                     unsigned roles)
{
    for (const struct kind *const *k = catalog->kinds; *k; k++)
        if (((*k)->role & roles) && strcmp((*k)->name, name) == 0)
            return *k;
    return NULL;
}

static const struct kind *choose_kind(struct draft *d, const struct catalog *catalog)
{
    const struct node *stage = d->entry->value;
    const struct kind *chosen = NULL;
    for (size_t i = 0; stage->type == NODE_MAP && i < stage->count; i++) {
        const struct node *key = stage->items[i].key;
        const struct kind *kind = kind_named(catalog, key->text.data, d->role);
        if (kind && chosen)
            option_fail(d->checker, key->place,
                        "a stage has one kind, and this has both '%s' and '%s'; make two stages",
                        chosen->name, kind->name);
        else if (kind)
            chosen = kind;
    }
    if (chosen)
        return chosen;
    struct buf names = {0};
    for (const struct kind *const *k = catalog->kinds; *k; k++)
        if ((*k)->role == d->role)
            buf_format(&names, "%s'%s'", names.size ? ", " : "", (*k)->name);
    option_fail(d->checker, d->entry->key->place, "%s '%s' has no kind; give it one of %s%s",
                stage_role_name(d->role), d->entry->key->text.data, buf_string(&names),
                stage->type == NODE_MAP ? "" : ", indented below its name");
    buf_free(&names);
    return NULL;
}

static void read_entry(struct draft *d, const struct catalog *catalog, const struct kind *kind,
                       const struct pair *entry)
{
    const char *name = entry->key->text.data;
    struct stage_tables tables = stage_tables_of(catalog, kind);
    const struct option *option =
        kind ? find(&tables, name, d->role) : find_anywhere(catalog, name, d->role);
    if (option)
        option_read(d->checker, option, entry->value, d->options);
    else if (!find_anywhere(catalog, name, ~0U))
        report_unknown(d->checker, catalog, entry->key);
    else if (!kind || !find_anywhere(catalog, name, d->role))
        option_fail(d->checker, entry->key->place, "'%s' does not apply to a %s; remove it", name,
                    stage_role_name(d->role));
    else if (!kind_named(catalog, name, d->role))
        option_fail(d->checker, entry->key->place, "'%s' does not apply to a '%s' %s; remove it",
                    name, kind->name, stage_role_name(d->role));
}

bool stage_can_default(const struct catalog *catalog, const char *name)
{
    return !kind_named(catalog, name, ~0U) && strcmp(name, "id") != 0 &&
           strcmp(name, "topic") != 0 && strcmp(name, "after") != 0;
}

const struct kind *stage_check(struct draft *d, const struct catalog *catalog)
{
    const struct kind *kind = choose_kind(d, catalog);
    struct stage_tables tables = stage_tables_of(catalog, kind);
    for (size_t i = 0; d->defaults && i < d->defaults->count; i++) {
        const struct pair *entry = &d->defaults->items[i];
        const struct option *option = find(&tables, entry->key->text.data, d->role);
        if (option && stage_can_default(catalog, option->name))
            option_read(d->checker, option, entry->value, d->options);
    }
    const struct node *stage = d->entry->value;
    for (size_t i = 0; stage->type == NODE_MAP && i < stage->count; i++)
        read_entry(d, catalog, kind, &stage->items[i]);
    for (size_t i = 0; tables.list[i]; i++)
        option_fill(d->checker, tables.list[i], d->role, d->options);
    catalog->check(d);
    if (kind && kind->check)
        kind->check(d);
    return kind;
}

void stage_check_defaults(struct checker *c, const struct node *defaults,
                          const struct catalog *catalog)
{
    for (size_t i = 0; i < defaults->count; i++) {
        const struct pair *entry = &defaults->items[i];
        const char *name = entry->key->text.data;
        const struct option *option = find_anywhere(catalog, name, ~0U);
        if (!option)
            report_unknown(c, catalog, entry->key);
        else if (!stage_can_default(catalog, name))
            option_fail(c, entry->key->place, "'%s' cannot have a default; set it on each stage",
                        name);
        else
            json_decref(option->parse(c, option, entry->value));
    }
}

bool draft_has(const struct draft *d, const char *option)
{
    return node_find(d->entry->value, option) != NULL;
}

struct place draft_place(const struct draft *d, const char *option)
{
    const struct node *value = node_get(d->entry->value, option);
    if (!value)
        value = node_get(d->defaults, option);
    return (value ? value : d->entry->key)->place;
}

void draft_refuse(struct draft *d, const char *option, const char *why)
{
    const struct pair *entry = node_find(d->entry->value, option);
    if (json_object_del(d->options, option) == 0 && entry)
        option_fail(d->checker, entry->key->place, "'%s' %s", option, why);
}
