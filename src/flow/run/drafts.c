/* Writing and reading drafts. publish.c puts them in place. */
#include "flow/run/drafts.h"

#include "base/file.h"
#include "flow/run/packing.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* As realpath(), but the end of the path need not exist. The caller frees it. */
static char *resolve(const char *path)
{
    char *known = mem_string(path), *real = NULL;
    size_t end = strlen(path);
    while (!(real = realpath(end > 0 ? known : *path == '/' ? "/" : ".", NULL)) && end > 0) {
        while (end > 0 && known[--end] != '/')
            continue;
        known[end] = '\0';
    }
    struct buf whole = {0};
    buf_add(&whole, slice_of(real && real[1] ? real : ""));
    for (const char *rest = path + end; *(rest += strspn(rest, "/"));) {
        struct slice name = {rest, strcspn(rest, "/")};
        if (slice_equal(name, SLICE_LITERAL("..")))
            while (whole.size > 0 && whole.data[--whole.size] != '/')
                continue;
        else if (!slice_equal(name, SLICE_LITERAL(".")))
            buf_format(&whole, "/%.*s", (int)name.size, name.data);
        rest += name.size;
    }
    if (whole.size == 0)
        buf_add_byte(&whole, '/');
    free(known);
    free(real);
    return buf_string(&whole);
}

char *drafts_home(const char *path)
{
    char *home = file_folder(path);
    while (access(home, F_OK) != 0 && home[1]) {
        char *above = file_folder(home);
        free(home);
        home = above;
    }
    return home;
}

bool drafts_is_within(const char *path, const char *folder)
{
    size_t size = folder[1] ? strlen(folder) : 0;
    return strncmp(path, folder, size) == 0 && (path[size] == '/' || path[size] == '\0');
}

/* Whether the run has done away with what is at the path. */
static bool is_superseded(const struct drafts *all, const char *path)
{
    for (const struct draft *x = all->list; x < all->list + all->count; x++) {
        if (!drafts_is_within(path, x->path))
            continue;
        const char *rest = path + strlen(x->path);
        if (x->removes ||
            (x->fd >= 0 && (!x->member || (*rest && strcmp(rest + 1, x->member) == 0))))
            return true;
    }
    return false;
}

static struct draft *draft_of(struct drafts *all, const char *path)
{
    for (struct draft *x = all->list; x < all->list + all->count; x++)
        if (strcmp(x->path, path) == 0)
            return x;
    all->list = mem_resize(all->list, all->count + 1, sizeof *all->list);
    all->list[all->count] = (struct draft){.path = mem_string(path), .fd = -1};
    return &all->list[all->count++];
}

static bool may_remove(const struct drafts *all, const char *path, const char *shown,
                       struct error *err)
{
    char *here = resolve(".");
    bool is_above = !all->is_rehearsal && drafts_is_within(here, path);
    free(here);
    return !is_above ||
           error_set(err, "'%s' holds the working directory, so it is not removed", shown);
}

bool drafts_drop(struct drafts *all, const struct dataset *d, struct error *err)
{
    struct stat facts;
    if (!all->is_rehearsal && lstat(d->path, &facts) == 0 && !S_ISREG(facts.st_mode) &&
        !S_ISDIR(facts.st_mode))
        return error_set(err, "%s is a link or a device, so it is not removed", d->path);
    char *path = resolve(d->path);
    bool ok = may_remove(all, path, d->path, err);
    if (ok)
        draft_of(all, path)->removes = true;
    for (struct draft *x = all->list; ok && x < all->list + all->count; x++)
        if (drafts_is_within(x->path, path))
            file_release(&x->fd);
    free(path);
    return ok;
}

/* A device or a pipe takes the rows as they come. */
static bool write_through(const struct dataset *d, struct row_source rows, struct error *err)
{
    bool is_stdout = strcmp(d->path, "/dev/stdout") == 0;
    int fd =
        is_stdout ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) : open(d->path, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return error_system(err, "cannot write %s", d->path);
    bool ok = packing_write(d, fd, d->path, rows, err) && file_close(&fd, d->path, err);
    file_release(&fd);
    return ok;
}

/* Gives the draft an empty file, or for an append a copy of the old one. */
static bool begin_draft(const struct drafts *all, struct draft *x, bool appends, const char *shown,
                        struct error *err)
{
    char *home = all->is_rehearsal ? NULL : drafts_home(x->path);
    char *file = x->member ? file_join(x->path, x->member) : mem_string(x->path);
    int old = is_superseded(all, file) ? -1 : open(file, O_RDONLY | O_CLOEXEC);
    bool ok = old >= 0 || !appends || is_superseded(all, file) || errno == ENOENT ||
              error_system(err, "cannot read %s", shown);
    if (ok && old >= 0 && home && access(file, W_OK) != 0)
        ok = error_system(err, "cannot write %s", shown);
    ok = ok &&
         ((x->fd = packing_scratch(home, err)) >= 0 || error_wrap(err, "cannot write %s", shown));
    ok = ok && (old < 0 || !appends || packing_copy(old, x->fd, shown, err));
    file_release(&old);
    free(file);
    free(home);
    return ok;
}

