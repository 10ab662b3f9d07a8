/* Values as text, and the steps that are made of them: Constant, RowGenerator and DataGrid. */
#include "flow/kettle_out/writer.h"

#include "sql/values/numeric.h"

#include <inttypes.h>
#include <math.h>

const char *kout_mask(struct kout *w, struct kout_field field)
{
    if (field.type.type != TYPE_DATE && strcmp(field.kind, "Date") == 0)
        return "yyyy-MM-dd HH:mm:ss.SSS";
    return kettle_plain_mask(w->flow, field.type);
}

const char *kout_text(struct kout *w, struct value v)
{
    if (value_is_null(v))
        return NULL;
    struct buf text = {0};
    struct error err;
    struct mask m = {.pattern = kettle_plain_mask(w->flow, declared_plain(v.type)),
                     .is_timestamp = true};
    if (v.type == TYPE_FLOAT && v.real != 0 && fabs(log10(fabs(v.real))) > 12)
        m.pattern = "0.#################E0";
    if (v.type == TYPE_FLOAT ? !isfinite(v.real) : v.type == TYPE_NUMERIC && !numeric_is_finite(v))
        refuse(w->b, w->at, "Kettle has no constant for NaN or infinity; do without it");
    else if (v.type == TYPE_NUMERIC)
        value_add_text(&text, v);
    else if (!mask_format(&m, v, &text, &err))
        refuse(w->b, w->at, "%s", err.text);
    const char *kept = arena_copy(binder_arena(w->b), buf_slice(&text));
    buf_free(&text);
    return kept;
}

static bool is_empty_text(struct value v)
{
    return v.type == TYPE_TEXT && v.size == 0;
}

/* The elements that the three steps have for each field. */
static void put_field(struct kout *w, struct xml_writer *xml, struct kout_field field,
                      const struct value *v)
{
    bool has_point = field.type.type == TYPE_NUMERIC || field.type.type == TYPE_FLOAT;
    xml_open(xml, "field", NULL);
    KOUT_PUT(xml, "name", field.name, "type", field.kind, "format", kout_mask(w, field), "currency",
             NULL, "decimal", has_point ? "." : NULL, "group", has_point ? "," : NULL);
    if (v)
        xml_put(xml, "nullif", kout_text(w, *v));
    KOUT_PUT(xml, "length", "-1", "precision", "-1", "set_empty_string",
             KOUT_FLAG(v && is_empty_text(*v)));
    xml_close(xml, "field");
}

struct kout_field kout_constant(struct kout *w, struct kout_rows *rows, const struct expr *x,
                                const char *wish)
{
    struct declared_type type = x->type == TYPE_ANY ? declared_plain(TYPE_TEXT) : expr_declared(x);
    bool is_filled = !value_is_null(x->constant) && !is_empty_text(x->constant);
    if (is_filled) {
        struct kout_calculation line = {.operation = "CONSTANT",
                                        .operands = {kout_text(w, x->constant)}};
        kout_calculate(w, rows, line, type, wish);
        rows->fields[rows->count - 1].is_filled = true;
        return rows->fields[rows->count - 1];
    }
    /* A Calculator has no constant for these. */
    struct kout_field field = *kout_add(w, rows, wish, type);
    struct xml_writer *xml =
        kout_then(w, rows, kout_operator(w, "constant"), binder_format(w->b, "Add %s", field.name));
    xml_open(xml, "fields", NULL);
    put_field(w, xml, field, &x->constant);
    xml_close(xml, "fields");
    return field;
}

static void put_lines(struct kout *w, struct xml_writer *xml, const struct dataset *d)
{
    xml_open(xml, "data", NULL);
    const struct value *v = d->values;
    for (size_t row = 0; row < d->row_count; row++) {
        xml_open(xml, "line", NULL);
        for (size_t i = 0; i < d->field_count; i++, v++) {
            if (is_empty_text(*v))
                flow_remark(w->flow, w->at, "empty text in listed rows is null in Kettle");
            xml_put(xml, "item", kout_text(w, *v));
        }
        xml_close(xml, "line");
    }
    xml_close(xml, "data");
}

struct kout_rows kout_listed_rows(struct kout *w, const struct dataset *d, const char *name)
{
    bool is_grid = d->row_count != 1 && d->field_count > 0;
    struct kout_rows rows = {
        .node = kout_node(w, kout_operator(w, is_grid ? "rows" : "repeated row"), name)};
    struct xml_writer *xml = &rows.node->xml;
    xml_open(xml, "fields", NULL);
    for (size_t i = 0; i < d->field_count; i++) {
        struct kout_field *field = kout_add(w, &rows, d->fields[i].name, d->fields[i].type);
        field->is_filled = true;
        for (size_t row = 0; row < d->row_count; row++) {
            struct value v = d->values[row * d->field_count + i];
            field->is_filled &= !value_is_null(v) && !is_empty_text(v);
        }
        put_field(w, xml, *field, is_grid ? NULL : &d->values[i]);
    }
    xml_close(xml, "fields");
    if (!is_grid) {
        int64_t limit = 0;
        if (__builtin_mul_overflow(d->repeats, d->row_count, &limit))
            refuse(w->b, w->at, "these are too many rows");
        KOUT_PUT(xml, "limit", binder_format(w->b, "%" PRId64, limit), "never_ending", "N");
        return rows;
    }
    put_lines(w, xml, d);
    if (d->repeats == 1)
        return rows;
    struct dataset times = {.row_count = 1, .repeats = d->repeats};
    struct kout_rows each = kout_listed_rows(w, &times, "Repeat");
    return kout_product(w, &each, &rows);
}
