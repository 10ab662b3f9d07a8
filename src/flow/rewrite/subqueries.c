/* Subqueries in terms of joins.
 *
 * Each becomes a group with at most one row for an outer row, which is joined to the outer rows,
 * and an expression on that group's columns. The outermost goes first, so the outer rows never
 * depend on any others. */
#include "flow/rewrite/subqueries.h"

#include "flow/rewrite/correlation.h"

struct expr *subquery_guard(struct binder *b, const struct guard *g)
{
    struct expr *all = NULL;
    for (; g && !binder_error(b); g = g->before) {
        struct expr *x = terms_call(b, g->test, expr_copy(b, g->expr, g->expr->at));
        all = expr_and(b, g->holds ? x : terms_call(b, "not", x), all);
    }
    return all;
}

static bool needs_guard(const struct site *s, const struct plan *plan)
{
    return s->guard && terms_hazards_in_plan(plan) & HAZARD_FAILS;
}

bool subquery_stands_alone(const struct site *s, const struct plan *plan)
{
    return !terms_read_in_plan(plan, column_list_of(*s->rows)) && !needs_guard(s, plan);
}

void subquery_refuse_random(struct binder *b, unsigned hazards, size_t at)
{
    if (hazards & HAZARD_VARIES)
        refuse(b, at,
               "this subquery cannot become a join, as random() would be drawn for other "
               "rows; select it in a subquery in FROM");
}

struct expr *subquery_attach(struct site *s, struct plan *group, bool is_required)
{
    struct binder *b = s->binder;
    size_t at = group->at;
    struct expr *count = expr_column(b, reshape_summarize(b, group, "count", NULL), at);
    if (subquery_stands_alone(s, group)) {
        *s->rows =
            plan_join(b, JOIN_INNER, *s->rows, lower_subqueries(s->rewriter, group), NULL, at);
        return expr_function(b, ">", EXPRS(count, expr_integer(b, 0, at)), at);
    }

    struct correlation c = {.rewriter = s->rewriter,
                            .outer = terms_columns_read(b, group, column_list_of(*s->rows))};
    struct expr *guard = needs_guard(s, group) ? subquery_guard(b, s->guard) : NULL;
    subquery_refuse_random(b, correlation_hazards(&c, group) | (guard ? terms_hazards(guard) : 0),
                           at);
    if (guard || !correlation_pull(&c, group)) {
        *s->rows = reshape_share(s->rewriter, *s->rows, "outer_rows");
        correlation_push(&c, group, *s->rows, guard);
    }
    if (binder_error(b))
        return count;
    struct terms links = {0};
    struct expr *mark = count;
    for (const struct correlation_link *k = c.links; k < c.links + c.link_count; k++) {
        terms_add(b, &links,
                  terms_equal(b, k->outer, expr_column(b, k->key, at), k->matches_nulls));
        if (!k->matches_nulls)
            mark = expr_column(b, k->key, at);
    }
    *s->rows = plan_join(b, is_required ? JOIN_INNER : JOIN_LEFT, *s->rows,
                         lower_subqueries(s->rewriter, group), terms_conjoin(b, links), at);
    return is_required ? NULL : terms_call(b, "is not null", mark);
}

static bool keeps_some(const struct plan *plan)
{
    return plan->kind == PLAN_PROJECT || plan->kind == PLAN_SORT ||
           (plan->kind == PLAN_LIMIT && plan->offset == 0 && plan->limit > 0);
}

struct expr *subquery_exists(struct site *s, struct plan *rows, bool is_required, size_t at)
{
    while (keeps_some(rows))
        rows = rows->left;
    struct expr *found =
        subquery_attach(s, plan_new(s->binder, PLAN_AGGREGATE, rows, at), is_required);
    return found ? found : terms_truth(s->binder, true, at);
}

/* Scalar subqueries */

static bool is_total(const struct plan *plan)
{
    return plan->kind == PLAN_AGGREGATE && plan->binding_count == 0;
}

