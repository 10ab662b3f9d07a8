/* The clauses of a SELECT, in the order in which they act. */
#include "sql/parser/binder.h"

#ifdef HAVE_PG_QUERY

/* What is bound before it is known whether the query has groups. */
struct clauses {
    struct items items;
    struct expr *having;
    struct plan *sort;
    struct plan *firsts; /* a PLAN_OVER for DISTINCT ON */
};

static void refuse_clauses(struct binder *b, const PgQuery__SelectStmt *select, size_t at)
{
    if (select->into_clause && !(b->host && b->host->into == select->into_clause))
        decline(b, source_find(b->source, TOKEN(INTO), at), "INTO is not supported; remove it");
    if (select->n_locking_clause > 0)
        decline(b, source_find(b->source, TOKEN(FOR), b->at),
                "FOR UPDATE and FOR SHARE are not supported; there is nothing to lock");
    if (select->limit_option == PG_QUERY__LIMIT_OPTION__LIMIT_OPTION_WITH_TIES)
        decline(b, source_find(b->source, TOKEN(TIES), at),
                "WITH TIES is not supported; filter on rank() OVER (ORDER BY ...) in a subquery");
}

size_t bind_group_key(struct binder *b, const struct items *items, node *n)
{
    struct plan *grouping = b->scope->grouping;
    struct expr *x = bind_key(b, items, n, "GROUP BY");
    for (size_t i = 0; b->is_typed && i < grouping->binding_count; i++)
        if (expr_equal(grouping->bindings[i].expr, x, false))
            return i;
    const char *name = x->column ? x->column->name : "key";
    for (size_t j = 0; j < items->count && !x->column; j++)
        if (expr_equal(items->list[j].expr, x, false))
            name = items->list[j].entry.name;
    plan_bind(b, grouping, name, x);
    return grouping->binding_count - 1;
}

static void bind_group_keys(struct binder *b, const struct items *items, PgQuery__Node *const *keys,
                            size_t count)
{
    for (size_t i = 0; i < count && binder_descend(b); i++, b->depth--) {
        if (IS(keys[i], ROW_EXPR))
            bind_group_keys(b, items, keys[i]->row_expr->args, keys[i]->row_expr->n_args);
        else
            bind_group_key(b, items, keys[i]);
    }
}

static void bind_order(struct binder *b, const struct items *items, struct plan *plan)
{
    const PgQuery__SelectStmt *select = b->scope->select;
    for (size_t i = 0; i < select->n_sort_clause; i++) {
        const PgQuery__SortBy *by = select->sort_clause[i]->sort_by;
        struct sort_key key = sort_key_of(b, by, bind_key(b, items, by->node, "ORDER BY"));
        *APPEND(b, plan->order, plan->order_count) = key;
    }
}

static bool has_distinct_on(const PgQuery__SelectStmt *select)
{
    return select->n_distinct_clause > 0 &&
           select->distinct_clause[0]->node_case != PG_QUERY__NODE__NODE__NOT_SET;
}

static void bind_clauses(struct binder *b, struct clauses *c, size_t at)
{
    struct scope *s = b->scope;
    const PgQuery__SelectStmt *select = s->select;
    if (!b->host || !bind_grouping_sets(b, &c->items))
        bind_group_keys(b, &c->items, select->group_clause, select->n_group_clause);
    if (select->having_clause) {
        s->bars_windows = "HAVING";
        c->having = as_condition(b, bind_expr(b, select->having_clause), "HAVING");
        s->bars_windows = NULL;
    }
    check_windows(b);
    if (select->n_sort_clause > 0) {
        c->sort = plan_new(b, PLAN_SORT, NULL, place_of(b, select->sort_clause[0]->sort_by->node));
        bind_order(b, &c->items, c->sort);
    }
    if (!has_distinct_on(select))
        return;
    c->firsts = plan_new(b, PLAN_OVER, NULL, at);
    for (size_t i = 0; i < select->n_distinct_clause; i++) {
        struct expr *key = bind_key(b, &c->items, select->distinct_clause[i], "DISTINCT ON");
        APPEND(b, c->firsts->bindings, c->firsts->binding_count)->expr = key;
    }
    bind_order(b, &c->items, c->firsts);
}

static struct plan *stack(struct plan *top, struct plan *below)
{
    if (top)
        top->left = below;
    return top ? top : below;
}

