/* Reads one file for the `file` source, from where earlier runs left it, a step at a time. */
#ifndef ETL_OPERATORS_FILE_READER_H
#define ETL_OPERATORS_FILE_READER_H

#include "operators/host.h"

struct file_reader;

/* Gives NULL with the code ENOENT if `path` is gone or is not a regular file. The path and the
 * options must outlive the reader. */
struct file_reader *file_reader_open(struct host *host, const json_t *options, const char *path,
                                     struct error *err);
void file_reader_close(struct file_reader *r);

enum file_step {
    FILE_MORE,
    FILE_WAITING, /* for its last line to settle; a wake-up has been asked for */
    FILE_DONE,
    FILE_FAILED,
};

enum file_step file_reader_step(struct file_reader *r, struct error *err);

/* The format that a file's name stands for; NULL if there is no reader for it. */
const char *file_format_by_name(const char *path);

#endif
