#include "config/problems.h"

#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_PROBLEMS = 200
};

void problems_add_list(struct problems *p, struct place at, const char *format, va_list args)
{
    if (p->count == MOST_PROBLEMS)
        return;
    for (size_t i = 0; i < p->count; i++)
        if (p->list[i].explains_line && p->list[i].place.line == at.line)
            return;
    char text[1024];
    (void)vsnprintf(text, sizeof text, format, args);
    size_t index = 0;
    for (; index < p->count; index++) {
        struct place known = p->list[index].place;
        int order = known.line != at.line ? known.line - at.line : known.column - at.column;
        if (order > 0)
            break;
        if (order == 0 && strcmp(p->list[index].text, text) == 0)
            return;
    }
    p->list = mem_resize(p->list, p->count + 1, sizeof *p->list);
    memmove(&p->list[index + 1], &p->list[index], (p->count - index) * sizeof *p->list);
    p->list[index] = (struct problem){at, mem_string(text), false};
    p->count++;
}

void problems_add(struct problems *p, struct place at, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    problems_add_list(p, at, format, args);
    va_end(args);
}

void problems_close_line(struct problems *p, struct place at)
{
    for (size_t i = 0; i < p->count; i++)
        p->list[i].explains_line |= p->list[i].place.line == at.line;
}

void problems_format(const struct problems *p, const char *file, const char *label, struct buf *out)
{
    for (size_t i = 0; i < p->count; i++) {
        buf_format(out, "%s:%d:%d: %s", file, p->list[i].place.line, p->list[i].place.column,
                   label);
        text_escape(out, slice_of(p->list[i].text));
        buf_add_byte(out, '\n');
    }
    if (p->count == MOST_PROBLEMS)
        buf_format(out, "%s: there may be more; these are the first %d\n", file, MOST_PROBLEMS);
}

void problems_free(struct problems *p)
{
    for (size_t i = 0; i < p->count; i++)
        free(p->list[i].text);
    free(p->list);
    *p = (struct problems){0};
}
