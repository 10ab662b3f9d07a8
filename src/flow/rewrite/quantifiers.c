/* IN, ANY and ALL in terms of EXISTS and aggregates, with SQL's three truth values. */
#include "flow/rewrite/subqueries.h"

/* `any` is how "$1 symbol ANY" follows from the least and the greatest value, $2. */
static const struct comparison {
    const char *symbol, *opposite, *any;
} comparisons[] = {
    {"=", "<>", NULL},           {"<>", "=", "$1 <> min($2) OR $1 <> max($2)"},
    {"<", ">=", "$1 < max($2)"}, {"<=", ">", "$1 <= max($2)"},
    {">", "<=", "$1 > min($2)"}, {">=", "<", "$1 >= min($2)"},
};

static const struct comparison *comparison_of(const char *symbol)
{
    for (size_t i = 0; i < COUNT_OF(comparisons); i++)
        if (strcmp(comparisons[i].symbol, symbol) == 0)
            return &comparisons[i];
    return NULL;
}

/* Whether a test holds for any of the rows. */
struct quantifier {
    struct plan *rows;
    struct expr *left, *right, *test;
    const struct comparison *comparison; /* of `left` and `right`, if that is what `test` is */
    enum need need;
    size_t at;
};

static struct expr *over_rows(struct site *s, struct plan *rows, const char *sql,
                              struct expr *const *args, size_t count)
{
    struct plan *group = plan_new(s->binder, PLAN_AGGREGATE, rows, rows->at);
    struct expr *x = expr_template(s->binder, sql, args, count, group, args[0]->at);
    plan_list_columns(s->binder, group);
    subquery_attach(s, group, false);
    return x;
}

#define UNKNOWN "coalesce(count(*), 0) > 0 AND ($1 IS NULL OR count(*) > count($2))"

static struct expr *any_equal(struct site *s, const struct quantifier *q)
{
    struct binder *b = s->binder;
    struct plan *rows = q->rows;
    struct column_list shown = column_list_of(rows);
    if (subquery_stands_alone(s, rows))
        rows = reshape_share(
            s->rewriter, reshape_keep(b, lower_subqueries(s->rewriter, rows), shown), "candidates");
    subquery_refuse_random(b, terms_hazards_in_plan(rows), q->at);
    struct plan *again = plan_copy(b, rows);
    if (binder_error(b))
        return q->test;
    struct expr *left = expr_copy(b, q->left, q->at);
    struct expr *found = subquery_exists(s, plan_filter(b, rows, q->test), false, q->at);
    struct expr *unknown =
        over_rows(s, again, UNKNOWN, EXPRS(left, expr_column(b, again->columns[0], q->at)));
    return expr_template(b,
                         q->need == NEED_FALSE
                             ? "$1 OR $2"
                             : "CASE WHEN $1 THEN true WHEN $2 THEN NULL ELSE false END",
                         EXPRS(found, unknown), NULL, q->at);
}

static struct expr *any(struct site *s, const struct quantifier *q, bool is_required)
{
    struct binder *b = s->binder;
    enum type type = q->right->type;
    if (q->comparison && q->comparison->any && type != TYPE_BOOLEAN && type != TYPE_JSON) {
        const char *sql =
            binder_format(b, "CASE WHEN %s THEN true %s ELSE false END", q->comparison->any,
                          q->need == NEED_TRUE ? "" : "WHEN " UNKNOWN " THEN NULL");
        return over_rows(s, q->rows, sql, EXPRS(q->left, q->right));
    }
    if (q->need == NEED_TRUE)
        return subquery_exists(s, plan_filter(b, q->rows, q->test), is_required, q->at);
    if (q->comparison && !q->comparison->any)
        return any_equal(s, q);
    return over_rows(s, q->rows,
                     "CASE max(CASE WHEN $1 THEN 2 WHEN NOT $1 THEN 0 ELSE 1 END) "
                     "WHEN 2 THEN true WHEN 1 THEN NULL ELSE false END",
                     &q->test, 1);
}

/* ALL holds where the opposite holds for none. */
struct expr *subquery_quantified(struct site *s, struct expr *x, enum need need)
{
    struct binder *b = s->binder;
    bool is_all = x->kind == EXPR_ALL;
    const char *symbol = x->function->name;
    struct quantifier q = {.rows = x->subquery,
                           .left = x->args[0],
                           .right = expr_column(b, x->subquery->columns[0], x->at),
                           .comparison = comparison_of(symbol),
                           .need = is_all ? need_negated(need) : need,
                           .at = x->at};
    if (terms_hazards(q.left) & HAZARD_VARIES) {
        if (s->guard && terms_hazards(q.left) & HAZARD_FAILS)
            q.left = terms_when(b, subquery_guard(b, s->guard), q.left);
        reshape_hoist(&(struct hoist){b, s->rows, NULL}, q.left);
    }
    if (is_all && q.comparison)
        q.comparison = comparison_of(symbol = q.comparison->opposite);
    q.test = expr_function(b, symbol,
                           EXPRS(expr_copy(b, q.left, q.at), expr_copy(b, q.right, q.at)), q.at);
    if (is_all && !q.comparison)
        q.test = terms_call(b, "not", q.test);

    /* (a, b) IN (SELECT x, y ...) comes as true = ANY (SELECT a = x AND b = y ...). */
    if (!is_all && strcmp(symbol, "=") == 0 && q.rows->kind == PLAN_PROJECT &&
        expr_equal(q.left, terms_truth(b, true, q.at), false)) {
        q.test = q.rows->bindings[0].expr;
        q.rows = q.rows->left;
        q.comparison = NULL;
    }
    struct expr *result = any(s, &q, !is_all && x == s->required);
    return is_all ? terms_call(b, "not", result) : result;
}
