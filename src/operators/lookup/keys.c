#include "operators/lookup/keys.h"

#include "base/jwalk.h"
#include "base/text.h"

#include <ctype.h>

enum {
    UUID_DIGITS = 32,
    SAFE_DIGITS = 18,
};

void scratch_free(struct scratch *s)
{
    arena_free(&s->arena);
    buf_free(&s->text);
}

bool key_text(struct slice json, struct scratch *s, struct slice *text)
{
    if (jwalk_is_null(json) || json.data[0] == '{' || json.data[0] == '[')
        return false;
    *text = json.data[0] == '"' ? jwalk_text(json, &s->text) : json;
    return json.data[0] != '"' || (!memchr(text->data, '\0', text->size) && text_is_utf8(*text));
}

static bool is_plain_integer(struct slice text)
{
    size_t digits = 0;
    while (digits < text.size && isdigit((unsigned char)text.data[digits]))
        digits++;
    return digits == text.size && digits > 0 && digits <= SAFE_DIGITS && text.data[0] != '0';
}

static bool add_as(struct buf *key, struct slice text, enum type type, struct scratch *s)
{
    struct value v = value_over(TYPE_TEXT, text);
    struct error unused;
    if (!value_coerce(&v, type, &s->arena, &unused))
        return false;
    value_add_text(key, v);
    return true;
}

/* With no zeros at the end of a fraction, so that 82 and 82.0 are one key. */
static bool add_number(struct buf *key, struct slice text, bool is_integer, struct scratch *s)
{
    size_t start = key->size;
    if (is_plain_integer(text)) {
        buf_add(key, text);
        return true;
    }
    if (!add_as(key, text, TYPE_NUMERIC, s))
        return false;
    if (memchr(key->data + start, '.', key->size - start)) {
        while (key->data[key->size - 1] == '0')
            key->size--;
        key->size -= key->data[key->size - 1] == '.';
    }
    struct value v = value_over(TYPE_TEXT, slice_from(buf_slice(key), start));
    struct error unused;
    return !is_integer || value_cast(&v, declared_plain(TYPE_INTEGER), &s->arena, &unused);
}

static bool add_uuid(struct buf *key, struct slice text)
{
    size_t digits = 0;
    for (size_t i = 0; i < text.size; i++) {
        unsigned char c = (unsigned char)text.data[i];
        if (!isxdigit(c) && !strchr("-{}", c))
            return false;
        if (!isxdigit(c))
            continue;
        if (digits >= 8 && digits <= 20 && digits % 4 == 0)
            buf_add_byte(key, '-');
        buf_add_byte(key, (char)tolower(c));
        digits++;
    }
    return digits == UUID_DIGITS;
}

static bool add_part(struct buf *key, enum spelling spelling, struct slice text, struct scratch *s)
{
    switch (spelling) {
    case SPELLING_INTEGER:
    case SPELLING_NUMERIC:
        return add_number(key, text, spelling == SPELLING_INTEGER, s);
    case SPELLING_UUID:
        return add_uuid(key, text);
    case SPELLING_DATE:
        return add_as(key, text, TYPE_DATE, s);
    case SPELLING_BOOLEAN:
        return add_as(key, text, TYPE_BOOLEAN, s);
    default:
        while (spelling == SPELLING_PADDED && text.size > 0 && text.data[text.size - 1] == ' ')
            text.size--;
        buf_add(key, text);
        return true;
    }
}

const struct attribute *key_add(struct buf *key, const struct dimension *d,
                                const struct slice *fields, struct scratch *s)
{
    if (s->arena.left != s->arena.size)
        arena_clear(&s->arena);
    for (size_t i = 0; i < d->key_count; i++) {
        struct slice text = SLICE_NONE;
        if (i > 0)
            buf_add_byte(key, '\0');
        if (!key_text(fields[i], s, &text) || !add_part(key, d->key[i]->spelling, text, s))
            return d->key[i];
    }
    return NULL;
}
