/* Linked around the engine, this makes an etl-adapter whose commits are not atomic, to show that
 * the checker can fail. With CHAOS_BROKEN=lose, outputs commit one commit after their positions;
 * with CHAOS_BROKEN=double, one before. Either is right as long as nothing is killed. */
#include "base/pack.h"
#include "topics/engine.h"

#include <stdlib.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
__typeof__(engine_emit) __real_engine_emit, __wrap_engine_emit;
__typeof__(engine_advance) __real_engine_advance, __wrap_engine_advance;
__typeof__(engine_commit) __real_engine_commit, __wrap_engine_commit;

static struct buf late_outputs, late_positions;
static bool has_emitted; /* since the last commit */

static bool is_losing(void)
{
    const char *how = getenv("CHAOS_BROKEN");
    return how && strcmp(how, "lose") == 0;
}

void __wrap_engine_emit(struct engine *e, int output, struct slice key, struct slice value)
{
    has_emitted = true;
    if (!is_losing()) {
        __real_engine_emit(e, output, key, value);
        return;
    }
    pack_u32(&late_outputs, (uint32_t)output);
    pack_slice(&late_outputs, key);
    pack_slice(&late_outputs, value);
}

void __wrap_engine_advance(struct engine *e, int shard, int input, int partition,
                           int64_t next_offset)
{
    if (is_losing() || !has_emitted) {
        __real_engine_advance(e, shard, input, partition, next_offset);
        return;
    }
    pack_u32(&late_positions, (uint32_t)shard);
    pack_u32(&late_positions, (uint32_t)input);
    pack_u32(&late_positions, (uint32_t)partition);
    pack_u64(&late_positions, (uint64_t)next_offset);
}

void __wrap_engine_commit(struct engine *e)
{
    __real_engine_commit(e);
    for (struct unpacker u = {.rest = buf_slice(&late_outputs)}; u.rest.size > 0;) {
        int output = (int)unpack_u32(&u);
        struct slice key = unpack_slice(&u);
        __real_engine_emit(e, output, key, unpack_slice(&u));
    }
    for (struct unpacker u = {.rest = buf_slice(&late_positions)}; u.rest.size > 0;) {
        int shard = (int)unpack_u32(&u);
        int input = (int)unpack_u32(&u);
        int partition = (int)unpack_u32(&u);
        __real_engine_advance(e, shard, input, partition, (int64_t)unpack_u64(&u));
    }
    late_outputs.size = late_positions.size = 0;
    has_emitted = false;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
