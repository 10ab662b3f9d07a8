/* Steps as the ends of links: which may be, and what they are called. */
#include "flow/compose/composer.h"

#include "flow/files/style.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>

enum {
    LONGEST_FIELD_LIST = 300
};

bool compose_precedes(const struct part *x, const struct part *y)
{
    return x && y && x->base < y->base;
}

bool compose_is_boxed(const struct flow *f, const struct flow_step *s)
{
    return s->part && flow_black_box(f, s->part);
}

bool compose_fills(const struct flow_step *s)
{
    return (s->kind == FLOW_WRITE && s->plan) || (s->kind == FLOW_BLACK_BOX && s->dataset);
}

struct flow_step *compose_last_change(const struct flow *f, const struct dataset *d,
                                      const struct flow_step *end)
{
    struct flow_step *last = NULL;
    for (size_t i = 0; i < f->step_count && f->steps[i] != end; i++) {
        struct flow_step *s = f->steps[i];
        bool changes = compose_fills(s) || s->kind == FLOW_DROP ||
                       (s->kind == FLOW_WRITE && s->mode != WRITE_APPEND);
        if (changes && dataset_same(s->dataset, d))
            last = s;
    }
    return last;
}

static bool are_files(const struct dataset *x, const struct dataset *y)
{
    return x->kind == DATASET_FILE && y->kind == DATASET_FILE && x->path && y->path;
}

bool compose_is_shared(const struct dataset *written, const struct dataset *read)
{
    if (!are_files(written, read))
        return dataset_same(written, read);
    const struct file_style *style = style_named(written->style);
    bool is_folder = style && style->member;
    if (trait(&read->traits, "name.1") || (!is_folder && trait(&read->traits, "filemask.0")))
        return false;
    const char *slash = strrchr(read->path, '/');
    if (!is_folder || !slash || fnmatch(slash + 1, style->member, 0) != 0)
        return dataset_same(written, read);
    char *folder = slice_string(slice_between(read->path, slash));
    bool is = dataset_same(written, &(struct dataset){.kind = DATASET_FILE, .path = folder});
    free(folder);
    return is;
}

static const char *without_dot(const char *path)
{
    while (path[0] == '.' && path[1] == '/')
        path += 2;
    return path;
}

char *compose_real_path(const char *path)
{
    char real[PATH_MAX], *names = slice_string(slice_of(path)), *rest = NULL;
    struct buf out = {0};
    buf_format(&out, "%s", *path != '/' && realpath(".", real) && real[1] ? real : "");
    for (char *name = strtok_r(names, "/", &rest); name; name = strtok_r(NULL, "/", &rest)) {
        if (strcmp(name, ".") == 0)
            continue;
        buf_format(&out, "/%s", name);
        if (out.size < PATH_MAX && realpath(buf_string(&out), real)) {
            out.size = 0;
            buf_format(&out, "%s", real[1] ? real : "");
        }
    }
    char *whole = slice_string(out.size > 0 ? buf_slice(&out) : SLICE_LITERAL("/"));
    buf_free(&out);
    free(names);
    return whole;
}

static bool paths_meet(const char *x, const char *y)
{
    size_t size = strlen(y);
    return strcmp(x, y) == 0 || fnmatch(y, x, FNM_PATHNAME | FNM_LEADING_DIR) == 0 ||
           fnmatch(x, y, FNM_PATHNAME | FNM_LEADING_DIR) == 0 ||
           (size > 0 && y[size - 1] == '/' && strncmp(x, y, size) == 0) ||
           (strpbrk(y, ",{") && strstr(y, x));
}

bool compose_reaches(const struct dataset *written, const struct dataset *read)
{
    if (dataset_same(written, read) || !are_files(written, read))
        return dataset_same(written, read);
    if (paths_meet(without_dot(written->path), without_dot(read->path)))
        return true;
    char *x = compose_real_path(written->path), *y = compose_real_path(read->path);
    bool does = paths_meet(x, y);
    free(x);
    free(y);
    return does;
}

const struct dataset *compose_given(struct flow *f, const struct flow_step *from)
{
    if (compose_fills(from))
        return from->dataset;
    struct dataset *d = dataset_new(f, DATASET_ROWS, from->name);
    for (size_t i = 0; i < from->column_count; i++)
        dataset_add_field(f, d, from->columns[i]->name, from->columns[i]->declared);
    return d;
}

const char *compose_title(struct flow *f, const struct flow_step *s)
{
    bool is_stored = s->dataset && s->kind != FLOW_STREAM && s->dataset->kind != DATASET_ROWS &&
                     s->dataset->kind != DATASET_CONSOLE;
    const char *what =
        is_stored ? dataset_title(f, s->dataset) : binder_format(f->binder, "the step %s", s->name);
    return s->part ? binder_format(f->binder, "%s of %s", what, s->part->path) : what;
}

const char *compose_fields(struct flow *f, const struct dataset *d)
{
    struct buf list = {0};
    size_t i = 0;
    for (; i < d->field_count && list.size < LONGEST_FIELD_LIST; i++)
        buf_format(&list, "%s%s %s", i > 0 ? ", " : "", d->fields[i].name,
                   trait(&d->fields[i].traits, "untyped")
                       ? "bytearray"
                       : declared_name(f->binder, d->fields[i].type));
    const char *text =
        binder_format(f->binder, "(%s%s)", buf_string(&list), i < d->field_count ? ", ..." : "");
    buf_free(&list);
    return text;
}

const char *compose_name(const struct flow *f, const struct flow_step *s)
{
    const struct dataset *d = s->dataset;
    if (d && d->kind == DATASET_TABLE)
        return d->schema ? binder_format(f->binder, "%s.%s", d->schema, d->name) : d->name;
    return d && d->kind == DATASET_FILE && d->path && !strpbrk(d->path, "=:") ? d->path : s->name;
}

struct link *compose_link_of(const struct composer *c, const struct flow_step *read)
{
    for (size_t i = 0; i < c->link_count; i++)
        if (c->links[i].read == read)
            return &c->links[i];
    return NULL;
}

struct link *compose_link(struct composer *c, enum link_cause cause, struct flow_step *from,
                          struct flow_step *read)
{
    struct flow *f = c->flow;
    const struct dataset *given = compose_given(f, from);
    struct link *l = APPEND(f->binder, c->links, c->link_count);
    *l = (struct link){.cause = cause,
                       .from = from,
                       .read = read,
                       .given = given,
                       .title = compose_title(f, from)};
    l->is_literal = given->kind == DATASET_FILE && compose_is_shared(given, read->dataset) &&
                    !compose_layouts_differ(f, given, read->dataset);
    return l;
}
