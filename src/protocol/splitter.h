/* Source formats: turns what a program prints, or a file holds, into records. */
#ifndef ETL_PROTOCOL_SPLITTER_H
#define ETL_PROTOCOL_SPLITTER_H

#include "base/jscan.h"
#include "protocol/framer.h"

#include <jansson.h>

/* These are stored. */
enum format {
    FORMAT_LINES = 0,
    FORMAT_JSON = 1,
    FORMAT_CSV = 2,
};

/* What a user says of a table. What is left zero is detected. */
struct csv_options {
    char delimiter;
    const char *encoding; /* one that encoding_is_known() */
    int64_t header_line;  /* the header is the first row from this line on */
    bool headless;
    bool patient;        /* the input will end, so the first rows may wait for a better look */
    const json_t *names; /* for a headless table; or NULL */
};

/* How a table is written. Zeroed, that is not known yet. */
struct dialect {
    char delimiter;
    bool padded;          /* spaces around a value are no part of it */
    bool cr_only;         /* lines end in a lone CR */
    uint32_t required;    /* how many columns each row has; further ones had no name */
    struct slice columns; /* each name as a JSON string and a newline */
};

/* A place between records, from which a new splitter can go on. Zeroed, it is the start. */
struct split_mark {
    int64_t offset;
    int64_t lines; /* line ends before it */
    int nesting;   /* the format's own; it is stored, so its values never change */
    enum encoding encoding;
    struct dialect dialect; /* a splitter keeps its own copy of the columns */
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
    struct csv_options csv;
    struct table *table; /* of the csv format */
    bool begun;
    struct jscan scan;
    const char *broken; /* why the text that is being skipped is no record */
    struct buf scratch, notice;
    char problem[200];
};

/* Set `s->csv` afterwards, if at all. Its pointers must outlive the splitter. */
void splitter_init(struct splitter *s, enum format format, size_t max_record,
                   struct split_mark from);
void splitter_free(struct splitter *s);

/* `at_end` says that the input is complete, so that a last line needs no line end. Afterwards
 * `s->mark` is the place past the piece. */
enum piece_kind splitter_next(struct splitter *s, bool at_end, struct piece *piece);

/* What has been assumed since the last call in order to read the input, for the log; or NULL. */
const char *splitter_take_notice(struct splitter *s);

/* Whether there is input that has given no piece yet. */
bool splitter_is_midway(const struct splitter *s);

/* For splitter.c. */
enum piece_kind splitter_next_json(struct splitter *s, bool at_end, struct piece *piece);
enum piece_kind splitter_next_csv(struct splitter *s, bool at_end, struct piece *piece);
void splitter_begin_csv(struct splitter *s);
void splitter_free_csv(struct splitter *s);

#endif
