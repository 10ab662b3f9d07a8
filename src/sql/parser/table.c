/* Tables, and the columns that they gain as they are asked for fields. */
#include "sql/parser/binder.h"

#ifdef HAVE_PG_QUERY

#include <strings.h>

bool name_matches(struct name name, const char *text, bool exactly)
{
    return text && (exactly || name.is_quoted ? strcmp : strcasecmp)(name.text, text) == 0;
}

struct table *table_new(struct binder *b, struct plan *plan)
{
    struct table *t = binder_new(b, 1, sizeof *t);
    t->plan = plan;
    return t;
}

struct table *table_scan(struct binder *b, const char *name, const char *function, size_t at)
{
    struct arena *a = &b->statement->arena;
    struct table *t = table_new(b, plan_new(b, PLAN_SCAN, NULL, at));
    t->plan->scan.table = arena_copy(a, slice_of(name));
    t->plan->scan.function = function ? arena_copy(a, slice_of(function)) : NULL;
    *APPEND(b, t->entries, t->count) = (struct entry){.name = "*", .spreads = true};
    for (size_t i = 0; function && i < b->catalog->extra_count; i++) {
        const struct extra *e = &b->catalog->extras[i];
        if (e->is_uniform)
            *APPEND(b, t->entries, t->count) = (struct entry){.name = e->name, .uniform = e};
    }
    return t;
}

struct table *table_over(struct binder *b, struct plan *plan)
{
    struct table *t = table_new(b, plan);
    for (size_t i = 0; i < plan->column_count; i++)
        *APPEND(b, t->entries, t->count) =
            (struct entry){.name = plan->columns[i]->name, .column = plan->columns[i]};
    return t;
}

bool table_is_open(const struct table *t)
{
    for (size_t i = 0; i < t->count; i++)
        if (t->entries[i].spreads)
            return true;
    return false;
}

struct entry *table_entry(struct binder *b, const struct table *t, struct name name, size_t at)
{
    struct entry *found = NULL;
    for (int exactly = 1; exactly >= 0 && !found; exactly--)
        for (struct entry *e = t->entries; e && e < t->entries + t->count; e++) {
            if (e->spreads || !name_matches(name, e->name, exactly))
                continue;
            if (found && (!e->uniform || e->uniform != found->uniform))
                refuse(b, at, "the subquery has two columns called \"%s\"; rename one with AS",
                       name.text);
            found = found ? found : e;
        }
    return found;
}

static struct expr *scan_read(struct binder *b, struct scan *scan, struct field wanted,
                              const char *name, enum type type, size_t at)
{
    for (size_t i = 0; i < scan->field_count; i++) {
        const struct field *f = &scan->fields[i];
        if (f->source == wanted.source && f->extra == wanted.extra &&
            (f->source != FIELD_PATH || strcmp(f->path, name) == 0))
            return expr_column(b, f->column, at);
    }
    wanted.column = column_new(b, name, type);
    wanted.path = wanted.source == FIELD_PATH ? wanted.column->name : NULL;
    *APPEND(b, scan->fields, scan->field_count) = wanted;
    return expr_column(b, wanted.column, at);
}

struct expr *table_extra(struct binder *b, struct table *t, const struct extra *e, size_t at)
{
    struct field f = {.source = FIELD_EXTRA, .extra = (size_t)(e - b->catalog->extras)};
    return scan_read(b, &t->plan->scan, f, e->name, e->type, at);
}

struct expr *table_column(struct binder *b, struct table *t, const struct entry *e, size_t at)
{
    if (e->obstacle)
        return decline(b, at, "%s", e->obstacle);
    if (e->as_text && b->is_typed)
        return expr_template(b, "$1 #>> '{}'", EXPRS(expr_column(b, e->column, at)), NULL, at);
    if (e->column)
        return convert(b, expr_column(b, e->column, at), e->as_text ? TYPE_TEXT : TYPE_ANY);
    if (e->uniform)
        return table_extra(b, t, e->uniform, at);
    return scan_read(b, &t->plan->scan, (struct field){.source = FIELD_RECORD}, t->plan->scan.table,
                     TYPE_ANY, at);
}

