#include "base/canvas.h"

#include "base/text.h"

#include <limits.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <wchar.h>

enum {
    COLOUR_BITS = 7
};

/* The process's own locale stays "C", on which its parsers rely. */
static int width_of_character(struct slice s)
{
    static _Thread_local locale_t unicode;
    if (s.size == 1)
        return 1;
    if (!unicode && !(unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0)))
        return 1;
    wchar_t code = (unsigned char)s.data[0] & (0x7F >> s.size);
    for (size_t i = 1; i < s.size; i++)
        code = code << 6 | (s.data[i] & 0x3F);
    locale_t before = uselocale(unicode);
    int width = wcwidth(code);
    (void)uselocale(before);
    return width < 0 ? 1 : width;
}

/* The longest start of `text` that fits in `most` columns; `*width` is what it takes. */
static struct slice fit(struct slice text, int most, int *width)
{
    size_t size = 0;
    for (*width = 0; size < text.size;) {
        size_t length = MAX(text_utf8_length(slice_from(text, size)), 1);
        int more = width_of_character((struct slice){text.data + size, length});
        if (more > most - *width)
            break;
        *width += more;
        size += length;
    }
    return (struct slice){text.data, size};
}

struct canvas canvas_to_redraw(int fd)
{
    struct canvas c = {.terminal = terminal_of(fd), .clips = true};
    /* Erasing to the end of a full line would take its last character too. */
    c.terminal.columns = MAX(c.terminal.columns - 1, 1);
    return c;
}

static int room(const struct canvas *c)
{
    return c->clips && c->terminal.columns ? c->terminal.columns - c->column : INT_MAX;
}

static void put_safe(struct canvas *c, int style, struct slice text)
{
    int width = 0;
    text = fit(text, room(c), &width);
    bool styled = style && c->terminal.colour && text.size > 0;
    if (styled) {
        buf_format(&c->text, "\033[0%s%s%s", style & STYLE_BOLD ? ";1" : "",
                   style & STYLE_DIM ? ";2" : "", style & STYLE_REVERSE ? ";7" : "");
        if (style & COLOUR_BITS)
            buf_format(&c->text, ";3%d", style & COLOUR_BITS);
        buf_add_byte(&c->text, 'm');
    }
    buf_add(&c->text, text);
    if (styled)
        buf_add(&c->text, SLICE_LITERAL("\033[m"));
    c->column += width;
}

static void put_shortened(struct canvas *c, int style, struct slice text, int most)
{
    int width = 0;
    most = MIN(most, room(c));
    const char *mark = canvas_glyph(c, "…", "~");
    bool cut = fit(text, most, &width).size < text.size;
    put_safe(c, style, cut ? fit(text, most - 1, &width) : text);
    if (cut && most > 0)
        put_safe(c, style, slice_of(mark));
}

/* Where lines are measured, a tab would have a width that depends on its place. */
static struct slice make_safe(struct buf *safe, const char *text, bool measured)
{
    text_escape(safe, slice_of(text));
    for (size_t i = 0; measured && i < safe->size; i++)
        if (safe->data[i] == '\t')
            safe->data[i] = ' ';
    return buf_slice(safe);
}

void canvas_put_within(struct canvas *c, int style, const char *text, int width)
{
    struct buf safe = {0};
    put_shortened(c, style, make_safe(&safe, text, c->clips), width);
    buf_free(&safe);
}

void canvas_put(struct canvas *c, int style, const char *text)
{
    canvas_put_within(c, style, text, INT_MAX);
}

void canvas_format(struct canvas *c, int style, const char *format, ...)
{
    char text[2048];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(text, sizeof text, format, args);
    va_end(args);
    canvas_put(c, style, text);
}

void canvas_wrap(struct canvas *c, int style, const char *text, int indent, int most_lines)
{
    struct buf safe = {0};
    int edge = c->terminal.columns ? c->terminal.columns : INT_MAX;
    struct slice rest = make_safe(&safe, text, c->terminal.present);
    for (int width = 0; most_lines > 1; most_lines--) {
        struct slice part = fit(rest, edge - c->column, &width);
        if (part.size == rest.size)
            break;
        const char *space = memrchr(rest.data, ' ', part.size + 1);
        part = space ? slice_between(rest.data, space) : part;
        put_safe(c, style, part);
        rest = slice_from(rest, part.size + (space != NULL));
        canvas_end_line(c);
        canvas_move_to(c, MIN(indent, edge / 2));
    }
    put_shortened(c, style, rest, edge - c->column);
    canvas_end_line(c);
    buf_free(&safe);
}

void canvas_move_to(struct canvas *c, int column)
{
    for (; c->column < column && room(c) > 0; c->column++)
        buf_add_byte(&c->text, ' ');
}

void canvas_end_line(struct canvas *c)
{
    buf_add_byte(&c->text, '\n');
    c->column = 0;
    c->lines++;
}
