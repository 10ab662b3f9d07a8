#include "config/syntax.h"

#include "base/encoding.h"

#define ODD_SPACE "this is a non-breaking space, which YAML takes for text; type a plain one"

void syntax_decode(struct buf *text)
{
    if (text->size < 2)
        return;
    struct slice start = {text->data, 2};
    bool is_little =
        slice_equal(start, SLICE_LITERAL("\xFF\xFE")) || (start.data[0] && !start.data[1]);
    bool is_big =
        slice_equal(start, SLICE_LITERAL("\xFE\xFF")) || (!start.data[0] && start.data[1]);
    if (!is_little && !is_big)
        return;
    struct utf16 decoder = {.encoding = is_little ? ENCODING_UTF16LE : ENCODING_UTF16BE};
    utf16_decode(&decoder, text, 0);
    utf16_finish(&decoder, text);
}

/* U+2018 to U+201F. */
static bool is_curly_quote(const char *at)
{
    return memcmp(at, "\xE2\x80", 2) == 0 && (at[2] & 0xF8) == 0x98;
}

void syntax_check_plain(struct slice text, struct place at, struct problems *problems)
{
    if (text.size >= 6 && is_curly_quote(text.data) && is_curly_quote(text.data + text.size - 3))
        problems_add(problems, at,
                     "these are curly quotes, which YAML takes for text; type plain ones");
    else if (slice_starts_with(text, SLICE_LITERAL("\xC2\xA0")))
        problems_add(problems, at, ODD_SPACE);
    else
        return;
    problems_close_line(problems, at);
}

static bool begins_character(char byte)
{
    return (byte & 0xC0) != 0x80;
}

static struct place place_of(const struct buf *text, size_t offset)
{
    struct place at = {1, 1};
    for (size_t i = 0; i < MIN(offset, text->size); i++) {
        if (text->data[i] == '\n')
            at = (struct place){at.line + 1, 1};
        else
            at.column += begins_character(text->data[i]);
    }
    return at;
}

struct line {
    char *start, *at, *end;
};

static struct line line_at(struct buf *text, yaml_mark_t mark)
{
    char *last = text->data + text->size;
    struct line line = {.start = text->data};
    if (slice_starts_with(buf_slice(text), SLICE_LITERAL("\xEF\xBB\xBF")))
        line.start += 3;
    for (size_t seen = 0; seen < mark.line && line.start < last; line.start++)
        seen += *line.start == '\n';
    for (line.end = line.start; line.end < last && *line.end != '\n';)
        line.end++;
    line.at = line.start;
    for (size_t column = 0; column < mark.column && line.at < line.end; column++)
        for (line.at++; line.at < line.end && !begins_character(*line.at);)
            line.at++;
    return line;
}

/* Where the value begins in a line like "key: value", if that is before the error. */
static char *value_start(struct line line)
{
    const char *colon = slice_find(slice_between(line.start, line.at), SLICE_LITERAL(": "));
    char *value = colon ? line.start + (colon - line.start) + 1 : line.end;
    while (value < line.end && *value == ' ')
        value++;
    return value <= line.at && value < line.end ? value : NULL;
}

/* A non-breaking space in an indentation or after a key, before `end`. */
static const char *find_odd_space(const struct buf *text, const char *end)
{
    const char *at = text->data;
    while ((at = slice_find(slice_between(at, end), SLICE_LITERAL("\xC2\xA0")))) {
        const char *before = at;
        while (before > text->data && before[-1] == ' ')
            before--;
        if (before == text->data || before[-1] == '\n' || at[-1] == ':')
            return at;
        at++;
    }
    return NULL;
}

static bool says(const yaml_parser_t *parser, const char *words)
{
    return strstr(parser->problem, words) != NULL;
}

/* Gives the advice for a value that YAML misreads, or NULL if the error is of another kind. */
static const char *advise_on_value(const yaml_parser_t *parser, const char *value)
{
    if (says(parser, "mapping values are not allowed"))
        return "': ' inside a value makes YAML see another key; put the whole value in quotes";
    if (says(parser, "unknown escape") || says(parser, "hexdecimal number"))
        return "this backslash means nothing in double quotes; double it, or use single quotes";
    if (says(parser, "did not find expected key") && (*value == '"' || *value == '\''))
        return "text follows the closing quote; put the whole value in quotes";
    if (says(parser, "cannot start any token") || says(parser, "alphabetic or numeric"))
        return "a value cannot begin like this unless it is in quotes";
    return NULL;
}

bool syntax_explain(const yaml_parser_t *parser, struct buf *text, struct problems *problems)
{
    if (parser->error == YAML_READER_ERROR) {
        problems_add(problems, place_of(text, parser->problem_offset),
                     "this is not plain UTF-8 text (%s); save the file as UTF-8", parser->problem);
        return false;
    }
    struct place at = syntax_place(parser->problem_mark);
    struct line line = line_at(text, parser->problem_mark);
    if (says(parser, "tab character") || (line.at < line.end && *line.at == '\t')) {
        problems_add(problems, at, "YAML does not allow a tab here; indent with spaces");
        return false;
    }
    /* Text that was pasted from a page has these, and YAML trips a line or so further on. */
    const char *odd = find_odd_space(text, line.end);
    if (odd) {
        problems_add(problems, place_of(text, (size_t)(odd - text->data)), ODD_SPACE);
        return false;
    }
    if (slice_starts_with(slice_between(line.start, line.end), SLICE_LITERAL("```"))) {
        problems_add(problems, at, "this is a Markdown fence, and no YAML; remove the line");
        return false;
    }
    char *value = value_start(line);
    const char *advice = value && *value != '{' ? advise_on_value(parser, value) : NULL;
    if (advice) {
        problems_add(problems, at, "%s", advice);
        problems_close_line(problems, at);
        memset(value, 'x', (size_t)(line.end - value));
        return true;
    }
    if (says(parser, "mapping values are not allowed") || says(parser, "expected key"))
        problems_add(problems, at,
                     "this line does not fit those above; check its indentation, "
                     "and that each key is followed by ': '");
    else if (parser->context)
        problems_add(problems, at, "%s %s that begins on line %zu; check quotes and brackets",
                     parser->problem, parser->context, parser->context_mark.line + 1);
    else
        problems_add(problems, at, "%s; check the YAML here", parser->problem);
    return false;
}
