/* `consume`: a source in the file, and in the loop an ordinary reader, whose input is a topic that
 * others write. It copies that to its own output, so that later stages meet no tombstone, and no
 * record over `max_record`. */
#include "base/field.h"
#include "base/jscan.h"
#include "base/jwalk.h"
#include "base/pack.h"
#include "base/spec.h"
#include "base/text.h"
#include "operators/operator.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    ROUND_SIZE = 256,
    LONGEST_TOPIC_NAME = 249,
};

struct consumer {
    struct host *host;
    bool envelope, drop_tombstones;
    const json_t *key_paths;
    struct round round;
    struct buf record, key;
};

static const struct option options[] = {
    {"consume", option_topic, .max = LONGEST_TOPIC_NAME, .essential = true,
     .help = "Reads a Kafka topic that others write"},
    {"start_at", option_word, "earliest", .words = "earliest|latest",
     .help = "Where to begin in a topic that it has never read"},
    {"envelope", option_bool, .fallback = "false",
     .help = "Put each record in an object with its key, offset and headers"},
    {"tombstones", option_word, "mark", .words = "mark|drop",
     .help = "Mark a record with a null value as deleted, or drop it"},
    {0},
};

static void consume_check(struct draft *d)
{
    d->keys = KEYS_SOME;
    d->foreign_topic = "consume";
}

static struct needs consume_needs(const json_t *spec)
{
    return (struct needs){.scope = SCOPE_ANY,
                          .headers = spec_bool(json_object_get(spec, "options"), "envelope")};
}

static void *consume_open(struct host *host, const json_t *all, struct error *err)
{
    (void)err;
    struct consumer *c = mem_zeroed(1, sizeof *c);
    *c = (struct consumer){
        .host = host,
        .envelope = spec_bool(all, "envelope"),
        .drop_tombstones = spec_is(all, "tombstones", "drop"),
        .key_paths = json_object_get(all, "key"),
    };
    return c;
}

static void consume_close(void *self)
{
    struct consumer *c = self;
    round_free(&c->round);
    buf_free(&c->record);
    buf_free(&c->key);
    free(c);
}

static void add_base64(struct buf *out, const char *name, struct slice bytes)
{
    buf_format(out, ",\"%s\":\"", name);
    text_base64_encode(out, bytes);
    buf_add_byte(out, '"');
}

/* Keys and values are spelled as in the json protocol. */
static void add_key(struct buf *out, struct slice key, const char *name, const char *binary_name)
{
    buf_format(out, "\"%s\":", name);
    bool is_text = key.data && text_is_utf8(key);
    if (is_text)
        jwalk_quote(out, key);
    else
        buf_add(out, SLICE_LITERAL("null"));
    if (key.data && !is_text)
        add_base64(out, binary_name, key);
}

static void add_value(struct buf *out, struct slice value)
{
    if (!value.data) {
        buf_add(out, SLICE_LITERAL(",\"value\":null,\"_deleted\":true"));
    } else if (jscan_valid(value)) {
        buf_add(out, SLICE_LITERAL(",\"value\":"));
        jwalk_compact(out, value);
    } else if (text_is_utf8(value)) {
        buf_add(out, SLICE_LITERAL(",\"text\":"));
        jwalk_quote(out, value);
    } else {
        add_base64(out, "base64", value);
    }
}

static json_t *header_value(struct slice bytes)
{
    if (text_is_utf8(bytes))
        return text_json(bytes);
    struct buf encoded = {0};
    text_base64_encode(&encoded, bytes);
    json_t *value = json_pack("{ss}", "base64", buf_string(&encoded));
    buf_free(&encoded);
    return value;
}

/* An object, so that a field path reaches a header. A name that is repeated has an array. */
static void add_headers(struct buf *out, struct slice packed)
{
    json_t *headers = json_object();
    for (struct unpacker u = {.rest = packed}; u.rest.size > 0;) {
        json_t *text = text_json(unpack_slice(&u));
        const char *name = json_string_value(text);
        json_t *value = header_value(unpack_slice(&u));
        json_t *earlier = json_object_get(headers, name);
        if (json_is_array(earlier))
            json_array_append_new(earlier, value);
        else
            json_object_set_new(headers, name, earlier ? json_pack("[Oo]", earlier, value) : value);
        json_decref(text);
    }
    buf_add(out, SLICE_LITERAL(",\"headers\":"));
    size_t size = json_dumpb(headers, NULL, 0, JSON_COMPACT);
    out->size += json_dumpb(headers, buf_reserve(out, size), size, JSON_COMPACT);
    json_decref(headers);
}

static struct slice shape(struct consumer *c, const struct ticket *t)
{
    const struct record *r = &t->record;
    struct buf *out = &c->record;
    out->size = 0;
    if (c->envelope) {
        buf_format(out,
                   "{\"topic\":\"%s\",\"partition\":%d,\"offset\":%" PRId64
                   ",\"timestamp\":%" PRId64 ",",
                   t->from, r->partition, r->offset, r->time);
        add_key(out, r->key, "key", "key_base64");
        add_headers(out, r->headers);
        add_value(out, r->value);
        buf_add_byte(out, '}');
    } else if (!r->value.data) {
        buf_add_byte(out, '{');
        add_key(out, r->key, "_key", "_key_base64");
        buf_add(out, SLICE_LITERAL(",\"_deleted\":true}"));
    }
    return out->size > 0 ? buf_slice(out) : r->value;
}

static void pass(struct consumer *c, struct ticket *t)
{
    const struct record *r = &t->record;
    if (r->value.data || !c->drop_tombstones) {
        struct output output = {.value = shape(c, t), .key = r->key};
        /* A tombstone has no value for `key` to look into, so its own key has to do. */
        struct error no_field;
        output.has_key = !r->value.data && r->key.data && c->key_paths &&
                         !field_key(&c->key, output.value, c->key_paths, &no_field);
        host_emit(c->host, t, &output);
    }
    host_finish(c->host, t);
}

static void consume_work(void *self)
{
    struct consumer *c = self;
    do {
        round_clear(&c->round);
        host_fill(c->host, &c->round, ROUND_SIZE);
        for (size_t i = 0; i < c->round.count; i++)
            pass(c, c->round.tickets[i]);
    } while (c->round.count > 0);
}

const struct operator_kind consume_kind = {
    .kind = {"consume", ROLE_SOURCE, {options}, consume_check},
    .needs = consume_needs,
    .open = consume_open,
    .close = consume_close,
    .work = consume_work,
};
