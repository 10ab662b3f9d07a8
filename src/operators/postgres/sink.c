/* The `postgres` sink. While the server loads one batch, the next is gathered and encoded; it goes
 * as soon as the server is free, so batches are as large as the load makes them. */
#include "base/clock.h"
#include "base/spec.h"
#include "base/units.h"
#include "operators/epoch.h"
#include "operators/operator.h"
#include "operators/postgres/encode.h"
#include "operators/postgres/ledger.h"
#include "operators/postgres/load.h"
#include "operators/postgres/worker.h"

#include <stdlib.h>

enum {
    MOST_ROWS = 32768,
    MOST_BYTES = MIB(8),
    FILL_STEP = 256,
    /* A load that a stop cuts short is only done again. */
    LONGEST_STOP_MS = 3000,
};

/* The batch has a row for each ticket, as far as they are encoded. */
struct parcel {
    struct round round;
    struct batch batch;
};

struct sink {
    struct host *host;
    const json_t *options;
    char *owner;
    struct pg_worker *worker;
    struct table *table; /* NULL until it has been read */
    struct encoder encoder;
    struct parcel parcels[2];
    struct parcel *next, *sent; /* `sent` is NULL while there is no job */
    struct load load;
    struct buf lane;
    size_t most_rows;
    int64_t timeout;
    int64_t sent_at;
    bool awaits_commit; /* of an epoch or of dead letters */
    int64_t stop_by;    /* 0 until it is asked to stop */
};

static json_t *parse_columns(struct checker *c, const struct option *option,
                             const struct node *node)
{
    if (node->type != NODE_MAP)
        return option_expected(c, option, node, "a map such as {COLUMN: PATH}");
    json_t *paths = json_object();
    for (const struct pair *entry = node->items; entry < node->items + node->count; entry++) {
        const struct node *path = entry->value;
        bool is_whole = path->type == NODE_TEXT && strcmp(path->text.data, ".") == 0;
        json_t *value = is_whole ? json_string(".") : option_field(c, option, path);
        json_object_set_new(paths, entry->key->text.data, value ? value : json_null());
    }
    return paths;
}

static json_t *parse_url(struct checker *c, const struct option *option, const struct node *node)
{
    struct error err;
    json_t *url = option_text(c, option, node);
    if (!url || pg_check(json_string_value(url), &err))
        return url;
    json_decref(url);
    return option_fail(c, node->place, "%s", err.text);
}

static const struct option members[] = {
    {"url", .parse = parse_url, .help = "A libpq URL or connection string"},
    {"table", .parse = option_text, .help = "A table or view that exists, as [SCHEMA.]NAME"},
    {"columns", .parse = parse_columns, .shape = SHAPE_MAP,
     .help = "The field for each column, or . for the whole record"},
    {"upsert", option_list, .item = option_text, .not_empty = true,
     .help = "The columns of a unique index, by which rows are updated"},
    {"delete_when", .parse = option_field,
     .help = "A field that, if true, deletes the row with the record's key"},
    {0},
};

static const struct option options[] = {
    {"postgres", option_group, .members = members,
     .help = "Writes a row to PostgreSQL for each record"},
    {"timeout", option_duration, "none", .min = 1, .words = "none", .help = "The limit on a batch"},
    {0},
};

static void sink_check(struct draft *d)
{
    const json_t *own = json_object_get(d->options, "postgres");
    struct place at = draft_place(d, "postgres");
    if (!json_is_object(own))
        return;
    if (!json_object_get(own, "url") || !json_object_get(own, "table"))
        option_fail(d->checker, at, "a 'postgres' sink needs both 'url' and 'table'");
    if (json_object_get(own, "delete_when") && !json_object_get(own, "upsert"))
        option_fail(d->checker, at,
                    "'delete_when' needs the columns that identify a row; add 'upsert: [COLUMNS]'");
}

/* Upserts with no record key stay in one shard, so that two hosts do not race for a row. */
static struct needs sink_needs(const json_t *spec)
{
    const json_t *own = json_object_get(json_object_get(spec, "options"), "postgres");
    return (struct needs){.scope = json_object_get(own, "upsert") ? scope_by_key(spec) : SCOPE_ANY};
}

