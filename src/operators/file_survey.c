#include "operators/file_survey.h"

#include "base/clock.h"
#include "base/spec.h"

#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <xxhash.h>

enum {
    /* A program may write to its old log for a while after a rotation. */
    FOLLOW_MS = 5 * 60 * 1000,
    KEEP_MS = 7 * 24 * 3600 * 1000,
    PRUNING_GAP_MS = 3600 * 1000,
};

static const char *name_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool is_packed(struct slice name)
{
    return name.size > 3 && slice_equal(slice_from(name, name.size - 3), SLICE_LITERAL(".gz"));
}

static struct slice stem_of(struct slice name)
{
    name.size -= is_packed(name) ? 3 : 0;
    while (name.size > 0 && strchr("0123456789.-_", name.data[name.size - 1]))
        name.size--;
    return name;
}

bool survey_has_suffix(const char *path)
{
    return stem_of(slice_of(path)).size < strlen(path);
}

bool survey_is_rotation(const char *copy, const char *original)
{
    struct slice to = slice_of(name_of(copy));
    struct slice from = slice_of(name_of(original));
    if (is_packed(from) || !slice_equal(stem_of(to), stem_of(from)))
        return false;
    return is_packed(to) || (to.size > from.size && slice_starts_with(to, from) &&
                             strchr(".-_", to.data[from.size]));
}

bool survey_is_present(const struct bookmark *m, struct file_facts *facts)
{
    struct error ignored;
    return !m->retired && m->path && file_describe(-1, m->path, facts, &ignored) &&
           file_same(facts->identity, m->identity);
}

static void add_visit(struct survey *s, const char *path, bool stray)
{
    if (s->count == s->capacity) {
        s->capacity = MAX(2 * s->capacity, 16);
        s->visits = mem_resize(s->visits, s->capacity, sizeof *s->visits);
    }
    s->visits[s->count++] = (struct visit){mem_string(path), stray};
}

void survey_clear(struct survey *s)
{
    while (s->count > 0)
        free(s->visits[--s->count].path);
    free(s->visits);
    s->visits = NULL;
    s->capacity = 0;
    map_free(&s->names);
    map_free(&s->stems);
    s->names = s->stems = (struct map){0};
    s->has_names = false;
}

/* Files that are looked for, so that each folder is listed once however many they are. */
struct search {
    struct map folders, inodes, stems;
};

static void search_add(struct search *q, const struct bookmark *m)
{
    char *folder = file_folder(m->path);
    map_add(&q->folders, slice_of(folder), 1);
    map_add(&q->inodes, (struct slice){(const char *)&m->identity.inode, sizeof(uint64_t)}, 1);
    map_add(&q->stems, stem_of(slice_of(name_of(m->path))), 1);
    free(folder);
}

static void consider(struct survey *s, const char *path, bool may_be_copy, bool to_read)
{
    struct file_facts facts;
    struct error ignored;
    if (!file_describe(-1, path, &facts, &ignored) || !facts.regular)
        return;
    struct bookmark *m = bookmarks_find(s->bookmarks, facts.identity);
    if (m && !m->listed && m->path && strcmp(m->path, path) != 0) {
        bookmark_set_path(m, path);
        bookmarks_save(s->bookmarks, m);
    }
    if (to_read && (m ? !m->listed && !m->abandoned && m->pattern == s->pattern : may_be_copy))
        add_visit(s, path, true);
}

/* Notes the new names of the files that it finds, and ends the search. */
static void search_folders(struct survey *s, struct search *q, bool to_read)
{
    struct slice key;
    for (size_t cursor = 0; map_next(&q->folders, &cursor, &key);) {
        char *folder = slice_string(key);
        DIR *dir = opendir(folder);
        for (const struct dirent *e; dir && (e = readdir(dir));) {
            uint64_t inode = e->d_ino;
            bool may_be_copy = map_find(&q->stems, stem_of(slice_of(e->d_name)));
            if (!may_be_copy &&
                !map_find(&q->inodes, (struct slice){(const char *)&inode, sizeof inode}))
                continue;
            char *path = file_join(folder, e->d_name);
            consider(s, path, may_be_copy, to_read);
            free(path);
        }
        if (dir)
            (void)closedir(dir);
        free(folder);
    }
    map_free(&q->folders);
    map_free(&q->inodes);
    map_free(&q->stems);
}

void survey_revisit(struct survey *s, const struct bookmark *m)
{
    add_visit(s, m->path, false);
    struct search q = {0};
    search_add(&q, m);
    search_folders(s, &q, true);
}

/* A path that exists is no pattern, and neither is the topology's own folder. */
static int find_files(const char *pattern, const char *folder, int flags, glob_t *files)
{
    struct stat facts;
    size_t literal = stat(pattern, &facts) == 0                      ? strlen(pattern)
                     : strncmp(pattern, folder, strlen(folder)) == 0 ? strlen(folder)
                                                                     : 0;
    struct buf escaped = {0};
    for (size_t i = 0; pattern[i]; i++) {
        if (i < literal && strchr("*?[]{}\\", pattern[i]))
            buf_add_byte(&escaped, '\\');
        buf_add_byte(&escaped, pattern[i]);
    }
    int result = glob(buf_string(&escaped), GLOB_BRACE | flags, NULL, files);
    buf_free(&escaped);
    return result;
}

/* A file that is as it was when it was finished is not even opened. Says whether it is one that has
 * been begun and may have more, which the caller is to add. */
