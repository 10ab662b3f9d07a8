#include "base/file.h"

#include "base/clock.h"
#include "base/units.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

char *file_join(const char *folder, const char *path)
{
    while (path[0] == '.' && path[1] == '/')
        path += 1 + strspn(path + 1, "/");
    if (path[0] == '/')
        return mem_string(path);
    if (path[0] == '\0' || strcmp(path, ".") == 0)
        return mem_string(folder);
    return mem_format("%s/%s", strcmp(folder, "/") == 0 ? "" : folder, path);
}

char *file_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return mem_string(".");
    return slash == path ? mem_string("/") : slice_string(slice_between(path, slash));
}

static bool is_empty_folder(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    int count = 0;
    while (count <= 2 && readdir(folder))
        count++;
    (void)closedir(folder);
    return count <= 2;
}

/* Whoever made a folder that is still empty may not have come to sync its name. */
static bool make_folder(const char *path, mode_t mode, struct error *err)
{
    bool made = mkdir(path, mode) == 0;
    if (!made && errno != EEXIST)
        return error_system(err, "cannot make the folder %s", path);
    if (!made && !is_empty_folder(path))
        return true;
    char *above = file_folder(path);
    bool ok = file_sync_folder(above, err) || (!made && err->code == EACCES);
    free(above);
    return ok;
}

bool file_make_folders(const char *path, mode_t mode, struct error *err)
{
    char *part = mem_string(path);
    for (size_t end = strlen(part); end > 1 && part[end - 1] == '/'; end--)
        part[end - 1] = '\0';
    bool ok = true;
    for (char *slash = strchr(part + (*part == '/'), '/'); ok && slash;
         slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        ok = make_folder(part, 0777, err);
        *slash = '/';
    }
    ok = ok && make_folder(part, mode, err);
    free(part);
    return ok;
}

bool file_sync_folder(const char *path, struct error *err)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* EINVAL: this file system has no way to sync a folder. */
    bool ok = (fd >= 0 && (fsync(fd) == 0 || errno == EINVAL)) ||
              error_system(err, "cannot sync the folder %s", path);
    file_release(&fd);
    return ok;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

bool file_remove_tree(const char *path, struct error *err)
{
    return nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT ||
           error_system(err, "cannot remove %s", path);
}

bool file_write(int fd, struct slice data, const char *path, struct error *err)
{
    return file_write_at(fd, data, -1, path, err);
}

bool file_write_at(int fd, struct slice data, int64_t offset, const char *path, struct error *err)
{
    for (size_t done = 0; done < data.size;) {
        struct slice rest = slice_from(data, done);
        ssize_t count = offset < 0 ? write(fd, rest.data, rest.size)
                                   : pwrite(fd, rest.data, rest.size, offset + (int64_t)done);
        if (count < 0 && errno != EINTR)
            return error_system(err, "cannot write %s", path);
        done += (size_t)MAX(count, 0);
    }
    return true;
}

bool file_read_at(int fd, struct buf *out, size_t size, int64_t offset, const char *path,
                  struct error *err)
{
    while (size > 0) {
        ssize_t count = pread(fd, buf_reserve(out, size), size, offset);
        if (count == 0)
            break;
        if (count < 0 && errno == EINTR)
            continue;
        if (count < 0)
            return error_system(err, "cannot read %s", path);
        out->size += (size_t)count;
        size -= (size_t)count;
        offset += count;
    }
    return true;
}

bool file_sync(int fd, const char *path, struct error *err)
{
    return fdatasync(fd) == 0 || error_system(err, "cannot sync %s", path);
}

bool file_sync_inherited(int fd, int64_t offset, int64_t size, const char *path, struct error *err)
{
    struct buf part = {0};
    bool ok = true;
    for (int64_t at = offset; ok && at < offset + size; at += MIB(1)) {
        part.size = 0;
        ok = file_read_at(fd, &part, (size_t)MIN(offset + size - at, MIB(1)), at, path, err) &&
             file_write_at(fd, buf_slice(&part), at, path, err);
    }
    buf_free(&part);
    return ok && file_sync(fd, path, err);
}

