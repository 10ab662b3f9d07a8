/* FLATTEN(TOKENIZE(text, stops)). In a flow, that makes all stops the first, splits the text there,
 * and drops the empty parts; a null text gives a null. */
#include "flow/pig_out/writer.h"

#include "sql/values/characters.h"

/* Absent unless it is a constant that is not empty. */
static struct slice constant_bytes(const struct expr *x)
{
    return x->kind == EXPR_CONSTANT && x->constant.size > 0 ? value_bytes(x->constant) : SLICE_NONE;
}

static bool drops_empty(const struct expr *x, const struct column *part)
{
    for (size_t i = 0; x->kind == EXPR_AND && i < x->count; i++)
        if (drops_empty(x->args[i], part))
            return true;
    return pig_is_call(x, "is distinct from") && x->args[0]->column == part &&
           x->args[1]->constant.type == TYPE_TEXT && x->args[1]->constant.size == 0;
}

/* Whether `to` is `stop` once for each character of `from`. */
static bool all_become(struct slice from, struct slice to, struct slice stop)
{
    while (from.size > 0 && to.size > 0 && slice_equal(characters_next(&to), stop))
        characters_next(&from);
    return from.data && from.size == 0;
}

/* Gives the text, or NULL if the array is not that of its tokens. */
static const struct expr *tokenized(struct pig_writer *w, const struct expr *x, const char **stops)
{
    if (x->kind != EXPR_COALESCE || x->count != 2 || !pig_is_call(x->args[0], "string_to_array") ||
        x->args[0]->count != 2 || !slice_equal(constant_bytes(x->args[1]), SLICE_LITERAL("[null]")))
        return NULL;
    const struct expr *text = x->args[0]->args[0];
    struct slice rest = constant_bytes(x->args[0]->args[1]), others = SLICE_LITERAL("");
    if (!rest.data)
        return NULL;
    struct slice stop = characters_next(&rest);
    if (pig_is_call(text, "translate") &&
        all_become(constant_bytes(text->args[1]), constant_bytes(text->args[2]), stop)) {
        others = constant_bytes(text->args[1]);
        text = text->args[0];
    }
    *stops = binder_format(w->binder, "%.*s%.*s", (int)stop.size, stop.data, (int)others.size,
                           others.data);
    return rest.size == 0 ? text : NULL;
}

bool pig_tokens(struct pig_writer *w, const struct plan *filter, struct pig_rows *rows)
{
    const struct plan *unnest = filter->left;
    const char *stops = NULL;
    const struct expr *text =
        unnest->kind == PLAN_UNNEST && drops_empty(filter->condition, unnest->bindings[0].column)
            ? tokenized(w, unnest->bindings[0].expr, &stops)
            : NULL;
    if (!text)
        return false;
    struct pig_rows input = pig_plan(w, unnest->left, NULL);
    *rows = pig_with_columns(w, input, unnest->columns, unnest->column_count);
    memcpy(rows->terms, input.terms, input.count * sizeof *input.terms);
    struct pig_term *token = &rows->terms[input.count];
    *token = pig_expand(
        w, strcmp(stops, " \",()*") == 0 ? "FLATTEN(TOKENIZE($1))" : "FLATTEN(TOKENIZE($1, $2))",
        TERMS(pig_expression(w, &input, text),
              pig_term(pig_string(w, slice_of(stops)), LEVEL_ATOM)));
    token->name = unnest->bindings[0].column->name;
    pig_generate(w, rows, NULL);
    return true;
}
