/* The JSON scanner of the record path: it validates without allocating, and can stop at any byte
 * and go on when more arrive. jwalk.h looks inside what it has accepted. */
#ifndef ETL_BASE_JSCAN_H
#define ETL_BASE_JSCAN_H

#include "base/buf.h"

enum {
    JSCAN_MAX_DEPTH = 1024,
    JSCAN_MAX_NUMBER = 65536, /* characters */
};

enum jscan_result {
    JSCAN_DONE, /* a value ends at `offset` */
    JSCAN_MORE, /* all is well up to `offset`, and the value goes on */
    JSCAN_BAD,  /* `problem` is at `offset` */
};

/* A zeroed one is ready for a value. */
struct jscan {
    size_t offset;
    size_t newlines;
    const char *problem;
    int expect;
    int depth;
    int outer_depth; /* of what the value is in, if the caller has scanned that */
    uint8_t in_object[JSCAN_MAX_DEPTH / 8];
};

/* Goes on from `offset`; the bytes before it are not looked at again. `at_end` says that no more
 * text will come, and rules out JSCAN_MORE. */
enum jscan_result jscan_resume(struct jscan *s, struct slice text, bool at_end);

/* Whether `text` is one JSON value, white space aside. */
bool jscan_valid(struct slice text);

static inline bool jscan_is_space(char c)
{
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

#endif
