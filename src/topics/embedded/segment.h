/* The files of an embedded topic; docs/formats.md gives their layout.
 *
 * A topic is a folder of segments, each named after the offset of its first record. A segment is
 * a header and then frames (frame.h). What counts as committed is
 * the topic's head, a mark in its stage's store. Bytes past the head mean nothing. */
#ifndef ETL_TOPICS_EMBEDDED_SEGMENT_H
#define ETL_TOPICS_EMBEDDED_SEGMENT_H

#include "topics/embedded/frame.h"
#include "topics/store.h"

enum {
    SEGMENT_HEADER_SIZE = 16
};

struct head {
    int64_t next;    /* the offset that the next record will get */
    int64_t segment; /* the last segment */
    int64_t length;  /* its committed length; 0 if the topic has never been written */
    int64_t floor;   /* a reset has deleted the records before this offset */
    bool stored;     /* the store has it, as it does from before the topic's first segment */
};

MUST_CHECK bool head_load(struct store *store, const struct topic *topic, struct head *head,
                          struct error *err);
MUST_CHECK bool head_save(struct store *store, const struct topic *topic, struct head head,
                          struct error *err);

/* The caller frees these three. The list is in ascending order. */
char *segment_folder(const struct storage *storage, const struct topic *topic);
char *segment_path(const char *folder, int64_t segment);
int64_t *segment_list(const char *folder, size_t *count, struct error *err);

/* For how many milliseconds a segment takes records. Records expire a segment at a time, so this
 * is also how long one may outlast its retention. */
int64_t segment_span(const struct topic *topic);

/* What a segment may hold beyond plain frames. A version that lacks one refuses the segment. */
enum segment_feature {
    SEGMENT_LABELS = 1,
    SEGMENT_COMPRESSION = 2,
};

void segment_pack_header(struct buf *out, unsigned features);
MUST_CHECK bool segment_check_header(struct slice header, const char *path, struct error *err);
unsigned segment_features(struct slice header);

#endif
