/* A running stage: the parts of the loop, and what they call in each other. For adapters/ only.
 *
 *   stage.c    the life cycle
 *   tenure.c   taking up shards, and letting go of them
 *   commit.c   when to commit
 *   host.c     what all parts ask of the stage
 *   intake.c   which records the operator gets
 *   results.c  what the operator gives back, up to settling
 *   state.c    the operator's state
 *   dead.c     dead letters and their other tries
 *   pin.c      which host a stage on local files belongs to
 *   polls.c    the runs of a source
 *   after.c    when a source that waits for other stages is due
 *   space.c    the pause before the disk is full
 *   shrink.c   giving memory back
 *   requests.c how requests arrive, and replies leave
 *   repairs.c  changes that a user asks for; three kinds have a file of their own:
 *   pause.c    pausing and resuming
 *   replay.c   reading an input again
 *   amend.c    setting and forgetting state */
#ifndef ETL_ADAPTERS_STAGE_H
#define ETL_ADAPTERS_STAGE_H

#include "adapters/blame.h"
#include "adapters/counts.h"
#include "adapters/lanes.h"
#include "adapters/meter.h"
#include "operators/operator.h"

#include <ev.h>

enum phase {
    PHASE_UNASSIGNED,
    PHASE_STANDBY,  /* another host has the work */
    PHASE_CLAIMING, /* see pin.c */
    PHASE_WORKING,
    PHASE_STOPPING,
    PHASE_ENDED,
};

struct shard {
    int number;
    struct counts counts;
    int64_t stored[COUNTERS]; /* the counts as the engine has them */
    bool counts_changed, succeeded;
    bool asked;            /* to make the repair that is at hand */
    int64_t replay_since;  /* of a replay that the operator has yet to hear of; or CLOCK_NEVER */
    bool has_queue;        /* of dead letters to try again */
    int64_t queue_reached; /* the serial from which they are yet to be read */
    int64_t queue_highest; /* of those that have been */
};

struct polls {
    bool running, asked, finished;
    bool has_looked; /* see after.c: a look has begun, and no run or pause has outdated it */
    int failures;
    int64_t mark;  /* that this run is for; see lookout.h */
    int64_t began; /* the last run, by the wall clock */
    int64_t due;   /* the next, by the wall clock */
    int64_t then;  /* the one after the last, if that succeeds */
};

struct disk_watch {
    bool is_short;
    size_t commit_limit; /* in bytes; 0 if the disk sets none */
    int64_t next_look;
    int64_t commit_seen; /* `last_commit` at the last look */
};

/* A repair that takes several turns. Zeroed, there is none. */
struct repair {
    bool pending;    /* it has been asked for in this turn */
    bool holds_work; /* no round or run may begin */
    bool retires;    /* see tenure_retire() */
    int64_t began;
    int64_t count; /* of what it has changed */
    struct sweep sweep;
    int space;
};

/* All that lasts for one assignment of shards. Zeroed, there is none. */
struct tenure {
    void *self; /* the operator */
    struct shard *shards;
    size_t shard_count;
    struct window window;
    struct lanes lanes;
    struct blame blame;
    struct polls polls;
    struct disk_watch disk;
    uint8_t *dead_keys; /* a Bloom filter of the keys that have dead letters; or NULL */
    size_t unsaved;     /* bytes of records settled since the last commit began */
    int64_t skip_until; /* how long a `skip` watches for a record to stick; or 0 */
    struct repair repair;
    bool settles_later; /* see host_finish_round() */
    bool is_hurried;    /* see host_hurry() */
    bool end_marked;
    bool ran_dry; /* its input has been empty since the last commit began */
    bool halted;
    bool paused;
    bool rewinding; /* see replay.c */
};

struct host {
    struct ev_loop *loop;
    const json_t *orders; /* see link.h */
    const json_t *spec, *options;
    const char *name;
    const struct operator_kind *kind;
    struct needs needs;
    bool ordered;
    int workers;
    size_t max_record;
    const json_t *key_paths;
    json_t *readers; /* if they are no longer the spec's */
    json_t *ties;    /* see link.h; or NULL */
    struct after *after;
    char *failed_before; /* the awaited stage that a run has given up on; or NULL */
    const char **input_names;
    struct storage storage;
    struct stage_plan plan;
    struct engine *engine;
    struct link *link;
    struct meter *meter;

    enum phase phase;
    struct tenure tenure;
    bool only_repairs, draining, is_final, reported_for_duty, worked;
    const char *outcome; /* see link.h */
    struct error error;  /* for the outcome "error" */
    struct requests *requests;

    int64_t now; /* steady, as of this turn */
    int64_t wake_at;
    int64_t last_commit;
    size_t swelling;   /* see shrink.c */
    int64_t shrink_at; /* or 0 */
    int reads_left;    /* in this turn */
    int64_t rate_gap;  /* microseconds between records; 0 for no limit */
    int64_t rate_due;
    int64_t quiet_until; /* see stage_may_complain() */
    int complaints;
    struct buf key, scratch;

    ev_prepare on_turn;
    ev_io on_engine;
    ev_timer on_wake;
};

static inline bool stage_is(const struct host *h, enum role role)
{
    return h->kind->kind.role == role;
}

