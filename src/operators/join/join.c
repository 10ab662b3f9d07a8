/* `join`: puts together the records that its inputs have for one key.
 *
 * A key's next row is the oldest of the records that are first in their queues, and those others of
 * them that were stored within `within` of it. It is made once no input can add to it: each has a
 * record waiting, or is known to have none from that time. So rows depend on what was stored and
 * when, and never on the order of reading. */
#include "base/clock.h"
#include "base/field.h"
#include "base/jscan.h"
#include "base/jwalk.h"
#include "base/spec.h"
#include "base/text.h"
#include "base/units.h"
#include "operators/join/options.h"
#include "operators/join/queues.h"
#include "operators/operator.h"

#include <stdlib.h>

enum {
    ROUND_SIZE = 256,
    /* Of the rows under one ticket. A key that has more goes on under others. */
    MOST_ROW_BYTES = KIB(256),
    SWEEP_STEP = 2000,
    /* A record has its time a little before its commit shows it to readers. */
    COMMIT_GRACE_MS = 1000,
    MARK_GAP_MS = 250,
    /* The wall clock may be set meanwhile. */
    LONGEST_SLEEP_MS = 60000,
};

struct input {
    const char *from;
    char *stored_as;
    const json_t *key_paths;
};

struct join {
    struct host *host;
    int64_t within;
    bool has_key_option;
    struct input *inputs; /* as the declared queues */
    struct queues queues;
    struct round round;
    struct buf key, record, row, found;

    int64_t oldest;     /* no record that waits is older */
    int64_t overdue;    /* those up to this time can have no partner that is still unread */
    int64_t marked_at;  /* by the wall clock; 0 unless it is reading up to a mark */
    int64_t next_mark;  /* by the steady clock */
    int64_t kept_since; /* what is older may be gone from the inputs */
    bool concluding;
};

static struct needs join_needs(const json_t *spec)
{
    const json_t *own = json_object_get(json_object_get(spec, "options"), "join");
    return (struct needs){.scope = json_object_get(own, "by") ? SCOPE_SINGLE : scope_by_key(spec)};
}

/* With the id of its stage, so that a renamed input finds its records. */
static char *stored_name(const json_t *spec, const char *from)
{
    struct slice stage = {from, strcspn(from, ".")};
    const char *id = "";
    size_t i = 0;
    const json_t *input = NULL;
    json_array_foreach(json_object_get(spec, "inputs"), i, input) {
        if (slice_equal(spec_slice(input, "upstream"), stage))
            id = spec_string(json_object_get(input, "topic"), "stage");
    }
    return mem_format("%s%s", id, from + stage.size);
}

static void *join_open(struct host *host, const json_t *options, struct error *err)
{
    (void)err;
    const json_t *from = json_object_get(options, "from");
    struct join *j = mem_zeroed(1, sizeof *j);
    *j = (struct join){.host = host,
                       .within = spec_int(json_object_get(options, "join"), "within"),
                       .has_key_option = json_object_get(options, "key") != NULL,
                       .inputs = mem_zeroed(json_array_size(from), sizeof *j->inputs),
                       .queues.host = host};
    /* A trial's records have only the times at which they happened to be written. */
    if (spec_bool(host_spec(host), "trial"))
        j->within = CLOCK_NEVER;
    for (size_t i = 0; i < json_array_size(from); i++) {
        const char *name = json_string_value(json_array_get(from, i));
        j->inputs[i] =
            (struct input){name, stored_name(host_spec(host), name), join_key_paths(options, name)};
        queues_declare(&j->queues, slice_of(j->inputs[i].stored_as));
    }
    const struct stage_plan *plan = host_plan(host);
    for (size_t i = 0; i < plan->input_count; i++)
        j->kept_since = MAX(j->kept_since, clock_wall() - plan->inputs[i].retention);
    return j;
}

static void join_shrink(void *self)
{
    struct join *j = self;
    queues_shrink(&j->queues);
    buf_free(&j->key);
    buf_free(&j->record);
    buf_free(&j->row);
    buf_free(&j->found);
}

static void join_close(void *self)
{
    struct join *j = self;
    join_shrink(j);
    for (size_t i = 0; i < j->queues.declared; i++)
        free(j->inputs[i].stored_as);
    free(j->inputs);
    queues_free(&j->queues);
    round_free(&j->round);
    free(j);
}

/* Rows */

