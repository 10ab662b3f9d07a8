/* ROLLUP, CUBE and GROUPING SETS: a grouping for each set, with UNION ALL between them. */
#include "sql/parser/binder.h"

#ifdef HAVE_PG_QUERY

#define SET_KIND(name) PG_QUERY__GROUPING_SET_KIND__GROUPING_SET_##name

enum {
    MOST_KEYS = 64,
    MOST_SETS = 256,
    MOST_IN_CUBE = 8,
    MOST_IN_GROUPING = 31,
};

/* Each set has a bit for each of its keys. */
struct sets {
    uint64_t *list;
    size_t count;
};

static void add_set(struct binder *b, struct sets *sets, uint64_t set)
{
    if (sets->count == MOST_SETS)
        decline(b, b->at, "more than %d grouping sets are not supported", MOST_SETS);
    else
        *APPEND(b, sets->list, sets->count) = set;
}

/* A key, or a list of them in parentheses. */
static uint64_t bind_unit(struct binder *b, const struct items *items, node *n)
{
    uint64_t set = 0;
    if (!IS(n, ROW_EXPR)) {
        size_t position = bind_group_key(b, items, n);
        if (position >= MOST_KEYS)
            decline(b, b->at, "grouping sets of more than %d keys are not supported", MOST_KEYS);
        return (uint64_t)1 << position % MOST_KEYS;
    }
    for (size_t i = 0; i < n->row_expr->n_args && binder_descend(b); i++, binder_ascend(b))
        set |= bind_unit(b, items, n->row_expr->args[i]);
    return set;
}

static void bind_cube(struct binder *b, const struct sets *units, struct sets *sets)
{
    if (units->count > MOST_IN_CUBE)
        decline(b, b->at, "a CUBE of more than %d keys is not supported", MOST_IN_CUBE);
    for (size_t choice = b->failed ? 0 : (size_t)1 << units->count; choice-- > 0;) {
        uint64_t set = 0;
        for (size_t i = 0; i < units->count; i++)
            set |= choice >> (units->count - 1 - i) & 1 ? units->list[i] : 0;
        add_set(b, sets, set);
    }
}

static void bind_rollup(struct binder *b, const struct sets *units, struct sets *sets)
{
    for (size_t count = units->count + 1; count-- > 0;) {
        uint64_t set = 0;
        for (size_t i = 0; i < count; i++)
            set |= units->list[i];
        add_set(b, sets, set);
    }
}

static void bind_sets(struct binder *b, const struct items *items, node *n, struct sets *sets)
{
    if (!IS(n, GROUPING_SET)) {
        add_set(b, sets, bind_unit(b, items, n));
        return;
    }
    const PgQuery__GroupingSet *g = n->grouping_set;
    struct sets units = {0};
    for (size_t i = 0; i < g->n_content && binder_descend(b); i++, binder_ascend(b))
        bind_sets(b, items, g->content[i], g->kind == SET_KIND(SETS) ? sets : &units);
    if (g->kind == SET_KIND(CUBE))
        bind_cube(b, &units, sets);
    else if (g->kind != SET_KIND(SETS))
        bind_rollup(b, &units, sets);
}

static bool has_set(const struct sets *sets, uint64_t set)
{
    for (size_t i = 0; i < sets->count; i++)
        if (sets->list[i] == set)
            return true;
    return false;
}

bool bind_grouping_sets(struct binder *b, const struct items *items)
{
    const PgQuery__SelectStmt *select = b->scope->select;
    bool has_sets = false;
    for (size_t i = 0; i < select->n_group_clause; i++)
        has_sets |= IS(select->group_clause[i], GROUPING_SET);
    if (!has_sets)
        return false;
    struct sets all = {0};
    add_set(b, &all, 0);
    for (size_t i = 0; i < select->n_group_clause && !b->failed; i++) {
        struct sets own = {0}, product = {0};
        bind_sets(b, items, select->group_clause[i], &own);
        for (size_t j = 0; j < all.count; j++)
            for (size_t k = 0; k < own.count; k++)
                if (!select->group_distinct || !has_set(&product, all.list[j] | own.list[k]))
                    add_set(b, &product, all.list[j] | own.list[k]);
        all = product;
    }
    b->scope->sets = all.list;
    b->scope->set_count = all.count;
    return true;
}

/* It waits among the summaries until the keys are known. */
struct expr *bind_grouping_call(struct binder *b, const PgQuery__GroupingFunc *call, size_t at)
{
    if (b->scope->bars_aggregates)
        return refuse(b, at, "GROUPING is not allowed in %s", b->scope->bars_aggregates);
    if (call->n_args > MOST_IN_GROUPING)
        return refuse(b, at, "GROUPING takes at most %d arguments", MOST_IN_GROUPING);
    struct summary s = {.name = "grouping", .at = at};
    for (size_t i = 0; i < call->n_args; i++) {
        struct expr *arg = bind_plain(b, call->args[i], "GROUPING");
        *APPEND(b, s.args, s.count) = arg;
    }
    return add_summary(b, b->scope->grouping, s, declared_sized(TYPE_INTEGER, 4));
}

