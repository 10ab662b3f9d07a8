#include "topics/wal.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

bool wal_sync_recovered(const char *database, struct error *err)
{
    char *path = mem_format("%s-wal", database);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool ok = fd < 0 || file_sync(fd, path, err) || err->code == EROFS;
    file_release(&fd);
    free(path);
    return ok;
}

bool wal_sync_inherited(const char *database, struct error *err)
{
    char *path = mem_format("%s-wal", database);
    char *folder = file_folder(path);
    struct file_facts facts;
    int fd = open(path, O_RDWR | O_CLOEXEC);
    bool ok = (fd >= 0 || error_system(err, "cannot open %s", path)) &&
              file_describe(fd, path, &facts, err) &&
              file_sync_inherited(fd, 0, facts.size, path, err) && file_sync_folder(folder, err);
    file_release(&fd);
    free(folder);
    free(path);
    return ok;
}
