/* Reads rows as CsvInput and TextFileInput do. */
#include "flow/files/kettle.h"
#include "sql/values/characters.h"

#include <stdlib.h>
#include <strings.h>

/* The fields of one line as text, each with a NUL after it. */
struct line_cells {
    struct buf text;
    size_t count, line;
};

struct field_reader {
    struct mask mask;
    const char *nullif, *ifnull;
    int position;
    bool repeats;
    struct value last; /* that was not NULL */
    struct arena kept;
};

struct file_reader {
    const struct dataset *dataset;
    struct kettle_layout layout;
    struct kettle_lines lines;
    struct slice rest; /* of the line */
    bool skips_empty, spans_lines, ignores_errors, skips_errors;

    struct field_reader *fields;
    size_t *targets; /* for each column of the file, its field; or their count if it has none */
    size_t column_count;
    struct value *row;
    struct arena scratch;
    size_t line; /* for an error */
    struct error *err;
};

static bool is_at(const struct file_reader *r, struct slice word)
{
    return word.size > 0 && slice_starts_with(r->rest, word);
}

static bool passes(struct file_reader *r, struct slice word)
{
    bool is_there = is_at(r, word);
    r->rest = slice_from(r->rest, is_there ? word.size : 0);
    return is_there;
}

/* Goes on in the next line, with the end of this one as part of the field. */
static int continue_cell(struct file_reader *r, struct buf *out)
{
    const char *ending = r->lines.ending;
    if (out->size > LONGEST_FILE_ROW) {
        error_set(r->err, "a row is longer than %d MiB; is an enclosure left open?",
                  LONGEST_FILE_ROW >> 20);
        return -1;
    }
    int got = kettle_next_line(&r->lines, r->err);
    if (got > 0) {
        buf_add(out, slice_of(ending));
        r->rest = r->lines.line;
    }
    return got;
}

/* Copies a character. The escape character takes the meaning from itself and from `special`. */
static void copy_character(struct file_reader *r, struct slice special, struct buf *out)
{
    struct slice escape = r->layout.escape;
    if (!passes(r, escape))
        buf_add(out, characters_next(&r->rest));
    else if (passes(r, escape))
        buf_add(out, escape);
    else
        buf_add(out, passes(r, special) ? special : escape);
}

static bool read_enclosed(struct file_reader *r, struct buf *out)
{
    struct slice enclosure = r->layout.enclosure;
    for (;;) {
        if (passes(r, enclosure)) {
            if (!passes(r, enclosure))
                break;
            buf_add(out, enclosure);
        } else if (r->rest.size > 0) {
            copy_character(r, enclosure, out);
        } else {
            int got = continue_cell(r, out);
            if (got <= 0)
                return got == 0 && error_set(r->err, "an enclosure is never closed");
        }
    }
    while (!is_at(r, r->layout.separator) && passes(r, SLICE_LITERAL(" ")))
        continue;
    return r->rest.size == 0 || is_at(r, r->layout.separator) ||
           error_set(r->err, "text follows an enclosure; check the separator and the enclosure");
}

static bool read_bare(struct file_reader *r, bool may_span, struct buf *out)
{
    int got = 1;
    while (got > 0 && !is_at(r, r->layout.separator)) {
        if (r->rest.size > 0)
            copy_character(r, r->layout.separator, out);
        else
            got = may_span ? continue_cell(r, out) : 0;
    }
    return got >= 0;
}

/* A line break within the first `spanning` fields does not end the row. */
static bool split_line(struct file_reader *r, size_t spanning, struct line_cells *c)
{
    do {
        if (passes(r, r->layout.enclosure) ? !read_enclosed(r, &c->text)
                                           : !read_bare(r, c->count < spanning, &c->text))
            return false;
        buf_add_byte(&c->text, '\0');
        c->count++;
    } while (passes(r, r->layout.separator));
    return true;
}

static bool cut_line(struct file_reader *r, struct line_cells *c)
{
    for (; c->count < r->column_count; c->count++) {
        const struct field_reader *field = &r->fields[c->count];
        struct slice from = characters_after(r->rest, field->position);
        buf_add(&c->text, characters_first(from, field->mask.length));
        buf_add_byte(&c->text, '\0');
        if (c->text.size > LONGEST_FILE_ROW)
            return error_set(r->err, "a row is longer than %d MiB", LONGEST_FILE_ROW >> 20);
    }
    return true;
}

