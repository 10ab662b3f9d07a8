/* Source formats: turns what a program prints, or a file holds, into records. */
#ifndef ETL_PROTOCOL_SPLITTER_H
#define ETL_PROTOCOL_SPLITTER_H

#include "base/jscan.h"
#include "protocol/framer.h"

enum format {
    FORMAT_LINES,
    FORMAT_JSON,
};

/* A place between records, from which a new splitter can go on. Zeroed, it is the start. */
struct split_mark {
    int64_t offset;
    int64_t lines; /* line ends before it */
    int nesting;   /* the format's own; it is stored, so its values never change */
};

enum piece_kind {
    PIECE_NONE,   /* nothing more until bytes are added */
    PIECE_RECORD, /* `frame` says whether it is too long */
    PIECE_BROKEN, /* no record, for the reason in `problem`; those after it are fine */
    PIECE_FATAL,  /* nothing from here on can be read, for the reason in `problem` */
};

struct piece {
    struct frame frame; /* good until the next call */
    int64_t line;       /* where it begins, from 1 */
    const char *problem;
};

struct splitter {
    enum format format;
    struct framer framer; /* add bytes here */
    struct split_mark mark;
    struct jscan scan;
    const char *broken; /* why the text that is being skipped is no record */
    struct buf scratch;
    char problem[200];
};

void splitter_init(struct splitter *s, enum format format, size_t max_record,
                   struct split_mark from);
void splitter_free(struct splitter *s);

/* `at_end` says that the input is complete, so that a last line needs no line end. Afterwards
 * `s->mark` is the place past the piece. */
enum piece_kind splitter_next(struct splitter *s, bool at_end, struct piece *piece);

/* Whether there is input that has given no piece yet. */
bool splitter_is_midway(const struct splitter *s);

/* For splitter.c. */
enum piece_kind splitter_next_json(struct splitter *s, bool at_end, struct piece *piece);

#endif
