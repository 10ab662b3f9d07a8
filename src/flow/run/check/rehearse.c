/* Runs that leave nothing behind, all on one copy of the inputs. */
#include "flow/run/check/checker.h"

#include "flow/sql_in/traits.h"

static bool has_same_fields(const struct dataset *x, const struct dataset *y)
{
    bool is_same = x->field_count == y->field_count;
    for (size_t i = 0; is_same && i < x->field_count; i++)
        is_same = strcmp(x->fields[i].name, y->fields[i].name) == 0 &&
                  x->fields[i].type.type == y->fields[i].type.type;
    return is_same;
}

static bool has_same_traits(const struct traits *x, const struct traits *y)
{
    bool is_same = x->count == y->count;
    for (size_t i = 0; is_same && i < x->count; i++)
        is_same = trait_is(y, x->list[i].name, x->list[i].value);
    return is_same;
}

/* Whether a step is the first to see its dataset; a file may be read in several ways. */
static bool is_first(const struct flow *f, const struct flow_step *s)
{
    for (struct flow_step *const *p = f->steps; *p != s; p++)
        if ((*p)->dataset && dataset_same((*p)->dataset, s->dataset) &&
            ((*p)->kind != FLOW_READ || s->kind != FLOW_READ || s->dataset->kind == DATASET_TABLE))
            return false;
    return true;
}

/* A table that is emptied, added to or dropped must be there for that. */
static bool must_exist(const struct flow_step *s)
{
    if (s->kind == FLOW_DROP)
        return !trait(&s->traits, TRAIT_IF_EXISTS);
    return s->mode == WRITE_REPLACE || (s->mode == WRITE_APPEND && s->plan);
}

static bool load_input(struct checker *c, struct runner *r, const struct flow_step *s,
                       struct error *err)
{
    const struct dataset *d = s->dataset;
    struct dataset *stored = NULL;
    if (d->kind == DATASET_TABLE && !d->path && r->tables &&
        !r->tables->driver->describe(r->tables, c->flow, d->schema, d->name, &stored, err))
        return false;
    bool appends = s->kind == FLOW_WRITE && s->mode == WRITE_APPEND;
    bool has_rows =
        s->kind == FLOW_READ || (appends && d->kind == DATASET_TABLE && (stored || d->path));
    if (!has_rows && (d->kind != DATASET_TABLE || !must_exist(s)))
        return true;
    struct row_source inner, rows = source_listed(d);
    if (has_rows && !runner_source(r, d, &inner, &rows, err))
        return false;
    const char *relation = runner_store(r, rows, err);
    *APPEND(c->flow->binder, c->inputs, c->input_count) =
        (struct check_input){s, dataset_copy(c->flow, d), relation, stored != NULL};
    return relation != NULL;
}

bool check_load_inputs(struct checker *c)
{
    struct error err;
    struct flow *f = c->flow;
    struct runner r = {.flow = f, .work = c->work, .tables = c->request->db};
    bool ok = true;
    for (size_t i = 0; ok && i < f->step_count; i++) {
        const struct flow_step *s = f->steps[i];
        if (s->kind == FLOW_STREAM || !s->dataset || s->dataset->kind > DATASET_FILE ||
            !is_first(f, s))
            continue;
        ok = load_input(c, &r, s, &err);
        if (!ok)
            refuse(f->binder, s->at, "%s", err.text);
    }
    runner_free(&r);
    return ok;
}

struct row_source check_input_rows(struct checker *c, size_t index, const struct dataset *as,
                                   struct row_source *inner)
{
    const struct check_input *input = &c->inputs[index];
    *inner = flow_db_rows(
        c->work, flow_db_select(c->work, c->flow, input->relation, input->dataset), input->dataset);
    return source_fitted(inner, as);
}

static bool stage_table(struct checker *c, struct runner *r, size_t index, const struct dataset *as,
                        struct error *err)
{
    const char *relation = c->inputs[index].relation;
    struct row_source inner;
    if (!has_same_fields(c->inputs[index].dataset, as))
        relation = runner_store(r, check_input_rows(c, index, as, &inner), err);
    *APPEND(r->flow->binder, r->held, r->held_count) =
        (struct held_table){.dataset = as, .relation = relation, .is_borrowed = true};
    return relation != NULL;
}

/* A file that the translation reads as the flow does is read where it is. Of several ways to read
 * one file, that with the most fields is staged. */
