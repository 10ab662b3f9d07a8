/* Links that nobody has asked for: by a file or a table that two parts share, and by schemas. */
#include "flow/compose/composer.h"

#include "flow/run/inputs.h"

#include <glob.h>
#include <unistd.h>

static bool is_open(const struct composer *c, const struct flow_step *s)
{
    return s->kind == FLOW_READ && s->dataset->kind != DATASET_ROWS &&
           !trait(&s->traits, TRAIT_CONNECTOR) && !compose_link_of(c, s);
}

/* The write of an earlier part whose rows a read has, or NULL. */
static struct flow_step *shared_write(const struct flow *f, const struct flow_step *read)
{
    struct flow_step *last = NULL;
    for (size_t i = 0; f->steps[i] != read; i++)
        if (compose_fills(f->steps[i]) && compose_is_shared(f->steps[i]->dataset, read->dataset))
            last = f->steps[i];
    return last && compose_precedes(last->part, read->part) &&
                   compose_last_change(f, last->dataset, read) == last
               ? last
               : NULL;
}

void compose_link_shared(struct composer *c)
{
    struct flow *f = c->flow;
    for (size_t i = 0; i < f->step_count && !flow_failed(f); i++) {
        struct flow_step *s = f->steps[i], *from = is_open(c, s) ? shared_write(f, s) : NULL;
        if (!from)
            continue;
        bool is_rewired =
            !(compose_goes_by_name(from->dataset) && compose_goes_by_name(s->dataset)) &&
            !compose_is_boxed(f, s) && !compose_is_boxed(f, from);
        const char *why = is_rewired ? compose_layouts_differ(f, from->dataset, s->dataset) : NULL;
        if (why)
            flow_remark(f, s->at,
                        "%s is not read as it is written: %s. So its text is read as it is; to "
                        "hand on its rows, add --connect %s=%s",
                        compose_title(f, from), why, compose_name(f, from), compose_name(f, s));
        else
            compose_link(c, LINK_SHARED, from, s);
    }
}

bool compose_has_input(const struct composer *c, const struct dataset *d)
{
    for (size_t i = 0; d->path && i < c->inputs->count; i++) {
        const char *given = c->inputs->list[i].given;
        size_t size = strlen(given), tail = strlen(d->path);
        if (size > tail && given[size - tail - 1] == '=' &&
            strcmp(given + size - tail, d->path) == 0)
            return true;
    }
    return false;
}

/* A list of files, or one elsewhere, may well. */
static bool may_exist(const struct composer *c, const struct flow_step *read)
{
    const struct dataset *d = read->dataset;
    if (d->kind == DATASET_TABLE) {
        struct flow_db *db = c->inputs->db;
        struct dataset *table = NULL;
        struct error err;
        return d->path ||
               (db &&
                (!db->driver->describe(db, c->flow, d->schema, d->name, &table, &err) || table));
    }
    if (!d->path || strpbrk(d->path, ",:") || trait(&d->traits, "name.1") ||
        access(d->path, F_OK) == 0)
        return true;
    glob_t found = {0};
    bool does = glob(d->path, GLOB_BRACE, NULL, &found) == 0;
    globfree(&found);
    return does;
}

/* A black box may write anything. */
static bool is_fed(const struct composer *c, const struct flow_step *read)
{
    const struct flow *f = c->flow;
    bool is_before = true;
    for (size_t i = 0; i < f->step_count; i++) {
        const struct flow_step *s = f->steps[i];
        is_before = is_before && s != read;
        if (!is_before && s->part != read->part)
            break;
        if (s->kind == FLOW_BLACK_BOX ||
            (compose_fills(s) && compose_reaches(s->dataset, read->dataset)))
            return true;
    }
    return compose_has_input(c, read->dataset) || may_exist(c, read);
}

/* Whether it leaves an output that nothing reads. Links from `asked` on do not count. */
static bool is_loose(const struct composer *c, const struct flow_step *write, size_t asked)
{
    const struct flow *f = c->flow;
    for (size_t i = 0; i < asked; i++)
        if (c->links[i].from == write)
            return false;
    for (size_t i = f->step_count; f->steps[--i] != write;)
        if (f->steps[i]->kind == FLOW_READ && compose_reaches(write->dataset, f->steps[i]->dataset))
            return false;
    return write->dataset->kind == DATASET_CONSOLE ||
           compose_last_change(f, write->dataset, NULL) == write;
}

static const char *proposal(struct flow *f, const struct flow_step *from,
                            const struct flow_step *read)
{
    return binder_format(f->binder, "--connect %s=%s (%s)", compose_name(f, from),
                         compose_name(f, read), flow_place(f, from->at));
}

static void match_read(struct composer *c, struct flow_step *read, size_t asked)
{
    struct flow *f = c->flow;
    struct flow_step *match = NULL;
    const char *choices = NULL;
    size_t count = 0;
    for (size_t i = 0; compose_precedes(f->steps[i]->part, read->part); i++) {
        struct flow_step *s = f->steps[i];
        if (!compose_fills(s) || !compose_schemas_match(s->dataset, read->dataset) ||
            !is_loose(c, s, asked))
            continue;
        match = s;
        choices = count++ > 0
                      ? binder_format(f->binder, "%.700s, or %s", choices, proposal(f, s, read))
                      : proposal(f, s, read);
    }
    if (!match || is_fed(c, read))
        return;
    if (count > 1)
        refuse(f->binder, read->at,
               "nothing gives the rows of %s, and %zu outputs have its columns; add %s",
               dataset_title(f, read->dataset), count, choices);
    for (const struct link *l = c->links + asked; l < c->links + c->link_count; l++)
        if (l->from == match && !dataset_same(l->read->dataset, read->dataset))
            refuse(f->binder, read->at,
                   "nothing gives the rows of %s or of %s, and one output has the columns of both; "
                   "add %s, or %s, or both",
                   dataset_title(f, l->read->dataset), dataset_title(f, read->dataset),
                   proposal(f, match, l->read), proposal(f, match, read));
    compose_link(c, LINK_MATCHED, match, read);
}

void compose_link_matching(struct composer *c)
{
    struct flow *f = c->flow;
    size_t asked = c->link_count;
    for (size_t i = 0; i < f->step_count && !flow_failed(f); i++)
        if (is_open(c, f->steps[i]))
            match_read(c, f->steps[i], asked);
}
