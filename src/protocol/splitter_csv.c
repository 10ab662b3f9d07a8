/* The `csv` format: an object of strings for each row. */
#include "base/jwalk.h"
#include "base/map.h"
#include "base/text.h"
#include "protocol/csv_layout.h"
#include "protocol/csv_row.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    END_OF_FILE = 0x1A, /* Ctrl-Z, as DOS programs write it */
    /* Western words have few accents in a row, and other scripts have little else. */
    MOST_ACCENTS = 3,
};

struct table {
    struct buf columns, recoded;
    struct row_scan scan;
    struct cells cells;
    struct recoder recoder;
};

void splitter_begin_csv(struct splitter *s)
{
    s->table = mem_zeroed(1, sizeof *s->table);
    buf_add(&s->table->columns, s->mark.dialect.columns);
    s->mark.dialect.columns = buf_slice(&s->table->columns);
}

void splitter_free_csv(struct splitter *s)
{
    struct table *t = s->table;
    if (!t)
        return;
    buf_free(&t->columns);
    buf_free(&t->recoded);
    cells_free(&t->cells);
    recoder_free(&t->recoder);
    free(t);
    s->table = NULL;
}

static struct buf *notice(struct splitter *s)
{
    if (s->notice.size > 0)
        buf_add(&s->notice, SLICE_LITERAL("; "));
    return &s->notice;
}

/* The longest run of bytes that are not ASCII. */
static size_t accents(struct slice text)
{
    size_t longest = 0;
    for (size_t i = 0, run = 0; i < text.size; i++) {
        run = text.data[i] & 0x80 ? run + 1 : 0;
        longest = MAX(longest, run);
    }
    return longest;
}

/* Makes the row UTF-8, or gives the problem. The first row that is not ASCII settles what all are.
 */
static const char *recode(struct splitter *s, struct slice *row)
{
    struct table *t = s->table;
    enum encoding *encoding = &s->mark.encoding;
    size_t run = accents(*row);
    if (run == 0)
        return NULL;
    const char *name = s->csv.encoding;
    bool is_utf8 = text_is_utf8(*row);
    bool is_legacy = encoding_named(name) == ENCODING_LEGACY && !encoding_is_utf16(*encoding) &&
                     (*encoding != ENCODING_UTF8 || !is_utf8);
    if (!is_legacy && is_utf8 && (name || *encoding != ENCODING_LEGACY)) {
        *encoding = *encoding ? *encoding : ENCODING_UTF8;
        return NULL;
    }
    if (encoding_is_utf16(*encoding))
        return "it is not valid UTF-16";
    if (!is_legacy && (name || *encoding == ENCODING_UTF8))
        return "it is not UTF-8, as the rest is; mend it, or set 'csv: {encoding: NAME}'";
    if (!is_legacy && is_utf8)
        return "it is UTF-8, but an earlier row was not; set 'csv: {encoding: NAME}'";
    if ((!name && !*encoding && run > MOST_ACCENTS) ||
        !recoder_convert(&t->recoder, name ? name : "WINDOWS-1252", *row, &t->recoded))
        return name ? "it is not in the encoding that 'csv' names"
                    : "it is neither UTF-8 nor Windows-1252; set 'csv: {encoding: NAME}'";
    if (!*encoding) {
        buf_format(notice(s), "it is not UTF-8, so it is read as Windows-1252 (csv.encoding)");
        *encoding = ENCODING_LEGACY;
    }
    *row = buf_slice(&t->recoded);
    return NULL;
}

