#include "base/jscan.h"

#include "base/jplain.h"
#include "base/text.h"

#include <ctype.h>

enum expect {
    VALUE,
    VALUE_OR_CLOSE,
    NAME,
    NAME_OR_CLOSE,
    COLON,
    COMMA_OR_CLOSE,
    REST_OF_NAME,
    REST_OF_STRING,
};

/* Each step takes one token and gives JSCAN_DONE, or leaves `at` where scanning must resume. */
struct cursor {
    struct jscan *scan;
    const char *at, *end;
    enum expect expect; /* the scan's, kept here so that it can stay in a register */
    bool at_end;
};

static enum jscan_result bad(struct cursor *c, const char *problem)
{
    c->scan->problem = problem;
    return JSCAN_BAD;
}

static enum jscan_result scan_escape(struct cursor *c)
{
    ptrdiff_t left = c->end - c->at;
    if (left < 2)
        return JSCAN_MORE;
    if (!c->at[1] || !strchr("\"\\/bfnrtu", c->at[1]))
        return bad(c, "a backslash that escapes nothing");
    int length = c->at[1] == 'u' ? 6 : 2;
    for (int i = 2; i < length; i++) {
        if (i == left)
            return JSCAN_MORE;
        if (!isxdigit((unsigned char)c->at[i]))
            return bad(c, "\\u without four hex digits");
    }
    c->at += length;
    return JSCAN_DONE;
}

static enum jscan_result scan_utf8(struct cursor *c)
{
    size_t length = text_utf8_length(slice_between(c->at, c->end));
    if (length == 0)
        return c->end - c->at < 4 && !c->at_end ? JSCAN_MORE : bad(c, "text that is not UTF-8");
    c->at += length;
    return JSCAN_DONE;
}

static enum jscan_result scan_string(struct cursor *c)
{
    enum jscan_result result = JSCAN_DONE;
    while (result == JSCAN_DONE) {
        c->at = jplain_skip(c->at, c->end);
        if (c->at == c->end)
            return JSCAN_MORE;
        if (*c->at == '"') {
            c->at++;
            c->expect = c->expect == REST_OF_NAME ? COLON : COMMA_OR_CLOSE;
            return JSCAN_DONE;
        }
        if ((unsigned char)*c->at < ' ')
            return bad(c, *c->at == '\n' || *c->at == '\r' ? "a string that is not closed"
                                                           : "a control character in a string");
        result = *c->at == '\\' ? scan_escape(c) : scan_utf8(c);
    }
    return result;
}

static bool skip_digits(const char **at, const char *end)
{
    const char *start = *at;
    while (*at < end && **at >= '0' && **at <= '9')
        ++*at;
    return *at > start;
}

static enum jscan_result scan_number(struct cursor *c)
{
    const char *end = c->at + MIN(c->end - c->at, JSCAN_MAX_NUMBER + 1);
    const char *first = c->at + (*c->at == '-');
    const char *at = first;
    bool ok = skip_digits(&at, end) && (*first != '0' || at == first + 1);
    if (ok && at < end && *at == '.') {
        at++;
        ok = skip_digits(&at, end);
    }
    if (ok && at < end && (*at == 'e' || *at == 'E')) {
        at++;
        at += at < end && (*at == '+' || *at == '-');
        ok = skip_digits(&at, end);
    }
    if (at - c->at > JSCAN_MAX_NUMBER)
        return bad(c, "a number of more than 65536 characters");
    if (at == c->end && !c->at_end)
        return JSCAN_MORE;
    if (!ok)
        return bad(c, "a malformed number");
    c->at = at;
    c->expect = COMMA_OR_CLOSE;
    return JSCAN_DONE;
}

static enum jscan_result scan_word(struct cursor *c, struct slice word)
{
    size_t have = MIN((size_t)(c->end - c->at), word.size);
    if (memcmp(c->at, word.data, have) != 0)
        return bad(c, "no JSON value");
    if (have < word.size)
        return JSCAN_MORE;
    c->at += have;
    c->expect = COMMA_OR_CLOSE;
    return JSCAN_DONE;
}

static enum jscan_result take(struct cursor *c, enum expect next)
{
    c->at++;
    c->expect = next;
    return JSCAN_DONE;
}

static enum jscan_result enter(struct cursor *c, bool object)
{
    struct jscan *s = c->scan;
    if (s->outer_depth + s->depth == JSCAN_MAX_DEPTH)
        return bad(c, "nesting deeper than 1024 levels");
    uint8_t *byte = &s->in_object[s->depth / 8];
    unsigned bit = 1U << s->depth % 8;
    *byte = (uint8_t)(object ? *byte | bit : *byte & ~bit);
    s->depth++;
    return take(c, object ? NAME_OR_CLOSE : VALUE_OR_CLOSE);
}

