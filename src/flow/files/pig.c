/* Lines and fields as PigStorage, TextLoader and CSVExcelStorage have them. */
#include "flow/files/pig.h"

#include "base/jwalk.h"

#include <inttypes.h>

enum storage {
    STORAGE_PLAIN,
    STORAGE_LINES,
    STORAGE_EXCEL,
};

struct layout {
    enum storage storage;
    char delimiter;
    bool is_multiline, has_header, is_sql;
};

static struct layout layout_of(const struct dataset *d)
{
    const char *delimiter = trait(&d->traits, "delimiter");
    enum storage storage = trait_is(&d->traits, "storage", "CSVExcelStorage") ? STORAGE_EXCEL
                           : trait_is(&d->traits, "storage", "TextLoader")    ? STORAGE_LINES
                                                                              : STORAGE_PLAIN;
    if (!delimiter)
        delimiter = storage == STORAGE_EXCEL ? "," : "\t";
    return (struct layout){storage, delimiter[0], trait_is(&d->traits, "multiline", "yes"),
                           trait_is(&d->traits, "header", "yes"),
                           trait_is(&d->traits, "sql", "yes")};
}

static bool is_rest(const struct dataset_field *field)
{
    return field->type.type == TYPE_JSON && trait_is(&field->traits, "rest", "yes");
}

/* Reading */

struct reader {
    const struct dataset *dataset;
    struct layout layout;
    FILE *in;
    uint64_t line_number;
    struct buf line, field, header, rest;
    size_t named; /* fields, without one for the rest */
    struct arena arena;
    struct value *row;
    size_t count;           /* of the fields so far, with those beyond the row */
    bool in_quotes, closed; /* closed: an even number of lone quotes since the field's start */
};

/* As in Hadoop, LF, CR and CR LF each end one. Gives 1; 0 at the end; or -1 on failure. */
static int next_line(struct reader *r, struct error *err)
{
    int c;
    r->line.size = 0;
    r->line_number++;
    while ((c = getc_unlocked(r->in)) != EOF && c != '\n' && c != '\r' &&
           r->line.size + r->field.size < LONGEST_FILE_ROW)
        buf_add_byte(&r->line, (char)c);
    int next = c == '\r' ? getc_unlocked(r->in) : EOF;
    if (ferror(r->in) || (next != '\n' && next != EOF && ungetc(next, r->in) == EOF)) {
        error_system(err, "cannot read");
        return -1;
    }
    if (r->line.size + r->field.size >= LONGEST_FILE_ROW) {
        error_set(err,
                  "the row is longer than %d MiB; is this a text file, and are its quotes "
                  "closed?",
                  LONGEST_FILE_ROW >> 20);
        return -1;
    }
    if (r->line_number == 1 &&
        slice_starts_with(buf_slice(&r->line), SLICE_LITERAL("\xef\xbb\xbf")))
        buf_drop_front(&r->line, 3);
    return c != EOF || r->line.size > 0;
}

static struct value sql_value(struct slice text, const struct dataset_field *field, struct arena *a)
{
    struct error ignored;
    struct value v = pig_text_parse(text, declared_plain(TYPE_TEXT), NULL, a);
    return text.size > 0 && value_cast(&v, field->type, a, &ignored) ? v : VALUE_NULL;
}

/* The text must last as long as the row. */
static void add_field(struct reader *r, struct slice text)
{
    size_t i = r->count++;
    bool is_null = text.size == 0 && r->layout.storage == STORAGE_PLAIN;
    if (i >= r->named && r->named < r->dataset->field_count) {
        if (i > r->named)
            buf_add_byte(&r->rest, ',');
        value_add_json(&r->rest,
                       is_null ? VALUE_NULL
                               : pig_text_parse(text, declared_plain(TYPE_TEXT), NULL, &r->arena));
    }
    if (i >= r->named || is_null)
        return;
    const struct dataset_field *field = &r->dataset->fields[i];
    r->row[i] = r->layout.is_sql
                    ? sql_value(text, field, &r->arena)
                    : pig_text_parse(text, field->type, trait(&field->traits, "shape"), &r->arena);
}

static void split_plain(struct reader *r)
{
    struct slice rest = buf_slice(&r->line);
    const char *end;
    while (r->layout.storage == STORAGE_PLAIN &&
           (end = memchr(rest.data, r->layout.delimiter, rest.size))) {
        add_field(r, slice_between(rest.data, end));
        rest = slice_between(end + 1, rest.data + rest.size);
    }
    add_field(r, rest);
}

static void end_excel_field(struct reader *r)
{
    add_field(r, (struct slice){arena_copy(&r->arena, buf_slice(&r->field)), r->field.size});
    r->field.size = 0;
    r->in_quotes = false;
}

/* A quote may open anywhere in a field, and two in a row are one anywhere, but for a field of ""
 * alone. Gives whether the row goes on in the next line. */
static bool split_excel(struct reader *r)
{
    const char *end = buf_slice(&r->line).data + r->line.size;
    for (const char *at = buf_slice(&r->line).data; at < end; at++) {
        if (*at == '"' && at + 1 < end && at[1] == '"') {
            bool is_first = !r->in_quotes && r->field.size == 0;
            if (is_first && (at + 2 == end || at[2] == r->layout.delimiter)) {
                at++;
            } else if (is_first) {
                r->in_quotes = true;
                r->closed = false;
            } else {
                buf_add_byte(&r->field, *at++);
            }
        } else if (*at == '"') {
            if (r->in_quotes && r->closed)
                buf_add_byte(&r->field, '"');
            r->closed = r->in_quotes && !r->closed;
            r->in_quotes = true;
        } else if (*at == r->layout.delimiter && (!r->in_quotes || r->closed)) {
            end_excel_field(r);
        } else {
            buf_add_byte(&r->field, *at);
        }
    }
    bool goes_on = r->layout.is_multiline && r->in_quotes && !r->closed;
    if (goes_on)
        buf_add_byte(&r->field, '\n');
    else
        end_excel_field(r);
    return goes_on;
}

