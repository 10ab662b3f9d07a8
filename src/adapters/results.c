/* What an operator gives back. A ticket's effects wait in its slot, packed, until it settles. */
#include "adapters/stage.h"
#include "base/clock.h"
#include "base/field.h"
#include "base/log.h"
#include "base/pack.h"
#include "base/spec.h"
#include "base/text.h"
#include "base/units.h"
#include "protocol/framer.h"
#include "protocol/label.h"

#include <stdlib.h>

/* Each effect is its kind, a number, and two slices. */
enum effect {
    EFFECT_OUTPUT,  /* output, key, value */
    EFFECT_PUT,     /* space, key, value */
    EFFECT_LETTER,  /* full size, reason with its NUL, value; then the output, or NO_OUTPUT */
    EFFECT_LABEL,   /* nothing, the label of the output or letter that follows, nothing */
    EFFECT_CONDEMN, /* whether it may be retried, key, value; then JSON of the letter's details */
};

#define NO_OUTPUT UINT32_MAX

static void add_effect(struct ticket *t, enum effect kind, uint64_t number, struct slice first,
                       struct slice second)
{
    struct buf *effects = &slot_of(t)->effects;
    pack_u64(effects, number << 8 | kind);
    pack_slice(effects, first);
    pack_slice(effects, second);
}

void host_identify(const struct host *h, const struct ticket *t, struct buf *id)
{
    const json_t *letter = ((const struct slot *)t)->letter;
    const struct record *r = &t->record;
    if (letter) {
        buf_add(id, spec_slice(letter, json_object_get(letter, "id") ? "id" : "number"));
        return;
    }
    /* The time keeps ids apart when offsets begin again, as after a reset. A record that was
     * migrated keeps the id that it had. */
    const struct topic *input = &h->plan.inputs[r->input];
    bool is_main = strcmp(input->output, TOPIC_MAIN) == 0;
    buf_format(id, "%s%s%s-%d-%lld-%llx", input->stage, is_main ? "" : ".",
               is_main ? "" : input->output, r->moved ? 0 : r->partition,
               (long long)(r->moved ? r->origin : r->offset), (unsigned long long)r->time);
}

int host_output(const struct host *h, struct slice name)
{
    for (size_t i = 1; i + 1 < h->plan.output_count; i++)
        if (slice_equal(name, slice_of(h->plan.outputs[i].output)))
            return (int)i;
    return -1;
}

static bool check_size(struct host *h, int output, size_t size, size_t beside, struct error *err)
{
    const struct topic *topic = &h->plan.outputs[output];
    if (size > h->max_record)
        return error_set(err,
                         "the record is %zu bytes long, and 'max_record' is %s; raise that, or "
                         "check 'format' if it should be several records",
                         size, units_size((int64_t)h->max_record).text);
    size_t limit = engine_record_limit(h->engine, output);
    return size + beside <= limit ||
           error_set(
               err,
               "with its key and any schema, the record is %zu bytes long, and topic %s takes %zu",
               size + beside, topic->name, limit);
}

/* Which of a round's records an output comes from may be a mere guess. */
static struct slice label_of(const struct host *h, const struct ticket *t, const struct output *o)
{
    const struct record *r = &t->record;
    if (o->label.data || !r->label.data || h->needs.whole_rounds)
        return o->label;
    bool unchanged = o->value.data == r->value.data && o->value.size == r->value.size;
    return unchanged ? r->label : label_without_schema(r->label);
}

void host_emit(struct host *h, struct ticket *t, const struct output *o)
{
    struct error err;
    size_t size = MAX(o->full_size, o->value.size);
    struct slice key = o->has_key ? o->key : t->record.key;
    bool ok = !o->problem && check_size(h, o->index, size, 0, &err);
    if (ok && h->key_paths && !o->has_key) {
        ok = field_key(&h->key, o->value, h->key_paths, &err);
        key = buf_slice(&h->key);
    }
    struct slice label = label_of(h, t, o);
    if (label.data)
        add_effect(t, EFFECT_LABEL, 0, label, SLICE_NONE);
    if (ok && check_size(h, o->index, size, key.size + label.size, &err)) {
        add_effect(t, EFFECT_OUTPUT, (uint64_t)o->index, key, o->value);
        return;
    }
    const char *reason = o->problem ? o->problem : err.text;
    struct slice value = o->value;
    if (size > h->max_record)
        value.size = MIN(value.size, MIN(h->max_record, FRAMER_HEAD));
    add_effect(t, EFFECT_LETTER, size, (struct slice){reason, strlen(reason) + 1}, value);
    pack_u32(&slot_of(t)->effects, o->problem ? NO_OUTPUT : (uint32_t)o->index);
}

