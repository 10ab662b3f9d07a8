/* The socket between an adapter and its supervisor, which is the adapter's descriptor 3.
 *
 * Down, first the orders:
 *   {stage, storage, hidden, mode, start, adopt, restarts, error, ties}
 *   `stage` is a spec of config/topology.h, `storage` is as in plan.h. `mode` is "start", "run",
 *   "drain" (a run that polls no source) or "repair" (no operator is opened). `start` is the same
 *   for all adapters of one supervisor. `restarts` and `error` tell of adapters that died.
 *   `ties`, if there are any, is {awaited, is_awaited}: for a source with `after`, the specs by
 * name of those stages and all that come before them, upstream first; and whether it is among such.
 * then any of:
 *   {op: "drain", final, failed}  all upstream has finished; end when the input is worked off.
 *                         `failed` names an awaited stage that has, if there is one
 *   {op: "ties", ties}    they have changed
 *   {op: "repair", ticket, request}
 *   {op: "readers", readers}  the spec's `readers` have changed
 * SIGTERM stops it.
 *
 * Up:
 *   {op: "log", level, text}
 *   {op: "up", counts}                       whenever it gets shards, with each one's counts
 *   {op: "state", state, module_pids, error, waits_for}  whenever that changes
 *   {op: "meter", ...}                       measurements, as meter.h has them
 *   {op: "progress"}                         once, when it has committed some work
 *   {op: "reply", ticket, reply}
 *   {op: "end", outcome, error}
 *   `outcome` is "stopped", "drained", "failing" (a run gives up on it), "fatal" (the topology
 *   must stop), "elsewhere" (it is pinned to another host), "error" (it should be started again,
 *   after a backoff) or "again" (at once: a repair has moved its positions).
 */
#ifndef ETL_ADAPTERS_LINK_H
#define ETL_ADAPTERS_LINK_H

#include "base/channel.h"
#include "base/error.h"

#include <ev.h>
#include <pthread.h>
#include <stdatomic.h>

enum {
    LINK_FD = 3
};

struct host;

struct link {
    struct channel channel;
    pthread_mutex_t sending;
    struct host *host;
    ev_io on_order;
    ev_signal on_signals[3];
    json_t *last_state;
    bool told_progress;
    atomic_bool told_end;
};

/* Waits for the orders, which the caller frees, and from then on sends the log up. NULL if there
 * is no supervisor. */
json_t *link_open(struct link *l);
void link_close(struct link *l);

/* Passes later orders to stage_obey(), and ends the stage on a signal. */
void link_listen(struct link *l, struct ev_loop *loop, struct host *host);

/* These take the reference. */
void link_send(struct link *l, json_t *message);
void link_send_state(struct link *l, json_t *state);

/* Sends "end" unless that has been sent, and says whether it did. `error` may be NULL. */
bool link_send_end(struct link *l, const char *outcome, const char *error);
/* For `struct last_words`, with the link as its context. */
void link_last_words(void *context, const struct error *why);

#endif