static bool needs_staging(const struct checker *c, const struct translation *t, size_t index)
{
    const struct dataset *d = c->inputs[index].dataset, *as = t->inputs[index];
    if (c->inputs[index].step->kind != FLOW_READ ||
        (d->path && strcmp(d->path, as->path) == 0 &&
         style_named(d->style) == style_named(as->style) &&
         has_same_traits(&d->traits, &as->traits)))
        return false;
    for (size_t i = 0; i < c->input_count; i++)
        if (dataset_same(t->inputs[i], as) && t->inputs[i]->field_count > as->field_count)
            return false;
    return true;
}

static bool stage_inputs(struct checker *c, const struct translation *t, struct runner *r,
                         struct error *err)
{
    for (size_t i = 0; i < c->input_count; i++) {
        const struct dataset *as = t->inputs[i];
        struct row_source inner;
        bool ok = true;
        if (as->kind == DATASET_TABLE)
            ok = stage_table(c, r, i, as, err);
        else if (as->kind == DATASET_FILE && needs_staging(c, t, i))
            ok = drafts_drop(&r->drafts, as, err) &&
                 drafts_write(&r->drafts, as, WRITE_REPLACE, check_input_rows(c, i, as, &inner),
                              err);
        if (!ok)
            return error_wrap(err, "cannot put the input into %s", dataset_title(r->flow, as));
    }
    return true;
}

static struct output *output_of(struct rehearsal *r, const struct flow_step *s)
{
    for (struct output *o = r->outputs.list; o < r->outputs.list + r->outputs.count; o++)
        if (o->step == s || dataset_same(o->dataset, s->dataset))
            return o;
    return NULL;
}

/* A file that the flow writes before it has read it is taken not to exist, so that it makes no
 * difference whether the flow has been run before. */
static bool watch(void *context, const struct flow_step *s, struct row_source *rows,
                  struct error *err)
{
    struct rehearsal *r = context;
    struct flow *f = r->runner.flow;
    const struct dataset *d = s->dataset;
    struct output *o = output_of(r, s);
    if (!rows || s->mode != WRITE_APPEND)
        o->written = NULL;
    if (!rows)
        return true;
    if (d->kind == DATASET_FILE && is_first(f, s) && !drafts_drop(&r->runner.drafts, d, err))
        return false;
    struct dataset *taken = check_gather(f, *rows, err);
    if (!taken)
        return false;
    *rows = source_listed(taken);
    if (!o->written)
        o->written = check_no_rows(f, d);
    return o->written->field_count != d->field_count ||
           source_pour(*rows, check_collect, &(struct collector){f, o->written}, err);
}

static bool take_final_rows(struct checker *c, struct rehearsal *r, struct output *o,
                            struct error *err)
{
    struct flow *f = r->runner.flow;
    o->rows = o->written;
    for (size_t i = 0; i < r->runner.held_count; i++) {
        const struct held_table *t = &r->runner.held[i];
        if (t->relation && dataset_same(t->dataset, o->dataset)) {
            const char *sql = flow_db_select(c->work, f, t->relation, o->dataset);
            return (o->rows = check_gather(f, flow_db_rows(c->work, sql, o->dataset), err));
        }
    }
    bool adds_to_input = false;
    for (size_t i = 0; i < f->step_count && !o->is_dropped; i++) {
        const struct flow_step *s = f->steps[i];
        if (s->kind == FLOW_STREAM || !s->dataset || !dataset_same(s->dataset, o->dataset))
            continue;
        adds_to_input = s->kind == FLOW_READ ? adds_to_input || is_first(f, s)
                                             : adds_to_input && s->mode == WRITE_APPEND;
    }
    return !adds_to_input ||
           (o->rows = check_gather(f, drafts_rows(&r->runner.drafts, o->dataset), err));
}

bool check_rehearse(struct checker *c, const struct translation *t, struct flow *f,
                    struct rehearsal *r)
{
    *r = (struct rehearsal){
        {.flow = f, .work = c->work, .drafts.is_rehearsal = true, .watch = watch, .context = r},
        check_list_outputs(f)};
    struct error err;
    bool ok = flow_failed(f) || stage_inputs(c, t, &r->runner, &err);
    if (ok && !runner_go(&r->runner))
        return false;
    for (size_t i = 0; ok && i < r->outputs.count; i++)
        ok = take_final_rows(c, r, &r->outputs.list[i], &err);
    if (!ok)
        refuse(f->binder, 0, "%s", err.text);
    return ok;
}
