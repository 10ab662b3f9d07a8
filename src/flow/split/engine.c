/* The engines, and what each can do. */
#include "flow/split/assign.h"
#include "flow/split/border.h"

static const struct language *const engines[] = {
    &postgres_language, &sqlite_language, &pig_language, &kettle_language, &xlm_language,
};

const char *engine_name(const struct language *engine)
{
    return engine == &xlm_language ? "etlctl" : engine->name;
}

const struct language *engine_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(engines); i++)
        if (strcmp(engine_name(engines[i]), name) == 0)
            return engines[i];
    return NULL;
}

const struct language *engine_of(const struct flow_step *s)
{
    const char *name = trait(&s->traits, TRAIT_ENGINE);
    const struct language *engine = name      ? engine_named(name)
                                    : s->part ? engine_named(s->part->language->name)
                                              : NULL;
    return engine ? engine : &xlm_language;
}

struct trial {
    struct flow *whole, *excerpt;
    const struct language *engine;
    const struct flow_step *step;
    size_t border_remarks, remarks; /* how many there were before the writer, and after it */
};

static struct border border_for(struct trial *t, const struct flow_step *source)
{
    struct binder *b = t->whole->binder;
    const char *name = binder_format(b, "rows_%zu", t->excerpt->step_count);
    return (struct border){.whole = t->whole,
                           .source = source,
                           .is_needed = binder_new(b, source->column_count + 1, sizeof(bool)),
                           .engine = t->engine,
                           .name = name,
                           .path = name};
}

static bool import_input(void *context, struct flow_step *input)
{
    struct trial *t = context;
    if (flow_find(t->excerpt, input->name))
        return true;
    struct border b = border_for(t, input);
    border_note_needs(input, t->step, b.is_needed);
    border_import(t->excerpt, t->engine, &b);
    return true;
}

/* The step as a piece of its own. */
static void try_step(struct trial *t)
{
    flow_visit_inputs(t->whole, t->step, import_input, t);
    struct flow_step *twin = excerpt_copy(t->excerpt, t->step);
    twin->view = NULL;
    if (twin->kind == FLOW_WRITE) {
        twin->kind = FLOW_QUERY;
        twin->dataset = NULL;
        flow_list_columns(t->excerpt, twin);
    }
    struct border b = border_for(t, twin->kind == t->step->kind ? t->step : twin);
    b.is_outward = true;
    memset(b.is_needed, true, twin->column_count);
    border_export(t->excerpt, t->engine, &b);
    struct buf text = {0};
    t->border_remarks = t->excerpt->remark_count;
    excerpt_write(t->excerpt, t->engine, &text);
    t->remarks = t->excerpt->remark_count;
    buf_free(&text);
}

static const char *find_lack(struct trial *t)
{
    struct flow *f = t->whole;
    const struct flow_step *s = t->step;
    if (flow_failed(f))
        return binder_error(f->binder)->error.text;
    const struct flow_step *box = s->part ? flow_black_box(f, s->part) : NULL;
    if (box && t->engine != s->part->language)
        return binder_format(f->binder, "%s is a black box, so %s is kept whole", box->what,
                             s->part->path);
    bool computes = s->plan || (s->kind == FLOW_READ && s->dataset->kind == DATASET_ROWS);
    if (box || !computes || t->engine == &xlm_language)
        return NULL;
    t->excerpt = excerpt_new(f);
    try_step(t);
    excerpt_free(t->excerpt);
    const char *why =
        flow_failed(f) ? binder_format(f->binder, "%s", binder_error(f->binder)->error.text) : NULL;
    binder_recover(f->binder);
    return why;
}

const char *engine_lacks(struct flow *f, const struct language *engine, const struct flow_step *s,
                         bool *is_exact)
{
    struct trial t = {.whole = f, .engine = engine, .step = s};
    const char *why = find_lack(&t);
    if (is_exact)
        *is_exact = !why && t.remarks == t.border_remarks;
    return why;
}

bool engine_fits(struct flow *f, const struct language *engine, const struct flow_step *s)
{
    struct trial t = {.whole = f, .engine = engine, .step = s};
    return !find_lack(&t) && t.remarks == 0;
}
