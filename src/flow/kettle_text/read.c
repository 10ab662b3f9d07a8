/* From the XML of a text file step to a dataset. */
#include "base/encoding.h"
#include "flow/kettle_text/options.h"

#include <stdlib.h>
#include <strings.h>

enum {
    MOST_EDGE_LINES = 10000, /* of a header or a footer */
    WIDEST_FIELD = 1 << 20,
};

static void lack(struct kettle_text *t, const char *title, const char *element)
{
    if (!t->why)
        t->why = binder_format(t->flow->binder, "it uses %s (<%s>), which is not supported; %s",
                               title, element, "change that option");
}

static bool is_set(const char *text)
{
    return text && *text;
}

static bool says(const struct xml *parent, const char *name, const char *value)
{
    const char *text = xml_text(parent, name);
    return text && strcasecmp(text, value) == 0;
}

static const char *expanded(struct kettle_text *t, const struct xml *x)
{
    return x ? t->expand(t->context, x->text, x->at) : "";
}

static void take_options(struct kettle_text *t, const struct xml *parent,
                         const struct text_option *o, struct traits *traits)
{
    for (; o && o->name; o++) {
        const struct xml *x = xml_child(parent, o->name);
        const char *text = o->use == OPTION_EXPANDED ? expanded(t, x) : x ? x->text : NULL;
        if (o->use <= OPTION_EXPANDED)
            trait_set(t->flow, traits, o->name, is_set(text) ? text : o->usual);
        else if (o->use == OPTION_FIXED && is_set(text) &&
                 (!o->usual || strcasecmp(text, o->usual) != 0))
            lack(t, o->title, o->name);
    }
}

/* Kettle takes either slash, and the address of a local file. */
static const char *local_path(struct kettle_text *t, const char *name)
{
    size_t skipped = strncmp(name, "file://", strlen("file://")) == 0 ? strlen("file://") : 0;
    char *path = binder_format(t->flow->binder, "%s", name + skipped);
    for (char *slash = path; (slash = strchr(slash, '\\'));)
        *slash = '/';
    if (strstr(path, "://"))
        lack(t, "a file that is not local", "name");
    return path;
}

static struct dataset *begin(struct kettle_text *t, const struct text_step *kind, const char *path)
{
    const char *name = xml_text(t->step, "name");
    struct dataset *d = dataset_new(t->flow, DATASET_FILE, name ? name : kind->type);
    d->style = "kettle";
    d->path = local_path(t, path);
    trait_set(t->flow, &d->traits, "step", kind->type);
    take_options(t, t->step, kind->options, &d->traits);
    if (kind->file_options)
        take_options(t, xml_child(t->step, "file"), kind->file_options, &d->traits);
    const char *encoding = trait(&d->traits, "encoding");
    if (encoding && !encoding_is_known(encoding))
        lack(t, binder_format(t->flow->binder, "the encoding %s", encoding), "encoding");
    if (!*path && !t->why)
        t->why = "it names no file; give it one";
    return d;
}

static void check_field(struct kettle_text *t, const struct dataset_field *field)
{
    struct error err;
    struct mask m = kettle_field_mask(field);
    if (!t->why && !mask_check(&m, field->type.type, &err))
        t->why = binder_format(t->flow->binder, "in the field %s, %s", field->name, err.text);
}

static struct dataset *finish(struct kettle_text *t, struct dataset *d)
{
    return t->why || flow_failed(t->flow) ? NULL : d;
}

