#include "base/text.h"

#include <ctype.h>

size_t text_utf8_length(struct slice s)
{
    const unsigned char *p = (const unsigned char *)s.data;
    if (s.size == 0)
        return 0;
    if (p[0] < 0x80)
        return 1;
    if (p[0] < 0xC2 || p[0] > 0xF4)
        return 0;
    size_t length = 2 + (p[0] >= 0xE0) + (p[0] >= 0xF0);
    if (s.size < length)
        return 0;
    for (size_t i = 1; i < length; i++)
        if ((p[i] & 0xC0) != 0x80)
            return 0;
    bool overlong = (p[0] == 0xE0 && p[1] < 0xA0) || (p[0] == 0xF0 && p[1] < 0x90);
    bool surrogate = p[0] == 0xED && p[1] > 0x9F;
    bool too_large = p[0] == 0xF4 && p[1] > 0x8F;
    return overlong || surrogate || too_large ? 0 : length;
}

bool text_is_utf8(struct slice s)
{
    while (s.size > 0) {
        size_t length = text_utf8_length(s);
        if (length == 0)
            return false;
        s = slice_from(s, length);
    }
    return true;
}

static bool is_control(const unsigned char *p)
{
    return (p[0] < 0x20 && p[0] != '\t') || p[0] == 0x7F || (p[0] == 0xC2 && p[1] < 0xA0);
}

void text_escape(struct buf *out, struct slice s)
{
    while (s.size > 0) {
        const unsigned char *p = (const unsigned char *)s.data;
        size_t length = text_utf8_length(s);
        if (length > 0 && !is_control(p)) {
            buf_add(out, (struct slice){s.data, length});
        } else {
            length = 1;
            if (*p == '\n' || *p == '\r')
                buf_add(out, slice_of(*p == '\n' ? "\\n" : "\\r"));
            else
                buf_format(out, "\\x%02x", *p);
        }
        s = slice_from(s, length);
    }
}

json_t *text_json(struct slice s)
{
    if (!s.data)
        return json_null();
    struct buf valid = {0};
    while (s.size > 0) {
        size_t length = text_utf8_length(s);
        buf_add(&valid, length ? (struct slice){s.data, length} : SLICE_LITERAL("\xEF\xBF\xBD"));
        s = slice_from(s, MAX(length, 1));
    }
    json_t *string = json_stringn_nocheck(buf_slice(&valid).data, valid.size);
    buf_free(&valid);
    return string;
}

static const char base64[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void text_base64_encode(struct buf *out, struct slice s)
{
    for (size_t at = 0; at < s.size; at += 3) {
        size_t count = MIN(s.size - at, 3);
        uint32_t bits = 0;
        for (size_t i = 0; i < count; i++)
            bits |= (uint32_t)(unsigned char)s.data[at + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            buf_add_byte(out, (char)(i <= count ? base64[(bits >> (18 - 6 * i)) & 63] : '='));
    }
}

bool text_base64_decode(struct buf *out, struct slice s)
{
    while (s.size > 0 && s.data[s.size - 1] == '=')
        s.size--;
    uint32_t bits = 0;
    int held = 0;
    for (size_t i = 0; i < s.size; i++) {
        const char *digit = memchr(base64, s.data[i], sizeof base64 - 1);
        if (!digit)
            return false;
        bits = bits << 6 | (uint32_t)(digit - base64);
        held += 6;
        if (held >= 8) {
            held -= 8;
            buf_add_byte(out, (char)(bits >> held & 0xFF));
        }
    }
    return held < 6;
}

enum {
    LONGEST_WORD = 40
};

/* Edits that turn one word into the other; a swap of neighbours counts as one, case as none. */
static size_t edit_distance(struct slice a, struct slice b)
{
    size_t d[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}};
    for (size_t i = 0; i <= a.size; i++) {
        for (size_t j = 0; j <= b.size; j++) {
            if (i == 0 || j == 0) {
                d[i][j] = i + j;
                continue;
            }
            bool differ =
                tolower((unsigned char)a.data[i - 1]) != tolower((unsigned char)b.data[j - 1]);
            size_t gap = MIN(d[i - 1][j], d[i][j - 1]) + 1;
            d[i][j] = MIN(gap, d[i - 1][j - 1] + differ);
            if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2] && a.data[i - 2] == b.data[j - 1])
                d[i][j] = MIN(d[i][j], d[i - 2][j - 2] + 1);
        }
    }
    return d[a.size][b.size];
}

void text_suggest(struct suggestion *s, const char *candidate)
{
    struct slice word = slice_of(s->word);
    struct slice other = slice_of(candidate);
    if (word.size > LONGEST_WORD || other.size > LONGEST_WORD)
        return;
    size_t distance = edit_distance(word, other);
    size_t allowed = MAX(MAX(word.size, other.size) / 3, 1);
    if (distance <= allowed && (!s->best || distance < s->distance)) {
        s->best = candidate;
        s->distance = distance;
    }
}
