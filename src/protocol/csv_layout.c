#include "protocol/csv_layout.h"

#include "base/units.h"
#include "protocol/csv_row.h"

#include <ctype.h>
#include <strings.h>

enum {
    WINDOW = KIB(256),
    MOST_ROWS = 32,
    /* One of this many rows below a header must fit it, so that a ragged one misleads nobody. */
    WITNESSES = 3,
    SUPPORTERS = 8,
    MOST_PREAMBLE = 12,
    /* More lines of one cell than this, with no gap below, are a column rather than a title. */
    LONGEST_TITLE = 8,
    DELIMITERS = sizeof CSV_DELIMITERS - 1,
};

#define UNSURE_OF_HEADER                                                                           \
    "either this line or one above it may be the header; say which with 'csv: {header: LINE}'"

/* A row, as one delimiter splits it. All is zero if its quotes rule that delimiter out. */
struct shape {
    size_t count, used;
    bool wide;    /* enough so for a header */
    bool numbers; /* other than years, which may name columns */
    bool label;   /* it begins like "Account:" or "# note" */
    bool padded;
    uint64_t dates; /* a hash of where its years, dates and times are, and of their forms; or 0 */
};

struct row {
    struct slice text;
    int ending;
    int64_t line, end_lines;
    bool after_gap;
    bool is_decimal; /* one number with a decimal comma */
    struct shape shapes[DELIMITERS];
};

struct survey {
    char delimiters[DELIMITERS + 1];
    struct slice rest;
    bool at_end, cut; /* `cut`: the window ends before the input does */
    bool patient;
    bool starved; /* a row was asked for that has yet to come */
    int64_t lines, from_line;
    struct row rows[MOST_ROWS];
    size_t count;
    struct cells cells;
};

static bool is_number(struct slice cell)
{
    size_t digits = 0;
    for (size_t i = 0; i < cell.size; i++) {
        char byte = cell.data[i];
        if (isdigit((unsigned char)byte))
            digits++;
        else if (byte != '.' && byte != ',' && (i > 0 || byte != '-'))
            return false;
    }
    bool is_year = digits == 4 && cell.size == 4 &&
                   (memcmp(cell.data, "19", 2) == 0 || memcmp(cell.data, "20", 2) == 0);
    return digits > 0 && !is_year;
}

static uint64_t add_date(uint64_t hash, size_t index, struct slice cell)
{
    if (cell.size < 4 || !isdigit((unsigned char)cell.data[0]) || is_number(cell))
        return hash;
    hash = hash * 31 + index + 1;
    for (size_t i = 0; i < cell.size; i++)
        if (!isdigit((unsigned char)cell.data[i]))
            hash = hash * 31 + (unsigned char)cell.data[i];
    return hash;
}

static bool is_decimal(struct slice row)
{
    const char *comma = memchr(row.data, ',', row.size);
    return comma && comma > row.data && comma == memrchr(row.data, ',', row.size - 1) &&
           isdigit((unsigned char)row.data[row.size - 1]) && is_number(row);
}

static bool ends_in_colon(struct slice cell)
{
    return cell.size > 0 && cell.data[cell.size - 1] == ':';
}

static bool is_padded(struct slice row, char delimiter)
{
    size_t spaced = 0;
    bool quoted = false;
    for (size_t i = 0; i + 1 < row.size; i++) {
        quoted ^= row.data[i] == '"';
        if (quoted || row.data[i] != delimiter || row.data[i + 1] == delimiter)
            continue;
        if (row.data[i + 1] != ' ' && (i == 0 || row.data[i - 1] != ' '))
            return false;
        spaced++;
    }
    return spaced > 0 && delimiter != ' ';
}

static struct shape measure(struct cells *c, struct slice row, char delimiter)
{
    const struct dialect d = {.delimiter = delimiter, .padded = delimiter != ' '};
    struct row_scan scan = {0};
    if (row_scan(&scan, &d, row, true) != ROW_DONE || scan.size < row.size)
        return (struct shape){0};
    cells_split(c, &d, row);
    struct shape shape = {.count = c->count, .used = c->used, .padded = is_padded(row, delimiter)};
    if (c->used == 0)
        return shape;
    struct slice first = cells_trimmed(c, 0);
    shape.wide = c->filled > 1 || (c->count == 2 && c->used == 2);
    shape.label =
        (ends_in_colon(first) && (c->used == 1 || !ends_in_colon(cells_trimmed(c, c->used - 1)))) ||
        slice_starts_with(first, SLICE_LITERAL("# "));
    for (size_t i = 0; i < c->used; i++) {
        shape.numbers |= is_number(cells_trimmed(c, i));
        shape.dates = add_date(shape.dates, i, cells_trimmed(c, i));
    }
    return shape;
}

