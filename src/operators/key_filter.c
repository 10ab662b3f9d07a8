/* `key_filter`: passes what is new. For each key it keeps the time of the last pass and that
 * record's digest. */
#include "operators/key_filter.h"

#include "base/clock.h"
#include "base/field.h"
#include "base/pack.h"
#include "base/spec.h"
#include "operators/operator.h"

#include <stdlib.h>

enum {
    ROUND_SIZE = 256,
    SWEEP_STEP = 2000,
    REWIND_STEP = 20000,
    SHORTEST_SWEEP_GAP_MS = 10000,
    LONGEST_SWEEP_GAP_MS = 3600000,
};

struct filter {
    struct host *host;
    bool pass_changed;
    const json_t *ignore, *by, *key_paths;
    int64_t ttl;
    struct round round;
    struct buf key, entry;
    struct sweep sweep, rewinding;
    int64_t next_sweep;
    int64_t now;
};

static const struct option members[] = {
    {"pass", option_word, "new", .words = "new|changed",
     .help = "Pass the first record of each key, or also each that differs"},
    {"by", option_list, .item = option_field, .not_empty = true,
     .help = "Fields to use in place of the record's key"},
    {"ignore", option_list, .item = option_field, .help = "Fields to leave out of the comparison"},
    {"ttl", option_duration, "forever", .min = 1, .words = "forever",
     .help = "Forget a key this long after it last passed"},
    {0},
};

static const struct option options[] = {
    {"key_filter", option_group, .members = members, .words = "short",
     .help = "Passes new or changed records, and drops the rest"},
    {0},
};

static void filter_check(struct draft *d)
{
    const json_t *own = json_object_get(d->options, "key_filter");
    bool finds_key = json_object_get(own, "by") || json_object_get(d->options, "key");
    if (spec_is(own, "pass", "changed") && !finds_key)
        d->without_keys = "which 'changed' needs; set 'key' there, or write "
                          "'key_filter: {pass: changed, by: FIELD}'";
    if (json_object_get(own, "by"))
        d->keys = KEYS_ALL;
}

static struct needs filter_needs(const json_t *spec)
{
    const json_t *own = json_object_get(json_object_get(spec, "options"), "key_filter");
    return (struct needs){.scope = json_object_get(own, "by") ? SCOPE_SINGLE : scope_by_key(spec)};
}

static void *filter_open(struct host *host, const json_t *all, struct error *err)
{
    (void)err;
    const json_t *own = json_object_get(all, "key_filter");
    struct filter *f = mem_zeroed(1, sizeof *f);
    *f = (struct filter){
        .host = host,
        .pass_changed = spec_is(own, "pass", "changed"),
        .by = json_object_get(own, "by"),
        .key_paths = json_object_get(all, "key"),
        .ignore = json_object_get(own, "ignore"),
        .ttl = spec_int(own, "ttl"),
    };
    return f;
}

static void filter_close(void *self)
{
    struct filter *f = self;
    round_free(&f->round);
    buf_free(&f->key);
    buf_free(&f->entry);
    buf_free(&f->sweep.next);
    buf_free(&f->rewinding.next);
    free(f);
}

static void make_entry(const json_t *ignore, struct slice record, int64_t time, struct buf *entry)
{
    struct digest digest = field_digest(record, ignore);
    entry->size = 0;
    pack_u64(entry, (uint64_t)time);
    buf_add(entry, (struct slice){(const char *)digest.bytes, sizeof digest.bytes});
}

void key_filter_entry(const json_t *all, struct slice record, int64_t time, struct buf *entry)
{
    make_entry(json_object_get(json_object_get(all, "key_filter"), "ignore"), record, time, entry);
}

int64_t key_filter_time(struct slice entry)
{
    return (int64_t)unpack_u64(&(struct unpacker){.rest = entry});
}

static struct slice digest_in(struct slice entry)
{
    return slice_from(entry, MIN(entry.size, sizeof(uint64_t)));
}

