/* Finds the files of a TextFileInput, whose wildcards are regular expressions on their names. */
#include "flow/files/kettle.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    DEEPEST_FOLDER = 32
};

struct file_search {
    const char *wanted, *unwanted;
    bool descends;
    size_t found;
    path_taker *take;
    void *context;
    struct calling calling;
};

static bool name_matches(struct file_search *s, const char *name, const char *pattern,
                         bool *matches)
{
    const struct function *match = function_find("~", 2, s->calling.err);
    char *whole = mem_format("^(?:%s)$", pattern);
    struct value args[] = {value_over(TYPE_TEXT, slice_of(name)),
                           value_over(TYPE_TEXT, slice_of(whole))};
    struct value result = VALUE_NULL;
    bool ok = match && match->body(&s->calling, args, 2, &result);
    free(whole);
    *matches = ok && result.integer;
    return ok || error_wrap(s->calling.err, "the wildcard %s is no regular expression", pattern);
}

static bool offer_file(struct file_search *s, const char *path, const char *name)
{
    bool is_wanted = false, is_unwanted = false;
    if (!name_matches(s, name, s->wanted, &is_wanted) ||
        (s->unwanted && !name_matches(s, name, s->unwanted, &is_unwanted)))
        return false;
    if (!is_wanted || is_unwanted)
        return true;
    s->found++;
    return s->take(s->context, path, s->calling.err);
}

static bool search_folder(struct file_search *s, const char *folder, int depth)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort);
    bool ok = count >= 0 || error_system(s->calling.err, "cannot list %s", folder);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        char *path = mem_format("%s/%s", folder, name);
        struct stat about;
        bool is_dots = strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
        if (ok && stat(path, &about) == 0 && S_ISREG(about.st_mode))
            ok = offer_file(s, path, name);
        else if (ok && s->descends && !is_dots && lstat(path, &about) == 0 &&
                 S_ISDIR(about.st_mode))
            ok = depth < DEEPEST_FOLDER
                     ? search_folder(s, path, depth + 1)
                     : error_set(s->calling.err, "%s is in too many folders", path);
        free(path);
        free(entries[i]);
    }
    free(entries);
    return ok;
}

static const char *numbered(const struct dataset *d, const char *name, size_t i)
{
    char key[64];
    (void)snprintf(key, sizeof key, "%s.%zu", name, i);
    return trait(&d->traits, key);
}

static bool is_yes(const char *text)
{
    return text && (*text == 'Y' || *text == 'y');
}

bool kettle_list_files(const struct dataset *d, path_taker *take, void *context, struct error *err)
{
    if (!numbered(d, "filemask", 0) && !numbered(d, "name", 1))
        return take(context, d->path, err);
    struct arena scratch = {0};
    struct file_search s = {
        .take = take, .context = context, .calling = {.arena = &scratch, .err = err}};
    bool ok = true;
    const char *path = d->path;
    for (size_t i = 0; ok && path; path = numbered(d, "name", ++i)) {
        struct stat about;
        if (!is_yes(numbered(d, "file_required", i)) && stat(path, &about) != 0)
            continue;
        s.wanted = numbered(d, "filemask", i);
        s.unwanted = numbered(d, "exclude_filemask", i);
        s.descends = is_yes(numbered(d, "include_subfolders", i));
        s.found += !s.wanted;
        ok = s.wanted ? search_folder(&s, path, 0) : take(context, path, err);
    }
    patterns_free(s.calling.patterns);
    arena_free(&scratch);
    return ok && (s.found > 0 ||
                  error_set(err, "no file is found for '%s' in %s; check its names and wildcards",
                            d->name, d->path));
}
