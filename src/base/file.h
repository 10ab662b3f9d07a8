/* Files and folders, with every write, sync and close checked. `path` beside a descriptor is for
 * the error message only. */
#ifndef ETL_BASE_FILE_H
#define ETL_BASE_FILE_H

#include "base/buf.h"
#include "base/error.h"

#include <sys/types.h>

/* `path` if it is absolute, else `path` inside `folder`. The caller frees it. */
char *file_join(const char *folder, const char *path);
/* The folder that holds `path`. The caller frees it. */
char *file_folder(const char *path);

/* Makes the folder and those above it, durably. Only the last gets `mode`. */
MUST_CHECK bool file_make_folders(const char *path, mode_t mode, struct error *err);
MUST_CHECK bool file_sync_folder(const char *path, struct error *err);
/* Removes a folder and all in it. One that does not exist is no error. */
MUST_CHECK bool file_remove_tree(const char *path, struct error *err);

MUST_CHECK bool file_write(int fd, struct slice data, const char *path, struct error *err);
MUST_CHECK bool file_write_at(int fd, struct slice data, int64_t offset, const char *path,
                              struct error *err);
/* Appends `size` bytes from `offset` to `out`; fewer only if the file ends first. */
MUST_CHECK bool file_read_at(int fd, struct buf *out, size_t size, int64_t offset, const char *path,
                             struct error *err);
MUST_CHECK bool file_sync(int fd, const char *path, struct error *err);
/* Syncs a range that an earlier process wrote. If that one's sync failed, the kernel still gives
 * the bytes but counts them as clean, so they are written again first. Nobody else may be changing
 * them. */
MUST_CHECK bool file_sync_inherited(int fd, int64_t offset, int64_t size, const char *path,
                                    struct error *err);
MUST_CHECK bool file_truncate(int fd, int64_t size, const char *path, struct error *err);
/* Closes a descriptor that was written to, and sets it to -1 either way. */
MUST_CHECK bool file_close(int *fd, const char *path, struct error *err);
/* Closes a descriptor that holds no unsynced data, unless it is -1, and sets it to -1. */
void file_release(int *fd);

/* Appends the whole file to `out`. One longer than `limit` is an error. */
MUST_CHECK bool file_load(const char *path, size_t limit, struct buf *out, struct error *err);
/* Replaces the file, durably and all at once, with one that only its owner can read. */
MUST_CHECK bool file_replace(const char *path, struct slice data, struct error *err);

/* Takes the lock that `path` stands for, waiting up to `wait_ms`, and returns the descriptor that
 * holds it. If someone else keeps it, the result is -1 with the code EAGAIN. */
int file_lock(const char *path, int64_t wait_ms, struct error *err);
bool file_is_locked(const char *path);

/* What tells a file from another, whatever it is renamed to. File systems reuse inode numbers at
 * once, so the time of birth counts too where there is one. Device numbers change with reboots. */
struct file_identity {
    uint64_t inode;
    uint64_t birth; /* nanoseconds, or 0 */
};

struct file_facts {
    struct file_identity identity;
    int64_t size;
    int64_t modified; /* nanoseconds */
    bool regular;
};

/* Describes `fd`; or, if that is -1, the file at `path`. */
MUST_CHECK bool file_describe(int fd, const char *path, struct file_facts *facts,
                              struct error *err);
bool file_same(struct file_identity a, struct file_identity b);

#endif
