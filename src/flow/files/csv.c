/* The "csv" style: from cells to the values of fields, and from values to lines. */
#include "flow/files/csv.h"

#include "base/jwalk.h"
#include "base/text.h"
#include "sql/values/common.h"

#include <stdlib.h>
#include <strings.h>

static size_t count_characters(struct slice text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += (text.data[i] & 0xc0) != 0x80;
    return count;
}

static struct slice without_padding(struct slice text)
{
    while (text.size > 0 && text.data[text.size - 1] == ' ')
        text.size--;
    return text;
}

bool field_fit(struct value *v, struct declared_type type, struct arena *a, struct error *err)
{
    if (type.type != TYPE_TEXT || value_is_null(*v))
        return value_cast(v, type, a, err);
    if (v->type != TYPE_TEXT && !value_cast(v, declared_plain(TYPE_TEXT), a, err))
        return false;
    struct slice bare = without_padding(value_bytes(*v));
    if (type.is_padded)
        *v = value_over(TYPE_TEXT, bare);
    if (type.precision < 0 || v->size <= (size_t)type.precision)
        return true;
    if (count_characters(bare) > (size_t)type.precision)
        return error_set(err, "value too long for type character%s(%d)",
                         type.is_padded ? "" : " varying", type.precision);
    return value_cast(v, type, a, err);
}

struct csv_form csv_form_of(const struct dataset *d)
{
    const char *delimiter = trait(&d->traits, "delimiter");
    return (struct csv_form){.delimiter = (char)(delimiter && *delimiter ? *delimiter : ','),
                             .is_trailing = trait_is(&d->traits, "trailing", "yes")};
}

static bool check_form(const struct dataset *d, struct error *err)
{
    const char *delimiter = trait(&d->traits, "delimiter");
    return !delimiter || (strlen(delimiter) == 1 && !strchr("\"\r\n", *delimiter)) ||
           error_set(err, "a CSV file's delimiter is one byte, and no quote or line end");
}

/* Reading */

struct field_reader {
    const struct dataset *dataset;
    bool is_trailing, awaits_header;
    size_t width;   /* cells in a line */
    size_t *places; /* of each field among them */
    struct value *row;
    struct arena scratch;
    row_taker *take;
    void *context;
};

struct slice csv_trimmed(struct slice cell)
{
    return text_trimmed(value_over(TYPE_TEXT, cell));
}

/* Gives how many of the cells are `name`, and the place of the one after `skipped` others. */
static size_t find_name(const struct slice *cells, size_t count, const char *name, bool any_case,
                        size_t skipped, size_t *place)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        struct slice cell = csv_trimmed(cells[i]);
        if (cell.size == strlen(name) &&
            (any_case ? strncasecmp : strncmp)(cell.data, name, cell.size) == 0 &&
            found++ == skipped)
            *place = i;
    }
    return found;
}

static bool lacks_column(const struct slice *cells, size_t count, const char *name,
                         struct error *err)
{
    struct buf names = {0};
    for (size_t i = 0; i < count && names.size < 300; i++)
        buf_format(&names, "%s'%.*s'", i > 0 ? ", " : "", (int)MIN(cells[i].size, 100),
                   csv_is_blank(&cells[i], 1) ? "" : cells[i].data);
    error_set(err, "the header has no column %s, but %s; the first line must name the columns",
              name, buf_string(&names));
    buf_free(&names);
    return false;
}

static bool take_header(struct field_reader *r, const struct slice *cells, size_t count,
                        struct error *err)
{
    const struct dataset *d = r->dataset;
    r->awaits_header = false;
    if (trait_is(&d->traits, "by place", "yes"))
        return true;
    r->width = count;
    for (size_t i = 0; i < d->field_count; i++) {
        const char *name = d->fields[i].name;
        size_t before = 0, all = 0;
        for (size_t k = 0; k < d->field_count; k++) {
            before += k < i && strcmp(d->fields[k].name, name) == 0;
            all += strcmp(d->fields[k].name, name) == 0;
        }
        size_t found = find_name(cells, count, name, false, before, &r->places[i]);
        if (found == 0)
            found = find_name(cells, count, name, true, before, &r->places[i]);
        if (found < all)
            return lacks_column(cells, count, name, err);
        if (found > all)
            return error_set(err, "the header has the column %s twice; rename one", name);
    }
    return true;
}

static bool take_cells(void *context, const struct slice *cells, size_t count, struct error *err)
{
    struct field_reader *r = context;
    const struct dataset *d = r->dataset;
    if (csv_is_blank(cells, count) && (r->awaits_header || r->width > 1 || r->is_trailing))
        return true;
    if (r->is_trailing && cells[--count].data)
        return error_set(err, "the line does not end with the delimiter");
    if (r->awaits_header)
        return take_header(r, cells, count, err);
    if (count != MAX(r->width, 1))
        return error_set(
            err, "the line has %zu value%s, where %zu are expected%s", count, count == 1 ? "" : "s",
            r->width, count > r->width ? "; put quotes around one that holds the delimiter" : "");
    arena_clear(&r->scratch);
    for (size_t i = 0; i < d->field_count; i++) {
        struct slice cell = cells[r->places[i]];
        /* Programs that put every value in quotes have no other way to say NULL. */
        bool is_null =
            !cell.data || (d->fields[i].type.type != TYPE_TEXT && csv_trimmed(cell).size == 0);
        r->row[i] = is_null ? VALUE_NULL : value_over(TYPE_TEXT, cell);
        if (!field_fit(&r->row[i], d->fields[i].type, &r->scratch, err))
            return error_wrap(err, "column %s", d->fields[i].name);
    }
    return r->take(r->context, r->row, err);
}