static void write_condemned(struct host *h, const struct slot *s, struct casualty c,
                            struct slice details)
{
    json_t *parsed = json_loadb(details.data, details.size, 0, NULL);
    c.details = parsed;
    c.reason = spec_string(parsed, "reason");
    c.label = s->ticket.record.label;
    dead_write(h, s, &c);
    json_decref(parsed);
}

void host_condemn(struct host *h, struct ticket *t, const struct condemned *c)
{
    if (h->tenure.blame.policy.on_error == ON_ERROR_DROP) {
        if (stage_may_complain(h))
            log_say(LOG_WARN, h->name, "dropped a record: %s", c->reason);
        return;
    }
    json_t *details = json_pack("{so ss* sO*}", "reason", text_json(slice_of(c->reason)), "from",
                                c->from, "queries", c->queries);
    char *text = json_dumps(details, JSON_COMPACT);
    if (t) {
        add_effect(t, EFFECT_CONDEMN, c->may_retry, c->key, c->value);
        pack_slice(&slot_of(t)->effects, slice_of(text));
    } else {
        write_condemned(
            h, &(struct slot){.ticket.record.shard = h->tenure.shards->number},
            (struct casualty){.key = c->key, .value = c->value, .emitted = !c->may_retry},
            slice_of(text));
    }
    free(text);
    json_decref(details);
}

void host_keep(struct ticket *t)
{
    slot_of(t)->kept = true;
}

void results_put(struct ticket *t, enum space space, struct slice key, struct slice value)
{
    add_effect(t, EFFECT_PUT, space, key, value);
}

struct tally {
    int64_t outputs, letters;
};

static struct tally apply_effects(struct host *h, const struct slot *s)
{
    struct tally made = {0};
    for (struct unpacker u = {.rest = buf_slice(&s->effects)}; u.rest.size > 0;) {
        bool is_first = u.rest.size == s->effects.size;
        uint64_t head = unpack_u64(&u);
        struct slice first = unpack_slice(&u);
        struct slice second = unpack_slice(&u);
        struct slice label = SLICE_NONE;
        if (head == EFFECT_LABEL) {
            label = first;
            head = unpack_u64(&u);
            first = unpack_slice(&u);
            second = unpack_slice(&u);
        }
        uint64_t number = head >> 8;
        if ((head & 0xFF) == EFFECT_OUTPUT) {
            if (label.data)
                engine_label(h->engine, (int)number, label);
            engine_emit(h->engine, (int)number, first, second);
            made.outputs++;
        } else if ((head & 0xFF) == EFFECT_PUT) {
            engine_put(h->engine, s->ticket.record.shard, (enum space)number, first, second);
        } else if ((head & 0xFF) == EFFECT_CONDEMN) {
            write_condemned(h, s,
                            (struct casualty){.key = first, .value = second, .emitted = !number},
                            unpack_slice(&u));
            made.letters++;
        } else {
            uint32_t output = unpack_u32(&u);
            bool is_sole_result = is_first && u.rest.size == 0 && !h->needs.whole_rounds;
            /* A letter cannot hold all that a source read, such as headers and offset. */
            bool with_input = is_sole_result && s->ticket.from && !stage_is(h, ROLE_SOURCE);
            dead_write(
                h, s,
                &(struct casualty){first.data, second, number, true, with_input,
                                   output == NO_OUTPUT ? NULL : h->plan.outputs[output].output,
                                   .label = with_input ? s->ticket.record.label : label});
            made.letters++;
        }
    }
    return made;
}

static void settle(struct host *h, struct slot *s)
{
    struct shard *shard = stage_shard(h, s->ticket.record.shard);
    int64_t *count = shard->counts.of;
    bool is_input = s->lane || s->letter;
    if (s->verdict == VERDICT_OK) {
        struct tally made = apply_effects(h, s);
        made.outputs += stage_is(h, ROLE_SINK);
        count[COUNT_OUT] += made.outputs;
        count[COUNT_DROPPED] += is_input && !s->kept && made.outputs + made.letters == 0;
        if (!is_input && stage_is(h, ROLE_SOURCE))
            count[COUNT_IN] += made.outputs + made.letters;
        if (made.letters == 0 && is_input)
            dead_note_success(h, s);
        shard->succeeded |= is_input || made.outputs > 0;
    } else if (s->verdict == VERDICT_DEAD) {
        dead_write(h, s,
                   &(struct casualty){s->history.reason, s->ticket.record.value,
                                      .label = s->ticket.record.label});
    } else {
        count[COUNT_DROPPED]++;
        if (stage_may_complain(h))
            log_say(LOG_WARN, h->name, "dropped a record: %s", s->history.reason);
    }
    count[COUNT_IN] += s->lane != NULL;
    shard->counts_changed |= is_input || s->effects.size > 0;
    if (s->letter)
        dead_dequeue(h, s);
    h->tenure.unsaved += s->bytes.size + 1;
    lanes_settle(&h->tenure.lanes, s);
    window_remove(&h->tenure.window, s);
}

