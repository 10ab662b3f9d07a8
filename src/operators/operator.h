/* An operator is what a stage does to records. The stage loop owns everything else: reading,
 * order, retries, schedules and the commit. host.h is the loop as an operator sees it. */
#ifndef ETL_OPERATORS_OPERATOR_H
#define ETL_OPERATORS_OPERATOR_H

#include "config/kind.h"
#include "operators/host.h"

/* How records may be handed to an operator. */
struct needs {
    enum scope scope;
    bool one_per_key;  /* a key's next record waits until this one's state can be read */
    bool by_key;       /* records of one key must not overtake each other in its hands */
    bool pinned;       /* it works on files of the host that first runs it */
    bool whole_rounds; /* outputs belong to a round, not a record, so it must commit as one */
    bool headers;      /* records come with their headers */
};

/* Only `needs`, `open`, `close` and `work` are required. A source with `trigger` is polled, and
 * one without reads its input as a processor does. */
struct operator_kind {
    struct kind kind;
    struct needs (*needs)(const json_t *spec);

    void *(*open)(struct host *host, const json_t *options, struct error *err);
    /* Lets go of everything at once, tickets included, and calls no host function. */
    void (*close)(void *self);

    /* Called whenever anything may have changed. Takes records, or makes them, without waiting. */
    void (*work)(void *self);
    /* Begins a run of a source, which ends in host_end_run(). */
    void (*trigger)(void *self);
    /* Asks it to wind down, and says whether it has. Called until it does. */
    bool (*stop)(void *self);

    /* Under `etlctl run`, its input has run out. It emits what that allows; or if the run is
     * `final`, all that it holds. Says whether it has, and is called until it does. */
    bool (*conclude)(void *self, bool final);
    /* Carries out a request of `etlctl query`, and gives the reply. `self` may be NULL. */
    json_t *(*request)(struct host *host, void *self, const json_t *request);

    /* Writes out what it keeps from the outside world. Gives the reply, or NULL to be asked again
     * in the next turn. */
    json_t *(*flush)(void *self);

    /* Gives back, with host_release(), the round that holds the ticket. Required of an operator
     * that keeps tickets from one call to the next. */
    void (*recall)(void *self, const struct ticket *t);

    /* The input of a shard, as `struct sweep` counts them, is about to come again from this time
     * on. Forgets some of what would make it pass those records over, and says whether that was
     * all. */
    bool (*rewind)(void *self, size_t shard, int64_t since);

    /* The record key that an entry of SPACE_OPERATOR belongs to, and shares a shard with. Without
     * one, a migration puts the entry in the first shard. */
    struct slice (*owner)(struct slice name);

    /* Makes effects outside the engine durable, just before each commit. */
    bool (*prepare)(void *self, struct error *err);

    /* Frees buffers that it keeps for later work, since there has been little for a while. */
    void (*shrink)(void *self);

    /* Adds the ids of its processes, and says whether it is resting with none. */
    bool (*describe)(const void *self, json_t *pids);
};

extern const struct operator_kind consume_kind, file_source_kind, file_sink_kind, key_filter_kind;
extern const struct operator_kind listen_kind, postgres_source_kind, postgres_sink_kind;
extern const struct operator_kind sql_kind, lookup_kind;
extern const struct operator_kind split_kind, filter_kind, route_kind, join_kind;

/* For a kind that gives every ticket back at once: replaces the round with the next, and says
 * whether that has any. */
bool round_renew(struct host *h, struct round *round, size_t most);

/* For the check of a kind that cannot go on while a record waits for another try. */
void refuse_holding(struct draft *d);

/* Needs for a kind to which no record depends on another. */
struct needs needs_nothing(const json_t *spec);
/* Needs for a kind that must run as one instance. */
struct needs needs_single(const json_t *spec);
/* And for one that must stay on one host. */
struct needs needs_pinned(const json_t *spec);
/* SCOPE_KEYED if every record that the stage reads has a key, else SCOPE_SINGLE. */
enum scope scope_by_key(const json_t *spec);

#endif
