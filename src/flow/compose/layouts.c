/* Whether two descriptions of a file agree, and what a file does to the values in it. */
#include "flow/compose/composer.h"

#include "flow/files/kettle.h"

#include <strings.h>

/* How the lines of a file are cut. */
struct cutting {
    struct slice delimiter, quote;
    size_t header_lines;
    bool is_odd; /* it has options that the above do not tell of */
};

bool compose_is_style(const struct dataset *d, const char *style)
{
    return d->kind == DATASET_FILE && d->style && strcmp(d->style, style) == 0;
}

bool compose_goes_by_name(const struct dataset *d)
{
    return d->kind == DATASET_TABLE || compose_is_style(d, "jsonl");
}

bool compose_is_excel(const struct dataset *d)
{
    return compose_is_style(d, "pig") && trait_is(&d->traits, "storage", "CSVExcelStorage");
}

static bool is_default(const struct traits *t, const char *name, const char *usual)
{
    const char *value = trait(t, name);
    return !value || !*value || strcasecmp(value, usual) == 0;
}

static struct cutting cutting_of(const struct dataset *d)
{
    const struct traits *t = &d->traits;
    const char *delimiter = trait(t, "delimiter");
    if (compose_is_style(d, "kettle")) {
        struct kettle_layout l = kettle_layout_of(d);
        return (struct cutting){l.separator, l.enclosure, l.header_lines,
                                l.is_fixed || l.escape.size > 0 || l.footer_lines > 0 ||
                                    !is_default(t, "encoding", "UTF-8") ||
                                    !is_default(t, "endedLine", "") ||
                                    !is_default(t, "error_ignored", "N")};
    }
    if (compose_is_style(d, "csv"))
        return (struct cutting){slice_of(delimiter ? delimiter : ","), SLICE_LITERAL("\""),
                                !trait_is(t, "header", "no"), trait_is(t, "trailing", "yes")};
    bool is_excel = compose_is_excel(d);
    const char *usual = is_excel ? "," : "\t";
    return (struct cutting){slice_of(delimiter ? delimiter : usual), slice_of(is_excel ? "\"" : ""),
                            trait_is(t, "header", "yes"),
                            !compose_is_style(d, "pig") || trait_is(t, "storage", "TextLoader")};
}

bool compose_quote_alike(const struct dataset *x, const struct dataset *y)
{
    struct cutting a = cutting_of(x), b = cutting_of(y);
    return a.quote.size == b.quote.size && (a.quote.size == 0 || slice_equal(a.quote, b.quote));
}

static bool is_number(enum type type)
{
    return type == TYPE_INTEGER || type == TYPE_NUMERIC || type == TYPE_FLOAT;
}

/* Whether Kettle changes a field's text, apart from its format. */
static bool is_treated(const struct dataset_field *field, bool is_written)
{
    const struct traits *t = &field->traits;
    bool is_text = field->type.type == TYPE_TEXT;
    return (is_text && !is_default(t, "trim_type", "none")) || !is_default(t, "nullif", "") ||
           !is_default(t, "ifnull", "") || !is_default(t, "repeat", "N") ||
           (is_text && is_written && kettle_trait_number(t, "length") > 0);
}

/* Whether values stand in the file as SQL spells them, if perhaps with other zeros. */
static bool is_spelled_plainly(const struct dataset *d, const struct dataset_field *field)
{
    enum type type = field->type.type;
    const char *format = trait(&field->traits, "format");
    if (type == TYPE_TEXT || compose_is_style(d, "csv") || trait(&d->traits, "sql"))
        return true;
    if (!compose_is_style(d, "kettle"))
        return is_number(type) || type == TYPE_DATE;
    if (is_number(type))
        return is_default(&field->traits, "decimal", ".") &&
               (!format || !format[strspn(format, "#0.;- ")]);
    return format && strcmp(format, type == TYPE_DATE ? "yyyy-MM-dd" : "yyyy-MM-dd HH:mm:ss") == 0;
}

static bool is_whole_mask(const struct dataset_field *field)
{
    const char *format = trait(&field->traits, "format");
    return field->type.type == TYPE_INTEGER &&
           (format && *format ? strcmp(format, "#") == 0 || strcmp(format, "0") == 0
                              : kettle_trait_number(&field->traits, "length") <= 0);
}

static bool fields_agree(const struct dataset *written, const struct dataset_field *x,
                         const struct dataset *read, const struct dataset_field *y)
{
    enum type from = x->type.type, to = y->type.type;
    bool is_kettles = compose_is_style(written, "kettle");
    if (is_treated(x, true) || is_treated(y, false) || trait(&x->traits, "rest") ||
        trait(&y->traits, "rest"))
        return false;
    const char *format = trait(&x->traits, "format"), *shape = trait(&x->traits, "shape");
    if (from == to && strcmp(written->style, read->style) == 0 && !is_kettles)
        return !shape || trait_is(&y->traits, "shape", shape);
    if (from == to && !is_number(from) && format && trait_is(&y->traits, "format", format))
        return true;
    if (from == TYPE_BOOLEAN && to == TYPE_BOOLEAN)
        return compose_is_style(read, "csv") || (is_kettles && compose_is_style(read, "kettle"));
    if (compose_is_style(written, "pig") && to == TYPE_TEXT)
        return from != TYPE_JSON;
    if (!is_spelled_plainly(written, x) || !is_spelled_plainly(read, y))
        return false;
    if (to == TYPE_TEXT)
        return !is_kettles || !is_number(from) || is_whole_mask(x);
    return from == to || from == TYPE_TEXT || (is_number(from) && is_number(to));
}

/* A CSV file with a header is read by the names in that, except by COPY. */
static bool are_names_in_place(const struct dataset *written, const struct dataset *read)
{
    bool are = true;
    for (size_t i = 0; are && i < read->field_count; i++)
        are = strcasecmp(written->fields[i].name, read->fields[i].name) == 0;
    return are;
}

const char *compose_layouts_differ(struct flow *f, const struct dataset *written,
                                   const struct dataset *read)
{
    struct cutting x = cutting_of(written), y = cutting_of(read);
    if (x.is_odd || y.is_odd)
        return "one side has a layout of its own";
    if (!slice_equal(x.delimiter, y.delimiter))
        return "the delimiters differ";
    if (x.header_lines != y.header_lines)
        return "only one side has a header";
    if (read->field_count > written->field_count ||
        (read->field_count < written->field_count && compose_is_style(read, "csv")))
        return binder_format(f->binder, "it has %zu fields, not %zu", written->field_count,
                             read->field_count);
    if (compose_is_style(read, "csv") && y.header_lines > 0 && !trait(&read->traits, "by place") &&
        !are_names_in_place(written, read))
        return "the names in its header differ";
    for (size_t i = 0; i < read->field_count; i++)
        if (!fields_agree(written, &written->fields[i], read, &read->fields[i]))
            return binder_format(f->binder, "the type or the format of %s differs",
                                 read->fields[i].name);
    return NULL;
}

const struct dataset_field *compose_lossy_field(const struct dataset *d)
{
    for (size_t i = 0; compose_is_style(d, "kettle") && i < d->field_count; i++) {
        const struct dataset_field *field = &d->fields[i];
        enum type type = field->type.type;
        bool is_whole = type == TYPE_TEXT || type == TYPE_BOOLEAN || type == TYPE_INTEGER ||
                        (type == TYPE_DATE && is_spelled_plainly(d, field));
        if (!is_whole || is_treated(field, true))
            return field;
    }
    return NULL;
}
