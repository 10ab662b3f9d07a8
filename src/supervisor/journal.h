/* The log of a running topology: the file `log` in its state directory, and stderr. When the file
 * is full it becomes `log.1`. */
#ifndef ETL_SUPERVISOR_JOURNAL_H
#define ETL_SUPERVISOR_JOURNAL_H

#include "base/error.h"
#include "base/log.h"

/* A level above all others. */
#define JOURNAL_SILENT (LOG_ERROR + 1)

struct journal {
    char *path;
    int fd;
    int64_t size;
    int shown_from; /* the lowest level that goes to stderr too */
    bool broken;
    struct buf line;
};

/* Takes `path`, and has the process's log go here until the journal is closed. */
MUST_CHECK bool journal_open(struct journal *j, char *path, int shown_from, struct error *err);
void journal_close(struct journal *j);

#endif
