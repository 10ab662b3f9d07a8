/* A store kept an engine from trying the conditions after it before those in front of it, which may
 * be their guards. Where that matters, the query that is left in its place does the same. */
#include "flow/optimize/optimizer.h"

enum risk {
    RISK_FAILS = 1 << 0,
    RISK_TESTS = 1 << 1, /* it has a condition */
};

static bool lacks_condition(void *context, const struct plan *plan)
{
    (void)context;
    return !plan->condition;
}

static unsigned risks_of(struct optimizer *o, const struct flow_step *s)
{
    if (!s->plan || optimizer_facts(o, s)->is_sealed)
        return 0;
    return (sieve_hazards_in_plan(s->plan) & HAZARD_FAILS ? RISK_FAILS : 0U) |
           (plan_walk(s->plan, lacks_condition, NULL) ? 0U : RISK_TESTS);
}

struct spread {
    struct optimizer *optimizer;
    unsigned risks;
};

static bool take_risks(void *context, struct flow_step *input)
{
    struct spread *s = context;
    s->risks |= optimizer_facts(s->optimizer, input)->risks_before;
    return true;
}

static bool give_risks(void *context, struct flow_step *input)
{
    const struct spread *s = context;
    optimizer_facts(s->optimizer, input)->risks_after |= s->risks;
    return true;
}

void optimize_fences(struct optimizer *o)
{
    struct flow *f = o->flow;
    for (size_t i = 0; i < f->step_count; i++) {
        struct spread spread = {o, risks_of(o, f->steps[i])};
        if (!optimizer_facts(o, f->steps[i])->is_sealed)
            flow_visit_inputs(f, f->steps[i], take_risks, &spread);
        optimizer_facts(o, f->steps[i])->risks_before = spread.risks;
    }
    for (size_t i = f->step_count; i-- > 0;) {
        struct flow_step *s = f->steps[i];
        const struct step_facts *facts = optimizer_facts(o, s);
        if (!facts->is_sealed)
            flow_visit_inputs(f, s, give_risks,
                              &(struct spread){o, facts->risks_after | risks_of(o, s)});
        if (facts->was_store && facts->risks_before & facts->risks_after & RISK_TESTS &&
            (facts->risks_before | facts->risks_after) & RISK_FAILS)
            trait_set(f, &s->traits, TRAIT_FENCED, "yes");
    }
}
