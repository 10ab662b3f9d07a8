/* A frame is a checksummed run of records in a segment: a header, and a body.
 *
 * Bodies are compressed where that pays. Disks take a few hundred megabytes a second and LZ4 takes
 * more, so this makes stages faster as well as topics smaller. */
#ifndef ETL_TOPICS_EMBEDDED_FRAME_H
#define ETL_TOPICS_EMBEDDED_FRAME_H

#include "base/buf.h"

enum {
    FRAME_HEADER_SIZE = 32
};

struct frame {
    uint64_t checksum;
    int64_t first; /* the offset of its first record */
    int64_t time;
    uint32_t count;
    uint32_t size; /* of the body */
    bool compressed;
};

/* Completes a frame that has `first`, `time` and `count`, and replaces `out` with its header. The
 * body follows there if it is compressed, and is otherwise `records`. */
void frame_encode(struct frame *frame, struct slice records, struct buf *out);

struct frame frame_unpack(struct slice header);
bool frame_is_sound(const struct frame *frame, struct slice body);
/* The records of a sound frame, in `body` or in `scratch`; absent if it is damaged even so. */
struct slice frame_records(const struct frame *frame, struct slice body, struct buf *scratch);

#endif
