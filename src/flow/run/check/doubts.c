/* What a flow leaves open, so that two runs may differ in it and both be right: the last digits of
 * some numbers, the order of rows that sort alike, and which of those a LIMIT takes. */
#include "flow/run/check/checker.h"

enum {
    MOST_SPARE_ROWS = 100000 /* beyond a LIMIT, that are looked at for ties */
};

/* Digits */

struct blurring {
    struct flow *flow;
    struct map blurs; /* by the address of a column */
};

static unsigned *blur_of(struct blurring *b, const struct column *c)
{
    return map_add(&b->blurs, ADDRESS_KEY(c), sizeof(unsigned));
}

static unsigned blur_of_type(struct declared_type type)
{
    if (type.type == TYPE_FLOAT)
        return type.width == 4 ? BLUR_SINGLE : BLUR_DOUBLE;
    return type.type == TYPE_NUMERIC ? BLUR_NUMERIC : 0;
}

/* Whether each engine chooses for itself how many digits to give. */
static unsigned blur_of_call(const char *name, enum type type)
{
    static const char *const endless[] = {"/",   "avg", "var", "stddev", "sqrt",
                                          "pow", "^",   "exp", "ln",     "log"};
    for (size_t i = 0; type == TYPE_NUMERIC && i < COUNT_OF(endless); i++)
        if (strncmp(name, endless[i], strlen(endless[i])) == 0)
            return BLUR_DIVISION;
    return 0;
}

static void blur_plan(struct blurring *b, const struct plan *plan);

static unsigned blur_expr(struct blurring *b, const struct expr *x)
{
    unsigned blur = x->kind == EXPR_COLUMN ? *blur_of(b, x->column) : 0;
    if (x->kind == EXPR_CALL)
        blur = blur_of_call(x->function->name, x->type);
    for (size_t i = 0; i < x->count; i++)
        blur |= blur_expr(b, x->args[i]);
    if (x->kind == EXPR_SCALAR) {
        blur_plan(b, x->subquery);
        blur |= *blur_of(b, x->subquery->columns[0]);
    }
    return x->type == TYPE_BOOLEAN ? 0 : blur | blur_of_type(expr_declared(x));
}

static void blur_plan(struct blurring *b, const struct plan *plan)
{
    if (plan->left)
        blur_plan(b, plan->left);
    if (plan->right)
        blur_plan(b, plan->right);
    for (size_t i = 0; plan->kind == PLAN_SCAN && i < plan->scan.field_count; i++) {
        const struct flow_step *s = flow_find(b->flow, plan->scan.table);
        size_t k = flow_column(s, plan->scan.fields[i].path);
        *blur_of(b, plan->scan.fields[i].column) =
            *blur_of(b, s->kind == FLOW_QUERY ? s->plan->columns[k] : s->columns[k]);
    }
    for (size_t i = 0; plan->kind != PLAN_OVER && i < plan->binding_count; i++)
        *blur_of(b, plan->bindings[i].column) = blur_expr(b, plan->bindings[i].expr);
    for (const struct summary *s = plan->summaries; s < plan->summaries + plan->summary_count; s++)
        *blur_of(b, s->column) =
            blur_of_call(s->name, s->column->type) | (s->count > 0 ? blur_expr(b, s->args[0]) : 0);
    for (size_t i = 0; i < plan->column_count; i++) {
        unsigned *blur = blur_of(b, plan->columns[i]);
        *blur |= blur_of_type(plan->columns[i]->declared);
        if (plan->kind >= PLAN_UNION && plan->left && plan->right)
            *blur |= *blur_of(b, plan->left->columns[i]) | *blur_of(b, plan->right->columns[i]);
    }
}

