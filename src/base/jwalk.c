#include "base/jwalk.h"

#include "base/jscan.h"

struct slice jwalk_trim(struct slice text)
{
    while (text.size > 0 && jscan_is_space(text.data[0]))
        text = slice_from(text, 1);
    while (text.size > 0 && jscan_is_space(text.data[text.size - 1]))
        text.size--;
    return text;
}

static const char *skip_string(const char *at, const char *end)
{
    for (;;) {
        at = memchr(at + 1, '"', (size_t)(end - at - 1));
        const char *escapes = at;
        while (escapes[-1] == '\\')
            escapes--;
        if ((at - escapes) % 2 == 0)
            return at + 1;
    }
}

static const char *skip_value(const char *at, const char *end)
{
    if (*at != '"' && *at != '{' && *at != '[') {
        while (at < end && *at != ',' && !jscan_is_space(*at))
            at++;
        return at;
    }
    int depth = 0;
    do {
        depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
        at = *at == '"' ? skip_string(at, end) : at + 1;
    } while (depth > 0);
    return at;
}

static void skip_separators(struct jwalk *w)
{
    while (w->at < w->end && (*w->at == ',' || *w->at == ':' || jscan_is_space(*w->at)))
        w->at++;
}

struct jwalk jwalk_into(struct slice container)
{
    if (container.size == 0 || (container.data[0] != '{' && container.data[0] != '['))
        return (struct jwalk){0};
    return (struct jwalk){.at = container.data + 1,
                          .end = container.data + container.size - 1,
                          .object = container.data[0] == '{'};
}

bool jwalk_next(struct jwalk *w)
{
    skip_separators(w);
    if (w->at == w->end)
        return false;
    if (w->object) {
        w->name = slice_between(w->at, skip_string(w->at, w->end));
        w->at += w->name.size;
        skip_separators(w);
    }
    w->value = slice_between(w->at, skip_value(w->at, w->end));
    w->at += w->value.size;
    return true;
}

static uint32_t read_hex(const char *at)
{
    uint32_t value = 0;
    for (int i = 0; i < 4; i++)
        value = value << 4 | (uint32_t)(at[i] <= '9' ? at[i] - '0' : (at[i] | 0x20) - 'a' + 10);
    return value;
}

/* Half a surrogate pair is encoded like any other code, so that distinct strings stay distinct. */
static const char *add_code_point(struct buf *out, const char *at, const char *end)
{
    uint32_t code = read_hex(at);
    at += 4;
    if (code >> 10 == 0xD800 >> 10 && end - at >= 6 && at[0] == '\\' && at[1] == 'u' &&
        read_hex(at + 2) >> 10 == 0xDC00 >> 10) {
        code = 0x10000 + ((code & 0x3FF) << 10 | (read_hex(at + 2) & 0x3FF));
        at += 6;
    }
    static const uint8_t leads[] = {0, 0xC0, 0xE0, 0xF0};
    int extra = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    buf_add_byte(out, (char)(leads[extra] | code >> 6 * extra));
    while (extra-- > 0)
        buf_add_byte(out, (char)(0x80 | (code >> 6 * extra & 0x3F)));
    return at;
}

/* Each escape's letter, and the byte that it stands for. */
static const char letters[] = "\"\\bfnrt/";
static const char escaped[] = "\"\\\b\f\n\r\t/";

struct slice jwalk_text(struct slice string, struct buf *scratch)
{
    const char *at = string.data + 1;
    const char *end = string.data + string.size - 1;
    const char *escape = memchr(at, '\\', (size_t)(end - at));
    if (!escape)
        return slice_between(at, end);
    scratch->size = 0;
    for (; escape; escape = memchr(at, '\\', (size_t)(end - at))) {
        buf_add(scratch, slice_between(at, escape));
        at = escape + 2;
        if (escape[1] == 'u')
            at = add_code_point(scratch, at, end);
        else
            buf_add_byte(scratch, escaped[strchr(letters, escape[1]) - letters]);
    }
    buf_add(scratch, slice_between(at, end));
    return buf_slice(scratch);
}

void jwalk_compact(struct buf *out, struct slice value)
{
    const char *end = value.data + value.size;
    for (const char *at = value.data; at < end;) {
        const char *start = at;
        while (at < end && !jscan_is_space(*at))
            at = *at == '"' ? skip_string(at, end) : at + 1;
        buf_add(out, slice_between(start, at));
        while (at < end && jscan_is_space(*at))
            at++;
    }
}

/* Half a surrogate pair, as jwalk_text() gives it, is no UTF-8; so it becomes an escape again. */
static bool is_surrogate(struct slice text)
{
    return text.size >= 3 && (uint8_t)text.data[0] == 0xED && (text.data[1] & 0xE0) == 0xA0;
}

void jwalk_quote(struct buf *out, struct slice text)
{
    buf_add_byte(out, '"');
    size_t start = 0;
    for (size_t i = 0; i < text.size; i++) {
        unsigned char c = (unsigned char)text.data[i];
        if (c >= ' ' && c != '"' && c != '\\' && (c != 0xED || !is_surrogate(slice_from(text, i))))
            continue;
        buf_add(out, (struct slice){text.data + start, i - start});
        unsigned code = c;
        if (c == 0xED) {
            code = 0xD000 | (text.data[i + 1] & 0x3FU) << 6 | (text.data[i + 2] & 0x3FU);
            i += 2;
        }
        start = i + 1;
        const char *known = c ? strchr(escaped, c) : NULL;
        if (known)
            buf_add(out, (struct slice){(const char[]){'\\', letters[known - escaped]}, 2});
        else
            buf_format(out, "\\u%04x", code);
    }
    buf_add(out, slice_from(text, start));
    buf_add_byte(out, '"');
}
