/* Calls of functions, aggregates and extras. */
#include "sql/parser/binder.h"

#ifdef HAVE_PG_QUERY

/* What may be called only with OVER. */
static const struct ranking {
    const char *name;
    size_t least, most;
    enum type gives; /* TYPE_ANY for that of the first argument */
} rankings[] = {
    {"row_number", 0, 0, TYPE_INTEGER},
    {"rank", 0, 0, TYPE_INTEGER},
    {"dense_rank", 0, 0, TYPE_INTEGER},
    {"percent_rank", 0, 0, TYPE_FLOAT},
    {"cume_dist", 0, 0, TYPE_FLOAT},
    {"ntile", 1, 1, TYPE_INTEGER},
    {"lag", 1, 3, TYPE_ANY},
    {"lead", 1, 3, TYPE_ANY},
    {"first_value", 1, 1, TYPE_ANY},
    {"last_value", 1, 1, TYPE_ANY},
    {"nth_value", 2, 2, TYPE_ANY},
};

static const struct ranking *find_ranking(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(rankings); i++)
        if (strcmp(name, rankings[i].name) == 0)
            return &rankings[i];
    return NULL;
}

struct sort_key sort_key_of(struct binder *b, const PgQuery__SortBy *by, struct expr *x)
{
    if (by->sortby_dir == PG_QUERY__SORT_BY_DIR__SORTBY_USING)
        refuse(b, source_place(b->source, by->location),
               "ORDER BY with USING is not supported; write ASC or DESC");
    bool descending = by->sortby_dir == PG_QUERY__SORT_BY_DIR__SORTBY_DESC;
    return (struct sort_key){x, descending,
                             by->sortby_nulls == PG_QUERY__SORT_BY_NULLS__SORTBY_NULLS_DEFAULT
                                 ? descending
                                 : by->sortby_nulls == PG_QUERY__SORT_BY_NULLS__SORTBY_NULLS_FIRST};
}

bool sort_keys_equal(const struct sort_key *x, const struct sort_key *y, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (x[i].descending != y[i].descending || x[i].nulls_first != y[i].nulls_first ||
            !expr_equal(x[i].expr, y[i].expr, false))
            return false;
    return true;
}

static bool summaries_equal(const struct summary *x, const struct summary *y)
{
    if (strcmp(x->name, y->name) != 0 || x->count != y->count || x->distinct != y->distinct ||
        x->order_count != y->order_count || x->frame.unit != y->frame.unit ||
        x->frame.first != y->frame.first || x->frame.last != y->frame.last)
        return false;
    for (size_t i = 0; i < x->count; i++)
        if (!expr_equal(x->args[i], y->args[i], false))
            return false;
    return expr_equal(x->filter, y->filter, false) &&
           sort_keys_equal(x->order, y->order, x->order_count);
}

struct expr *add_summary(struct binder *b, struct plan *plan, struct summary s, enum type type)
{
    for (size_t i = 0; i < plan->summary_count; i++)
        if (summaries_equal(&plan->summaries[i], &s))
            return expr_column(b, plan->summaries[i].column, s.at);
    s.column = column_new(b, s.name, type);
    *APPEND(b, plan->summaries, plan->summary_count) = s;
    return expr_column(b, s.column, s.at);
}

static void bind_summary_parts(struct binder *b, const PgQuery__FuncCall *call, struct summary *s)
{
    struct scope *scope = b->scope;
    const char *aggregates = scope->bars_aggregates, *windows = scope->bars_windows;
    scope->bars_windows = call->over ? "a call with OVER" : "an aggregate";
    if (!call->over)
        scope->bars_aggregates = "another aggregate";
    s->distinct = call->agg_distinct;
    for (size_t i = 0; i < call->n_args; i++) {
        struct expr *arg = bind_expr(b, call->args[i]);
        *APPEND(b, s->args, s->count) = arg;
    }
    for (size_t i = 0; i < call->n_agg_order; i++) {
        const PgQuery__SortBy *by = call->agg_order[i]->sort_by;
        struct sort_key key = sort_key_of(b, by, bind_expr(b, by->node));
        *APPEND(b, s->order, s->order_count) = key;
    }
    if (call->agg_filter)
        s->filter = as_condition(b, bind_expr(b, call->agg_filter), "FILTER");
    scope->bars_aggregates = aggregates;
    scope->bars_windows = windows;
}

static bool summary_reads(const struct summary *s, const struct scope *scope)
{
    for (size_t i = 0; i < s->count; i++)
        if (scope_column_in(scope, s->args[i]))
            return true;
    return s->filter && scope_column_in(scope, s->filter);
}

/* PostgreSQL would count it as an aggregate of that outer query. */
static bool reads_only_outer(const struct summary *s, const struct scope *scope)
{
    for (const struct scope *outer = scope->outer; outer; outer = outer->outer)
        if (summary_reads(s, outer))
            return !summary_reads(s, scope);
    return false;
}

static enum type type_of_summary(struct binder *b, const struct summary *s, const struct ranking *r)
{
    enum type gives = r ? r->gives : s->aggregate->gives;
    if (gives != TYPE_ANY || s->count == 0)
        return gives;
    if (r && s->count == 3)
        return unify(b, (struct expr * *[]){&s->args[0], &s->args[2]}, 2, s->name);
    bool picks = r || strcmp(s->name, "min") == 0 || strcmp(s->name, "max") == 0;
    return picks || s->args[0]->type == TYPE_INTERVAL ? s->args[0]->type : TYPE_ANY;
}