void key_filter_key(const json_t *all, struct slice record, struct buf *key)
{
    struct buf entry = {0};
    key_filter_entry(all, record, 0, &entry);
    key->size = 0;
    buf_add(key, digest_in(buf_slice(&entry)));
    buf_free(&entry);
}

static bool has_expired(void *context, struct slice key, struct slice entry)
{
    (void)key;
    const struct filter *f = context;
    return f->now >= clock_after(key_filter_time(entry), f->ttl);
}

/* Leaves `*key` absent if the whole record has to stand for it. */
static bool find_key(struct filter *f, const struct record *record, struct slice *key,
                     struct error *err)
{
    const json_t *paths = f->by ? f->by : record->key.data ? NULL : f->key_paths;
    if (paths && !field_key(&f->key, record->value, paths, err))
        return false;
    *key = paths ? buf_slice(&f->key) : record->key;
    return key->data || !f->pass_changed ||
           error_set(err, "the record has no key, which 'changed' needs; set 'by'");
}

/* It is made only when needed, which it is not for a key that `new` has seen. */
static struct slice entry_for(struct filter *f, const struct ticket *t)
{
    if (f->entry.size == 0)
        make_entry(f->ignore, t->record.value, f->now, &f->entry);
    return buf_slice(&f->entry);
}

static void judge(struct filter *f, struct ticket *t)
{
    struct slice key = SLICE_NONE;
    struct error err;
    if (!find_key(f, &t->record, &key, &err)) {
        host_reject(f->host, t, &(struct failure){.reason = err.text});
        return;
    }
    f->entry.size = 0;
    struct slice filed_as = key.data ? key : digest_in(entry_for(f, t));
    struct slice known = SLICE_NONE;
    if (!host_get(f->host, t, SPACE_KEYS, filed_as, &known))
        return;
    if (!known.data || has_expired(f, key, known) ||
        (f->pass_changed && !slice_equal(digest_in(known), digest_in(entry_for(f, t))))) {
        host_put(f->host, t, SPACE_KEYS, filed_as, entry_for(f, t));
        host_emit(f->host, t,
                  &(struct output){.value = t->record.value,
                                   .key = key,
                                   .has_key = !t->record.key.data && !f->key_paths});
    }
    host_finish(f->host, t);
}

/* Expired keys would pass anyway; this frees their space. */
static void sweep(struct filter *f)
{
    if (clock_steady() >= f->next_sweep && host_has_room(f->host) &&
        !host_sweep(f->host, SPACE_KEYS, &f->sweep, SWEEP_STEP, has_expired, f))
        f->next_sweep =
            clock_steady() + MIN(MAX(f->ttl, SHORTEST_SWEEP_GAP_MS), LONGEST_SWEEP_GAP_MS);
    if (host_has_room(f->host))
        host_wake(f->host, f->next_sweep);
}

static void filter_work(void *self)
{
    struct filter *f = self;
    do {
        f->now = clock_wall();
        round_clear(&f->round);
        host_fill(f->host, &f->round, ROUND_SIZE);
        for (size_t i = 0; i < f->round.count; i++)
            judge(f, f->round.tickets[i]);
    } while (f->round.count > 0);
    if (f->ttl != CLOCK_NEVER)
        sweep(f);
}

static bool passed_since(void *context, struct slice key, struct slice entry)
{
    (void)key;
    return key_filter_time(entry) >= *(const int64_t *)context;
}

static bool filter_rewind(void *self, size_t shard, int64_t since)
{
    struct filter *f = self;
    f->rewinding.shard = shard;
    f->rewinding.one_shard = true;
    return !host_sweep(f->host, SPACE_KEYS, &f->rewinding, REWIND_STEP, passed_since, &since);
}

const struct operator_kind key_filter_kind = {
    .kind = {"key_filter", ROLE_PROCESSOR, {options}, filter_check},
    .needs = filter_needs,
    .open = filter_open,
    .close = filter_close,
    .work = filter_work,
    .rewind = filter_rewind,
};
