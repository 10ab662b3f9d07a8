/* Puts drafts in place: each first gets a hidden name near its own, and then all are renamed. */
#include "flow/run/drafts.h"

#include "base/file.h"
#include "base/log.h"
#include "base/random.h"
#include "flow/run/packing.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* The caller frees it. */
static char *hidden_name(const char *path)
{
    char *home = drafts_home(path);
    char *name = mem_format("%s/.etlctl-%016" PRIx64, home, random_u64());
    free(home);
    return name;
}

/* Where a file with no name cannot be given one, it is copied. */
static bool give_name(int fd, const char *name, const char *shown, struct error *err)
{
    char own[32];
    (void)snprintf(own, sizeof own, "/proc/self/fd/%d", fd);
    if (linkat(AT_FDCWD, own, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0)
        return file_sync(fd, shown, err);
    int copy = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    bool ok = (copy >= 0 || error_system(err, "cannot write %s", shown)) &&
              packing_copy(fd, copy, shown, err) && file_sync(copy, shown, err) &&
              file_close(&copy, shown, err);
    file_release(&copy);
    return ok;
}

/* Whether a new folder takes the place, and not one file. */
static bool makes_folder(const struct draft *x)
{
    return x->member && (x->removes || access(x->path, F_OK) != 0);
}

static bool inherit_access(const struct draft *x, struct error *err)
{
    struct stat old;
    if (x->removes || x->member || stat(x->path, &old) != 0)
        return true;
    /* Not everyone may give a file away. */
    mode_t kept = chown(x->beside, old.st_uid, old.st_gid) == 0 ? 07777 : 0777;
    return chmod(x->beside, old.st_mode & kept) == 0 ||
           error_system(err, "cannot write %s", x->path);
}

/* The outermost path at or above the draft's that is to be removed, or else its own. */
static const char *anchor_of(const struct drafts *all, const struct draft *x)
{
    const char *anchor = x->path;
    for (const struct draft *y = all->list; y < all->list + all->count; y++)
        if (y->removes && drafts_is_within(anchor, y->path))
            anchor = y->path;
    return anchor;
}

static bool prepare(const struct drafts *all, struct draft *x, struct error *err)
{
    x->beside = hidden_name(anchor_of(all, x));
    if (!makes_folder(x))
        return give_name(x->fd, x->beside, x->path, err) && inherit_access(x, err);
    char *member = file_join(x->beside, x->member);
    bool ok = (mkdir(x->beside, 0777) == 0 || error_system(err, "cannot write %s", x->path)) &&
              give_name(x->fd, member, x->path, err) && file_sync_folder(x->beside, err);
    free(member);
    return ok;
}

bool drafts_prepare(struct drafts *all, struct error *err)
{
    for (struct draft *x = all->list; x < all->list + all->count; x++)
        if (x->fd >= 0 && !prepare(all, x, err))
            return false;
    return true;
}

static bool move_in(struct draft *x, struct error *err)
{
    struct stat facts;
    bool is_member = x->member && stat(x->beside, &facts) == 0 && !S_ISDIR(facts.st_mode);
    char *target = is_member ? file_join(x->path, x->member) : mem_string(x->path);
    char *folder = file_folder(target);
    bool ok = file_make_folders(folder, 0777, err) &&
              (rename(x->beside, target) == 0 || error_system(err, "cannot write %s", target)) &&
              file_sync_folder(folder, err);
    free(folder);
    free(target);
    return ok;
}

/* What is old is moved aside, and goes only once the new is in its place. */
static bool publish(struct draft *x, struct error *err)
{
    char *old = x->removes && access(x->path, F_OK) == 0 ? hidden_name(x->path) : NULL;
    bool ok = !old || rename(x->path, old) == 0 || error_system(err, "cannot remove %s", x->path);
    if (ok && x->beside && !move_in(x, err)) {
        ok = false;
        if (old && rename(old, x->path) != 0)
            error_wrap(err, "the old %s is now %s", x->path, old);
    }
    ok = ok && (!old || file_remove_tree(old, err));
    free(old);
    return ok;
}

/* So that a folder comes before all in it. */
static int compare_paths(const void *left, const void *right)
{
    return strcmp(((const struct draft *)left)->path, ((const struct draft *)right)->path);
}

bool drafts_publish(struct drafts *all, struct error *err)
{
    if (all->count > 0)
        qsort(all->list, all->count, sizeof *all->list, compare_paths);
    for (struct draft *x = all->list; x < all->list + all->count; x++)
        if (!publish(x, err))
            return false;
    return true;
}

void drafts_free(struct drafts *all)
{
    for (struct draft *x = all->list; x < all->list + all->count; x++) {
        struct error err;
        if (x->beside && !file_remove_tree(x->beside, &err))
            log_say(LOG_WARN, NULL, "%s", err.text);
        file_release(&x->fd);
        free(x->beside);
        free(x->member);
        free(x->path);
    }
    free(all->list);
    *all = (struct drafts){0};
}