/* The time of the oldest record in the loaded key's next row; CLOCK_NEVER if that must wait. */
static int64_t next_row(const struct queues *q, int64_t overdue)
{
    int64_t oldest = CLOCK_NEVER;
    bool all_have_one = true;
    for (size_t i = 0; i < q->count; i++) {
        if (q->list[i].count > 0)
            oldest = MIN(oldest, q->list[i].first_time);
        else if (i < q->declared)
            all_have_one = false;
    }
    return all_have_one || oldest <= overdue ? oldest : CLOCK_NEVER;
}

static bool emit_row(struct join *j, int64_t oldest)
{
    struct queues *q = &j->queues;
    bool is_whole = true;
    j->row.size = 0;
    for (size_t i = 0; i < q->count; i++) {
        struct queue *queue = &q->list[i];
        if (queue->count == 0 || queue->first_time - oldest > j->within) {
            is_whole &= i >= q->declared;
            continue;
        }
        buf_add_byte(&j->row, j->row.size == 0 ? '{' : ',');
        jwalk_quote(&j->row, i < q->declared ? slice_of(j->inputs[i].from) : queue->input);
        buf_add_byte(&j->row, ':');
        if (!queues_pop(q, queue, &j->row))
            return false;
    }
    buf_add_byte(&j->row, '}');
    /* The fields that `key` names may be those of the input that is missing. */
    host_emit(j->host, q->ticket,
              &(struct output){
                  .index = is_whole ? 0 : host_output(j->host, SLICE_LITERAL(JOIN_UNMATCHED)),
                  .value = buf_slice(&j->row),
                  .key = q->key,
                  .has_key = !is_whole || !j->has_key_option});
    return true;
}

/* Emits the rows that the loaded key is ready for, stores it, and finishes its ticket. */
static bool advance(struct join *j, int64_t overdue)
{
    struct queues *q = &j->queues;
    size_t bytes = 0;
    for (int64_t oldest = 0; (oldest = next_row(q, overdue)) != CLOCK_NEVER; bytes += j->row.size) {
        if (bytes >= MOST_ROW_BYTES) {
            queues_remind(q);
            j->oldest = 0;
            break;
        }
        if (!emit_row(j, oldest))
            return false;
    }
    queues_store(q);
    host_finish(j->host, q->ticket);
    return true;
}

/* Arrivals */

static bool find_input(const struct join *j, const struct ticket *t, size_t *index,
                       struct error *err)
{
    for (*index = 0; t->from && *index < j->queues.declared; ++*index)
        if (strcmp(j->inputs[*index].from, t->from) == 0)
            return true;
    return error_set(err, "the stage no longer reads the input that the record came from");
}

static bool find_key(struct join *j, const json_t *paths, const struct record *record,
                     struct slice *key, struct error *err)
{
    if (paths && !field_key(&j->key, record->value, paths, err))
        return false;
    *key = paths ? buf_slice(&j->key) : record->key;
    return key->data ||
           error_set(err, "the record has no key, which a join needs; set 'key' upstream, or 'by'");
}

/* The record as it stands in a row. */
static bool as_json(struct join *j, struct slice record, struct slice *json, struct error *err)
{
    if (jscan_valid(record)) {
        *json = field_on_one_line(jwalk_trim(record), &j->record);
        return true;
    }
    if (!text_is_utf8(record))
        return error_set(err, "the record is neither JSON nor UTF-8 text, so JSON cannot hold it");
    j->record.size = 0;
    jwalk_quote(&j->record, record);
    *json = buf_slice(&j->record);
    return true;
}

static bool take(struct join *j, struct ticket *t)
{
    size_t input = 0;
    struct slice key = SLICE_NONE;
    struct slice json = SLICE_NONE;
    struct error err;
    if (!find_input(j, t, &input, &err) ||
        !find_key(j, j->inputs[input].key_paths, &t->record, &key, &err) ||
        !as_json(j, t->record.value, &json, &err)) {
        host_give_up(j->host, t, &(struct failure){.reason = err.text});
        return true;
    }
    if (!queues_load(&j->queues, t, key))
        return false;
    /* A dead letter that is tried again has no time, and waits from now. */
    int64_t time = t->record.input < 0 ? clock_wall() : MAX(t->record.time, 1);
    queues_push(&j->queues, &j->queues.list[input], json, time);
    j->oldest = MIN(j->oldest, time);
    j->overdue = MIN(j->overdue, time - 1); /* if it is that late, its partners may be too */
    t->record.label = SLICE_NONE; /* a row is of no stream, whichever record completes it */
    host_keep(t);
    return advance(j, 0);
}

