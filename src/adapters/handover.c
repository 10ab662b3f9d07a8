#include "adapters/handover.h"

#include "adapters/counts.h"
#include "adapters/kinds.h"
#include "adapters/lanes.h"
#include "adapters/letter.h"
#include "adapters/pin.h"
#include "adapters/plan.h"
#include "adapters/replay.h"
#include "base/file.h"
#include "base/pack.h"
#include "base/spec.h"
#include "operators/file_sink.h"
#include "topics/store.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    /* How long an adapter whose supervisor was killed may take to die. */
    LOCK_WAIT_MS = 15000
};

void handover_init(struct handover *h, const json_t *spec, const struct storage *from,
                   const struct storage *to)
{
    *h = (struct handover){.spec = spec, .from = from, .plan = plan_stage(to, spec), .lock_fd = -1};
    h->inputs = mem_zeroed(h->plan.input_count, sizeof *h->inputs);
    for (size_t i = 0; i < h->plan.input_count; i++)
        h->inputs[i].before.position = -1;
}

void handover_free(struct handover *h)
{
    landing_close(h->landing);
    store_close(h->store);
    file_release(&h->lock_fd);
    for (size_t i = 0; i < h->plan.input_count; i++)
        crossing_free(&h->inputs[i]);
    free(h->inputs);
    plan_free(&h->plan);
}

/* `*value` is good until the next call. */
static bool get(struct handover *h, enum space space, struct slice key, struct slice *value,
                struct error *err)
{
    struct state_change entry = {0, space, key, SLICE_NONE};
    bool ok = store_get(h->store, &entry, err);
    *value = entry.value;
    return ok;
}

static bool load_standing(struct handover *h, size_t input, struct error *err)
{
    struct standing *s = &h->inputs[input].before;
    struct buf name = {0};
    struct unpacker u = {0};
    lanes_name(&name, &h->plan.inputs[input], 0);
    bool ok = store_get_position(h->store, &h->plan.inputs[input], 0, &s->position, err) &&
              get(h, SPACE_STAGE, buf_slice(&name), &u.rest, err);
    s->settled = (int64_t)unpack_u64(&u);
    buf_add(&s->holes, u.rest);
    buf_free(&name);
    return ok;
}

static void note_written(void *context, const struct written *w)
{
    struct handover *h = context;
    for (size_t i = 0; i < h->plan.input_count; i++) {
        const struct topic *input = &h->plan.inputs[i];
        if (slice_equal(w->stage, slice_of(input->stage)) &&
            slice_equal(w->output, slice_of(input->output))) {
            h->inputs[i].ahead_offset = w->offset;
            h->inputs[i].ahead_time = w->time;
        }
    }
}

/* A file sink's notes name embedded offsets, so they stay behind, and what they say is made part
 * of the positions, unless a replay has made it void. */
static bool load_appends(struct handover *h, const char *folder, struct error *err)
{
    struct slice replay = SLICE_NONE;
    struct slice covered = SLICE_NONE;
    return kinds_find(h->spec) != &file_sink_kind ||
           (get(h, SPACE_STAGE, REPLAY_KEY, &replay, err) &&
            get(h, SPACE_OPERATOR, FILE_SINK_COVERED, &covered, err) &&
            file_sink_review(h->spec, folder, covered, replay.data ? NULL : note_written, h, err));
}

bool handover_load(struct handover *h, struct error *err)
{
    char *folder = store_folder(h->from, h->plan.id);
    char *lock = file_join(folder, "lock");
    bool ok = true;
    if (access(folder, F_OK) == 0 || errno != ENOENT) {
        h->lock_fd = file_lock(lock, LOCK_WAIT_MS, err);
        if (h->lock_fd < 0 && err->code == EAGAIN)
            error_set(err, "another process still holds %s; end it, then try again", lock);
        /* Opening it to write settles a commit that a kill left in doubt. */
        h->store = h->lock_fd >= 0 ? store_open(h->from, h->plan.id, STORE_DURABLE, err) : NULL;
        ok = h->store && load_appends(h, folder, err);
        for (size_t i = 0; ok && i < h->plan.input_count; i++)
            ok = load_standing(h, i, err);
    }
    free(lock);
    free(folder);
    return ok;
}

/* A letter belongs where its key's state is, as that is where it is tried again. Its serial stays,
 * and with it what the entry of its key says of it. Gives the shard. */
static int renumber(const struct handover *h, json_t *letter)
{
    int shard = 0;
    int64_t serial = 0;
    if (!letter_number(letter, &shard, &serial))
        return 0;
    const json_t *inputs = json_object_get(h->spec, "inputs");
    const char *from = spec_string(letter, "from");
    int input = 0;
    for (size_t i = 0; from && i < json_array_size(inputs); i++)
        if (spec_is(json_array_get(inputs, i), "from", from))
            input = (int)i;
    struct buf key = {0};
    shard = landing_shard_of(h->landing, input, letter_bytes(letter, "key", &key));
    buf_free(&key);
    letter_set_number(letter, shard, serial);
    return shard;
}

