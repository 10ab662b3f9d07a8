/* Checks what writers and rewrites take for granted. An xLM file may say anything; from any other
 * language, a failure here is a fault of its reader. */
#include "flow/flow.h"

enum {
    DEEPEST = 2000
};

struct column_state {
    bool is_made, is_visible;
};

struct verifier {
    struct flow *flow;
    struct map made;    /* by the address of a step or a plan */
    struct buf columns; /* a `struct column_state` for each number */
    size_t depth;
};

static bool has(const struct map *m, const void *address)
{
    return map_find(m, ADDRESS_KEY(address)) != NULL;
}

static struct column_state *state_of(struct verifier *v, const struct column *c)
{
    return column_slot(&v->columns, c, sizeof(struct column_state));
}

static bool expect(struct verifier *v, bool holds, size_t at, const char *fault, const char *name)
{
    if (!holds)
        refuse(v->flow->binder, at, "the flow is not well formed: %s%s", fault, name);
    return !flow_failed(v->flow);
}

static bool make(struct verifier *v, const void *address, size_t at, const char *name)
{
    bool is_new = !has(&v->made, address);
    map_add(&v->made, ADDRESS_KEY(address), 1);
    return expect(v, is_new, at, "it makes this twice: ", name);
}

static void show(struct verifier *v, const struct plan *plan, bool is_visible)
{
    for (size_t i = 0; plan && i < plan->column_count; i++)
        state_of(v, plan->columns[i])->is_visible = is_visible;
}

static bool verify_plan(struct verifier *v, const struct plan *plan);

static bool verify_expr(void *context, struct expr *x)
{
    struct verifier *v = context;
    bool ok = expect(v, ++v->depth < DEEPEST, x->at, "it is nested too deeply", "") &&
              expect(v, x->kind != EXPR_PARAMETER, x->at, "it has a parameter", "") &&
              expect(v, x->type != TYPE_ANY || x->kind == EXPR_CONSTANT, x->at,
                     "this has no type: ", x->function ? x->function->name : "an expression");
    if (ok && x->kind == EXPR_COLUMN)
        ok = expect(v, state_of(v, x->column)->is_visible, x->at, "no input has the column ",
                    x->column->name) &&
             expect(v, x->type == x->column->type, x->at, "two types are given for ",
                    x->column->name);
    for (size_t i = 0; ok && i < x->count; i++)
        ok = verify_expr(v, x->args[i]);
    if (ok && x->subquery)
        ok = verify_plan(v, x->subquery) &&
             expect(v, x->kind == EXPR_EXISTS || x->subquery->column_count == 1, x->at,
                    "a subquery must have one column", "");
    v->depth--;
    return ok;
}

static bool make_column(struct verifier *v, const struct column *c, enum type type, size_t at)
{
    bool is_new = !state_of(v, c)->is_made;
    state_of(v, c)->is_made = true;
    return expect(v, is_new, at, "it makes this twice: ", c->name) &&
           expect(v, c->type != TYPE_ANY, at, "this has no type: ", c->name) &&
           expect(v, c->type == type && c->declared.type == type, at, "two types are given for ",
                  c->name);
}

static bool verify_scan(struct verifier *v, const struct plan *plan)
{
    const struct flow_step *s = flow_find(v->flow, plan->scan.table);
    bool has_rows = s && has(&v->made, s) && s->kind != FLOW_WRITE && s->kind != FLOW_DROP;
    bool ok = expect(v, has_rows, plan->at, "no earlier step gives the rows of ", plan->scan.table);
    for (size_t i = 0; ok && has_rows && i < plan->scan.field_count; i++) {
        const struct field *field = &plan->scan.fields[i];
        size_t k = flow_column(s, field->path);
        ok = expect(v, k < s->column_count, plan->at, "the step that is scanned lacks ",
                    field->path) &&
             make_column(v, field->column, s->columns[k]->type, plan->at);
    }
    return ok;
}

static bool verify_set(struct verifier *v, const struct plan *plan)
{
    size_t count = plan->column_count;
    bool ok = expect(v, plan->left->column_count == count && plan->right->column_count == count,
                     plan->at, "the sides of a set operation differ in their columns", "");
    for (size_t i = 0; ok && i < count; i++)
        ok = make_column(v, plan->columns[i], plan->left->columns[i]->type, plan->at) &&
             expect(v, plan->right->columns[i]->type == plan->columns[i]->type, plan->at,
                    "two types are given for ", plan->columns[i]->name);
    return ok;
}

