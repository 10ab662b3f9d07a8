/* The protocols that carry bare records between markers: stream, line and pipe. */
#include "protocol/codec.h"

#include "base/jscan.h"
#include "base/jwalk.h"

#define NEWLINE SLICE_LITERAL("\n")

/* The order of the markers. */
enum {
    EOM,
    EOP
};
enum {
    ACK = 1,
    NAK
};

void dialog_free(struct dialog *d)
{
    for (size_t i = 0; i < COUNT_OF(d->scratch); i++)
        buf_free(&d->scratch[i]);
}

static void say(struct dialog *d, enum reply_kind kind)
{
    d->reply(d->context, &(struct reply){.kind = kind});
}

static void pass_on(struct dialog *d, enum reply_kind kind, const struct frame *frame)
{
    if (frame->full_size > 0)
        d->reply(
            d->context,
            &(struct reply){.kind = kind, .value = frame->text, .full_size = frame->full_size});
}

/* Appends the record and its marker, unless a reader would find the marker too soon. */
static bool add_ended(struct buf *out, struct slice record, struct slice marker)
{
    size_t start = out->size;
    for (int compacted = 0; compacted < 2; compacted++) {
        if (!compacted)
            buf_add(out, record);
        else if (jscan_valid(record))
            jwalk_compact(out, record);
        else
            break;
        size_t size = out->size - start;
        buf_add(out, marker);
        struct slice added = slice_from(buf_slice(out), start);
        if (slice_find(added, marker) == added.data + size)
            return true;
        out->size = start;
    }
    return false;
}

static void prepare_stream(const struct dialog *d, struct framer *framer)
{
    *framer = (struct framer){.limit = d->max_record, .markers = {[EOM] = d->eom, [EOP] = d->eop}};
}

static bool encode_stream(const struct dialog *d, const struct request *request, struct buf *out,
                          struct error *err)
{
    return add_ended(out, request->value, d->eom) ||
           error_set(err, "the record holds the marker that ends a message; set 'eom' to "
                          "something that records never hold");
}

static void decode_stream(struct dialog *d, const struct frame *frame)
{
    pass_on(d, REPLY_OUTPUT, frame);
    if (frame->marker == EOP)
        say(d, REPLY_DONE);
}

const struct codec stream_codec = {
    .answering = ANSWERS_IN_ORDER,
    .idle_advice = "it must flush its output, and write eop (a NUL byte unless set) after each "
                   "answer; for an ordinary filter, use 'pipe' in place of 'run'",
    .prepare = prepare_stream,
    .encode = encode_stream,
    .decode = decode_stream,
};

static void prepare_sink(const struct dialog *d, struct framer *framer)
{
    (void)d;
    *framer = (struct framer){
        .limit = FRAMER_HEAD,
        .markers = {NEWLINE, [ACK] = SLICE_LITERAL("\x06"), [NAK] = SLICE_LITERAL("\x15")}};
}

static bool encode_sink(const struct dialog *d, const struct request *request, struct buf *out,
                        struct error *err)
{
    if (slice_find(request->value, SLICE_LITERAL("\0\n")) ||
        (request->value.size > 0 && request->value.data[request->value.size - 1] == '\0' &&
         slice_starts_with(d->eom, NEWLINE)))
        return error_set(err, "the record holds the NUL and newline that end a batch; use "
                              "'protocol: json' for binary records");
    buf_add(out, request->value);
    buf_add(out, d->eom);
    return true;
}

static void decode_sink(struct dialog *d, const struct frame *frame)
{
    pass_on(d, REPLY_NOISE, frame);
    if (frame->marker == ACK)
        say(d, REPLY_STORED);
    if (frame->marker == NAK)
        d->reply(d->context,
                 &(struct reply){.kind = REPLY_FAILED,
                                 .value = SLICE_LITERAL("answered 0x15: the batch is not stored")});
}

const struct codec stream_sink_codec = {
    .answering = ANSWERS_FOR_ROUND,
    .idle_advice = "it must write the byte 0x06 and flush when it has stored a batch, which ends "
                   "with NUL and a newline; for an ordinary program, use 'pipe' in place of 'run'",
    .prepare = prepare_sink,
    .encode = encode_sink,
    .round_end = {"\0\n", 2},
    .decode = decode_sink,
};

static void prepare_lines(const struct dialog *d, struct framer *framer)
{
    *framer = (struct framer){.limit = d->max_record, .markers = {NEWLINE}};
}

static bool encode_line(const struct dialog *d, const struct request *request, struct buf *out,
                        struct error *err)
{
    (void)d;
    return add_ended(out, request->value, NEWLINE) ||
           error_set(err, "the record has several lines; use 'run' with 'protocol: json', or "
                          "with an 'eom' that records never hold");
}

static void decode_line(struct dialog *d, const struct frame *frame)
{
    pass_on(d, REPLY_OUTPUT, frame);
    say(d, REPLY_DONE);
}

static void decode_line_sink(struct dialog *d, const struct frame *frame)
{
    (void)frame;
    say(d, REPLY_DONE);
}

static const char line_advice[] =
    "it must write one line for each line that it reads, and flush "
    "its output; for an ordinary filter, use 'pipe' in place of 'run'";

const struct codec line_codec = {
    .answering = ANSWERS_IN_ORDER,
    .idle_advice = line_advice,
    .prepare = prepare_lines,
    .encode = encode_line,
    .decode = decode_line,
};

const struct codec line_sink_codec = {
    .answering = ANSWERS_IN_ORDER,
    .idle_advice = line_advice,
    .prepare = prepare_lines,
    .encode = encode_line,
    .decode = decode_line_sink,
};

static void decode_pipe(struct dialog *d, const struct frame *frame)
{
    pass_on(d, REPLY_OUTPUT, frame);
}

static void decode_pipe_sink(struct dialog *d, const struct frame *frame)
{
    pass_on(d, REPLY_NOISE, frame);
}

const struct codec pipe_codec = {
    .answering = ANSWERS_BY_EXIT,
    .prepare = prepare_lines,
    .encode = encode_line,
    .decode = decode_pipe,
};

const struct codec pipe_sink_codec = {
    .answering = ANSWERS_BY_EXIT,
    .prepare = prepare_lines,
    .encode = encode_line,
    .decode = decode_pipe_sink,
};

static bool check_for_target(const struct dialog *d, const struct request *request, struct buf *out,
                             struct error *err)
{
    (void)d;
    (void)out;
    return (jscan_valid(request->value) && jwalk_trim(request->value).data[0] == '{') ||
           error_set(err, "the record is not a JSON object, and a Singer target takes no other; "
                          "make it one in a stage before");
}

const struct codec target_codec = {
    .answering = ANSWERS_BY_EXIT,
    .prepare = prepare_lines,
    .encode = check_for_target,
    .decode = decode_pipe_sink,
};
