/* Steps that read and write text files. Their layouts are the matter of flow/kettle_text/. */
#include "flow/kettle_in/steps.h"
#include "flow/kettle_text/kettle_text.h"

static const char *expand(void *context, const char *text, size_t at)
{
    (void)at;
    return ktr_expand(context, text);
}

static struct kettle_text text_step(struct ktr *r)
{
    return (struct kettle_text){.flow = r->flow, .step = r->xml, .expand = expand, .context = r};
}

static const struct ktr_outlet *read_input(struct ktr *r, struct ktr_rows *rows)
{
    struct kettle_text t = text_step(r);
    struct dataset *d = kettle_text_input(&t);
    if (!d)
        ktr_box(r, "%s", t.why ? t.why : "");
    if (!d || ktr_stopped(r))
        return NULL;
    struct mask *masks = binder_new(r->b, d->field_count, sizeof *masks);
    for (size_t i = 0; i < d->field_count; i++) {
        masks[i] = kettle_field_mask(&d->fields[i]);
        masks[i].is_lenient = false;
    }
    const struct ktr_outlet *outlet = ktr_publish_dataset(r, d, masks);
    if (t.limit <= 0 && !t.row_number)
        return outlet;

    *rows = ktr_open(r, outlet);
    struct expr *position = ktr_count_rows(r, rows);
    if (t.limit > 0)
        ktr_filter(r, rows, KTR_SQL(r, "$1 <= $2", position, ktr_number(r, t.limit)));
    if (t.row_number)
        ktr_add(r, &rows->fields, ktr_field_of(t.row_number, position));
    return NULL;
}

static void set_text(struct ktr *r, struct traits *t, const char *name, const char *text)
{
    trait_set(r->flow, t, name, text && *text ? text : NULL);
}

static void set_size(struct ktr *r, struct traits *t, const char *name, int size)
{
    trait_set(r->flow, t, name, size >= 0 ? binder_format(r->b, "%d", size) : NULL);
}

static struct dataset *describe(struct ktr *r, const struct ktr_fields *fields)
{
    static const char *const trims[] = {
        [MASK_TRIM_LEFT] = "left", [MASK_TRIM_RIGHT] = "right", [MASK_TRIM_BOTH] = "both"};
    struct dataset *d = dataset_new(r->flow, DATASET_FILE, r->node->name);
    for (size_t i = 0; i < fields->count; i++) {
        const struct ktr_field *field = &fields->list[i];
        struct traits *t =
            &dataset_add_field(r->flow, d, field->name, expr_declared(field->value))->traits;
        set_text(r, t, "type", ktr_type_name(field->value->type, &field->mask));
        set_text(r, t, "format", field->mask.pattern);
        set_text(r, t, "decimal", field->mask.decimal);
        set_text(r, t, "group", field->mask.group);
        set_text(r, t, "currency", field->mask.currency);
        set_text(r, t, "trim_type", trims[field->mask.trim]);
        set_size(r, t, "length", field->mask.length);
        set_size(r, t, "precision", field->mask.precision);
    }
    return d;
}

static const struct ktr_outlet *read_output(struct ktr *r, struct ktr_rows *unused)
{
    (void)unused;
    const struct ktr_outlet *input = ktr_shared_input(r);
    struct ktr_rows rows = ktr_open(r, input);
    struct kettle_text t = text_step(r);
    struct dataset *d = kettle_text_output(&t, describe(r, &rows.fields));
    if (!d)
        ktr_box(r, "%s", t.why ? t.why : "");
    else if (d->field_count == 0)
        ktr_refuse(r, "has no fields to write");
    if (!d || ktr_stopped(r))
        return NULL;
    struct ktr_fields picked = {0};
    for (size_t i = 0; i < d->field_count; i++)
        ktr_add(r, &picked, rows.fields.list[t.picks[i]]);
    rows.fields = picked;
    flow_write(r->flow, r->node->name, ktr_result(r, &rows), d, t.mode, r->at);
    return input;
}

const struct ktr_step ktr_file_steps[] = {
    {"CsvInput", read_input, KTR_SOURCE},
    {"TextFileInput", read_input, KTR_SOURCE},
    {"TextFileOutput", read_output, KTR_OWN_INPUT | KTR_WRITES},
    {0},
};
