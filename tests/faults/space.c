#include "space.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BLOCK = 4096
};

static int64_t blocks_for(int64_t bytes)
{
    return (bytes + BLOCK - 1) / BLOCK;
}

/* What vanishes while it is counted takes nothing. */
static int64_t blocks_in(int above, const char *name)
{
    struct stat facts;
    if (fstatat(above, name, &facts, AT_SYMLINK_NOFOLLOW) != 0)
        return 0;
    if (!S_ISDIR(facts.st_mode))
        return blocks_for(facts.st_size);
    int fd = openat(above, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder)
        return 0;
    int64_t blocks = 1;
    for (const struct dirent *entry = NULL; (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            blocks += blocks_in(fd, entry->d_name);
    (void)closedir(folder);
    return blocks;
}

static int64_t all_blocks(void)
{
    const char *capacity = getenv("FAULTS_CAPACITY");
    return (capacity ? strtoll(capacity, NULL, 10) : INT64_C(1) << 40) / BLOCK;
}

static int64_t free_blocks(void)
{
    const char *flag = getenv("FAULTS_FULL_WHILE");
    const char *root = getenv("FAULTS_ROOT");
    if (flag && access(flag, F_OK) == 0)
        return 0;
    int64_t left = all_blocks();
    if (root && getenv("FAULTS_CAPACITY"))
        left -= blocks_in(AT_FDCWD, root);
    return left > 0 ? left : 0;
}

size_t space_for_write(int64_t length, int64_t offset, size_t size)
{
    int64_t end = offset + (int64_t)size;
    if (blocks_for(end) <= blocks_for(length))
        return size;
    int64_t limit = (blocks_for(length) + free_blocks()) * BLOCK;
    return end <= limit ? size : offset < limit ? (size_t)(limit - offset) : 0;
}

void space_describe(struct statvfs64 *facts)
{
    facts->f_bsize = facts->f_frsize = BLOCK;
    facts->f_blocks = (fsblkcnt64_t)all_blocks();
    facts->f_bfree = facts->f_bavail = (fsblkcnt64_t)free_blocks();
}
