/* The operators that have one input, but for grouping. */
#include "flow/pig_out/writer.h"

#include <inttypes.h>

static struct pig_rows scan(struct pig_writer *w, const struct plan *plan, const char *alias)
{
    (void)alias;
    const struct flow_step *s = flow_find(w->flow, plan->scan.table);
    const struct pig_rows *source = map_find(&w->steps, ADDRESS_KEY(s));
    struct pig_rows rows = pig_with_columns(w, *source, plan->columns, plan->column_count);
    for (size_t i = 0; i < rows.count; i++) {
        rows.terms[i] = source->terms[flow_column(s, plan->scan.fields[i].path)];
        rows.terms[i].name = plan->columns[i]->name;
    }
    return rows;
}

static struct pig_rows one_row(struct pig_writer *w, const struct plan *plan, const char *alias)
{
    (void)plan, (void)alias;
    return pig_one_row(w);
}

static struct pig_rows flushed(struct pig_writer *w, const struct plan *plan)
{
    struct pig_rows rows = pig_plan(w, plan, NULL);
    pig_flush(w, &rows, NULL, 0);
    return rows;
}

/* Whether it keeps the one row of an aggregate just if that had any, which GROUP ALL does itself.
 */
static bool asks_for_rows(const struct plan *filter)
{
    const struct plan *total = filter->left;
    const struct expr *x = filter->condition;
    if (total->kind != PLAN_AGGREGATE || total->binding_count > 0 || !pig_is_call(x, ">") ||
        x->args[1]->constant.type != TYPE_INTEGER || x->args[1]->constant.integer != 0)
        return false;
    for (const struct summary *s = total->summaries; s < total->summaries + total->summary_count;
         s++)
        if (s->column == x->args[0]->column && strcmp(s->name, "count") == 0 && s->count == 0)
            return !s->filter;
    return false;
}

static const char *condition_text(struct pig_writer *w, const struct pig_rows *rows,
                                  const struct expr *x)
{
    if (x->kind == EXPR_CONSTANT)
        return !value_is_null(x->constant) && x->constant.integer ? "true" : "false";
    struct pig_term whole = pig_expression(w, rows, x);
    if (x->kind != EXPR_AND || whole.level != LEVEL_AND)
        return whole.text;
    const char **parts = binder_new(w->binder, x->count, sizeof *parts);
    for (size_t i = 0; i < x->count; i++)
        parts[i] = pig_operand(w, pig_expression(w, rows, x->args[i]), LEVEL_AND);
    return pig_list(w, parts, x->count, " AND");
}

static struct pig_rows filter(struct pig_writer *w, const struct plan *plan, const char *alias)
{
    if (asks_for_rows(plan))
        return pig_total(w, plan->left, false);
    struct pig_rows rows;
    if (!pig_tokens(w, plan, &rows))
        rows = flushed(w, plan->left);
    else if (plan->condition->kind != EXPR_AND)
        return rows;
    const char *condition = condition_text(w, &rows, plan->condition);
    alias = pig_alias(w, alias, rows.stem, "kept");
    pig_say(w, "filter", TEXTS(alias, rows.alias, condition));
    rows.alias = alias;
    return rows;
}

static bool computes(const struct plan *project)
{
    for (size_t i = 0; i < project->binding_count; i++)
        if (project->bindings[i].expr->kind != EXPR_COLUMN)
            return true;
    return false;
}

static struct pig_rows project_rows(struct pig_writer *w, const struct plan *plan,
                                    struct pig_rows input)
{
    struct pig_rows rows = pig_with_columns(w, input, plan->columns, plan->column_count);
    for (size_t i = 0; i < rows.count; i++) {
        rows.terms[i] = pig_expression(w, &input, plan->bindings[i].expr);
        rows.terms[i].name = plan->columns[i]->name;
    }
    return rows;
}

static struct pig_rows project(struct pig_writer *w, const struct plan *plan, const char *alias)
{
    struct pig_rows input = pig_plan(w, plan->left, computes(plan) ? NULL : alias);
    /* Aggregates belong in the expressions that use them; other results are computed once. */
    if (plan->left->kind == PLAN_PROJECT && computes(plan))
        pig_flush(w, &input, NULL, 0);
    return project_rows(w, plan, input);
}

const char *pig_order(struct pig_writer *w, struct pig_rows *rows, const struct sort_key *keys,
                      size_t count)
{
    struct pig_term *terms = binder_new(w->binder, 2 * count + 1, sizeof *terms);
    const char **items = binder_new(w->binder, 2 * count + 1, sizeof *items);
    size_t total = 0, listed = 0;
    for (const struct sort_key *key = keys; key < keys + count; key++) {
        struct pig_term term = pig_expression(w, rows, key->expr);
        const char *direction = key->descending ? " DESC" : "";
        /* To Pig, null is the least of all values. */
        if (!term.never_null && key->nulls_first == key->descending) {
            terms[total] = pig_expand(w, "($1 IS NULL ? 1 : 0)", &term, 1);
            terms[total].name = binder_format(w->binder, "no_%s", term.name ? term.name : "value");
            items[total++] = direction;
        }
        terms[total] = term;
        items[total++] = direction;
    }
    pig_flush(w, rows, terms, total);
    for (size_t i = 0; i < total; i++) {
        size_t first = 0;
        while (terms[first].field != terms[i].field)
            first++;
        if (first == i)
            items[listed++] = binder_format(w->binder, "%s%s", terms[i].text, items[i]);
    }
    return pig_list(w, items, listed, ",");
}

