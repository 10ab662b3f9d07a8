/* The style "kettle", and the writing of rows as TextFileOutput does it. */
#include "flow/files/kettle.h"

#include "sql/values/characters.h"

#include <errno.h>
#include <iconv.h>
#include <math.h>
#include <strings.h>

static struct slice text_trait(const struct traits *t, const char *name)
{
    const char *text = trait(t, name);
    return slice_of(text ? text : "");
}

static size_t edge_lines(const struct traits *t, const char *edge, const char *count)
{
    int lines = kettle_trait_number(t, count);
    return !kettle_trait_flag(t, edge) ? 0 : lines < 0 ? 1 : (size_t)MIN(lines, 10000);
}

struct kettle_layout kettle_layout_of(const struct dataset *d)
{
    const struct traits *t = &d->traits;
    return (struct kettle_layout){
        .separator = text_trait(t, "separator"),
        .enclosure = text_trait(t, "enclosure"),
        .escape = slice_equal(text_trait(t, "escapechar"), text_trait(t, "enclosure"))
                      ? SLICE_NONE
                      : text_trait(t, "escapechar"),
        .encoding = trait(t, "encoding"),
        .is_csv = trait_is(t, "step", "CsvInput"),
        .is_output = trait_is(t, "step", "TextFileOutput"),
        .is_fixed = trait_is(t, "type", "Fixed"),
        .header_lines = edge_lines(t, "header", "nr_headerlines"),
        .footer_lines = edge_lines(t, "footer", "nr_footerlines") + (trait(t, "endedLine") != NULL),
    };
}

struct mask kettle_dump_mask(const struct dataset_field *field, struct value v)
{
    struct mask m = {.length = field->type.type == TYPE_BOOLEAN ? 5 : -1};
    double size = v.type == TYPE_FLOAT ? fabs(v.real) : 0;
    if (field->type.type == TYPE_FLOAT)
        m.pattern = size > 0 && (size < 1e-3 || size >= 1e7) ? "0.0################E0"
                                                             : "0.0###################";
    else if (trait_is(&field->traits, "type", "Timestamp"))
        m = (struct mask){.pattern = "yyyy-MM-dd HH:mm:ss.SSSSSS", .is_timestamp = true};
    else if (field->type.type == TYPE_DATE || field->type.type == TYPE_TIMESTAMP)
        m.pattern = "EEE MMM dd HH:mm:ss zzz yyyy";
    return m;
}

static void add_spaces(struct buf *out, int64_t count)
{
    for (; count > 0; count--)
        buf_add_byte(out, ' ');
}

static bool dump_value(const struct dataset_field *field, struct value v, struct buf *out,
                       struct error *err)
{
    struct mask m = kettle_dump_mask(field, v);
    if (v.type == TYPE_NUMERIC)
        value_add_text(out, v);
    else if (!mask_format(&m, v, out, err))
        return false;
    while (m.is_timestamp && out->data[out->size - 1] == '0' && out->data[out->size - 2] != '.')
        out->size--;
    return true;
}

/* Text that has a length is cut or padded to it, whether or not padding is asked for. */
static bool format_output(const struct dataset *d, const struct dataset_field *field,
                          struct value v, struct buf *out, struct error *err)
{
    struct slice null = text_trait(&field->traits, "nullif");
    bool is_null = value_is_null(v) || (v.type == TYPE_TEXT && v.size == 0);
    struct mask m = kettle_field_mask(field);
    if (is_null && null.size > 0) {
        buf_add(out, null);
    } else if (kettle_trait_flag(&d->traits, "fast_dump")) {
        return is_null || dump_value(field, v, out, err);
    } else if (field->type.type != TYPE_TEXT) {
        return is_null || mask_format(&m, v, out, err);
    } else if (!value_is_null(v) || kettle_trait_flag(&field->traits, "listed")) {
        struct slice text = mask_trimmed(value_bytes(v), m.trim);
        buf_add(out, m.length >= 0 ? characters_first(text, m.length) : text);
        add_spaces(out, m.length - characters_count(text));
    }
    return true;
}

/* So that an input step reads the same value, with every digit. */
static bool format_input(const struct dataset_field *field, struct value v, struct buf *out,
                         struct error *err)
{
    struct mask m = kettle_field_mask(field);
    bool is_fraction = v.type == TYPE_FLOAT || v.type == TYPE_NUMERIC;
    m.length = 0;
    if (is_fraction && (!m.pattern || !m.pattern[strspn(m.pattern, "#0,.")]))
        m.pattern = "0.########################################";
    return value_is_null(v) || mask_format(&m, v, out, err);
}

static bool holds(struct slice text, struct slice word)
{
    return word.size > 0 && slice_find(text, word);
}

static bool needs_enclosure(const struct dataset *d, const struct kettle_layout *l,
                            struct slice text)
{
    bool is_special = holds(text, l->separator) || holds(text, l->enclosure);
    if (l->is_output)
        return is_special && !kettle_trait_flag(&d->traits, "enclosure_fix_disabled");
    return is_special || holds(text, SLICE_LITERAL("\n")) || holds(text, SLICE_LITERAL("\r"));
}

