/* libcsv splits rows into cells. It cannot stop at a row, or go back after a stray quote, so rows
 * are found here first. */
#include "protocol/csv_row.h"

#include <stdlib.h>

enum state {
    CELL_START,
    BARE,
    QUOTED,
    AFTER_QUOTE,
    AFTER_CELL,
    STRAY,
};

static enum state next_state(enum state state, const struct dialect *d, char byte)
{
    if (state == QUOTED)
        return byte == '"' ? AFTER_QUOTE : QUOTED;
    if (d->delimiter ? byte == d->delimiter : byte && strchr(CSV_DELIMITERS, byte))
        return CELL_START;
    if (state == BARE)
        return BARE;
    if (byte == ' ' && d->padded)
        return state == CELL_START ? CELL_START : AFTER_CELL;
    if (byte == '"' && state != AFTER_CELL)
        return QUOTED;
    return state == CELL_START ? BARE : STRAY;
}

enum row_result row_scan(struct row_scan *scan, const struct dialect *d, struct slice text,
                         bool at_end)
{
    enum state state = (enum state)scan->state;
    size_t at = scan->size;
    for (; at < text.size && state != STRAY; at++) {
        char byte = text.data[at];
        if (byte == '\n' || byte == '\r') {
            if (state != QUOTED)
                break;
            scan->newlines += byte == '\r' || text.data[at - 1] != '\r';
        }
        state = next_state(state, d, byte);
    }
    scan->size = at;
    scan->state = (int)state;
    if (state == STRAY)
        return ROW_STRAY;
    if (at == text.size && !at_end)
        return ROW_MORE;
    return state == QUOTED ? ROW_UNCLOSED : ROW_DONE;
}

bool row_skip_line(struct slice text, size_t *size)
{
    while (*size < text.size && text.data[*size] != '\n' && text.data[*size] != '\r')
        ++*size;
    return *size < text.size;
}

int row_ending(struct slice rest, bool at_end)
{
    if (!at_end && slice_starts_with(SLICE_LITERAL("\r"), rest))
        return -1;
    return slice_starts_with(rest, SLICE_LITERAL("\r\n")) ? 2 : rest.size > 0;
}

static void add_cell(void *data, size_t size, void *context)
{
    struct cells *c = context;
    struct slice rest = {data, size};
    for (const char *cr; rest.size > 0 && (cr = memchr(rest.data, '\r', rest.size));) {
        buf_add(&c->text, slice_between(rest.data, cr));
        rest = slice_between(cr + 1, rest.data + rest.size);
        if (rest.size == 0 || rest.data[0] != '\n')
            buf_add_byte(&c->text, c->dialect->cr_only ? '\n' : '\r');
    }
    buf_add(&c->text, rest);
    buf_add(&c->ends, (struct slice){(const char *)&c->text.size, sizeof(size_t)});
    if (cells_trimmed(c, c->count++).size > 0) {
        c->used = c->count;
        c->filled++;
    }
}

static int is_space(unsigned char byte)
{
    return byte == ' ';
}

static int is_nothing(unsigned char byte)
{
    (void)byte;
    return 0;
}

void cells_split(struct cells *c, const struct dialect *d, struct slice row)
{
    if (!c->dialect && csv_init(&c->parser, 0) != 0)
        abort();
    c->dialect = d;
    c->count = c->used = c->filled = c->text.size = c->ends.size = 0;
    csv_set_delim(&c->parser, (unsigned char)d->delimiter);
    csv_set_space_func(&c->parser, d->padded ? is_space : is_nothing);
    csv_set_blk_size(&c->parser, row.size + 1);
    /* When it is not strict, it fails only for lack of memory. */
    if (csv_parse(&c->parser, row.data, row.size, add_cell, NULL, c) != row.size ||
        csv_fini(&c->parser, add_cell, NULL, c) != 0)
        abort();
}

struct slice cells_at(const struct cells *c, size_t index)
{
    const size_t *ends = (const void *)c->ends.data;
    const char *text = buf_slice(&c->text).data;
    return slice_between(text + (index ? ends[index - 1] : 0), text + ends[index]);
}

struct slice cells_trimmed(const struct cells *c, size_t index)
{
    static const struct slice no_break = {"\xC2\xA0", 2};
    struct slice cell = cells_at(c, index);
    for (size_t size = 1; size > 0 && cell.size > 0; cell = slice_from(cell, size))
        size = slice_starts_with(cell, no_break) ? 2 : jscan_is_space(cell.data[0]);
    for (size_t size = 1; size > 0 && cell.size > 0; cell.size -= size)
        size = cell.size > 1 && slice_equal(slice_from(cell, cell.size - 2), no_break)
                   ? 2
                   : jscan_is_space(cell.data[cell.size - 1]);
    return cell;
}

void cells_free(struct cells *c)
{
    if (c->dialect)
        csv_free(&c->parser);
    buf_free(&c->text);
    buf_free(&c->ends);
}
