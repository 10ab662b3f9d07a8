#include "flow/run/inputs.h"

#include "flow/files/csv.h"
#include "flow/run/packing.h"

#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

/* A path as written may have an equals sign in it, so NAME is looked for and not split off. */
static const char *file_for(const struct flow_input *input, const char *name, bool any_case)
{
    size_t size = strlen(name);
    bool matches = (any_case ? strncasecmp : strncmp)(input->given, name, size) == 0;
    return matches && input->given[size] == '=' ? input->given + size + 1 : NULL;
}

static const char *file_for_table(const struct flow_input *input, struct flow *f,
                                  const struct dataset *d)
{
    const char *whole =
        binder_format(f->binder, "%s.%s", d->schema ? d->schema : "public", d->name);
    const char *file = file_for(input, whole, true);
    return file ? file : file_for(input, d->name, true);
}

static bool is_regular(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISREG(facts.st_mode);
}

/* The file need not exist yet. A pipe is left for the run to read. */
static void give_file(struct flow *f, struct dataset *table, const char *path)
{
    struct error ignored;
    FILE *in = is_regular(path) ? packing_open(path, &ignored) : NULL;
    table->path = path;
    table->style = csv_style.name;
    csv_guess_layout(f, table, in);
    if (in)
        packing_close(in, true, path, &ignored);
}

/* A file that cannot tell leaves the table with no fields, for a CREATE TABLE to give. */
static void infer(struct flow_inputs *all, struct flow_input *input, struct flow *f,
                  const struct dataset *table, const char *path)
{
    struct dataset *d = dataset_copy(f, table);
    struct error err;
    give_file(f, d, path);
    FILE *in = NULL;
    if (access(path, F_OK) == 0 && !is_regular(path))
        error_set(&err,
                  "%s is not a file that can be read twice; give the columns of %s with --schema",
                  path, d->name);
    else
        in = packing_open(path, &err);
    if (!in || !packing_close(in, csv_infer_fields(f, d, in, &err), path, &err)) {
        input->problem = arena_copy(&all->arena, slice_of(err.text));
        return;
    }
    input->fields = arena_zeroed(&all->arena, d->field_count, sizeof *input->fields);
    input->field_count = d->field_count;
    for (size_t i = 0; i < d->field_count; i++)
        input->fields[i] =
            (struct dataset_field){.name = arena_copy(&all->arena, slice_of(d->fields[i].name)),
                                   .type = d->fields[i].type};
}

static struct dataset *describe(void *context, struct flow *f, const char *schema, const char *name,
                                size_t at)
{
    struct flow_inputs *all = context;
    struct dataset *d = NULL;
    struct error err;
    if (all->db && !all->db->driver->describe(all->db, f, schema, name, &d, &err))
        refuse(f->binder, at, "%s", err.text);
    if (d || flow_failed(f))
        return flow_failed(f) ? NULL : d;
    d = dataset_new(f, DATASET_TABLE, name);
    d->schema = schema ? binder_format(f->binder, "%s", schema) : NULL;
    for (size_t k = all->count; k-- > 0;) {
        struct flow_input *input = &all->list[k];
        const char *path = file_for_table(input, f, d);
        if (!path)
            continue;
        if (!input->fields && !input->problem)
            infer(all, input, f, d, path);
        d->path = path;
        for (size_t i = 0; input->fields && i < input->field_count; i++)
            dataset_add_field(f, d, input->fields[i].name, input->fields[i].type);
        return d;
    }
    return NULL;
}

void inputs_offer(struct flow_inputs *all, struct flow *f)
{
    f->describe = describe;
    f->describe_context = all;
}

/* Whether a step takes what is there before the flow runs: no rows have been written to it. */
static bool takes_from_outside(const struct flow *f, const struct flow_step *s)
{
    bool appends = s->kind == FLOW_WRITE && s->mode == WRITE_APPEND && s->plan &&
                   s->dataset->kind == DATASET_TABLE;
    if ((s->kind != FLOW_READ && !appends) || s->dataset->kind == DATASET_ROWS)
        return false;
    for (struct flow_step *const *earlier = f->steps; *earlier != s; earlier++)
        if ((*earlier)->kind == FLOW_WRITE && (*earlier)->plan &&
            dataset_same((*earlier)->dataset, s->dataset))
            return false;
    return true;
}