/* Whether it makes its records in runs, as most sources do, and reads no input. */
static inline bool stage_is_polled(const struct host *h)
{
    return h->kind->trigger != NULL;
}

/* stage.c */

/* Runs the stage that `orders` describes until it ends, and gives the exit status. */
int stage_run(struct ev_loop *loop, struct link *link, const json_t *orders);
/* An order from the supervisor, after the first. */
void stage_obey(struct host *h, const json_t *order);
/* Winds down, commits what is finished, and ends with this outcome unless there is one already. */
void stage_end(struct host *h, const char *outcome);

/* host.c */

struct shard *stage_shard(struct host *h, int number);
void stage_note_error(struct host *h, const char *reason);
/* Whether a new round or run must wait for a pause or a repair. */
bool stage_is_held(const struct host *h);
/* Keeps a flood of warnings about single records out of the log. */
bool stage_may_complain(struct host *h);
struct moment stage_moment(void);

/* tenure.c */

MUST_CHECK bool tenure_begin(struct host *h, struct error *err);
/* Ends PHASE_CLAIMING. */
MUST_CHECK bool tenure_begin_work(struct host *h, struct error *err);
/* For a repair that the operator's work would undo: winds the operator down, commits what it has
 * finished, and drops the rest. Call it in each turn until it gives true. The adapter ends once the
 * repair is over, and the next one goes on from the last commit. */
bool tenure_retire(struct host *h);
/* Drops all that has not been committed. */
void tenure_end(struct host *h);

/* commit.c */

void commit_if_ready(struct host *h);
/* Whether everything is committed. */
bool commit_is_idle(const struct host *h);
/* Whether so much waits for a commit that no more should be added. */
bool commit_is_overdue(const struct host *h);

/* intake.c */

/* Whether all that a drain has to do has been read. */
bool intake_is_exhausted(struct host *h);

/* Reads a record for a stage that has no operator to ask for one; NULL if there is none yet. */
struct slot *intake_read_first(struct host *h);

/* results.c */

void results_put(struct ticket *t, enum space space, struct slice key, struct slice value);
/* Settles every slot that is done and whose turn it is. */
void results_settle(struct host *h);
/* Settles what host_finish_round() has put off. Call it in each turn, after the operator works. */
void results_catch_up(struct host *h);

/* dead.c */

struct casualty {
    const char *reason;
    struct slice value;
    size_t full_size;
    bool emitted, with_input;
    const char *output; /* that it was emitted to; NULL if it is no record */
    struct slice label; /* for another try */
    /* From host_condemn(): `from` and `queries`, and the key in place of the slot's. */
    const json_t *details;
    struct slice key;
};

MUST_CHECK bool dead_open(struct host *h, struct error *err);
void dead_write(struct host *h, const struct slot *s, const struct casualty *c);
/* For a slot that settles with no dead letter of its own. */
void dead_note_success(struct host *h, const struct slot *s);
/* Adds the next letter that is to be tried again to the window; NULL if there is none. */
struct slot *dead_next(struct host *h);
void dead_dequeue(struct host *h, const struct slot *s);

/* pin.c */

/* A claim that is new counts only once it has committed. */
MUST_CHECK bool pin_claim(struct host *h, bool *is_ours, struct error *err);

/* polls.c */

void polls_open(struct host *h);
void polls_tick(struct host *h);
/* When the next run is due, by the wall clock; or CLOCK_NEVER. */
int64_t polls_next(const struct host *h);
/* An endless source never succeeds, so a run that lasts and publishes counts too. */
bool polls_are_failing(struct host *h);

/* after.c */

/* Call it in each turn in which a run could begin. Under `etlctl run` it may finish the polls. */
bool after_is_due(struct host *h);
/* What a source that has new work waits for; or NULL. */
const char *after_obstacle(const struct host *h);
void after_free(struct after *a);

/* space.c */

/* Call it in each turn, before the operator works. */
void space_watch(struct host *h);

/* shrink.c */

void shrink_note_commit(struct host *h, size_t bytes);
/* Call it in each turn, after the commit. */
void shrink_if_calm(struct host *h);

/* requests.c */

struct requests *requests_new(void);
void requests_free(struct requests *r);
void requests_add(struct host *h, const json_t *order);
/* Call it in each turn, before the operator works, and once more after the last commit. */
void requests_serve(struct host *h);
/* The tenure has ended, with all that it had not committed. */
void requests_abandon(struct host *h);

/* repairs.c */

/* Makes the repair in the shards that are `asked`, for the next commit, and gives the reply; or
 * NULL to be asked again later. */
json_t *repairs_make(struct host *h, const json_t *request);
/* Call it after requests_serve(), to let go of a repair that is over or no longer asked for. */
void repairs_end_turn(struct host *h);
json_t *repairs_refuse(const char *why);

/* pause.c */

MUST_CHECK bool pause_open(struct host *h, struct error *err);
json_t *pause_repair(struct host *h, const json_t *request);

/* replay.c */

MUST_CHECK bool replay_open(struct host *h, struct error *err);
/* Call it in each turn in which the operator may work, before that. */
void replay_tick(struct host *h);
json_t *replay_repair(struct host *h, const json_t *request);

/* amend.c */

json_t *amend_repair(struct host *h, const json_t *request);

#endif
