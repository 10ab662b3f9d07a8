/* Drives passes, and makes the operators that they put in. */
#include "flow/rewrite/reshape.h"

static struct plan *apply(struct rewriter *r, struct plan *plan, reshaper *change, bool each,
                          bool keeps_positions)
{
    struct column_list before = column_list_of(plan);
    plan = each ? reshape_each(r, plan, change) : change(r, plan);
    return keeps_positions ? reshape_keep(r->binder, plan, before) : plan;
}

static void apply_to_inputs(struct rewriter *r, struct plan *plan, reshaper *change, bool each)
{
    if (plan->left)
        plan->left = apply(r, plan->left, change, each, reshape_is_set(plan));
    if (plan->right)
        plan->right = apply(r, plan->right, change, each, reshape_is_set(plan));
    plan_list_columns(r->binder, plan);
}

void reshape_inputs(struct rewriter *r, struct plan *plan, reshaper *change)
{
    apply_to_inputs(r, plan, change, false);
}

struct descent {
    struct rewriter *rewriter;
    reshaper *change;
};

static bool apply_to_subqueries(void *context, struct expr *x)
{
    const struct descent *d = context;
    for (size_t i = 0; i < x->count; i++)
        apply_to_subqueries(context, x->args[i]);
    if (x->subquery)
        x->subquery = apply(d->rewriter, x->subquery, d->change, true, true);
    return true;
}

struct plan *reshape_each(struct rewriter *r, struct plan *plan, reshaper *change)
{
    apply_to_inputs(r, plan, change, true);
    plan_visit_expressions(plan, apply_to_subqueries, &(struct descent){r, change});
    return flow_failed(r->flow) ? plan : change(r, plan);
}

void reshape_flow(struct rewriter *r, reshaper *change, bool each)
{
    struct flow *f = r->flow;
    for (size_t i = 0; i < f->step_count && !flow_failed(f); i++) {
        size_t count = f->step_count;
        r->step = f->steps[i];
        if (r->step->plan)
            r->step->plan = apply(r, r->step->plan, change, each, true);
        i += f->step_count - count;
    }
}

static struct binding *binding_of(struct plan *plan, const struct column *c)
{
    for (size_t i = 0; i < plan->binding_count; i++)
        if (plan->bindings[i].column == c)
            return &plan->bindings[i];
    return NULL;
}

void reshape_define(struct binder *b, struct plan *plan, struct column *c, struct expr *x)
{
    if (x->type != c->type)
        x = expr_cast(b, x, c->declared, x->at);
    struct binding *known = binding_of(plan, c);
    *(known ? known : APPEND(b, plan->bindings, plan->binding_count)) = (struct binding){c, x};
    if (!known && plan->summary_count > 0)
        plan_list_columns(b, plan);
    else if (!known)
        *APPEND(b, plan->columns, plan->column_count) = c;
}

void reshape_hand_on(struct binder *b, struct plan *plan, struct column *c)
{
    reshape_define(b, plan, c, expr_column(b, c, plan->at));
}

struct plan *reshape_over(struct binder *b, enum plan_kind kind, struct plan *input,
                          struct column_list columns)
{
    struct plan *plan = plan_new(b, kind, input, input->at);
    for (size_t i = 0; i < columns.count && !binder_error(b); i++)
        *APPEND(b, plan->bindings, plan->binding_count) =
            (struct binding){columns.list[i], expr_column(b, columns.list[i], plan->at)};
    plan_list_columns(b, plan);
    return plan;
}

struct plan *reshape_extend(struct binder *b, struct plan *input)
{
    return reshape_over(b, PLAN_PROJECT, input, column_list_of(input));
}

struct plan *reshape_keep(struct binder *b, struct plan *plan, struct column_list columns)
{
    bool is_same = plan->column_count == columns.count;
    for (size_t i = 0; is_same && i < columns.count; i++)
        is_same = plan->columns[i] == columns.list[i];
    return is_same ? plan : reshape_over(b, PLAN_PROJECT, plan, columns);
}

struct plan *reshape_unfold(struct flow *f, const struct plan *scan, struct plan *rows)
{
    const struct flow_step *s = flow_find(f, scan->scan.table);
    struct plan *plan = plan_new(f->binder, PLAN_PROJECT, rows, scan->at);
    for (size_t i = 0; i < scan->scan.field_count && !flow_failed(f); i++) {
        const struct field *field = &scan->scan.fields[i];
        reshape_define(
            f->binder, plan, field->column,
            expr_column(f->binder, rows->columns[flow_column(s, field->path)], scan->at));
    }
    return plan;
}

static bool find_name(void *name, struct expr *x)
{
    if (x->kind == EXPR_COLUMN)
        *(const char **)name = x->column->name;
    return x->kind != EXPR_COLUMN;
}