static void take_type(struct kettle_text *t, struct dataset_field *field)
{
    static const struct {
        const char *name;
        enum type type;
    } types[] = {{"String", TYPE_TEXT},         {"Integer", TYPE_INTEGER}, {"Number", TYPE_FLOAT},
                 {"BigNumber", TYPE_NUMERIC},   {"Boolean", TYPE_BOOLEAN}, {"Date", TYPE_DATE},
                 {"Timestamp", TYPE_TIMESTAMP}, {"None", TYPE_TEXT},       {"-", TYPE_TEXT}};
    const char *name = trait(&field->traits, "type");
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (strcasecmp(name, types[i].name) != 0)
            continue;
        enum type type = types[i].type;
        if (type == TYPE_DATE && !mask_is_daily(trait(&field->traits, "format")))
            type = TYPE_TIMESTAMP;
        field->type = declared_plain(type);
        trait_set(t->flow, &field->traits, "type", type == TYPE_TEXT ? "String" : types[i].name);
        return;
    }
    lack(t, binder_format(t->flow->binder, "the type %s", name), "type");
}

static void take_input_fields(struct kettle_text *t, const struct text_step *kind,
                              struct dataset *d)
{
    const char *locale = xml_text(t->step, "date_format_locale");
    bool is_foreign = is_set(locale) && strncmp(locale, "en", 2) != 0;
    XML_EACH(x, xml_child(t->step, "fields"), "field") {
        const char *name = xml_text(x, "name");
        struct dataset_field *field =
            dataset_add_field(t->flow, d, name ? name : "", declared_plain(TYPE_TEXT));
        take_options(t, x, kind->field_options, &field->traits);
        take_type(t, field);
        check_field(t, field);
        bool is_date = field->type.type == TYPE_DATE || field->type.type == TYPE_TIMESTAMP;
        if (is_foreign && is_date && mask_has_words(trait(&field->traits, "format")))
            lack(t, "names of days or months that are not English", "date_format_locale");
        int position = kettle_trait_number(&field->traits, "position");
        int length = kettle_trait_number(&field->traits, "length");
        if (trait_is(&d->traits, "type", "Fixed") &&
            (MIN(position, length) < 0 || MAX(position, length) > WIDEST_FIELD))
            refuse(t->flow->binder, x->at, "the field %s needs a position and a length, up to %d",
                   field->name, WIDEST_FIELD);
    }
    if (d->field_count == 0 && !t->why)
        t->why = "it lists no fields; list them";
}

/* Gives whether that may be several files. */
static bool take_files(struct kettle_text *t, const struct xml *file, struct dataset *d)
{
    bool is_several = false;
    for (size_t k = 0; k < COUNT_OF(text_file_elements); k++) {
        size_t i = 0;
        XML_EACH(x, file, text_file_elements[k]) {
            const char *text = k == 0 ? local_path(t, expanded(t, x)) : expanded(t, x);
            const char *name = binder_format(t->flow->binder, "%s.%zu", text_file_elements[k], i);
            if (*text && k + i > 0)
                trait_set(t->flow, &d->traits, name, text);
            is_several = is_several || (*text && (k == 1 || (k == 0 && i > 0)));
            if (++i > MOST_EDGE_LINES / 10) {
                lack(t, "so many files", "file");
                break;
            }
        }
    }
    return is_several;
}

static void take_text_input(struct kettle_text *t, struct dataset *d)
{
    const struct xml *file = xml_child(t->step, "file");
    bool is_several = take_files(t, file, d);
    if (says(file, "type", "Fixed"))
        trait_set(t->flow, &d->traits, "type", "Fixed");
    if (!trait_is(&d->traits, "compression", "None") && !says(file, "compression", "GZip"))
        lack(t, "a compression other than GZip", "compression");
    if (xml_child(xml_child(t->step, "filters"), "filter"))
        lack(t, "filters on lines", "filters");
    if (kettle_trait_number(&d->traits, "nr_headerlines") > MOST_EDGE_LINES ||
        kettle_trait_number(&d->traits, "nr_footerlines") > MOST_EDGE_LINES)
        lack(t, "so long a header or footer", "nr_headerlines");
    const char *limit = xml_text(t->step, "limit");
    t->limit = limit ? MAX(strtoll(limit, NULL, 10), 0) : 0;
    t->row_number = says(t->step, "rownum", "Y") ? xml_text(t->step, "rownum_field") : NULL;
    if (t->row_number && is_several && says(t->step, "rownumByFile", "Y"))
        lack(t, "row numbers for each file", "rownumByFile");
}