static bool has_one_row(const struct flow *f, const struct plan *plan, bool or_none)
{
    while (plan && !is_total(plan) && plan->kind != PLAN_ONE_ROW) {
        if (or_none && plan->kind == PLAN_LIMIT && plan->limit <= 1)
            return true;
        if (plan->kind == PLAN_SCAN) {
            const struct flow_step *s = flow_find(f, plan->scan.table);
            plan = s->kind == FLOW_QUERY ? s->plan : NULL;
        } else {
            bool shrinks = !plan->right && plan->kind != PLAN_UNNEST;
            plan = keeps_some(plan) || (or_none && shrinks) ? plan->left : NULL;
        }
    }
    return plan != NULL;
}

static struct expr *scalar(struct site *s, const struct expr *x)
{
    struct binder *b = s->binder;
    struct flow *f = s->rewriter->flow;
    struct plan *rows = x->subquery;
    struct expr *value = expr_column(b, rows->columns[0], x->at);
    if (subquery_stands_alone(s, rows) && has_one_row(f, rows, false)) {
        *s->rows =
            plan_join(b, JOIN_INNER, *s->rows, lower_subqueries(s->rewriter, rows), NULL, x->at);
        return value;
    }
    if (rows->kind == PLAN_PROJECT && is_total(rows->left) &&
        !(terms_hazards_in_operator(rows) & HAZARD_VARIES)) {
        value = rows->bindings[0].expr;
        rows = rows->left;
    }
    if (is_total(rows)) {
        subquery_attach(s, rows, false);
        for (const struct summary *y = rows->summaries; y < rows->summaries + rows->summary_count;
             y++)
            terms_substitute(b, value, &(struct binding){y->column, reshape_or_empty(b, y)}, 1);
        return value;
    }

    if (!has_one_row(f, rows, true))
        flow_remark(f, x->at,
                    "if a subquery that stands for one value has several rows, the least "
                    "is taken, where SQL would raise an error");
    struct plan *group = plan_new(b, PLAN_AGGREGATE, rows, x->at);
    const char *least = x->type == TYPE_BOOLEAN ? "min($1::integer) = 1"
                        : x->type == TYPE_JSON  ? "min($1::text)::jsonb"
                                                : "min($1)";
    value = expr_template(b, least, &value, 1, group, x->at);
    plan_list_columns(b, group);
    subquery_attach(s, group, false);
    return value;
}

/* Expressions and operators */

static void lower_expr(struct site *s, struct expr *x, enum need need);

static void lower_choice(struct site *s, struct expr *x, enum need need)
{
    const struct guard *outside = s->guard;
    struct guard *guards = binder_new(s->binder, x->count, sizeof *guards);
    const char *test = x->kind == EXPR_AND        ? "is false"
                       : x->kind == EXPR_COALESCE ? "is not null"
                                                  : "is true";
    for (size_t i = 0; i < x->count; i++) {
        bool is_when = x->kind == EXPR_CASE && i % 2 == 0 && i + 1 < x->count;
        lower_expr(s, x->args[i],
                   is_when                    ? NEED_TRUE
                   : x->kind == EXPR_COALESCE ? NEED_BOTH
                                              : need);
        if (x->kind == EXPR_CASE && i % 2 == 1) {
            guards[i - 1].holds = false;
        } else {
            guards[i] = (struct guard){s->guard, x->args[i], test, is_when};
            s->guard = &guards[i];
        }
    }
    s->guard = outside;
}

static void lower_expr(struct site *s, struct expr *x, enum need need)
{
    if (binder_error(s->binder) || !(terms_hazards(x) & HAZARD_SUBQUERY))
        return;
    if (x->kind >= EXPR_AND && x->kind <= EXPR_COALESCE) {
        lower_choice(s, x, need);
        return;
    }
    for (size_t i = 0; i < x->count; i++)
        lower_expr(s, x->args[i], terms_is_call(x, "not") ? need_negated(need) : NEED_BOTH);
    if (!x->subquery || binder_error(s->binder))
        return;
    *x = *(x->kind == EXPR_SCALAR   ? scalar(s, x)
           : x->kind == EXPR_EXISTS ? subquery_exists(s, x->subquery, x == s->required, x->at)
                                    : subquery_quantified(s, x, need));
    lower_expr(s, x, need);
}

