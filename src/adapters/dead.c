/* Writes dead letters, keeps track of their keys, and feeds back those that are to be tried
 * again. letter.h has the formats. */
#include "adapters/letter.h"
#include "adapters/stage.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/pack.h"
#include "base/spec.h"
#include "base/text.h"
#include "protocol/label.h"

#include <stdlib.h>
#include <xxhash.h>

enum {
    FILTER_BYTES = 1 << 17,
    /* A longer key is in the letter, but is not the key of its record in the topic. */
    LONGEST_TOPIC_KEY = 4096,
};

static bool filter_key(struct host *h, struct slice key, bool add)
{
    uint8_t **filter = &h->tenure.dead_keys;
    if (!*filter && !add)
        return false;
    if (!*filter)
        *filter = mem_zeroed(FILTER_BYTES, 1);
    uint64_t hash = XXH3_64bits(key.data, key.size);
    uint8_t *byte = &(*filter)[hash / 8 % FILTER_BYTES];
    *byte |= (uint8_t)(add << hash % 8);
    return *byte >> hash % 8 & 1;
}

static bool load_key(void *context, struct slice key, struct slice value)
{
    (void)value;
    return key.data[0] == LETTER_KEY && filter_key(context, slice_from(key, 1), true);
}

bool dead_open(struct host *h, struct error *err)
{
    for (size_t i = 0; i < h->tenure.shard_count; i++) {
        struct shard *shard = &h->tenure.shards[i];
        shard->has_queue = shard->counts.of[COUNT_LETTERS] > 0;
        if (!engine_scan(h->engine, shard->number, SPACE_DEAD,
                         letter_state_key(&h->scratch, LETTER_KEY, SLICE_NONE), load_key, h, err))
            return false;
    }
    return true;
}

/* With `failed`, begins to track the key; without, notes its success if it is tracked. */
static void track_key(struct host *h, const struct slot *s, bool failed)
{
    const struct record *r = &s->ticket.record;
    if (!r->key.data || r->key.size > LONGEST_TOPIC_KEY || !filter_key(h, r->key, failed))
        return;
    struct slice key = letter_state_key(&h->scratch, LETTER_KEY, r->key);
    struct slice known = SLICE_NONE;
    if (!host_get(h, &s->ticket, SPACE_DEAD, key, &known) || failed == (known.data != NULL))
        return;
    /* A retry that succeeds stands only above the letters that came before its own. */
    uint64_t before = unpack_u64(&(struct unpacker){.rest = known});
    int64_t rank =
        s->letter ? letter_rank(s->letter) : stage_shard(h, r->shard)->counts.of[COUNT_LETTERS];
    struct buf value = {0};
    pack_u64(&value, failed ? 0 : MAX(before, (uint64_t)rank));
    if (!slice_equal(known, buf_slice(&value)))
        engine_put(h->engine, r->shard, SPACE_DEAD, key, buf_slice(&value));
    buf_free(&value);
}

void dead_note_success(struct host *h, const struct slot *s)
{
    track_key(h, s, false);
}

static struct slice key_of(const struct slot *s, const struct casualty *c)
{
    return c->details ? c->key : s->ticket.record.key;
}

static json_t *compose(struct host *h, const struct slot *s, const struct casualty *c,
                       const char *reason, int64_t serial)
{
    const struct record *r = &s->ticket.record;
    json_t *letter =
        json_pack("{ss ss so si so}", "stage", h->name, "time", clock_format(clock_wall()).text,
                  "reason", text_json(slice_of(reason)), "attempts", MAX(s->history.attempts, 1),
                  "stderr", text_json(buf_slice(&s->history.log)));
    letter_set_bytes(letter, "key",
                     c->emitted && h->needs.whole_rounds ? SLICE_NONE : key_of(s, c));
    letter_set_bytes(letter, "record", c->value);
    letter_set_number(letter, r->shard, serial);
    if (s->letter)
        json_object_set_new(letter, "first", json_integer(letter_rank(s->letter)));
    if (s->ticket.from) {
        h->scratch.size = 0;
        host_identify(h, &s->ticket, &h->scratch);
        json_object_set_new(letter, "from", json_string(s->ticket.from));
        json_object_set_new(letter, "id", text_json(buf_slice(&h->scratch)));
    }
    if (c->details)
        json_object_update_missing(letter, (json_t *)c->details);
    if (c->emitted)
        json_object_set_new(letter, "emitted", json_true());
    if (c->emitted && !c->output)
        json_object_set_new(letter, "broken", json_true());
    else if (c->emitted && strcmp(c->output, TOPIC_MAIN) != 0)
        json_object_set_new(letter, "to", json_string(c->output));
    if (c->with_input)
        letter_set_bytes(letter, "input", r->value);
    if (c->label.data) {
        h->scratch.size = 0;
        text_base64_encode(&h->scratch, c->label);
        json_object_set_new(letter, "stream", text_json(label_stream(c->label)));
        json_object_set_new(letter, "label", text_json(buf_slice(&h->scratch)));
    }
    if (c->full_size > c->value.size) {
        json_object_set_new(letter, "cut", json_true());
        json_object_set_new(letter, "size", json_integer((json_int_t)c->full_size));
    }
    return letter;
}