static const char *file_for_step(const struct flow_input *input, struct flow *f,
                                 const struct flow_step *s)
{
    const struct dataset *d = s->dataset;
    const char *file = d->kind == DATASET_TABLE ? file_for_table(input, f, d)
                       : d->path                ? file_for(input, d->path, false)
                                                : NULL;
    file = file ? file : file_for(input, s->name, true);
    return file ? file : file_for(input, d->name, true);
}

/* A script that makes the table before it uses it thereby only declares it. */
static void give_table(struct flow *f, const struct flow_step *first, const char *path)
{
    struct dataset *table = dataset_copy(f, first->dataset);
    bool is_before = true;
    for (size_t i = 0; i < f->step_count; i++) {
        struct flow_step *s = f->steps[i];
        is_before = is_before && s != first;
        if (!s->dataset || !dataset_same(s->dataset, table))
            continue;
        if (is_before && s->kind != FLOW_READ) {
            flow_remove(f, s);
            i--;
        } else {
            give_file(f, s->dataset, path);
        }
    }
}

static void refuse_input(struct flow *f, const struct flow_input *input)
{
    struct buf names = {0};
    struct map said = {0};
    for (size_t i = 0; i < f->step_count && names.size < 600; i++) {
        const struct flow_step *s = f->steps[i];
        if (!takes_from_outside(f, s))
            continue;
        const char *name = s->dataset->kind == DATASET_TABLE ? s->dataset->name : s->name;
        if (map_find(&said, slice_of(name)))
            continue;
        map_add(&said, slice_of(name), 1);
        buf_format(&names, "%s%s", names.size > 0 ? ", " : "", name);
        if (s->dataset->kind == DATASET_FILE && s->dataset->path)
            buf_format(&names, " (%s)", s->dataset->path);
    }
    refuse(f->binder, 0, "--input %.*s matches nothing that the flow reads%s%s",
           (int)strcspn(input->given, "="), input->given, names.size > 0 ? "; it reads " : "",
           buf_string(&names));
    map_free(&said);
    buf_free(&names);
}

/* A table of --schema may be given whether or not this flow reads it, so that one list of flags
 * serves many queries. */
static bool is_declared(struct flow *f, const struct flow_input *input)
{
    for (size_t i = 0; i < f->table_count; i++) {
        bool is_touched = false;
        for (size_t k = 0; k < f->step_count; k++)
            is_touched |= f->steps[k]->dataset && dataset_same(f->steps[k]->dataset, f->tables[i]);
        if (!is_touched && file_for_table(input, f, f->tables[i]))
            return true;
    }
    return false;
}

/* Whatever else is said of a table without columns, the cause is in its file. */
static void explain_missing_columns(const struct flow_inputs *all, struct flow *f)
{
    for (const struct flow_input *input = all->list; input < all->list + all->count; input++) {
        size_t i = f->table_count;
        while (i > 0 && !file_for_table(input, f, f->tables[i - 1]))
            i--;
        if (input->problem && i > 0 && f->tables[i - 1]->field_count == 0) {
            binder_recover(f->binder);
            refuse(f->binder, 0, "%s", input->problem);
        }
    }
}

void inputs_apply(struct flow_inputs *all, struct flow *f)
{
    explain_missing_columns(all, f);
    for (const struct flow_input *input = all->list;
         input < all->list + all->count && !flow_failed(f); input++) {
        struct flow_step **matches = NULL;
        size_t count = 0;
        for (size_t i = 0; i < f->step_count; i++)
            if (takes_from_outside(f, f->steps[i]) && file_for_step(input, f, f->steps[i]))
                *APPEND(f->binder, matches, count) = f->steps[i];
        for (size_t i = 0; i < count; i++) {
            const char *path = file_for_step(input, f, matches[i]);
            if (matches[i]->dataset->kind == DATASET_TABLE) {
                give_table(f, matches[i], path);
            } else {
                matches[i]->dataset = dataset_copy(f, matches[i]->dataset);
                matches[i]->dataset->path = path;
            }
        }
        if (count == 0 && !is_declared(f, input) && !flow_black_box(f, NULL))
            refuse_input(f, input);
    }
}
