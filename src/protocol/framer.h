/* Cuts a stream of bytes into frames at markers, in bounded memory, and alike however the stream
 * arrives in pieces. */
#ifndef ETL_PROTOCOL_FRAMER_H
#define ETL_PROTOCOL_FRAMER_H

#include "base/encoding.h"

enum {
    FRAMER_MARKERS = 3,
    /* How much is kept of a frame that is too long. */
    FRAMER_HEAD = 65536,
    FRAME_UNENDED = -1,
};

/* Zeroed, but for `limit` and `markers`, it is ready. */
struct framer {
    size_t limit;
    struct slice markers[FRAMER_MARKERS]; /* empty ones are not looked for */
    struct buf data;
    size_t start;                    /* of the next frame */
    size_t searched[FRAMER_MARKERS]; /* past `start`, how far each marker does not begin */
    size_t dropped;                  /* from the middle of the next frame */
    int64_t taken;                   /* all bytes before the next frame, as they were added */
    struct utf16 utf16;              /* if bytes are added in that encoding */
    int64_t dropped_added;           /* what `dropped` stands for in `taken` */
};

struct frame {
    struct slice text; /* good until bytes are added */
    size_t full_size;  /* more than `text` has, if the frame is too long */
    int marker;        /* which one ended it, or FRAME_UNENDED */
};

/* To add bytes, write up to `size` at the place given, then say how many there were. */
char *framer_space(struct framer *f, size_t size);
void framer_filled(struct framer *f, size_t size);
/* The bytes in hand and all later ones are UTF-16, and frames are to be UTF-8. */
void framer_decode(struct framer *f, enum encoding encoding);

/* With `at_end`, bytes after the last marker are a frame too. */
bool framer_next(struct framer *f, bool at_end, struct frame *frame);
/* Gives back the memory that the bytes in hand do not need, for one of many framers. */
void framer_shrink(struct framer *f);
void framer_free(struct framer *f);

/* The rest is for readers that find the end of a frame themselves. */

static inline struct slice framer_rest(const struct framer *f)
{
    return slice_from(buf_slice(&f->data), f->start);
}

/* The next frame has at least `size` bytes. If that is too long, all but its head are dropped.
 * Gives how many are left. */
size_t framer_trim(struct framer *f, size_t size);
/* Takes the next `size` bytes as a frame. */
struct frame framer_take(struct framer *f, size_t size);

#endif