/* Expiry */

static bool expire(struct join *j, size_t shard, const struct waiter *w)
{
    struct queues *q = &j->queues;
    if (!queues_load(q, host_begin_in(j->host, shard), w->key))
        return false;
    if (w->time == 0 || next_row(q, j->overdue) == CLOCK_NEVER)
        queues_discard(q, w);
    return advance(j, j->overdue);
}

/* Takes a step in each shard, and learns what is oldest after that. */
static void sweep(struct join *j)
{
    j->oldest = CLOCK_NEVER;
    for (size_t shard = 0; shard < host_shards(j->host); shard++) {
        j->found.size = 0;
        int64_t next = waiters_find(j->host, shard, 0, j->overdue, SWEEP_STEP, &j->found);
        struct slice found = buf_slice(&j->found);
        for (struct waiter w; waiter_next(&found, &w);) {
            if (!host_may_emit(j->host) || !expire(j, shard, &w)) {
                next = w.time;
                break;
            }
        }
        j->oldest = MIN(j->oldest, next);
    }
}

/* Says whether nothing is overdue any more. */
static bool catch_up(struct join *j)
{
    if (j->oldest > j->overdue)
        return true;
    if (host_may_emit(j->host)) {
        sweep(j);
        host_wake(j->host, clock_steady());
    }
    return false;
}

/* All that was stored before `time` has been read. */
static void note_read_up(struct join *j, int64_t time)
{
    j->overdue = MAX(j->overdue, time - j->within - 1);
}

/* Marks the inputs when the oldest record's time is up, to learn that it has no partner in them. */
static void watch_inputs(struct join *j)
{
    if (j->marked_at && host_has_read_up(j->host)) {
        note_read_up(j, j->marked_at - COMMIT_GRACE_MS);
        j->marked_at = 0;
    }
    int64_t due = clock_after(clock_after(j->oldest, j->within), COMMIT_GRACE_MS + 1);
    if (j->marked_at || j->oldest <= j->overdue || due == CLOCK_NEVER)
        return;
    int64_t now = clock_steady();
    int64_t wait = MAX(due - clock_wall(), j->next_mark - now);
    if (wait > 0) {
        host_wake(j->host, now + MIN(wait, LONGEST_SLEEP_MS));
        return;
    }
    j->marked_at = clock_wall();
    j->next_mark = now + MARK_GAP_MS;
    host_mark_inputs(j->host);
}

static void join_work(void *self)
{
    struct join *j = self;
    /* Expiry goes first, or a backlog would leave it no room. */
    if (!catch_up(j))
        return;
    while (round_renew(j->host, &j->round, ROUND_SIZE))
        for (size_t i = 0; i < j->round.count; i++)
            if (!take(j, j->round.tickets[i]))
                return;
    if (!j->concluding && host_may_start(j->host))
        watch_inputs(j);
    catch_up(j);
}

static bool join_conclude(void *self, bool final)
{
    struct join *j = self;
    if (final)
        j->overdue = CLOCK_NEVER - 1;
    else if (!j->concluding)
        note_read_up(j, clock_wall());
    j->concluding = true;
    return catch_up(j);
}

/* What will be read again must not wait twice. */
static bool join_rewind(void *self, size_t shard, int64_t since)
{
    struct join *j = self;
    j->found.size = 0;
    int64_t next = waiters_find(j->host, shard, MAX(MAX(since, j->kept_since), 1), CLOCK_NEVER,
                                SWEEP_STEP, &j->found);
    struct slice found = buf_slice(&j->found);
    for (struct waiter w; waiter_next(&found, &w);) {
        struct ticket *t = host_begin_in(j->host, shard);
        if (!queues_load(&j->queues, t, w.key) || !queues_cut(&j->queues, &w))
            return false;
        queues_store(&j->queues);
        host_finish(j->host, t);
    }
    return next == CLOCK_NEVER;
}

const struct operator_kind join_kind = {
    .kind = {"join", ROLE_PROCESSOR, {join_options}, join_check},
    .needs = join_needs,
    .open = join_open,
    .close = join_close,
    .work = join_work,
    .conclude = join_conclude,
    .rewind = join_rewind,
    .owner = queues_owner,
    .shrink = join_shrink,
};
