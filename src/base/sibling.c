#include "base/sibling.h"

#include "base/file.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

char *sibling_path(const char *name, struct error *err)
{
    /* After an upgrade the link names a file that is gone, but still in the right folder. */
    char self[PATH_MAX] = {0};
    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0) {
        error_system(err, "cannot find %s", name);
        return NULL;
    }
    char *folder = file_folder(self);
    char *path = file_join(folder, name);
    free(folder);
    return path;
}
