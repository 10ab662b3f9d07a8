/* Aggregates in terms of simpler ones. */
#include "flow/rewrite/passes.h"

static bool is_named(const struct summary *s, const char *name)
{
    return strcmp(s->name, name) == 0;
}

typedef bool summary_test(const struct summary *s);
/* Changes the input of a group that has one summary, and only columns for expressions. */
typedef void summary_change(struct binder *b, struct plan *group);

static bool has_summary(const struct plan *plan, summary_test *test)
{
    for (size_t i = 0; i < plan->summary_count; i++)
        if (test(&plan->summaries[i]))
            return true;
    return false;
}

/* Computes each summary that passes the test in a group of its own, and joins those. */
static struct plan *set_apart(struct rewriter *r, struct plan *plan, summary_test *test,
                              summary_change *change)
{
    struct binder *b = r->binder;
    plan->left = reshape_share(r, plan->left, "ungrouped");
    struct summary *all = plan->summaries;
    size_t count = plan->summary_count;
    plan->summary_count = 0;
    for (size_t i = 0; i < count; i++)
        if (!test(&all[i]))
            *APPEND(b, plan->summaries, plan->summary_count) = all[i];
    plan_list_columns(b, plan);

    struct plan *rows = plan;
    for (size_t i = 0; i < count && !flow_failed(r->flow); i++) {
        if (!test(&all[i]))
            continue;
        struct plan *group = plan_new(b, PLAN_AGGREGATE, reshape_rescan(b, plan->left), plan->at);
        for (size_t k = 0; k < plan->binding_count; k++)
            reshape_define(b, group, plan->bindings[k].column,
                           expr_copy(b, plan->bindings[k].expr, plan->at));
        *APPEND(b, group->summaries, group->summary_count) = all[i];
        change(b, group);
        struct expr *same = reshape_rename(b, group);
        rows = plan_join(b, same ? JOIN_LEFT : JOIN_INNER, rows, group, same, plan->at);
    }
    return rows;
}

/* DISTINCT */

static bool needs_distinct_rows(const struct summary *s)
{
    return s->distinct && !is_named(s, "count");
}

static void take_distinct_rows(struct binder *b, struct plan *group)
{
    struct plan own = *group;
    own.left = NULL;
    group->left = reshape_over(b, PLAN_AGGREGATE, group->left,
                               terms_columns_read(b, &own, column_list_of(group->left)));
    group->summaries[0].distinct = false;
}

struct plan *lower_distinct(struct rewriter *r, struct plan *plan)
{
    static const char *const indifferent[] = {"min", "max", "bool_and", "bool_or", "every"};
    for (size_t i = 0; i < plan->summary_count; i++)
        for (size_t k = 0; k < COUNT_OF(indifferent); k++)
            if (is_named(&plan->summaries[i], indifferent[k]))
                plan->summaries[i].distinct = false;
    if (plan->kind != PLAN_AGGREGATE || !has_summary(plan, needs_distinct_rows))
        return plan;
    reshape_hoist_all(r->binder, plan);
    if (plan->summary_count > 1)
        return set_apart(r, plan, needs_distinct_rows, take_distinct_rows);
    take_distinct_rows(r->binder, plan);
    return plan;
}

/* FILTER */

static bool has_filter(const struct summary *s)
{
    return s->filter != NULL;
}

static void take_filtered_rows(struct binder *b, struct plan *group)
{
    group->left = plan_filter(b, group->left, group->summaries[0].filter);
    group->summaries[0].filter = NULL;
}

/* Most aggregates pass over a row whose first argument is NULL. */
static void filter_by_null(struct binder *b, struct summary *s)
{
    if (s->count == 0) {
        *APPEND(b, s->args, s->count) = expr_integer(b, 1, s->at);
        s->aggregate = aggregate_find(s->name, 1);
    }
    s->args[0] = terms_when(b, s->filter, s->args[0]);
    s->filter = NULL;
}

struct plan *lower_summary_filters(struct rewriter *r, struct plan *plan)
{
    struct binder *b = r->binder;
    for (size_t i = 0; i < plan->summary_count; i++) {
        struct summary *s = &plan->summaries[i];
        if (s->filter &&
            (s->count == 0 || (!s->aggregate->sees_nulls && s->count == 1 && s->order_count == 0)))
            filter_by_null(b, s);
        else if (s->filter && plan->kind == PLAN_OVER)
            refuse(b, s->at,
                   "%s with both FILTER and OVER cannot be translated; filter its rows "
                   "in a subquery",
                   s->name);
    }
    if (plan->kind != PLAN_AGGREGATE || !has_summary(plan, has_filter))
        return plan;
    reshape_hoist_all(b, plan);
    return set_apart(r, plan, has_filter, take_filtered_rows);
}

