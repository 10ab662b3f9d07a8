/* Numbers the calls of all processes, injects the faults of FAULTS_AT, and records what a power
 * cut needs to know. Without FAULTS_LEDGER it does nothing. That folder holds:
 *
 *   calls       a line for each: NUMBER PID CALL FAULT INODE OFFSET SIZE PATH; FAULT may be "-"
 *   count       as many bytes as there have been calls; its lock puts them in one order
 *   synced.N    what call N synced: a file's bytes, or a folder's lines of INODE NAME, where the
 *               inode of a folder is 0
 *   kept.INODE  a link to each file that was removed, so that it can come back
 *   spent.N     the fault for call N has been injected
 *   off         the power has been cut */
#ifndef ETL_FAULTS_LEDGER_H
#define ETL_FAULTS_LEDGER_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

struct call {
    const char *name;
    char path[PATH_MAX];
    int fd; /* if the call has one */
    struct stat file;
    int64_t offset;
    size_t size;
    int error; /* the errno to fail with, or 0 */
    int lock_fd;
};

/* May set `error`, lessen `size`, or not return. No other call begins until this one has ended. */
void ledger_begin(struct call *call);
/* Leaves errno as it is, unless the call has an `error`. */
void ledger_end(struct call *call);
/* For a file that is about to lose its name. */
void ledger_keep(const char *path);

#endif
