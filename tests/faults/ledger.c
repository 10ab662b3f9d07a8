/* It writes through stdio, whose calls no preloaded library sees. */
#include "ledger.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum {
    SECTOR = 512
};

struct name {
    char text[PATH_MAX];
};

static void must(bool ok)
{
    if (ok)
        return;
    perror("the ledger of faults is broken");
    abort();
}

/* `number` is -1 for a name that has none. */
static struct name entry(const char *stem, long long number)
{
    struct name name;
    const char *folder = getenv("FAULTS_LEDGER");
    int length = number < 0 ? snprintf(name.text, PATH_MAX, "%s/%s", folder, stem)
                            : snprintf(name.text, PATH_MAX, "%s/%s.%lld", folder, stem, number);
    must(length < PATH_MAX);
    return name;
}

static int open_entry(const char *stem, long long number)
{
    int fd = open(entry(stem, number).text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    must(fd >= 0 && lseek(fd, 0, SEEK_END) >= 0);
    return fd;
}

static bool has_entry(const char *stem, long long number)
{
    return access(entry(stem, number).text, F_OK) == 0;
}

/* Whether the call is one that `fault`, up to its first space, is confined to. */
static bool is_aimed_at(const struct call *call, const char *fault)
{
    char name[32];
    char pattern[256];
    return sscanf(fault, "%*[a-z]:%31[a-z-]:%255s", name, pattern) != 2 ||
           (strcmp(call->name, name) == 0 && fnmatch(pattern, call->path, 0) == 0);
}

/* Where a write stops short: at the end of a sector, as a real one does. */
static size_t short_size(const struct call *call)
{
    int64_t middle = call->offset + (int64_t)call->size / 2;
    return (size_t)(middle - middle % SECTOR + SECTOR - call->offset);
}

static const char *choose_fault(const struct call *call, long long number)
{
    static const char *const kinds[] = {"eio", "enospc", "short", "crash", "power"};
    bool can_be_short = strcmp(call->name, "write") == 0 && short_size(call) < call->size;
    for (char *rest = getenv("FAULTS_AT"); rest && *rest; rest += strcspn(rest, " ")) {
        long long at = strtoll(rest, &rest, 10);
        must(*rest++ == ':');
        const char *kind = NULL;
        for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
            if (strncmp(rest, kinds[i], strlen(kinds[i])) == 0)
                kind = kinds[i];
        must(kind != NULL);
        if (at <= number && (can_be_short || strcmp(kind, "short") != 0) &&
            is_aimed_at(call, rest) && !has_entry("spent", at)) {
            must(close(open_entry("spent", at)) == 0);
            return kind;
        }
    }
    return "-";
}

static void list_folder(const char *path, int out)
{
    DIR *folder = opendir(path);
    must(folder != NULL);
    for (const struct dirent *e = NULL; (e = readdir(folder));) {
        struct stat facts;
        if (fstatat(dirfd(folder), e->d_name, &facts, AT_SYMLINK_NOFOLLOW) == 0 &&
            (S_ISDIR(facts.st_mode) || S_ISREG(facts.st_mode)))
            must(dprintf(out, "%llu %s\n",
                         S_ISDIR(facts.st_mode) ? 0 : (unsigned long long)facts.st_ino,
                         e->d_name) > 0);
    }
    must(closedir(folder) == 0);
}

/* Reads through the caller's descriptor: closing another would drop SQLite's locks on the file. */
static void copy_file(int fd, int out)
{
    off_t at = 0;
    for (ssize_t count = 1; count > 0;) {
        count = sendfile(out, fd, &at, INT_MAX);
        if (count < 0 && errno == EBADF) {
            char link[32];
            (void)snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
            int readable = open(link, O_RDONLY | O_CLOEXEC);
            must(readable >= 0);
            copy_file(readable, out);
            must(close(readable) == 0);
            return;
        }
        must(count >= 0);
    }
}

static void record(const struct call *call, long long number, const char *fault)
{
    if (strncmp(call->name, "sync", strlen("sync")) == 0 && strcmp(fault, "-") == 0) {
        int out = open_entry("synced", number);
        if (S_ISDIR(call->file.st_mode))
            list_folder(call->path, out);
        else
            copy_file(call->fd, out);
        must(close(out) == 0);
    }
    int calls = open_entry("calls", -1);
    must(dprintf(calls, "%lld %d %s %s %llu %lld %zu %s\n", number, (int)getpid(), call->name,
                 fault, (unsigned long long)call->file.st_ino, (long long)call->offset, call->size,
                 call->path) > 0);
    must(close(calls) == 0);
}

/* SQLite extends its index with a byte in each page, in a loop. The first stands for them all. */
static bool is_repetition(const struct call *call)
{
    const char *suffix = strrchr(call->path, '-');
    return suffix && strcmp(suffix, "-shm") == 0 && call->offset >= sysconf(_SC_PAGESIZE);
}

void ledger_begin(struct call *call)
{
    call->lock_fd = -1;
    if (!getenv("FAULTS_LEDGER") || is_repetition(call))
        return;
    call->lock_fd = open_entry("count", -1);
    while (flock(call->lock_fd, LOCK_EX) != 0)
        must(errno == EINTR);
    if (has_entry("off", -1))
        (void)raise(SIGKILL);
    long long number = lseek(call->lock_fd, 0, SEEK_END) + 1;
    must(dprintf(call->lock_fd, ".") == 1);
    const char *fault = choose_fault(call, number);
    if (strcmp(fault, "short") == 0)
        call->size = short_size(call);
    record(call, number, fault);
    call->error = strcmp(fault, "eio") == 0 ? EIO : strcmp(fault, "enospc") == 0 ? ENOSPC : 0;
    if (strcmp(fault, "power") == 0)
        must(close(open_entry("off", -1)) == 0);
    if (strcmp(fault, "power") == 0 || strcmp(fault, "crash") == 0)
        (void)raise(SIGKILL);
}

void ledger_end(struct call *call)
{
    int error = call->error ? call->error : errno;
    /* A child that another thread has forked shares the lock, so closing is not enough. */
    if (call->lock_fd >= 0)
        must(flock(call->lock_fd, LOCK_UN) == 0 && close(call->lock_fd) == 0);
    errno = error;
}

void ledger_keep(const char *path)
{
    struct stat facts;
    if (getenv("FAULTS_LEDGER") && lstat(path, &facts) == 0 && S_ISREG(facts.st_mode))
        must(link(path, entry("kept", (long long)facts.st_ino).text) == 0 || errno == EEXIST);
}
