/* What a file says of itself, where nothing else does: its layout, and its columns and their types.
 * A column gets a type only if no value would change its meaning by that, so 007 stays text. */
#include "flow/files/csv.h"

#include "flow/language.h"
#include "protocol/csv_layout.h"

#include <ctype.h>
#include <strings.h>

enum {
    SAMPLE = 64 << 10,
    MOST_COLUMNS = 1600,
};

static bool has_extension(const char *path, const char *extension)
{
    size_t end = strlen(path), size = strlen(extension);
    if (end > 3 && strcasecmp(path + end - 3, ".gz") == 0)
        end -= 3;
    return end >= size && strncasecmp(path + end - size, extension, size) == 0;
}

static char guess_delimiter(struct slice text, bool is_whole)
{
    struct layout layout;
    struct csv_options options = {.header_line = 1, .patient = true};
    if (layout_find(&layout, &options, text, is_whole) == PIECE_RECORD && layout.dialect.delimiter)
        return layout.dialect.delimiter;
    struct slice line = {text.data, strcspn(text.data, "\r\n")};
    for (const char *c = ",;\t|"; *c; c++)
        if (memchr(line.data, *c, line.size))
            return *c;
    return ',';
}

static bool ends_with_bar(const struct dataset *d, const char *text)
{
    size_t bars = 0;
    for (; *text && *text != '\n'; text++)
        bars += *text == '|';
    return bars == 0 || bars == d->field_count;
}

void csv_guess_layout(struct flow *f, struct dataset *d, FILE *in)
{
    struct buf bytes = {0}, text = {0};
    if (in)
        bytes.size = fread(buf_reserve(&bytes, SAMPLE), 1, SAMPLE, in);
    language_decode(buf_slice(&bytes), &text);
    buf_string(&text);
    char delimiter = '\t';
    if (has_extension(d->path, ".tbl") || has_extension(d->path, ".dat")) {
        delimiter = '|';
        trait_set(f, &d->traits, "header", "no");
        trait_set(f, &d->traits, "trailing", ends_with_bar(d, text.data) ? "yes" : NULL);
    } else if (!has_extension(d->path, ".tsv")) {
        delimiter = guess_delimiter(buf_slice(&text), bytes.size < SAMPLE);
    }
    trait_set(f, &d->traits, "delimiter", delimiter == ',' ? NULL : (char[]){delimiter, 0});
    buf_free(&bytes);
    buf_free(&text);
}

static bool skip_one_of(struct slice *text, const char *bytes)
{
    if (text->size == 0 || !strchr(bytes, text->data[0]))
        return false;
    *text = slice_from(*text, 1);
    return true;
}

static size_t skip_digits(struct slice *text)
{
    size_t count = 0;
    while (skip_one_of(text, "0123456789"))
        count++;
    return count;
}

static enum type number_type(struct slice text)
{
    skip_one_of(&text, "-");
    bool has_zero = text.size > 0 && text.data[0] == '0';
    size_t whole = skip_digits(&text);
    bool has_point = skip_one_of(&text, ".");
    if (whole == 0 || (has_zero && whole > 1) || (has_point && skip_digits(&text) == 0))
        return TYPE_TEXT;
    if (text.size == 0)
        return has_point || whole > 18 ? TYPE_NUMERIC : TYPE_INTEGER;
    /* 12E4 is as likely to be a code. */
    bool is_float = skip_one_of(&text, "eE") && (skip_one_of(&text, "+-") || has_point) &&
                    skip_digits(&text) > 0 && text.size == 0;
    return is_float ? TYPE_FLOAT : TYPE_TEXT;
}

static enum type time_type(struct slice text)
{
    if (skip_digits(&text) != 4 || !skip_one_of(&text, "-") || skip_digits(&text) != 2 ||
        !skip_one_of(&text, "-") || skip_digits(&text) != 2)
        return TYPE_TEXT;
    if (text.size == 0)
        return TYPE_DATE;
    if (!skip_one_of(&text, " T") || skip_digits(&text) != 2 || !skip_one_of(&text, ":"))
        return TYPE_TEXT;
    while (skip_one_of(&text, "0123456789:."))
        continue;
    return text.size == 0              ? TYPE_TIMESTAMP
           : skip_one_of(&text, "Z+-") ? TYPE_TIMESTAMPTZ
                                       : TYPE_TEXT;
}

static enum type cell_type(struct slice cell, struct arena *scratch)
{
    if ((cell.size == 4 && strncasecmp(cell.data, "true", 4) == 0) ||
        (cell.size == 5 && strncasecmp(cell.data, "false", 5) == 0))
        return TYPE_BOOLEAN;
    enum type type = number_type(cell);
    if (type == TYPE_TEXT)
        type = time_type(cell);
    struct value v = value_over(TYPE_TEXT, cell);
    struct error ignored;
    return value_cast(&v, declared_plain(type), scratch, &ignored) ? type : TYPE_TEXT;
}

