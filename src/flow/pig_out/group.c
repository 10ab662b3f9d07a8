/* An aggregate is a GROUP, and the calls on its bags that a FOREACH will make. */
#include "flow/pig_out/writer.h"

struct grouping {
    const struct plan *plan;
    struct pig_rows input;
    /* What is to be fields of the input: for each key itself and its form for GROUP; then for each
     * summary its argument, and two for each key of its order. */
    struct pig_term *needs;
    size_t need_count;
    struct map nested; /* the aliases of the block, by their statements */
    struct buf block;
};

static bool is(const struct summary *s, const char *name)
{
    return strcmp(s->name, name) == 0;
}

static void need(struct pig_writer *w, struct grouping *g, struct pig_term term)
{
    *APPEND(w->binder, g->needs, g->need_count) = term;
}

static bool is_constant(const struct binding *key)
{
    return key->expr->kind == EXPR_CONSTANT;
}

static void need_key(struct pig_writer *w, struct grouping *g, const struct binding *key)
{
    struct pig_term term = pig_expression(w, &g->input, key->expr), form = term;
    if (term.field == NO_FIELD)
        form.name = term.name = key->column->name;
    if (key->expr->type == TYPE_NUMERIC)
        form = pig_key(w, term, term.scale);
    need(w, g, term.scale == UNKNOWN_SCALE ? term : form);
    need(w, g, form);
}

/* Null where the summary's filter does not hold. Pig has no greatest boolean. */
static struct pig_term argument(struct pig_writer *w, const struct grouping *g,
                                const struct summary *s)
{
    struct binder *b = w->binder;
    struct expr *x = s->count > 0 ? s->args[0] : expr_integer(b, 1, s->at);
    if (s->filter)
        x = expr_form(b, EXPR_CASE, EXPRS(s->filter, x, expr_null(b, expr_declared(x), s->at)),
                      s->at);
    struct pig_term term = pig_expression(w, &g->input, x);
    if (x->type == TYPE_BOOLEAN)
        term = pig_cast(w, x, term, (struct declared_type){TYPE_INTEGER, 4, .precision = -1});
    if (x->type == TYPE_NUMERIC && s->distinct)
        term = pig_key(w, term, term.scale);
    if (term.field == NO_FIELD)
        term.name = binder_format(b, "for_%s", s->column->name);
    return term;
}

static bool has_argument(const struct summary *s)
{
    return s->count > 0 || s->filter;
}

static void need_summary(struct pig_writer *w, struct grouping *g, const struct summary *s)
{
    if (has_argument(s))
        need(w, g, argument(w, g, s));
    for (const struct sort_key *key = s->order; key < s->order + s->order_count; key++) {
        struct pig_term term = pig_expression(w, &g->input, key->expr);
        bool moves_nulls = !term.never_null && key->nulls_first == key->descending;
        need(w, g, moves_nulls ? pig_expand(w, "($1 IS NULL ? 1 : 0)", &term, 1) : term);
        need(w, g, term);
    }
}

static struct grouping begin(struct pig_writer *w, const struct plan *plan)
{
    struct grouping g = {.plan = plan, .input = pig_plan(w, plan->left, NULL)};
    if (plan->left->kind != PLAN_PROJECT || g.input.block)
        pig_flush(w, &g.input, NULL, 0);
    for (size_t i = 0; i < plan->binding_count; i++)
        if (!is_constant(&plan->bindings[i]))
            need_key(w, &g, &plan->bindings[i]);
    for (size_t i = 0; i < plan->summary_count; i++)
        need_summary(w, &g, &plan->summaries[i]);
    g.input.count = 0;
    pig_flush(w, &g.input, g.needs, g.need_count);
    return g;
}

/* Adds a statement to the block, unless it is there, and gives its alias. */
static const char *nest(struct pig_writer *w, struct grouping *g, const char *operator,
                        const char * stem, const char *input, const char *detail)
{
    const char *key = binder_format(w->binder, "%s %s %s", operator, input, detail);
    const char **alias = map_add(&g->nested, slice_of(key), sizeof *alias);
    if (!*alias) {
        *alias = pig_alias(w, NULL, stem, operator);
        buf_format(&g->block, "    %s\n",
                   pig_phrase(w, operator, TEXTS(*alias, input, detail, "")));
    }
    return *alias;
}

