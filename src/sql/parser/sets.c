/* UNION, INTERSECT, EXCEPT and VALUES. */
#include "sql/parser/binder.h"

#ifdef HAVE_PG_QUERY

#include <stdio.h>

/* Gives each column one type in all of these PLAN_PROJECTs. */
static void unify_columns(struct binder *b, struct plan *const *plans, size_t count,
                          const char *what)
{
    struct expr ***slots = arena_zeroed(&b->source->arena, count, sizeof *slots);
    for (size_t column = 0; column < plans[0]->binding_count; column++) {
        for (size_t i = 0; i < count; i++)
            slots[i] = &plans[i]->bindings[column].expr;
        struct declared_type type = b->is_typed ? typed_unify(b, slots, count, what)
                                                : declared_plain(unify(b, slots, count, what));
        for (size_t i = 0; i < count; i++) {
            struct column *c = plans[i]->bindings[column].column;
            c->type = type.type;
            c->declared = type;
        }
    }
}

static struct plan *combine(struct binder *b, enum plan_kind kind, bool all, struct plan *left,
                            struct plan *right)
{
    struct plan *plan = plan_new(b, kind, left, right->at);
    plan->right = right;
    plan->all = all;
    for (size_t i = 0; i < left->column_count; i++) {
        const struct column *like = left->columns[i];
        *APPEND(b, plan->columns, plan->column_count) = column_declare(
            b, like->name, b->is_typed ? like->declared : declared_plain(like->type));
    }
    return plan;
}

static bool columns_pair_up(const struct table *x, const struct table *y)
{
    for (size_t i = 0; x->count == y->count && i < x->count; i++)
        if (x->entries[i].spreads != y->entries[i].spreads)
            return false;
    return x->count == y->count;
}

struct table *bind_set_operation(struct binder *b, const PgQuery__SelectStmt *select)
{
    static const struct {
        const char *name;
        enum plan_kind kind;
    } operations[] = {
        [PG_QUERY__SET_OPERATION__SETOP_UNION] = {"UNION", PLAN_UNION},
        [PG_QUERY__SET_OPERATION__SETOP_INTERSECT] = {"INTERSECT", PLAN_INTERSECT},
        [PG_QUERY__SET_OPERATION__SETOP_EXCEPT] = {"EXCEPT", PLAN_EXCEPT},
    };
    const char *what = operations[select->op].name;
    const struct table *x = bind_query(b, select->larg, b->scope->outer);
    const struct table *y = bind_query(b, select->rarg, b->scope->outer);
    if (!columns_pair_up(x, y)) {
        if (b->is_typed)
            refuse(b, y->plan->at, "each side of %s must have the same number of columns", what);
        refuse(b, y->plan->at,
               "each side of %s must have the same number of columns, and any * in the same place",
               what);
        return table_new(b, x->plan);
    }
    if (b->host && b->host->is_sqlite && select->rarg->larg)
        decline(b, y->plan->at,
                "INTERSECT after UNION or EXCEPT is not supported for SQLite; put what comes "
                "before it in a subquery");
    enum plan_kind kind = operations[select->op].kind;
    if (!b->is_typed)
        unify_columns(b, (struct plan *[]){x->plan, y->plan}, 2, what);
    struct table *t =
        table_new(b, b->is_typed ? plan_set(b, kind, select->all, x->plan, y->plan, y->plan->at)
                                 : combine(b, kind, select->all, x->plan, y->plan));
    for (size_t i = 0; i < x->count; i++) {
        const struct entry *e = &x->entries[i];
        *APPEND(b, t->entries, t->count) =
            (struct entry){.name = e->name,
                           .column = t->plan->columns[i],
                           .uniform = e->uniform == y->entries[i].uniform ? e->uniform : NULL,
                           .spreads = e->spreads};
    }
    return t;
}

/* By halves, so that many rows make no deep plan. */
struct plan *append_plans(struct binder *b, struct plan *const *rows, size_t count)
{
    if (count == 1)
        return rows[0];
    struct plan *left = append_plans(b, rows, count / 2);
    return combine(b, PLAN_UNION, true, left, append_plans(b, rows + count / 2, count - count / 2));
}

static struct plan *bind_row(struct binder *b, const PgQuery__List *row)
{
    size_t at = place_of(b, row->items[0]);
    struct plan *plan = plan_new(b, PLAN_PROJECT, plan_new(b, PLAN_ONE_ROW, NULL, at), at);
    for (size_t i = 0; i < row->n_items; i++) {
        char name[32];
        (void)snprintf(name, sizeof name, "column%zu", i + 1);
        plan_bind(b, plan, name, bind_plain(b, row->items[i], "VALUES"));
    }
    return plan;
}

/* NULL unless they are all constants. */
static struct plan *list_rows(struct binder *b, struct plan *const *rows, size_t count)
{
    struct value *values = NULL;
    size_t width = rows[0]->binding_count;
    for (size_t i = 0, listed = 0; i < count; i++)
        for (size_t j = 0; j < width; j++) {
            if (rows[i]->bindings[j].expr->kind != EXPR_CONSTANT)
                return NULL;
            *APPEND(b, values, listed) = rows[i]->bindings[j].expr->constant;
        }
    return b->host->rows(b->host->context, rows[0]->columns, width, values, count, 1, rows[0]->at);
}

struct table *bind_values(struct binder *b, const PgQuery__SelectStmt *select)
{
    size_t count = select->n_values_lists;
    struct plan **rows = arena_zeroed(&b->source->arena, count, sizeof(struct plan *));
    for (size_t i = 0; i < count; i++) {
        rows[i] = bind_row(b, select->values_lists[i]->list);
        if (rows[i]->binding_count != rows[0]->binding_count)
            refuse(b, rows[i]->at, "each row of VALUES must have the same number of values");
        if (b->failed)
            return table_new(b, rows[0]);
    }
    unify_columns(b, rows, count, "VALUES");
    struct plan *listed = b->host && count > 1 && !b->failed ? list_rows(b, rows, count) : NULL;
    if (listed)
        return table_over(b, listed);
    struct table *t = table_new(b, append_plans(b, rows, count));
    for (size_t i = 0; i < rows[0]->binding_count; i++) {
        struct column *c = count > 1 ? t->plan->columns[i] : t->plan->bindings[i].column;
        *APPEND(b, t->entries, t->count) = (struct entry){.name = c->name, .column = c};
    }
    return t;
}

#endif
