/* The thread on which windows are evaluated, so that the stage reads on meanwhile, and can give up
 * a query. It touches no state: it is sent each window's chunks, and sends its results back. Both
 * queues are bounded, and windows come back in the order in which they went. */
#ifndef ETL_OPERATORS_SQL_RUNNER_H
#define ETL_OPERATORS_SQL_RUNNER_H

#include "operators/host.h"
#include "operators/sql/chunk.h"
#include "operators/sql/lineup.h"

/* One window of one group. It is the runner's from its first parcel until PARCEL_END is back. */
struct job {
    struct lineup *lineup;
    int64_t set, start, end;
    bool is_alone; /* no other group has windows, so its program may keep its memory */
    bool wanted[]; /* for each tenant */
};

enum parcel_kind {
    PARCEL_CHUNK,   /* down: `bytes`, from `place` */
    PARCEL_END,     /* both ways: the job has no more */
    PARCEL_ROWS,    /* up: `bytes` has each row's full size, in 64 bits, and its slice */
    PARCEL_MISHAP,  /* up: `reason`, and the `number`th record at `place`; or else `bytes` */
    PARCEL_OVERRUN, /* up: the tenant has been given up, for `reason` */
    PARCEL_BROKEN,  /* up: the stage cannot go on, for `reason` */
};

struct parcel {
    enum parcel_kind kind;
    struct job *job;
    struct tenant *tenant;
    struct buf bytes;
    struct chunk_place place;
    size_t number; /* counting those that belong to the window; SIZE_MAX for no record */
    char *reason;
    struct parcel *next;
};

struct job *job_new(struct lineup *l, int64_t set, int64_t start, int64_t end);
struct parcel *parcel_new(enum parcel_kind kind, struct job *job);
/* A PARCEL_END takes its job with it. */
void parcel_free(struct parcel *p);

struct runner;

/* Of a row that is longer than `max_record` only the head comes back. */
struct runner *runner_start(struct host *h, size_t max_record, struct error *err);
/* Gives up all work. Takes NULL. */
void runner_stop(struct runner *r);

/* The operator's `work` is called when these may give another answer. */
bool runner_has_room(struct runner *r);
struct parcel *runner_receive(struct runner *r);
/* Takes the parcel, even if there is no room. */
void runner_send(struct runner *r, struct parcel *p);

#endif