/* The values that a summary is made of, as a bag of one field. */
static const char *values_for(struct pig_writer *w, struct grouping *g, const struct summary *s,
                              const struct pig_term *needs)
{
    struct binder *b = w->binder;
    const char *bag = g->input.alias, *field = needs[0].text, *stem = pig_short_name(field);
    bool joins = is(s, "string_agg");
    if (joins && !needs[0].never_null)
        bag = nest(w, g, "filter", stem, bag, binder_format(b, "%s IS NOT NULL", field));
    if (s->distinct)
        bag = nest(w, g, "distinct", stem, binder_format(b, "%s.%s", bag, field), "");
    const char **keys = NULL;
    size_t count = 0;
    for (size_t i = 1; joins && i <= 2 * s->order_count; i++) {
        const struct sort_key *key = &s->order[(i - 1) / 2];
        if (i % 2 == 0 || (!s->distinct && needs[i].field != needs[i + 1].field))
            *APPEND(b, keys, count) = binder_format(b, "%s%s", s->distinct ? field : needs[i].text,
                                                    key->descending ? " DESC" : "");
    }
    if (count > 0)
        bag = nest(w, g, "order", stem, bag, pig_list(w, keys, count, ","));
    return s->distinct && is(s, "count") ? bag : binder_format(b, "%s.%s", bag, field);
}

static struct pig_term summarize(struct pig_writer *w, struct grouping *g, const struct summary *s,
                                 const struct pig_term *needs, bool has_rows)
{
    struct pig_term term;
    if (!has_argument(s)) {
        term = pig_term(pig_phrase(w, "count", TEXTS(g->input.alias)), LEVEL_ATOM);
    } else {
        struct pig_term *terms = binder_new(w->binder, s->count + 1, sizeof *terms);
        terms[0] = pig_term(values_for(w, g, s, needs), LEVEL_ATOM);
        for (size_t i = 1; i < s->count; i++)
            terms[i] = s->args[i]->kind == EXPR_CONSTANT ? pig_expression(w, NULL, s->args[i])
                                                         : pig_term("null", LEVEL_ATOM);
        term = pig_rule(w, s->name, s->count > 0 ? s->args : &s->filter, terms, MAX(s->count, 1),
                        s->at);
    }
    struct pig_term values = has_argument(s) ? needs[0] : term;
    bool picks = is(s, "sum") || is(s, "min") || is(s, "max");
    term.never_null = is(s, "count") || (has_rows && (picks || is(s, "avg")) && values.never_null);
    term.scale = picks ? values.scale : is(s, "count") ? 0 : UNKNOWN_SCALE;
    return term;
}

/* Lists the keys, each once, and gives the terms for them. */
static const char *name_keys(struct pig_writer *w, const struct grouping *g, struct pig_term *terms,
                             size_t *count)
{
    const char **keys = NULL;
    const struct pig_term *needs = g->needs;
    for (size_t i = 0; i < g->plan->binding_count; i++) {
        if (is_constant(&g->plan->bindings[i])) {
            terms[i] = pig_expression(w, NULL, g->plan->bindings[i].expr);
            continue;
        }
        size_t k = 0;
        while (k < *count && strcmp(keys[k], needs[1].text) != 0)
            k++;
        if (k == *count)
            *APPEND(w->binder, keys, *count) = needs[1].text;
        terms[i] = needs[0];
        if (needs[0].field != needs[1].field)
            terms[i].text = binder_format(w->binder, "MIN(%s.%s)", g->input.alias, needs[0].text);
        terms[i].field = needs[0].field == needs[1].field ? 0 : NO_FIELD;
        needs += 2;
    }
    for (struct pig_term *term = terms; term < terms + g->plan->binding_count; term++) {
        if (term->field == 0)
            term->text = *count > 1 ? binder_format(w->binder, "group.%s", term->text) : "group";
        term->field = NO_FIELD;
    }
    return binder_format(w->binder, *count > 1 ? "(%s)" : "%s", pig_list(w, keys, *count, ","));
}

