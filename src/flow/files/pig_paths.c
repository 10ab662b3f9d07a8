/* The files that the path of a LOAD stands for. */
#include "flow/files/pig.h"

#include <dirent.h>
#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    DEEPEST_FOLDER = 32,
    MOST_CHOICES = 4096, /* patterns that braces may make of one */
};

static bool is_hidden(const char *name)
{
    return name[0] == '_' || name[0] == '.';
}

static int is_shown(const struct dirent *entry)
{
    return !is_hidden(entry->d_name);
}

static bool list_tree(const char *path, int depth, path_taker *take, void *context,
                      struct error *err)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return take(context, path, err);
    if (depth == DEEPEST_FOLDER)
        return error_set(err, "%s is more than %d folders deep; does a link lead in a circle?",
                         path, DEEPEST_FOLDER);
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_shown, alphasort);
    bool ok = count >= 0 || error_system(err, "cannot list %s", path);
    for (int i = 0; i < count; i++) {
        char *inner = mem_format("%s/%s", path, entries[i]->d_name);
        ok = ok && list_tree(inner, depth + 1, take, context, err);
        free(inner);
        free(entries[i]);
    }
    free(entries);
    return ok;
}

/* At least as many as its braces give, until that is too many. */
static size_t count_choices(const char *pattern)
{
    size_t product = 1, choices = 1;
    for (; *pattern && product <= MOST_CHOICES; pattern++) {
        choices += *pattern == ',';
        if (*pattern == '}') {
            product *= MAX(choices, 2);
            choices = 1;
        }
    }
    return product;
}

static bool list_pattern(const char *pattern, path_taker *take, void *context, struct error *err)
{
    if (strncmp(pattern, "file:///", strlen("file:///")) == 0)
        pattern += strlen("file://");
    else if (strncmp(pattern, "file:/", strlen("file:/")) == 0)
        pattern += strlen("file:");
    if (strstr(pattern, "://"))
        return error_set(err, "%s is not on this machine; copy it here, and load that", pattern);
    if (count_choices(pattern) > MOST_CHOICES)
        return error_set(err, "the braces in %s give too many names; use * instead", pattern);
    glob_t found = {0};
    /* Whoever opens a plain path can say best what is wrong with it. */
    bool ok = glob(pattern, GLOB_BRACE, NULL, &found) == 0 ||
              (strpbrk(pattern, "*?[{") ? error_set(err, "no file matches %s", pattern)
                                        : take(context, pattern, err));
    for (size_t i = 0; ok && i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i], *slash = strrchr(path, '/');
        if (strcmp(path, pattern) == 0 || !is_hidden(slash ? slash + 1 : path))
            ok = list_tree(path, 0, take, context, err);
    }
    globfree(&found);
    return ok;
}

bool pig_list_files(const struct dataset *d, path_taker *take, void *context, struct error *err)
{
    bool ok = true;
    int braces = 0;
    for (const char *start = d->path, *at = start; ok && start; at++) {
        braces += (*at == '{') - (*at == '}');
        if (*at && (*at != ',' || braces > 0))
            continue;
        char *pattern = slice_string(slice_between(start, at));
        ok = list_pattern(pattern, take, context, err);
        free(pattern);
        start = *at ? at + 1 : NULL;
    }
    return ok;
}
