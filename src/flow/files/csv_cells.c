/* From the bytes of a CSV file to the cells of its lines. */
#include "flow/files/csv.h"

#include "base/encoding.h"
#include "base/text.h"
#include "protocol/csv_row.h"

#include <inttypes.h>

enum {
    PIECE = 64 << 10
};

struct csv_reader {
    FILE *in;
    struct dialect dialect;
    struct buf text; /* that has been read */
    size_t start;    /* of the next row in it */
    bool has_begun, has_ended;
    struct utf16 utf16;
    struct recoder recoder;
    struct buf recoded, unquoted, cells;
    int64_t line;
};

static void take_mark(struct csv_reader *r)
{
    struct slice text = buf_slice(&r->text);
    if (slice_starts_with(text, SLICE_LITERAL("\xff\xfe")))
        r->utf16.encoding = ENCODING_UTF16LE;
    else if (slice_starts_with(text, SLICE_LITERAL("\xfe\xff")))
        r->utf16.encoding = ENCODING_UTF16BE;
    if (encoding_is_utf16(r->utf16.encoding))
        buf_drop_front(&r->text, 2);
    else if (slice_starts_with(text, SLICE_LITERAL("\xef\xbb\xbf")))
        buf_drop_front(&r->text, 3);
    r->has_begun = true;
}

static bool read_more(struct csv_reader *r, struct error *err)
{
    if (r->text.size - r->start > LONGEST_FILE_ROW)
        return error_set(err, "the row is longer than %d MiB; look for a quote that is not closed",
                         LONGEST_FILE_ROW >> 20);
    if (r->start > 0)
        buf_drop_front(&r->text, r->start);
    r->start = 0;
    size_t old = r->text.size, got = fread(buf_reserve(&r->text, PIECE), 1, PIECE, r->in);
    r->text.size += got;
    r->has_ended = got < PIECE;
    if (ferror(r->in))
        return error_system(err, "cannot read on");
    if (!r->has_begun)
        take_mark(r);
    if (encoding_is_utf16(r->utf16.encoding))
        utf16_decode(&r->utf16, &r->text, old);
    if (r->has_ended)
        utf16_finish(&r->utf16, &r->text);
    return true;
}

/* Most rows have no quotes, and end at the next line feed. */
static bool take_plain_row(struct csv_reader *r, struct slice *row)
{
    struct slice rest = slice_from(buf_slice(&r->text), r->start);
    const char *end = memchr(rest.data, '\n', rest.size);
    if (!end)
        return false;
    *row = slice_between(rest.data, end > rest.data && end[-1] == '\r' ? end - 1 : end);
    if (memchr(row->data, '"', row->size) || memchr(row->data, '\r', row->size))
        return false;
    r->start += (size_t)(end - rest.data) + 1;
    return true;
}

/* The row is absent at the end. `*within` is how many lines end inside it. */
static bool take_row(struct csv_reader *r, struct slice *row, int64_t *within, struct error *err)
{
    struct row_scan scan = {0};
    *within = 0;
    while (!take_plain_row(r, row)) {
        struct slice rest = slice_from(buf_slice(&r->text), r->start);
        enum row_result result = row_scan(&scan, &r->dialect, rest, r->has_ended);
        int ending =
            result == ROW_DONE ? row_ending(slice_from(rest, scan.size), r->has_ended) : -1;
        if (result == ROW_STRAY)
            return error_set(err,
                             "text follows a closing quote; write a quote within quotes twice");
        if (result == ROW_UNCLOSED)
            return error_set(err, "a quote is not closed");
        if (ending >= 0) {
            *row = rest.size > 0 ? (struct slice){rest.data, scan.size} : SLICE_NONE;
            *within = scan.newlines;
            r->start += scan.size + (size_t)ending;
            break;
        }
        if (!read_more(r, err))
            return false;
    }
    return true;
}

static bool decode(struct csv_reader *r, struct slice *row, struct error *err)
{
    if (memchr(row->data, 0, row->size))
        return error_set(err, "there is a NUL byte; save the file as text in UTF-8");
    if (text_is_utf8(*row))
        return true;
    if (encoding_is_utf16(r->utf16.encoding) ||
        !recoder_convert(&r->recoder, "windows-1252", *row, &r->recoded))
        return error_set(err, "the encoding is not known; save the file in UTF-8");
    *row = buf_slice(&r->recoded);
    return true;
}

/* `*at` is at the opening quote, and is left after the closing one. */
static struct slice unquote(struct csv_reader *r, const char **at, const char *end)
{
    size_t start = r->unquoted.size;
    const char *c = *at + 1;
    for (; c < end && (*c != '"' || (++c < end && *c == '"')); c++)
        buf_add_byte(&r->unquoted, *c);
    *at = c;
    return slice_from(buf_slice(&r->unquoted), start);
}

static void split(struct csv_reader *r, struct slice row)
{
    r->cells.size = r->unquoted.size = 0;
    buf_reserve(&r->unquoted, row.size); /* so that cells in it do not move */
    for (const char *at = row.data, *end = at + row.size;; at++) {
        struct slice cell = SLICE_NONE;
        if (at < end && *at == '"') {
            cell = unquote(r, &at, end);
        } else if (at < end && *at != r->dialect.delimiter) {
            const char *next = memchr(at, r->dialect.delimiter, (size_t)(end - at));
            cell = slice_between(at, next ? next : end);
            at += cell.size;
        }
        buf_add(&r->cells, (struct slice){(const char *)&cell, sizeof cell});
        if (at >= end)
            return;
    }
}

static bool read_rows(struct csv_reader *r, cell_taker *take, void *context, struct error *err)
{
    for (int64_t within = 0;; r->line += within + 1) {
        struct slice row;
        if (!take_row(r, &row, &within, err))
            return false;
        if (!row.data)
            return true;
        if (!decode(r, &row, err))
            return false;
        split(r, row);
        if (!take(context, (const void *)r->cells.data, r->cells.size / sizeof row, err))
            return false;
    }
}

bool csv_read_cells(FILE *in, const char *path, char delimiter, cell_taker *take, void *context,
                    struct error *err)
{
    struct csv_reader r = {.in = in, .dialect.delimiter = delimiter, .line = 1};
    bool ok = read_rows(&r, take, context, err) || error_wrap(err, "%s:%" PRId64, path, r.line);
    recoder_free(&r.recoder);
    buf_free(&r.text);
    buf_free(&r.recoded);
    buf_free(&r.unquoted);
    buf_free(&r.cells);
    return ok;
}