/* A read of what the flow has written is as doubtful as any write before it. */
static void blur_step(struct checker *c, struct blurring *b, const struct flow_step *s)
{
    if (s->plan)
        blur_plan(b, s->plan);
    for (struct output *o = c->expected.list; o < c->expected.list + c->expected.count; o++) {
        if (!s->dataset || (o->step != s && !dataset_same(o->dataset, s->dataset)))
            continue;
        for (size_t i = 0; i < MIN(o->dataset->field_count, s->dataset->field_count); i++) {
            o->blurs[i] |= blur_of_type(o->dataset->fields[i].type);
            if (s->kind == FLOW_READ)
                *blur_of(b, s->columns[i]) = o->blurs[i];
            else if (s->plan)
                o->blurs[i] |= *blur_of(b, s->plan->columns[i]);
        }
    }
}

/* Order */

/* A plan is made into a probe: it loses its limits, and gives the keys of its sort too. */
struct probe {
    struct flow *flow;
    struct expr **keys; /* over the columns of what has been opened so far */
    size_t key_count;
    int64_t offset, limit;
    struct map limits; /* the places of those that are lost */
    size_t limited_at; /* one of them */
};

static struct plan *carry_keys(struct probe *p, struct plan *project)
{
    struct binder *b = p->flow->binder;
    for (size_t i = 0; i < p->key_count; i++)
        p->keys[i] = expr_column(b, plan_bind(b, project, "key", p->keys[i]), project->at);
    return project;
}

static struct plan *open_up(struct probe *p, struct plan *plan);

/* A projection in place of the scan of a query, with the same columns. */
static struct plan *open_scan(struct probe *p, struct plan *scan)
{
    struct binder *b = p->flow->binder;
    const struct flow_step *s = flow_find(p->flow, scan->scan.table);
    if (s->kind != FLOW_QUERY)
        return scan;
    struct plan *inner = open_up(p, plan_copy(b, s->plan));
    struct plan *project = plan_new(b, PLAN_PROJECT, inner, scan->at);
    for (size_t i = 0; i < scan->scan.field_count; i++) {
        const struct field *field = &scan->scan.fields[i];
        *APPEND(b, project->bindings, project->binding_count) = (struct binding){
            field->column, expr_column(b, inner->columns[flow_column(s, field->path)], scan->at)};
    }
    plan_list_columns(b, project);
    return carry_keys(p, project);
}

static struct plan *open_limit(struct probe *p, const struct plan *limit)
{
    struct plan *left = open_up(p, limit->left);
    int64_t skipped = MIN(limit->offset, p->limit);
    p->offset = MIN(p->offset, INT64_MAX - skipped) + skipped;
    p->limit = MIN(limit->limit, p->limit == INT64_MAX ? INT64_MAX : p->limit - skipped);
    map_add(&p->limits, (struct slice){(const char *)&limit->at, sizeof limit->at}, 1);
    p->limited_at = limit->at;
    return left;
}

static struct plan *open_up(struct probe *p, struct plan *plan)
{
    struct binder *b = p->flow->binder;
    if (!binder_descend(b))
        return plan;
    if (plan->kind == PLAN_SORT) {
        for (size_t i = 0; i < plan->order_count; i++)
            *APPEND(b, p->keys, p->key_count) = expr_copy(b, plan->order[i].expr, plan->at);
    } else if (plan->kind == PLAN_PROJECT) {
        plan->left = open_up(p, plan->left);
        carry_keys(p, plan);
    } else if (plan->kind == PLAN_LIMIT) {
        plan = open_limit(p, plan);
    } else if (plan->kind == PLAN_SCAN) {
        plan = open_scan(p, plan);
    }
    binder_ascend(b);
    return plan;
}

static void add_probe(struct probe *p, struct output *o)
{
    struct flow *f = p->flow;
    struct binder *b = f->binder;
    const struct flow_step *s = o->step;
    struct plan *opened = open_up(p, plan_copy(b, s->plan));
    if (p->key_count == 0 && p->offset == 0 && p->limit == INT64_MAX)
        return;
    struct plan *plan = plan_new(b, PLAN_PROJECT, opened, s->at);
    for (size_t i = 0; i < s->plan->column_count && !flow_failed(f); i++)
        plan_bind(b, plan, "value", expr_column(b, opened->columns[i], s->at));
    carry_keys(p, plan);
    if (p->limit < INT32_MAX && p->offset < INT32_MAX)
        plan = plan_limit(b, plan, 0, p->offset + p->limit + MOST_SPARE_ROWS, p->limited_at);
    o->ties =
        (struct ties){.probe = flow_write(f, "ties", plan, dataset_new(f, DATASET_CONSOLE, "ties"),
                                          WRITE_APPEND, s->at),
                      .offset = (size_t)p->offset,
                      .is_sorted = p->key_count > 0};
    flow_move_before(f, s);
}

