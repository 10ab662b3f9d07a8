/* Hands rows from a write straight to the reads after it. */
#include "flow/rewrite/passes.h"

#include "flow/compose/compose.h"

/* What the steps so far have done to a table or a file. */
struct history {
    const struct dataset *dataset;
    struct flow_step *first; /* that wrote or dropped it */
    struct flow_step *write; /* that is to put all its new rows in; NULL if it was dropped */
    struct flow_step *rows;  /* the query that has those, once something needs them */
    bool was_there;          /* unless the first step made it */
};

struct forwarder {
    struct flow *flow;
    struct history *list;
    size_t count;
};

static struct history *history_of(const struct forwarder *w, const struct dataset *d)
{
    for (size_t i = 0; i < w->count; i++)
        if (dataset_same(w->list[i].dataset, d))
            return &w->list[i];
    return NULL;
}

/* As against a table, or a file that only stands for one. */
static bool is_text(const struct dataset *d)
{
    return d->kind == DATASET_FILE && !trait_is(&d->traits, "sql", "yes");
}

static bool have_same(const struct dataset *x, const struct dataset *y, const char *name)
{
    const char *value = trait(&x->traits, name);
    return value ? trait_is(&y->traits, name, value) : !trait(&y->traits, name);
}

/* Masks round and pad, so rows that have them are not what was written. */
static bool is_laid_out_alike(const struct dataset *x, const struct dataset *y)
{
    bool is_alike = strcmp(x->style, y->style) == 0 && strcmp(x->style, "kettle") != 0 &&
                    x->field_count == y->field_count && have_same(x, y, "delimiter") &&
                    have_same(x, y, "header");
    for (size_t i = 0; is_alike && i < x->field_count; i++)
        is_alike = x->fields[i].type.type == y->fields[i].type.type;
    return is_alike;
}

static size_t field_named(const struct dataset *d, const char *name)
{
    size_t i = 0;
    while (i < d->field_count && strcmp(d->fields[i].name, name) != 0)
        i++;
    return i;
}

/* Rows with the fields of `from`, as a step that has another view of that dataset sees them. */
static struct plan *as_seen_by(struct flow *f, struct plan *rows, const struct dataset *from,
                               const struct flow_step *s)
{
    struct binder *b = f->binder;
    const struct dataset *to = s->dataset;
    bool is_connected = trait(&s->traits, TRAIT_CONNECTOR) && from->field_count == to->field_count;
    if (is_text(to) && !is_connected && !is_laid_out_alike(from, to))
        refuse(b, s->at,
               "%s is written earlier in a layout that may change its rows, and all steps "
               "run at once in the target; split the flow here",
               dataset_title(f, to));
    struct plan *plan = plan_new(b, PLAN_PROJECT, rows, s->at);
    for (size_t i = 0; i < to->field_count && !flow_failed(f); i++) {
        const struct dataset_field *field = &to->fields[i];
        size_t k = is_text(to) ? i : field_named(from, field->name);
        struct expr *x = k < from->field_count
                             ? expr_column(b, rows->columns[k], s->at)
                             : refuse(b, s->at,
                                      "%s is written earlier without the column %s, and "
                                      "all steps run at once in the target; write it too",
                                      dataset_title(f, to), field->name);
        if (!declared_equal(expr_declared(x), field->type))
            x = expr_cast(b, x, field->type, s->at);
        plan_bind(b, plan, field->name, x);
    }
    return plan;
}

static struct plan *no_rows(struct flow *f, const struct flow_step *write)
{
    struct binder *b = f->binder;
    struct plan *plan =
        plan_new(b, PLAN_PROJECT, plan_new(b, PLAN_ONE_ROW, NULL, write->at), write->at);
    for (size_t i = 0; i < write->dataset->field_count; i++)
        plan_bind(b, plan, write->dataset->fields[i].name,
                  expr_null(b, write->dataset->fields[i].type, write->at));
    return plan_filter(b, plan, terms_truth(b, false, write->at));
}

/* The write's plan moves to a query, for both to scan. */
static struct plan *scan_written(struct flow *f, struct history *h, size_t at)
{
    struct flow_step *write = h->write;
    if (!write->plan)
        return no_rows(f, write);
    if (!h->rows) {
        h->rows =
            flow_query(f, binder_format(f->binder, "%s_rows", write->name), write->plan, write->at);
        flow_move_before(f, write);
        write->plan = flow_scan(f, h->rows, write->at);
    }
    return flow_scan(f, h->rows, at);
}

static bool ignores_stored_order(void *context, const struct plan *plan)
{
    const struct flow_step *read = context;
    return plan->kind != PLAN_OVER || plan->binding_count + plan->order_count > 0 ||
           plan->left->kind != PLAN_SCAN || strcmp(plan->left->scan.table, read->name) != 0;
}

