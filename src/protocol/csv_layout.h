/* Finds the header and the delimiter of a table. It reads no further than it needs, so that more
 * input never changes an answer. */
#ifndef ETL_PROTOCOL_CSV_LAYOUT_H
#define ETL_PROTOCOL_CSV_LAYOUT_H

#include "protocol/splitter.h"

struct layout {
    struct dialect dialect; /* but for the columns */
    struct slice first;     /* the header, or else the first row, within the text */
    int64_t line;           /* where that begins */
    size_t body;            /* the offset of the first row of data */
    int64_t body_lines;     /* line ends before it */
    bool titled;            /* text above the header was passed over unasked */
    bool contested;         /* another delimiter fits too, with fewer columns */
    const char *problem;
};

/* Gives PIECE_RECORD if it is found, PIECE_NONE if the text has no row of data yet or too few to
 * tell, and PIECE_FATAL with `line` and `problem` if the user must say. */
enum piece_kind layout_find(struct layout *l, const struct csv_options *options, struct slice text,
                            bool at_end);

#endif
