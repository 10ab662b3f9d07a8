/* An adapter that a command starts for itself, to make repairs in a stage that nobody runs. */
#ifndef ETL_SUPERVISOR_STAND_IN_H
#define ETL_SUPERVISOR_STAND_IN_H

#include "base/channel.h"
#include "base/spawn.h"

/* Zeroed, there is none. */
struct stand_in {
    const char *stage;
    struct process process;
    struct channel channel;
};

static inline bool stand_in_is_there(const struct stand_in *s)
{
    return s->process.pid > 0;
}

/* Returns once it has its shards. The caller sees to it that no supervisor starts the stage
 * meanwhile. `spec` must outlive it. */
MUST_CHECK bool stand_in_start(struct stand_in *s, const json_t *storage, const json_t *hidden,
                               const json_t *spec, struct error *err);
void stand_in_stop(struct stand_in *s);

/* Takes a message of adapters/link.h, and gives the adapter's "reply" to it, or else its "end";
 * NULL if there is neither. */
json_t *stand_in_ask(struct stand_in *s, json_t *order);
/* Does not wait. If the adapter has ended there is none any more, and false if it failed. */
MUST_CHECK bool stand_in_check(struct stand_in *s, struct error *err);

#endif
