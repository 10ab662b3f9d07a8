/* What a name in an expression refers to. */
#include "sql/parser/binder.h"

#ifdef HAVE_PG_QUERY

#include "base/text.h"

const struct extra *find_extra(const struct binder *b, struct name name, bool is_call)
{
    for (size_t i = 0; i < b->catalog->extra_count; i++) {
        const struct extra *e = &b->catalog->extras[i];
        if (e->is_call == is_call && name_matches(name, e->name, false))
            return e;
    }
    return NULL;
}

struct table *table_in(struct binder *b, const struct scope *s, struct name name, size_t at)
{
    for (int exactly = 1; exactly >= 0; exactly--)
        for (size_t i = 0; i < s->count; i++) {
            if (!name_matches(name, s->tables[i]->name, exactly))
                continue;
            if (i < s->first)
                refuse(b, at, "\"%s\" is no part of this join; write CROSS JOIN for the comma",
                       name.text);
            return s->tables[i];
        }
    return NULL;
}

struct table *find_table(struct binder *b, struct name name, size_t at)
{
    struct table *t = NULL;
    for (const struct scope *s = b->scope; s && !t; s = s->outer)
        t = table_in(b, s, name, at);
    return t;
}

static const char *path_of(struct binder *b, const struct name *parts, size_t count)
{
    struct buf path = {0};
    for (size_t i = 0; i < count; i++)
        buf_format(&path, "%s%s", i > 0 ? "." : "", parts[i].text);
    const char *text = arena_copy(&b->source->arena, buf_slice(&path));
    buf_free(&path);
    return text;
}

/* `x` is what the first part names. */
static struct expr *follow(struct binder *b, struct expr *x, const struct name *parts, size_t count)
{
    return count > 1 ? expr_field(b, x, path_of(b, parts + 1, count - 1)) : x;
}

static struct expr *refuse_column(struct binder *b, const struct scope *s, struct name name,
                                  size_t at)
{
    struct suggestion near = {.word = name.text};
    for (size_t i = s->first; i < s->count; i++)
        for (size_t j = 0; j < s->tables[i]->count; j++)
            text_suggest(&near, s->tables[i]->entries[j].name);
    if (near.best)
        return refuse(b, at, "there is no column \"%s\"; did you mean \"%s\"?", name.text,
                      near.best);
    return refuse(b, at, "there is no column \"%s\"; %s", name.text,
                  s->count > s->first ? "add it to the subquery's select list"
                                      : "name a table in FROM, or put text in single quotes");
}

/* The field in whichever of the tables has it. */
static struct expr *bind_field(struct binder *b, const struct scope *s, const struct name *parts,
                               size_t count, size_t at)
{
    struct expr *either = expr_new(b, EXPR_CALL, TYPE_ANY, at);
    const char *path = path_of(b, parts, count);
    for (size_t i = s->first; i < s->count; i++)
        table_add_fields(b, s->tables[i], path, either);
    if (either->count == 0)
        return refuse_column(b, s, parts[0], at);
    return either->count == 1 ? either->args[0] : expr_call(b, "either", either);
}

static struct expr *bind_qualified(struct binder *b, struct table *t, const struct name *parts,
                                   size_t count, size_t at)
{
    const struct entry *e = table_entry(b, t, parts[0], at);
    if (e)
        return follow(b, table_column(b, t, e, at), parts, count);
    if (t->plan->kind == PLAN_UNNEST)
        return expr_field(b, table_record(b, t, at), path_of(b, parts, count));
    return bind_field(b, &(struct scope){.tables = &t, .count = 1}, parts, count, at);
}

struct expr *bind_declared(struct binder *b, const struct scope *s, struct name name, size_t at)
{
    struct expr *found = NULL;
    size_t count = 0;
    for (size_t i = 0; i < s->merged_count; i++) {
        const struct merged *m = &s->merged[i];
        if (m->first >= s->first && !m->is_merged && name_matches(name, m->name, !m->is_listed) &&
            count++ == 0)
            found = expr_copy(b, m->expr, at);
    }
    for (size_t i = s->first; i < s->count; i++) {
        const struct entry *e = table_entry(b, s->tables[i], name, at);
        if (e && e->column && !e->is_merged && count++ == 0)
            found = table_column(b, s->tables[i], e, at);
    }
    const struct extra *extra = count != 1 ? find_extra(b, name, false) : NULL;
    if (extra && extra->is_uniform && b->has_table_function)
        return expr_parameter(b, extra, at);
    if (count > 1)
        refuse(b, at, "several tables have a column \"%s\"; write TABLE.%s", name.text, name.text);
    return found;
}

static bool is_open(const struct scope *s)
{
    for (size_t i = s->first; i < s->count; i++)
        if (table_is_open(s->tables[i]))
            return true;
    return false;
}

struct expr *bind_name(struct binder *b, const struct name *parts, size_t count, size_t at)
{
    if (b->is_typed)
        return bind_declared_name(b, parts, count, at);
    /* A scope that has any field at all hides all of those around it but their tables' names. */
    const struct scope *open = NULL, *s = b->scope;
    do {
        struct table *t = count > 1 ? table_in(b, s, parts[0], at) : NULL;
        if (t)
            return bind_qualified(b, t, parts + 1, count - 1, at);
        if (open)
            continue;
        struct expr *x = bind_declared(b, s, parts[0], at);
        if (x)
            return follow(b, x, parts, count);
        t = table_in(b, s, parts[0], at);
        if (t)
            return table_record(b, t, at);
        open = is_open(s) ? s : NULL;
    } while ((s = s->outer));
    return bind_field(b, open ? open : b->scope, parts, count, at);
}

struct expr *bind_reference(struct binder *b, const PgQuery__ColumnRef *ref)
{
    size_t at = source_place(b->source, ref->location), count = ref->n_fields;
    bool has_star = IS(ref->fields[count - 1], A_STAR);
    struct name *parts = arena_zeroed(&b->source->arena, count, sizeof *parts);
    for (size_t i = 0; i < count - has_star; i++)
        parts[i] = name_of(b, ref->fields[i], at);
    if (!has_star)
        return bind_name(b, parts, count, at);
    if (b->is_typed)
        return decline(b, at, "a whole row as a value is not supported; name its columns");
    struct table *t = count == 2 ? find_table(b, parts[0], at) : NULL;
    return t ? table_record(b, t, at)
             : decline(b, at, ".* is supported only after the name of a table in FROM");
}

bool scope_knows(struct binder *b, struct name name, size_t at)
{
    for (size_t i = 0; i < b->scope->count; i++) {
        const struct table *t = b->scope->tables[i];
        if (b->is_typed && table_entry(b, t, name, at))
            return true;
        if (b->is_typed)
            continue;
        for (size_t j = 0; j < t->plan->scan.field_count; j++)
            if (name_matches(name, t->plan->scan.fields[j].path, true))
                return true;
        for (size_t j = t->count; j < t->plan->binding_count; j++)
            if (name_matches(name, t->plan->bindings[j].column->name, true))
                return true;
        if (table_entry(b, t, name, at))
            return true;
    }
    return false;
}

#endif