static void add_cell(const struct kettle_layout *l, struct slice text, bool is_enclosed,
                     struct buf *out)
{
    struct slice enclosure = is_enclosed ? l->enclosure : SLICE_NONE;
    buf_add(out, enclosure);
    while (text.size > 0) {
        struct slice doubled = enclosure.size > 0 && slice_starts_with(text, enclosure) ? enclosure
                               : slice_starts_with(text, l->escape)                     ? l->escape
                                                                    : SLICE_NONE;
        size_t size = MAX(doubled.size, 1);
        buf_add(out, doubled);
        buf_add(out, (struct slice){text.data, size});
        text = slice_from(text, size);
    }
    buf_add(out, enclosure);
}

/* A field that overlaps an earlier one keeps only what is beyond it. */
static void place_cell(const struct dataset_field *field, struct slice text, struct buf *line)
{
    int position = kettle_trait_number(&field->traits, "position");
    int64_t width = characters_count(buf_slice(line));
    add_spaces(line, position - width);
    text = characters_first(text, kettle_trait_number(&field->traits, "length"));
    buf_add(line, characters_after(text, width - position));
}

/* A character that the encoding lacks becomes a question mark, as in Java. */
static bool add_encoded(const char *encoding, struct buf *text, struct buf *out, struct error *err)
{
    enum encoding kind = encoding_named(encoding);
    if (kind == ENCODING_UNKNOWN || kind == ENCODING_UTF8) {
        buf_add(out, buf_slice(text));
        return true;
    }
    iconv_t handle = iconv_open(encoding, "UTF-8");
    if ((intptr_t)handle == -1)
        return error_system(err, "cannot write the encoding %s", encoding);
    char *in = text->data;
    for (size_t left = text->size; left > 0;) {
        size_t room = 4 * left + 16;
        char *end = buf_reserve(out, room);
        bool is_stuck = iconv(handle, &in, &left, &end, &room) == (size_t)-1 && errno != E2BIG;
        out->size = (size_t)(end - out->data);
        if (is_stuck) {
            struct slice rest = {in, left};
            in += characters_next(&rest).size;
            left = rest.size;
            buf_add_byte(out, '?');
        }
    }
    iconv_close(handle);
    return true;
}

/* Frees the line. */
static bool end_line(const struct dataset *d, struct buf *line, struct buf *out, struct error *err)
{
    static const char *const endings[][2] = {{"DOS", "\r\n"}, {"CR", "\r"}, {"None", ""}};
    const char *format = text_trait(&d->traits, "format").data, *ending = "\n";
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (strcasecmp(format, endings[i][0]) == 0)
            ending = endings[i][1];
    buf_add(line, slice_of(ending));
    bool ok = add_encoded(trait(&d->traits, "encoding"), line, out, err);
    buf_free(line);
    return ok;
}

static bool add_names(const struct dataset *d, size_t times, struct buf *out, struct error *err)
{
    struct kettle_layout l = kettle_layout_of(d);
    bool is_forced = kettle_trait_flag(&d->traits, "enclosure_forced"), ok = true;
    for (; ok && times > 0; times--) {
        struct buf line = {0};
        for (size_t i = 0; i < d->field_count; i++) {
            struct slice name = slice_of(d->fields[i].name);
            bool is_text = d->fields[i].type.type == TYPE_TEXT;
            buf_add(&line, i > 0 ? l.separator : SLICE_NONE);
            add_cell(&l, name, (is_forced && is_text) || needs_enclosure(d, &l, name), &line);
        }
        ok = end_line(d, &line, out, err);
    }
    return ok;
}

static bool begin_file(const struct dataset *d, struct buf *out, struct error *err)
{
    return add_names(d, kettle_layout_of(d).header_lines, out, err);
}

static bool end_file(const struct dataset *d, struct buf *out, struct error *err)
{
    struct buf last = {0};
    buf_add(&last, text_trait(&d->traits, "endedLine"));
    bool ok = add_names(d, edge_lines(&d->traits, "footer", "nr_footerlines"), out, err) &&
              add_encoded(trait(&d->traits, "encoding"), &last, out, err);
    buf_free(&last);
    return ok;
}

static bool write_row(const struct dataset *d, const struct value *row, struct arena *scratch,
                      struct buf *out, struct error *err)
{
    (void)scratch;
    struct kettle_layout l = kettle_layout_of(d);
    bool is_forced =
        kettle_trait_flag(&d->traits, "enclosure_forced") && !kettle_trait_flag(&d->traits, "pad");
    struct buf line = {0}, cell = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < d->field_count; i++) {
        const struct dataset_field *field = &d->fields[i];
        cell.size = 0;
        ok = (l.is_output ? format_output(d, field, row[i], &cell, err)
                          : format_input(field, row[i], &cell, err)) ||
             error_wrap(err, "in the field %s", field->name);
        struct slice text = buf_slice(&cell);
        if (l.is_fixed) {
            place_cell(field, text, &line);
            continue;
        }
        bool may_enclose = text.size > 0 && (field->type.type == TYPE_TEXT || !l.is_output);
        buf_add(&line, i > 0 ? l.separator : SLICE_NONE);
        add_cell(&l, text, may_enclose && (is_forced || needs_enclosure(d, &l, text)), &line);
    }
    ok = ok && end_line(d, &line, out, err);
    buf_free(&line);
    buf_free(&cell);
    return ok;
}

const struct file_style kettle_style = {
    .name = "kettle",
    .list = kettle_list_files,
    .read = kettle_read_file,
    .begin = begin_file,
    .write = write_row,
    .end = end_file,
};
