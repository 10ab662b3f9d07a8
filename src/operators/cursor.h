/* A source's `cursor`: records that share a value commit together with it, once it is known that
 * no more of them will come. */
#ifndef ETL_OPERATORS_CURSOR_H
#define ETL_OPERATORS_CURSOR_H

#include "operators/feed.h"

/* In SPACE_OPERATOR. */
#define CURSOR_KEY SLICE_LITERAL("cursor")

enum {
    CURSOR_LONGEST = 4096 /* bytes in a value */
};

extern const struct option cursor_options[];
void cursor_check(struct draft *d);

/* Zero it, and set `host`. */
struct cursor {
    struct host *host;
    struct slice path;
    struct buf value; /* the open value, or else the last that was committed */
    bool has_value, advanced;
    struct ticket *open; /* holds the records of the open value; or NULL */
    size_t open_bytes;
    struct buf next;
};

/* Below, at or above 0. Two numbers compare as numbers, and all else as text. */
int cursor_compare(struct slice a, struct slice b);

/* Begins a run. `*text` is for ETL_CURSOR, or NULL; it is good until the next call. */
MUST_CHECK bool cursor_begin(struct cursor *c, const json_t *options, const char **text);
/* A failure is the run's. */
MUST_CHECK bool cursor_take(struct cursor *c, const struct piece *piece, const char *origin,
                            struct error *err);
/* The same for a source that has sorted its records by an order of its own, which is taken on
 * trust. `value` is absent for a record that has none. */
MUST_CHECK bool cursor_take_sorted(struct cursor *c, struct slice value,
                                   const struct output *record, struct error *err);
/* Commits the open value's records, or drops them. */
void cursor_end(struct cursor *c, bool complete);
void cursor_free(struct cursor *c);

#endif