static bool read_csv(const struct dataset *d, FILE *in, const char *path, row_taker *take,
                     void *context, struct error *err)
{
    struct csv_form form = csv_form_of(d);
    struct field_reader r = {.dataset = d,
                             .is_trailing = form.is_trailing,
                             .awaits_header = !trait_is(&d->traits, "header", "no"),
                             .width = d->field_count,
                             .places = mem_zeroed(d->field_count + 1, sizeof *r.places),
                             .row = mem_zeroed(d->field_count + 1, sizeof *r.row),
                             .take = take,
                             .context = context};
    for (size_t i = 0; i < d->field_count; i++)
        r.places[i] = i;
    bool ok = check_form(d, err) && csv_read_cells(in, path, form.delimiter, take_cells, &r, err);
    if (ok && r.awaits_header && d->field_count > 0)
        ok = error_set(err, "%s is empty; even a file with no rows has a header", path);
    arena_free(&r.scratch);
    free(r.places);
    free(r.row);
    return ok;
}

/* Writing */

static bool needs_quotes(struct slice text, struct csv_form form)
{
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] == form.delimiter || text.data[i] == '"' || text.data[i] == '\n' ||
            text.data[i] == '\r')
            return true;
    return text.size == 0 ? !form.is_shown : slice_equal(text, SLICE_LITERAL("\\."));
}

/* Makes a cell of the text from `start` on. */
static void end_cell(struct buf *out, size_t start, struct csv_form form)
{
    struct slice text = slice_from(buf_slice(out), start);
    bool quotes = needs_quotes(text, form);
    if (!quotes && !form.escapes)
        return;
    struct buf copy = {0};
    (form.escapes ? text_escape : buf_add)(&copy, text);
    out->size = start;
    if (quotes)
        buf_add_byte(out, '"');
    for (size_t i = 0; i < copy.size; i++)
        buf_add(out,
                copy.data[i] == '"' ? SLICE_LITERAL("\"\"") : (struct slice){copy.data + i, 1});
    if (quotes)
        buf_add_byte(out, '"');
    buf_free(&copy);
}

static void add_value(struct buf *out, struct value v, struct declared_type type)
{
    if (v.type == TYPE_BOOLEAN)
        buf_add_byte(out, v.integer ? 't' : 'f');
    else
        value_add_text(out, v);
    if (type.is_padded && v.type == TYPE_TEXT)
        for (int width = (int)count_characters(value_bytes(v)); width < type.precision; width++)
            buf_add_byte(out, ' ');
}

/* The fields of a line that has no schema, each with a delimiter after it; see files/pig.h. */
static void add_rest(struct buf *out, struct value rest, struct csv_form form)
{
    struct buf scratch = {0};
    for (struct jwalk w = jwalk_into(value_bytes(rest)); jwalk_next(&w);) {
        size_t start = out->size;
        if (!jwalk_is_null(w.value))
            buf_add(out, *w.value.data == '"' ? jwalk_text(w.value, &scratch) : w.value);
        end_cell(out, start, form);
        buf_add_byte(out, form.delimiter);
    }
    buf_free(&scratch);
}

/* With no row, it is the header. */
static void add_line(struct buf *out, const struct dataset *d, const struct value *row,
                     struct csv_form form)
{
    size_t first = out->size;
    for (size_t i = 0; i < d->field_count; i++) {
        size_t start = out->size;
        if (row && form.is_shown && row[i].type == TYPE_JSON &&
            trait_is(&d->fields[i].traits, "rest", "yes")) {
            add_rest(out, row[i], form);
            out->size -= i + 1 == d->field_count && out->size > first;
            continue;
        }
        if (!row)
            buf_add(out, slice_of(d->fields[i].name));
        else if (!value_is_null(row[i]))
            add_value(out, row[i], d->fields[i].type);
        if (!row || !value_is_null(row[i]))
            end_cell(out, start, form);
        if (i + 1 < d->field_count || form.is_trailing)
            buf_add_byte(out, form.delimiter);
    }
    buf_add_byte(out, '\n');
}

void csv_add_header(struct buf *out, const struct dataset *d, struct csv_form form)
{
    add_line(out, d, NULL, form);
}

void csv_add_row(struct buf *out, const struct dataset *d, const struct value *row,
                 struct csv_form form)
{
    add_line(out, d, row, form);
}

static bool begin_csv(const struct dataset *d, struct buf *out, struct error *err)
{
    if (!trait_is(&d->traits, "header", "no"))
        csv_add_header(out, d, csv_form_of(d));
    return check_form(d, err);
}

static bool write_csv(const struct dataset *d, const struct value *row, struct arena *scratch,
                      struct buf *out, struct error *err)
{
    (void)scratch, (void)err;
    csv_add_row(out, d, row, csv_form_of(d));
    return true;
}

const struct file_style csv_style = {
    .name = "csv", .read = read_csv, .begin = begin_csv, .write = write_csv};
