/* A disk that fills up, fails and loses power, for tests. `make test-programs` builds it as
 * tests/faults/preload.so. Name that in LD_PRELOAD, and for a sanitized build add
 * verify_asan_link_order=0 to ASAN_OPTIONS. It acts on etlctl and etl-adapter, not on modules.
 *
 *   FAULTS_ROOT        the folder that is the disk: an absolute path with no symbolic links
 *   FAULTS_CAPACITY    its size in bytes; by default 1 TiB
 *   FAULTS_FULL_WHILE  a path; while something is there, the disk has no free space
 *
 * statvfs() reports these. A write fills the blocks that it can get, and then gives ENOSPC.
 *
 *   FAULTS_LEDGER      a folder outside the disk but on its file system, in which all processes
 *                      count and record their calls of write, pwrite, fsync, fdatasync, ftruncate,
 *                      mkdir, rename, unlink and remove; see ledger.h. Syncs are then only recorded
 *   FAULTS_AT          faults to inject, such as "17:eio 40:power", by the number of the call:
 *                        eio, enospc  the call fails
 *                        short        the next write of several sectors stores about half
 *                        crash        the process is killed before the call
 *                        power        so is each process that makes a later call, after which
 *                                     tests/e2e/power_cut.py takes away what was not synced
 *                      "17:eio:sync:*.txt" waits for the next such call on such a path
 *   FAULTS_NO_SYNC     if set, syncs do nothing, and so are not recorded */
#include "ledger.h"
#include "space.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))
#define EXPORT __attribute__((visibility("default")))

static bool is_on_disk(const char *path)
{
    const char *root = getenv("FAULTS_ROOT");
    const char *program = program_invocation_short_name;
    return root && (strcmp(program, "etlctl") == 0 || strcmp(program, "etl-adapter") == 0) &&
           strncmp(path, root, strlen(root)) == 0 &&
           (path[strlen(root)] == '/' || path[strlen(root)] == '\0');
}

/* Whether the descriptor is of a file or folder on the disk. */
static bool describe(int fd, struct call *call)
{
    int saved = errno;
    call->fd = fd;
    char link[32];
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    bool ours = fstat(fd, &call->file) == 0 &&
                (S_ISREG(call->file.st_mode) || S_ISDIR(call->file.st_mode)) &&
                readlink(link, call->path, sizeof call->path - 1) > 0 && is_on_disk(call->path);
    errno = saved;
    return ours;
}

static bool describe_path(const char *path, struct call *call)
{
    (void)snprintf(call->path, sizeof call->path, "%s", path);
    return is_on_disk(path) && lstat(path, &call->file) == 0;
}

/* `offset` is -1 for the descriptor's own. */
static ssize_t write_at(int fd, const void *data, size_t size, off64_t offset)
{
    struct call call = {.name = "write", .offset = offset, .size = size};
    bool ours = size > 0 && describe(fd, &call);
    if (ours) {
        if (offset < 0)
            call.offset =
                fcntl(fd, F_GETFL) & O_APPEND ? call.file.st_size : lseek(fd, 0, SEEK_CUR);
        ledger_begin(&call);
        size = space_for_write(call.file.st_size, call.offset, call.size);
        if (size == 0 && !call.error)
            call.error = ENOSPC;
    }
    ssize_t result = call.error   ? -1
                     : offset < 0 ? REAL(write)(fd, data, size)
                                  : REAL(pwrite64)(fd, data, size, offset);
    if (ours)
        ledger_end(&call);
    return result;
}

EXPORT ssize_t write(int fd, const void *data, size_t size)
{
    return write_at(fd, data, size, -1);
}

EXPORT ssize_t pwrite64(int fd, const void *data, size_t size, off64_t offset)
{
    return write_at(fd, data, size, offset);
}

EXPORT ssize_t pwrite(int fd, const void *data, size_t size, off_t offset)
{
    return write_at(fd, data, size, offset);
}

static int sync_with(int (*real)(int), int fd)
{
    struct call call = {.name = "sync"};
    if (!getenv("FAULTS_LEDGER") || !describe(fd, &call))
        return real(fd);
    if (getenv("FAULTS_NO_SYNC"))
        return 0;
    if (S_ISDIR(call.file.st_mode))
        call.name = "sync-folder";
    ledger_begin(&call);
    ledger_end(&call);
    return call.error ? -1 : 0;
}

EXPORT int fsync(int fd)
{
    return sync_with(REAL(fsync), fd);
}

EXPORT int fdatasync(int fd)
{
    return sync_with(REAL(fdatasync), fd);
}

EXPORT int ftruncate64(int fd, off64_t size)
{
    struct call call = {.name = "truncate", .offset = size};
    if (!describe(fd, &call))
        return REAL(ftruncate64)(fd, size);
    ledger_begin(&call);
    int result = call.error ? -1 : REAL(ftruncate64)(fd, size);
    ledger_end(&call);
    return result;
}

EXPORT int ftruncate(int fd, off_t size)
{
    return ftruncate64(fd, size);
}

EXPORT int mkdir(const char *path, mode_t mode)
{
    struct call call = {.name = "mkdir"};
    if (!is_on_disk(path) || describe_path(path, &call))
        return REAL(mkdir)(path, mode);
    ledger_begin(&call);
    if (!call.error && space_for_write(0, 0, 1) == 0)
        call.error = ENOSPC;
    int result = call.error ? -1 : REAL(mkdir)(path, mode);
    ledger_end(&call);
    return result;
}

EXPORT int rename(const char *from, const char *to)
{
    struct call call = {.name = "rename"};
    if (!describe_path(from, &call))
        return REAL(rename)(from, to);
    ledger_begin(&call);
    ledger_keep(to);
    int result = call.error ? -1 : REAL(rename)(from, to);
    ledger_end(&call);
    return result;
}

static int remove_with(int (*real)(const char *), const char *path)
{
    struct call call = {.name = "unlink"};
    if (!describe_path(path, &call))
        return real(path);
    ledger_begin(&call);
    ledger_keep(path);
    int result = call.error ? -1 : real(path);
    ledger_end(&call);
    return result;
}

EXPORT int unlink(const char *path)
{
    return remove_with(REAL(unlink), path);
}

EXPORT int remove(const char *path)
{
    return remove_with(REAL(remove), path);
}

EXPORT int statvfs64(const char *path, struct statvfs64 *facts)
{
    int result = REAL(statvfs64)(path, facts);
    if (result == 0 && is_on_disk(path))
        space_describe(facts);
    return result;
}
