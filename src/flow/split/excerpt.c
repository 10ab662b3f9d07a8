/* Copies of steps, which a writer may rewrite without harm to the flow that they are from. */
#include "flow/split/border.h"

#include "flow/rewrite/reshape.h"
#include "flow/rewrite/rewrite.h"

struct flow *excerpt_new(const struct flow *whole)
{
    struct flow *excerpt = binder_new(whole->binder, 1, sizeof *excerpt);
    *excerpt = (struct flow){.binder = whole->binder,
                             .dictionary = whole->dictionary,
                             .parts = whole->parts,
                             .part_count = whole->part_count};
    return excerpt;
}

void excerpt_free(struct flow *excerpt)
{
    map_free(&excerpt->names);
    map_free(&excerpt->said);
}

struct flow_step *excerpt_copy(struct flow *excerpt, const struct flow_step *s)
{
    struct binder *b = excerpt->binder;
    struct flow_step *twin = flow_add(excerpt, s->kind, s->name, s->at);
    twin->part = s->part;
    twin->mode = s->mode;
    twin->view = s->view;
    twin->command = s->command;
    twin->plan = s->plan ? plan_copy(b, s->plan) : NULL;
    twin->dataset = s->dataset ? dataset_copy(excerpt, s->dataset) : NULL;
    twin->feed = s->feed ? dataset_copy(excerpt, s->feed) : NULL;
    for (size_t i = 0; i < s->traits.count; i++)
        *APPEND(b, twin->traits.list, twin->traits.count) = s->traits.list[i];
    for (size_t i = 0; i < s->column_count; i++)
        *APPEND(b, twin->columns, twin->column_count) =
            column_declare(b, s->columns[i]->name, s->columns[i]->declared);
    return twin;
}

const char *excerpt_name(const struct flow *excerpt, const struct flow *whole, const char *stem,
                         const char *suffix)
{
    const char *name = binder_format(whole->binder, "%s_%s", stem, suffix);
    for (size_t i = 2; flow_find(excerpt, name) || flow_find(whole, name); i++)
        name = binder_format(whole->binder, "%s_%s_%zu", stem, suffix, i);
    return name;
}

bool excerpt_is_sorted(const struct flow *f, const struct flow_step *s)
{
    while (s->kind == FLOW_QUERY) {
        const struct plan *plan = s->plan;
        while (plan->kind == PLAN_PROJECT || plan->kind == PLAN_LIMIT)
            plan = plan->left;
        if (plan->kind != PLAN_SCAN)
            return plan->kind == PLAN_SORT;
        s = flow_find(f, plan->scan.table);
    }
    return false;
}

/* Kettle's writer keeps an order only within a step. */
static void inline_sorts(struct flow *excerpt)
{
    struct map sorted = {0};
    for (size_t i = 0; i < excerpt->step_count; i++)
        if (excerpt_is_sorted(excerpt, excerpt->steps[i]))
            map_add(&sorted, ADDRESS_KEY(excerpt->steps[i]), 1);
    reshape_inline(excerpt, &sorted);
    map_free(&sorted);
}

static void drop_traits(struct flow *excerpt, struct traits *t, const char *prefix)
{
    for (size_t i = t->count; i-- > 0;)
        if (slice_starts_with(slice_of(t->list[i].name), slice_of(prefix)))
            trait_set(excerpt, t, t->list[i].name, NULL);
}

bool excerpt_write(struct flow *excerpt, const struct language *engine, struct buf *out)
{
    /* The passes over the whole flow must not act again on a piece, and it needs no account. */
    for (size_t i = 0; i < excerpt->step_count; i++) {
        struct flow_step *s = excerpt->steps[i];
        drop_traits(excerpt, &s->traits, TRAIT_ENGINE);
        drop_traits(excerpt, &s->traits, "connector");
        if (s->dataset)
            drop_traits(excerpt, &s->dataset->traits, "connection");
    }
    if (!flow_verify(excerpt))
        return false;
    flow_prune(excerpt);
    if (engine == &kettle_language)
        inline_sorts(excerpt);
    flow_settle(excerpt, engine);
    if (!flow_failed(excerpt))
        engine->write(excerpt, NESTING_FULL, out);
    return !flow_failed(excerpt);
}