static bool cut_row(struct survey *s, struct row *row)
{
    const struct dialect d = {.delimiter = *(s->delimiters[1] ? "" : s->delimiters),
                              .padded = true};
    struct row_scan scan = {0};
    enum row_result result =
        s->lines + 1 < s->from_line ? ROW_STRAY : row_scan(&scan, &d, s->rest, s->at_end || s->cut);
    /* The lines of a value that reaches past the window are no rows. */
    if (result == ROW_UNCLOSED && s->cut && s->count > 0)
        return false;
    if (result != ROW_DONE && result != ROW_MORE) {
        scan = (struct row_scan){0};
        row_skip_line(s->rest, &scan.size);
    }
    int ending = row_ending(slice_from(s->rest, scan.size), s->at_end);
    s->starved |= ending < 0 && !s->cut;
    if (ending < 0 || s->rest.size == 0)
        return false;
    *row = (struct row){.text = {s->rest.data, scan.size}, .ending = ending, .line = s->lines + 1};
    row->end_lines = s->lines += scan.newlines + (ending > 0);
    s->rest = slice_from(s->rest, scan.size + (size_t)ending);
    return true;
}

/* Excel's way to name the delimiter. */
static bool take_sep(struct survey *s, struct slice row)
{
    if (row.size > 0 && row.data[0] == '"')
        row = slice_from(row, 1);
    if (s->count > 0 || row.size < 5 || strncasecmp(row.data, "sep=", 4) != 0 ||
        !(ispunct((unsigned char)row.data[4]) || isblank((unsigned char)row.data[4])) ||
        row.data[4] == '"')
        return false;
    if (s->delimiters[1])
        memcpy(s->delimiters, (char[]){row.data[4], '\0'}, 2);
    return true;
}

/* Counts only rows with something in them. NULL past the last that is in sight. */
static const struct row *row_at(struct survey *s, size_t index)
{
    for (bool gap = false; s->count <= index;) {
        struct row *row = &s->rows[s->count];
        if (s->count == MOST_ROWS || !cut_row(s, row))
            return NULL;
        bool blank = row->text.size == 0 || row->line < s->from_line || take_sep(s, row->text);
        for (size_t d = 0; !blank && s->delimiters[d]; d++) {
            row->shapes[d] = measure(&s->cells, row->text, s->delimiters[d]);
            blank = row->shapes[d].count > 0 && row->shapes[d].used == 0;
        }
        row->after_gap = gap;
        row->is_decimal = s->delimiters[1] && is_decimal(row->text);
        gap = blank;
        s->count += !blank;
    }
    return &s->rows[index];
}

/* A row as the header, and the delimiter that gives it most columns. */
struct choice {
    const struct row *row; /* NULL if no delimiter will do */
    size_t delimiter;
    bool contested, tied;
};

static const struct shape *shape_of(struct choice c)
{
    return &c.row->shapes[c.delimiter];
}

static bool fits(const struct shape *row, const struct shape *header)
{
    return row->count >= header->used && row->used <= header->used;
}

/* A comma with a space after it is punctuation, if anything else will do. */
static size_t merit(const struct row *row, size_t delimiter)
{
    const struct shape *shape = &row->shapes[delimiter];
    return CSV_DELIMITERS[delimiter] == ',' && shape->padded ? 1 : shape->used;
}

/* `witness`, unless NULL, must fit below it. */
static struct choice choose(const struct row *row, const struct row *witness)
{
    struct choice best = {0};
    for (size_t d = 0; d < DELIMITERS; d++) {
        const struct shape *shape = &row->shapes[d];
        if (!shape->wide || (witness && !fits(&witness->shapes[d], shape)))
            continue;
        if (!best.row || merit(row, d) > merit(row, best.delimiter))
            best = (struct choice){row, d, best.row != NULL, false};
        else
            best = (struct choice){row, best.delimiter, true,
                                   best.tied || merit(row, d) == merit(row, best.delimiter)};
    }
    return best;
}

static struct choice confirm(struct survey *s, size_t index)
{
    struct choice c = {0};
    const struct row *row = row_at(s, index);
    if (!row || !choose(row, NULL).row)
        return c;
    for (size_t i = index + 1; !c.row && i <= index + WITNESSES && row_at(s, i); i++)
        c = choose(row, row_at(s, i));
    return c;
}