static struct expr *bind_summary(struct binder *b, const PgQuery__FuncCall *call, struct summary s,
                                 const struct ranking *r)
{
    const char *barred = call->over ? b->scope->bars_windows : b->scope->bars_aggregates;
    bool is_modified = call->agg_distinct || call->n_agg_order > 0;
    if (barred)
        return refuse(b, s.at, "%s%s is not allowed in %s; %s", s.name,
                      call->over ? " with OVER" : "", barred,
                      !call->over && strcmp(barred, "WHERE") == 0 ? "use HAVING"
                                                                  : "compute it in a subquery");
    if (r && !call->over)
        return refuse(b, s.at, "%s needs OVER, as in %s(...) OVER (ORDER BY ...)", s.name, s.name);
    if (r && (call->n_args < r->least || call->n_args > r->most))
        return refuse(b, s.at, "%s does not take %zu arguments", s.name, call->n_args);
    if (r && (is_modified || call->agg_filter))
        return refuse(b, s.at, "%s takes no DISTINCT, ORDER BY or FILTER", s.name);
    if (call->over && is_modified)
        return refuse(b, s.at, "a call with OVER takes no DISTINCT or ORDER BY in its arguments");
    if (!r && call->n_args == 0 && !call->agg_star)
        return refuse(b, s.at, "write %s(*)", s.name);

    bind_summary_parts(b, call, &s);
    if (!call->over && reads_only_outer(&s, b->scope))
        return refuse(b, s.at,
                      "%s reads only an outer query's columns, which is not supported; compute it "
                      "in that query",
                      s.name);
    struct plan *plan = call->over ? bind_window(b, call->over, &s.frame) : b->scope->grouping;
    return add_summary(b, plan, s, type_of_summary(b, &s, r));
}

/* NAME() or TABLE.NAME(). */
static struct expr *bind_extra(struct binder *b, const PgQuery__FuncCall *call,
                               const struct extra *extra, size_t at)
{
    const struct scope *s = b->scope;
    struct table *t = s->count - s->first == 1 ? s->tables[s->first] : NULL;
    if (call->n_funcname == 2)
        t = find_table(b, name_of(b, call->funcname[0], at), at);
    if (call->n_args > 0)
        return refuse(b, at, "%s() takes no arguments", extra->name);
    if (!t)
        return refuse(b, at, "%s() needs one table; write TABLE.%s() with a table of FROM",
                      extra->name, extra->name);
    if (t->plan->kind != PLAN_SCAN)
        return refuse(b, at, "a subquery has no %s(); select it there, with AS", extra->name);
    return table_extra(b, t, extra, at);
}

static struct expr *bind_function(struct binder *b, const PgQuery__FuncCall *call, const char *name,
                                  size_t at)
{
    struct declared_type to;
    if (call->n_args == 1 && find_type(name, &to))
        return expr_cast(b, bind_expr(b, call->args[0]), to, at);
    if (find_table_function(b, (struct name){.text = name}) || is_unnesting(name))
        return refuse(b, at, "%s gives a table; call it in FROM", name);
    struct expr *x = expr_new(b, EXPR_CALL, TYPE_ANY, at);
    for (size_t i = 0; i < call->n_args; i++)
        expr_add(b, x, bind_expr(b, call->args[i]));
    return expr_call(b, name, x);
}

const char *call_modifier(const PgQuery__FuncCall *call)
{
    return call->over              ? "OVER"
           : call->agg_star        ? "*"
           : call->agg_distinct    ? "DISTINCT"
           : call->agg_filter      ? "FILTER"
           : call->n_agg_order > 0 ? "ORDER BY"
           : call->func_variadic   ? "VARIADIC"
                                   : NULL;
}

struct expr *bind_call(struct binder *b, const PgQuery__FuncCall *call)
{
    size_t at = source_place(b->source, call->location);
    const char *modifier = call_modifier(call);
    const struct extra *extra =
        find_extra(b, name_of(b, call->funcname[call->n_funcname - 1], at), true);
    if (extra && !modifier && call->n_funcname <= 2)
        return bind_extra(b, call, extra, at);

    const char *name = builtin_name(b, call->funcname, call->n_funcname, at);
    if (call->agg_within_group || call->func_variadic)
        return refuse(b, at, "%s is not supported",
                      call->func_variadic ? "VARIADIC" : "WITHIN GROUP");
    const struct ranking *r = find_ranking(name);
    const struct aggregate *a = aggregate_find(name, call->n_args);
    if (r || a)
        return bind_summary(
            b, call, (struct summary){.name = r ? r->name : a->name, .aggregate = a, .at = at}, r);
    for (size_t count = 1; count <= 2; count++)
        if (aggregate_find(name, count))
            return refuse(b, at, "%s takes %zu argument%s", name, count, count == 1 ? "" : "s");
    struct expr *x = bind_function(b, call, name, at);
    return modifier ? refuse(b, at, "%s is not an aggregate, so it takes no %s", name, modifier)
                    : x;
}

#endif
