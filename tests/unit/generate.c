#include "unit.h"

static void add_one_of(struct buf *out, uint64_t *seed, const char *const *texts, size_t count)
{
    buf_add(out, slice_of(texts[chance(seed, count)]));
}

static void add_space(struct buf *out, uint64_t *seed)
{
    static const char *const spaces[] = {"", "", "", " ", "\n  ", "\t", "\r\n "};
    add_one_of(out, seed, spaces, COUNT_OF(spaces));
}

static void add_string(struct buf *out, uint64_t *seed)
{
    static const char *const parts[] = {"a",
                                        "plain words",
                                        "\\\\",
                                        "\\\"",
                                        "\\n",
                                        "\\/",
                                        "\\u00e9",
                                        "\xC3\xA9",
                                        "\\ud83d\\ude00",
                                        "}],:",
                                        "\xF0\x9F\x98\x80"};
    buf_add_byte(out, '"');
    for (size_t count = chance(seed, 5); count > 0; count--)
        add_one_of(out, seed, parts, COUNT_OF(parts));
    buf_add_byte(out, '"');
}

void random_json(struct buf *out, uint64_t *seed, int depth)
{
    static const char *const scalars[] = {"0",       "-12",  "3.25",  "1e5",
                                          "-0.5E-3", "true", "false", "null"};
    size_t kind = chance(seed, depth > 0 ? 5 : 2);
    if (kind < 2) {
        kind ? add_string(out, seed) : add_one_of(out, seed, scalars, COUNT_OF(scalars));
        return;
    }
    buf_add_byte(out, kind == 2 ? '[' : '{');
    for (size_t count = chance(seed, 4); count > 0; count--) {
        add_space(out, seed);
        if (kind != 2) {
            add_string(out, seed);
            buf_add_byte(out, ':');
            add_space(out, seed);
        }
        random_json(out, seed, depth - 1);
        add_space(out, seed);
        buf_add(out, slice_of(count > 1 ? "," : ""));
    }
    buf_add_byte(out, kind == 2 ? ']' : '}');
}

void damage(struct buf *text, uint64_t *seed)
{
    static const char bytes[] = "\"\\{}[],:0.-e \n\x01\x80\xC3\xED\xFFx";
    size_t at = chance(seed, text->size);
    size_t kind = chance(seed, 3);
    if (kind == 0) {
        memmove(text->data + at, text->data + at + 1, --text->size - at);
        return;
    }
    if (kind == 1) {
        buf_reserve(text, 1);
        memmove(text->data + at + 1, text->data + at, text->size++ - at);
    }
    text->data[at] = bytes[chance(seed, sizeof bytes - 1)];
}
