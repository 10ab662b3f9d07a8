/* The steps of a flow and the operators of their plans, each handed to what writes it. */
#include "flow/kettle_out/writer.h"

#include "flow/language.h"

/* What a step of the flow gives. */
struct result {
    struct kout_rows rows;
    const char **names; /* of the field for each column */
};

static struct kout_rows one_row(struct kout *w)
{
    return kout_listed_rows(w, &(struct dataset){.row_count = 1, .repeats = 1}, "One row");
}

static struct kout_rows write_scan(struct kout *w, const struct plan *plan)
{
    const struct flow_step *s = flow_find(w->flow, plan->scan.table);
    const struct result *r = map_find(&w->results, ADDRESS_KEY(s));
    for (size_t i = 0; i < plan->scan.field_count; i++)
        kout_bind(w, plan->scan.fields[i].column,
                  r->names[flow_column(s, plan->scan.fields[i].path)]);
    struct kout_rows rows = kout_copy(w, &r->rows);
    rows.keeps_order = false;
    return rows;
}

static struct kout_rows write_project(struct kout *w, const struct plan *plan)
{
    const struct binding *end = plan->bindings + plan->binding_count;
    for (const struct binding *x = plan->bindings; x && x < end; x++)
        if (x->expr->kind == EXPR_COLUMN && !map_find(&w->wishes, ADDRESS_KEY(x->expr->column)))
            *(const char **)map_add(&w->wishes, ADDRESS_KEY(x->expr->column), sizeof(char *)) =
                kout_wish(w, x->column);
    struct kout_rows rows = kout_plan(w, plan->left);
    for (const struct binding *x = plan->bindings; x && x < end; x++)
        kout_bind(w, x->column, kout_compute(w, &rows, x->expr, kout_wish(w, x->column)).name);
    return rows;
}

/* A part that could fail gets a filter of its own, after the parts before it. */
static void write_filter(struct kout *w, struct kout_rows *rows, struct expr *x)
{
    struct expr *pending = x->kind == EXPR_AND ? NULL : x;
    for (size_t i = 0; x->kind == EXPR_AND && i < x->count; i++) {
        if (pending && kout_may_fail(x->args[i])) {
            kout_filter(w, rows, pending, true);
            pending = NULL;
        }
        if (!pending)
            pending = expr_new(w->b, EXPR_AND, TYPE_BOOLEAN, x->at);
        expr_add(w->b, pending, x->args[i]);
    }
    if (pending)
        kout_filter(w, rows, pending, true);
}

void kout_arrange(struct kout *w, struct kout_rows *rows, const struct plan *plan,
                  const struct kout_rows *layout, bool is_strict)
{
    struct kout_field *picks = binder_new(w->b, layout->count + 1, sizeof *picks);
    const char **names = binder_new(w->b, layout->count + 1, sizeof *names);
    for (size_t i = 0; i < layout->count; i++) {
        picks[i] = kout_field_of(w, rows, plan->columns[i]);
        kout_use(w, picks[i]);
        if (is_strict && strcmp(picks[i].kind, layout->fields[i].kind) != 0)
            picks[i] = kout_duplicate(w, rows, picks[i], NULL);
        names[i] = layout->fields[i].name;
    }
    kout_select(w, rows, picks, names, layout->count);
    rows->order_count = 0;
    rows->keeps_order = false;
}

/* An operator with one input, whose rows it changes in place. */
static void change_rows(struct kout *w, struct kout_rows *rows, const struct plan *plan)
{
    if (plan->kind == PLAN_FILTER) {
        write_filter(w, rows, plan->condition);
    } else if (plan->kind == PLAN_AGGREGATE) {
        kout_group(w, rows, plan);
    } else if (plan->kind == PLAN_OVER) {
        kout_over(w, rows, plan);
    } else if (plan->kind == PLAN_LIMIT) {
        kout_limit(w, rows, plan);
    } else if (plan->kind == PLAN_SORT) {
        const struct kout_key *keys = kout_keys(w, rows, plan->order, plan->order_count);
        kout_sort(w, rows, keys, plan->order_count, false);
        rows->keeps_order = true;
    } else {
        refuse(w->b, w->at, "Kettle has no step for %s",
               plan->kind == PLAN_UNNEST ? "the elements of a bag or an array"
                                         : "this set operation");
    }
}

static struct kout_rows write_operator(struct kout *w, const struct plan *plan)
{
    if (plan->kind == PLAN_SCAN)
        return write_scan(w, plan);
    if (!plan->left || (plan->kind == PLAN_AGGREGATE && plan->column_count == 0))
        return one_row(w);
    if (plan->kind == PLAN_PROJECT)
        return write_project(w, plan);
    if (plan->kind == PLAN_UNION && plan->all)
        return kout_union(w, plan);
    struct kout_rows rows = kout_plan(w, plan->left);
    if (plan->kind == PLAN_JOIN)
        return kout_join(w, plan, rows, kout_plan(w, plan->right));
    change_rows(w, &rows, plan);
    return rows;
}

struct kout_rows kout_plan(struct kout *w, const struct plan *plan)
{
    if (flow_failed(w->flow))
        return one_row(w);
    size_t at = w->at;
    w->at = plan->at ? plan->at : at;
    struct kout_rows rows = write_operator(w, plan);
    w->at = at;
    return rows;
}