/* A field of a record that a subquery passes on is read by the scan, and passed on beside it. */
static struct expr *field_of(struct binder *b, struct table *t, const struct entry *record,
                             const char *path, size_t at)
{
    struct plan *plan = t->plan;
    if (plan->kind == PLAN_SCAN)
        return scan_read(b, &plan->scan, (struct field){.source = FIELD_PATH}, path, TYPE_ANY, at);
    if (!record->origin)
        return expr_field(b, table_column(b, t, record, at), path);
    struct expr *inner = field_of(b, record->origin, record->original, path, at);
    for (size_t i = 0; i < plan->binding_count; i++)
        if (expr_equal(plan->bindings[i].expr, inner, false))
            return expr_column(b, plan->bindings[i].column, at);
    return expr_column(b, plan_bind(b, plan, path, inner), at);
}

void table_add_fields(struct binder *b, struct table *t, const char *path, struct expr *either)
{
    for (size_t i = 0; i < t->count && !b->failed; i++)
        if (t->entries[i].spreads)
            expr_add(b, either, field_of(b, t, &t->entries[i], path, either->at));
}

struct expr *table_record(struct binder *b, struct table *t, size_t at)
{
    bool is_single = t->count > 0 && (t->entries[0].spreads || t->plan->kind == PLAN_UNNEST);
    for (size_t i = 1; i < t->count; i++)
        is_single &= t->entries[i].uniform != NULL;
    if (is_single)
        return table_column(b, t, &t->entries[0], at);
    if (table_is_open(t))
        return refuse(b, at, "\"%s\" has * and other columns, so it is no one record; name a field",
                      t->name);
    struct expr *object = expr_new(b, EXPR_CALL, TYPE_ANY, at);
    for (size_t i = 0; i < t->count; i++) {
        expr_add(b, object, expr_text(b, t->entries[i].name, at));
        expr_add(b, object, table_column(b, t, &t->entries[i], at));
    }
    return expr_call(b, "json_build_object", object);
}

const struct table *scope_owner(const struct scope *s, const struct column *column)
{
    for (size_t i = 0; i < s->count; i++) {
        const struct plan *plan = s->tables[i]->plan;
        for (size_t j = 0; s->tables[i]->is_rebound && j < s->tables[i]->count; j++)
            if (s->tables[i]->entries[j].column == column)
                return s->tables[i];
        for (size_t j = 0; j < plan->scan.field_count; j++)
            if (plan->scan.fields[j].column == column)
                return s->tables[i];
        for (size_t j = 0; j < plan->binding_count; j++)
            if (plan->bindings[j].column == column)
                return s->tables[i];
    }
    return NULL;
}

const struct column *scope_column_in(const struct scope *s, const struct expr *x)
{
    const struct column *found = x->column && scope_owner(s, x->column) ? x->column : NULL;
    for (size_t i = 0; i < x->count && !found; i++)
        found = scope_column_in(s, x->args[i]);
    return found;
}

const struct extra *uniform_of(const struct binder *b, const struct expr *x)
{
    if (x->kind == EXPR_PARAMETER)
        return &b->catalog->extras[x->parameter];
    const struct table *t = x->column && !b->is_typed ? scope_owner(b->scope, x->column) : NULL;
    for (size_t i = 0; t && i < t->plan->scan.field_count; i++) {
        const struct field *f = &t->plan->scan.fields[i];
        if (f->column == x->column && f->source == FIELD_EXTRA)
            return b->catalog->extras[f->extra].is_uniform ? &b->catalog->extras[f->extra] : NULL;
    }
    for (size_t i = 0; t && i < t->count; i++)
        if (t->entries[i].column == x->column)
            return t->entries[i].uniform;
    return NULL;
}

#endif