static bool is_in(uint64_t set, size_t key)
{
    return key >= MOST_KEYS || set >> key & 1;
}

static struct expr *grouping_value(struct binder *b, const struct summary *s, uint64_t set)
{
    const struct plan *grouping = b->scope->grouping;
    int64_t bits = 0;
    for (size_t i = 0; i < s->count; i++) {
        size_t key = 0;
        while (key < grouping->binding_count &&
               !expr_equal(grouping->bindings[key].expr, s->args[i], false))
            key++;
        if (key == grouping->binding_count)
            return refuse(b, s->args[i]->at, "an argument of GROUPING must be a key of GROUP BY");
        bits = bits << 1 | !is_in(set, key);
    }
    return expr_integer(b, bits, s->at);
}

/* Narrows a copy of the grouping to one set, and gives all the columns of the original. */
static struct plan *group_by_set(struct binder *b, struct plan *copy, uint64_t set)
{
    const struct plan *grouping = b->scope->grouping;
    struct plan *project = plan_new(b, PLAN_PROJECT, copy, copy->at);
    copy->binding_count = copy->summary_count = 0;
    for (size_t i = 0; i < grouping->binding_count; i++) {
        const struct column *key = copy->bindings[i].column;
        plan_bind(b, project, key->name,
                  is_in(set, i) ? expr_column(b, key, copy->at)
                                : expr_null(b, key->declared, copy->at));
        if (is_in(set, i))
            copy->bindings[copy->binding_count++] = copy->bindings[i];
    }
    for (size_t i = 0; i < grouping->summary_count; i++) {
        struct summary s = copy->summaries[i];
        plan_bind(b, project, s.name,
                  s.aggregate ? expr_column(b, s.column, s.at)
                              : grouping_value(b, &grouping->summaries[i], set));
        if (s.aggregate)
            copy->summaries[copy->summary_count++] = s;
    }
    plan_list_columns(b, copy);
    return project;
}

static bool note_columns(void *used, struct expr *x);

static bool note_operator(void *used, const struct plan *plan)
{
    return plan_visit_expressions(plan, note_columns, used) &&
           (!plan->left || note_operator(used, plan->left)) &&
           (!plan->right || note_operator(used, plan->right));
}

static bool note_columns(void *used, struct expr *x)
{
    if (x->column)
        map_add(used, ADDRESS_KEY(x->column), 1);
    for (size_t i = 0; i < x->count; i++)
        note_columns(used, x->args[i]);
    return !x->subquery || note_operator(used, x->subquery);
}

/* Has the host keep the columns of the input that the grouping reads, which `*kept` lists. */
static const void *share_input(struct binder *b, const struct plan *grouping, struct column ***kept)
{
    struct plan *input = grouping->left, *project = plan_new(b, PLAN_PROJECT, input, grouping->at);
    struct map used = {0};
    plan_visit_expressions(grouping, note_columns, &used);
    for (size_t i = 0, count = 0; i < input->column_count; i++) {
        struct column *column = input->columns[i];
        if (!map_find(&used, ADDRESS_KEY(column)) && (count > 0 || i + 1 < input->column_count))
            continue;
        *APPEND(b, *kept, count) = column;
        plan_bind(b, project, column->name, expr_column(b, column, grouping->at));
    }
    map_free(&used);
    return b->host->share(b->host->context, "ungrouped", project, grouping->at);
}

static bool calls_grouping(const struct plan *grouping)
{
    for (size_t i = 0; i < grouping->summary_count; i++)
        if (!grouping->summaries[i].aggregate)
            return true;
    return false;
}

struct plan *expand_grouping_sets(struct binder *b)
{
    const struct scope *s = b->scope;
    struct plan *grouping = s->grouping;
    if (s->set_count == 0 && !calls_grouping(grouping))
        return grouping;
    finish_plan(b, grouping);
    size_t count = MAX(s->set_count, 1);
    struct column **kept = NULL;
    const void *shared = !b->failed && count > 1 && grouping->left->kind > PLAN_ONE_ROW &&
                                 !plan_is_correlated(grouping->left, s->first_column)
                             ? share_input(b, grouping, &kept)
                             : NULL;
    struct plan **parts = binder_new(b, count, sizeof(struct plan *));
    for (size_t i = 0; i < count; i++) {
        struct plan *copy =
            shared ? plan_copy_onto(b, grouping,
                                    b->host->scan(b->host->context, shared, grouping->at), kept)
                   : plan_copy(b, grouping);
        if (b->failed)
            return grouping;
        parts[i] = group_by_set(b, copy, s->set_count > 0 ? s->sets[i] : UINT64_MAX);
    }
    struct plan *all = append_plans(b, parts, count);
    for (size_t i = 0; i < grouping->column_count; i++) {
        all->columns[i] = grouping->columns[i];
        if (count == 1)
            all->bindings[i].column = grouping->columns[i];
    }
    return all;
}

#endif