static int begin_line(struct file_reader *r)
{
    int got = 0;
    do
        got = kettle_next_line(&r->lines, r->err);
    while (got > 0 && r->skips_empty && r->lines.line.size == 0);
    r->rest = r->lines.line;
    r->line = r->lines.number;
    return got;
}

/* CsvInput gives each column of a header to the field of its name, and the other columns to the
 * fields that are left, in order. */
static void match_header(struct file_reader *r, const struct line_cells *header)
{
    size_t count = r->dataset->field_count;
    bool *is_taken = mem_zeroed(count + 1, sizeof *is_taken);
    r->column_count = header->count;
    r->targets = mem_resize(r->targets, header->count, sizeof *r->targets);
    const char *cell = header->text.data;
    for (size_t i = 0; i < header->count; i++, cell += strlen(cell) + 1) {
        struct slice name = mask_trimmed(slice_of(cell), MASK_TRIM_BOTH);
        size_t k = 0;
        while (k < count &&
               (is_taken[k] || !slice_equal(name, slice_of(r->dataset->fields[k].name))))
            k++;
        is_taken[r->targets[i] = k] = true;
    }
    for (size_t i = 0, k = 0; i < header->count; i++) {
        while (k < count && is_taken[k])
            k++;
        if (r->targets[i] == count)
            is_taken[r->targets[i] = k] = true;
    }
    free(is_taken);
}

static bool read_header(struct file_reader *r)
{
    int got = 1;
    for (size_t i = 0; got > 0 && i < r->layout.header_lines; i++)
        got = begin_line(r);
    if (got <= 0 || !r->layout.is_csv || r->layout.header_lines == 0)
        return got >= 0;
    struct line_cells header = {0};
    bool ok = split_line(r, 0, &header);
    if (ok && header.count == 1 && r->dataset->field_count > 1)
        ok = error_set(r->err, "the header lacks the separator '%s'; set that of the file",
                       r->layout.separator.data);
    if (ok)
        match_header(r, &header);
    buf_free(&header.text);
    return ok;
}

/* Whether it is the field's text for NULL, in any case and with any spaces after it. */
static bool means_null(const struct field_reader *field, const char *cell)
{
    size_t size = field->nullif ? strlen(field->nullif) : 0;
    return !*cell || ((size == 0 || strncasecmp(cell, field->nullif, size) == 0) &&
                      !cell[size + strspn(cell + size, " ")]);
}

static bool convert_cell(struct file_reader *r, size_t k, const char *cell)
{
    const struct field_reader *field = &r->fields[k];
    struct declared_type type = r->dataset->fields[k].type;
    if (field->ifnull && means_null(field, cell))
        cell = field->ifnull;
    bool keeps_spaces = r->layout.is_csv || (r->layout.is_output && !field->nullif);
    if (!keeps_spaces && means_null(field, cell))
        return true;
    return mask_parse(&field->mask, slice_of(cell), type.type, &r->scratch, &r->row[k], r->err) &&
           (declared_equal(type, declared_plain(type.type)) ||
            value_cast(&r->row[k], type, &r->scratch, r->err));
}

static void repeat_values(struct file_reader *r)
{
    for (size_t k = 0; k < r->dataset->field_count; k++) {
        struct field_reader *field = &r->fields[k];
        if (field->repeats && !value_is_null(r->row[k])) {
            arena_clear(&field->kept);
            field->last = value_keep(r->row[k], &field->kept);
        } else if (field->repeats) {
            r->row[k] = field->last;
        }
    }
}

