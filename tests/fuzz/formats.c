/* The formats of sources. */
#include "fuzz.h"
#include "protocol/splitter.h"

static struct buf split(unsigned choice, struct slice input, size_t step)
{
    struct splitter s;
    splitter_init(&s,
                  choice & 4   ? FORMAT_CSV
                  : choice & 1 ? FORMAT_JSON
                               : FORMAT_LINES,
                  choice & 2 ? 16 : 4096, (struct split_mark){0});
    struct buf out = {0};
    enum piece_kind kind = PIECE_NONE;
    for (bool at_end = false; !at_end && kind != PIECE_FATAL;) {
        at_end = input.size == 0;
        pour(&s.framer, &input, step);
        struct piece p = {0};
        while (kind != PIECE_FATAL && (kind = splitter_next(&s, at_end, &p)) != PIECE_NONE) {
            bool is_whole = p.frame.full_size == p.frame.text.size;
            require(kind != PIECE_RECORD || !is_whole || s.format == FORMAT_LINES ||
                        jscan_valid(p.frame.text),
                    "a record of the json or csv format is JSON");
            buf_format(&out, "%d %lld %d ", kind, (long long)p.line, is_whole);
            buf_add(&out, p.frame.text);
        }
    }
    splitter_free(&s);
    return out;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct slice input = {(const char *)data, size};
    unsigned choice = take_choice(&input);
    struct buf whole = split(choice, input, SIZE_MAX);
    struct buf parts = split(choice, input, 1 + choice / 16);
    require(slice_equal(buf_slice(&whole), buf_slice(&parts)), "any split gives the same pieces");
    buf_free(&whole);
    buf_free(&parts);
    return 0;
}