static bool write_draft(struct drafts *all, const struct dataset *d, const char *path,
                        enum write_mode mode, struct row_source rows, struct error *err)
{
    const struct file_style *style = style_named(d->style);
    const char *member = style ? style->member : NULL;
    struct stat facts;
    bool is_there = !is_superseded(all, path) && stat(d->path, &facts) == 0;
    bool is_folder = is_there && S_ISDIR(facts.st_mode);
    if (is_there && !all->is_rehearsal && !is_folder &&
        (!S_ISREG(facts.st_mode) || strcmp(d->path, "/dev/stdout") == 0))
        return write_through(d, rows, err);
    struct draft *x = draft_of(all, path);
    if (mode == WRITE_CREATE && (is_there || x->fd >= 0))
        return error_set(err, "%s exists already; remove it, or write to another path", d->path);
    if (is_folder && !member)
        return error_set(err, "%s is a folder; write to the path of a file", d->path);
    if (mode != WRITE_APPEND && member && !drafts_drop(all, d, err))
        return false;
    if (mode != WRITE_APPEND && x->fd >= 0 && !file_truncate(x->fd, 0, d->path, err))
        return false;
    if (x->fd < 0 || mode != WRITE_APPEND) {
        free(x->member);
        bool stays_a_file = mode == WRITE_APPEND && is_there && !is_folder;
        x->member = member && !stays_a_file
                        ? mem_format("%s%s", member, packing_is_gzip(d) ? ".gz" : "")
                        : NULL;
    }
    return (x->fd >= 0 || begin_draft(all, x, mode == WRITE_APPEND, d->path, err)) &&
           packing_write(d, x->fd, d->path, rows, err);
}

bool drafts_write(struct drafts *all, const struct dataset *d, enum write_mode mode,
                  struct row_source rows, struct error *err)
{
    if (!*d->path)
        return error_set(err, "the path of the file is empty");
    char *path = resolve(d->path);
    bool ok = write_draft(all, d, path, mode, rows, err);
    free(path);
    return ok;
}

/* Reading */

struct file_reading {
    const struct drafts *drafts;
    const struct dataset *dataset;
    row_taker *take;
    void *context;
    size_t found;
    bool has_failed; /* in a file, and not in finding it */
};

static bool read_old_file(void *context, const char *path, struct error *err)
{
    struct file_reading *r = context;
    char *real = resolve(path);
    bool is_gone = is_superseded(r->drafts, real);
    free(real);
    if (is_gone)
        return true;
    r->found++;
    bool ok = packing_read(r->dataset, -1, path, r->take, r->context, err);
    r->has_failed = !ok && err->code != ENOENT;
    return ok;
}

/* Whether a path names the draft, its member or a folder above it, perhaps with wildcards. */
static bool names_draft(const char *path, const struct draft *x)
{
    char *real = resolve(path);
    char *file = x->member ? file_join(x->path, x->member) : mem_string(x->path);
    bool does =
        drafts_is_within(file, real) || fnmatch(real, file, FNM_PATHNAME | FNM_LEADING_DIR) == 0;
    free(file);
    free(real);
    return does;
}

/* Several paths may have commas between them. */
static bool reaches_draft(const struct dataset *d, const struct draft *x)
{
    bool does = names_draft(d->path, x);
    char *paths = mem_string(d->path), *rest = paths;
    for (char *path = NULL; !does && strchr(d->path, ',') && (path = strsep(&rest, ","));)
        does = *path && names_draft(path, x);
    free(paths);
    return does;
}

static bool pour_files(const struct row_source *s, row_taker *take, void *context,
                       struct error *err)
{
    const struct drafts *all = s->from;
    const struct dataset *d = s->shape;
    const struct file_style *style = style_named(d->style);
    struct file_reading r = {.drafts = all, .dataset = d, .take = take, .context = context};
    bool ok = style && style->list ? style->list(d, read_old_file, &r, err)
                                   : read_old_file(&r, d->path, err);
    for (const struct draft *x = all->list; !r.has_failed && x < all->list + all->count; x++) {
        if (x->fd >= 0 && reaches_draft(d, x)) {
            r.found++;
            ok = packing_read(d, x->fd, d->path, take, context, err);
            r.has_failed = !ok;
        }
    }
    char *real = resolve(d->path);
    if (ok && r.found == 0 && is_superseded(all, real))
        ok = error_set(err, "the flow has removed %s, which it then reads", d->path);
    free(real);
    return ok;
}

struct row_source drafts_rows(struct drafts *all, const struct dataset *d)
{
    return (struct row_source){.pour = pour_files, .shape = d, .from = all};
}
