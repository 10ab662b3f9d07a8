/* From a dataset to the XML of a text file step, and from other styles to this one. */
#include "flow/kettle_text/options.h"

#include "flow/files/style.h"

#include "flow/compose/connector.h"
#include "flow/dictionary.h"

const char *kettle_literal(struct flow *f, const char *text, size_t at)
{
    const char *percents = strstr(text, "%%");
    if (strstr(text, "${") || strstr(text, "$[") || (percents && strstr(percents + 2, "%%")))
        refuse(f->binder, at, "Kettle would take a part of '%s' for a variable; change it", text);
    return text;
}

const char *kettle_type(struct flow *f, struct declared_type type, size_t at)
{
    const char *name =
        type.type == TYPE_ANY ? "String" : dictionary_type(f->dictionary, "kettle", type);
    if (!name)
        refuse(f->binder, at,
               "Kettle has no type for values of %s; cast them to another or drop them",
               declared_name(f->binder, type));
    return name ? name : "String";
}

const char *kettle_plain_mask(struct flow *f, struct declared_type type)
{
    static const char *const masks[TYPE_JSON + 1] = {
        [TYPE_INTEGER] = "0",
        [TYPE_NUMERIC] = "0.####################",
        [TYPE_FLOAT] = "0.##############################",
        [TYPE_DATE] = "yyyy-MM-dd",
        [TYPE_TIMESTAMP] = "yyyy-MM-dd HH:mm:ss.SSSSSS",
        [TYPE_TIMESTAMPTZ] = "yyyy-MM-dd HH:mm:ss.SSSSSS",
    };
    if (type.type != TYPE_NUMERIC || type.precision < 0 || type.scale > 100)
        return masks[type.type];
    return type.scale > 0 ? binder_format(f->binder, "0.%0*d", type.scale, 0) : "0";
}

/* XML cannot hold most control characters, but a step reads $[01] as one. */
static const char *spelled(struct flow *f, const char *text, size_t at)
{
    struct buf out = {0};
    for (const char *c = kettle_literal(f, text, at); *c; c++) {
        if ((unsigned char)*c < ' ' && *c != '\t')
            buf_format(&out, "$[%02X]", *c);
        else
            buf_add_byte(&out, *c);
    }
    text = arena_copy(binder_arena(f->binder), buf_slice(&out));
    buf_free(&out);
    return text;
}

static void put_options(struct flow *f, struct xml_writer *w, const struct text_option *o,
                        const struct traits *traits, size_t at)
{
    for (; o->name; o++) {
        const char *text = o->use <= OPTION_EXPANDED ? trait(traits, o->name) : NULL;
        if (text && o->use == OPTION_EXPANDED)
            text = spelled(f, text, at);
        xml_put(w, o->name, text ? text : o->usual);
    }
}

static void put_files(struct flow *f, struct xml_writer *w, const struct flow_step *s)
{
    const struct traits *t = &s->dataset->traits;
    const char *path = s->dataset->path;
    for (size_t i = 0; path; path = trait(t, binder_format(f->binder, "name.%zu", ++i))) {
        xml_put(w, "name", kettle_literal(f, path, s->at));
        for (size_t k = 1; k < COUNT_OF(text_file_elements); k++) {
            const char *text =
                trait(t, binder_format(f->binder, "%s.%zu", text_file_elements[k], i));
            xml_put(w, text_file_elements[k], text ? kettle_literal(f, text, s->at) : NULL);
        }
    }
}

/* A step that lists its fields takes no mask from the rows, whose types may have changed. */
static void complete_output_field(struct flow *f, struct dataset_field *field, size_t at)
{
    struct traits *t = &field->traits;
    bool is_date = field->type.type == TYPE_TIMESTAMP && !trait_is(t, "type", "Timestamp");
    if (is_date && !trait(t, "format"))
        trait_set(f, t, "format", "yyyy/MM/dd HH:mm:ss.SSS");
    if (!trait(t, "type"))
        trait_set(f, t, "type", kettle_type(f, field->type, at));
    if (field->type.type == TYPE_TEXT && !kettle_trait_flag(t, "listed") &&
        kettle_trait_number(t, "length") > 0)
        flow_remark(f, at, "null text is now written as spaces, up to the length of its field");
}

void kettle_text_put(struct flow *f, struct xml_writer *w, const struct flow_step *s,
                     const char *const *names)
{
    struct dataset *d = dataset_copy(f, s->dataset);
    const struct text_step *kind = s->kind == FLOW_WRITE ? &text_output_step
                                   : trait_is(&d->traits, "step", csv_input_step.type)
                                       ? &csv_input_step
                                       : &text_input_step;
    if (!kind->file_options)
        xml_put(w, "filename", kettle_literal(f, d->path, s->at));
    put_options(f, w, kind->options, &d->traits, s->at);
    if (kind->file_options) {
        xml_open(w, "file", NULL);
        if (s->kind == FLOW_WRITE) {
            xml_put(w, "name", kettle_literal(f, d->path, s->at));
            xml_put(w, "extention", NULL);
            xml_put(w, "append", s->mode == WRITE_APPEND ? "Y" : "N");
        } else {
            put_files(f, w, s);
        }
        put_options(f, w, kind->file_options, &d->traits, s->at);
        xml_close(w, "file");
    }
    xml_open(w, "fields", NULL);
    for (size_t i = 0; i < d->field_count; i++) {
        if (s->kind == FLOW_WRITE)
            complete_output_field(f, &d->fields[i], s->at);
        xml_open(w, "field", NULL);
        xml_put(w, "name", names[i]);
        put_options(f, w, kind->field_options, &d->fields[i].traits, s->at);
        xml_close(w, "field");
    }
    xml_close(w, "fields");
}

