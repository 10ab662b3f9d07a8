/* Parts with black boxes, which only their own engines can run. */
#include "flow/topology_out/writer.h"

#include <strings.h>

static const struct kept_engine {
    const struct language *language;
    const char *program, *parameter;
    const char *file, *end; /* around its path */
    bool has_db;
} engines[] = {
    {&postgres_language, "psql -X -q -1 -v ON_ERROR_STOP=1 -d \"$" DB_VARIABLE "\"", "-v ", "-f ",
     "", true},
    {&sqlite_language, "sqlite3 -bail \"${" DB_VARIABLE "#sqlite:}\"", NULL, "< ", "", true},
    {&pig_language, "pig -x local", "-param ", "-f ", "", false},
    {&kettle_language, "pan.sh", "-param:", "-file=\"$(realpath ", ")\"", false},
};

/* Kettle writes "Encrypted " alone for none. */
static bool has_password(const char *text)
{
    while ((text = strstr(text, "<password>"))) {
        text += strlen("<password>");
        text += strncmp(text, "Encrypted", strlen("Encrypted")) == 0 ? strlen("Encrypted") : 0;
        text += strspn(text, " ");
        if (*text != '<' && strncmp(text, "${", 2) != 0)
            return true;
    }
    return false;
}

static void add_parameters(struct topology_writer *w, const struct part *part, const char *flag,
                           struct buf *command)
{
    for (size_t i = 0; flag && i < w->flow->parameters.count; i++) {
        const struct trait *p = &w->flow->parameters.list[i];
        const char *name = topw_word(w, p->name);
        if (!strstr(part->text.data, p->name))
            continue;
        if (strcasestr(name, "pass") || strcasestr(name, "pwd") || strcasestr(name, "secret")) {
            buf_format(command, " %s%s=\"$(printenv %s)\"", flag, name, name);
            flow_remark(w->flow, 0, "the parameter %s is not saved; set a variable of that name",
                        p->name);
        } else {
            buf_format(command, " %s%s=%s", flag, name, topw_word(w, p->value));
        }
    }
}

/* Why its engine cannot run the part as it is, or NULL. */
static const char *obstacle(struct topology_writer *w, const struct kept_engine *e,
                            struct flow_step **steps, size_t count)
{
    const struct part *part = steps[0]->part;
    if (e == engines + COUNT_OF(engines))
        return "it cannot be merged with other files";
    if (e->has_db && (!w->url || w->is_postgres != (e->language == &postgres_language)))
        return binder_format(w->binder, "give --db a database of %s", e->language->title);
    if (has_password(part->text.data))
        return "its file has a password; put a variable such as ${DB_PASSWORD} in its place";
    for (size_t i = 0; i < count; i++) {
        const struct dataset *d = steps[i]->dataset;
        if (steps[i]->part != part)
            return "another file shares rows or an output with it; use --to hybrid";
        if (d && d->kind == DATASET_TABLE && d->path)
            return "its engine does not see the file of --input; load that into the table";
    }
    return NULL;
}

const char *topw_kept(struct topology_writer *w, const char *stage, struct flow_step **steps,
                      size_t count, bool *has_db)
{
    size_t first = 0;
    while (steps[first]->kind != FLOW_BLACK_BOX)
        first++;
    const struct flow_step *box = steps[first];
    const struct part *part = box->part;
    const struct kept_engine *e = engines;
    while (e < engines + COUNT_OF(engines) && e->language != part->language)
        e++;
    const char *why = obstacle(w, e, steps, count);
    if (why) {
        refuse(w->binder, box->at, "%s is a black box (%s), and a topology cannot run its file: %s",
               box->what, box->why, why);
        return "";
    }
    struct buf command = {0};
    for (size_t i = 0; i < count; i++) {
        const struct flow_step *s = steps[i];
        if (part->language != &pig_language || !topw_changes(s) || s->kind == FLOW_DROP ||
            s->mode != WRITE_CREATE || !s->dataset->path)
            continue;
        /* Only the files of a STORE go, and the folder if it is then empty. */
        const char *path = topw_word(w, s->dataset->path);
        buf_format(&command,
                   "rm -rf -- %s/part-* %s/.part-* %s/_SUCCESS %s/._SUCCESS.crc %s/_temporary\n"
                   "[ ! -d %s ] || rmdir -- %s\n",
                   path, path, path, path, path, path, path);
    }
    buf_add(&command, slice_of(e->program));
    add_parameters(w, part, e->parameter, &command);
    const char *file = topw_file(w, stage, e->language->extension, part->text);
    buf_format(&command, " %s%s%s >&2", e->file, file, e->end);
    flow_remark(w->flow, box->at,
                "%s is a black box, so %s runs %s as it is; that must do no harm when it is "
                "repeated, as it is after a kill",
                box->what, e->language->title, part->path);
    *has_db = e->has_db;
    return topw_keep(w, &command);
}
