/* Finds a scalar's text in the file. Whatever the style, YAML changes only white space and escapes,
 * so the Nth visible character of the text is the Nth that is written. */
#include "config/document.h"

#include <stdlib.h>

struct cursor {
    const char *at; /* in UTF-8 that ends with NUL */
    struct place place;
};

/* The length of the line break that `at` begins with, as libyaml counts lines; or 0. */
static size_t break_length(const char *at)
{
    static const char *const breaks[] = {"\r\n", "\n", "\r", "\xC2\x85", "\u2028", "\u2029"};
    for (size_t i = 0; i < COUNT_OF(breaks); i++)
        if (strncmp(at, breaks[i], strlen(breaks[i])) == 0)
            return strlen(breaks[i]);
    return 0;
}

static bool is_white(const char *at)
{
    return *at == ' ' || *at == '\t' || break_length(at) > 0;
}

static void step(struct cursor *c)
{
    size_t length = break_length(c->at);
    if (length > 0) {
        *c = (struct cursor){c->at + length, {c->place.line + 1, 1}};
    } else if (*c->at) {
        for (c->at++; (*c->at & 0xC0) == 0x80;)
            c->at++;
        c->place.column++;
    }
}

static void skip_line(struct cursor *c)
{
    for (int line = c->place.line; *c->at && c->place.line == line;)
        step(c);
}

/* Past anchors, tags and comments: to the quote, the '|' or '>', or the text itself. */
static struct cursor find_scalar(const struct node *n)
{
    struct cursor c = {n->source, {1, 1}};
    if (strncmp(c.at, "\xEF\xBB\xBF", 3) == 0)
        c.at += 3;
    while (*c.at && (c.place.line < n->place.line || c.place.column < n->place.column))
        step(&c);
    for (bool in_property = false; *c.at;) {
        in_property = !is_white(c.at) && (in_property || *c.at == '&' || *c.at == '!');
        if (in_property || is_white(c.at))
            step(&c);
        else if (*c.at == '#')
            skip_line(&c);
        else
            break;
    }
    return c;
}

/* Passes what follows a backslash, and says whether it stands for a visible character. */
static bool pass_escape(struct cursor *c)
{
    size_t digits = *c->at == 'x' ? 2 : *c->at == 'u' ? 4 : *c->at == 'U' ? 8 : 0;
    bool visible = !is_white(c->at) && !strchr("tnrNLP", *c->at);
    step(c);
    if (digits == 0)
        return visible;
    char hex[9] = {0};
    for (size_t i = 0; i < digits; i++, step(c))
        hex[i] = *c->at;
    static const long white[] = {' ', '\t', '\n', '\r', 0x85, 0x2028, 0x2029};
    for (size_t i = 0; i < COUNT_OF(white); i++)
        visible &= strtol(hex, NULL, 16) != white[i];
    return visible;
}

/* Passes what stands for one character, and says whether that is visible. */
static bool pass_character(struct cursor *c, char style)
{
    const char *first = c->at;
    step(c);
    if (style == '"' && *first == '\\')
        return pass_escape(c);
    if (style == '\'' && *first == '\'')
        step(c);
    return !is_white(first);
}

struct place node_place_at(const struct node *n, size_t offset)
{
    if (!n->source || n->text.size == 0)
        return n->place;
    bool is_visible = offset < n->text.size && !is_white(n->text.data + offset);
    size_t wanted = 0;
    for (size_t i = 0; i < n->text.size && i <= offset; i++)
        wanted += (n->text.data[i] & 0xC0) != 0x80 && !is_white(n->text.data + i);
    struct cursor c = find_scalar(n);
    char style = *c.at;
    if (style == '|' || style == '>')
        skip_line(&c);
    else if (n->quoted)
        step(&c);
    struct place last = c.place;
    while (wanted > 0 && *c.at) {
        last = c.place;
        wanted -= pass_character(&c, style);
    }
    return is_visible ? last : c.place;
}