static enum type common_type(enum type x, enum type y)
{
    enum type low = MIN(x, y), high = MAX(x, y);
    bool widens = low == TYPE_ANY || low == high || (low >= TYPE_INTEGER && high <= TYPE_FLOAT) ||
                  (low == TYPE_DATE && high == TYPE_TIMESTAMP);
    return widens ? high : TYPE_TEXT;
}

/* What has been seen of a column. */
struct evidence {
    size_t place;           /* among the cells */
    size_t values, figures; /* and how many of them look like numbers or dates */
    const char *made_text;  /* the first value that fits no other type */
};

struct guesser {
    struct flow *flow;
    struct dataset *dataset;
    size_t width; /* of the header; 0 before it */
    struct evidence *columns;
    struct arena scratch;
};

/* As CREATE TABLE would take it: one that needs no quotes is in lower case. */
static const char *column_name(struct arena *a, struct slice cell)
{
    char *name = arena_copy(a, cell);
    for (const char *c = name; *c; c++)
        if (!isalnum((unsigned char)*c) && *c != '_' && (unsigned char)*c < 0x80)
            return name;
    for (char *c = name; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return name;
}

static bool take_names(struct guesser *g, const struct slice *cells, size_t count,
                       struct error *err)
{
    struct dataset *d = g->dataset;
    if (count > MOST_COLUMNS)
        return error_set(err, "the header has more than %d columns", MOST_COLUMNS);
    g->width = count;
    g->columns = binder_new(g->flow->binder, count, sizeof *g->columns);
    for (size_t i = 0; i < count; i++) {
        const char *name = column_name(&g->scratch, csv_trimmed(cells[i]));
        for (size_t k = 0; k < d->field_count; k++)
            if (strcmp(d->fields[k].name, name) == 0)
                return error_set(err, "the header has the column %s twice; rename one", name);
        g->columns[d->field_count].place = i;
        if (*name)
            dataset_add_field(g->flow, d, name, declared_plain(TYPE_ANY));
    }
    if (d->field_count * 2 < count)
        return error_set(err, "most columns have no name; the first line must name them");
    if (d->field_count < count)
        flow_remark(g->flow, 0, "the columns of %s that have no name are left out", d->path);
    return true;
}

static bool looks_like_figure(struct slice cell)
{
    size_t digits = 0;
    do
        digits += skip_digits(&cell);
    while (skip_one_of(&cell, " ()+,-./:"));
    return cell.size == 0 && digits > 0;
}

static void weigh(struct guesser *g, struct evidence *e, struct declared_type *type,
                  struct slice cell)
{
    e->values++;
    e->figures += looks_like_figure(cell);
    if (type->type == TYPE_TEXT)
        return;
    *type = declared_plain(common_type(type->type, cell_type(cell, &g->scratch)));
    if (type->type == TYPE_TEXT)
        e->made_text = arena_copy(binder_arena(g->flow->binder), cell);
}

/* Numbers that are text sort and compare in a way that would surprise. Codes such as 007 do not. */
static void conclude(const struct guesser *g, const struct evidence *e, struct dataset_field *field)
{
    if (field->type.type == TYPE_ANY)
        field->type = declared_plain(TYPE_TEXT);
    if (e->made_text && e->figures * 2 > e->values &&
        e->made_text[strspn(e->made_text, "0123456789")])
        flow_remark(
            g->flow, 0,
            "the column %s of %s is taken for text, because of '%.60s'; numbers are read as "
            "in -1234.5, and dates as in 2024-01-31",
            field->name, g->dataset->path, e->made_text);
}

static bool take_sample(void *context, const struct slice *cells, size_t count, struct error *err)
{
    struct guesser *g = context;
    if (csv_is_blank(cells, count))
        return true;
    if (g->width == 0)
        return take_names(g, cells, count, err);
    if (count != g->width)
        return error_set(err,
                         "the line has %zu value%s, and the header %zu; the first line must name "
                         "the columns, and a value that holds the delimiter needs quotes",
                         count, count == 1 ? "" : "s", g->width);
    for (size_t i = 0; i < g->dataset->field_count; i++) {
        struct slice cell = csv_trimmed(cells[g->columns[i].place]);
        if (cell.size > 0)
            weigh(g, &g->columns[i], &g->dataset->fields[i].type, cell);
    }
    arena_clear(&g->scratch);
    return true;
}

bool csv_infer_fields(struct flow *f, struct dataset *d, FILE *in, struct error *err)
{
    struct guesser g = {.flow = f, .dataset = d};
    bool ok = trait_is(&d->traits, "header", "no") ||
              csv_read_cells(in, d->path, csv_form_of(d).delimiter, take_sample, &g, err);
    arena_free(&g.scratch);
    for (size_t i = 0; g.columns && i < d->field_count; i++)
        conclude(&g, &g.columns[i], &d->fields[i]);
    return ok && (d->field_count > 0 ||
                  error_set(err, "%s has no header; give the columns of %s with --schema", d->path,
                            d->name));
}
