/* Drops the columns and the steps that nothing uses, and the fields of stores that nothing reads.
 */
#include "flow/optimize/optimizer.h"
#include "flow/rewrite/rewrite.h"

static void prune(struct optimizer *o)
{
    struct flow *f = o->flow;
    struct flow_step *const *steps = f->steps;
    size_t count = f->step_count;
    optimize_unsealed(o, flow_prune);
    for (size_t i = 0; i < count; i++)
        if (flow_find(f, steps[i]->name) != steps[i])
            flow_tell(f, steps[i]->at, "the step %s is dropped, since nothing uses it",
                      steps[i]->name);
}

/* This comes first, since a reader or a row number that is of no use would hold filters back. */
void optimize_dead_steps(struct optimizer *o)
{
    for (size_t i = 0; i < o->flow->step_count; i++) {
        const struct flow_step *s = o->flow->steps[i];
        optimizer_facts(o, s)->had = (struct column_list){s->columns, s->column_count};
    }
    prune(o);
}

static bool note_scan(void *context, const struct plan *plan)
{
    struct optimizer *o = context;
    const struct flow_step *s =
        plan->kind == PLAN_SCAN ? flow_find(o->flow, plan->scan.table) : NULL;
    if (!s || s->kind != FLOW_READ)
        return true;
    const struct flow_step *writer = optimizer_facts(o, s)->writer;
    struct step_facts *facts = optimizer_facts(o, writer ? writer : s);
    if (!facts->is_read)
        facts->is_read = binder_new(o->binder, s->column_count + 1, sizeof(bool));
    for (size_t i = 0; i < plan->scan.field_count; i++)
        facts->is_read[flow_column(s, plan->scan.fields[i].path)] = true;
    return true;
}

static void note_scans(struct optimizer *o)
{
    const struct flow *f = o->flow;
    for (size_t i = 0; i < f->step_count; i++)
        optimizer_facts(o, f->steps[i])->is_read = NULL;
    for (size_t i = 0; i < f->step_count; i++)
        if (f->steps[i]->plan && !optimizer_facts(o, f->steps[i])->is_sealed)
            plan_walk(f->steps[i]->plan, note_scan, o);
}

static struct column_list choose(struct binder *b, struct column *const *columns, size_t count,
                                 const bool *is_chosen)
{
    struct column_list chosen = {0};
    for (size_t i = 0; i < count; i++)
        if (is_chosen[i])
            *APPEND(b, chosen.list, chosen.count) = columns[i];
    return chosen;
}

static void narrow_step(struct optimizer *o, struct flow_step *s, const bool *is_read)
{
    struct dataset *d = s->dataset = dataset_copy(o->flow, s->dataset);
    size_t count = d->field_count;
    d->field_count = 0;
    for (size_t i = 0; i < count; i++)
        if (is_read[i])
            d->fields[d->field_count++] = d->fields[i];
    if (s->plan)
        s->plan =
            reshape_keep(o->binder, s->plan, choose(o->binder, s->plan->columns, count, is_read));
    struct column_list own = choose(o->binder, s->columns, s->column_count, is_read);
    s->columns = own.list;
    s->column_count = own.count;
}

/* The names of the fields that are not read, or NULL if all are. */
static const char *list_unread(struct optimizer *o, const struct dataset *d, const bool *is_read)
{
    struct buf names = {0};
    for (size_t i = 0; is_read && i < d->field_count; i++)
        if (!is_read[i])
            buf_format(&names, "%s%s", names.size > 0 ? ", " : "", d->fields[i].name);
    const char *text = names.size > 0 ? binder_format(o->binder, "%s", buf_string(&names)) : NULL;
    buf_free(&names);
    return text;
}

static bool narrow_store(struct optimizer *o, struct flow_step *write)
{
    struct flow *f = o->flow;
    const struct step_facts *facts = optimizer_facts(o, write);
    const char *unread = list_unread(o, write->dataset, facts->is_read);
    if (!unread)
        return false;
    flow_tell(f, write->at, "%s is written without %s", dataset_title(f, write->dataset), unread);
    optimize_mark_partial(o, write);
    for (size_t i = 0; i < f->step_count; i++) {
        struct flow_step *s = f->steps[i];
        if (s == write || s == facts->maker || optimizer_facts(o, s)->writer == write)
            narrow_step(o, s, facts->is_read);
    }
    return true;
}

/* One store at a time, from the last, since each may free columns of those before it. */
static void narrow_stores(struct optimizer *o)
{
    const struct flow *f = o->flow;
    for (bool again = true; again && !flow_failed(f);) {
        prune(o);
        note_scans(o);
        again = false;
        for (size_t i = f->step_count; i-- > 0 && !again;)
            again = f->steps[i]->kind == FLOW_WRITE && narrow_store(o, f->steps[i]);
        if (again)
            optimize_unsealed(o, reshape_settle);
    }
}

/* A read keeps its fields, since a file that stands for its table has them by position. Every
 * engine fetches only those that are scanned. */
static void tell_losses(struct optimizer *o, const struct flow_step *s)
{
    struct flow *f = o->flow;
    const struct step_facts *facts = optimizer_facts(o, s);
    struct column_list had = facts->had;
    const char *unread =
        s->kind == FLOW_READ && s->dataset->kind == DATASET_TABLE && !facts->is_sealed
            ? list_unread(o, s->dataset, facts->is_read)
            : NULL;
    if (unread)
        flow_tell(f, s->at, "%s is read without %s", dataset_title(f, s->dataset), unread);
    struct buf names = {0};
    for (size_t i = 0, kept = 0; s->kind == FLOW_QUERY && i < had.count; i++)
        if (kept < s->column_count && s->columns[kept] == had.list[i])
            kept++;
        else
            buf_format(&names, "%s%s", names.size > 0 ? ", " : "", had.list[i]->name);
    if (names.size > 0)
        flow_tell(f, s->at, "the step %s no longer gives %s", s->name, buf_string(&names));
    buf_free(&names);
}

void optimize_columns(struct optimizer *o)
{
    const struct flow *f = o->flow;
    narrow_stores(o);
    for (size_t i = 0; i < f->step_count && !flow_failed(f); i++)
        tell_losses(o, f->steps[i]);
}
