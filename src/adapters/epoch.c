#include "operators/epoch.h"

#include "adapters/letter.h"
#include "adapters/stage.h"
#include "base/random.h"

#include <inttypes.h>
#include <stdlib.h>

/* In SPACE_STAGE, whose entries a migration gives to every shard. */
#define EPOCH_KEY SLICE_LITERAL("epoch")

void epoch_renew(struct host *h, size_t shard)
{
    char *epoch = mem_format("%016" PRIx64, random_u64());
    engine_put(h->engine, h->tenure.shards[shard].number, SPACE_STAGE, EPOCH_KEY, slice_of(epoch));
    free(epoch);
}

bool epoch_open(struct host *h, struct error *err)
{
    for (size_t i = 0; i < h->tenure.shard_count; i++) {
        struct slice epoch = SLICE_NONE;
        if (!engine_get(h->engine, h->tenure.shards[i].number, SPACE_STAGE, EPOCH_KEY, &epoch, err))
            return false;
        if (!epoch.data)
            epoch_renew(h, i);
    }
    return true;
}

bool host_is_committed(const struct host *h)
{
    return commit_is_idle(h);
}

bool host_is_committing(const struct host *h)
{
    return engine_committing(h->engine);
}

void host_hurry(struct host *h)
{
    h->tenure.is_hurried = true;
}

bool epoch_name_lane(struct host *h, const struct ticket *t, bool former, struct buf *name)
{
    struct slice epoch = SLICE_NONE;
    if (!host_get(h, t, SPACE_STAGE, EPOCH_KEY, &epoch))
        return false;
    buf_add(name, epoch);
    json_t *letter = ((const struct slot *)t)->letter;
    if (letter) {
        int shard = 0;
        int64_t serial = 0;
        letter_number(letter, &shard, &serial);
        buf_format(name, "/retry/%" PRId64 "/", serial);
        host_identify(h, t, name);
        return true;
    }
    const struct topic *input = &h->plan.inputs[t->record.input];
    buf_format(name, "/%s/%s", input->stage, input->output);
    if (h->storage.kafka && !former)
        buf_format(name, "/%d", t->record.partition);
    return true;
}
