/* The commands of stages, and the files that those run. A command runs in the flow's working
 * directory, so the paths in a piece are the flow's own. */
#include "flow/topology_out/writer.h"

#include "flow/compose/connector.h"

#include <ctype.h>

const char *topw_word(struct topology_writer *w, const char *text)
{
    bool is_plain = *text != '\0';
    struct buf word = {0};
    for (const char *c = text; *c; c++) {
        is_plain &= isalnum((unsigned char)*c) || strchr("_-./=:,+", *c);
        buf_add(&word, *c == '\'' ? SLICE_LITERAL("'\\''") : (struct slice){c, 1});
    }
    return binder_format(w->binder, is_plain ? "%s" : "'%s'", topw_keep(w, &word));
}

static const char *along(struct topology_writer *w, const char *way, const char *path)
{
    if (*path != '/' && strcmp(way, ".") != 0)
        path = binder_format(w->binder, "%s/%s", way, path);
    return *path == '~' || *path == '-' ? binder_format(w->binder, "./%s", path) : path;
}

const char *topw_outside(struct topology_writer *w, const char *path)
{
    return along(w, w->back, path);
}

const char *topw_inside(struct topology_writer *w, const char *path)
{
    return along(w, w->there, path);
}

const char *topw_file(struct topology_writer *w, const char *stage, const char *extension,
                      struct slice text)
{
    const char *name = binder_format(w->binder, "piece-%s%s", stage, extension);
    *APPEND(w->binder, w->files->pieces, w->files->piece_count) =
        (struct topology_file){name, slice_of(arena_copy(binder_arena(w->binder), text))};
    return topw_word(w, topw_inside(w, name));
}

static void forget(struct flow *f, struct traits *traits, const char *prefix)
{
    for (size_t i = traits->count; i-- > 0;)
        if (slice_starts_with(slice_of(traits->list[i].name), slice_of(prefix)))
            trait_set(f, traits, traits->list[i].name, NULL);
}

const char *topw_runner(struct topology_writer *w, const char *stage, struct flow_step **steps,
                        size_t count, bool has_db)
{
    struct flow *f = w->flow;
    struct flow_step **all = f->steps;
    size_t all_count = f->step_count;
    struct buf text = {0};
    for (size_t i = 0; i < count; i++) {
        forget(f, &steps[i]->traits, TRAIT_CONNECTOR);
        forget(f, &steps[i]->traits, TRAIT_ENGINE);
        if (steps[i]->dataset) /* Kettle's, which may hold a password */
            forget(f, &steps[i]->dataset->traits, "connection.");
    }
    f->steps = steps;
    f->step_count = count;
    if (flow_verify(f))
        xlm_language.write(f, NESTING_FULL, &text);
    f->steps = all;
    f->step_count = all_count;
    if (text.size > LONGEST_PART)
        refuse(w->binder, 0, "the piece %s would be longer than 16 MiB; split the flow", stage);
    const char *file = topw_file(w, stage, xlm_language.extension, buf_slice(&text));

    text.size = 0;
    buf_format(&text, "etlctl flow run %s%s", file, has_db ? " --db \"$" DB_VARIABLE "\"" : "");
    for (size_t i = 0; i < w->request->dictionary_count; i++)
        buf_format(&text, " --dictionary %s", topw_word(w, w->request->dictionaries[i]));
    return topw_keep(w, &text);
}

void topw_command(struct topology_writer *w, const char *key, const char *command, bool has_db)
{
    topw_option(w, key, command);
    if (strcmp(w->back, ".") != 0)
        topw_text(w, "dir", along(w, ".", w->back));
    if (has_db) {
        topw_line(w, "env:");
        topw_option(w, "  " DB_VARIABLE, w->url);
    }
}

struct dataset *topw_lines(struct topology_writer *w, const char *path,
                           struct column *const *columns, size_t count)
{
    struct dataset *d = dataset_new(w->flow, DATASET_FILE, "rows");
    d->path = path;
    d->style = "jsonl";
    for (size_t i = 0; i < count; i++)
        dataset_add_field(w->flow, d, columns[i]->name, columns[i]->declared);
    return d;
}

const char *topw_result(struct topology_writer *w, const struct flow_step *s, const char *name)
{
    const char *path = binder_format(w->binder, "results/%s.jsonl", name);
    flow_remark(w->flow, s->at, "the rows that are shown here go to %s", topw_inside(w, path));
    return path;
}