/* The first row, whatever follows it. */
static struct choice choose_first(struct survey *s)
{
    struct choice c = choose(&s->rows[0], NULL);
    struct choice confirmed = c.contested ? confirm(s, 0) : c;
    if (c.row)
        return confirmed.row ? confirmed : c;
    /* One column, perhaps with empty ones beside it. */
    c.row = &s->rows[0];
    for (size_t d = 0; d < DELIMITERS; d++)
        c.delimiter = c.row->shapes[d].count > shape_of(c)->count ? d : c.delimiter;
    /* Where commas are decimal, the delimiter that a single column does not show is ';'. */
    for (size_t i = 1; shape_of(c)->count == 1 && i < s->count; i++)
        if (s->rows[i].is_decimal)
            c.delimiter = strcspn(CSV_DELIMITERS, ";");
    return c;
}

/* A row that fits the table may yet be a note: by its looks, or as it stands apart, and in both
 * cases only if names follow it. */
static bool is_note(struct survey *s, size_t index, struct choice c)
{
    const struct row *next = row_at(s, index + 1);
    const struct shape *below = &next->shapes[c.delimiter];
    if (shape_of(c)->label)
        return below->label || !below->numbers || next->after_gap;
    const struct row *third = next->after_gap && !below->numbers ? row_at(s, index + 2) : NULL;
    return third && !third->after_gap && third->shapes[c.delimiter].numbers;
}

/* How many rows of one cell are directly above it, comments apart. */
static size_t singles_above(const struct survey *s, struct choice c)
{
    size_t count = 0;
    for (const struct row *row = c.row; row > s->rows && !row->after_gap; row--) {
        const struct shape *above = &row[-1].shapes[c.delimiter];
        count += above->count <= 1 && !above->label;
    }
    return count;
}

/* The rows that fit below it, less those of one cell. */
static int support(struct survey *s, struct choice c)
{
    int sum = 0;
    size_t index = (size_t)(c.row - s->rows);
    for (size_t i = index + 1; i <= index + SUPPORTERS && row_at(s, i) && !s->rows[i].after_gap;
         i++) {
        const struct shape *shape = &s->rows[i].shapes[c.delimiter];
        sum += shape->count <= 1 ? -1 : fits(shape, shape_of(c));
    }
    return sum;
}

static bool heads_numbers(struct choice c)
{
    return !shape_of(c)->numbers && c.row[1].shapes[c.delimiter].numbers;
}

/* Values of a single column may hold delimiters, and so look like a table under a title. */
static bool is_in_column(struct survey *s, struct choice c)
{
    size_t singles = singles_above(s, c);
    if (singles == 0 || c.row->is_decimal)
        return singles > 0;
    return !heads_numbers(c) && support(s, c) < 0 &&
           (shape_of(c)->used == 2 || singles > WITNESSES);
}

/* Whether the text directly above it may be more than a title. */
static bool is_doubtful(struct survey *s, struct choice c, struct choice rival)
{
    if (c.row == s->rows || c.row->after_gap)
        return false;
    const struct shape *header = shape_of(c);
    const struct shape *first = &s->rows[0].shapes[c.delimiter];
    size_t singles = singles_above(s, c);
    bool is_prose = header->padded && header->used == 2;
    bool is_column = singles > 0 && !c.row[1].after_gap && !heads_numbers(c) &&
                     support(s, c) <= (singles > WITNESSES ? WITNESSES : 0);
    bool is_rivalled =
        rival.row && !rival.row[1].after_gap && shape_of(rival)->used * 2 > header->used;
    /* Only its looks speak against a first row like "# name,city". */
    bool is_alike =
        c.row == &s->rows[1] && first->used == header->used && !first->numbers && !heads_numbers(c);
    return is_prose || is_column || is_rivalled || is_alike;
}

/* Statements often begin with pairs such as "Account;123", then a gap, and then a wider table. */
static struct choice find_wider(struct survey *s, struct choice c)
{
    if (!s->patient)
        return (struct choice){0};
    /* Only pairs are worth a wait. Below other tables, it looks at what has come. */
    if (shape_of(c)->used <= 2)
        row_at(s, MOST_PREAMBLE);
    bool starved = s->starved;
    struct choice widest = {0};
    for (size_t i = (size_t)(c.row - s->rows) + 1; row_at(s, i); i++) {
        if (!s->rows[i].after_gap)
            continue;
        struct choice next = row_at(s, i + 1) ? confirm(s, i) : choose(&s->rows[i], NULL);
        if (next.row && next.delimiter == c.delimiter && !shape_of(next)->numbers &&
            shape_of(next)->used > shape_of(widest.row ? widest : c)->used &&
            shape_of(next)->used > c.row[1].shapes[c.delimiter].count)
            widest = next;
    }
    s->starved = starved;
    return widest;
}

