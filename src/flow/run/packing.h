/* Rows to and from descriptors, in a dataset's style and through gzip where that is called for. */
#ifndef ETL_FLOW_RUN_PACKING_H
#define ETL_FLOW_RUN_PACKING_H

#include "flow/run/source.h"

/* A file with no name, in `folder` or else in TMPDIR, so that nothing is left however the process
 * ends. -1 on failure. */
int packing_scratch(const char *folder, struct error *err);
/* Appends all of one file to another. */
MUST_CHECK bool packing_copy(int from, int to, const char *path, struct error *err);

/* Reads a file, unpacked if it is gzip. Close it with packing_close(). */
FILE *packing_open(const char *path, struct error *err);
/* Gives `ok`, and says why if the failure came from the packing. */
bool packing_close(FILE *in, bool ok, const char *path, struct error *err);

/* `fd` is read from its start; if it is -1, `path` is opened. */
MUST_CHECK bool packing_read(const struct dataset *d, int fd, const char *path, row_taker *take,
                             void *context, struct error *err);
/* Writes where `fd` stands. The header is written only into an empty file. */
MUST_CHECK bool packing_write(const struct dataset *d, int fd, const char *path,
                              struct row_source rows, struct error *err);
bool packing_is_gzip(const struct dataset *d);

#endif
