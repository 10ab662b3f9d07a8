/* The optimizer's passes in their order, and what they must leave alone. */
#include "flow/language.h"
#include "flow/optimize/optimizer.h"

struct step_facts *optimizer_facts(struct optimizer *o, const struct flow_step *s)
{
    struct step_facts **slot =
        (struct step_facts **)map_add(&o->facts, ADDRESS_KEY(s), sizeof(struct step_facts *));
    if (!*slot)
        *slot = binder_new(o->binder, 1, sizeof **slot);
    return *slot;
}

static bool seal(void *o, struct flow_step *s)
{
    if (s)
        optimizer_facts(o, s)->is_sealed = true;
    return true;
}

static void seal_black_boxes(struct optimizer *o)
{
    const struct flow *f = o->flow;
    const struct part *part = NULL;
    bool has_box = flow_black_box(f, NULL) != NULL;
    for (size_t i = f->step_count; i-- > 0;) {
        struct flow_step *s = f->steps[i];
        if (s->part != part)
            has_box = flow_black_box(f, s->part) != NULL;
        part = s->part;
        if (!has_box && !optimizer_facts(o, s)->is_sealed)
            continue;
        seal(o, s);
        flow_visit_inputs(f, s, seal, o);
    }
}

void optimize_unsealed(struct optimizer *o, void (*rewrite)(struct flow *f))
{
    struct flow *f = o->flow;
    struct flow_step **all = f->steps;
    size_t count = f->step_count;
    f->steps = NULL;
    f->step_count = 0;
    for (size_t i = 0; i < count; i++)
        if (!optimizer_facts(o, all[i])->is_sealed)
            *APPEND(o->binder, f->steps, f->step_count) = all[i];
    rewrite(f);
    f->steps = NULL;
    f->step_count = 0;
    for (size_t i = 0; i < count; i++)
        if (flow_find(f, all[i]->name) == all[i])
            *APPEND(o->binder, f->steps, f->step_count) = all[i];
}

void flow_optimize(struct flow *f, const struct language *database)
{
    static void (*const passes[])(struct optimizer * o) = {seal_black_boxes, optimize_dead_steps,
                                                           optimize_stores,  optimize_filters,
                                                           optimize_columns, optimize_fences};
    struct optimizer o = {.flow = f, .binder = f->binder, .database = database};
    flow_amend(f);
    for (size_t i = 0; i < COUNT_OF(passes) && !flow_failed(f); i++)
        passes[i](&o);
    map_free(&o.facts);
    flow_verify(f);
}