static struct plan *add_grouping(struct binder *b, struct clauses *c, struct plan *plan)
{
    const struct scope *s = b->scope;
    if (s->grouping->binding_count == 0 && s->grouping->summary_count == 0 && !c->having &&
        s->set_count == 0)
        return plan;
    for (size_t i = 0; i < c->items.count; i++) {
        struct item *item = &c->items.list[i];
        item->entry.origin = NULL;
        if (item->entry.spreads)
            refuse(b, item->expr->at, "* cannot be selected from groups; name the fields");
        regroup(b, item->expr);
    }
    if (c->having)
        regroup(b, c->having);
    for (size_t i = 0; i < s->window_count; i++)
        plan_visit_expressions(s->windows[i], regroup, b);
    if (c->sort)
        plan_visit_expressions(c->sort, regroup, b);
    if (c->firsts)
        plan_visit_expressions(c->firsts, regroup, b);
    stack(s->grouping, plan);
    return plan_filter(b, b->host ? expand_grouping_sets(b) : s->grouping, c->having);
}

static struct plan *keep_firsts(struct binder *b, struct plan *over, struct plan *plan)
{
    struct summary number = {
        .name = "row_number", .at = over->at, .frame = {FRAME_PEERS, INT64_MIN, 0}};
    struct expr *x = add_summary(b, over, number, declared_plain(TYPE_INTEGER));
    struct expr *one = expr_constant(b, value_of(TYPE_INTEGER, 1), over->at);
    return plan_filter(b, stack(over, plan), operate(b, "=", x, one, over->at));
}

static struct plan *keep_distinct(struct binder *b, struct clauses *c, struct plan *plan, size_t at)
{
    plan = plan_new(b, PLAN_AGGREGATE, plan, at);
    for (size_t i = 0; i < c->items.count; i++) {
        struct item *item = &c->items.list[i];
        item->entry.origin = NULL;
        item->expr =
            expr_column(b, plan_bind(b, plan, item->entry.name, item->expr), item->expr->at);
    }
    for (size_t i = 0; c->sort && i < c->sort->order_count; i++) {
        struct expr **key = &c->sort->order[i].expr;
        const struct column *column = find_key(plan, *key);
        *key = column ? expr_column(b, column, (*key)->at)
                      : refuse(b, (*key)->at,
                               "with DISTINCT, ORDER BY must use what is in the select list");
    }
    return plan;
}

static struct plan *add_limit(struct binder *b, struct plan *plan)
{
    const PgQuery__SelectStmt *select = b->scope->select;
    node *count = select->limit_count, *offset = select->limit_offset;
    if (!count && !offset)
        return plan;
    plan = plan_new(b, PLAN_LIMIT, plan, place_of(b, count ? count : offset));
    plan->limit = count ? bind_count(b, count, "LIMIT", INT64_MAX) : INT64_MAX;
    plan->offset = offset ? bind_count(b, offset, "OFFSET", 0) : 0;
    return plan;
}

static struct table *project(struct binder *b, const struct items *items, struct plan *plan,
                             size_t at)
{
    struct table *t = table_new(b, plan_new(b, PLAN_PROJECT, plan, at));
    for (size_t i = 0; i < items->count; i++) {
        struct entry e = items->list[i].entry;
        e.column = plan_bind(b, t->plan, e.name, items->list[i].expr);
        e.column->spreads = e.spreads;
        *APPEND(b, t->entries, t->count) = e;
    }
    return t;
}

static struct plan *bind_rows(struct binder *b, const PgQuery__SelectStmt *select,
                              struct items *items, size_t at)
{
    struct scope *s = b->scope;
    if (select->larg || select->n_values_lists > 0) {
        struct table *t = select->larg ? bind_set_operation(b, select) : bind_values(b, select);
        *APPEND(b, s->tables, s->count) = t;
        s->bars_aggregates = s->bars_windows = "this ORDER BY";
        add_all_items(b, items, at);
        for (size_t i = 0; i < items->count; i++)
            items->list[i].entry.uniform = t->entries[i].uniform;
        return t->plan;
    }
    struct plan *plan = bind_from(b, select);
    *items = bind_items(b, select);
    if (!select->where_clause)
        return plan;
    struct expr *where = as_condition(b, bind_plain(b, select->where_clause, "WHERE"), "WHERE");
    check_join_keys(b, where);
    return plan_filter(b, plan, where);
}

struct table *bind_select(struct binder *b, const PgQuery__SelectStmt *select)
{
    struct scope *s = b->scope;
    size_t at = select->n_target_list > 0 ? place_of(b, select->target_list[0]) : b->at;
    struct clauses c = {0};
    s->grouping = plan_new(b, PLAN_AGGREGATE, NULL, at);
    struct plan *plan = bind_rows(b, select, &c.items, at);
    bind_clauses(b, &c, at);
    refuse_clauses(b, select, at);

    plan = add_grouping(b, &c, plan);
    for (size_t i = 0; i < s->window_count; i++)
        plan = stack(s->windows[i], plan);
    if (c.firsts)
        plan = keep_firsts(b, c.firsts, plan);
    else if (select->n_distinct_clause > 0)
        plan = keep_distinct(b, &c, plan, at);
    return project(b, &c.items, add_limit(b, stack(c.sort, plan)), at);
}

#endif
