/* SET, USING and PARALLEL, which tell Pig how to work. They are kept as traits of the steps. */
#include "flow/pig_in/pig_in.h"
#include "flow/pig_in/reader.h"

void pig_keep_settings(struct pig_reader *r, struct flow_step *step)
{
    for (size_t i = 0; i < r->settings.count; i++)
        trait_set(r->f, &step->traits, r->settings.list[i].name, r->settings.list[i].value);
    r->settings = (struct traits){0};
}

void pig_keep_hints(struct pig_reader *r, const struct pig_statement *s, struct flow_step *step)
{
    pig_keep_settings(r, step);
    if (s->strategy)
        trait_set(r->f, &step->traits, "using", s->strategy);
    if (s->parallel)
        trait_set(r->f, &step->traits, "parallel", s->parallel);
}

void pig_keep_delayed_hints(struct pig_reader *r, const struct pig_relation *input,
                            struct flow_step *step)
{
    while (input && input->delays > 0) {
        pig_keep_hints(r, input->statement, step);
        input = input->statement->input_count == 1 ? input->inputs[0] : NULL;
    }
}

static bool has_hints(const struct flow_step *s)
{
    for (size_t i = 0; i < s->traits.count; i++)
        if (slice_starts_with(slice_of(s->traits.list[i].name), SLICE_LITERAL(PIG_SET_TRAIT)))
            return true;
    return trait(&s->traits, "using") || trait(&s->traits, "parallel");
}

void pig_remark_on_hints(struct flow *f)
{
    for (size_t i = 0; i < f->step_count; i++)
        if (has_hints(f->steps[i]))
            flow_remark(f, f->steps[i]->at,
                        "SET, PARALLEL and the USING of a join or a group are left out; they tell "
                        "Pig how to work, and change no result");
}