static void forward_read(struct flow *f, struct history *h, struct flow_step *s)
{
    struct binder *b = f->binder;
    const char *title = dataset_title(f, s->dataset);
    if (!h->write) {
        refuse(b, s->at, "%s is read after it was dropped", title);
        return;
    }
    bool carries = trait(&s->traits, TRAIT_CONNECTOR) && s->dataset->kind == DATASET_FILE &&
                   h->write->mode != WRITE_APPEND && h->write->plan && compose_order_is_used(f, s);
    for (size_t i = 0; is_text(s->dataset) && !carries && i < f->step_count; i++)
        if (f->steps[i]->plan && !plan_walk(f->steps[i]->plan, ignores_stored_order, s))
            refuse(b, s->at,
                   "the order of the rows in %s is used after it is written, and all "
                   "steps run at once in the target; split the flow here",
                   title);
    if (is_text(s->dataset))
        flow_remark(f, s->at,
                    "the rows that are written to %s are handed on as they are, not read "
                    "back; text that is empty or has a delimiter may differ%s",
                    title,
                    strcmp(s->dataset->style, "kettle") == 0 ? ", and formats round nothing" : "");
    struct plan *rows = scan_written(f, h, s->at);
    const struct column *number = carries ? compose_number(f, &rows) : NULL;
    if (carries && !number)
        refuse(b, s->at, "the order of the rows in %s cannot be handed on; split the flow here",
               title);
    rows = as_seen_by(f, rows, h->write->dataset, s);
    if (h->write->mode == WRITE_APPEND && !flow_failed(f)) {
        struct flow_step *old =
            flow_read(f, binder_format(b, "%s_before", s->name), s->dataset, s->at);
        flow_move_before(f, h->write);
        rows = plan_set(b, PLAN_UNION, true, flow_scan(f, old, s->at), rows, s->at);
    }
    s->kind = FLOW_QUERY;
    s->dataset = NULL;
    s->plan = rows;
    if (number && !flow_failed(f))
        compose_carry_order(f, s, number);
}

static void forward_write(struct flow *f, struct history *h, struct flow_step *s)
{
    struct flow_step *before = h->write;
    if (before && s->mode == WRITE_CREATE)
        refuse(f->binder, s->at, "%s is made twice; drop it first", dataset_title(f, s->dataset));
    if (before && before->plan && s->mode == WRITE_APPEND) {
        if (s->dataset->field_count < before->dataset->field_count)
            refuse(f->binder, s->at,
                   "the writes to %s become one, so they must give the same columns",
                   dataset_title(f, s->dataset));
        if (is_text(s->dataset))
            flow_remark(f, s->at,
                        "the writes to %s become one, so its rows may come in another "
                        "order",
                        dataset_title(f, s->dataset));
        struct plan *rows = as_seen_by(f, before->plan, before->dataset, s);
        s->plan = s->plan ? plan_set(f->binder, PLAN_UNION, true, rows, s->plan, s->at) : rows;
    }
    if (before && (s->mode == WRITE_APPEND || before->mode == WRITE_CREATE))
        s->mode = before->mode;
    else if (!before)
        s->mode = h->was_there ? WRITE_REPLACE : WRITE_CREATE;
    if (before)
        flow_remove(f, before);
    h->write = s;
    h->rows = NULL;
}

static void forward_step(struct forwarder *w, struct flow_step *s)
{
    struct flow *f = w->flow;
    if (s->view)
        flow_remark(f, s->at, "the view %s is not kept, since the target has no views", s->view);
    s->view = NULL;
    if (s->kind != FLOW_READ && s->kind != FLOW_WRITE && s->kind != FLOW_DROP)
        return;
    struct history *h = history_of(w, s->dataset);
    if (!h && s->kind != FLOW_READ) {
        bool is_write = s->kind == FLOW_WRITE;
        h = APPEND(f->binder, w->list, w->count);
        *h = (struct history){.dataset = s->dataset,
                              .first = s,
                              .write = is_write ? s : NULL,
                              .was_there = !is_write || s->mode != WRITE_CREATE};
    } else if (h && s->kind == FLOW_READ) {
        forward_read(f, h, s);
    } else if (h && s->kind == FLOW_WRITE) {
        forward_write(f, h, s);
    }
    if (h && s->kind == FLOW_DROP) {
        if (h->write)
            flow_remove(f, h->write);
        h->write = h->rows = NULL;
        flow_remove(f, s);
    }
}

void flow_forward(struct flow *f)
{
    struct forwarder w = {.flow = f};
    /* Steps come and go only up to the one in hand, so those to come are counted from the end. */
    for (size_t left = f->step_count; left > 0 && !flow_failed(f); left--)
        forward_step(&w, f->steps[f->step_count - left]);
    for (const struct history *h = w.list; h < w.list + w.count && !flow_failed(f); h++)
        if (!h->write && h->was_there)
            flow_remark(f, h->first->at, "%s is not dropped; if it exists, it stays as it is",
                        dataset_title(f, h->dataset));
}
