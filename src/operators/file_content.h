/* What a file holds, unpacked if it is gzip, and a fingerprint of how it begins. */
#ifndef ETL_OPERATORS_FILE_CONTENT_H
#define ETL_OPERATORS_FILE_CONTENT_H

#include "base/file.h"

enum {
    PRINT_END = 4096
};

/* Of the first `size` bytes of some content. It is stored. */
struct print {
    int64_t size;
    uint32_t crc;
    uint64_t head, tail; /* hashes of up to PRINT_END bytes at each end */
};

/* Takes a fingerprint as content goes by. Zeroed, it is at the start. */
struct printer {
    int64_t size;
    uint32_t crc;
    char head[PRINT_END], tail[PRINT_END];
};

void printer_add(struct printer *p, struct slice bytes);
struct print printer_result(const struct printer *p);
bool print_equal(struct print a, struct print b);
/* Whether `start`, the first PRINT_END bytes of some content or all of it, fits the fingerprint. */
bool print_begins(struct print print, struct slice start);

struct content {
    const char *path;
    int fd;
    struct file_facts facts;   /* reading ends at their size */
    int64_t position;          /* in the content */
    struct inflater *inflater; /* NULL unless it is gzip */
    bool ended;
    bool torn; /* it ended within a gzip member */
};

/* Fails with the code ENOENT if `path` is gone or is not a regular file. Close it either way. */
MUST_CHECK bool content_open(struct content *c, const char *path, struct error *err);
void content_close(struct content *c);

/* Appends up to `most` bytes, which is not 0. It may give none before it has `ended`. */
MUST_CHECK bool content_read(struct content *c, size_t most, struct buf *out, struct error *err);
/* In gzip this goes to the start, and the caller must read up to `position`. */
void content_seek(struct content *c, int64_t position);

/* Reads only the two ends of the first `print.size` bytes of a file that is not gzip. If they fit,
 * `p` is as if it had seen them all. Gives 1 if so, 0 if not, and -1 on failure. */
int content_sample(const struct content *c, struct print print, struct printer *p,
                   struct error *err);

#endif
