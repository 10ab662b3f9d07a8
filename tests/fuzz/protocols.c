/* What modules answer, and what they are sent. */
#include "base/jscan.h"
#include "fuzz.h"
#include "protocol/codec.h"

static const struct codec *const codecs[] = {
    &json_codec,      &stream_codec, &stream_sink_codec, &line_codec,
    &line_sink_codec, &pipe_codec,   &pipe_sink_codec,   &json_codec,
};

static void note(void *context, const struct reply *reply)
{
    buf_format(context, "%d %zu %lld ", reply->kind, reply->full_size, (long long)reply->after);
    const struct slice parts[] = {reply->id, reply->output, reply->key, reply->value};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        buf_add(context, parts[i]);
}

static struct buf decode(const struct codec *codec, struct slice input, size_t step)
{
    struct buf out = {0};
    struct dialog d = {SLICE_LITERAL("||"), SLICE_LITERAL("end||"), 16, note, &out, {{0}}, true};
    struct framer framer;
    codec->prepare(&d, &framer);
    while (input.size > 0) {
        pour(&framer, &input, step);
        for (struct frame frame; framer_next(&framer, false, &frame);)
            codec->decode(&d, &frame);
    }
    framer_free(&framer);
    dialog_free(&d);
    return out;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct slice input = {(const char *)data, size};
    unsigned choice = take_choice(&input);
    const struct codec *codec = codecs[choice % COUNT_OF(codecs)];
    struct buf whole = decode(codec, input, SIZE_MAX);
    struct buf parts = decode(codec, input, 1 + choice / 16);
    require(slice_equal(buf_slice(&whole), buf_slice(&parts)), "any split gives the same replies");

    struct request request = {input, input, SLICE_LITERAL("id"), .from = "stage", .attempt = 1};
    struct error err;
    whole.size = 0;
    require(json_codec.encode(&(struct dialog){0}, &request, &whole, &err) &&
                jscan_valid(buf_slice(&whole)) &&
                memchr(whole.data, '\n', whole.size) == whole.data + whole.size - 1,
            "any record makes a request of one line of JSON");
    buf_free(&whole);
    buf_free(&parts);
    return 0;
}
