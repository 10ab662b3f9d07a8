/* Steps whose values are in the transformation itself. */
#include "flow/kettle_in/steps.h"

enum {
    MOST_VALUES = 4 << 20
};

/* The fields that a step declares. */
struct declared_fields {
    struct ktr_format *formats;
    struct mask *masks;
    bool *is_empty_text;
    size_t count;
};

static struct declared_fields declare(struct ktr *r, struct dataset *d)
{
    struct declared_fields all = {0};
    const struct xml *list = xml_child(r->xml, "fields");
    XML_EACH(x, list, "field")
        all.count++;
    all.formats = binder_new(r->b, all.count, sizeof *all.formats);
    all.masks = binder_new(r->b, all.count, sizeof *all.masks);
    all.is_empty_text = binder_new(r->b, all.count, sizeof *all.is_empty_text);
    XML_EACH(x, list, "field") {
        size_t i = d->field_count;
        all.formats[i] = ktr_format(r, x, &ktr_usual_names);
        all.masks[i] = all.formats[i].mask;
        all.is_empty_text[i] = ktr_flag(x, "set_empty_string") && all.formats[i].type == TYPE_TEXT;
        dataset_add_field(r->flow, d, ktr_text(x, "name"),
                          declared_plain(ktr_held_as(&all.formats[i])));
    }
    return all;
}

static struct value listed_value(struct ktr *r, const struct declared_fields *all, size_t i,
                                 const char *text)
{
    return all->is_empty_text[i] ? value_over(TYPE_TEXT, SLICE_LITERAL(""))
                                 : ktr_parse_value(r, text, &all->formats[i]);
}

/* Few engines have rows without columns, so these get one that Kettle does not see. */
static const struct ktr_outlet *publish(struct ktr *r, struct dataset *d, const struct mask *masks)
{
    if (d->field_count > 0)
        return ktr_publish_dataset(r, d, masks);
    dataset_add_field(r->flow, d, "one", declared_plain(TYPE_INTEGER));
    d->values = binder_new(r->b, 1, sizeof *d->values);
    d->values[0] = value_of(TYPE_INTEGER, 1);
    d->repeats *= (int64_t)d->row_count;
    d->row_count = 1;
    return ktr_publish_dataset(r, d, NULL);
}

static const struct ktr_outlet *read_grid(struct ktr *r, struct ktr_rows *rows)
{
    (void)rows;
    struct dataset *d = dataset_new(r->flow, DATASET_ROWS, r->node->name);
    struct declared_fields all = declare(r, d);
    const struct xml *data = xml_child(r->xml, "data");
    XML_EACH(line, data, "line")
        d->row_count++;
    if (d->row_count * all.count > MOST_VALUES) {
        ktr_refuse(r, "lists more than %d values; put them in a file", MOST_VALUES);
        return NULL;
    }
    struct value *v = d->values = binder_new(r->b, d->row_count * all.count, sizeof *v);
    size_t step_at = r->at;
    XML_EACH(line, data, "line") {
        const struct xml *item = xml_child(line, "item");
        for (size_t i = 0; i < all.count; i++, item = xml_again(item)) {
            r->at = item ? item->at : line->at;
            *v++ = listed_value(r, &all, i, item ? item->text : "");
        }
    }
    r->at = step_at;
    return publish(r, d, all.masks);
}

static const struct ktr_outlet *read_generator(struct ktr *r, struct ktr_rows *rows)
{
    (void)rows;
    ktr_forbid(r, r->xml, "never_ending");
    ktr_ignore(r->xml, "interval_in_ms row_time_field last_time_field");
    struct dataset *d = dataset_new(r->flow, DATASET_ROWS, r->node->name);
    struct declared_fields all = declare(r, d);
    d->row_count = 1;
    d->repeats = ktr_integer(r, r->xml, "limit", -1);
    if (d->repeats < 0)
        ktr_refuse(r, "needs a <limit> of 0 or more");
    d->values = binder_new(r->b, all.count, sizeof *d->values);
    size_t i = 0;
    XML_EACH(x, xml_child(r->xml, "fields"), "field") {
        d->values[i] = listed_value(r, &all, i, ktr_text(x, "nullif"));
        i++;
    }
    return publish(r, d, all.masks);
}

static void add_constant(struct ktr *r, struct ktr_rows *rows, const struct xml *x,
                         const char *text)
{
    struct ktr_format format = ktr_format(r, x, &ktr_usual_names);
    bool is_empty_text = ktr_flag(x, "set_empty_string") && format.type == TYPE_TEXT;
    struct ktr_field field = ktr_field_of(
        ktr_text(x, "name"), is_empty_text ? ktr_string(r, "") : ktr_constant(r, text, &format));
    field.mask = format.mask;
    ktr_add(r, &rows->fields, field);
}

static const struct ktr_outlet *read_constants(struct ktr *r, struct ktr_rows *rows)
{
    XML_EACH(x, xml_child(r->xml, "fields"), "field")
        add_constant(r, rows, x, ktr_text(x, "nullif"));
    return NULL;
}

static const struct ktr_outlet *read_variables(struct ktr *r, struct ktr_rows *rows)
{
    XML_EACH(x, xml_child(r->xml, "fields"), "field") {
        struct slice text = mask_trimmed(slice_of(ktr_expanded(r, x, "variable")),
                                         mask_trim_named(ktr_text(x, "trim_type")));
        add_constant(r, rows, x, arena_copy(binder_arena(r->b), text));
    }
    return NULL;
}

const struct ktr_step ktr_source_steps[] = {
    {"DataGrid", read_grid, KTR_SOURCE},
    {"RowGenerator", read_generator, KTR_SOURCE},
    {"Constant", read_constants, KTR_ROW_BY_ROW},
    {"GetVariable", read_variables, KTR_STARTS},
    {0},
};
