/* Brings a flow down to what Pig has. Whatever Pig can say itself is kept from flow_lower(). */
#include "flow/pig_out/writer.h"
#include "flow/rewrite/rewrite.h"

const struct function pig_scalar = {.name = "scalar", .takes = "t", .sees_nulls = true};

/* Subqueries that use nothing around them become relations, which Pig takes as scalars. */

static bool note_columns(void *made, const struct plan *plan)
{
    for (size_t i = 0; i < plan->column_count; i++)
        map_add(made, ADDRESS_KEY(plan->columns[i]), 1);
    return true;
}

static bool is_own(void *made, struct expr *x)
{
    bool ok = x->kind != EXPR_COLUMN || map_find(made, ADDRESS_KEY(x->column));
    for (size_t i = 0; ok && i < x->count; i++)
        ok = is_own(made, x->args[i]);
    return ok;
}

static bool uses_own(void *made, const struct plan *plan)
{
    return plan_visit_expressions(plan, is_own, made);
}

static bool stands_alone(const struct plan *plan)
{
    struct map made = {0};
    bool ok = plan_walk(plan, note_columns, &made) && plan_walk(plan, uses_own, &made);
    map_free(&made);
    return ok;
}

struct hoisting {
    struct flow *flow;
    const struct flow_step *step;
};

static bool hoist(void *context, struct expr *x)
{
    const struct hoisting *h = context;
    struct flow *f = h->flow;
    for (size_t i = 0; i < x->count; i++)
        hoist(context, x->args[i]);
    if (x->kind != EXPR_SCALAR || flow_failed(f) || !stands_alone(x->subquery))
        return true;
    const char *name = x->subquery->columns[0]->name;
    name = *name == '?' ? "scalar" : binder_format(f->binder, "%s_scalar", name);
    struct flow_step *s = flow_write(f, name, x->subquery, dataset_new(f, DATASET_CONSOLE, name),
                                     WRITE_CREATE, x->at);
    trait_set(f, &s->traits, "scalar", "yes");
    flow_move_before(f, h->step);
    *x = (struct expr){.kind = EXPR_CALL,
                       .type = x->type,
                       .at = x->at,
                       .function = &pig_scalar,
                       .cast = expr_declared(x)};
    expr_add(f->binder, x, expr_text(f->binder, s->name, x->at));
    return true;
}

static bool hoist_from(void *context, const struct plan *plan)
{
    return plan_visit_expressions(plan, hoist, context);
}

static void hoist_scalars(struct flow *f)
{
    for (size_t i = 0; i < f->step_count && !flow_failed(f);) {
        const struct flow_step *s = f->steps[i];
        size_t count = f->step_count;
        if (s->plan)
            plan_walk(s->plan, hoist_from, &(struct hoisting){f, s});
        /* The new steps are before this one, and may have scalars of their own. */
        i += f->step_count == count;
    }
}

static bool note_lacks(void *context, const struct plan *plan)
{
    unsigned *lacks = context;
    for (const struct summary *s = plan->summaries; s < plan->summaries + plan->summary_count;
         s++) {
        bool ranks = strcmp(s->name, "row_number") == 0 ||
                     (plan->order_count > 0 &&
                      (strcmp(s->name, "rank") == 0 || strcmp(s->name, "dense_rank") == 0));
        if (plan->kind == PLAN_OVER && (plan->binding_count > 0 || !ranks))
            *lacks |= LACKS_WINDOWS;
        if (strncmp(s->name, "var", strlen("var")) == 0 ||
            strncmp(s->name, "stddev", strlen("stddev")) == 0)
            *lacks |= LACKS_AVERAGES;
    }
    return true;
}

/* A summary is named after its function. The name that its author gives it later is better. */
static bool name_summaries(void *names, const struct plan *plan)
{
    for (size_t i = 0; plan->kind == PLAN_PROJECT && i < plan->binding_count; i++) {
        const struct binding *b = &plan->bindings[i];
        const char **above = map_find(names, ADDRESS_KEY(b->column));
        const char *name = above ? *above : b->column->name;
        if (b->expr->kind == EXPR_COLUMN && *name != '?')
            *(const char **)map_add(names, ADDRESS_KEY(b->expr->column), sizeof name) = name;
    }
    for (size_t i = 0; i < plan->summary_count; i++) {
        const char **name = map_find(names, ADDRESS_KEY(plan->summaries[i].column));
        if (name)
            plan->summaries[i].column->name = *name;
    }
    return true;
}

void pig_prepare(struct flow *f)
{
    flow_forward(f);
    flow_prune(f);
    hoist_scalars(f);
    unsigned lacks = LACKS_SUBQUERIES | LACKS_CONDITIONAL_JOINS | LACKS_SET_OPERATIONS |
                     LACKS_BAG_OPERATIONS | LACKS_OFFSETS;
    /* Lowering may bring in windows of its own. */
    for (unsigned done = 0; !flow_failed(f); flow_lower(f, done = lacks)) {
        for (size_t i = 0; i < f->step_count; i++)
            if (f->steps[i]->plan)
                plan_walk(f->steps[i]->plan, note_lacks, &lacks);
        if (lacks == done)
            break;
    }
    struct map names = {0};
    for (size_t i = 0; i < f->step_count && !flow_failed(f); i++)
        if (f->steps[i]->plan)
            plan_walk(f->steps[i]->plan, name_summaries, &names);
    map_free(&names);
}
