/* Makes tables, and files of other styles, files that CSVExcelStorage loads and stores. */
#include "flow/files/kettle.h"
#include "flow/pig_out/writer.h"

#include <strings.h>

struct csv_form {
    char delimiter;
    bool has_header;
};

static bool is_unset_or(const struct traits *t, const char *name, const char *value)
{
    const char *found = trait(t, name);
    return !found || !*found || strcasecmp(found, value) == 0;
}

static bool is_plain_field(const struct dataset_field *field, bool reads)
{
    const struct traits *t = &field->traits;
    const char *format = trait(t, "format");
    if (!is_unset_or(t, "trim_type", "none") || !is_unset_or(t, "nullif", "") ||
        !is_unset_or(t, "ifnull", "") || !is_unset_or(t, "repeat", "N"))
        return false;
    switch (field->type.type) {
    case TYPE_TEXT:
        return reads || kettle_trait_number(t, "length") <= 0;
    case TYPE_INTEGER:
    case TYPE_NUMERIC:
    case TYPE_FLOAT:
        return reads ? is_unset_or(t, "decimal", ".") &&
                           (!format || !format[strspn(format, "#0.;- ")])
                     : field->type.type == TYPE_INTEGER && trait_is(t, "format", "#");
    case TYPE_DATE:
        return trait_is(t, "format", "yyyy-MM-dd");
    case TYPE_TIMESTAMP:
        return trait_is(t, "format", "yyyy-MM-dd HH:mm:ss");
    default:
        return reads && field->type.type == TYPE_BOOLEAN;
    }
}

/* These two give whether Pig has the file as it is. */
static bool kettle_form(const struct dataset *d, bool reads, struct csv_form *form)
{
    struct kettle_layout l = kettle_layout_of(d);
    bool is_plain =
        l.separator.size == 1 && slice_equal(l.enclosure, SLICE_LITERAL("\"")) &&
        l.escape.size == 0 && !l.is_fixed && l.header_lines <= 1 && l.footer_lines == 0 &&
        is_unset_or(&d->traits, "encoding", "UTF-8") &&
        is_unset_or(&d->traits, "compression", "None") &&
        is_unset_or(&d->traits, "enclosure_forced", "N") &&
        is_unset_or(&d->traits, "endedLine", "") && is_unset_or(&d->traits, "error_ignored", "N") &&
        is_unset_or(&d->traits, "filemask.0", "") && is_unset_or(&d->traits, "name.1", "") &&
        (reads || is_unset_or(&d->traits, "format", "UNIX"));
    for (size_t i = 0; i < d->field_count; i++)
        is_plain &= is_plain_field(&d->fields[i], reads);
    if (is_plain || (!reads && l.separator.size == 1))
        *form = (struct csv_form){l.separator.data[0], l.header_lines > 0};
    return is_plain;
}

static bool csv_form(const struct dataset *d, bool reads, struct csv_form *form)
{
    const char *delimiter = trait(&d->traits, "delimiter");
    if (delimiter && strlen(delimiter) != 1)
        return false;
    *form =
        (struct csv_form){*(delimiter ? delimiter : ","), !trait_is(&d->traits, "header", "no")};
    return reads || !trait_is(&d->traits, "trailing", "yes");
}

static void settle_table(struct flow *f, const struct flow_step *s, struct dataset *d)
{
    d->path = binder_format(f->binder, "%s%s%s.csv",
                            d->schema && strcmp(d->schema, "public") != 0 ? d->schema : "",
                            d->schema && strcmp(d->schema, "public") != 0 ? "." : "", d->name);
    for (char *c = (char *)d->path; *c; c++)
        if (strchr("/,:*?[]{}\\", *c))
            *c = '_';
    if (*d->path == '.' || *d->path == '_')
        d->path = binder_format(f->binder, "table%s", d->path);
    if (s->kind == FLOW_READ)
        flow_remark(f, s->at,
                    "Pig has no tables, so each is loaded from NAME.csv, a file with a header "
                    "in which empty text is NULL; --input TABLE=FILE names another");
    else if (s->kind == FLOW_WRITE && s->plan)
        flow_remark(
            f, s->at,
            "Pig has no tables, so each is stored in the folder NAME.csv, as files with a header");
}

static void check_path(struct flow *f, const struct flow_step *s)
{
    const char *path = s->dataset->path, *slash = strrchr(path, '/');
    if (strpbrk(path, ",:*?[]{}\\") || strchr("._", slash ? slash[1] : path[0]))
        refuse(f->binder, s->at,
               "Pig would take %s for a pattern, a list or a hidden file; give it a name "
               "with none of ,:*?[]{}\\ and no _ or . in front",
               path);
}

static void settle_file(struct flow *f, const struct flow_step *s, struct csv_form *form)
{
    struct dataset *d = s->dataset;
    bool reads = s->kind == FLOW_READ;
    bool is_kettles = d->style && strcmp(d->style, "kettle") == 0;
    bool fits = (is_kettles ? kettle_form : csv_form)(d, reads, form);
    if (!fits && reads) {
        const char *plain = binder_format(f->binder, "%s.plain.csv", d->path);
        flow_remark(f, s->at,
                    "Pig cannot read %s with its formats and options; the script loads %s, "
                    "which must have its rows as CSV with a header, and values as SQL spells them",
                    d->path, plain);
        d->path = plain;
    } else if (s->kind == FLOW_WRITE) {
        flow_remark(f, s->at, "Pig stores %s as a folder of CSV files%s", d->path,
                    fits ? "" : ", without its formats and options");
    }
}

void pig_settle(struct flow *f, struct flow_step *s)
{
    jsonl_settle(f, s, "Pig");
    struct dataset *d = s->dataset;
    bool is_pigs = d->path && d->style && strcmp(d->style, "pig") == 0;
    if (s->kind == FLOW_STREAM || (d->kind != DATASET_TABLE && d->kind != DATASET_FILE))
        return;
    if (!is_pigs) {
        struct csv_form form = {',', true};
        if (d->path)
            settle_file(f, s, &form);
        else
            settle_table(f, s, d);
        check_path(f, s);
        d->style = "pig";
        d->traits = (struct traits){0};
        trait_set(f, &d->traits, "storage", "CSVExcelStorage");
        trait_set(f, &d->traits, "delimiter", (char[]){form.delimiter, '\0'});
        trait_set(f, &d->traits, "multiline", "yes");
        trait_set(f, &d->traits, "header", form.has_header ? "yes" : NULL);
        trait_set(f, &d->traits, "sql", "yes");
    }
    d->kind = DATASET_FILE;
}
