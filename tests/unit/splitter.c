#include "protocol/splitter.h"
#include "unit.h"

#include <stdlib.h>

static bool describe_pieces(struct splitter *s, bool at_end, struct buf *out)
{
    for (;;) {
        struct piece p = {0};
        enum piece_kind kind = splitter_next(s, at_end, &p);
        if (kind == PIECE_NONE)
            return true;
        buf_format(out, "%d%c", (int)p.line, " :!#"[kind]);
        buf_add(out, p.frame.text);
        buf_add(out, slice_of(p.frame.full_size > p.frame.text.size ? "...|" : "|"));
        if (kind == PIECE_FATAL)
            return false;
    }
}

/* Each piece as its line, then ':' for a record, '!' for a broken one or '#' for the end of all,
 * then its text and '|'. With a seed, the input comes in small parts; with `resume`, each goes to a
 * new splitter that begins at the mark of the last. */
static char *split(enum format format, size_t limit, struct slice input, uint64_t seed, bool resume)
{
    struct splitter s;
    splitter_init(&s, format, limit, (struct split_mark){0});
    struct buf out = {0};
    bool going = true;
    for (size_t start = 0, end = 0; going && end < input.size; start = end) {
        size_t part = seed ? 1 + chance(&seed, 6) : input.size;
        end = MIN(start + part, input.size);
        if (resume) {
            struct splitter last = s;
            splitter_init(&s, format, limit, last.mark);
            splitter_free(&last);
            start = (size_t)s.mark.offset;
        }
        memcpy(framer_space(&s.framer, end - start), input.data + start, end - start);
        framer_filled(&s.framer, end - start);
        going = describe_pieces(&s, false, &out);
    }
    if (going)
        describe_pieces(&s, true, &out);
    splitter_free(&s);
    return buf_string(&out);
}

static const struct {
    enum format format;
    const char *input, *pieces;
} cases[] = {
    {FORMAT_LINES,
     "\xEF\xBB\xBF"
     "a\r\n\n b \nlast",
     "1:a|3: b |4:last|"},
    {FORMAT_LINES, "0123456789012345678901234\nb\n", "1:012345678901234567890...|2:b|"},
    {FORMAT_LINES,
     "\xFF\xFE"
     "\xAC\x20\x3D\xD8\x01\xDE",
     "1:€😁|"},
    {FORMAT_CSV, "PK\3\4", "1#|"},
    {FORMAT_CSV, "a;b\r\"x\ry\";\r;\r3;4\x1A",
     "2:{\"a\":\"x\\ny\",\"b\":\"\"}|5:{\"a\":\"3\",\"b\":\"4\"}|"},
    {FORMAT_CSV, "a,b\n1\n\"2,3\n4,\"5\"\n", "2!1|3!\"2,3|4:{\"a\":\"4\",\"b\":\"5\"}|"},
    {FORMAT_CSV, "Title\n\na|b\n\x80|\n", "4:{\"a\":\"€\",\"b\":\"\"}|"},
    {FORMAT_CSV, "a,b;c\n1,2;3\n", "1#|"},
    {FORMAT_JSON, "{\"a\": 1}{\n \"b\": 2\n}\n7\n\"x\"", "1:{\"a\": 1}|1:{\"b\":2}|4:7|5:\"x\"|"},
    {FORMAT_JSON, "[1, [2],\n {}]\n[]\n[null]", "1:1|1:[2]|2:{}|4:null|"},
    {FORMAT_JSON, "{\"a\":\r\n{}\r\n{}\r\n", "1!{\"a\":|2:{}|3:{}|"},
    {FORMAT_JSON, "{\n \"a\": oops\n}\n{}", "1!{\n \"a\": oops\n}|4:{}|"},
    {FORMAT_JSON, "404 gone\n[INFO] a\n[2026-01] b\n{", "1!404 gone|2![INFO] a|3![2026-01] b|4!{|"},
    {FORMAT_JSON, "[{\"a\": \"01234567890123456789\"}, 2]", "1:{\"a\": \"01234567890123...|1:2|"},
    {FORMAT_JSON, "[{},\n{} {}]", "1:{}|2:{}|2#|"},
    {FORMAT_JSON, "[{},\n", "1:{}|2#|"},
};