struct dataset *kettle_text_input(struct kettle_text *t)
{
    bool is_csv = says(t->step, "type", csv_input_step.type);
    const struct text_step *kind = is_csv ? &csv_input_step : &text_input_step;
    const struct xml *path =
        is_csv ? xml_child(t->step, "filename") : xml_child(xml_child(t->step, "file"), "name");
    struct dataset *d = begin(t, kind, expanded(t, path));
    if (is_csv) {
        t->row_number = xml_text(t->step, "rownum_field");
        /* Files from before this option have it, unless they are read in parallel. */
        if (!is_set(xml_text(t->step, "newline_possible")) && !says(t->step, "parallel", "Y"))
            trait_set(t->flow, &d->traits, "newline_possible", "Y");
    } else {
        take_text_input(t, d);
    }
    if (!is_set(t->row_number))
        t->row_number = NULL;
    take_input_fields(t, kind, d);
    if (!trait(&d->traits, "separator") && !trait_is(&d->traits, "type", "Fixed") && !t->why)
        refuse(t->flow->binder, t->step->at, "the step '%s' needs a separator", d->name);
    return finish(t, d);
}

static struct dataset_field *pick(struct kettle_text *t, struct dataset *d,
                                  const struct dataset *incoming, size_t i)
{
    size_t count = d->field_count;
    *APPEND(t->flow->binder, t->picks, count) = i;
    return dataset_add_field(t->flow, d, incoming->fields[i].name, incoming->fields[i].type);
}

static void take_output_field(struct kettle_text *t, struct dataset *d,
                              const struct dataset *incoming, const struct xml *x)
{
    const char *name = xml_text(x, "name");
    for (size_t i = 0; name && i < incoming->field_count; i++) {
        if (strcasecmp(incoming->fields[i].name, name) != 0)
            continue;
        struct dataset_field *field = pick(t, d, incoming, i);
        field->name = name;
        take_options(t, x, text_output_step.field_options, &field->traits);
        /* The type that is listed is not looked at. */
        trait_set(t->flow, &field->traits, "type", trait(&incoming->fields[i].traits, "type"));
        trait_set(t->flow, &field->traits, "listed", "Y");
        return;
    }
    refuse(t->flow->binder, x->at, "the step '%s' writes the field '%s', which does not reach it",
           d->name, name ? name : "");
}

struct dataset *kettle_text_output(struct kettle_text *t, const struct dataset *incoming)
{
    const struct xml *file = xml_child(t->step, "file"), *fields = xml_child(t->step, "fields");
    const char *name = expanded(t, xml_child(file, "name"));
    const char *extension = expanded(t, xml_child(file, "extention"));
    if (*name && *extension)
        name = binder_format(t->flow->binder, "%s.%s", name, extension);
    struct dataset *d = begin(t, &text_output_step, name);
    t->mode = says(file, "append", "Y") ? WRITE_APPEND : WRITE_REPLACE;
    t->picks = NULL;
    const char *encoding = trait(&d->traits, "encoding");
    if (encoding && strcasecmp(encoding, "UTF-16") == 0)
        lack(t, "UTF-16 without a byte order", "encoding");

    XML_EACH(x, fields, "field")
        take_output_field(t, d, incoming, x);
    for (size_t i = 0; !xml_child(fields, "field") && i < incoming->field_count; i++) {
        struct dataset_field *field = pick(t, d, incoming, i);
        for (const struct text_option *o = text_output_step.field_options; o->name; o++)
            if (strcmp(o->name, "nullif") != 0)
                trait_set(t->flow, &field->traits, o->name,
                          trait(&incoming->fields[i].traits, o->name));
    }
    for (size_t i = 0; i < d->field_count; i++) {
        check_field(t, &d->fields[i]);
        if (kettle_trait_number(&d->fields[i].traits, "length") > WIDEST_FIELD)
            lack(t, "so wide a field", "length");
    }
    return finish(t, d);
}
