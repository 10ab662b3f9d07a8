/* The *journal*: the updates that the stage has taken and PostgreSQL has not.
 *
 * An update first commits with the stage's work, and only then goes to the server. So the table is
 * never ahead of the stage, and a lookup that is made again after a crash sees what it saw before.
 * Each fragment's updates are a lane of the sink's bookkeeping table, which makes the write-back
 * exactly once. A function that fails has aborted the stage. */
#ifndef ETL_OPERATORS_LOOKUP_UPDATES_H
#define ETL_OPERATORS_LOOKUP_UPDATES_H

#include "operators/host.h"
#include "operators/postgres/encode.h"
#include "operators/postgres/load.h"

/* Some updates of one fragment. */
struct backlog {
    size_t fragment;
    struct buf log;    /* each update's serial, whether it is superseded, input, key and record */
    size_t saved;      /* how much of that is in the state */
    struct buf blocks; /* the first serial of each piece that is */
    struct map latest; /* by key: the last update, if one of its shape may take its place */
    size_t rows;       /* the updates that are not superseded */
    int64_t since;     /* when the first came, by the steady clock */
    bool is_due;
};

enum shipping {
    SHIPPING_NONE,
    SHIPPING_SEALED,     /* it waits for a commit to begin */
    SHIPPING_COMMITTING, /* and to end */
    SHIPPING_READY,
};

struct updates {
    struct host *host;
    uint64_t id; /* names its lanes */
    int64_t serial;
    bool has_changed;
    struct backlog *open; /* for each fragment */
    size_t fragment_count, bytes;
    bool is_tied; /* one of those may depend on another fragment's, so they can only go together */

    /* One write-back at a time. While its job runs, all from here on is the job's. */
    enum shipping shipping;
    struct backlog *shipment;
    size_t shipment_count;
    bool is_recovered; /* it is from before this start, when fragments may have been others */
    json_t *options;
    char *owner;
    struct table *table;
    struct encoder encoder;
    struct batch batch;
    struct update *listed; /* for each row of that */
    struct load load;
    int64_t writing_us;
};

/* Free it either way. `options` is the map under `lookup`. */
MUST_CHECK bool updates_open(struct updates *j, struct host *h, const json_t *options);
void updates_free(struct updates *j);

/* With a `shape` other than 0, it supersedes the key's last update if that had the same. */
void updates_add(struct updates *j, size_t fragment, struct slice key, uint64_t shape,
                 const struct ticket *t);
/* For the operator's `prepare`. */
void updates_save(struct updates *j);

/* The rows of a fragment that the server has yet to get. */
size_t updates_unflushed(const struct updates *j, size_t fragment);
/* The serial before which the server has all. */
int64_t updates_flushed(const struct updates *j);

/* Ships the backlogs that are due, if no others are under way. Says whether a job may now write. */
bool updates_advance(struct updates *j);
/* A job for operators/postgres/worker.h, on a `struct updates`. */
void updates_write(struct pg *pg, void *context);
/* After that job. If it has failed it may be run again. */
MUST_CHECK bool updates_end_write(struct updates *j, struct error *err);

#endif