static void settle_field(struct flow *f, const struct flow_step *s, struct dataset_field *field,
                         bool is_pig)
{
    struct traits *t = &field->traits;
    enum type type = field->type.type;
    *t = (struct traits){0};
    trait_set(f, t, "type", kettle_type(f, field->type, s->at));
    trait_set(f, t, "format", kettle_plain_mask(f, field->type));
    if (type == TYPE_NUMERIC || type == TYPE_FLOAT) {
        trait_set(f, t, "decimal", ".");
        trait_set(f, t, "group", ",");
    }
    if (is_pig && (type == TYPE_TIMESTAMP || type == TYPE_TIMESTAMPTZ)) {
        trait_set(f, t, "type", "Date");
        trait_set(f, t, "format", "yyyy-MM-dd'T'HH:mm:ss.SSSXXX");
    }
    if (s->kind == FLOW_WRITE)
        trait_set(f, t, type == TYPE_BOOLEAN ? "length" : "listed",
                  type == TYPE_BOOLEAN ? "5" : "Y");
    else if (type != TYPE_TEXT || field->type.is_padded)
        trait_set(f, t, "trim_type", type == TYPE_TEXT ? "right" : "both");
    if (type == TYPE_BOOLEAN && s->kind == FLOW_READ && !is_pig)
        flow_remark(f, s->at, "in a file, Kettle takes only true, yes, y and 1 for true: not t");
}

/* Makes the options of an output those of an input that takes its rows back. */
static void turn_around(struct flow *f, struct dataset *d)
{
    static const char *const kept[] = {"separator", "enclosure", "header", "encoding",
                                       "compression"};
    struct traits old = d->traits;
    d->traits = (struct traits){0};
    trait_set(f, &d->traits, "step", text_input_step.type);
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        trait_set(f, &d->traits, kept[i], trait(&old, kept[i]));
}

static void check_direction(struct flow *f, struct flow_step *s)
{
    bool is_write = s->kind == FLOW_WRITE;
    const struct traits *t = &s->dataset->traits;
    const char *last_line = trait(t, "endedLine");
    bool has_only_rows = !kettle_trait_flag(t, "footer") && (!last_line || !*last_line);
    if (!is_write && (has_only_rows || trait(&s->traits, TRAIT_CONNECTOR)) &&
        trait_is(&s->dataset->traits, "step", text_output_step.type))
        turn_around(f, s->dataset);
    if (trait_is(&s->dataset->traits, "step", text_output_step.type) != is_write ||
        !trait(&s->dataset->traits, "step"))
        refuse(f->binder, s->at, "%s has the options of no Kettle step that %s; set its traits",
               dataset_title(f, s->dataset), is_write ? "writes" : "reads");
}

void kettle_text_settle(struct flow *f, struct flow_step *s)
{
    jsonl_settle(f, s, "Kettle");
    struct dataset *d = s->dataset;
    if (d->kind != DATASET_FILE || !d->path || (s->kind != FLOW_READ && s->kind != FLOW_WRITE))
        return;
    if (d->style && strcmp(d->style, "kettle") == 0) {
        check_direction(f, s);
        return;
    }
    struct traits old = d->traits, *t = &d->traits;
    bool is_pig = d->style && strcmp(d->style, "pig") == 0, is_write = s->kind == FLOW_WRITE;
    bool is_csv = !is_pig || trait_is(&old, "storage", "CSVExcelStorage");
    bool has_header = is_pig ? trait_is(&old, "header", "yes") : !trait_is(&old, "header", "no");
    const char *separator = trait(&old, "delimiter");
    if (trait_is(&old, "storage", "TextLoader"))
        separator = "\x1e";
    if (is_pig && !is_write && strpbrk(d->path, "*?[{,"))
        refuse(f->binder, s->at, "Kettle cannot read the files %s by Pig's pattern; name one file",
               d->path);
    if (is_pig)
        flow_remark(f, s->at, "Kettle reads and writes single files, where Pig may have folders");

    d->style = "kettle";
    *t = (struct traits){0};
    const struct text_step *kind = is_write ? &text_output_step
                                   : is_pig ? &text_input_step
                                            : &csv_input_step;
    const char *const traits[][2] = {
        {"step", kind->type},
        {"separator", separator ? separator
                      : is_csv  ? ","
                                : "\t"},
        {"enclosure", is_csv ? "\"" : NULL},
        {"enclosure_forced", is_csv && is_write ? "Y" : NULL},
        {"header", has_header ? "Y" : NULL},
        {"encoding", "UTF-8"},
        {"error_ignored", kind == &text_input_step ? "Y" : NULL}, /* Pig makes NULL of a misfit */
    };
    for (size_t i = 0; i < COUNT_OF(traits); i++)
        trait_set(f, t, traits[i][0], traits[i][1]);
    for (size_t i = 0; i < d->field_count; i++)
        settle_field(f, s, &d->fields[i], is_pig);
}
