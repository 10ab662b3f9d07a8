#include "sql/values/characters.h"

#include "base/text.h"

#include <locale.h>
#include <pthread.h>
#include <wctype.h>

int64_t characters_count(struct slice text)
{
    int64_t count = text.size > 0;
    for (size_t i = 1; i < text.size; i++)
        count += (text.data[i] & 0xC0) != 0x80;
    return count;
}

struct slice characters_after(struct slice text, int64_t count)
{
    for (; count > 0 && text.size > 0; count--)
        characters_next(&text);
    return text;
}

struct slice characters_first(struct slice text, int64_t count)
{
    return slice_between(text.data, characters_after(text, count).data);
}

uint32_t character_code(struct slice character)
{
    size_t size = MIN(character.size, 4);
    uint32_t code = (uint8_t)character.data[0] & (size == 1 ? 0xFFU : 0x7FU >> size);
    for (size_t i = 1; i < size; i++)
        code = code << 6 | ((uint8_t)character.data[i] & 0x3FU);
    return code;
}

void character_add(struct buf *out, uint32_t code)
{
    int size = 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    char *bytes = buf_reserve(out, 4);
    for (int i = size - 1; i > 0; i--, code >>= 6)
        bytes[i] = (char)(0x80 | (code & 0x3F));
    bytes[0] = (char)(size == 1 ? code : code | 0xFF00U >> size);
    out->size += (size_t)size;
}

static locale_t unicode;

static void load_unicode(void)
{
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

bool characters_recase(struct buf *out, struct slice text, enum letter_case to)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    bool in_word = false;
    while (text.size > 0) {
        struct slice one = characters_next(&text);
        uint32_t code = character_code(one);
        bool upper = to == CASE_UPPER || (to == CASE_TITLE && !in_word);
        if (one.size == 1) {
            bool letter = (code | 0x20) >= 'a' && (code | 0x20) <= 'z';
            buf_add_byte(out, (char)(!letter ? code : upper ? code & ~0x20U : code | 0x20));
            in_word = letter || (code >= '0' && code <= '9');
        } else if (text_utf8_length(one) != one.size) {
            buf_add(out, one);
            in_word = false;
        } else {
            if (pthread_once(&once, load_unicode) != 0 || !unicode)
                return false;
            character_add(out, upper ? towupper_l(code, unicode) : towlower_l(code, unicode));
            in_word = iswalnum_l(code, unicode);
        }
    }
    return true;
}