/* Adds the name, or one like it that is free. Says whether it was the name itself. */
static bool add_column(struct table *t, struct map *taken, struct slice name, size_t index)
{
    struct buf unique = {0};
    buf_add(&unique, name);
    if (name.size == 0)
        buf_format(&unique, "column_%zu", index + 1);
    size_t stem = unique.size;
    size_t *repeats = map_add(taken, buf_slice(&unique), sizeof *repeats);
    for (size_t *uses = repeats; (*uses)++ > 0;) {
        *repeats += uses != repeats;
        unique.size = stem;
        buf_format(&unique, "_%zu", *repeats);
        uses = map_add(taken, buf_slice(&unique), sizeof *uses);
    }
    jwalk_quote(&t->columns, buf_slice(&unique));
    buf_add_byte(&t->columns, '\n');
    bool is_same = unique.size == name.size;
    buf_free(&unique);
    return is_same;
}

static void name_columns(struct splitter *s, struct dialect *d, struct slice first)
{
    struct table *t = s->table;
    const json_t *names = s->csv.names;
    cells_split(&t->cells, &(struct dialect){d->delimiter, d->delimiter != ' ', .cr_only = true},
                first);
    size_t count = names ? json_array_size(names) : t->cells.count;
    d->required = (uint32_t)(s->csv.headless ? count : t->cells.used);
    struct map taken = {0};
    bool renamed = false;
    for (size_t i = 0; i < count; i++) {
        struct slice name = names ? slice_of(json_string_value(json_array_get(names, i)))
                            : s->csv.headless ? SLICE_NONE
                                              : cells_trimmed(&t->cells, i);
        renamed |= !add_column(t, &taken, name, i) && i < d->required;
    }
    if (renamed && !s->csv.headless)
        buf_format(notice(s), "empty or repeated column names became column_N or NAME_2");
    d->columns = buf_slice(&t->columns);
    map_free(&taken);
}

/* PIECE_RECORD means that the dialect is known, and the rows of data come next. */
static enum piece_kind read_header(struct splitter *s, struct slice text, bool at_end,
                                   struct piece *piece)
{
    if (s->mark.lines > 0) {
        *piece = (struct piece){.line = s->mark.lines + 1,
                                .problem = "the lines above were not read as csv, so the header is "
                                           "unknown; restore 'format', or reset the stage"};
        return PIECE_FATAL;
    }
    struct layout l;
    enum piece_kind kind = layout_find(&l, &s->csv, text, at_end);
    if (kind == PIECE_RECORD && !s->csv.headless && (l.problem = recode(s, &l.first)))
        kind = PIECE_FATAL;
    if (kind == PIECE_FATAL)
        *piece = (struct piece){.line = l.line, .problem = l.problem};
    if (kind != PIECE_RECORD)
        return kind;
    if (l.titled)
        buf_format(notice(s),
                   "line %lld is taken as the header, and the text above is left out (csv.header)",
                   (long long)l.line);
    if (l.contested)
        buf_format(notice(s),
                   "'%c' is taken as the delimiter, though another fits too (csv.delimiter)",
                   l.dialect.delimiter);
    name_columns(s, &l.dialect, l.first);
    s->mark.dialect = l.dialect;
    s->mark.lines = l.body_lines;
    framer_take(&s->framer, l.body);
    return PIECE_RECORD;
}

/* Writes the object into `scratch`, or gives the problem. */
static const char *build_record(struct splitter *s)
{
    const struct cells *c = &s->table->cells;
    const struct dialect *d = &s->mark.dialect;
    struct buf *out = &s->scratch;
    struct slice names = d->columns;
    bool is_header = d->required > 1;
    size_t i = 0;
    out->size = 0;
    for (; i < c->count && names.size > 0; i++) {
        struct slice name = slice_between(names.data, memchr(names.data, '\n', names.size));
        names = slice_from(names, name.size + 1);
        if (i >= d->required && cells_trimmed(c, i).size == 0)
            continue;
        buf_add_byte(out, i ? ',' : '{');
        buf_add(out, name);
        buf_add_byte(out, ':');
        size_t start = out->size;
        jwalk_quote(out, cells_at(c, i));
        is_header = is_header && slice_equal(slice_from(buf_slice(out), start), name);
    }
    buf_add_byte(out, '}');
    if (i < d->required || i < c->used) {
        (void)snprintf(s->problem, sizeof s->problem,
                       "the row has %zu field%s, but the table has %u column%s", c->count,
                       c->count == 1 ? "" : "s", d->required,
                       d->required == 1 ? "; if it is one value, set 'csv.delimiter'" : "s");
        return s->problem;
    }
    return is_header ? "the row repeats the header" : NULL;
}

