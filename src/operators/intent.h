/* The file sink's note of an append that it is about to make. After a crash, the note says whether
 * the bytes at that place are the sink's own, and whether all of them arrived. */
#ifndef ETL_OPERATORS_INTENT_H
#define ETL_OPERATORS_INTENT_H

#include "base/file.h"

struct intent {
    uint64_t serial; /* 0 if there has been none */
    struct file_identity file;
    int64_t offset, size;
    struct buf hashes;        /* one for each 512-byte block of the file that the append touches */
    struct buf before, after; /* the sink's account of what is written, without and with it */
    bool done;
};

/* Two files take turns, so that a torn write leaves the note before it. */
struct intent_log {
    char *paths[2];
    int fds[2];
    struct intent last;
};

/* Opens PATH.0 and PATH.1, and reads the last note. Close the log either way. */
MUST_CHECK bool intent_open(struct intent_log *log, const char *path, struct error *err);
void intent_close(struct intent_log *log);

/* Notes, durably, that `data` is to go at the end of the file. */
MUST_CHECK bool intent_begin(struct intent_log *log, const struct file_facts *file,
                             struct slice data, struct slice before, struct slice after,
                             struct error *err);
/* Notes that it is there, for the case that the file is rotated away before it can be looked at. */
MUST_CHECK bool intent_done(struct intent_log *log, struct error *err);

/* Gives how many bytes of the append are in the file, from its start, and whether it is `whole`.
 * Blocks of zeros count as present: a power cut can leave a file's new length without its data. */
MUST_CHECK bool intent_measure(const struct intent *intent, int fd, const char *path,
                               int64_t *present, bool *whole, struct error *err);

#endif
