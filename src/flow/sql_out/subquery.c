/* Subqueries within expressions. */
#include "flow/sql_out/writer.h"

static struct fragment write_query(struct sql_writer *w, const struct plan *plan, size_t count)
{
    struct outputs outputs = {.columns = plan->columns, .count = count};
    return sqlw_atom(sqlw_enclose(w, sqlw_close(w, sqlw_build(w, plan), outputs)));
}

static bool has_one_row_at_most(const struct sql_writer *w, const struct plan *plan)
{
    while (plan) {
        if (plan->kind == PLAN_ONE_ROW || (plan->kind == PLAN_LIMIT && plan->limit <= 1) ||
            (plan->kind == PLAN_AGGREGATE && plan->binding_count == 0))
            return true;
        if (plan->right || plan->kind == PLAN_UNNEST)
            return false;
        plan = plan->kind == PLAN_SCAN ? flow_find(w->flow, plan->scan.table)->plan : plan->left;
    }
    return false;
}

/* SQLite by itself takes the first row of several. */
static struct fragment write_scalar(struct sql_writer *w, const struct expr *x)
{
    struct plan *plan = x->subquery;
    if (w->dialect == SQL_POSTGRES || has_one_row_at_most(w, plan))
        return write_query(w, plan, 1);
    if (w->dialect == SQL_SQLITE) {
        flow_remark(w->flow, x->at,
                    "where a subquery is to give one value and has several rows, SQLite takes the "
                    "first, and PostgreSQL fails");
        return write_query(w, plan, 1);
    }
    struct binder *b = w->binder;
    struct plan *only = plan_new(b, PLAN_AGGREGATE, plan, x->at);
    struct summary *s = APPEND(b, only->summaries, only->summary_count);
    *s = (struct summary){
        .column = column_new(b, "only", x->type), .name = HOSTED_ONLY, .at = x->at};
    *APPEND(b, s->args, s->count) = expr_column(b, plan->columns[0], x->at);
    plan_list_columns(b, only);
    return write_query(w, only, 1);
}

static struct fragment exists_where(struct sql_writer *w, const struct expr *x, const char *test)
{
    struct binder *b = w->binder;
    struct expr *holds = expr_new(b, EXPR_CALL, TYPE_BOOLEAN, x->at);
    holds->function = x->function;
    expr_add(b, holds, x->args[0]);
    expr_add(b, holds, expr_column(b, x->subquery->columns[0], x->at));
    struct expr *condition = test ? expr_function(b, test, EXPRS(holds), x->at) : holds;
    return write_query(w, plan_filter(b, x->subquery, condition), 0);
}

/* SQLite has no ANY and ALL: a row that decides is looked for, and else one that is unknown. */
static struct fragment write_search(struct sql_writer *w, const struct expr *x, bool is_negated)
{
    bool is_any = x->kind == EXPR_ANY;
    struct fragment decides = exists_where(w, x, is_any ? NULL : "not");
    struct fragment unknown = exists_where(w, x, "is null"), truths[2];
    for (int i = 0; i < 2; i++)
        truths[i] = sqlw_constant(w, value_of(TYPE_BOOLEAN, (is_any != is_negated) != i),
                                  declared_plain(TYPE_BOOLEAN), true, x->at);
    return sqlw_expand(w, "CASE WHEN EXISTS $1 THEN $3 WHEN EXISTS $2 THEN NULL ELSE $4 END",
                       FRAGMENTS(decides, unknown, truths[0], truths[1]), x->at);
}

static const char *spelling(const char *symbol)
{
    static const char *const words[][2] = {
        {"~~", "LIKE"}, {"!~~", "NOT LIKE"}, {"~~*", "ILIKE"}, {"!~~*", "NOT ILIKE"}};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcmp(symbol, words[i][0]) == 0)
            return words[i][1];
    return symbol;
}

static struct fragment write_quantified(struct sql_writer *w, struct expr *x, bool is_negated)
{
    const char *symbol = x->function->name;
    bool is_any = x->kind == EXPR_ANY, is_in = strcmp(symbol, is_any ? "=" : "<>") == 0;
    struct expr *left = x->args[0];
    if (w->dialect != SQL_POSTGRES && (!is_in || left->type != x->subquery->columns[0]->type))
        return write_search(w, x, is_negated);
    bool is_ordered = strchr("<>", *symbol) && strcmp(symbol, "<>") != 0;
    struct fragment subject = sqlw_collate(w, sqlw_expr(w, left), left->type, is_ordered, x->at);
    struct fragment rows = write_query(w, x->subquery, 1);
    if (is_in)
        return sqlw_operator(w, is_any != is_negated ? "in" : "not in", FRAGMENTS(subject, rows));
    const char *template = sqlw_format(w, is_negated ? "NOT ($1 %s %s $2)" : "$1 %s %s $2",
                                       spelling(symbol), is_any ? "ANY" : "ALL");
    return sqlw_expand(w, template, FRAGMENTS(subject, rows), x->at);
}

struct fragment sqlw_subquery(struct sql_writer *w, struct expr *x, bool is_negated)
{
    if (x->kind == EXPR_EXISTS)
        return sqlw_atom(sqlw_format(w, "EXISTS %s", write_query(w, x->subquery, 0).text));
    return x->kind == EXPR_SCALAR ? write_scalar(w, x) : write_quantified(w, x, is_negated);
}