/* PIECE_NONE means that the row is blank. */
static enum piece_kind read_row(struct splitter *s, struct piece *piece)
{
    struct slice row = piece->frame.text;
    if (row.size == 1 && row.data[0] == END_OF_FILE)
        return PIECE_NONE;
    if ((piece->problem = recode(s, &row)))
        return PIECE_BROKEN;
    /* Files that were joined each bring a byte order mark. */
    if (slice_starts_with(row, SLICE_LITERAL("\xEF\xBB\xBF")))
        row = slice_from(row, 3);
    cells_split(&s->table->cells, &s->mark.dialect, row);
    if (s->table->cells.used == 0)
        return PIECE_NONE;
    if ((piece->problem = build_record(s)))
        return PIECE_BROKEN;
    piece->frame.text = buf_slice(&s->scratch);
    piece->frame.full_size = s->scratch.size;
    return PIECE_RECORD;
}

/* A row that is broken takes only its first line, since an open quote would swallow good rows. */
static void judge_row(struct splitter *s, struct slice text, bool at_end)
{
    struct row_scan *scan = &s->table->scan;
    bool is_cut = text.size > s->framer.limit;
    text.size = MIN(text.size, s->framer.limit);
    enum row_result result = row_scan(scan, &s->mark.dialect, text, at_end && !is_cut);
    if (result == ROW_DONE || (result == ROW_MORE && !is_cut))
        return;
    s->broken = result == ROW_MORE ? "the row is longer than 'max_record', or a quote is not closed"
                : result == ROW_UNCLOSED || scan->newlines > 0
                    ? "a quote is not closed"
                    : "text follows a closing quote; a quote within quotes must be doubled";
    *scan = (struct row_scan){0};
}

/* Takes the next row and its line end, if they have come. */
static bool take_row(struct splitter *s, struct slice text, bool at_end, struct piece *piece)
{
    struct row_scan *scan = &s->table->scan;
    if (!s->broken)
        judge_row(s, text, at_end);
    if (s->broken)
        row_skip_line(text, &scan->size);
    int ending = row_ending(slice_from(text, scan->size), at_end);
    if (ending < 0) {
        scan->size = framer_trim(&s->framer, scan->size);
        return false;
    }
    *piece = (struct piece){.frame = framer_take(&s->framer, scan->size),
                            .line = s->mark.lines + 1,
                            .problem = s->broken};
    framer_take(&s->framer, (size_t)ending);
    s->mark.lines += scan->newlines + (ending > 0);
    *scan = (struct row_scan){0};
    s->broken = NULL;
    return true;
}

static struct slice text_in_hand(const struct splitter *s)
{
    struct slice text = framer_rest(&s->framer);
    text.size -= text.size > s->table->scan.size && text.data[text.size - 1] == END_OF_FILE;
    return text;
}

enum piece_kind splitter_next_csv(struct splitter *s, bool at_end, struct piece *piece)
{
    enum piece_kind kind =
        s->mark.dialect.delimiter ? PIECE_RECORD : read_header(s, text_in_hand(s), at_end, piece);
    if (kind != PIECE_RECORD)
        return kind;
    do {
        struct slice text = text_in_hand(s);
        if (text.size == 0 || !take_row(s, text, at_end, piece))
            return PIECE_NONE;
        kind = piece->problem ? PIECE_BROKEN : read_row(s, piece);
    } while (kind == PIECE_NONE);
    return kind;
}
