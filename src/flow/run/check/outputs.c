/* The outputs of a flow, and their rows in memory. */
#include "flow/run/check/checker.h"

struct output *check_find_output(const struct outputs *all, const struct dataset *d, size_t results)
{
    for (struct output *o = all->list; o < all->list + all->count; o++)
        if (d->kind == DATASET_CONSOLE ? o->dataset->kind == DATASET_CONSOLE && results-- == 0
                                       : dataset_same(o->dataset, d))
            return o;
    return NULL;
}

struct outputs check_list_outputs(struct flow *f)
{
    struct outputs all = {0};
    for (size_t i = 0; i < f->step_count; i++) {
        const struct flow_step *s = f->steps[i];
        if (s->kind != FLOW_WRITE && s->kind != FLOW_DROP)
            continue;
        struct output *o = check_find_output(&all, s->dataset, SIZE_MAX);
        if (!o)
            o = APPEND(f->binder, all.list, all.count);
        if (!o->dataset || o->is_dropped || s->kind == FLOW_DROP || s->mode != WRITE_APPEND)
            *o = (struct output){.dataset = s->dataset, .is_dropped = s->kind == FLOW_DROP};
        o->step = s;
        o->writes += s->plan != NULL;
    }
    return all;
}

const char *check_title(struct flow *f, const struct output *o)
{
    const char *place = flow_place(f, o->step->at);
    return o->dataset->kind == DATASET_CONSOLE && *place
               ? binder_format(f->binder, "the result at %s", place)
               : dataset_title(f, o->dataset);
}

struct dataset *check_no_rows(struct flow *f, const struct dataset *shape)
{
    struct dataset *rows = dataset_new(f, DATASET_ROWS, shape->name);
    rows->fields = shape->fields;
    rows->field_count = shape->field_count;
    return rows;
}

bool check_collect(void *context, const struct value *row, struct error *err)
{
    (void)err;
    const struct collector *c = context;
    struct binder *b = c->flow->binder;
    size_t count = c->rows->row_count++ * c->rows->field_count;
    for (size_t i = 0; i < c->rows->field_count; i++)
        *APPEND(b, c->rows->values, count) = value_keep(row[i], binder_arena(b));
    return true;
}

struct dataset *check_gather(struct flow *f, struct row_source rows, struct error *err)
{
    struct collector c = {f, check_no_rows(f, rows.shape)};
    return source_pour(rows, check_collect, &c, err) ? c.rows : NULL;
}
