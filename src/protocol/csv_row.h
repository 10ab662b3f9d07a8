/* One row of a table: where it ends, and its cells. */
#ifndef ETL_PROTOCOL_CSV_ROW_H
#define ETL_PROTOCOL_CSV_ROW_H

#include "protocol/splitter.h"

#include <csv.h>

/* Those that are detected. A dialect with no delimiter stands for any of them. */
#define CSV_DELIMITERS ",;\t|"

enum row_result {
    ROW_MORE,
    ROW_DONE,
    ROW_STRAY,    /* text follows a closing quote */
    ROW_UNCLOSED, /* the input ends within quotes */
};

/* Zeroed, it is at the start of a row. */
struct row_scan {
    size_t size; /* so far, without the line end */
    int64_t newlines;
    int state;
};

/* Goes on in `text`, which begins with the row. */
enum row_result row_scan(struct row_scan *scan, const struct dialect *d, struct slice text,
                         bool at_end);
/* Moves `*size` on to the end of the line, whatever quotes it has, and says whether that came. */
bool row_skip_line(struct slice text, size_t *size);
/* The size of the line end that `rest` begins with; or -1 if more input must show it. */
int row_ending(struct slice rest, bool at_end);

/* Zeroed, it is ready. */
struct cells {
    size_t count;
    size_t used;   /* up to the last that is not blank */
    size_t filled; /* that are not blank */
    struct buf text, ends;
    struct csv_parser parser;
    const struct dialect *dialect;
};

/* Splits a row that row_scan() has passed. Line ends within a cell become LF. */
void cells_split(struct cells *c, const struct dialect *d, struct slice row);
struct slice cells_at(const struct cells *c, size_t index);
/* Without the white space around it. */
struct slice cells_trimmed(const struct cells *c, size_t index);
void cells_free(struct cells *c);

#endif
