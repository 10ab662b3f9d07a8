/* A replay commits the earlier positions together with a note. Whichever adapter next opens the
 * operator finds the note, and has it forget what would make it pass those records over. That may
 * take many commits, and no record is read until the one that removes the note has ended. */
#include "adapters/replay.h"

#include "adapters/stage.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/pack.h"
#include "base/spec.h"

bool replay_open(struct host *h, struct error *err)
{
    struct tenure *t = &h->tenure;
    for (size_t i = 0; i < t->shard_count; i++) {
        struct unpacker u = {0};
        if (!engine_get(h->engine, t->shards[i].number, SPACE_STAGE, REPLAY_KEY, &u.rest, err))
            return false;
        t->rewinding |= u.rest.data != NULL;
        t->shards[i].replay_since = u.rest.data ? (int64_t)unpack_u64(&u) : CLOCK_NEVER;
    }
    return true;
}

void replay_tick(struct host *h)
{
    struct tenure *t = &h->tenure;
    if (!t->rewinding || !commit_is_idle(h))
        return;
    size_t i = 0;
    while (i < t->shard_count && t->shards[i].replay_since == CLOCK_NEVER)
        i++;
    t->rewinding = i < t->shard_count;
    if (!t->rewinding)
        return;
    if (!h->kind->rewind || h->kind->rewind(t->self, i, t->shards[i].replay_since)) {
        engine_put(h->engine, t->shards[i].number, SPACE_STAGE, REPLAY_KEY, SLICE_NONE);
        t->shards[i].replay_since = CLOCK_NEVER;
    }
    host_wake(h, h->now);
}

/* The command may have read another topology file than this host runs. */
static int input_of(const struct host *h, const json_t *position)
{
    for (size_t i = 0; i < h->plan.input_count; i++)
        if (spec_is(position, "from", h->input_names[i]))
            return (int)i;
    return -1;
}

/* Only here is it known where the stage is: another replay may have come since the command looked.
 * One that has yet to reach the offset stays, but without `ordered` it may have settled records
 * beyond. */
static bool move(struct host *h, const json_t *position, struct error *err)
{
    int input = input_of(h, position);
    int partition = (int)spec_int(position, "partition");
    const struct shard *shard = stage_shard(h, engine_shard_of(h->engine, input, partition));
    if (!shard || !shard->asked)
        return true;
    int64_t offset = spec_int(position, "offset");
    int64_t at = 0;
    struct slice entry = SLICE_NONE;
    lanes_name(&h->key, &h->plan.inputs[input], partition);
    if (!engine_position(h->engine, input, partition, &at, err) ||
        !engine_get(h->engine, shard->number, SPACE_STAGE, buf_slice(&h->key), &entry, err))
        return false;
    if (offset <= at || spec_bool(position, "gap")) {
        engine_advance(h->engine, shard->number, input, partition, offset);
        entry = SLICE_NONE;
    } else if (entry.data) {
        lanes_reopen(&h->scratch, entry, offset);
        entry = buf_slice(&h->scratch);
    }
    engine_put(h->engine, shard->number, SPACE_STAGE, buf_slice(&h->key), entry);
    return true;
}

json_t *replay_repair(struct host *h, const json_t *request)
{
    struct tenure *t = &h->tenure;
    const json_t *positions = json_object_get(request, "positions");
    for (size_t i = 0; i < json_array_size(positions); i++)
        if (input_of(h, json_array_get(positions, i)) < 0)
            return repairs_refuse(
                "it runs with other inputs than the file has; 'etlctl apply' first");
    if (!tenure_retire(h))
        return NULL;
    struct error err;
    for (size_t i = 0; i < json_array_size(positions); i++) {
        if (!move(h, json_array_get(positions, i), &err)) {
            host_abort(h, &err);
            return NULL;
        }
    }
    int64_t since = spec_int(request, "since");
    for (struct shard *shard = t->shards; shard < t->shards + t->shard_count; shard++) {
        h->scratch.size = 0;
        pack_u64(&h->scratch, (uint64_t)MIN(since, shard->replay_since));
        if (shard->asked)
            engine_put(h->engine, shard->number, SPACE_STAGE, REPLAY_KEY, buf_slice(&h->scratch));
    }
    log_say(LOG_INFO, h->name, "replaying its input from %s",
            since ? clock_format(since).text : "the oldest record that is kept");
    return json_pack("{sb}", "paused", t->paused);
}
