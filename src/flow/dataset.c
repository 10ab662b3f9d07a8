/* Datasets, known tables and traits. */
#include "flow/flow.h"

#include "flow/compose/connector.h"

static const char *keep(struct flow *f, const char *text)
{
    return arena_copy(binder_arena(f->binder), slice_of(text));
}

const char *trait(const struct traits *t, const char *name)
{
    for (size_t i = 0; i < t->count; i++)
        if (strcmp(t->list[i].name, name) == 0)
            return t->list[i].value;
    return NULL;
}

void trait_set(struct flow *f, struct traits *t, const char *name, const char *value)
{
    size_t i = 0;
    while (i < t->count && strcmp(t->list[i].name, name) != 0)
        i++;
    if (i == t->count && value)
        APPEND(f->binder, t->list, t->count)->name = keep(f, name);
    if (value)
        t->list[i].value = keep(f, value);
    else if (i < t->count)
        memmove(&t->list[i], &t->list[i + 1], (--t->count - i) * sizeof *t->list);
}

static struct traits copy_traits(struct flow *f, struct traits t)
{
    struct traits twin = {0};
    for (size_t i = 0; i < t.count; i++)
        *APPEND(f->binder, twin.list, twin.count) = t.list[i];
    return twin;
}

struct dataset *dataset_new(struct flow *f, enum dataset_kind kind, const char *name)
{
    struct dataset *d = binder_new(f->binder, 1, sizeof *d);
    *d = (struct dataset){.kind = kind, .name = keep(f, name), .repeats = 1};
    return d;
}

struct dataset_field *dataset_add_field(struct flow *f, struct dataset *d, const char *name,
                                        struct declared_type type)
{
    struct dataset_field *field = APPEND(f->binder, d->fields, d->field_count);
    *field = (struct dataset_field){.name = keep(f, name), .type = type};
    return field;
}

struct dataset *dataset_copy(struct flow *f, const struct dataset *d)
{
    struct dataset *twin = binder_new(f->binder, 1, sizeof *twin);
    *twin = *d;
    twin->traits = copy_traits(f, d->traits);
    twin->fields = NULL;
    twin->field_count = 0;
    for (const struct dataset_field *x = d->fields; x < d->fields + d->field_count; x++)
        dataset_add_field(f, twin, x->name, x->type)->traits = copy_traits(f, x->traits);
    return twin;
}

static bool is_table(const struct dataset *d, const char *schema, const char *name)
{
    return d->kind == DATASET_TABLE && strcmp(d->name, name) == 0 &&
           strcmp(d->schema ? d->schema : "public", schema ? schema : "public") == 0;
}

/* Without "./" in front or "/" behind. */
static struct slice bare_path(const char *path)
{
    while (path[0] == '.' && path[1] == '/')
        path += 1 + strspn(path + 1, "/");
    struct slice bare = slice_of(path);
    while (bare.size > 1 && bare.data[bare.size - 1] == '/')
        bare.size--;
    return bare;
}

bool dataset_same(const struct dataset *x, const struct dataset *y)
{
    if (y->kind == DATASET_TABLE)
        return is_table(x, y->schema, y->name);
    return x->kind == DATASET_FILE && y->kind == DATASET_FILE && x->path && y->path &&
           slice_equal(bare_path(x->path), bare_path(y->path));
}

bool dataset_disturbs(const struct dataset *changed, const struct dataset *other)
{
    return dataset_same(changed, other) ||
           (changed->kind == DATASET_TABLE && other->kind == DATASET_TABLE && !other->path &&
            (trait(&changed->traits, "watched") || trait(&other->traits, "derived")));
}

const char *dataset_title(struct flow *f, const struct dataset *d)
{
    if (d->kind == DATASET_TABLE)
        return binder_format(f->binder, "the table %s%s%s", d->schema ? d->schema : "",
                             d->schema ? "." : "", d->name);
    if (d->kind == DATASET_FILE)
        return binder_format(f->binder, "the file %s", d->path ? d->path : d->name);
    return binder_format(f->binder, d->kind == DATASET_ROWS ? "the rows of %s" : "the result %s",
                         d->name);
}

struct dataset *flow_table(struct flow *f, const char *schema, const char *name, size_t at)
{
    for (size_t i = f->table_count; i-- > 0;)
        if (is_table(f->tables[i], schema, name))
            return dataset_copy(f, f->tables[i]);
    struct dataset *d = f->describe ? f->describe(f->describe_context, f, schema, name, at) : NULL;
    if (d && !trait(&d->traits, TRAIT_COLUMNS_FROM))
        flow_declare(f, d);
    return d;
}

void flow_declare(struct flow *f, const struct dataset *table)
{
    struct dataset *twin = dataset_copy(f, table);
    *APPEND(f->binder, f->tables, f->table_count) = twin;
}
