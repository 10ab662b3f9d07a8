/* {action: "set", key, value} and {action: "forget", key}, with bytes as letter.h has them. With no
 * key, the first is about a source's cursor, and the second about all that the operator keeps. */
#include "adapters/letter.h"
#include "adapters/stage.h"
#include "base/log.h"
#include "base/spec.h"
#include "operators/cursor.h"
#include "operators/deletes.h"

enum {
    FORGOTTEN_A_COMMIT = 20000
};

/* Whether work that has begun would write the old state back. */
static bool would_be_undone(const struct host *h, struct slice key)
{
    if (stage_is_polled(h))
        return h->tenure.polls.running;
    for (const struct slot *s = h->tenure.window.head; s; s = s->next)
        if ((s->state == SLOT_DONE || slot_is_under_way(s)) &&
            (!key.data || !s->ticket.record.key.data || slice_equal(key, s->ticket.record.key)))
            return true;
    return false;
}

static bool count_entry(void *context, struct slice key, struct slice value)
{
    (void)value;
    struct host *h = context;
    struct repair *r = &h->tenure.repair;
    r->count += r->space == SPACE_KEYS || !(h->kind->owner || slice_equal(key, DELETES_RUNS_KEY));
    return true;
}

/* Takes one step, and says whether all is gone. A sink's other notes are no memory of records, but
 * what keeps it exactly once. */
static bool forget_all(struct host *h)
{
    struct tenure *t = &h->tenure;
    struct repair *r = &t->repair;
    int last_space = stage_is(h, ROLE_SINK) ? SPACE_KEYS : SPACE_OPERATOR;
    r->holds_work = r->sweep.one_shard = true;
    r->space = MAX(r->space, SPACE_KEYS);
    for (; commit_is_idle(h) && r->space <= last_space; r->space++, r->sweep.shard = 0) {
        for (; r->sweep.shard < t->shard_count; r->sweep.shard++)
            if (t->shards[r->sweep.shard].asked &&
                host_sweep(h, (enum space)r->space, &r->sweep, FORGOTTEN_A_COMMIT, count_entry, h))
                return false;
    }
    return r->space > last_space;
}

static void put_entry(struct host *h, struct slice key, struct slice value)
{
    const struct shard *shard =
        key.data ? stage_shard(h, engine_shard_of_key(h->engine, key)) : h->tenure.shards;
    if (!shard || !shard->asked)
        return;
    const struct ticket place = {.record.shard = shard->number};
    enum space space = key.data ? SPACE_KEYS : SPACE_OPERATOR;
    struct slice old = SLICE_NONE;
    key = key.data ? key : CURSOR_KEY;
    h->tenure.repair.count = value.data || (host_get(h, &place, space, key, &old) && old.data);
    engine_put(h->engine, shard->number, space, key, value);
}

json_t *amend_repair(struct host *h, const json_t *request)
{
    bool sets = spec_is(request, "action", "set");
    struct slice key = letter_bytes(request, "key", &h->key);
    if (h->needs.scope == SCOPE_ANY)
        return repairs_refuse("as it runs, it keeps no state; 'etlctl apply' first");
    bool must_retire = h->tenure.repair.retires || would_be_undone(h, key);
    if (must_retire && !tenure_retire(h))
        return NULL;
    if (sets || key.data)
        put_entry(h, key, sets ? letter_bytes(request, "value", &h->scratch) : SLICE_NONE);
    else if (!forget_all(h))
        return NULL;
    int64_t count = h->tenure.repair.count;
    if (count > 0)
        log_say(LOG_INFO, h->name, "%s by hand: %lld entr%s of its state", sets ? "set" : "removed",
                (long long)count, count == 1 ? "y" : "ies");
    return json_pack("{sI}", "count", (json_int_t)count);
}