bool file_truncate(int fd, int64_t size, const char *path, struct error *err)
{
    return ftruncate(fd, size) == 0 || error_system(err, "cannot truncate %s", path);
}

bool file_close(int *fd, const char *path, struct error *err)
{
    int closing = *fd;
    *fd = -1;
    return close(closing) == 0 || error_system(err, "cannot close %s", path);
}

void file_release(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        (void)close(*fd);
    *fd = -1;
    errno = saved;
}

static bool read_all(int fd, const char *path, size_t limit, struct buf *out, struct error *err)
{
    for (size_t total = 0; total <= limit;) {
        ssize_t count = read(fd, buf_reserve(out, KIB(16)), KIB(16));
        if (count == 0)
            return true;
        if (count < 0 && errno != EINTR)
            return error_system(err, "cannot read %s", path);
        out->size += (size_t)MAX(count, 0);
        total += (size_t)MAX(count, 0);
    }
    return error_set(err, "%s is larger than the limit of %s", path,
                     units_size((int64_t)limit).text);
}

bool file_load(const char *path, size_t limit, struct buf *out, struct error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_system(err, "cannot read %s", path);
    bool ok = read_all(fd, path, limit, out, err);
    file_release(&fd);
    return ok;
}

bool file_replace(const char *path, struct slice data, struct error *err)
{
    char *draft = mem_format("%s.new", path);
    char *folder = file_folder(path);
    int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    bool ok = (fd >= 0 || error_system(err, "cannot create %s", draft)) &&
              file_write(fd, data, draft, err) && file_sync(fd, draft, err) &&
              file_close(&fd, draft, err) &&
              (rename(draft, path) == 0 || error_system(err, "cannot replace %s", path)) &&
              file_sync_folder(folder, err);
    file_release(&fd);
    free(folder);
    free(draft);
    return ok;
}

/* Locks on the open file, unlike flock's, can be asked about without taking them. */
int file_lock(const char *path, int64_t wait_ms, struct error *err)
{
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    int64_t deadline = clock_after(clock_steady(), wait_ms);
    struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    while (fd >= 0 && fcntl(fd, F_OFD_SETLK, &whole) != 0) {
        if (errno == EAGAIN && clock_steady() < deadline)
            (void)poll(NULL, 0, 5);
        else
            file_release(&fd);
    }
    if (fd < 0)
        error_system(err, "cannot lock %s", path);
    return fd;
}

bool file_is_locked(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct flock whole = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    bool locked = fd >= 0 && fcntl(fd, F_OFD_GETLK, &whole) == 0 && whole.l_type != F_UNLCK;
    file_release(&fd);
    return locked;
}

static int64_t nanoseconds(struct statx_timestamp time)
{
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + time.tv_nsec);
}

bool file_describe(int fd, const char *path, struct file_facts *facts, struct error *err)
{
    struct statx s;
    unsigned wanted = STATX_BASIC_STATS | STATX_BTIME;
    if ((fd < 0 ? statx(AT_FDCWD, path, 0, wanted, &s)
                : statx(fd, "", AT_EMPTY_PATH, wanted, &s)) != 0)
        return error_system(err, "cannot examine %s", path);
    *facts = (struct file_facts){
        .identity = {s.stx_ino, s.stx_mask & STATX_BTIME ? (uint64_t)nanoseconds(s.stx_btime) : 0},
        .size = (int64_t)s.stx_size,
        .modified = nanoseconds(s.stx_mtime),
        .regular = S_ISREG(s.stx_mode),
    };
    return true;
}

bool file_same(struct file_identity a, struct file_identity b)
{
    return a.inode == b.inode && a.birth == b.birth;
}