static void sink_close(void *self)
{
    struct sink *s = self;
    pg_worker_close(s->worker);
    for (size_t i = 0; i < COUNT_OF(s->parcels); i++) {
        round_free(&s->parcels[i].round);
        batch_free(&s->parcels[i].batch);
    }
    table_free(s->table);
    table_free(s->load.found);
    encoder_free(&s->encoder);
    buf_free(&s->lane);
    free(s->owner);
    free(s);
}

static void *sink_open(struct host *host, const json_t *all, struct error *err)
{
    struct sink *s = mem_zeroed(1, sizeof *s);
    *s = (struct sink){
        .host = host,
        .options = json_object_get(all, "postgres"),
        .owner = mem_format("%s/%s", host_plan(host)->storage->topology, host_name(host)),
        .encoder.stage = host_name(host),
        .next = s->parcels,
        .most_rows = MOST_ROWS,
        .timeout = spec_int(all, "timeout"),
        .awaits_commit = true,
    };
    s->worker = pg_worker_open(host, spec_string(s->options, "url"), err);
    if (s->worker && epoch_open(host, err))
        return s;
    sink_close(s);
    return NULL;
}

/* Gathering */

static struct lane_mark *find_lane(struct sink *s, const struct ticket *t, bool former)
{
    s->lane.size = 0;
    if (!epoch_name_lane(s->host, t, former, &s->lane))
        return NULL;
    return map_add(&s->next->batch.lanes, buf_slice(&s->lane), sizeof(struct lane_mark));
}

static bool share_lanes(const struct record *a, const struct record *b)
{
    return a->input >= 0 && a->input == b->input && a->partition == b->partition &&
           a->moved == b->moved;
}

static bool encode_next(struct sink *s)
{
    struct batch *b = &s->next->batch;
    struct ticket **ticket = &s->next->round.tickets[b->count];
    const struct record *r = &(*ticket)->record;
    struct row *row = batch_add(b);
    *row = (struct row){.offset = r->offset, .origin = r->origin, .time = r->time};
    bool follows = b->count > 1 && share_lanes(r, &ticket[-1]->record);
    row->lane = follows ? row[-1].lane : find_lane(s, *ticket, false);
    if (r->moved)
        row->former = follows ? row[-1].former : find_lane(s, *ticket, true);
    encode_row(&s->encoder, s->table, r->value, b);
    return row->lane && (row->former || !r->moved);
}

/* False if the stage is aborted. */
static bool gather(struct sink *s)
{
    struct round *round = &s->next->round;
    round->gathering = true;
    for (size_t before = SIZE_MAX; round->count != before;) {
        before = round->count;
        if (round->bytes < MOST_BYTES)
            host_fill(s->host, round, MIN(round->count + FILL_STEP, s->most_rows));
        while (s->table && s->next->batch.count < round->count)
            if (!encode_next(s))
                return false;
    }
    return true;
}

static void release(struct sink *s, struct parcel *p)
{
    host_release(s->host, &p->round);
    batch_clear(&p->batch);
}

/* Loading */

static void send_next(struct sink *s)
{
    s->sent = s->next;
    s->next = &s->parcels[s->sent == s->parcels];
    s->sent->round.gathering = false;
    s->load = (struct load){s->options, s->owner, s->table, .batch = &s->sent->batch};
    s->sent_at = clock_steady();
    host_count_busy(s->host, 1);
    pg_worker_start(s->worker, load_batch, &s->load);
}

static struct parcel *end_job(struct sink *s)
{
    struct parcel *p = s->sent;
    s->sent = NULL;
    host_count_busy(s->host, -1);
    table_free(s->load.found);
    s->load.found = NULL;
    return p;
}

static bool may_send(struct sink *s)
{
    return !s->sent && !s->awaits_commit && !s->stop_by && host_may_start(s->host);
}

