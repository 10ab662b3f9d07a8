/* The stage loop, as an operator sees it.
 *
 * A ticket stands for one input record. What is emitted or put under it counts only when it is
 * finished, and then commits with the record's position. No commit begins during a call of an
 * operator's function or watcher, so all that one call finishes commits together. */
#ifndef ETL_OPERATORS_HOST_H
#define ETL_OPERATORS_HOST_H

#include "base/error.h"
#include "topics/topic.h"

struct host;
struct ev_loop;

struct ev_loop *host_loop(const struct host *h);
const json_t *host_spec(const struct host *h);
const char *host_name(const struct host *h);
const struct stage_plan *host_plan(const struct host *h);
/* A file of the operator's own in the stage's folder. The caller frees the path. */
char *host_path(const struct host *h, const char *name);

/* Has `work` called again by this time on the steady clock. The request lasts until then, or
 * until the next call of `work`. */
void host_wake(struct host *h, int64_t when);
/* The environment is broken: nothing more commits, and the stage starts afresh. */
void host_abort(struct host *h, const struct error *err);

/* Taking records */

struct ticket {
    struct record record;
    const char *from;
    int attempt; /* from 1 */
    /* For another try of a letter from host_condemn(): its `queries`. Otherwise NULL. */
    const json_t *queries;
};

/* Tickets that are worked on together. A zeroed round is empty. An operator sets an entry to NULL
 * when it has given that ticket back. */
struct round {
    struct ticket **tickets;
    size_t count;
    size_t capacity;
    size_t bytes;
    size_t limit;
    size_t most_bytes; /* the operator's choice; 0 for as many as the window allows */
    bool gathering;    /* the operator waits for more before it begins on these */
};

/* Adds what records may be worked on now, up to `most` in all. Returns true if waiting for more
 * would be no use. */
bool host_fill(struct host *h, struct round *round, size_t most);
void round_clear(struct round *round);
void round_free(struct round *round);

/* Appends a text that is the same on every delivery of the record, and for no other. */
void host_identify(const struct host *h, const struct ticket *t, struct buf *id);

/* Results */

struct output {
    int index; /* 0 for the main output */
    struct slice value;
    size_t full_size; /* if more than `value` has: that is only the head */
    struct slice key;
    /* If absent, the ticket's: whole if `value` is the very slice of the ticket's record, and
     * otherwise only its stream. */
    struct slice label;
    bool has_key;        /* else the key is the `key` option's, or the ticket's */
    const char *problem; /* why it is a dead letter; or NULL */
};

/* The index of a named output, or -1. */
int host_output(const struct host *h, struct slice name);
/* One that is too long, or lacks its key field, becomes a dead letter. */
void host_emit(struct host *h, struct ticket *t, const struct output *output);

/* A dead letter, unless `on_error` is drop, that does not undo what else is under the ticket. */
struct condemned {
    const char *reason;
    struct slice key, value;
    const char *from;
    const json_t *queries; /* the names of those that it has failed; or NULL */
    bool may_retry;        /* it is the ticket's record, and another try would double nothing */
};

/* With no ticket it counts at once. */
void host_condemn(struct host *h, struct ticket *t, const struct condemned *c);
/* The record is kept for a later output, so it does not count as dropped. */
void host_keep(struct ticket *t);

/* State belongs to the ticket's shard. With no ticket, as in a source, it is the first shard's
 * and a change counts at once. Reading sees the changes of tickets whose turn to commit has come.
 * A read that fails has aborted the stage. Otherwise these are as in engine.h. */
MUST_CHECK bool host_get(struct host *h, const struct ticket *t, enum space space, struct slice key,
                         struct slice *value);
void host_put(struct host *h, struct ticket *t, enum space space, struct slice key,
              struct slice value);

MUST_CHECK bool host_scan(struct host *h, const struct ticket *t, enum space space,
                          struct slice first, state_visitor *visit, void *context);

/* Visits up to `most` entries in each shard, from where `cursor` was left, and deletes those for
 * which `stale` is true. Returns false after the last, with the cursor back at the start. */
struct sweep {
    size_t shard;   /* an index among those that are held */
    bool one_shard; /* it ends with that one */
    struct buf next;
};
typedef bool stale_test(void *context, struct slice key, struct slice value);
bool host_sweep(struct host *h, enum space space, struct sweep *cursor, size_t most,
                stale_test *stale, void *context);

/* Giving tickets back. Each of these ends the operator's use of them. */

struct failure {
    const char *reason;
    struct slice log; /* the module's last lines */
    bool blameless;   /* no record can be at fault */
    /* Whether the records are taken in order, and if so how many were seen to be done with. */
    bool in_order;
    size_t answered;
};

void host_finish(struct host *h, struct ticket *t);
/* Finishes and clears the round. Its results may be stored only after the next call of `work`, so
 * that a module has its next round meanwhile. */
void host_finish_round(struct host *h, struct round *round);
/* A dead letter at once. */
void host_reject(struct host *h, struct ticket *t, const struct failure *why);
/* The record itself is at fault, so no other has to show that; `on_error` says what becomes of it.
 */
void host_give_up(struct host *h, struct ticket *t, const struct failure *why);
/* To be tried again in `after` milliseconds, or after a backoff if that is -1, at no charge. */
void host_defer(struct host *h, struct ticket *t, int64_t after, const char *reason);
/* These two clear the round. One that fails may be empty. */
void host_fail(struct host *h, struct round *round, const struct failure *why);
void host_release(struct host *h, struct round *round);
/* From its next round on, the ticket goes alone. */
void host_isolate(struct host *h, struct ticket *t);

/* Outputs that are no one record's */

int host_partitions(const struct host *h, size_t input);
/* How many shards are held. */
size_t host_shards(const struct host *h);
/* As host_begin(), in one of them. */
struct ticket *host_begin_in(struct host *h, size_t shard);
/* Whether it may make any now: the stage works, has room, and is not held by a pause or repair. */
bool host_may_emit(struct host *h);

/* Notes where the inputs end now. host_has_read_up() is true once all before that has been taken
 * and has settled. On Kafka it asks the brokers. A failure has aborted the stage. */
void host_mark_inputs(struct host *h);
bool host_has_read_up(const struct host *h);

/* Health */

/* False while the stage backs off. */
bool host_may_start(struct host *h);
void host_count_restart(struct host *h);
/* One more of its modules is at work (1), or one fewer (-1). */
void host_count_busy(struct host *h, int change);
/* Lookups that a cache did and did not answer. They commit with the stage's next work. */
void host_count_cache(struct host *h, int64_t hits, int64_t misses);
/* A module that had failed to stay up now does. */
void host_recovered(struct host *h);
/* No answer can be trusted: the stage is failing, and gets no records until it is restarted. */
void host_halt(struct host *h, const char *reason);

/* Sources */

/* Whether each source has only one run, which must end, as under `etlctl run`. */
bool host_runs_once(const struct host *h);
/* False while enough waits to be committed, or the stage is paused. `work` is called when that
 * changes. */
bool host_has_room(const struct host *h);
/* True while the disk is nearly full, or a user has paused the source. */
bool host_is_paused(const struct host *h);
/* A ticket with no record, to emit under; then finish or discard it. */
struct ticket *host_begin(struct host *h);
void host_discard(struct host *h, struct ticket *t);
/* `why` is NULL if the run succeeded. A run that a stop cuts short needs no end. */
void host_end_run(struct host *h, const struct failure *why);

#endif