struct column *reshape_hoist(struct hoist *h, struct expr *x)
{
    struct binder *b = h->binder;
    for (size_t i = 0; x->kind == EXPR_COLUMN && i < (*h->input)->column_count; i++)
        if ((*h->input)->columns[i] == x->column)
            return (*h->input)->columns[i];
    if (!h->projection)
        *h->input = h->projection = reshape_extend(b, *h->input);

    struct column *c = NULL;
    for (size_t i = 0; i < h->projection->binding_count && !c; i++) {
        const struct binding *known = &h->projection->bindings[i];
        if (known->expr->type == x->type && expr_equal(known->expr, x, false) &&
            !(terms_hazards(x) & (HAZARD_VARIES | HAZARD_SUBQUERY)))
            c = known->column;
    }
    if (!c) {
        const char *name = NULL;
        terms_walk(x, find_name, (void *)&name);
        struct expr *moved = expr_new(b, x->kind, x->type, x->at);
        *moved = *x;
        if (moved->type == TYPE_ANY)
            moved = expr_null(b, declared_plain(TYPE_TEXT), x->at);
        c = plan_bind(b, h->projection, name ? binder_format(b, "%s_expr", name) : "fixed", moved);
    }
    *x = *expr_column(b, c, x->at);
    return c;
}

static bool hoist_one(void *h, struct expr *x)
{
    reshape_hoist(h, x);
    return !binder_error(((struct hoist *)h)->binder);
}

static void guard(struct binder *b, struct expr **x, const struct expr *filter)
{
    if (terms_hazards(*x) & HAZARD_FAILS)
        *x = terms_when(b, expr_copy(b, filter, filter->at), *x);
}

void reshape_hoist_all(struct binder *b, struct plan *plan)
{
    struct hoist filters = {b, &plan->left, NULL};
    for (size_t i = 0; i < plan->summary_count; i++) {
        struct summary *s = &plan->summaries[i];
        if (!s->filter)
            continue;
        reshape_hoist(&filters, s->filter);
        for (size_t k = 0; k < s->count; k++)
            guard(b, &s->args[k], s->filter);
        for (size_t k = 0; k < s->order_count; k++)
            guard(b, &s->order[k].expr, s->filter);
    }
    plan_visit_expressions(plan, hoist_one, &(struct hoist){b, &plan->left, NULL});
    plan_list_columns(b, plan);
}

struct plan *reshape_share(struct rewriter *r, struct plan *plan, const char *name)
{
    if (plan->kind == PLAN_SCAN)
        return plan;
    if (plan->column_count == 0) {
        plan = reshape_extend(r->binder, plan);
        plan_bind(r->binder, plan, "one", expr_integer(r->binder, 1, plan->at));
    }
    struct flow_step *s = flow_query(r->flow, name, plan, plan->at);
    flow_move_before(r->flow, r->step);
    map_add(&r->added, ADDRESS_KEY(s), 1);
    struct plan *scan = flow_scan(r->flow, s, plan->at);
    for (size_t i = 0; i < plan->column_count; i++)
        scan->columns[i] = scan->scan.fields[i].column = plan->columns[i];
    return scan;
}

struct plan *reshape_rescan(struct binder *b, const struct plan *scan)
{
    struct plan *twin = plan_new(b, PLAN_SCAN, NULL, scan->at);
    twin->scan.table = scan->scan.table;
    for (size_t i = 0; i < scan->scan.field_count; i++)
        *APPEND(b, twin->scan.fields, twin->scan.field_count) = scan->scan.fields[i];
    plan_list_columns(b, twin);
    return twin;
}

struct expr *reshape_rename(struct binder *b, struct plan *plan)
{
    struct terms same = {0};
    for (size_t i = 0; i < plan->binding_count; i++) {
        struct column *before = plan->bindings[i].column;
        struct column *after = column_declare(b, before->name, before->declared);
        plan->bindings[i].column = after;
        terms_add(b, &same,
                  terms_equal(b, expr_column(b, before, plan->at), expr_column(b, after, plan->at),
                              true));
    }
    plan_list_columns(b, plan);
    return terms_conjoin(b, same);
}

struct column *reshape_summarize(struct binder *b, struct plan *plan, const char *name,
                                 struct expr *x)
{
    struct summary s = {.name = name, .at = plan->at};
    if (x)
        *APPEND(b, s.args, s.count) = x;
    return plan_summarize(b, plan, s);
}

struct expr *reshape_or_empty(struct binder *b, const struct summary *s)
{
    struct expr *x = expr_column(b, s->column, s->at);
    if (strcmp(s->name, "count") != 0)
        return x;
    return expr_form(b, EXPR_COALESCE, EXPRS(x, expr_integer(b, 0, s->at)), s->at);
}
