#include "protocol/codec.h"
#include "protocol/logline.h"
#include "unit.h"

#include <stdlib.h>

static void describe(void *context, const struct reply *reply)
{
    static const char *const names[] = {"out",   "state",  "done",   "reject", "retry",
                                        "alive", "stored", "failed", "noise"};
    struct buf *out = context;
    buf_add(out, slice_of(names[reply->kind]));
    const struct slice parts[] = {reply->id, reply->output, reply->key,
                                  reply->kind == REPLY_FAILED ? SLICE_NONE : reply->value};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        buf_add(out, slice_of(parts[i].data ? " " : ""));
        buf_add(out, parts[i]);
    }
    buf_add(out, slice_of(reply->full_size > reply->value.size ? "...|" : "|"));
}

static char *decode(const struct codec *codec, struct slice input, uint64_t seed)
{
    struct buf out = {0};
    struct dialog d = {
        SLICE_LITERAL("<m>"), SLICE_LITERAL("<end>"), 8, describe, &out, {{0}}, true};
    struct framer framer;
    codec->prepare(&d, &framer);
    while (input.size > 0) {
        size_t part = seed ? 1 + chance(&seed, 4) : input.size;
        part = MIN(part, input.size);
        memcpy(framer_space(&framer, part), input.data, part);
        framer_filled(&framer, part);
        input = slice_from(input, part);
        for (struct frame frame; framer_next(&framer, false, &frame);)
            codec->decode(&d, &frame);
    }
    framer_free(&framer);
    dialog_free(&d);
    return buf_string(&out);
}

static const struct {
    const struct codec *codec;
    const char *input, *replies;
} cases[] = {
    {&stream_codec, "a<m>b<m><end><end><m><<e<end>open", "out a|out b|done|done|out <<e|done|"},
    {&stream_codec, "12345678<m>1234567890123456<en<end>", "out 12345678|out 12345678...|done|"},
    {&stream_sink_codec, "\x06hello\n\n\x15", "stored|noise hello|failed|"},
    {&line_codec, "a\n\nb", "out a|done|done|"},
    {&pipe_codec, "a\n\nb\n", "out a|out b|"},
    {&json_codec,
     "{\"out\":[{\"value\":[1, "
     "2],\"key\":7,\"to\":\"x\"},{\"text\":\"a\\tb\"},{\"base64\":\"aGk=\"}],"
     "\"state\":{},\"id\":\"i\"}\r\n",
     "out i x 7 [1, 2]|out i a\tb|out i hi|state i {}|done i|"},
    {&json_codec, "{\"id\":\"i\",\"reject\":null,\"state\":null,\"extra\":1}\n", "state i|done i|"},
    {&json_codec,
     "{\"id\":\"a\",\"reject\":\"no\"}\n{\"id\":\"b\",\"retry\":\"x\"}\n{\"id\":\"c\",\"alive\":"
     "true}\n",
     "reject a no|retry b x|alive c|"},
    {&json_codec, "\nhello\n{\"id\":1}\n{broken\n", "noise hello|failed|failed|"},
};

START_TEST(output_in_any_parts_gives_these_replies)
{
    for (uint64_t seed = 0; seed < 50; seed++) {
        char *replies = decode(cases[_i].codec, slice_of(cases[_i].input), seed);
        ck_assert_str_eq(replies, cases[_i].replies);
        free(replies);
    }
}
END_TEST

START_TEST(a_record_whose_end_would_begin_the_marker_is_refused)
{
    struct dialog d = {.eom = SLICE_LITERAL("||")};
    struct buf out = {0};
    struct error err;
    ck_assert(stream_codec.encode(&d, &(struct request){.value = slice_of("|a")}, &out, &err));
    ck_assert(!stream_codec.encode(&d, &(struct request){.value = slice_of("a|")}, &out, &err));
    assert_slice(buf_slice(&out), "|a||");
    buf_free(&out);
}
END_TEST

static const struct {
    const char *line;
    enum log_level level;
} lines[] = {
    {"2020-01-31 12:00:00 (WARN) a", LOG_WARN},
    {"2020-01-31T12:00:00.5Z [error] a", LOG_ERROR},
    {"WARNING:root:a", LOG_WARN},
    {"TRACE a", LOG_DEBUG},
    {"(==) a", LOG_ERROR},
    {"Traceback (most recent call last):", LOG_INFO},
    {"warning signs", LOG_INFO},
    {"", LOG_INFO},
};

START_TEST(log_lines_have_levels)
{
    ck_assert_int_eq(logline_level(slice_of(lines[_i].line), LOG_ERROR), lines[_i].level);
}
END_TEST

TCase *codec_tests(void)
{
    TCase *tests = tcase_create("codec");
    tcase_add_loop_test(tests, output_in_any_parts_gives_these_replies, 0, COUNT_OF(cases));
    tcase_add_test(tests, a_record_whose_end_would_begin_the_marker_is_refused);
    tcase_add_loop_test(tests, log_lines_have_levels, 0, COUNT_OF(lines));
    return tests;
}