/* A line that repeats the header is taken for that of another file. */
static bool is_header(struct reader *r)
{
    if (r->layout.has_header && r->line_number == 1)
        buf_add(&r->header, buf_slice(&r->line));
    return r->layout.has_header && slice_equal(buf_slice(&r->header), buf_slice(&r->line));
}

/* Gives what next_line() does. */
static int next_row(struct reader *r, struct error *err)
{
    arena_clear(&r->arena);
    r->row = arena_zeroed(&r->arena, r->dataset->field_count + 1, sizeof *r->row);
    r->count = r->rest.size = 0;
    buf_add_byte(&r->rest, '[');
    int got = next_line(r, err);
    if (got > 0 && is_header(r))
        got = next_line(r, err);
    if (got > 0 && r->layout.storage != STORAGE_EXCEL)
        split_plain(r);
    else
        while (got > 0 && split_excel(r))
            got = next_line(r, err);
    buf_add_byte(&r->rest, ']');
    r->row[r->named] = value_over(TYPE_JSON, buf_slice(&r->rest));
    return got;
}

static bool read_rows(const struct dataset *d, FILE *in, const char *path, row_taker *take,
                      void *context, struct error *err)
{
    struct reader r = {.dataset = d, .layout = layout_of(d), .in = in, .named = d->field_count};
    r.named -= r.named > 0 && is_rest(&d->fields[r.named - 1]);
    int got;
    while ((got = next_row(&r, err)) > 0 && take(context, r.row, err))
        continue;
    buf_free(&r.line);
    buf_free(&r.field);
    buf_free(&r.header);
    buf_free(&r.rest);
    arena_free(&r.arena);
    return got == 0 || error_wrap(err, "%s:%" PRIu64, path, r.line_number);
}

/* Writing */

static bool holds(struct slice text, char byte)
{
    return memchr(text.data, byte, text.size) != NULL;
}

/* Quotes the end of `out`, from `start` on, if it needs that. */
static void quote_excel(const struct dataset *d, struct layout l, size_t start,
                        struct arena *scratch, struct buf *out)
{
    struct slice text = slice_from(buf_slice(out), start);
    bool has_breaks = holds(text, '\n') || holds(text, '\r');
    bool quotes = holds(text, l.delimiter) || holds(text, '"') || (l.is_multiline && has_breaks);
    if (!quotes && !has_breaks)
        return;
    bool is_unix = trait_is(&d->traits, "eol", "UNIX");
    bool is_windows = trait_is(&d->traits, "eol", "WINDOWS");
    const char *copy = arena_copy(scratch, text);
    out->size = start;
    if (quotes)
        buf_add_byte(out, '"');
    for (size_t i = 0; i < text.size; i++) {
        if (copy[i] == '"')
            buf_add_byte(out, '"');
        if (is_windows && copy[i] == '\n' && (i == 0 || copy[i - 1] != '\r'))
            buf_add_byte(out, '\r');
        if (!is_unix || copy[i] != '\r' || copy[i + 1] != '\n')
            buf_add_byte(out, copy[i]);
    }
    if (quotes)
        buf_add_byte(out, '"');
}

static bool write_header(const struct dataset *d, struct buf *out, struct error *err)
{
    (void)err;
    struct layout l = layout_of(d);
    for (size_t i = 0; l.has_header && i < d->field_count; i++)
        buf_format(out, "%s%c", d->fields[i].name, i + 1 < d->field_count ? l.delimiter : '\n');
    return true;
}

/* With a delimiter after it. */
static void put_field(const struct dataset *d, struct layout l, struct value v, const char *shape,
                      struct arena *scratch, struct buf *out)
{
    size_t start = out->size;
    if (l.is_sql && !value_is_null(v))
        value_add_text(out, v);
    else
        pig_text_print(out, v, shape);
    if (l.storage == STORAGE_EXCEL)
        quote_excel(d, l, start, scratch, out);
    buf_add_byte(out, l.delimiter);
}

static bool write_row(const struct dataset *d, const struct value *row, struct arena *scratch,
                      struct buf *out, struct error *err)
{
    struct layout l = layout_of(d);
    size_t start = out->size;
    for (size_t i = 0; i < d->field_count; i++) {
        if (!is_rest(&d->fields[i])) {
            put_field(d, l, row[i], trait(&d->fields[i].traits, "shape"), scratch, out);
            continue;
        }
        struct jwalk w =
            jwalk_into(value_is_null(row[i]) ? SLICE_LITERAL("[]") : value_bytes(row[i]));
        for (struct value v; jwalk_next(&w); put_field(d, l, v, NULL, scratch, out))
            if (!value_from_json(w.value, scratch, &v, err))
                return false;
    }
    out->size -= out->size > start;
    /* The CR is put on the last field, so a NULL there goes without. */
    if (trait_is(&d->traits, "eol", "WINDOWS") && d->field_count > 0 &&
        !value_is_null(row[d->field_count - 1]))
        buf_add_byte(out, '\r');
    buf_add_byte(out, '\n');
    return true;
}

const struct file_style pig_style = {
    .name = "pig",
    .list = pig_list_files,
    .read = read_rows,
    .member = "part-m-00000",
    .begin = write_header,
    .write = write_row,
};