static bool add_match(struct survey *s, const char *path)
{
    struct file_facts facts = {0};
    struct error ignored;
    struct bookmark *m = file_describe(-1, path, &facts, &ignored)
                             ? bookmarks_find(s->bookmarks, facts.identity)
                             : NULL;
    if (m && !m->listed &&
        (!m->path || strcmp(m->path, path) != 0 || m->left || m->pattern != s->pattern)) {
        bookmark_set_path(m, path);
        m->pattern = s->pattern;
        m->left = 0;
        m->abandoned = false;
        bookmarks_save(s->bookmarks, m);
    }
    if (m)
        m->listed = true;
    else
        add_visit(s, path, false);
    return m && (m->modified == 0 || m->modified != facts.modified || m->size != facts.size);
}

/* Those that have been begun are read first, so that a rotated log ends before the new begins. */
static void add_matches(struct survey *s, const glob_t *files)
{
    bool *begun = mem_zeroed(files->gl_pathc + 1, sizeof *begun);
    for (size_t i = files->gl_pathc; i-- > 0;)
        begun[i] = add_match(s, files->gl_pathv[i]);
    for (size_t i = files->gl_pathc; i-- > 0;)
        if (begun[i])
            add_visit(s, files->gl_pathv[i], false);
    free(begun);
}

static struct bookmark *next_bookmark(const struct survey *s, size_t *cursor)
{
    struct slice key;
    return map_next(&s->bookmarks->all, cursor, &key);
}

void survey_note_name(struct survey *s, const char *path)
{
    struct slice name = slice_of(name_of(path));
    if (is_packed(name))
        return;
    map_add(&s->names, name, 1);
    map_add(&s->stems, stem_of(name), 1);
}

bool survey_may_be_copy(struct survey *s, const char *path)
{
    if (!survey_has_suffix(path))
        return false;
    size_t cursor = 0;
    for (const struct bookmark *m; !s->has_names && (m = next_bookmark(s, &cursor));)
        if (m->path)
            survey_note_name(s, m->path);
    s->has_names = true;
    struct slice name = slice_of(name_of(path));
    if (is_packed(name))
        return map_find(&s->stems, stem_of(name));
    for (size_t size = stem_of(name).size; size < name.size; size++)
        if (strchr(".-_", name.data[size]) && map_find(&s->names, (struct slice){name.data, size}))
            return true;
    return false;
}

static void add_strays(struct survey *s)
{
    struct search q = {0};
    size_t cursor = 0;
    for (struct bookmark *m; (m = next_bookmark(s, &cursor));) {
        if (m->listed || !m->path || m->abandoned)
            continue;
        if (m->left == 0) {
            m->left = s->began;
            bookmarks_save(s->bookmarks, m);
        }
        if (m->pattern == s->pattern)
            search_add(&q, m);
    }
    search_folders(s, &q, true);
}

int64_t survey_begin(struct survey *s, const char *pattern, struct error *err)
{
    const char *folder = spec_string(host_spec(s->bookmarks->host), "folder");
    s->pattern = XXH3_64bits(pattern, strlen(pattern));
    s->began = clock_wall();
    size_t cursor = 0;
    for (struct bookmark *m; (m = next_bookmark(s, &cursor));)
        m->listed = false;
    glob_t files = {0};
    int result = find_files(pattern, folder, GLOB_ERR, &files);
    bool ok = result == 0 || result == GLOB_NOMATCH || errno == ENOENT || errno == ENOTDIR ||
              error_system(err, "cannot list %s", pattern);
    if (result == GLOB_ABORTED) {
        globfree(&files);
        files = (glob_t){0};
        find_files(pattern, folder, 0, &files);
    }
    int64_t count = (int64_t)files.gl_pathc;
    add_matches(s, &files);
    globfree(&files);
    add_strays(s);
    return ok ? count : -1;
}

/* While another file system is in its place, as when its own is not mounted, nothing is known. */
static bool seems_gone(const struct survey *s, const struct bookmark *m)
{
    struct file_facts facts;
    if (!m->abandoned || s->began - m->left < KEEP_MS)
        return false;
    return m->retired || (!survey_is_present(m, &facts) && m->volume != 0 &&
                          bookmark_volume(m->path) == m->volume);
}

static void prune(struct survey *s)
{
    struct search q = {0};
    struct bookmark **gone = mem_zeroed(s->bookmarks->all.count + 1, sizeof(struct bookmark *));
    size_t count = 0;
    size_t cursor = 0;
    for (struct bookmark *m; (m = next_bookmark(s, &cursor));) {
        if (seems_gone(s, m)) {
            search_add(&q, m);
            gone[count++] = m;
        }
    }
    search_folders(s, &q, false);
    for (size_t i = 0; i < count; i++)
        if (seems_gone(s, gone[i]))
            bookmarks_remove(s->bookmarks, gone[i]);
    free((void *)gone);
}

void survey_conclude(struct survey *s)
{
    size_t cursor = 0;
    for (struct bookmark *m; (m = next_bookmark(s, &cursor));) {
        if (m->left != 0 && !m->abandoned && s->began - m->left > FOLLOW_MS) {
            m->abandoned = true;
            bookmarks_save(s->bookmarks, m);
        }
    }
    if (clock_steady() >= s->next_pruning) {
        s->next_pruning = clock_steady() + PRUNING_GAP_MS;
        prune(s);
    }
}
