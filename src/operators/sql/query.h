/* A statement, checked as a query on streams. */
#ifndef ETL_OPERATORS_SQL_QUERY_H
#define ETL_OPERATORS_SQL_QUERY_H

#include "sql/parse.h"

/* The indexes of the extras that queries may use. */
enum {
    EXTRA_PROCTIME,
    EXTRA_WINDOW_START,
    EXTRA_WINDOW_END,
    EXTRAS,
};

/* The records of one input, placed in time. */
struct stream {
    const char *input;
    const char *time; /* a field path; NULL for proctime(), and without a window */
};

struct query {
    struct statement *statement; /* its scans' sources are indexes of `streams` */
    struct stream *streams;      /* each once, in order of input and time */
    size_t stream_count;
    int64_t size, slide; /* of its windows, in milliseconds; 0 if it goes record by record */
};

/* `inputs` ends with NULL; NULL itself lets any name through. */
struct query *query_parse(const char *text, const char *const *inputs, struct sql_error *err);
/* Takes NULL. */
void query_free(struct query *q);

/* Appends a text that is the same for just those queries that see the same records in the same
 * windows, such as "TUMBLE(asks by ts, bids by ts; 5000)". Open windows are stored under it. */
void query_add_signature(struct buf *out, const struct query *q);

#endif