static void finish(struct sink *s, struct parcel *p)
{
    for (size_t i = 0; i < p->batch.count; i++)
        s->awaits_commit |= p->batch.rows[i].refusal != NULL;
    s->most_rows = MIN(s->most_rows * 2, MOST_ROWS);
    /* The server need not wait while the tickets are given back. */
    if (may_send(s) && s->next->round.count > 0)
        send_next(s);
    for (size_t i = 0; i < p->batch.count; i++) {
        const char *refusal = p->batch.rows[i].refusal;
        if (refusal)
            host_reject(s->host, p->round.tickets[i], &(struct failure){.reason = refusal});
        else
            host_finish(s->host, p->round.tickets[i]);
    }
    round_clear(&p->round);
    batch_clear(&p->batch);
}

static void take_outcome(struct sink *s)
{
    enum load_outcome outcome = s->load.outcome;
    if (outcome == LOAD_NEW_TABLE) {
        table_free(s->table);
        s->table = s->load.found;
        s->load.found = NULL;
    }
    struct parcel *p = end_job(s);
    if (outcome == LOAD_DONE) {
        finish(s, p);
        return;
    }
    if (outcome != LOAD_NEW_TABLE)
        host_fail(s->host, &p->round,
                  &(struct failure){.reason = s->load.error.text, .blameless = true});
    else if (p->round.count == 0)
        host_recovered(s->host);
    /* Starting small again brings a row that is to blame to the front, where `skip` finds it. */
    if (outcome == LOAD_BLOCKED)
        s->most_rows = 1;
    release(s, p);
    release(s, s->next);
}

/* A load that ends before the cancel reaches it stands. */
static void time_out(struct sink *s)
{
    pg_worker_cancel(s->worker);
    if (s->load.outcome == LOAD_DONE || s->load.outcome == LOAD_NEW_TABLE)
        return;
    s->load.outcome = LOAD_BLOCKED;
    error_set(&s->load.error, "PostgreSQL did not finish a batch within the timeout of %s",
              units_duration(s->timeout).text);
}

static void sink_work(void *self)
{
    struct sink *s = self;
    if (s->sent && pg_worker_is_busy(s->worker) && clock_steady() - s->sent_at >= s->timeout)
        time_out(s);
    if (s->sent && !pg_worker_is_busy(s->worker))
        take_outcome(s);
    s->awaits_commit &= !host_is_committed(s->host);
    if (s->stop_by || !host_may_start(s->host))
        release(s, s->next);
    /* With no records yet, a job still finds out whether the table is there. */
    else if (gather(s) && may_send(s) && (s->next->round.count > 0 || !s->table))
        send_next(s);
    if (s->sent)
        host_wake(s->host, clock_after(s->sent_at, s->timeout));
}

static void give_all_back(struct sink *s)
{
    if (s->sent) {
        pg_worker_cancel(s->worker);
        release(s, end_job(s));
    }
    release(s, s->next);
}

static void sink_recall(void *self, const struct ticket *t)
{
    (void)t;
    give_all_back(self);
}

static bool sink_stop(void *self)
{
    struct sink *s = self;
    int64_t patience = spec_int(json_object_get(host_spec(s->host), "options"), "stop_timeout");
    if (!s->stop_by)
        s->stop_by = clock_steady() + MIN(patience, LONGEST_STOP_MS);
    if (s->sent && s->sent->batch.count > 0 && clock_steady() < s->stop_by) {
        host_wake(s->host, s->stop_by);
        return false;
    }
    give_all_back(s);
    return true;
}

static bool sink_rewind(void *self, size_t shard, int64_t since)
{
    (void)since;
    struct sink *s = self;
    epoch_renew(s->host, shard);
    s->awaits_commit = true;
    return true;
}

static void sink_shrink(void *self)
{
    struct sink *s = self;
    for (struct parcel *p = s->parcels; p < s->parcels + COUNT_OF(s->parcels); p++) {
        if (p != s->sent && p->round.count == 0) {
            round_free(&p->round);
            batch_free(&p->batch);
        }
    }
}

const struct operator_kind postgres_sink_kind = {
    .kind = {"postgres", ROLE_SINK, {options}, sink_check},
    .needs = sink_needs,
    .open = sink_open,
    .close = sink_close,
    .work = sink_work,
    .stop = sink_stop,
    .recall = sink_recall,
    .rewind = sink_rewind,
    .shrink = sink_shrink,
};
