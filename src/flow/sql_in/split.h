/* Cuts a script into statements as psql does, and puts in the values of its variables. */
#ifndef ETL_FLOW_SQL_IN_SPLIT_H
#define ETL_FLOW_SQL_IN_SPLIT_H

#include "flow/flow.h"

/* From an offset in a piece on, its text is that from a place on. */
struct sql_anchor {
    size_t offset, place;
};

/* A statement without its semicolon and with spaces for its comments; or a line for psql, after its
 * backslash. So is a PRAGMA. `\copy` is given as the statement COPY. */
struct sql_piece {
    struct buf text;
    bool is_command;
    size_t at;
    struct sql_anchor *anchors;
    size_t anchor_count;
};

struct sql_splitter {
    struct flow *flow;
    struct slice text; /* with a NUL after it */
    size_t base, next;
    bool is_sqlite;
    struct traits variables; /* from \set. They come before the flow's parameters */
};

/* False at the end, or after refusing. The caller frees the piece's text, once. */
bool sql_split(struct sql_splitter *s, struct sql_piece *piece);
/* The lines after COPY FROM STDIN, without the "\." that ends them. */
struct slice sql_split_data(struct sql_splitter *s);
/* The place of an offset in a piece. */
size_t sql_piece_place(const void *piece, size_t offset);

#endif
