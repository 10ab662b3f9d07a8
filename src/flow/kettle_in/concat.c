/* ConcatFields, which joins fields as a line of a text file would, and FieldSplitter. */
#include "flow/kettle_in/steps.h"

struct line_layout {
    const char *separator, *enclosure;
    bool always_encloses, encloses_if_needed;
    bool is_raw; /* no masks, and no lengths */
};

static struct expr *trimmed(struct ktr *r, struct expr *text, const char *how)
{
    static const char *const rules[] = {[MASK_TRIM_LEFT] = "TRIM_LEFT",
                                        [MASK_TRIM_RIGHT] = "TRIM_RIGHT",
                                        [MASK_TRIM_BOTH] = "TRIM"};
    const char *rule = rules[mask_trim_named(how)];
    return rule ? ktr_apply_rule(r, rule, EXPRS(text), NULL) : text;
}

static struct expr *enclosed(struct ktr *r, const struct line_layout *layout, struct expr *text)
{
    if (!*layout->enclosure || !(layout->always_encloses || layout->encloses_if_needed))
        return text;
    struct expr *mark = ktr_string(r, layout->enclosure);
    struct expr *within = KTR_SQL(r, "$2 || replace($1, $2, $2 || $2) || $2", text, mark);
    if (layout->always_encloses)
        return KTR_SQL(r, "CASE WHEN $1 <> '' THEN $2 ELSE $1 END", text, within);
    return KTR_SQL(r,
                   *layout->separator
                       ? "CASE WHEN strpos($1, $3) > 0 OR strpos($1, $4) > 0 THEN $2 ELSE $1 END"
                       : "CASE WHEN strpos($1, $3) > 0 THEN $2 ELSE $1 END",
                   text, within, mark, ktr_string(r, layout->separator));
}

/* `x` is the field's entry in the step, or NULL if the step lists none. */
static struct expr *piece(struct ktr *r, const struct line_layout *layout, struct ktr_field field,
                          const struct xml *x)
{
    if (x)
        field.mask = ktr_format(r, x, &ktr_usual_names).mask;
    const char *trim = ktr_text(x, "trim_type"), *if_null = ktr_text(x, "nullif");
    bool is_text = field.value->type == TYPE_TEXT;
    if (layout->is_raw &&
        (layout->always_encloses || !(is_text || field.value->type == TYPE_INTEGER)))
        ktr_box(r, "its option <fast_dump> is supported only for bare Strings and Integers");
    struct expr *text =
        layout->is_raw ? ktr_plain_text(r, &field) : ktr_convert(r, &field, TYPE_TEXT);
    if (is_text && !layout->is_raw) {
        text = trimmed(r, text, trim);
        if (field.mask.length >= 0)
            text = KTR_SQL(r, "rpad($1, $2, ' ')", text, ktr_number(r, field.mask.length));
        text = enclosed(r, layout, text);
    }
    return field.never_null ? text : KTR_SQL(r, "coalesce($1, $2)", text, ktr_string(r, if_null));
}

static struct expr *joined(struct ktr *r, struct expr *line, const char *separator,
                           struct expr *next)
{
    if (line && *separator)
        line = expr_function(r->b, "||", EXPRS(line, ktr_string(r, separator)), r->at);
    return line ? expr_function(r->b, "||", EXPRS(line, next), r->at) : next;
}

static const struct ktr_outlet *read_concat(struct ktr *r, struct ktr_rows *rows)
{
    enum {
        MOST_PIECES = 200
    };
    const struct xml *file = xml_child(r->xml, "file"), *own = xml_child(r->xml, "ConcatFields"),
                     *list = xml_child(r->xml, "fields");
    ktr_forbid(r, r->xml, "header footer endedLine");
    ktr_forbid(r, file, "pad splitevery");
    ktr_ignore(r->xml, "file format compression encoding fileNameInField fileNameField "
                       "create_parent_folder");
    ktr_ignore(own, "targetFieldLength");
    struct line_layout layout = {.separator = ktr_expanded(r, r->xml, "separator"),
                                 .enclosure = ktr_expanded(r, r->xml, "enclosure"),
                                 .always_encloses = ktr_flag(r->xml, "enclosure_forced"),
                                 .encloses_if_needed = !ktr_is_among(
                                     ktr_text_or(r->xml, "enclosure_fix_disabled", "Y"), "Y"),
                                 .is_raw = ktr_flag(file, "fast_dump")};
    const struct xml *x = xml_child(list, "field");
    struct ktr_fields fields = x ? ktr_find_all(r, rows, list) : rows->fields;
    if (fields.count == 0 || fields.count > MOST_PIECES)
        ktr_box(r, "it joins %zu fields; join from 1 to %d", fields.count, MOST_PIECES);
    struct expr *line = NULL;
    for (size_t i = 0; i < fields.count && !ktr_stopped(r); i++, x = xml_again(x))
        line = joined(r, line, layout.separator, piece(r, &layout, fields.list[i], x));
    if (!line || ktr_stopped(r))
        return NULL;

    if (ktr_flag(own, "removeSelectedFields")) {
        if (!xml_child(list, "field"))
            rows->fields = (struct ktr_fields){0};
        XML_EACH(entry, list, "field")
            ktr_remove(&rows->fields, ktr_named(&rows->fields, ktr_text(entry, "name")));
    }
    struct ktr_field field = ktr_field_of(ktr_text(own, "targetFieldName"), line);
    field.never_null = true;
    ktr_add(r, &rows->fields, field);
    return NULL;
}

static struct ktr_field split_part(struct ktr *r, const struct xml *x, struct expr *text)
{
    ktr_forbid(r, x, "id nullif");
    ktr_ignore(x, "idrem");
    struct ktr_format format = ktr_format(r, x, &ktr_usual_names);
    const char *if_null = ktr_text(x, "ifnull");
    text = KTR_SQL(r, "nullif($1, '')", trimmed(r, text, ktr_text(x, "trimtype")));
    if (*if_null)
        text = KTR_SQL(r, "coalesce($1, $2)", text, ktr_string(r, if_null));
    struct ktr_field field = ktr_field_of(ktr_text(x, "name"), text);
    field.mask = format.mask;
    field.never_empty = true;
    ktr_retype(r, &field, format.type);
    return field;
}

/* The parts take the place of the field. */
static const struct ktr_outlet *read_splitter(struct ktr *r, struct ktr_rows *rows)
{
    ktr_forbid(r, r->xml, "enclosure");
    const struct ktr_field *whole = ktr_find(r, rows, ktr_text(r->xml, "splitfield"));
    const char *delimiter = ktr_expanded(r, r->xml, "delimiter");
    if (whole->value->type != TYPE_TEXT || !*delimiter)
        ktr_refuse(r, "needs a String to split, and a delimiter");
    struct ktr_fields fields = {0};
    for (size_t i = 0; i < rows->fields.count && !ktr_stopped(r); i++) {
        if (&rows->fields.list[i] != whole) {
            ktr_add(r, &fields, rows->fields.list[i]);
            continue;
        }
        int64_t number = 0;
        XML_EACH(x, xml_child(r->xml, "fields"), "field") {
            struct expr *text = KTR_SQL(r, "split_part($1, $2, $3)", whole->value,
                                        ktr_string(r, delimiter), ktr_number(r, ++number));
            ktr_add(r, &fields, split_part(r, x, text));
        }
    }
    rows->fields = fields;
    return NULL;
}

const struct ktr_step ktr_concat_steps[] = {
    {"ConcatFields", read_concat, KTR_ROW_BY_ROW},
    {"FieldSplitter", read_splitter, KTR_ROW_BY_ROW},
    {0},
};