static bool is_no_other_limit(void *context, const struct plan *plan)
{
    return plan->kind != PLAN_LIMIT ||
           map_find(context, (struct slice){(const char *)&plan->at, sizeof plan->at});
}

void check_plan_doubts(struct checker *c)
{
    struct flow *f = c->flow;
    struct blurring b = {.flow = f};
    struct map limits = {0};
    for (struct output *o = c->expected.list; o < c->expected.list + c->expected.count; o++)
        o->blurs = binder_new(f->binder, o->dataset->field_count + 1, sizeof *o->blurs);
    for (size_t i = 0; i < f->step_count; i++)
        blur_step(c, &b, f->steps[i]);
    for (struct output *o = c->expected.list; o < c->expected.list + c->expected.count; o++) {
        struct probe p = {.flow = f, .limit = INT64_MAX, .limits = limits};
        if (o->writes == 1 && o->step->plan)
            add_probe(&p, o);
        limits = p.limits;
        if (!o->ties.probe)
            continue;
        const struct plan *plan = o->ties.probe->plan;
        blur_plan(&b, plan);
        o->ties.blurs = binder_new(f->binder, plan->column_count + 1, sizeof(unsigned));
        for (size_t i = 0; i < plan->column_count; i++)
            o->ties.blurs[i] = *blur_of(&b, plan->columns[i]) & ~(unsigned)BLUR_NUMERIC;
    }
    for (size_t i = 0; i < f->step_count; i++)
        if (f->steps[i]->plan && !plan_walk(f->steps[i]->plan, is_no_other_limit, &limits))
            c->has_inner_limit = true;
    map_free(&limits);
    map_free(&b.blurs);
}

/* Whether a row of the probe sorts as the one before it does. */
static bool is_tied(const struct output *o, const struct dataset *probed, size_t row)
{
    const struct value *values = probed->values + row * probed->field_count;
    bool is = row > 0 && row < probed->row_count;
    for (size_t i = o->dataset->field_count; is && i < probed->field_count; i++)
        is = check_is_near(values[i], (values - probed->field_count)[i], o->ties.blurs[i]);
    return is;
}

static void find_ties(struct flow *f, struct output *o, const struct dataset *probed, size_t count)
{
    struct ties *t = &o->ties;
    size_t first = t->offset, end = first + count;
    if (count == 0 || end > probed->row_count)
        return;
    t->count = count;
    t->begins_group = binder_new(f->binder, count, sizeof(bool));
    t->is_cut = binder_new(f->binder, count, sizeof(bool));
    t->pool = check_no_rows(f, o->dataset);
    struct error unused;
    for (size_t from = 0, to = 1; from < end; from = to++) {
        while (is_tied(o, probed, to))
            to++;
        if (to <= first)
            continue;
        t->begins_group[MAX(from, first) - first] = true;
        for (size_t i = from; (from < first || to > end) && i < to; i++) {
            check_collect(&(struct collector){f, t->pool}, probed->values + i * probed->field_count,
                          &unused);
            if (i >= first && i < end)
                t->is_cut[i - first] = true;
        }
    }
}

void check_settle_doubts(struct checker *c, const struct outputs *got)
{
    for (struct output *o = c->expected.list; o < c->expected.list + c->expected.count; o++)
        for (size_t i = 0; o->written && i < got->count; i++)
            if (got->list[i].step == o->ties.probe)
                find_ties(c->flow, o, got->list[i].written, o->written->row_count);
}
