/* Lines of styled text for a terminal, or plain ones for a pipe. All text that is put on a canvas
 * is escaped, so the only control sequences in the result are its own. */
#ifndef ETL_BASE_CANVAS_H
#define ETL_BASE_CANVAS_H

#include "base/buf.h"
#include "base/terminal.h"

/* A colour, with or without one of the weights. */
enum {
    STYLE_PLAIN = 0,
    STYLE_RED = 1,
    STYLE_GREEN = 2,
    STYLE_YELLOW = 3,
    STYLE_BLUE = 4,
    STYLE_MAGENTA = 5,
    STYLE_CYAN = 6,
    STYLE_BOLD = 8,
    STYLE_DIM = 16,
    STYLE_REVERSE = 32,
};

/* Set `terminal` and zero the rest. The caller frees `text`. */
struct canvas {
    struct terminal terminal;
    bool clips; /* what does not fit the terminal's width is left out */
    struct buf text;
    int column, lines;
};

/* One that clips, for lines that are written over older ones on the terminal at `fd`. */
struct canvas canvas_to_redraw(int fd);

void canvas_put(struct canvas *c, int style, const char *text);
PRINTF_LIKE(3, 4) void canvas_format(struct canvas *c, int style, const char *format, ...);
/* In at most `width` columns, with a mark at the end if that cuts it short. */
void canvas_put_within(struct canvas *c, int style, const char *text, int width);
/* Breaks between words at a terminal's edge, goes on at `indent`, and ends the line. Text that
 * needs more than `most_lines` is cut short. */
void canvas_wrap(struct canvas *c, int style, const char *text, int indent, int most_lines);
/* Adds spaces up to `column`. */
void canvas_move_to(struct canvas *c, int column);
void canvas_end_line(struct canvas *c);

static inline const char *canvas_glyph(const struct canvas *c, const char *utf8, const char *ascii)
{
    return c->terminal.utf8 ? utf8 : ascii;
}

#endif
