/* Makes a flow well formed after a pass: see reshape.h. */
#include "flow/rewrite/reshape.h"

struct settler {
    struct binder *binder;
    struct buf made; /* a bool for each column */
    struct buf now;  /* for each, the column that it stands for at the operator in hand */
};

/* What an operator's columns were, and what stands for each. */
struct renaming {
    struct column_list before;
    struct column **after;
};

static void rename_column(struct settler *s, const struct column *from, struct column *to)
{
    *(struct column **)column_slot(&s->now, from, sizeof(struct column *)) = to;
}

static struct column *current(struct settler *s, const struct column *c)
{
    return *(struct column **)column_slot(&s->now, c, sizeof(struct column *));
}

static void make(struct settler *s, struct column **slot)
{
    struct column *c = *slot;
    bool *is_made = column_slot(&s->made, c, sizeof *is_made);
    if (*is_made)
        *slot = column_declare(s->binder, c->name, c->declared);
    *is_made = true;
    rename_column(s, c, *slot);
}

static void make_all(struct settler *s, struct plan *plan)
{
    if (reshape_is_set(plan)) {
        struct column_list before = column_list_of(plan);
        plan->column_count = 0;
        for (size_t i = 0; i < before.count; i++) {
            *APPEND(s->binder, plan->columns, plan->column_count) = before.list[i];
            make(s, &plan->columns[i]);
        }
    }
    for (size_t i = 0; i < plan->scan.field_count; i++)
        make(s, &plan->scan.fields[i].column);
    for (size_t i = 0; plan->kind != PLAN_OVER && i < plan->binding_count; i++)
        make(s, &plan->bindings[i].column);
    for (size_t i = 0; i < plan->summary_count; i++)
        make(s, &plan->summaries[i].column);
    plan_list_columns(s->binder, plan);
}

/* Whether it only puts its input's columns in another order. */
static bool is_idle(const struct plan *plan)
{
    if (plan->kind != PLAN_PROJECT || plan->binding_count != plan->left->column_count)
        return false;
    for (size_t i = 0; i < plan->binding_count; i++) {
        const struct binding *x = &plan->bindings[i];
        if (x->expr->kind != EXPR_COLUMN || strcmp(x->column->name, x->expr->column->name) != 0 ||
            !declared_equal(x->column->declared, x->expr->column->declared) ||
            !column_list_has(column_list_of(plan->left), x->expr->column))
            return false;
    }
    return true;
}

static struct renaming settle(struct settler *s, struct plan **slot, bool keeps_positions);

static bool settle_expr(void *context, struct expr *x)
{
    struct settler *s = context;
    const struct column *now = x->kind == EXPR_COLUMN ? current(s, x->column) : NULL;
    if (now)
        x->column = now;
    for (size_t i = 0; i < x->count; i++)
        settle_expr(s, x->args[i]);
    if (x->subquery)
        settle(s, &x->subquery, true);
    return true;
}

static struct renaming settle(struct settler *s, struct plan **slot, bool keeps_positions)
{
    struct plan *plan = *slot;
    struct renaming own = {.before = column_list_of(plan)}, inputs[2] = {0};
    bool binds = plan->kind == PLAN_PROJECT || plan->kind == PLAN_AGGREGATE;
    bool positions = reshape_is_set(plan) || (keeps_positions && !binds);
    if (plan->left)
        inputs[0] = settle(s, &plan->left, positions);
    if (plan->right)
        inputs[1] = settle(s, &plan->right, positions);
    for (size_t side = 0; side < 2; side++)
        for (size_t i = 0; i < inputs[side].before.count; i++)
            rename_column(s, inputs[side].before.list[i], inputs[side].after[i]);
    plan_visit_expressions(plan, settle_expr, s);

    if (!keeps_positions && is_idle(plan)) {
        for (size_t i = 0; i < plan->binding_count; i++)
            rename_column(s, plan->bindings[i].column,
                          (struct column *)plan->bindings[i].expr->column);
        *slot = plan->left;
    } else {
        make_all(s, plan);
    }
    own.after =
        (struct column **)binder_new(s->binder, own.before.count + 1, sizeof(struct column *));
    for (size_t i = 0; i < own.before.count; i++)
        own.after[i] = current(s, own.before.list[i]);
    return own;
}

void reshape_settle(struct flow *f)
{
    struct settler s = {.binder = f->binder};
    for (size_t i = 0; i < f->step_count && !flow_failed(f); i++)
        if (f->steps[i]->plan)
            settle(&s, &f->steps[i]->plan, true);
    buf_free(&s.made);
    buf_free(&s.now);
}
