#include "topics/embedded/bell.h"

#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct bell {
    int fd;
    char **paths; /* the FIFO, then the links to it */
    size_t path_count;
};

static char *readers_folder(const struct storage *storage, const char *stage)
{
    return mem_format("%s/run/readers/%s", storage->state_dir, stage);
}

/* Clears the way for an entry of the bell's in `folder`, which it frees. */
static const char *claim(struct bell *b, char *folder, const char *name, struct error *err)
{
    char *path = file_join(folder, name);
    b->paths[b->path_count++] = path;
    bool ok = file_make_folders(folder, 0700, err) &&
              (unlink(path) == 0 || errno == ENOENT || error_system(err, "cannot remove %s", path));
    free(folder);
    return ok ? path : NULL;
}

static bool make_fifo(struct bell *b, const struct storage *storage, const char *name,
                      struct error *err)
{
    const char *path = claim(b, file_join(storage->state_dir, "run/bells"), name, err);
    if (!path)
        return false;
    /* Open for writing too, or it would read as closed after each ring. */
    if (mkfifo(path, 0600) == 0)
        b->fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    return b->fd >= 0 || error_system(err, "cannot make the FIFO %s", path);
}

struct bell *bell_open(const struct storage *storage, const char *name, const struct topic *topics,
                       size_t count, struct error *err)
{
    struct bell *b = mem_zeroed(1, sizeof *b);
    b->fd = -1;
    b->paths = mem_zeroed(count + 1, sizeof *b->paths);
    char *target = mem_format("../../bells/%s", name);
    bool ok = make_fifo(b, storage, name, err);
    for (size_t i = 0; ok && i < count; i++) {
        const char *link = claim(b, readers_folder(storage, topics[i].stage), name, err);
        ok = link && (symlink(target, link) == 0 || error_system(err, "cannot make %s", link));
    }
    free(target);
    if (ok)
        return b;
    bell_close(b);
    return NULL;
}

void bell_close(struct bell *b)
{
    if (!b)
        return;
    for (size_t i = 0; i < b->path_count; i++) {
        (void)unlink(b->paths[i]); /* one left behind rings nobody */
        free(b->paths[i]);
    }
    file_release(&b->fd);
    free(b->paths);
    free(b);
}

int bell_fd(const struct bell *b)
{
    return b->fd;
}

bool bell_take(struct bell *b)
{
    char rings[4096];
    return read(b->fd, rings, sizeof rings) > 0;
}

static bool ring_one(DIR *folder, const char *name)
{
    /* As a reader too, so that one who leaves just now causes no SIGPIPE. */
    int fd = openat(dirfd(folder), name, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    /* ENOENT: the reader has gone. EAGAIN: it has rings enough waiting. */
    bool ok = fd < 0 ? errno == ENOENT : write(fd, "", 1) == 1 || errno == EAGAIN;
    file_release(&fd);
    return ok;
}

bool bell_ring(const struct storage *storage, const char *stage, struct error *err)
{
    char *path = readers_folder(storage, stage);
    DIR *folder = opendir(path);
    bool ok = folder || errno == ENOENT;
    for (const struct dirent *entry = NULL; ok && folder && (entry = readdir(folder));)
        ok = entry->d_name[0] == '.' || ring_one(folder, entry->d_name);
    if (!ok)
        error_system(err, "cannot wake the readers in %s", path);
    if (folder)
        (void)closedir(folder);
    free(path);
    return ok;
}
