#include "flow/xlm/xlm.h"

#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>

const char *const xlm_expr_words[] = {
    [EXPR_CONSTANT] = "constant",
    [EXPR_COLUMN] = "column",
    [EXPR_PARAMETER] = "parameter",
    [EXPR_CALL] = "call",
    [EXPR_CAST] = "cast",
    [EXPR_AND] = "and",
    [EXPR_OR] = "or",
    [EXPR_CASE] = "case",
    [EXPR_COALESCE] = "coalesce",
    [EXPR_SCALAR] = "scalar",
    [EXPR_EXISTS] = "exists",
    [EXPR_ANY] = "any",
    [EXPR_ALL] = "all",
    NULL,
};

const char *xlm_escape(struct flow *f, struct slice text)
{
    if (!text.data)
        return NULL;
    struct buf out = {0};
    for (size_t length = 0; text.size > 0; text = slice_from(text, length)) {
        unsigned char c = (unsigned char)text.data[0];
        length = text_utf8_length(text);
        bool is_noncharacter = length == 3 && slice_starts_with(text, SLICE_LITERAL("\xef\xbf")) &&
                               (unsigned char)text.data[2] >= 0xbe;
        if (length == 0 || is_noncharacter || (c < ' ' && c != '\t' && c != '\n')) {
            buf_format(&out, "\\x%02x", c);
            length = 1;
        } else {
            buf_add(&out, c == '\\' ? SLICE_LITERAL("\\\\") : (struct slice){text.data, length});
        }
    }
    const char *escaped = arena_copy(binder_arena(f->binder), buf_slice(&out));
    buf_free(&out);
    return escaped;
}

const char *xlm_unescape(struct flow *f, const char *text, size_t at)
{
    char *plain = binder_new(f->binder, strlen(text) + 1, 1), *end = plain;
    while (*text) {
        if (*text != '\\' || text[1] == '\\') {
            *end++ = *text;
            text += 1 + (*text == '\\');
        } else if (text[1] == 'x' && isxdigit((unsigned char)text[2]) &&
                   isxdigit((unsigned char)text[3]) && strncmp(text + 2, "00", 2) != 0) {
            *end++ = (char)strtol((char[]){text[2], text[3], '\0'}, NULL, 16);
            text += strlen("\\x00");
        } else {
            refuse(f->binder, at, "a backslash here must be doubled, or begin \\x01 to \\xff");
            break;
        }
    }
    return plain;
}

const struct language xlm_language = {
    .name = "xlm",
    .title = "xLM",
    .extension = ".xlm",
    .read = xlm_read,
    .write = xlm_write,
};
