/* The json protocol: one object a line, each way. */
#include "base/jscan.h"
#include "base/jwalk.h"
#include "base/text.h"
#include "base/units.h"
#include "protocol/codec.h"

enum scratch {
    ID,
    VALUE,
    KEY,
    NAME
};

static void prepare(const struct dialog *d, struct framer *framer)
{
    /* An answer has escapes, state and perhaps many outputs. */
    *framer = (struct framer){.limit = MAX(d->max_record * 4, (size_t)MIB(64)),
                              .markers = {SLICE_LITERAL("\n")}};
}

static void add_base64(struct buf *out, struct slice bytes)
{
    buf_add_byte(out, '"');
    text_base64_encode(out, bytes);
    buf_add_byte(out, '"');
}

static void add_key(struct buf *out, struct slice key)
{
    buf_add(out, SLICE_LITERAL(",\"key\":"));
    if (!key.data) {
        buf_add(out, SLICE_LITERAL("null"));
    } else if (text_is_utf8(key)) {
        jwalk_quote(out, key);
    } else {
        buf_add(out, SLICE_LITERAL("null,\"key_base64\":"));
        add_base64(out, key);
    }
}

static void add_value(struct buf *out, struct slice value)
{
    if (jscan_valid(value)) {
        buf_add(out, SLICE_LITERAL(",\"value\":"));
        if (memchr(value.data, '\n', value.size) || memchr(value.data, '\r', value.size))
            jwalk_compact(out, value);
        else
            buf_add(out, value);
    } else if (text_is_utf8(value)) {
        buf_add(out, SLICE_LITERAL(",\"text\":"));
        jwalk_quote(out, value.data ? value : SLICE_LITERAL(""));
    } else {
        buf_add(out, SLICE_LITERAL(",\"base64\":"));
        add_base64(out, value);
    }
}

static bool encode(const struct dialog *d, const struct request *request, struct buf *out,
                   struct error *err)
{
    (void)d;
    (void)err;
    buf_add(out, SLICE_LITERAL("{\"id\":"));
    jwalk_quote(out, request->id);
    buf_add(out, SLICE_LITERAL(",\"from\":"));
    jwalk_quote(out, slice_of(request->from));
    add_key(out, request->key);
    if (request->attempt == 1)
        buf_add(out, SLICE_LITERAL(",\"attempt\":1"));
    else
        buf_format(out, ",\"attempt\":%d", request->attempt);
    add_value(out, request->value);
    if (request->state.data) {
        buf_add(out, SLICE_LITERAL(",\"state\":"));
        buf_add(out, request->state);
    }
    buf_add(out, SLICE_LITERAL("}\n"));
    return true;
}

struct member {
    const char *name;
    struct slice *value;
};

/* Fills in the members that the object has. Others are ignored, so that a module may answer with
 * the object that it was given. */
static void read_members(struct dialog *d, struct slice object, const struct member *members)
{
    for (struct jwalk w = jwalk_into(object); jwalk_next(&w);) {
        struct slice name = jwalk_text(w.name, &d->scratch[NAME]);
        for (const struct member *m = members; m->name; m++)
            if (slice_equal(name, slice_of(m->name)))
                *m->value = w.value;
    }
}

static bool is_string(struct slice value)
{
    return value.data && value.data[0] == '"';
}

static struct slice text_of(struct slice value, struct buf *scratch)
{
    return is_string(value) ? jwalk_text(value, scratch) : value;
}

/* Each of these gives what is wrong with the answer, or NULL. */

static const char *read_output(struct dialog *d, struct slice object, struct reply *reply)
{
    struct slice value = SLICE_NONE, text = SLICE_NONE, base64 = SLICE_NONE;
    struct slice key = SLICE_NONE, to = SLICE_NONE;
    if (object.data[0] == '{')
        read_members(d, object,
                     (const struct member[]){{"value", &value},
                                             {"text", &text},
                                             {"base64", &base64},
                                             {"key", &key},
                                             {"to", &to},
                                             {NULL, NULL}});
    if (value.data) {
        reply->value = value;
    } else if (is_string(text)) {
        reply->value = jwalk_text(text, &d->scratch[VALUE]);
    } else if (is_string(base64)) {
        d->scratch[VALUE].size = 0;
        if (!text_base64_decode(&d->scratch[VALUE], jwalk_text(base64, &d->scratch[NAME])))
            return "answered with a \"base64\" that is not base64";
        reply->value = buf_slice(&d->scratch[VALUE]);
    } else {
        return "answered with an output that is not like {\"value\": ...} or {\"text\": \"...\"}";
    }
    reply->full_size = reply->value.size;
    reply->has_key = key.data != NULL;
    reply->key = jwalk_is_null(key) ? SLICE_NONE : text_of(key, &d->scratch[KEY]);
    reply->output = jwalk_is_null(to) ? SLICE_NONE : text_of(to, &d->scratch[NAME]);
    return NULL;
}

