/* The `postgres` source's talk with the server, in jobs of worker.h.
 *
 * The server makes the JSON, since it knows every type. It sorts by the cursor, since it knows that
 * type's order. And it cuts a row that is too long, since libpq would hold all of it. */
#ifndef ETL_OPERATORS_POSTGRES_SOURCE_ROWS_H
#define ETL_OPERATORS_POSTGRES_SOURCE_ROWS_H

#include "base/pack.h"
#include "operators/postgres/connection.h"

#include <jansson.h>

enum rows_state {
    ROWS_NEW,
    ROWS_MORE,
    ROWS_ENDED,
    ROWS_FAILED, /* for the reason in `err` */
};

/* One run of the query. Zero it, and set the first two. */
struct rows {
    const json_t *options; /* the stage's */
    char *cursor;          /* for $1, or NULL while there is none; owned */
    enum rows_state state;
    struct error err;
    struct buf batch; /* what the last job read, even if it failed after that */
    struct buf scratch;
};

struct row {
    struct slice json;
    size_t full_size;    /* more than `json` has, if that is only the head */
    const char *problem; /* why it is no record; or NULL */
    /* Even of a row that is no record: with `cursor` that column's text, and with `deletes` an
     * object of the key's columns. Absent if it is null or too long. */
    struct slice mark;
};

/* The job: replaces the batch with the rows that come next. It has disconnected unless it leaves
 * ROWS_MORE. */
void rows_fetch(struct pg *pg, void *rows);
/* Takes the next row from a batch. */
struct row rows_unpack(struct unpacker *batch);
void rows_free(struct rows *r);

#endif
