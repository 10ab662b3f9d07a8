/* Turns rows into steps of the flow, and steps into rows. */
#include "flow/kettle_in/values.h"

static struct expr *new_column(struct ktr *r, struct plan *project, const char *name,
                               const struct expr *value)
{
    return expr_column(r->b, plan_bind(r->b, project, name, expr_copy(r->b, value, r->at)), r->at);
}

struct expr *ktr_column_for(struct ktr *r, struct plan *project, const char *name,
                            const struct expr *value)
{
    for (size_t i = 0; i < project->binding_count; i++)
        if (expr_equal(project->bindings[i].expr, value, false))
            return expr_column(r->b, project->bindings[i].column, r->at);
    return new_column(r, project, name, value);
}

void ktr_project(struct ktr *r, struct ktr_rows *rows)
{
    struct plan *project = plan_new(r->b, PLAN_PROJECT, rows->plan, r->at);
    for (size_t i = 0; i < rows->fields.count; i++) {
        struct ktr_field *field = &rows->fields.list[i];
        field->value = new_column(r, project, field->name, field->value);
    }
    for (size_t i = 0; i < rows->order.count; i++) {
        struct ktr_field *key = &rows->order.keys[i].field;
        key->value = ktr_column_for(r, project, key->name, key->value);
    }
    /* Few engines have rows without columns. */
    if (project->column_count == 0)
        plan_bind(r->b, project, "one", ktr_number(r, 1));
    rows->plan = project;
}

void ktr_filter(struct ktr *r, struct ktr_rows *rows, struct expr *condition)
{
    rows->plan = plan_filter(r->b, rows->plan, condition);
    rows->order.is_counted = false;
}

bool ktr_have_one_layout(struct ktr *r, const struct ktr_fields *x, const struct ktr_fields *y)
{
    if (x->count != y->count)
        ktr_refuse(r, "gets rows of %zu fields and rows of %zu; give them the same fields",
                   x->count, y->count);
    for (size_t i = 0; i < x->count && !ktr_stopped(r); i++) {
        const struct ktr_field *one = &x->list[i], *other = &y->list[i];
        if (ktr_kind(one->value->type) != ktr_kind(other->value->type))
            ktr_refuse(r,
                       "gets rows whose field %zu is the %s '%s', and rows where it is the %s "
                       "'%s'; give them the same types",
                       i + 1, ktr_type_name(one->value->type, &one->mask), one->name,
                       ktr_type_name(other->value->type, &other->mask), other->name);
    }
    return !ktr_stopped(r);
}

/* Leaves the plan with a column for each field, and no others. */
static void strip(struct ktr *r, struct ktr_rows *rows)
{
    rows->order = (struct ktr_order){0};
    bool is_bare = rows->plan->column_count == rows->fields.count && rows->fields.count > 0;
    for (size_t i = 0; is_bare && i < rows->fields.count; i++)
        is_bare = rows->fields.list[i].value->column == rows->plan->columns[i];
    if (!is_bare)
        ktr_project(r, rows);
}

void ktr_unite(struct ktr *r, struct ktr_rows *rows, struct ktr_rows *more)
{
    if (!ktr_have_one_layout(r, &rows->fields, &more->fields))
        return;
    strip(r, rows);
    strip(r, more);
    rows->plan = plan_set(r->b, PLAN_UNION, true, rows->plan, more->plan, r->at);
    for (size_t i = 0; i < rows->fields.count && !ktr_stopped(r); i++) {
        struct ktr_field *field = &rows->fields.list[i];
        field->value = expr_column(r->b, rows->plan->columns[i], r->at);
        field->known = NULL;
        field->never_null &= more->fields.list[i].never_null;
        field->never_empty &= more->fields.list[i].never_empty;
    }
}

const struct ktr_outlet *ktr_publish(struct ktr *r, const char *name, struct ktr_rows *rows)
{
    ktr_project(r, rows);
    struct ktr_outlet *outlet = binder_new(r->b, 1, sizeof *outlet);
    *outlet = (struct ktr_outlet){flow_query(r->flow, name, rows->plan, r->at), *rows, false};
    return outlet;
}

struct plan *ktr_result(struct ktr *r, struct ktr_rows *rows)
{
    if (rows->order.count > 0)
        rows->plan =
            plan_sort(r->b, rows->plan, ktr_sort_keys(r, &rows->order), rows->order.count, r->at);
    rows->order = (struct ktr_order){0};
    ktr_project(r, rows);
    return rows->plan;
}

/* What the values that a flow lists show of a field. */
static void survey(const struct dataset *d, size_t index, struct ktr_field *field)
{
    field->never_null = true;
    for (size_t i = 0; i < d->row_count; i++) {
        struct value v = d->values[i * d->field_count + index];
        field->never_null &= !value_is_null(v);
        field->never_empty &= v.type != TYPE_TEXT || v.size > 0;
    }
}

const struct ktr_outlet *ktr_publish_dataset(struct ktr *r, struct dataset *d,
                                             const struct mask *masks)
{
    bool is_listed = d->kind == DATASET_ROWS;
    struct ktr_outlet *outlet = binder_new(r->b, 1, sizeof *outlet);
    outlet->step = flow_read(r->flow, r->node->name, d, r->at);
    outlet->is_stored = !is_listed || d->row_count > 1;
    outlet->rows.order = (struct ktr_order){.is_total = true, .has_ties = d->repeats > 1};
    outlet->rows.plan = flow_scan(r->flow, outlet->step, r->at);
    for (size_t i = 0; masks && i < d->field_count && !ktr_stopped(r); i++) {
        struct ktr_field field = ktr_field_of(
            d->fields[i].name, expr_column(r->b, outlet->rows.plan->columns[i], r->at));
        field.mask = masks[i];
        field.never_empty = true;
        if (is_listed)
            survey(d, i, &field);
        ktr_add(r, &outlet->rows.fields, field);
    }
    return outlet;
}

/* The field of an outlet, over a scan of its step. */
static struct ktr_field scanned(struct ktr *r, const struct ktr_outlet *outlet,
                                const struct plan *scan, struct ktr_field field)
{
    size_t i = 0;
    while (outlet->rows.plan->columns[i] != field.value->column)
        i++;
    field.value = expr_column(r->b, scan->columns[i], r->at);
    return field;
}

struct ktr_rows ktr_open(struct ktr *r, const struct ktr_outlet *outlet)
{
    const struct ktr_rows *model = &outlet->rows;
    struct ktr_rows rows = {.plan = flow_scan(r->flow, outlet->step, r->at), .order = model->order};
    rows.order.keys = NULL;
    rows.order.count = 0;
    for (size_t i = 0; i < model->fields.count; i++)
        *APPEND(r->b, rows.fields.list, rows.fields.count) =
            scanned(r, outlet, rows.plan, model->fields.list[i]);
    for (size_t i = 0; i < model->order.count; i++) {
        struct ktr_key key = model->order.keys[i];
        key.field = scanned(r, outlet, rows.plan, key.field);
        *APPEND(r->b, rows.order.keys, rows.order.count) = key;
    }
    if (outlet->is_stored)
        ktr_count_rows(r, &rows);
    return rows;
}
