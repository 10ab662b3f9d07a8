#include "base/encoding.h"

#include <iconv.h>
#include <strings.h>

enum {
    ODD_BYTE = 0xFF
};

enum encoding encoding_named(const char *name)
{
    static const struct {
        const char *name;
        enum encoding encoding;
    } names[] = {
        {"utf-8", ENCODING_UTF8},       {"utf8", ENCODING_UTF8},
        {"utf-16", ENCODING_UTF16LE},   {"utf-16le", ENCODING_UTF16LE},
        {"utf-16be", ENCODING_UTF16BE},
    };
    for (size_t i = 0; name && i < COUNT_OF(names); i++)
        if (strcasecmp(name, names[i].name) == 0)
            return names[i].encoding;
    return name ? ENCODING_LEGACY : ENCODING_UNKNOWN;
}

bool encoding_is_known(const char *name)
{
    struct slice ascii = SLICE_LITERAL("a,;|\t\"\r\n");
    struct recoder r = {0};
    struct buf out = {0};
    bool known = encoding_named(name) != ENCODING_LEGACY ||
                 (!strchr(name, '/') && recoder_convert(&r, name, ascii, &out) &&
                  slice_equal(buf_slice(&out), ascii));
    recoder_free(&r);
    buf_free(&out);
    return known;
}

bool recoder_convert(struct recoder *r, const char *name, struct slice text, struct buf *out)
{
    iconv_t handle = r->handle ? r->handle : iconv_open("UTF-8", name);
    if ((intptr_t)handle == -1)
        return false;
    r->handle = handle;
    out->size = 0;
    size_t room = 4 * text.size + 8;
    char *from = (char *)text.data;
    char *to = buf_reserve(out, room);
    bool ok = iconv(handle, &from, &text.size, &to, &room) != (size_t)-1;
    ok = iconv(handle, NULL, NULL, &to, &room) != (size_t)-1 && ok;
    out->size = (size_t)(to - out->data);
    return ok;
}

void recoder_free(struct recoder *r)
{
    if (r->handle)
        (void)iconv_close(r->handle);
    r->handle = NULL;
}

static void add_utf8(struct buf *out, uint32_t code)
{
    static const unsigned char leads[] = {0, 0xC0, 0xE0, 0xF0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    buf_add_byte(out, (char)(leads[more] | code >> 6 * more));
    while (more-- > 0)
        buf_add_byte(out, (char)(0x80 | (code >> 6 * more & 0x3F)));
}

static uint32_t unit_at(const struct utf16 *u, size_t at)
{
    size_t high = u->encoding == ENCODING_UTF16LE;
    return (uint32_t)u->part[at + high] << 8 | u->part[at + 1 - high];
}

static void decode_part(struct utf16 *u, struct buf *out)
{
    if (u->held == 4) {
        uint32_t first = unit_at(u, 0);
        uint32_t second = unit_at(u, 2);
        bool is_pair = (second & 0xFC00) == 0xDC00;
        add_utf8(out, is_pair ? 0x10000 + ((first & 0x3FF) << 10 | (second & 0x3FF)) : first);
        memcpy(u->part, u->part + 2, 2);
        u->held = is_pair ? 0 : 2;
    }
    if (u->held == 2 && (unit_at(u, 0) & 0xFC00) != 0xD800) {
        add_utf8(out, unit_at(u, 0));
        u->held = 0;
    }
}

void utf16_decode(struct utf16 *u, struct buf *text, size_t start)
{
    struct buf out = {0};
    for (size_t i = start; i < text->size; i++) {
        u->part[u->held++] = (unsigned char)text->data[i];
        decode_part(u, &out);
    }
    text->size = start;
    buf_add(text, buf_slice(&out));
    buf_free(&out);
}

void utf16_finish(struct utf16 *u, struct buf *text)
{
    for (; u->held > 0; u->held--)
        buf_add_byte(text, (char)ODD_BYTE);
}

size_t utf16_size(struct slice decoded)
{
    size_t size = 0;
    for (size_t i = 0; i < decoded.size; i++) {
        unsigned char byte = (unsigned char)decoded.data[i];
        size += byte == ODD_BYTE ? 1 : byte >= 0xF0 ? 4 : (byte & 0xC0) == 0x80 ? 0 : 2;
    }
    return size;
}