static bool has_listed_columns(struct verifier *v, const struct plan *plan)
{
    struct plan twin = *plan;
    twin.columns = NULL;
    plan_list_columns(v->flow->binder, &twin);
    bool is_same = twin.column_count == plan->column_count;
    for (size_t i = 0; is_same && i < plan->column_count; i++)
        is_same = twin.columns[i] == plan->columns[i];
    return expect(v, is_same, plan->at, "an operator's list of columns is out of date", "");
}

static bool verify_columns(struct verifier *v, const struct plan *plan)
{
    if (plan->kind >= PLAN_UNION)
        return verify_set(v, plan);
    bool ok = plan->kind != PLAN_SCAN || verify_scan(v, plan);
    for (size_t i = 0; ok && plan->kind != PLAN_OVER && i < plan->binding_count; i++) {
        const struct binding *x = &plan->bindings[i];
        ok = make_column(v, x->column, plan->kind == PLAN_UNNEST ? x->column->type : x->expr->type,
                         x->expr->at);
    }
    for (const struct summary *s = plan->summaries; ok && s < plan->summaries + plan->summary_count;
         s++)
        ok = make_column(v, s->column, s->column->type, s->at);
    return ok && has_listed_columns(v, plan);
}

static bool verify_plan(struct verifier *v, const struct plan *plan)
{
    int inputs = plan->kind <= PLAN_ONE_ROW                            ? 0
                 : plan->kind == PLAN_JOIN || plan->kind >= PLAN_UNION ? 2
                                                                       : 1;
    bool ok = expect(v, ++v->depth < DEEPEST, plan->at, "it is nested too deeply", "") &&
              make(v, plan, plan->at, "an operator") &&
              expect(v, !plan->left == (inputs < 1) && !plan->right == (inputs < 2), plan->at,
                     "an operator has the wrong number of inputs", "") &&
              (!plan->left || verify_plan(v, plan->left)) &&
              (!plan->right || verify_plan(v, plan->right));
    if (ok) {
        show(v, plan->left, true);
        show(v, plan->right, true);
        ok = plan_visit_expressions(plan, verify_expr, v) && verify_columns(v, plan);
        show(v, plan->left, false);
        show(v, plan->right, false);
    }
    v->depth--;
    return ok;
}

static bool fills(struct verifier *v, const struct flow_step *s, const struct dataset *d)
{
    bool ok = expect(v, s->plan->column_count == d->field_count, s->at,
                     "the columns and the fields differ in number in ", s->name);
    for (size_t i = 0; ok && i < d->field_count; i++)
        ok = expect(v, s->plan->columns[i]->type == d->fields[i].type.type, s->at,
                    "a column of another type is written to ", d->fields[i].name);
    return ok;
}

static bool verify_step(struct verifier *v, const struct flow_step *s)
{
    if (s->plan && !verify_plan(v, s->plan))
        return false;
    if (s->plan && s->kind != FLOW_QUERY)
        return fills(v, s, s->kind == FLOW_STREAM ? s->feed : s->dataset);
    bool ok = !s->plan || expect(v, s->column_count == s->plan->column_count, s->at,
                                 "the list of columns is out of date in ", s->name);
    for (size_t i = 0; ok && s->plan && i < s->column_count; i++)
        ok = expect(v, s->columns[i]->type == s->plan->columns[i]->type, s->at,
                    "two types are given for ", s->columns[i]->name);
    return ok;
}

bool flow_verify(struct flow *f)
{
    struct verifier v = {.flow = f};
    const struct part *part = NULL;
    bool is_sketch = false;
    for (size_t i = 0; i < f->step_count && !flow_failed(f); i++) {
        const struct flow_step *s = f->steps[i];
        if (s->part != part)
            is_sketch = s->part && flow_black_box(f, s->part);
        part = s->part;
        if (is_sketch || verify_step(&v, s))
            make(&v, s, s->at, s->name);
    }
    map_free(&v.made);
    buf_free(&v.columns);
    return !flow_failed(f);
}
