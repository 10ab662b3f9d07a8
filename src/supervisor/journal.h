/* The log of a running topology. Each entry goes to stderr, to the file `log` in the state
 * directory, and to its stage's own file (journal_file.h), where no other stage can push it out.
 * A file that is full gets the ending ".1", in place of the one that had it. */
#ifndef ETL_SUPERVISOR_JOURNAL_H
#define ETL_SUPERVISOR_JOURNAL_H

#include "base/error.h"
#include "base/log.h"

/* A level above all others. */
#define JOURNAL_SILENT (LOG_ERROR + 1)

struct journal_output {
    char *path;
    int fd;
    int64_t size;
    bool torn; /* it ends in the middle of a line */
};

struct journal {
    struct journal_output whole;
    struct journal_output stage; /* of the last entry, so that 1000 stages take one descriptor */
    char *folder;
    int64_t serial;
    int shown_from; /* the lowest level that goes to stderr too */
    bool broken;
    struct buf line;
};

/* Takes `path`, and has the process's log go here until the journal is closed. */
MUST_CHECK bool journal_open(struct journal *j, char *path, int shown_from, struct error *err);
void journal_close(struct journal *j);

#endif
