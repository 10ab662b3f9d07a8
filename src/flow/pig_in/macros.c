/* Expands macros. */
#include "flow/pig_in/reader.h"

static void pass(struct pig_reader *r, struct traits *parameters, const struct pig_words *names,
                 const struct pig_words *values, const char *what)
{
    if (names->count != values->count || names->count > MOST_ARGUMENTS)
        refuse(r->b, r->at, "the macro has %zu %s%s, not %zu", names->count, what,
               names->count == 1 ? "" : "s", values->count);
    for (size_t i = 0; i < names->count && !flow_failed(r->f); i++)
        trait_set(r->f, parameters, names->list[i], values->list[i]);
}

struct pig_parser pig_expand_macro(struct pig_reader *r, const struct pig_statement *macro,
                                   const struct pig_statement *use)
{
    struct traits parameters = {0};
    for (size_t i = 0; i < r->parameters.count && pig_spend(r, i); i++)
        trait_set(r->f, &parameters, r->parameters.list[i].name, r->parameters.list[i].value);
    pass(r, &parameters, &macro->words, &use->words, "parameter");
    pass(r, &parameters, &macro->results, &use->results, "result");
    const char *text = r->part->text.data;
    struct slice body = slice_between(text + (macro->body_start + 1 - r->part->base),
                                      text + (macro->body_end - r->part->base));
    struct pig_text expanded = pig_preprocess(r->f, r->part, body, &parameters);
    pig_spend(r, body.size + strlen(expanded.data));
    return pig_tokenize(r->b, &expanded);
}
