/* The failure policy: who is at fault when a round fails, and what is tried next. It only moves
 * slots between states; the time and the noise for jitter are given to it.
 *
 * A round that fails is split until a record fails alone, and only that is charged. Past its
 * retries the record is a suspect, until the module is seen to work on a record that it was given
 * after this one first failed. Too many suspects with no such proof are an outage. */
#ifndef ETL_ADAPTERS_BLAME_H
#define ETL_ADAPTERS_BLAME_H

#include "adapters/window.h"
#include "base/backoff.h"

enum on_error {
    ON_ERROR_DEAD_LETTER,
    ON_ERROR_DROP,
    ON_ERROR_RETRY,
    ON_ERROR_STOP,
};

struct policy {
    int retries;
    struct backoff backoff;
    enum on_error on_error;
    int failure_streak;
    /* A round that fails is first tried again whole, and what overtook a record that is tried
     * again is delivered again after it. */
    bool is_sink;
};

struct moment {
    int64_t now;
    uint64_t noise;
};

/* Zeroed, but for `policy` and `window`, it is ready. */
struct blame {
    struct policy policy;
    struct window *window;
    uint64_t clock;  /* failures so far */
    uint64_t proven; /* the latest time at which a record that succeeded was taken */
    int troubled;    /* records that have failed since, and are not done */
    int streak;      /* suspects since, those that were convicted for want of input included */
    int stuck;       /* records past their retries that are tried for ever */
    int stalls;      /* failures in a row that blame no record */
    int64_t hold_until;
    bool outage;
    int sweeps;    /* of probes, in this outage */
    size_t reach;  /* the next probe: a suspect if 0, else a waiting record up to this rank */
    bool hopeless; /* it was failing already, and has failed again */
    bool must_stop;
};

/* Every slot in the round leaves SLOT_TAKEN. */
void blame_failure(struct blame *b, const struct round *round, const struct failure *why,
                   struct moment at);
/* The slot becomes done, unless it went out of turn in an outage. Suspects may become done too. */
void blame_success(struct blame *b, struct slot *s);
void blame_reject(struct blame *b, struct slot *s, const struct failure *why);
/* The same, but it is dropped if the policy says so. */
void blame_convict(struct blame *b, struct slot *s, const struct failure *why);
void blame_defer(struct blame *b, struct slot *s, int64_t after, struct moment at);
/* The slot comes back as it was. */
void blame_release(struct blame *b, struct slot *s);
/* There is no other record to try, so the suspects are taken to be at fault. */
void blame_run_out(struct blame *b);

/* A user has stepped in, so what is left gets a fresh try at once. */
void blame_pardon(struct blame *b);

/* During an outage: the one record to try now, or NULL. The window should first be given `reach`
 * waiting records, if it can be. */
struct slot *blame_probe(struct blame *b, struct moment at);

/* Whether enough records are in trouble that those which have not failed yet should wait. */
bool blame_is_wary(const struct blame *b);
bool blame_is_failing(const struct blame *b);

#endif
