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
        decline(b, source_place(b->source, by->location),
                "ORDER BY with USING is not supported; write ASC or DESC");
    bool descending = by->sortby_dir == PG_QUERY__SORT_BY_DIR__SORTBY_DESC;
    bool nulls_are_least = b->host && b->host->is_sqlite;
    return (struct sort_key){x, descending,
                             by->sortby_nulls == PG_QUERY__SORT_BY_NULLS__SORTBY_NULLS_DEFAULT
                                 ? descending != nulls_are_least
                                 : by->sortby_nulls == PG_QUERY__SORT_BY_NULLS__SORTBY_NULLS_FIRST};
}

struct expr *add_summary(struct binder *b, struct plan *plan, struct summary s,
                         struct declared_type type)
{
    for (size_t i = 0; i < plan->summary_count; i++)
        if (summaries_equal(&plan->summaries[i], &s))
            return expr_column(b, plan->summaries[i].column, s.at);
    s.column = column_declare(b, s.name, type);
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

static struct declared_type declare_summary(struct binder *b, struct summary *s,
                                            const struct ranking *r)
{
    if (!b->is_typed)
        return declared_plain(type_of_summary(b, s, r));
    struct function like = {.name = s->name,
                            .takes = r ? "?*" : s->aggregate->takes,
                            .gives = r ? r->gives : s->aggregate->gives};
    if (!r || s->count < 3)
        return typed_call(b, &like, s->args, s->count, s->at);
    typed_call(b, &like, s->args, 2, s->at);
    return typed_unify(b, (struct expr * *[]){&s->args[0], &s->args[2]}, 2, s->name);
}

static bool check_summary(struct binder *b, const struct summary *s, const struct ranking *r,
                          bool has_over)
{
    bool is_modified = s->distinct || s->order_count > 0;
    if (!r && !s->aggregate)
        refuse(b, s->at, "there is no aggregate %s of %zu arguments", s->name, s->count);
    else if (r && !has_over)
        refuse(b, s->at, "%s needs OVER, as in %s(...) OVER (ORDER BY ...)", s->name, s->name);
    else if (r && (s->count < r->least || s->count > r->most))
        refuse(b, s->at, "%s does not take %zu arguments", s->name, s->count);
    else if (r && (is_modified || s->filter))
        refuse(b, s->at, "%s takes no DISTINCT, ORDER BY or FILTER", s->name);
    else if (has_over && is_modified)
        refuse(b, s->at, "a call with OVER takes no DISTINCT or ORDER BY in its arguments");
    return !b->failed;
}

struct column *plan_summarize(struct binder *b, struct plan *plan, struct summary s)
{
    const struct ranking *r = find_ranking(s.name);
    s.aggregate = aggregate_find(s.name, s.count);
    if (!check_summary(b, &s, r, plan->kind == PLAN_OVER))
        return column_new(b, s.name, TYPE_INTEGER);
    struct summary own = s;
    own.name = r ? r->name : s.aggregate->name;
    own.count = own.order_count = 0;
    for (size_t i = 0; i < s.count; i++)
        *APPEND(b, own.args, own.count) = s.args[i];
    for (size_t i = 0; i < s.order_count; i++)
        *APPEND(b, own.order, own.order_count) = s.order[i];
    own.filter = s.filter ? as_condition(b, s.filter, "FILTER") : NULL;
    struct declared_type type = declare_summary(b, &own, r);
    size_t count = plan->summary_count, i = 0;
    const struct column *column = add_summary(b, plan, own, type)->column;
    while (plan->summaries[i].column != column)
        i++;
    if (plan->summary_count > count)
        plan_list_columns(b, plan);
    return plan->summaries[i].column;
}

/* An aggregate in a template takes the modifiers of the call that the template stands for. */
static struct plan *take_modifiers(struct binder *b, struct summary *s, struct plan *plan)
{
    const struct summary *like = b->filling ? b->filling->like : NULL;
    if (!like)
        return plan;
    s->distinct |= like->distinct;
    s->frame = like->frame;
    s->filter = expr_and(b, s->filter, like->filter ? expr_copy(b, like->filter, s->at) : NULL);
    for (size_t i = 0; i < like->order_count; i++) {
        struct sort_key key = like->order[i];
        key.expr = expr_copy(b, key.expr, s->at);
        *APPEND(b, s->order, s->order_count) = key;
    }
    return b->filling->over ? b->filling->over : plan;
}

static struct expr *bind_summary(struct binder *b, const PgQuery__FuncCall *call, struct summary s,
                                 const struct ranking *r)
{
    const char *barred = call->over ? b->scope->bars_windows : b->scope->bars_aggregates;
    if (barred)
        return refuse(b, s.at, "%s%s is not allowed in %s; %s", s.name,
                      call->over ? " with OVER" : "", barred,
                      !call->over && strcmp(barred, "WHERE") == 0 ? "use HAVING"
                                                                  : "compute it in a subquery");
    struct summary shape = s;
    shape.count = call->n_args;
    shape.distinct = call->agg_distinct || call->n_agg_order > 0 || (r && call->agg_filter);
    if ((r || s.aggregate) &&
        !check_summary(b, &shape, r, call->over || (b->filling && b->filling->over)))
        return expr_constant(b, VALUE_NULL, s.at);
    if (!r && call->n_args == 0 && !call->agg_star)
        return refuse(b, s.at, "write %s(*)", s.name);

    bind_summary_parts(b, call, &s);
    if (!call->over && reads_only_outer(&s, b->scope))
        return decline(b, s.at,
                       "%s reads only an outer query's columns, which is not supported; compute it "
                       "in that query",
                       s.name);
    struct plan *plan = call->over ? bind_window(b, call->over, &s.frame) : b->scope->grouping;
    const char *rule =
        b->host ? b->host->rule(b->host->context, s.name, s.args, s.count, s.at) : NULL;
    if (rule)
        return fill_template(
            b, rule, &(struct filling){s.args, s.count, &s, call->over ? plan : NULL}, plan, s.at);
    if (!r && !s.aggregate)
        return decline(b, s.at, "the aggregate %s is not known for these arguments", s.name);
    plan = take_modifiers(b, &s, plan);
    struct declared_type type = declare_summary(b, &s, r);
    return add_summary(b, plan, s, type);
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
    if (call->n_args == 1 && !(b->host && b->host->is_sqlite) && find_type(name, &to))
        return expr_cast(b, bind_expr(b, call->args[0]), to, at);
    if (find_table_function(b, (struct name){.text = name}) || is_unnesting(name))
        return decline(b, at, "%s gives a table; call it in FROM", name);
    struct expr *x = expr_new(b, EXPR_CALL, TYPE_ANY, at);
    bool allowed_arrays = b->allows_arrays;
    b->allows_arrays =
        strcmp(name, "to_jsonb") == 0 && call->n_args == 1 && IS(call->args[0], FUNC_CALL);
    for (size_t i = 0; i < call->n_args; i++)
        expr_add(b, x, bind_expr(b, call->args[i]));
    b->allows_arrays = allowed_arrays;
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
        return decline(b, at, "%s is not supported",
                       call->func_variadic ? "VARIADIC" : "WITHIN GROUP");
    const struct ranking *r = find_ranking(name);
    const struct aggregate *a = aggregate_find(name, call->n_args);
    if (r || a)
        return bind_summary(
            b, call, (struct summary){.name = r ? r->name : a->name, .aggregate = a, .at = at}, r);
    if (b->host && b->host->is_aggregate(b->host->context, name))
        return bind_summary(b, call, (struct summary){.name = name, .at = at}, NULL);
    for (size_t count = 1; count <= 2 && !(b->host && b->host->is_sqlite); count++)
        if (aggregate_find(name, count))
            return refuse(b, at, "%s takes %zu argument%s", name, count, count == 1 ? "" : "s");
    struct expr *x = bind_function(b, call, name, at);
    return modifier ? refuse(b, at, "%s is not an aggregate, so it takes no %s", name, modifier)
                    : x;
}

#endif