void dead_write(struct host *h, const struct slot *s, const struct casualty *c)
{
    const struct record *r = &s->ticket.record;
    struct shard *shard = stage_shard(h, r->shard);
    char *reason = log_mask(c->reason);
    json_t *letter = compose(h, s, c, reason, shard->counts.of[COUNT_LETTERS]++);
    shard->counts.of[COUNT_DEAD]++;
    shard->counts_changed = true;

    int output = (int)h->plan.output_count - 1;
    struct slice key = key_of(s, c).size > LONGEST_TOPIC_KEY ? SLICE_NONE : key_of(s, c);
    size_t limit = engine_record_limit(h->engine, output);
    struct buf text = {0};
    letter_write(letter, limit - MIN(key.size, limit), &text);
    engine_emit(h->engine, output, key, buf_slice(&text));
    track_key(h, s, true);
    stage_note_error(h, reason);
    meter_letter(h->meter, h->tenure.shards->counts.last_error);
    if (stage_may_complain(h))
        log_say(LOG_WARN, h->name, "dead letter%s%.*s: %s", key.data ? " with key " : "",
                (int)MIN(key.size, 100), key.data ? key.data : "", reason);
    buf_free(&text);
    json_decref(letter);
    free(reason);
}

static bool first_queued(void *context, struct slice key, struct slice value)
{
    if (key.data[0] == LETTER_QUEUED)
        *(json_t **)context = letter_read(value);
    return false;
}

/* A letter that holds an input goes to the operator again. One that holds only an output is
 * emitted again, which helps once `key` has been put right. */
static struct slot *revive(struct host *h, json_t *letter, int shard)
{
    struct buf key = {0};
    struct buf value = {0};
    struct buf label = {0};
    bool has_label =
        spec_string(letter, "label") && text_base64_decode(&label, spec_slice(letter, "label"));
    bool has_input = json_object_get(letter, "input") != NULL;
    struct record record = {
        .key = letter_bytes(letter, "key", &key),
        .value = letter_bytes(letter, has_input ? "input" : "record", &value),
        .label = has_label ? buf_slice(&label) : SLICE_NONE,
        .input = -1,
        .shard = shard,
    };
    struct slot *s = window_add(&h->tenure.window, &record);
    buf_free(&key);
    buf_free(&value);
    buf_free(&label);
    s->letter = letter;
    s->ticket.from = spec_string(letter, "from");
    s->ticket.queries = json_object_get(letter, "queries");
    if (spec_bool(letter, "emitted") && !has_input) {
        struct slice to = spec_slice(letter, "to");
        int index = to.data ? host_output(h, to) : 0;
        bool is_gone = index < 0 || stage_is(h, ROLE_SINK);
        host_emit(
            h, &s->ticket,
            &(struct output){.index = MAX(index, 0),
                             .value = s->ticket.record.value,
                             .problem = is_gone ? "the stage no longer has its output" : NULL});
        window_move(&h->tenure.window, s, SLOT_DONE);
    }
    return s;
}

static bool is_in_window(const struct host *h, const json_t *letter)
{
    const struct slot *s = h->tenure.window.head;
    while (s &&
           !json_equal(json_object_get(s->letter, "number"), json_object_get(letter, "number")))
        s = s->next;
    return s != NULL;
}

struct slot *dead_next(struct host *h)
{
    for (size_t i = 0; i < h->tenure.shard_count; i++) {
        struct shard *shard = &h->tenure.shards[i];
        while (shard->has_queue) {
            json_t *letter = NULL;
            struct error err;
            if (!engine_scan(h->engine, shard->number, SPACE_DEAD,
                             letter_queue_key(&h->scratch, shard->queue_reached), first_queued,
                             &letter, &err))
                host_abort(h, &err);
            int number = 0;
            int64_t serial = 0;
            shard->has_queue = letter && letter_number(letter, &number, &serial);
            shard->queue_reached = serial + 1;
            /* Each request sends the search back to the start. */
            if (shard->has_queue && (serial > shard->queue_highest || !is_in_window(h, letter))) {
                shard->queue_highest = MAX(shard->queue_highest, serial);
                return revive(h, letter, shard->number);
            }
            json_decref(letter);
        }
    }
    return NULL;
}

void dead_dequeue(struct host *h, const struct slot *s)
{
    int shard = 0;
    int64_t serial = 0;
    letter_number(s->letter, &shard, &serial);
    engine_put(h->engine, shard, SPACE_DEAD, letter_queue_key(&h->scratch, serial), SLICE_NONE);
}