struct plan *lower_nested(struct rewriter *r, struct plan *plan)
{
    if (plan->kind == PLAN_AGGREGATE || plan->kind == PLAN_OVER || plan->kind == PLAN_SORT)
        reshape_hoist_all(r->binder, plan);
    return plan;
}

/* Averages */

#define SPREAD(divisor) "greatest($1 * $3 - $2 * $2, 0) / ($1 * " divisor ")"

/* $1 is the count, $2 the sum and $3 that of the squares. */
static const struct formula {
    const char *name, *sql;
    bool has_squares;
} formulas[] = {
    {"avg", "CASE WHEN $1 > 0 THEN $2 / $1 END", false},
    {"variance", "CASE WHEN $1 > 1 THEN " SPREAD("($1 - 1)") " END", true},
    {"var_samp", "CASE WHEN $1 > 1 THEN " SPREAD("($1 - 1)") " END", true},
    {"var_pop", "CASE WHEN $1 > 0 THEN " SPREAD("$1") " END", true},
    {"stddev", "CASE WHEN $1 > 1 THEN sqrt(" SPREAD("($1 - 1)") ") END", true},
    {"stddev_samp", "CASE WHEN $1 > 1 THEN sqrt(" SPREAD("($1 - 1)") ") END", true},
    {"stddev_pop", "CASE WHEN $1 > 0 THEN sqrt(" SPREAD("$1") ") END", true},
};

static const struct formula *formula_of(const struct summary *s)
{
    for (size_t i = 0; i < COUNT_OF(formulas); i++)
        if (is_named(s, formulas[i].name))
            return &formulas[i];
    return NULL;
}

static bool is_average(const struct summary *s)
{
    return formula_of(s) != NULL;
}

static bool is_spread(const struct summary *s)
{
    return is_average(s) && formula_of(s)->has_squares;
}

static struct expr *summarize_like(struct binder *b, struct plan *plan, const struct summary *like,
                                   const char *name, struct expr *x)
{
    struct summary s = {
        .name = name, .at = like->at, .distinct = like->distinct, .frame = like->frame};
    *APPEND(b, s.args, s.count) = x;
    if (like->filter)
        s.filter = expr_copy(b, like->filter, like->at);
    return expr_column(b, plan_summarize(b, plan, s), like->at);
}

static struct expr *widened(struct binder *b, struct expr *x, enum type type)
{
    struct declared_type own = expr_declared(x), to = declared_plain(type);
    return own.type == type && own.width == to.width ? x : expr_cast(b, x, to, x->at);
}

static struct expr *average(struct rewriter *r, struct plan *plan, const struct summary *s)
{
    struct binder *b = r->binder;
    const struct formula *formula = formula_of(s);
    enum type type = s->column->type;
    struct expr *x = s->args[0], *args[3];
    if (formula->has_squares && s->distinct)
        return refuse(b, s->at,
                      "%s with DISTINCT cannot be translated; select the distinct rows "
                      "in a subquery",
                      s->name);
    if (formula->has_squares && type == TYPE_FLOAT)
        flow_remark(r->flow, s->at,
                    "%s comes from sums of squares, which lose digits where the values are far "
                    "larger than their spread",
                    s->name);
    args[0] = summarize_like(b, plan, s, "count", expr_copy(b, x, x->at));
    if (type == TYPE_FLOAT || formula->has_squares)
        x = widened(b, x, type);
    args[1] = widened(b, summarize_like(b, plan, s, "sum", x), type);
    if (formula->has_squares)
        args[2] =
            summarize_like(b, plan, s, "sum", expr_template(b, "$1 * $1", &x, 1, NULL, s->at));
    return expr_template(b, formula->sql, args, formula->has_squares ? 3 : 2, NULL, s->at);
}

struct plan *lower_averages(struct rewriter *r, struct plan *plan)
{
    struct binder *b = r->binder;
    if (!has_summary(plan, r->lacks & HAS_AVG ? is_spread : is_average))
        return plan;
    reshape_hoist_all(b, plan);
    const struct summary *all = plan->summaries;
    size_t count = plan->summary_count;
    plan->summary_count = 0;
    for (size_t i = 0; i < count; i++)
        if (!is_average(&all[i]))
            *APPEND(b, plan->summaries, plan->summary_count) = all[i];
    plan_list_columns(b, plan);

    struct plan *result = reshape_extend(b, plan);
    for (size_t i = 0; i < count; i++)
        if (is_average(&all[i]))
            reshape_define(b, result, all[i].column, average(r, plan, &all[i]));
    plan_list_columns(b, plan);
    return result;
}