static bool lower_value(void *site, struct expr *x)
{
    lower_expr(site, x, NEED_BOTH);
    return true;
}

static struct site site_on(struct rewriter *r, struct plan **rows)
{
    return (struct site){.rewriter = r, .binder = r->binder, .rows = rows};
}

/* What is harmless goes first, so that subqueries are joined to few rows. */
static struct plan *lower_filter(struct rewriter *r, struct plan *rows, struct expr *condition)
{
    struct binder *b = r->binder;
    struct terms all = {0}, first = {0}, later = {0};
    terms_split(b, &all, condition);
    for (size_t i = 0; i < all.count; i++) {
        unsigned hazards = terms_hazards(all.list[i]);
        bool waits = hazards & HAZARD_SUBQUERY || (hazards && later.count > 0);
        terms_add(b, waits ? &later : &first, all.list[i]);
    }
    rows = plan_filter(b, rows, terms_conjoin(b, first));
    for (size_t i = 0; i < later.count; i++) {
        struct site s = site_on(r, &rows);
        struct terms rest = {0};
        s.required = later.list[i];
        lower_expr(&s, later.list[i], NEED_TRUE);
        terms_split(b, &rest, later.list[i]);
        rows = plan_filter(b, rows, terms_conjoin(b, rest));
    }
    return rows;
}

static struct plan *lower_join(struct rewriter *r, struct plan *join)
{
    struct terms all = {0};
    struct expr *condition = join->condition;
    if (join->join == JOIN_INNER) {
        join->condition = NULL;
        return lower_filter(r, join, condition);
    }
    terms_split(r->binder, &all, condition);
    for (size_t i = 0; i < all.count; i++) {
        bool reads_left = terms_read(all.list[i], column_list_of(join->left));
        struct site s = site_on(r, reads_left ? &join->left : &join->right);
        if (terms_hazards(all.list[i]) == HAZARD_SUBQUERY &&
            !(reads_left && terms_read(all.list[i], column_list_of(join->right))))
            lower_expr(&s, all.list[i], NEED_TRUE);
    }
    join->condition = terms_conjoin(r->binder, all);
    plan_list_columns(r->binder, join);
    bool is_done = !(terms_hazards_in_operator(join) & HAZARD_SUBQUERY);
    return is_done ? join : lower_outer_join(r, join, lower_subqueries);
}

struct plan *lower_subqueries(struct rewriter *r, struct plan *plan)
{
    struct binder *b = r->binder;
    if (flow_failed(r->flow))
        return plan;
    reshape_inputs(r, plan, lower_subqueries);
    if (!(terms_hazards_in_operator(plan) & HAZARD_SUBQUERY))
        return plan;
    if (plan->kind == PLAN_FILTER)
        return lower_filter(r, plan->left, plan->condition);
    if (plan->kind == PLAN_JOIN)
        return lower_join(r, plan);

    struct row_order order = {0};
    if (plan->kind == PLAN_PROJECT)
        order = reshape_order(r, &plan->left);
    struct site s = site_on(r, &plan->left);
    for (const struct summary *y = plan->summaries; y < plan->summaries + plan->summary_count;
         y++) {
        if (!y->filter)
            continue;
        lower_expr(&s, y->filter, NEED_TRUE);
        struct guard filter = {NULL, y->filter, "is true", true};
        s.guard = &filter;
        for (size_t i = 0; i < y->count; i++)
            lower_expr(&s, y->args[i], NEED_BOTH);
        s.guard = NULL;
    }
    plan_visit_expressions(plan, lower_value, &s);
    if (order.count > 0)
        plan->left = plan_sort(b, plan->left, order.keys, order.count, plan->at);
    plan_list_columns(b, plan);
    return plan;
}