static enum jscan_result leave(struct cursor *c)
{
    c->scan->depth--;
    return take(c, COMMA_OR_CLOSE);
}

static enum jscan_result scan_value(struct cursor *c)
{
    switch (*c->at) {
    case '"':
        take(c, REST_OF_STRING);
        return scan_string(c);
    case '{':
    case '[':
        return enter(c, *c->at == '{');
    case 't':
        return scan_word(c, SLICE_LITERAL("true"));
    case 'f':
        return scan_word(c, SLICE_LITERAL("false"));
    case 'n':
        return scan_word(c, SLICE_LITERAL("null"));
    case 'N':
    case 'I':
        return bad(c, "a word that JSON lacks, such as NaN or Infinity");
    case ']':
        return c->expect == VALUE_OR_CLOSE
                   ? leave(c)
                   : bad(c, "a ']' where a value should be, as after a last ','");
    default:
        return *c->at == '-' || (*c->at >= '0' && *c->at <= '9') ? scan_number(c)
                                                                 : bad(c, "no JSON value");
    }
}

static enum jscan_result scan_name(struct cursor *c)
{
    if (*c->at == '}' && c->expect == NAME_OR_CLOSE)
        return leave(c);
    if (*c->at != '"')
        return bad(c, *c->at == '}' ? "a '}' after a last ','" : "no field name in double quotes");
    take(c, REST_OF_NAME);
    return scan_string(c);
}

static enum jscan_result scan_colon(struct cursor *c)
{
    return *c->at == ':' ? take(c, VALUE) : bad(c, "no ':' after a field name");
}

static enum jscan_result scan_separator(struct cursor *c)
{
    int level = c->scan->depth - 1;
    bool object = c->scan->in_object[level / 8] >> level % 8 & 1;
    if (*c->at == ',')
        return take(c, object ? NAME : VALUE);
    if (*c->at == (object ? '}' : ']'))
        return leave(c);
    return bad(c, object ? "no ',' or '}'" : "no ',' or ']'");
}

/* Whether a token follows. */
static bool skip_space(struct cursor *c)
{
    for (; c->at < c->end && (unsigned char)*c->at <= ' ' && jscan_is_space(*c->at); c->at++)
        c->scan->newlines += *c->at == '\n';
    return c->at < c->end;
}

static bool is_whole(const struct cursor *c)
{
    return c->expect == COMMA_OR_CLOSE && c->scan->depth == 0;
}

/* Goes from wherever the cursor is in a member or an element to the start of the next. The parts
 * stand in the order in which they come, which a processor predicts far better than a switch. */
static enum jscan_result scan_item(struct cursor *c)
{
    enum jscan_result result = c->expect >= REST_OF_NAME ? scan_string(c) : JSCAN_DONE;
    if (result == JSCAN_DONE && (c->expect == NAME || c->expect == NAME_OR_CLOSE))
        result = skip_space(c) ? scan_name(c) : JSCAN_MORE;
    if (result == JSCAN_DONE && c->expect == COLON)
        result = skip_space(c) ? scan_colon(c) : JSCAN_MORE;
    if (result == JSCAN_DONE && (c->expect == VALUE || c->expect == VALUE_OR_CLOSE))
        result = skip_space(c) ? scan_value(c) : JSCAN_MORE;
    if (result == JSCAN_DONE && c->expect == COMMA_OR_CLOSE && !is_whole(c))
        result = skip_space(c) ? scan_separator(c) : JSCAN_MORE;
    return result;
}

FLATTEN enum jscan_result jscan_resume(struct jscan *s, struct slice text, bool at_end)
{
    struct cursor c = {s, text.data + s->offset, text.data + text.size, s->expect, at_end};
    enum jscan_result result = JSCAN_DONE;
    while (result == JSCAN_DONE && !is_whole(&c))
        result = scan_item(&c);
    if (result == JSCAN_MORE && at_end)
        result = bad(&c, "an end in the middle of a value");
    s->offset = (size_t)(c.at - text.data);
    s->expect = (int)c.expect;
    return result;
}

bool jscan_valid(struct slice text)
{
    struct jscan s = {0};
    if (text.size == 0 || jscan_resume(&s, text, true) != JSCAN_DONE)
        return false;
    while (s.offset < text.size && jscan_is_space(text.data[s.offset]))
        s.offset++;
    return s.offset == text.size;
}
