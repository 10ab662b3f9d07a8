/* Expands macros. */
#include "flow/pig_in/reader.h"

static bool is_among(const struct pig_words *words, const char *word)
{
    for (size_t i = 0; i < words->count; i++)
        if (strcmp(words->list[i], word) == 0)
            return true;
    return false;
}

/* Renames the macro's own aliases where its user has passed in the same name. */
static void mask_aliases(struct pig_reader *r, struct pig_parser *p,
                         const struct pig_statement *use)
{
    struct pig_words own = {0};
    for (size_t i = 0; i + 1 < p->count; i++) {
        const struct pig_token *t = &p->tokens[i];
        if (t->kind == PIG_WORD && !t->is_value &&
            (pig_sees(p, i + 1, "=") || pig_sees(p, i + 1, "if")) &&
            (is_among(&use->words, t->text) || is_among(&use->results, t->text)) &&
            !is_among(&own, t->text))
            *APPEND(r->b, own.list, own.count) = t->text;
    }
    for (struct pig_token *t = p->tokens; own.count > 0 && t < p->tokens + p->count; t++) {
        const char *alias = binder_format(r->b, "%.*s", (int)strcspn(t->text, ":"), t->text);
        if (t->kind == PIG_WORD && !t->is_value && is_among(&own, alias))
            t->text = binder_format(r->b, "%s_%s", use->text, t->text);
    }
}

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
    struct pig_parser p = pig_tokenize(r->b, &expanded);
    mask_aliases(r, &p, use);
    return p;
}