/* No row has another below it that fits. `last` is the last with several cells. */
static struct choice find_lone_header(struct survey *s, struct choice last, const char **problem)
{
    if (last.row != &s->rows[s->count - 1] || choose(&s->rows[0], NULL).row ||
        shape_of(last)->numbers || (shape_of(last)->used <= 2 && !last.row->after_gap) ||
        singles_above(s, last) > LONGEST_TITLE)
        return choose_first(s);
    if (singles_above(s, last) > 1)
        *problem = UNSURE_OF_HEADER;
    return last;
}

static struct choice find_header(struct survey *s, const char **problem)
{
    struct choice rival = {0}; /* the last row so far with several cells */
    for (size_t i = 0; row_at(s, i); i++) {
        struct choice c = confirm(s, i);
        if (c.row && is_in_column(s, c))
            continue;
        if (!c.row || is_note(s, i, c)) {
            struct choice wide = choose(&s->rows[i], NULL);
            rival = wide.row && !shape_of(wide)->label ? wide : rival;
            continue;
        }
        struct choice wider = find_wider(s, c);
        if (!wider.row && rival.row && shape_of(c)->numbers)
            return rival;
        if (wider.row ? shape_of(c)->used > 2 : is_doubtful(s, c, rival))
            *problem = UNSURE_OF_HEADER;
        return wider.row ? wider : c;
    }
    return find_lone_header(s, rival, problem);
}

/* Dates may name columns, but not columns of dates. */
static bool is_data(struct survey *s, struct choice c)
{
    const struct shape *shape = shape_of(c);
    const struct row *next = row_at(s, (size_t)(c.row - s->rows) + 1);
    return shape->numbers ||
           (shape->dates && next && next->shapes[c.delimiter].dates == shape->dates);
}

static enum piece_kind decide(struct survey *s, const struct csv_options *o, const char *start,
                              struct layout *l)
{
    l->line = 1;
    if (!row_at(s, 0)) {
        l->problem = "no row ends in the first 256 KiB; if this is no table, change 'format'";
        return s->cut ? PIECE_FATAL : PIECE_NONE;
    }
    if (!o->headless)
        row_at(s, 1);
    bool is_told = o->headless || o->header_line > 0;
    struct choice c = is_told ? choose_first(s) : find_header(s, &l->problem);
    bool has_data = o->headless || s->cut || c.row == &s->rows[MOST_ROWS - 1] ||
                    row_at(s, (size_t)(c.row - s->rows) + 1);
    if (s->starved)
        return PIECE_NONE;
    const struct row *row = c.row;
    l->line = row->line;
    if (c.tied)
        l->problem = "two delimiters fit equally well; name one, as in 'csv: {delimiter: \";\"}'";
    else if (shape_of(c)->count == 0)
        l->problem = "the first row has a stray quote; mend it, or set 'csv: {header: LINE}'";
    else if (!is_told && is_data(s, c))
        l->problem = "this row has values where a header has names; set 'csv: {header: false}' "
                     "if there is no header, or else 'csv: {header: LINE}'";
    else if (!has_data && !l->problem)
        return PIECE_NONE;
    l->dialect =
        (struct dialect){.delimiter = s->delimiters[c.delimiter],
                         .padded = shape_of(c)->padded,
                         .cr_only = row->ending == 1 && row->text.data[row->text.size] == '\r'};
    l->first = row->text;
    l->body =
        (size_t)(row->text.data - start) + (o->headless ? 0 : row->text.size + (size_t)row->ending);
    l->body_lines = o->headless ? row->line - 1 : row->end_lines;
    l->titled = row != s->rows;
    l->contested = c.contested;
    return l->problem ? PIECE_FATAL : PIECE_RECORD;
}

enum piece_kind layout_find(struct layout *l, const struct csv_options *options, struct slice text,
                            bool at_end)
{
    struct survey s = {
        .delimiters = CSV_DELIMITERS,
        .rest = {text.data, MIN(text.size, WINDOW)},
        .at_end = at_end && text.size <= WINDOW,
        .cut = text.size > WINDOW,
        .patient = options->patient,
        .from_line = options->header_line,
    };
    if (options->delimiter)
        memcpy(s.delimiters, (char[]){options->delimiter, '\0'}, 2);
    *l = (struct layout){0};
    enum piece_kind kind = decide(&s, options, text.data, l);
    cells_free(&s.cells);
    return kind;
}
