/* Statements, lists, types and constants as text. */
#include "flow/files/pig.h"
#include "flow/pig_out/writer.h"
#include "sql/values/calendar.h"
#include "sql/values/numeric.h"
#include "sql/values/real.h"

#include <inttypes.h>
#include <math.h>

enum {
    LONGEST_LIST = 60, /* bytes on the line of its statement */
    LONGEST_SCRIPT = 64 << 20,
};

static const char *finish(struct pig_writer *w, struct buf *text)
{
    const char *kept = arena_copy(binder_arena(w->binder), buf_slice(text));
    buf_free(text);
    return kept;
}

const char *pig_phrase(struct pig_writer *w, const char *operator, const char * const * args,
                       size_t count)
{
    struct buf text = {0};
    const char *template = dictionary_operator(w->flow->dictionary, PIG_ENGINE, operator);
    if (!flow_failed(w->flow) && (!template || !template_expand(&text, template, args, count)))
        refuse(
            w->binder, w->step->at,
            "the dictionary's template for Pig's operator \"%s\" may use only $1 to $%zu", operator,
            count);
    return finish(w, &text);
}

void pig_say(struct pig_writer *w, const char *operator, const char * const * args, size_t count)
{
    for (const char *c = pig_phrase(w, operator, args, count); *c; c++)
        if (c[0] != ' ' || c[1] != '\n')
            buf_add_byte(&w->text, *c);
    buf_add_byte(&w->text, '\n');
    if (w->text.size > LONGEST_SCRIPT)
        refuse(w->binder, w->step->at, "the Pig script would be longer than %d MiB; split the flow",
               LONGEST_SCRIPT >> 20);
}

const char *pig_list(struct pig_writer *w, const char *const *items, size_t count,
                     const char *separator)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += strlen(items[i]) + 2;
    struct buf text = {0};
    for (size_t i = 0; i < count; i++) {
        const char *space = size > LONGEST_LIST && count > 1 ? "\n    " : i > 0 ? " " : "";
        buf_format(&text, "%s%s%s", i > 0 ? separator : "", space, items[i]);
    }
    return finish(w, &text);
}

const char *pig_string(struct pig_writer *w, struct slice text)
{
    static const char special[] = "\\'$\n\r\t", escaped[] = "\\'$nrt";
    struct buf out = {0};
    buf_add_byte(&out, '\'');
    for (size_t i = 0; i < text.size; i++) {
        unsigned char c = (unsigned char)text.data[i];
        const char *found = c ? strchr(special, c) : NULL;
        if (found)
            buf_format(&out, "\\%c", escaped[found - special]);
        else if (c < ' ' || c == 0x7f)
            buf_format(&out, "\\u%04X", c);
        else
            buf_add_byte(&out, (char)c);
    }
    buf_add_byte(&out, '\'');
    return finish(w, &out);
}

const char *pig_type(struct pig_writer *w, struct declared_type type, size_t at)
{
    const char *name = dictionary_type(w->flow->dictionary, PIG_ENGINE,
                                       type.type == TYPE_ANY ? declared_plain(TYPE_TEXT) : type);
    if (!name)
        refuse(w->binder, at, "Pig has no type like %s; use text or a number instead",
               declared_name(w->binder, type));
    w->has_moments |= name && strcmp(name, "datetime") == 0;
    return name ? name : "bytearray";
}

static const char *whole_text(struct pig_writer *w, int64_t n, bool is_long)
{
    /* Pig reads the digits before it sees the sign. */
    if (n == (is_long ? INT64_MIN : INT32_MIN))
        return binder_format(w->binder, "(%" PRId64 "%s - 1)", n + 1, is_long ? "L" : "");
    return binder_format(w->binder, "%" PRId64 "%s", n, is_long ? "L" : "");
}

static const char *number_text(struct pig_writer *w, struct value v, struct declared_type type,
                               size_t at)
{
    struct buf text = {0};
    if (v.type == TYPE_FLOAT && !isfinite(v.real)) {
        buf_format(&text, "(%s)'", pig_type(w, type, at));
        real_print(&text, v);
        buf_add_byte(&text, '\'');
    } else if (v.type == TYPE_FLOAT) {
        pig_text_print(&text, v, NULL);
        buf_format(&text, "%s", type.width == 4 ? "F" : "");
    } else if (numeric_is_finite(v)) {
        numeric_print(&text, v);
        buf_format(&text, "BD");
    } else {
        refuse(w->binder, at, "Pig's bigdecimal has no NaN or Infinity; use double precision");
    }
    return finish(w, &text);
}

static const char *moment_text(struct pig_writer *w, struct value v, size_t at)
{
    int64_t instant = calendar_instant(v);
    if (instant % 1000 != 0)
        flow_remark(w->flow, at, "Pig's times have milliseconds; finer digits are dropped");
    struct buf text = {0};
    pig_text_print(&text, value_of(TYPE_TIMESTAMP, instant), NULL);
    w->has_moments = true;
    if (instant % ONE_DAY == 0)
        text.size = strlen("2000-01-01");
    return binder_format(w->binder, "ToDate('%s')", finish(w, &text));
}

/* As ISO 8601 has it, for AddDuration(). */
static const char *duration_text(struct pig_writer *w, struct value v)
{
    struct interval span;
    memcpy(&span, v.bytes, sizeof span);
    int64_t hours = span.microseconds / ONE_HOUR, rest = span.microseconds % ONE_HOUR / 1000;
    struct buf text = {0};
    if (span.months != 0)
        buf_format(&text, "%" PRId32 "M", span.months);
    if (span.days != 0 || (span.months == 0 && hours == 0 && rest == 0))
        buf_format(&text, "%" PRId32 "D", span.days);
    if (hours != 0 || rest != 0)
        buf_add_byte(&text, 'T');
    if (hours != 0)
        buf_format(&text, "%" PRId64 "H", hours);
    if (rest != 0)
        buf_format(&text, "%.*fS", rest % 1000 ? 3 : 0, (double)rest / 1000);
    return binder_format(w->binder, "'P%s'", finish(w, &text));
}

static const char *constant_text(struct pig_writer *w, struct value v, struct declared_type type,
                                 size_t at)
{
    struct buf text = {0};
    switch (v.type) {
    case TYPE_ANY:
        return binder_format(w->binder, "(%s)null", pig_type(w, type, at));
    case TYPE_BOOLEAN:
        return v.integer ? "true" : "false";
    case TYPE_INTEGER:
        if (type.type == TYPE_INTEGER)
            return whole_text(w, v.integer, type.width == 8);
        return number_text(w, v, type, at);
    case TYPE_NUMERIC:
    case TYPE_FLOAT:
        return number_text(w, v, type, at);
    case TYPE_DATE:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        return moment_text(w, v, at);
    case TYPE_INTERVAL:
        return duration_text(w, v);
    default:
        pig_type(w, type, at);
        value_add_text(&text, v);
        return pig_string(w, slice_of(finish(w, &text)));
    }
}

struct pig_term pig_constant(struct pig_writer *w, struct value v, struct declared_type type,
                             size_t at)
{
    const char *text = constant_text(w, v, type, at);
    struct pig_term term = pig_term(text, *text == '-' || *text == '(' ? LEVEL_UNARY : LEVEL_ATOM);
    term.never_null = !value_is_null(v);
    term.scale = v.type == TYPE_NUMERIC ? v.scale : v.type == TYPE_FLOAT ? UNKNOWN_SCALE : 0;
    return term;
}