FLATTEN void results_settle(struct host *h)
{
    struct window *w = &h->tenure.window;
    bool in_order = h->ordered && !stage_is_polled(h);
    struct slot *next = NULL;
    if (h->tenure.settles_later)
        return;
    for (struct slot *s = w->head; s && w->counts[SLOT_DONE] > 0; s = next) {
        next = s->next;
        if (s->state == SLOT_DONE && !s->key_before)
            settle(h, s);
        else if (in_order)
            break;
    }
}

void host_finish(struct host *h, struct ticket *t)
{
    struct blame *b = &h->tenure.blame;
    bool was_failing = blame_is_failing(b);
    if (t->attempt > 0)
        meter_record(h->meter, slot_of(t));
    blame_success(b, slot_of(t));
    if (was_failing && !blame_is_failing(b))
        log_say(LOG_INFO, h->name, "working again");
    results_settle(h);
}

/* Where keys are chained, a record may have to settle before the next of its key can go. */
void host_finish_round(struct host *h, struct round *round)
{
    h->tenure.settles_later = !h->tenure.window.chain_keys;
    for (size_t i = 0; i < round->count; i++)
        if (round->tickets[i])
            host_finish(h, round->tickets[i]);
    round_clear(round);
}

void results_catch_up(struct host *h)
{
    if (!h->tenure.settles_later)
        return;
    if (window_is_full(&h->tenure.window))
        host_wake(h, h->now);
    h->tenure.settles_later = false;
    results_settle(h);
}

void host_reject(struct host *h, struct ticket *t, const struct failure *why)
{
    blame_reject(&h->tenure.blame, slot_of(t), why);
    results_settle(h);
    host_wake(h, h->now);
}

void host_give_up(struct host *h, struct ticket *t, const struct failure *why)
{
    struct blame *b = &h->tenure.blame;
    if (b->policy.on_error == ON_ERROR_RETRY || b->policy.on_error == ON_ERROR_STOP) {
        host_fail(h, &(struct round){.tickets = &t, .count = 1}, why);
        return;
    }
    blame_convict(b, slot_of(t), why);
    results_settle(h);
    host_wake(h, h->now);
}

void host_defer(struct host *h, struct ticket *t, int64_t after, const char *reason)
{
    if (stage_may_complain(h))
        log_say(LOG_WARN, h->name, "the module asks to try a record again later: %s", reason);
    stage_note_error(h, reason);
    blame_defer(&h->tenure.blame, slot_of(t), after, stage_moment());
    host_wake(h, h->now);
}

void host_release(struct host *h, struct round *round)
{
    for (size_t i = 0; i < round->count; i++)
        if (round->tickets[i])
            blame_release(&h->tenure.blame, slot_of(round->tickets[i]));
    round_clear(round);
}

void host_isolate(struct host *h, struct ticket *t)
{
    slot_of(t)->history.limit = 1;
    host_wake(h, h->now);
}

void host_fail(struct host *h, struct round *round, const struct failure *why)
{
    if (h->phase != PHASE_WORKING) {
        host_release(h, round);
        return;
    }
    struct blame *b = &h->tenure.blame;
    bool was_failing = blame_is_failing(b);
    if (stage_may_complain(h))
        log_say(LOG_WARN, h->name, "%s", why->reason);
    stage_note_error(h, why->reason);
    blame_failure(b, round, why, stage_moment());
    round_clear(round);
    if (!was_failing && blame_is_failing(b))
        log_say(LOG_ERROR, h->name, "failing: %s, so records are held back and it keeps trying",
                b->outage        ? "too many records in a row fail"
                : b->stuck       ? "a record is past its retries"
                : h->workers > 0 ? "the module does not stay up"
                                 : "it cannot do its work");
    results_settle(h);
    host_wake(h, h->now);
}

void host_recovered(struct host *h)
{
    h->tenure.blame.stalls = 0;
    h->tenure.blame.hopeless &= blame_is_failing(&h->tenure.blame);
}

struct ticket *host_begin_in(struct host *h, size_t shard)
{
    struct record none = {.shard = h->tenure.shards[shard].number};
    struct slot *s = window_add(&h->tenure.window, &none);
    window_move(&h->tenure.window, s, SLOT_TAKEN);
    return &s->ticket;
}

struct ticket *host_begin(struct host *h)
{
    return host_begin_in(h, 0);
}

void host_discard(struct host *h, struct ticket *t)
{
    window_remove(&h->tenure.window, slot_of(t));
}
