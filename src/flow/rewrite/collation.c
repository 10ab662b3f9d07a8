/* Finds where the order of text matters, which a database may have of its own. */
#include "flow/rewrite/terms.h"

static bool is_ranking(const char *name)
{
    static const char *const names[] = {"<", "<=", ">", ">=", "greatest", "least", "min", "max"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

static bool ranks_no_text(void *context, struct expr *x)
{
    (void)context;
    return !x->function || !is_ranking(x->function->name) || x->args[0]->type != TYPE_TEXT;
}

static bool has_text_key(const struct sort_key *keys, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (keys[i].expr->type == TYPE_TEXT)
            return true;
    return false;
}

static bool sorts_no_text(void *context, const struct plan *plan)
{
    (void)context;
    for (size_t i = 0; i < plan->summary_count; i++) {
        const struct summary *s = &plan->summaries[i];
        if (has_text_key(s->order, s->order_count) ||
            (is_ranking(s->name) && s->args[0]->type == TYPE_TEXT))
            return false;
    }
    return !has_text_key(plan->order, plan->order_count);
}

bool terms_order_text(struct expr *x)
{
    return !terms_walk(x, ranks_no_text, NULL);
}

bool terms_order_text_in_plan(const struct plan *plan)
{
    return !terms_walk_plan(plan, ranks_no_text, NULL) || !plan_walk(plan, sorts_no_text, NULL);
}