/* Gives 1; 0 if the row is passed over; or -1. */
static int convert_row(struct file_reader *r, const struct line_cells *c)
{
    size_t count = r->dataset->field_count;
    arena_clear(&r->scratch);
    memset(r->row, 0, count * sizeof *r->row);
    r->line = c->line;
    const char *cell = c->text.data;
    for (size_t i = 0; i < MIN(c->count, r->column_count); i++, cell += strlen(cell) + 1) {
        size_t k = r->targets[i];
        if (k == count || convert_cell(r, k, cell))
            continue;
        if (!r->ignores_errors) {
            error_wrap(r->err, "in the field %s", r->dataset->fields[k].name);
            error_advise(r->err, "check the field's type, format and trimming, and the header");
            return -1;
        }
        if (r->skips_errors)
            return 0;
        r->row[k] = VALUE_NULL;
    }
    repeat_values(r);
    return 1;
}

static void prepare_field(struct file_reader *r, size_t k)
{
    const struct dataset_field *given = &r->dataset->fields[k];
    struct field_reader *field = &r->fields[k];
    *field = (struct field_reader){.mask = kettle_field_mask(given),
                                   .nullif = trait(&given->traits, "nullif"),
                                   .ifnull = trait(&given->traits, "ifnull"),
                                   .position = kettle_trait_number(&given->traits, "position"),
                                   .repeats = kettle_trait_flag(&given->traits, "repeat")};
    struct mask *m = &field->mask;
    m->is_lenient = kettle_trait_flag(&r->dataset->traits, "date_format_lenient");
    r->targets[k] = k;
    if (!r->layout.is_output)
        return;
    if (kettle_trait_flag(&r->dataset->traits, "fast_dump"))
        *m = kettle_dump_mask(given, VALUE_NULL);
    if (given->type.type == TYPE_TEXT)
        m->trim = m->length > 0 ? MASK_TRIM_RIGHT : MASK_TRIM_NONE;
    else
        m->trim = m->pattern ? MASK_TRIM_NONE : MASK_TRIM_BOTH;
}

static void prepare(struct file_reader *r)
{
    const struct traits *t = &r->dataset->traits;
    size_t count = r->column_count = r->dataset->field_count;
    r->lines.encoding = r->layout.encoding;
    r->skips_empty = r->layout.is_csv ? count > 1 : kettle_trait_flag(t, "noempty");
    r->spans_lines = kettle_trait_flag(t, "newline_possible");
    r->ignores_errors = kettle_trait_flag(t, "error_ignored");
    r->skips_errors = kettle_trait_flag(t, "error_line_skipped");
    r->fields = mem_zeroed(count + 1, sizeof *r->fields);
    r->targets = mem_zeroed(count + 1, sizeof *r->targets);
    r->row = mem_zeroed(count + 1, sizeof *r->row);
    for (size_t k = 0; k < count; k++)
        prepare_field(r, k);
}

static int read_cells(struct file_reader *r, struct line_cells *c)
{
    int got = begin_line(r);
    if (got <= 0)
        return got;
    c->text.size = c->count = 0;
    c->line = r->line;
    size_t spanning = r->spans_lines ? r->column_count - 1 : 0;
    return (r->layout.is_fixed ? cut_line(r, c) : split_line(r, spanning, c)) ? 1 : -1;
}

bool kettle_read_file(const struct dataset *d, FILE *in, const char *path, row_taker *take,
                      void *context, struct error *err)
{
    struct file_reader r = {
        .dataset = d, .layout = kettle_layout_of(d), .lines = {.in = in}, .err = err};
    prepare(&r);
    /* A line waits here until so many have followed it that it cannot be of the footer. */
    size_t room = r.layout.footer_lines + 1;
    struct line_cells *waiting = mem_zeroed(room, sizeof *waiting);
    int got = read_header(&r) ? 1 : -1;
    bool is_taken = true;
    for (size_t n = 0; is_taken && got >= 0 && (got = read_cells(&r, &waiting[n % room])) > 0;)
        if (++n >= room && (got = convert_row(&r, &waiting[n % room])) > 0)
            is_taken = take(context, r.row, err);
    if (got < 0)
        error_wrap(err, "%s:%zu", path, r.line);

    for (size_t i = 0; i < room; i++)
        buf_free(&waiting[i].text);
    for (size_t k = 0; k < d->field_count; k++)
        arena_free(&r.fields[k].kept);
    free(waiting);
    free(r.fields);
    free(r.targets);
    free(r.row);
    arena_free(&r.scratch);
    kettle_lines_free(&r.lines);
    return is_taken && got >= 0;
}
