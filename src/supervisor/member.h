/* The supervisor's side of one stage: starts its adapter, listens to it, and starts it again. */
#ifndef ETL_SUPERVISOR_MEMBER_H
#define ETL_SUPERVISOR_MEMBER_H

#include "base/spawn.h"
#include "supervisor/gauge.h"
#include "supervisor/peer.h"

enum {
    /* An adapter that lasted this long was well, even if it had no work. */
    MEMBER_HEALTHY_MS = 10000
};

enum member_state {
    MEMBER_HELD,    /* down until it is wanted */
    MEMBER_WAITING, /* to be started again */
    MEMBER_STARTING,
    MEMBER_UP,
    MEMBER_LINGERING, /* on its way to being held; its source's run may still finish */
    MEMBER_LEAVING,   /* on its way to being held */
    MEMBER_STOPPING,  /* for good */
    MEMBER_FINISHED,
    MEMBER_STATES,
};

struct member;

/* What all members of one supervisor have in common. */
struct crew {
    struct ev_loop *loop;
    json_t *orders; /* as in adapters/link.h, less what is a stage's own */
    /* Is given replies to repairs, and NULL when the member's adapter is gone. */
    void (*on_reply)(void *context, const struct member *m, const json_t *message);
    void *context;
};

struct member {
    const struct crew *crew;
    json_t *spec; /* for its next adapter */
    json_t *ties; /* see adapters/link.h; or NULL */
    const char *name, *id;
    enum member_state state;
    bool draining;
    bool final;          /* it drains, and its input is complete */
    char *failed_before; /* see member_drain() */
    bool paused;         /* its adapter last said so */
    bool failed;         /* a run has given up on it */
    bool elsewhere;      /* it is pinned to another host */
    bool placed;         /* it has been up here, so --adopt has had its effect */
    bool has_worked;     /* it has been up since it was last held */
    bool fatal;          /* it asks for the topology to stop */

    json_t *baseline;  /* each shard's counts when it first had it; NULL until it is up */
    json_t *report;    /* the adapter's last "state" */
    json_t *farewell;  /* its "end" */
    char *error;       /* why an adapter last died; or NULL */
    int errors, kills; /* of adapters, since one made progress */
    int untold;        /* restarts that no adapter has counted yet */

    struct gauge gauge;

    struct process process;
    struct peer peer;
    int64_t started_at;
    ev_child on_exit;
    ev_timer on_timer;
};

/* Starts an adapter, which then waits for its orders. Gives our end of its socket, or -1. */
int member_spawn(struct process *p, const json_t *spec, struct error *err);

/* It begins held, and keeps a reference to the spec. */
struct member *member_new(const struct crew *crew, const json_t *spec);
/* It has no adapter. */
void member_free(struct member *m);

/* An adapter that is running learns only of the new spec's readers. */
void member_revise(struct member *m, const json_t *spec);
/* It does learn of these, which may be NULL. */
void member_tie(struct member *m, const json_t *ties);

/* Says what is wanted, as often as one likes. Not wanted, it is MEMBER_HELD within
 * member_leaving_time(), whatever it is doing. Wanted again from there, it starts afresh. */
void member_want(struct member *m, bool wanted);
int64_t member_leaving_time(const struct member *m);

/* `failed` is the name of an awaited stage that has, or NULL. */
void member_drain(struct member *m, bool final, const char *failed);
/* A second call does not wait for work to be committed. */
void member_stop(struct member *m);

/* As `status` shows them. The error may be NULL. */
const char *member_condition(const struct member *m);
const char *member_error(const struct member *m);
/* {state, pid, module_pids, error, waits_for, gauge: gauge_read()}. */
json_t *member_status(const struct member *m);

#endif
