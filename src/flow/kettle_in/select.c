/* SelectValues: it selects fields, removes some, and changes the types and masks of some. */
#include "flow/kettle_in/steps.h"

#include <stdlib.h>

enum {
    UNCHANGED = -2 /* for a length or a precision */
};

static void resize(struct ktr *r, const struct xml *x, struct mask *mask)
{
    static const struct ktr_format_names names = {.length = "length", .precision = "precision"};
    struct mask given = ktr_format(r, x, &names).mask;
    if (*ktr_text(x, "length") && given.length != UNCHANGED)
        mask->length = given.length;
    if (*ktr_text(x, "precision") && given.precision != UNCHANGED)
        mask->precision = given.precision;
}

static int by_name(const void *x, const void *y)
{
    return strcmp(((const struct ktr_field *)x)->name, ((const struct ktr_field *)y)->name);
}

static void select_fields(struct ktr *r, struct ktr_rows *rows, const struct xml *list)
{
    bool takes_others = ktr_flag(list, "select_unspecified");
    struct ktr_fields chosen = {0}, named = ktr_find_all(r, rows, list);
    if (named.count == 0 || ktr_stopped(r))
        return;
    XML_EACH(x, list, "field") {
        struct ktr_field field = named.list[chosen.count];
        field.name = ktr_text_or(x, "rename", field.name);
        resize(r, x, &field.mask);
        const struct ktr_field *twin = ktr_named(&chosen, field.name);
        if (twin && strcmp(twin->name, field.name) == 0)
            ktr_refuse(r, "selects two fields as '%s'; rename one", field.name);
        ktr_add(r, &chosen, field);
    }
    qsort(rows->fields.list, rows->fields.count, sizeof *rows->fields.list, by_name);
    for (size_t i = 0; takes_others && i < rows->fields.count; i++)
        if (!ktr_named(&named, rows->fields.list[i].name))
            ktr_add(r, &chosen, rows->fields.list[i]);
    rows->fields = chosen;
}

static void override(const char **text, const char *with)
{
    if (*with)
        *text = with;
}

static void change_field(struct ktr *r, struct ktr_field *field, const struct xml *x)
{
    static const struct ktr_format_names names = {"type", "conversion_mask", "decimal_symbol",
                                                  "grouping_symbol", .currency = "currency_symbol"};
    ktr_forbid(r, x, "lenient_string_to_number");
    ktr_ignore(x, "storage_type encoding");
    if (ktr_is_among(ktr_text(x, "date_format_timezone"), "UTC GMT Etc/UTC Etc/GMT"))
        ktr_ignore(x, "date_format_timezone");
    struct ktr_format format = ktr_format(r, x, &names);
    override(&field->mask.pattern, format.mask.pattern);
    override(&field->mask.decimal, format.mask.decimal);
    override(&field->mask.group, format.mask.group);
    override(&field->mask.currency, format.mask.currency);
    field->mask.is_lenient = ktr_flag(x, "date_format_lenient");

    enum type from = ktr_kind(field->value->type);
    if (format.type == TYPE_TIMESTAMP)
        field->mask.is_timestamp = format.mask.is_timestamp;
    if (format.type != TYPE_ANY && format.type != from) {
        if (field->known)
            field->value = field->known;
        ktr_retype(r, field, format.type);
        field->mask.length = field->mask.precision = -1;
        field->mask.pattern = format.mask.pattern;
    }
    resize(r, x, &field->mask);
}

static const struct ktr_outlet *read_select(struct ktr *r, struct ktr_rows *rows)
{
    const struct xml *list = xml_child(r->xml, "fields");
    if (!xml_child(list, "field") && !xml_child(list, "remove") && !xml_child(list, "meta"))
        ktr_refuse(r, "selects, removes and changes nothing");
    select_fields(r, rows, list);
    XML_EACH(x, list, "remove")
        ktr_remove(&rows->fields, ktr_find(r, rows, ktr_text(x, "name")));

    /* Names change last, since each entry means a field by the name that it came with. */
    struct ktr_fields renamed = {0};
    const char **names = binder_new(r->b, rows->fields.count, sizeof *names);
    XML_EACH(x, list, "meta") {
        struct ktr_field *field = ktr_find(r, rows, ktr_text(x, "name"));
        if (!ktr_stopped(r) && names[field - rows->fields.list])
            ktr_refuse(r, "changes the field '%s' twice", field->name);
        if (ktr_stopped(r))
            return NULL;
        names[field - rows->fields.list] = ktr_text_or(x, "rename", field->name);
        change_field(r, field, x);
    }
    for (size_t i = 0; i < rows->fields.count; i++) {
        struct ktr_field field = rows->fields.list[i];
        field.name = names[i] ? names[i] : field.name;
        ktr_add(r, &renamed, field);
    }
    rows->fields = renamed;
    return NULL;
}

const struct ktr_step ktr_select_steps[] = {
    {"SelectValues", read_select, KTR_ROW_BY_ROW},
    {0},
};
