/* The layout of SQL text, and the bound on how much of it is made. */
#include "flow/sql_out/writer.h"

#include <stdarg.h>
#include <stdio.h>

/* Text is copied again for each level that encloses it. */
enum {
    MOST_TEXT = 256 << 20,
    TEXT_FOR_ANY_FLOW = 32 << 20,
    TEXT_FOR_EACH_BYTE = 64, /* of the flow's files */
};

static size_t allowance(const struct flow *f)
{
    const struct part *last = f->part_count > 0 ? f->parts[f->part_count - 1] : NULL;
    size_t size = last ? MIN(last->base + last->text.size, (size_t)LONGEST_PART) : 0;
    return MIN(TEXT_FOR_ANY_FLOW + size * TEXT_FOR_EACH_BYTE, (size_t)MOST_TEXT);
}

static bool spend(struct sql_writer *w, size_t size)
{
    w->spent += size;
    if (w->spent > allowance(w->flow))
        refuse(w->binder, 0, "the SQL would be too long; split the flow");
    return !flow_failed(w->flow);
}

const char *sqlw_format(struct sql_writer *w, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int size = vsnprintf(NULL, 0, format, args);
    va_end(args);
    if (!spend(w, size < 0 ? (size_t)MOST_TEXT + 1 : (size_t)size))
        return "";
    char *text = arena_take(binder_arena(w->binder), (size_t)size + 1);
    va_start(args, format);
    (void)vsnprintf(text, (size_t)size + 1, format, args);
    va_end(args);
    return text;
}

const char *sqlw_keep(struct sql_writer *w, struct buf *text)
{
    const char *kept =
        spend(w, text->size) ? arena_copy(binder_arena(w->binder), buf_slice(text)) : "";
    buf_free(text);
    return kept;
}

const char **sqlw_texts(struct sql_writer *w, size_t count)
{
    return binder_new(w->binder, count + 1, sizeof(const char *));
}

/* Line breaks within quotes are data, and stay as they are. */
static const char *replace_breaks(struct sql_writer *w, const char *text, const char *by,
                                  bool drops_margins)
{
    if (!strchr(text, '\n'))
        return text;
    struct buf out = {0};
    char quote = 0;
    for (const char *c = text; *c; c++) {
        if (*c == quote)
            quote = 0;
        else if (!quote && (*c == '\'' || *c == '"'))
            quote = *c;
        if (*c != '\n' || quote) {
            buf_add_byte(&out, *c);
            continue;
        }
        buf_add(&out, slice_of(by));
        c += drops_margins ? strspn(c + 1, " ") : 0;
    }
    return sqlw_keep(w, &out);
}

const char *sqlw_indent(struct sql_writer *w, const char *text)
{
    return replace_breaks(w, text, "\n  ", false);
}

const char *sqlw_enclose(struct sql_writer *w, const char *query)
{
    if (strlen(query) < LINE_WIDTH * 2 / 3)
        return sqlw_format(w, "(%s)", replace_breaks(w, query, " ", true));
    return sqlw_format(w, "(\n  %s\n)", sqlw_indent(w, query));
}

const char *sqlw_commas(struct sql_writer *w, const char *const *items, size_t count)
{
    struct buf out = {0};
    for (size_t i = 0; i < count; i++)
        buf_format(&out, "%s%s", i > 0 ? ", " : "", items[i]);
    return sqlw_keep(w, &out);
}

const char *sqlw_list(struct sql_writer *w, const char *head, const char *const *items,
                      size_t count)
{
    size_t width = strlen(head);
    for (size_t i = 0; i < count; i++)
        width += strchr(items[i], '\n') ? LINE_WIDTH : strlen(items[i]) + 2;
    if (width <= LINE_WIDTH || count == 1)
        return sqlw_format(w, "%s %s", head, sqlw_commas(w, items, count));
    struct buf out = {0};
    buf_add(&out, slice_of(head));
    for (size_t i = 0; i < count; i++)
        buf_format(&out, "%s\n  %s", i > 0 ? "," : "", sqlw_indent(w, items[i]));
    return sqlw_keep(w, &out);
}