struct rewriting {
    const struct handover *handover;
    struct buf text;
};

static struct slice rewrite_letter(void *context, const struct record *record)
{
    struct rewriting *r = context;
    const struct handover *h = r->handover;
    struct slice value = record->value;
    json_t *letter = letter_read(value);
    if (letter && renumber(h, letter) != 0) {
        size_t limit = landing_record_limit(h->landing, (int)h->plan.output_count - 1);
        r->text.size = 0;
        letter_write(letter, MAX(value.size, limit - MIN(record->key.size, limit)), &r->text);
        value = buf_slice(&r->text);
    }
    json_decref(letter);
    return value;
}

static void find_readers(struct transfer *t, struct handover *all, size_t count)
{
    const struct topic *topic = &t->plan->outputs[t->output];
    for (struct handover *h = all; h < all + count; h++) {
        for (size_t i = 0; i < h->plan.input_count; i++) {
            const struct topic *input = &h->plan.inputs[i];
            if (input->foreign || strcmp(input->stage, topic->stage) != 0 ||
                strcmp(input->output, topic->output) != 0)
                continue;
            t->readers = mem_resize(t->readers, t->reader_count + 1, sizeof(struct crossing *));
            t->readers[t->reader_count++] = &h->inputs[i];
        }
    }
}

bool handover_records(struct handover *h, struct handover *all, size_t count, struct error *err)
{
    struct rewriting rewriting = {.handover = h};
    int64_t moved = 0;
    for (size_t i = 0; moved >= 0 && i < h->plan.output_count; i++) {
        bool is_dead = strcmp(h->plan.outputs[i].output, TOPIC_DEAD) == 0;
        struct transfer t = {.from = h->from,
                             .plan = &h->plan,
                             .to = h->landing,
                             .output = (int)i,
                             .rewrite = is_dead ? rewrite_letter : NULL,
                             .context = &rewriting};
        find_readers(&t, all, count);
        moved = transfer_run(&t, err);
        *(is_dead ? &h->letters : &h->records) += moved;
        free(t.readers);
    }
    buf_free(&rewriting.text);
    return moved >= 0;
}

/* One pass over all that the stage has stored. */
struct pass {
    struct handover *handover;
    enum space space;
    int64_t *open_letters; /* of each shard */
    struct buf key, value;
    bool failed;
    struct error *err;
};

static bool put(struct pass *p, int shard, enum space space, struct slice key, struct slice value)
{
    struct state_change change = {shard, space, key, value};
    p->failed = !landing_put(p->handover->landing, change, p->err);
    return !p->failed;
}

static bool pass_entry(void *context, struct slice key, struct slice value)
{
    struct pass *p = context;
    struct handover *h = p->handover;
    if (p->space == SPACE_KEYS) {
        h->keys++;
        return put(p, landing_shard_of(h->landing, 0, key), p->space, key, value);
    }
    const struct operator_kind *kind = p->space == SPACE_OPERATOR ? kinds_find(h->spec) : NULL;
    struct slice owner = kind && kind->owner ? kind->owner(key) : SLICE_NONE;
    if (owner.data)
        return put(p, landing_shard_of(h->landing, 0, owner), p->space, key, value);
    if (p->space == SPACE_DEAD) {
        /* Inputs with different numbers of partitions bring a key to different shards. */
        bool ok = true;
        for (size_t i = 0; ok && key.data[0] == LETTER_KEY && i < MAX(h->plan.input_count, 1); i++)
            ok = put(p, landing_shard_of(h->landing, (int)i, slice_from(key, 1)), p->space, key,
                     value);
        return ok;
    }
    bool is_rebuilt = p->space == SPACE_STAGE && (slice_equal(key, COUNTS_KEY) ||
                                                  slice_starts_with(key, slice_of(LANES_PREFIX)));
    /* A pause, or the note of a replay, is for every shard. */
    int shards = is_rebuilt ? 0 : p->space == SPACE_STAGE ? landing_shards(h->landing) : 1;
    bool ok = true;
    for (int shard = 0; ok && shard < shards; shard++)
        ok = put(p, shard, p->space, key, value);
    return ok;
}

static bool pass_queued(struct pass *p, int shard, int64_t serial)
{
    struct slice key = letter_queue_key(&p->key, serial);
    struct slice queued = SLICE_NONE;
    if (!get(p->handover, SPACE_DEAD, key, &queued, p->err))
        return false;
    json_t *letter = letter_read(queued);
    if (!letter)
        return true;
    letter_set_number(letter, shard, serial);
    p->value.size = 0;
    letter_write(letter, SIZE_MAX, &p->value);
    json_decref(letter);
    return put(p, shard, SPACE_DEAD, key, buf_slice(&p->value));
}

