/* Finds the steps that the two names of a --connect stand for. */
#include "flow/compose/composer.h"

#include <strings.h>

enum {
    LONGEST_LIST = 500
};

/* How well a name fits a step. */
enum fit {
    FIT_NONE,
    FIT_PART,
    FIT_STEP, /* that stores and shows nothing */
    FIT_LOOSE,
    FIT_EXACT,
};

static bool is_path(const char *path, const char *name)
{
    return dataset_same(&(struct dataset){.kind = DATASET_FILE, .path = path},
                        &(struct dataset){.kind = DATASET_FILE, .path = name});
}

static enum fit fit_of_end(const struct flow *f, const struct flow_step *s, const char *name)
{
    const struct dataset *d = s->dataset;
    const char *whole =
        binder_format(f->binder, "%s.%s", d->schema ? d->schema : "public", d->name);
    if (d->kind == DATASET_TABLE ? strcasecmp(whole, name) == 0 || strcasecmp(d->name, name) == 0
                                 : is_path(d->path, name))
        return FIT_EXACT;
    if (strcasecmp(s->name, name) == 0 || strcasecmp(d->name, name) == 0)
        return FIT_LOOSE;
    return s->part && d->kind != DATASET_ROWS && is_path(s->part->path, name) ? FIT_PART : FIT_NONE;
}

static bool are_one_end(const struct flow_step *x, const struct flow_step *y)
{
    return x == y || (x->kind == y->kind && x->dataset && dataset_same(x->dataset, y->dataset));
}

struct ends {
    struct flow_step **list;
    size_t count;
};

/* Of those that stand for one dataset, the last is kept. */
static void add_end(struct flow *f, struct ends *ends, struct flow_step *s)
{
    size_t i = 0;
    while (i < ends->count && !are_one_end(ends->list[i], s))
        i++;
    *(i < ends->count ? &ends->list[i] : APPEND(f->binder, ends->list, ends->count)) = s;
}

static const char *listed(struct flow *f, struct ends ends, bool by_step)
{
    struct buf list = {0};
    size_t i = 0;
    for (; i < ends.count && list.size < LONGEST_LIST; i++) {
        const struct flow_step *s = ends.list[i];
        buf_format(&list, "%s%s (%s)", i > 0 ? ", " : "", by_step ? s->name : compose_name(f, s),
                   flow_place(f, s->at));
    }
    const char *text = binder_format(f->binder, "%s%s", i > 0 ? buf_string(&list) : "none",
                                     i < ends.count ? ", ..." : "");
    buf_free(&list);
    return text;
}

/* Keeps those that fit best. */
static void offer_end(struct flow *f, struct ends *ends, enum fit *best, struct flow_step *s,
                      enum fit fit)
{
    if (fit > *best)
        *ends = (struct ends){0};
    *best = MAX(*best, fit);
    if (fit == *best && fit != FIT_NONE)
        add_end(f, ends, s);
}

const char *compose_list_outputs(struct flow *f, const struct part *before)
{
    struct ends all = {0};
    for (size_t i = 0; i < f->step_count; i++)
        if (compose_precedes(f->steps[i]->part, before) && compose_fills(f->steps[i]))
            add_end(f, &all, f->steps[i]);
    return listed(f, all, false);
}

struct flow_step *compose_find_out(struct flow *f, const struct connect_request *r,
                                   const struct part *before)
{
    struct ends found = {0};
    enum fit best = FIT_NONE;
    for (size_t i = 0; i < f->step_count; i++) {
        struct flow_step *s = f->steps[i];
        if (!compose_precedes(s->part, before))
            continue;
        if (compose_fills(s)) {
            offer_end(f, &found, &best, s, fit_of_end(f, s, r->out));
        } else if (s->column_count > 0 && strcasecmp(s->name, r->out) == 0) {
            offer_end(f, &found, &best, s, FIT_STEP);
        }
    }
    if (found.count == 1)
        return found.list[0];
    if (found.count == 0)
        refuse(f->binder, 0,
               "--connect %s: no file before %s has an output or a step called %s; the outputs "
               "are: %s",
               r->given, before->path, r->out, compose_list_outputs(f, before));
    else
        refuse(f->binder, 0, "--connect %s: %s stands for several outputs; name one of: %s",
               r->given, r->out, listed(f, found, true));
    return NULL;
}

/* Whether a read has rows that its own part has written. */
static bool reads_own(const struct flow *f, const struct flow_step *read)
{
    const struct flow_step *change = compose_last_change(f, read->dataset, read);
    return change && compose_fills(change) && change->part == read->part;
}

static bool may_be_fed(const struct flow *f, const struct flow_step *s)
{
    return s->kind == FLOW_READ && compose_precedes(f->steps[0]->part, s->part) && !reads_own(f, s);
}

static struct flow_step *find_in(struct flow *f, const struct connect_request *r)
{
    struct ends all = {0}, found = {0};
    enum fit best = FIT_NONE;
    for (size_t i = 0; i < f->step_count; i++) {
        struct flow_step *s = f->steps[i];
        if (may_be_fed(f, s)) {
            add_end(f, &all, s);
            offer_end(f, &found, &best, s, fit_of_end(f, s, r->in));
        }
    }
    if (found.count == 1)
        return found.list[0];
    if (f->step_count == 0 || f->steps[0]->part == f->steps[f->step_count - 1]->part)
        refuse(f->binder, 0,
               "--connect %s joins two files, but this flow has the steps of only one", r->given);
    else if (found.count == 0)
        refuse(f->binder, 0,
               "--connect %s: no file after the first has an input called %s; the inputs are: %s",
               r->given, r->in, listed(f, all, false));
    else
        refuse(f->binder, 0, "--connect %s: %s stands for several inputs; name one of: %s",
               r->given, r->in, listed(f, found, true));
    return NULL;
}

void compose_link_asked(struct composer *c, const struct connect_request *r)
{
    struct flow *f = c->flow;
    const struct flow_step *last = find_in(f, r);
    const struct flow_step *out = last ? compose_find_out(f, r, last->part) : NULL;
    for (size_t i = 0; out && i < f->step_count && !flow_failed(f); i++) {
        struct flow_step *s = f->steps[i];
        if (!may_be_fed(f, s) || !are_one_end(s, last) ||
            fit_of_end(f, s, r->in) != fit_of_end(f, last, r->in))
            continue;
        /* A read that comes before every such output is not the one that is meant. */
        struct flow_step *from = compose_find_out(f, r, s->part);
        const struct link *other = compose_link_of(c, s);
        binder_recover(f->binder);
        if (from && other)
            refuse(f->binder, s->at, "--connect %s and --connect %s both feed %s; leave one out",
                   other->request->given, r->given, compose_title(f, s));
        else if (from && compose_has_input(c, s->dataset) &&
                 !(from->dataset && dataset_same(from->dataset, s->dataset)))
            refuse(f->binder, s->at, "--connect %s and --input both feed %s; leave one out",
                   r->given, compose_title(f, s));
        else if (from)
            compose_link(c, LINK_ASKED, from, s)->request = r;
    }
}