static void sort_rows(struct pig_writer *w, const struct plan *plan, struct pig_rows *rows,
                      const char *alias)
{
    const char *keys = pig_order(w, rows, plan->order, plan->order_count);
    if (plan->order_count == 0)
        return;
    alias = pig_alias(w, alias, rows->stem, "sorted");
    pig_say(w, "order", TEXTS(alias, rows->alias, keys, pig_hints(w, plan)));
    rows->alias = alias;
}

static struct pig_rows sort(struct pig_writer *w, const struct plan *plan, const char *alias)
{
    struct pig_rows rows = pig_plan(w, plan->left, NULL);
    sort_rows(w, plan, &rows, alias);
    return rows;
}

/* Only a LIMIT right after an ORDER is sure to take the first rows, so projections wait. */
static struct pig_rows limit(struct pig_writer *w, const struct plan *plan, const char *alias)
{
    struct pig_rows rows = pig_plan(w, plan->left, NULL);
    if (plan->limit == INT64_MAX)
        return rows;
    const struct plan *below = plan->left;
    while (below->kind == PLAN_PROJECT)
        below = below->left;
    if (below->kind == PLAN_AGGREGATE)
        pig_flush(w, &rows, NULL, 0);
    for (size_t i = 0; i < rows.count; i++)
        alias = rows.terms[i].field == NO_FIELD ? NULL : alias;
    alias = pig_alias(w, alias, rows.stem, "first");
    pig_say(w, "limit",
            TEXTS(alias, rows.alias,
                  binder_format(w->binder, "%" PRId64 "%s", plan->limit,
                                plan->limit > INT32_MAX ? "L" : "")));
    rows.alias = alias;
    return rows;
}

/* RANK puts its field before the others. */
static void add_rank(struct pig_writer *w, struct pig_rows *rows, const char *alias,
                     const struct column *column)
{
    const char **fields = binder_new(w->binder, rows->field_count + 1, sizeof *fields);
    fields[0] = binder_format(w->binder, "rank_%s", rows->alias);
    for (size_t i = 0; i < rows->field_count; i++)
        fields[i + 1] = rows->fields[i];
    rows->alias = alias;
    rows->fields = fields;
    rows->field_count++;
    for (size_t i = 0; i < rows->count; i++)
        pig_refer(rows, rows->terms[i].field + 1, &rows->terms[i]);
    rows->terms[rows->count] = (struct pig_term){.name = column->name, .never_null = true};
    pig_refer(rows, 0, &rows->terms[rows->count++]);
}

static struct pig_rows rank(struct pig_writer *w, const struct plan *plan, const char *alias)
{
    struct pig_rows input = flushed(w, plan->left);
    struct pig_rows rows = pig_with_columns(w, input, plan->columns, plan->column_count);
    memcpy(rows.terms, input.terms, input.count * sizeof *rows.terms);
    rows.count = input.count;
    for (size_t i = 0; i < plan->summary_count && !flow_failed(w->flow); i++) {
        const struct summary *s = &plan->summaries[i];
        const char *name =
            pig_alias(w, i + 1 == plan->summary_count ? alias : NULL, rows.stem, "ranked");
        if (strcmp(s->name, "row_number") == 0) {
            sort_rows(w, plan, &rows, NULL);
            pig_say(w, "number", TEXTS(name, rows.alias));
        } else {
            const char *keys = pig_order(w, &rows, plan->order, plan->order_count);
            pig_say(w, strcmp(s->name, "rank") == 0 ? "rank" : "dense rank",
                    TEXTS(name, rows.alias, keys));
        }
        add_rank(w, &rows, name, s->column);
    }
    return rows;
}

static struct pig_rows unsupported(struct pig_writer *w, const struct plan *plan, const char *alias)
{
    (void)alias;
    refuse(w->binder, plan->at, "%s cannot be translated to Pig Latin; keep this in its language",
           plan->kind == PLAN_UNNEST ? "a row for each element of an array" : "this set operation");
    return (struct pig_rows){0};
}

struct pig_rows pig_plan(struct pig_writer *w, const struct plan *plan, const char *alias)
{
    static pig_operator *const operators[] = {
        [PLAN_SCAN] = scan,
        [PLAN_ONE_ROW] = one_row,
        [PLAN_FILTER] = filter,
        [PLAN_PROJECT] = project,
        [PLAN_JOIN] = pig_join,
        [PLAN_UNNEST] = unsupported,
        [PLAN_AGGREGATE] = pig_aggregate,
        [PLAN_OVER] = rank,
        [PLAN_SORT] = sort,
        [PLAN_LIMIT] = limit,
        [PLAN_UNION] = pig_union,
        [PLAN_INTERSECT] = unsupported,
        [PLAN_EXCEPT] = unsupported,
    };
    struct pig_rows rows = {0};
    if (binder_descend(w->binder)) {
        rows = operators[plan->kind](w, plan, alias);
        binder_ascend(w->binder);
    }
    if (!flow_failed(w->flow))
        return rows;
    rows = (struct pig_rows){.alias = "failed", .stem = "failed"};
    return pig_with_columns(w, rows, plan->columns, plan->column_count);
}
