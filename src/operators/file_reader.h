/* Reads one file for the `file` source, from where earlier runs left it, a step at a time. */
#ifndef ETL_OPERATORS_FILE_READER_H
#define ETL_OPERATORS_FILE_READER_H

#include "operators/file_survey.h"

struct file_reader;

/* Takes the survey's next visit. Gives NULL with the code ENOENT if there is nothing there to
 * read. The survey and the options must outlive the reader. */
struct file_reader *file_reader_open(struct survey *survey, const json_t *options,
                                     struct error *err);
void file_reader_close(struct file_reader *r);

enum file_step {
    FILE_MORE,
    FILE_WAITING, /* for its last line to settle; a wake-up has been asked for */
    FILE_DONE,
    FILE_FAILED,
};

enum file_step file_reader_step(struct file_reader *r, struct error *err);

#endif
