#include "base/sibling.h"

#include "base/file.h"

#include <layout.h> /* made by install.mk */
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

/* The part of `folder` that moves with the prefix; NULL if it is elsewhere. */
static const char *below_prefix(const char *folder)
{
    return slice_starts_with(slice_of(folder), SLICE_LITERAL(LAYOUT_PREFIX "/"))
               ? folder + strlen(LAYOUT_PREFIX)
               : NULL;
}

/* Where `wanted` is, if `own` is the folder that was configured as `home`; else NULL. */
static char *installed(const char *own, const char *home, const char *wanted)
{
    char real[PATH_MAX];
    if (realpath(home, real) && strcmp(real, own) == 0)
        return mem_string(wanted);
    const char *tail = below_prefix(home);
    if (!tail || strlen(tail) > strlen(own))
        return NULL;
    size_t kept = strlen(own) - strlen(tail);
    if (strcmp(own + kept, tail) != 0)
        return NULL;
    char *moved = below_prefix(wanted) ? mem_format("%.*s%s", (int)kept, own, below_prefix(wanted))
                                       : mem_string(wanted);
    if (access(moved, F_OK) == 0)
        return moved;
    free(moved);
    return NULL;
}

static char *locate(const char *configured, const char *in_build_tree, const char *name,
                    struct error *err)
{
    /* After an upgrade the link names a file that is gone, but still in the right folder. */
    char self[PATH_MAX] = {0};
    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0) {
        error_system(err, "cannot find %s", name);
        return NULL;
    }
    char *own = file_folder(self);
    char *folder = installed(own, LAYOUT_BIN, configured);
    if (!folder)
        folder = installed(own, LAYOUT_LIBEXEC, configured);
    if (!folder)
        folder = mem_format("%s%s", own, in_build_tree);
    char *path = file_join(folder, name);
    free(folder);
    free(own);
    return path;
}

char *sibling_path(const char *name, struct error *err)
{
    return locate(LAYOUT_LIBEXEC, "", name, err);
}

char *sibling_data(const char *name, struct error *err)
{
    char *path = locate(LAYOUT_DATA, "/share", name, err);
    char *real = path ? realpath(path, NULL) : NULL;
    if (path && !real)
        error_system(err, "cannot find %s", path);
    free(path);
    return real;
}