static const char *give_results(struct dialog *d, struct slice id, struct slice out,
                                struct slice state)
{
    if (!jwalk_is_null(out) && out.data[0] != '[')
        return "answered with an \"out\" that is not an array";
    for (struct jwalk w = jwalk_into(out); jwalk_next(&w);) {
        struct reply reply = {.kind = REPLY_OUTPUT, .id = id};
        const char *problem = read_output(d, w.value, &reply);
        if (problem)
            return problem;
        d->reply(d->context, &reply);
    }
    if (state.data)
        d->reply(d->context, &(struct reply){.kind = REPLY_STATE,
                                             .id = id,
                                             .value = jwalk_is_null(state) ? SLICE_NONE : state});
    d->reply(d->context, &(struct reply){.kind = REPLY_DONE, .id = id});
    return NULL;
}

static bool is_said(struct slice value)
{
    return !jwalk_is_null(value) && value.data[0] != 'f';
}

static const char *read_answer(struct dialog *d, struct slice object)
{
    struct slice id = SLICE_NONE, out = SLICE_NONE, state = SLICE_NONE, reject = SLICE_NONE;
    struct slice retry = SLICE_NONE, after = SLICE_NONE, alive = SLICE_NONE, bare = SLICE_NONE;
    read_members(d, object,
                 (const struct member[]){{"id", &id},
                                         {"out", &out},
                                         {"state", &state},
                                         {"reject", &reject},
                                         {"retry", &retry},
                                         {"after", &after},
                                         {"alive", &alive},
                                         {"value", &bare},
                                         {"text", &bare},
                                         {"base64", &bare},
                                         {NULL, NULL}});
    if (!is_string(id))
        return "answered without the \"id\" that it was given";
    struct reply reply = {.id = jwalk_text(id, &d->scratch[ID]), .after = -1};
    if (is_said(reject)) {
        reply.kind = REPLY_REJECT;
        reply.value = text_of(reject, &d->scratch[VALUE]);
    } else if (is_said(retry)) {
        reply.kind = REPLY_RETRY;
        reply.value = text_of(retry, &d->scratch[VALUE]);
        if (!jwalk_is_null(after)) {
            d->scratch[KEY].size = 0;
            buf_add(&d->scratch[KEY], text_of(after, &d->scratch[NAME]));
            if (!units_parse_duration(buf_string(&d->scratch[KEY]), &reply.after))
                return "answered with an \"after\" that is no duration, such as \"30s\"";
        }
    } else if (is_said(alive)) {
        reply.kind = REPLY_ALIVE;
    } else if (bare.data && !out.data && d->expects_outputs) {
        return "answered with a record outside \"out\"; write \"out\": [{\"value\": ...}]";
    } else {
        return give_results(d, reply.id, out, state);
    }
    d->reply(d->context, &reply);
    return NULL;
}

static void decode(struct dialog *d, const struct frame *frame)
{
    struct slice line = jwalk_trim(frame->text);
    const char *problem = NULL;
    if (line.size == 0)
        return;
    if (line.data[0] != '{')
        d->reply(d->context, &(struct reply){.kind = REPLY_NOISE, .value = line});
    else if (frame->full_size > frame->text.size)
        problem = "answered with a line that is too long; raise 'max_record'";
    else if (!jscan_valid(line))
        problem = "answered with a line that is not JSON; debugging output belongs on stderr";
    else
        problem = read_answer(d, line);
    if (problem)
        d->reply(d->context, &(struct reply){.kind = REPLY_FAILED, .value = slice_of(problem)});
}

const struct codec json_codec = {
    .answering = ANSWERS_BY_ID,
    .idle_advice = "it must write a line with the record's \"id\", and flush its output",
    .prepare = prepare,
    .encode = encode,
    .decode = decode,
};