static struct pig_rows group(struct pig_writer *w, struct grouping *g, bool even_if_empty)
{
    const struct plan *plan = g->plan;
    struct pig_rows rows = {.stem = g->input.stem, .field_count = 1};
    rows = pig_with_columns(w, rows, plan->columns, plan->column_count);
    rows.fields = binder_new(w->binder, 1, sizeof *rows.fields);
    rows.fields[0] = g->input.alias;
    rows.alias = pig_alias(w, NULL, rows.stem, "grouped");
    size_t key_count = 0;
    const char *keys = name_keys(w, g, rows.terms, &key_count), *hints = pig_hints(w, plan);
    if (key_count > 0)
        pig_say(w, "group", TEXTS(rows.alias, g->input.alias, keys, hints));
    else if (even_if_empty)
        pig_say(w, "group all or none", TEXTS(rows.alias, g->input.alias, pig_one_row(w).alias));
    else
        pig_say(w, "group all", TEXTS(rows.alias, g->input.alias, hints));

    size_t next = 0;
    for (size_t i = 0; i < plan->binding_count; i++)
        next += is_constant(&plan->bindings[i]) ? 0 : 2;
    for (size_t i = 0; i < plan->summary_count; i++) {
        const struct summary *s = &plan->summaries[i];
        rows.terms[plan->binding_count + i] =
            summarize(w, g, s, has_argument(s) ? &g->needs[next] : NULL, !even_if_empty);
        next += has_argument(s) + 2 * s->order_count;
    }
    for (size_t i = 0; i < rows.count; i++)
        rows.terms[i].name = plan->columns[i]->name;
    if (g->block.size > 0)
        rows.block = arena_copy(binder_arena(w->binder), buf_slice(&g->block));
    buf_free(&g->block);
    map_free(&g->nested);
    return rows;
}

struct pig_rows pig_total(struct pig_writer *w, const struct plan *plan, bool even_if_empty)
{
    struct grouping g = begin(w, plan);
    return group(w, &g, even_if_empty);
}

static bool only_drops_repeats(const struct plan *plan)
{
    for (size_t i = 0; i < plan->binding_count; i++)
        if (plan->columns[i]->type == TYPE_NUMERIC)
            return false;
    return plan->summary_count == 0 && plan->binding_count > 0;
}

static struct pig_rows distinct(struct pig_writer *w, const struct plan *plan, const char *alias)
{
    struct pig_rows input = pig_plan(w, plan->left, NULL);
    struct pig_rows rows = pig_with_columns(w, input, plan->columns, plan->column_count);
    for (size_t i = 0; i < rows.count; i++) {
        rows.terms[i] = pig_expression(w, &input, plan->bindings[i].expr);
        rows.terms[i].name = plan->columns[i]->name;
    }
    pig_make_exact(w, &rows, false, NULL);
    alias = pig_alias(w, alias, rows.stem, "distinct");
    pig_say(w, "distinct", TEXTS(alias, rows.alias, pig_hints(w, plan)));
    rows.alias = alias;
    return rows;
}

/* Whether a value is NULL if the columns in it all are, and it has one. */
static bool passes_null(const struct expr *x)
{
    bool is_strict = x->kind == EXPR_CAST || (x->kind == EXPR_CALL && !x->function->sees_nulls);
    for (size_t i = 0; is_strict && i < x->count; i++)
        if (passes_null(x->args[i]))
            return true;
    return x->kind == EXPR_COLUMN;
}

/* A scalar of no rows is null, so it can do without a row that holds NULL. */
static bool needs_its_row(const struct flow_step *s, const struct plan *total)
{
    if (s->kind != FLOW_WRITE || !trait(&s->traits, "scalar"))
        return true;
    const struct plan *above = s->plan;
    for (; above != total && above->kind == PLAN_PROJECT; above = above->left)
        for (size_t i = 0; i < above->binding_count; i++)
            if (!passes_null(above->bindings[i].expr))
                return true;
    for (size_t i = 0; i < total->summary_count; i++)
        if (is(&total->summaries[i], "count"))
            return true;
    return above != total;
}

struct pig_rows pig_aggregate(struct pig_writer *w, const struct plan *plan, const char *alias)
{
    if (only_drops_repeats(plan))
        return distinct(w, plan, alias);
    if (plan->column_count == 0)
        return pig_one_row(w);
    return pig_total(w, plan, plan->binding_count == 0 && needs_its_row(w->step, plan));
}