START_TEST(input_gives_these_pieces)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        char *pieces = split(cases[_i].format, 20, slice_of(cases[_i].input), seed, seed % 2);
        ck_assert_str_eq(pieces, cases[_i].pieces);
        free(pieces);
    }
}
END_TEST

static void check_splits(enum format format, size_t limit, struct buf *input, uint64_t seed,
                         bool resume)
{
    char *whole = split(format, limit, buf_slice(input), 0, false);
    char *parts = split(format, limit, buf_slice(input), seed | 1, resume);
    if (strcmp(whole, parts) != 0)
        ck_abort_msg("%s\ngives %s\nor %s", buf_string(input), whole, parts);
    free(whole);
    free(parts);
}

START_TEST(any_split_of_the_input_gives_the_same_pieces)
{
    uint64_t seed = 3;
    struct buf input = {0};
    for (int i = 0; i < 20000; i++) {
        input.size = 0;
        for (int values = 0; values < 4; values++) {
            random_json(&input, &seed, 3);
            buf_add_byte(&input, '\n');
        }
        for (size_t harm = chance(&seed, 3); harm > 0; harm--)
            damage(&input, &seed);
        enum format format = i % 4 ? FORMAT_JSON : FORMAT_LINES;
        size_t limit = i % 3 ? 10000 : 24;
        check_splits(format, limit, &input, seed, i % 5 == 0);
    }
    buf_free(&input);
}
END_TEST

static void random_table(struct buf *out, uint64_t *seed, bool wide)
{
    static const char *const starts[] = {"", "a,b\n", "T\n\na;b\r\n", "sep=|\na|b\r"};
    static const char *const parts[] = {"x,y\n", "1;2\r\n", "x",        ",",    ";",
                                        "|",     "\"",      "\"\"",     "\n",   "\r",
                                        " ",     "\t",      "\xC3\xA9", "\xD8", "\x1A"};
    struct buf text = {0};
    buf_add(&text, slice_of(starts[chance(seed, COUNT_OF(starts))]));
    for (size_t count = chance(seed, 60); count > 0; count--)
        buf_add(&text, slice_of(parts[chance(seed, COUNT_OF(parts))]));
    for (size_t i = 0; i < text.size; i++) {
        buf_add_byte(out, text.data[i]);
        if (wide)
            buf_add_byte(out, (char)(text.data[i] & 0x80 ? text.data[i] : 0));
    }
    buf_free(&text);
}

START_TEST(any_split_of_a_table_gives_the_same_pieces)
{
    uint64_t seed = 5;
    struct buf input = {0};
    for (int i = 0; i < 10000; i++) {
        input.size = 0;
        random_table(&input, &seed, i % 7 == 0);
        check_splits(FORMAT_CSV, i % 3 ? 10000 : 12, &input, seed, i % 2);
    }
    buf_free(&input);
}
END_TEST

START_TEST(an_endless_value_takes_bounded_memory)
{
    struct splitter s;
    splitter_init(&s, (enum format)_i, 1000, (struct split_mark){0});
    if (_i == FORMAT_CSV)
        s.mark.dialect = (struct dialect){.delimiter = ','};
    for (int i = 0; i < 1000; i++) {
        char *space = framer_space(&s.framer, 4096);
        memset(space, 'x', 4096);
        space[0] = i ? 'x' : '"';
        framer_filled(&s.framer, 4096);
        ck_assert_int_eq(splitter_next(&s, false, &(struct piece){0}), PIECE_NONE);
    }
    ck_assert_uint_lt(s.framer.data.capacity, 20000);
    splitter_free(&s);
}
END_TEST

TCase *splitter_tests(void)
{
    TCase *tests = tcase_create("splitter");
    tcase_add_loop_test(tests, input_gives_these_pieces, 0, COUNT_OF(cases));
    tcase_add_test(tests, any_split_of_the_input_gives_the_same_pieces);
    tcase_add_loop_test(tests, an_endless_value_takes_bounded_memory, FORMAT_LINES, FORMAT_CSV + 1);
    tcase_add_test(tests, any_split_of_a_table_gives_the_same_pieces);
    return tests;
}