static bool pass_fate(struct pass *p, json_t *letter)
{
    int shard = 0;
    int64_t serial = 0;
    struct slice fate = SLICE_NONE;
    if (!letter_number(letter, &shard, &serial))
        return true;
    if (!get(p->handover, SPACE_DEAD,
             letter_state_key(&p->key, LETTER_GONE, spec_slice(letter, "number")), &fate, p->err))
        return false;
    shard = renumber(p->handover, letter);
    p->open_letters[shard] += !fate.data;
    struct slice gone = letter_state_key(&p->key, LETTER_GONE, spec_slice(letter, "number"));
    return put(p, shard, SPACE_DEAD, gone, fate) && (!fate.data || pass_queued(p, shard, serial));
}

static bool pass_letter(void *context, const struct record *record)
{
    struct pass *p = context;
    json_t *letter = letter_read(record->value);
    p->failed = !pass_fate(p, letter);
    json_decref(letter);
    return !p->failed;
}

static bool pass_letters(struct pass *p)
{
    const struct handover *h = p->handover;
    struct inspector *in = inspect_open(h->from);
    bool ok = inspect_records(in, &h->plan.outputs[h->plan.output_count - 1],
                              (struct inspect_range){INSPECT_ALL, false}, pass_letter, p, p->err);
    inspect_close(in);
    return ok && !p->failed;
}

/* The first shard takes the sums. Each has its own open letters, and numbers new ones from past
 * all the old. */
static bool pass_counts(struct pass *p)
{
    struct handover *h = p->handover;
    struct slice stored = SLICE_NONE;
    if (!get(h, SPACE_STAGE, COUNTS_KEY, &stored, p->err))
        return false;
    struct counts first = {0};
    counts_add_stored(&first, stored);
    for (size_t i = 0; i < h->plan.input_count; i++) {
        first.of[COUNT_IN] += h->inputs[i].passed;
        first.of[COUNT_OUT] += h->inputs[i].passed;
    }
    bool ok = true;
    for (int shard = 0; ok && shard < landing_shards(h->landing); shard++) {
        struct counts c = shard == 0 ? first : (struct counts){0};
        c.of[COUNT_LETTERS] = first.of[COUNT_LETTERS];
        c.of[COUNT_DEAD] = p->open_letters[shard];
        json_t *object = counts_json(&c);
        char *text = json_dumps(object, JSON_COMPACT);
        ok = put(p, shard, SPACE_STAGE, COUNTS_KEY, slice_of(text));
        free(text);
        json_decref(object);
    }
    counts_free(&first);
    return ok;
}

static bool pass_standing(struct pass *p, int input, int partition)
{
    struct handover *h = p->handover;
    const struct standing *s = &h->inputs[input].after[partition];
    int shard = partition % landing_shards(h->landing);
    lanes_name(&p->key, &h->plan.inputs[input], partition);
    p->value.size = 0;
    pack_u64(&p->value, (uint64_t)s->settled);
    buf_add(&p->value, buf_slice(&s->holes));
    return put(p, shard, SPACE_STAGE, buf_slice(&p->key),
               s->position < s->settled ? buf_slice(&p->value) : SLICE_NONE) &&
           landing_advance(h->landing, (struct position){shard, input, partition, s->position},
                           p->err);
}

/* Else the first host to start would take the stage, and know none of its files. */
static bool pass_pin(struct pass *p, const json_t *storage)
{
    const json_t *spec = p->handover->spec;
    if (!kinds_find(spec)->needs(spec).pinned)
        return true;
    json_t *pin = pin_describe(storage);
    char *text = json_dumps(pin, JSON_COMPACT);
    bool ok = put(p, 0, SPACE_STAGE, PIN_KEY, slice_of(text));
    free(text);
    json_decref(pin);
    return ok;
}

static bool pass_all(struct handover *h, const json_t *storage, struct error *err)
{
    struct pass p = {.handover = h, .err = err};
    p.open_letters = mem_zeroed((size_t)landing_shards(h->landing), sizeof *p.open_letters);
    h->keys = 0;
    bool ok = true;
    static const enum space spaces[] = {SPACE_STAGE, SPACE_KEYS, SPACE_OPERATOR, SPACE_DEAD};
    for (size_t i = 0; ok && i < COUNT_OF(spaces); i++) {
        p.space = spaces[i];
        ok = store_scan(h->store, 0, p.space, SLICE_NONE, pass_entry, &p, err) && !p.failed;
    }
    ok = ok && pass_letters(&p) && pass_counts(&p) && pass_pin(&p, storage);
    for (size_t i = 0; i < h->plan.input_count; i++)
        for (int partition = 0; ok && partition < h->inputs[i].partitions; partition++)
            ok = pass_standing(&p, (int)i, partition);
    buf_free(&p.key);
    buf_free(&p.value);
    free(p.open_letters);
    return ok && landing_settle(h->landing, err);
}

bool handover_state(struct handover *h, const json_t *storage, struct error *err)
{
    if (!h->store)
        return true;
    if (!pass_all(h, storage, err))
        return false;
    /* A pass writes only what Kafka has not given back, so a second one is the check. */
    int64_t written = landing_changes(h->landing);
    return pass_all(h, storage, err) &&
           (landing_changes(h->landing) == written ||
            error_set(err, "Kafka did not give back the state that was written; see that nothing "
                           "else writes to the stage's changelog, and migrate again"));
}