struct column_search {
    const struct flow *flow;
    const struct flow_step *step;
    bool *is_used;
};

static bool note_columns(void *context, const struct plan *plan)
{
    const struct column_search *s = context;
    if (plan->kind == PLAN_SCAN && flow_find(s->flow, plan->scan.table) == s->step)
        for (size_t i = 0; i < plan->scan.field_count; i++)
            s->is_used[flow_column(s->step, plan->scan.fields[i].path)] = true;
    return true;
}

static struct kout_rows read_file(struct kout *w, const struct flow_step *s)
{
    const struct dataset *d = s->dataset;
    struct kout_rows rows = {.node = kout_node(w, trait(&d->traits, "step"), s->name)};
    const char **names = binder_new(w->b, d->field_count + 1, sizeof *names);
    for (size_t i = 0; i < d->field_count; i++) {
        struct kout_field *field = kout_add(w, &rows, d->fields[i].name, d->fields[i].type);
        const char *kind = trait(&d->fields[i].traits, "type");
        field->kind = kind ? kind : field->kind;
        names[i] = field->name;
    }
    kettle_text_put(w->flow, &rows.node->xml, s, names);
    return rows;
}

static void write_read(struct kout *w, const struct flow_step *s, struct result *r)
{
    if (s->dataset->kind == DATASET_TABLE) {
        struct column_search search = {w->flow, s, binder_new(w->b, s->column_count + 1, 1)};
        for (size_t i = 0; i < w->flow->step_count; i++)
            if (w->flow->steps[i]->plan)
                plan_walk(w->flow->steps[i]->plan, note_columns, &search);
        r->rows = kout_table_input(w, s, search.is_used, r->names);
        return;
    }
    r->rows = s->dataset->kind == DATASET_ROWS ? kout_listed_rows(w, s->dataset, s->name)
                                               : read_file(w, s);
    for (size_t i = 0; i < MIN(s->column_count, r->rows.count); i++)
        r->names[i] = r->rows.fields[i].name;
}

static void remark_on_text(struct kout *w, const struct flow_step *read,
                           const struct kout_rows *rows)
{
    bool is_native = read->part && read->part->language == &kettle_language;
    for (size_t i = 0; !is_native && read->dataset->kind != DATASET_ROWS && i < rows->count; i++)
        if (rows->fields[i].type.type == TYPE_TEXT)
            flow_remark(w->flow, read->at, "Kettle does not tell empty text from NULL");
}

static void write_query(struct kout *w, const struct flow_step *s, struct result *r)
{
    r->rows = kout_plan(w, s->plan);
    for (size_t i = 0; i < s->column_count; i++)
        r->names[i] = kout_field_of(w, &r->rows, s->plan->columns[i]).name;
    if (!r->rows.node->is_closed)
        kout_rename(w, r->rows.node, s->name);
}

/* Whether the fields of the rows can go into a file under their own names, which head it. */
static bool has_names(const struct dataset *d, const char *const *names)
{
    for (size_t i = 0; i < d->field_count; i++)
        if (strcmp(names[i], d->fields[i].name) != 0)
            return false;
    return true;
}

static void write_output(struct kout *w, const struct flow_step *s)
{
    const struct dataset *d = s->dataset;
    struct dataset none = {.fields = d->fields, .field_count = d->field_count, .repeats = 1};
    struct kout_rows rows = s->plan ? kout_plan(w, s->plan) : kout_listed_rows(w, &none, "No rows");
    kout_restore_order(w, &rows);
    struct kout_rows layout = {0};
    const char **names = binder_new(w->b, d->field_count + 1, sizeof *names);
    for (size_t i = 0; i < d->field_count; i++) {
        const char *own = kout_add(w, &layout, d->fields[i].name, d->fields[i].type)->name;
        names[i] = s->plan ? kout_use(w, kout_field_of(w, &rows, s->plan->columns[i])) : own;
    }
    if (d->kind == DATASET_TABLE) {
        kout_table_output(w, &rows, s, names);
        return;
    }
    if (s->plan && (d->kind != DATASET_FILE || !has_names(d, names))) {
        kout_arrange(w, &rows, s->plan, &layout, false);
        for (size_t i = 0; i < d->field_count; i++)
            names[i] = layout.fields[i].name;
    }
    if (!has_names(d, names))
        flow_remark(w->flow, s->at, "Kettle's fields need names of their own, so some in %s change",
                    dataset_title(w->flow, d));
    if (d->kind == DATASET_FILE)
        kettle_text_put(w->flow, kout_then(w, &rows, trait(&d->traits, "step"), s->name), s, names);
    else
        kout_then(w, &rows, kout_operator(w, "show"), s->name);
}

void kout_step(struct kout *w, const struct flow_step *s)
{
    w->at = s->at;
    if (s->kind == FLOW_WRITE) {
        write_output(w, s);
        return;
    }
    struct result *r = map_add(&w->results, ADDRESS_KEY(s), sizeof *r);
    r->names = binder_new(w->b, s->column_count + 1, sizeof *r->names);
    if (s->kind == FLOW_READ) {
        write_read(w, s, r);
        remark_on_text(w, s, &r->rows);
    } else {
        write_query(w, s, r);
    }
    r->rows.node->is_closed = true;
}
