/* The steps of a run, in their order. */
#include "flow/run/run.h"

#include "flow/language.h"
#include "flow/rewrite/rewrite.h"

#include <stdlib.h>

enum {
    DEEPEST_INLINED = 12 /* queries within each other in one statement */
};

struct step_state *runner_state(struct runner *r, const struct flow_step *s)
{
    struct step_state *state = map_add(&r->states, ADDRESS_KEY(s), sizeof *state);
    if (!state->is_used)
        state->is_used = binder_new(r->flow->binder, s->column_count + 1, sizeof(bool));
    return state;
}

struct dataset *runner_shape(struct runner *r, const struct flow_step *s)
{
    struct dataset *shape = dataset_new(r->flow, DATASET_ROWS, s->name);
    for (size_t i = 0; i < s->column_count; i++)
        dataset_add_field(r->flow, shape, s->columns[i]->name, s->columns[i]->declared);
    return shape;
}

const char *runner_new_relation(struct runner *r)
{
    return binder_format(r->flow->binder, "etl_rows_%zu", ++r->work->named);
}

const char *runner_store(struct runner *r, struct row_source rows, struct error *err)
{
    struct flow *f = r->flow;
    const char *name = runner_new_relation(r);
    if (!flow_db_create(r->work, f, r->work->dialect == SQL_POSTGRES, name, rows.shape, err) ||
        !flow_db_fill(r->work, f, name, rows, err) ||
        !flow_db_run(r->work, binder_format(f->binder, "ANALYZE %s", name), err))
        return NULL;
    return name;
}

/* Rows with NULL for what nothing uses. */
struct thinner {
    struct row_source rows;
    const bool *is_used;
    struct value *row;
    row_taker *take;
    void *context;
};

static bool thin_row(void *context, const struct value *row, struct error *err)
{
    const struct thinner *t = context;
    for (size_t i = 0; i < t->rows.shape->field_count; i++)
        if (t->is_used[i])
            t->row[i] = row[i];
    return t->take(t->context, t->row, err);
}

static bool pour_thinned(const struct row_source *s, row_taker *take, void *context,
                         struct error *err)
{
    struct thinner *t = s->from;
    t->take = take;
    t->context = context;
    return source_pour(t->rows, thin_row, t, err);
}

const char *runner_store_as(struct runner *r, const struct flow_step *s, struct row_source rows,
                            struct error *err)
{
    struct row_source named = rows;
    struct thinner t = {.rows = rows,
                        .is_used = runner_state(r, s)->is_used,
                        .row = binder_new(r->flow->binder, s->column_count + 1, sizeof *t.row)};
    if (rows.from != r->work)
        named = (struct row_source){.pour = pour_thinned, .from = &t};
    named.shape = runner_shape(r, s);
    return runner_store(r, named, err);
}

/* What each step is needed for */

/* What gives a plan's rows their order, if they have one. */
static const struct plan *base_of(const struct plan *plan)
{
    while (plan->kind == PLAN_PROJECT || plan->kind == PLAN_LIMIT)
        plan = plan->left;
    return plan;
}

static struct step_state *scanned_state(struct runner *r, const struct plan *scan)
{
    return runner_state(r, flow_find(r->flow, scan->scan.table));
}

static void note_order(struct runner *r, const struct plan *plan)
{
    if (base_of(plan)->kind == PLAN_SCAN)
        scanned_state(r, base_of(plan))->is_order_seen = true;
}

static bool note_scan(void *context, const struct plan *plan)
{
    struct runner *r = context;
    if (plan->kind == PLAN_LIMIT)
        note_order(r, plan);
    const struct flow_step *s =
        plan->kind == PLAN_SCAN ? flow_find(r->flow, plan->scan.table) : NULL;
    if (s) {
        struct step_state *state = runner_state(r, s);
        state->uses++;
        for (size_t i = 0; i < plan->scan.field_count; i++)
            state->is_used[flow_column(s, plan->scan.fields[i].path)] = true;
    }
    return true;
}

/* Later steps come first. */
static void note_needs(struct runner *r, const struct flow_step *s)
{
    if (!s->plan)
        return;
    plan_walk(s->plan, note_scan, r);
    if (s->kind != FLOW_QUERY || runner_state(r, s)->is_order_seen)
        note_order(r, s->plan);
}

static bool is_steady(void *context, struct expr *x)
{
    bool steady = x->kind != EXPR_CALL || !x->function->varies;
    for (size_t i = 0; steady && i < x->count; i++)
        steady = is_steady(context, x->args[i]);
    return steady;
}

static bool is_steady_plan(void *context, const struct plan *plan)
{
    return plan_visit_expressions(plan, is_steady, context);
}

struct sounding {
    struct runner *runner;
    size_t depth;
};

static bool sound(void *context, struct flow_step *input)
{
    struct sounding *s = context;
    s->depth = MAX(s->depth, runner_state(s->runner, input)->depth);
    return true;
}

static bool is_worth_storing(struct runner *r, const struct flow_step *s)
{
    struct step_state *state = runner_state(r, s);
    struct sounding below = {r, 0};
    flow_visit_inputs(r->flow, s, sound, &below);
    const struct plan *base = base_of(s->plan);
    state->is_sorted =
        base->kind == PLAN_SORT || (base->kind == PLAN_SCAN && scanned_state(r, base)->is_sorted);
    bool keeps_order = state->is_sorted && state->is_order_seen; /* which a table would lose */
    bool is_small =
        state->uses == 1 && below.depth < DEEPEST_INLINED && !trait(&s->traits, TRAIT_FENCED);
    if (state->uses == 0 || ((is_small || keeps_order) && plan_walk(s->plan, is_steady_plan, NULL)))
        state->depth = below.depth + 1;
    return state->depth == 0;
}

/* Steps */

static const char *relation_of(void *context, const struct flow_step *s)
{
    const struct runner *r = ((const struct flow_db *)context)->user;
    const struct step_state *state = map_find(&r->states, ADDRESS_KEY(s));
    return state ? state->relation : NULL;
}

static struct sql_host host_of(struct runner *r)
{
    struct sql_host host = r->work->host;
    host.context = r->work;
    host.relation = relation_of;
    r->work->user = r;
    return host;
}

static bool select_rows(struct runner *r, const struct plan *plan, const struct dataset *shape,
                        struct row_source *rows, struct error *err)
{
    struct sql_host host = host_of(r);
    const char *sql = sql_select(r->flow, r->work->dialect, &host, plan);
    *rows = flow_db_rows(r->work, sql, shape);
    return sql && (r->work->dialect != SQL_HOSTED || runner_index(r, plan, err));
}

bool runner_source(struct runner *r, const struct dataset *d, struct row_source *inner,
                   struct row_source *rows, struct error *err)
{
    if (d->kind == DATASET_ROWS) {
        *rows = source_listed(d);
    } else if (d->path) {
        *rows = drafts_rows(&r->drafts, d);
    } else if (d->kind == DATASET_TABLE && r->tables) {
        const char *table = sql_table_name(r->flow, r->tables->dialect, d);
        *inner = flow_db_rows(r->tables, flow_db_select(r->tables, r->flow, table, d), d);
        *rows = source_fitted(inner, d);
    } else {
        return error_set(err, "nothing gives the rows of %s; add --input %s=FILE, or --db",
                         dataset_title(r->flow, d), d->name);
    }
    return true;
}

static bool run_read(struct runner *r, size_t position, struct error *err)
{
    const struct flow_step *s = r->flow->steps[position];
    if (s->dataset->kind == DATASET_TABLE)
        return runner_read_table(r, position, err);
    struct row_source inner, rows;
    return runner_source(r, s->dataset, &inner, &rows, err) &&
           (runner_state(r, s)->relation = runner_store_as(r, s, rows, err));
}

static bool run_query(struct runner *r, size_t position, struct error *err)
{
    const struct flow_step *s = r->flow->steps[position];
    struct row_source rows;
    if (s->view && r->tables && !runner_make_view(r, s, err))
        return false;
    return !is_worth_storing(r, s) ||
           (select_rows(r, s->plan, runner_shape(r, s), &rows, err) &&
            (runner_state(r, s)->relation = runner_store_as(r, s, rows, err)));
}

static bool run_write(struct runner *r, size_t position, struct error *err)
{
    const struct flow_step *s = r->flow->steps[position];
    const struct dataset *d = s->dataset;
    struct sql_host host = host_of(r);
    const char *change =
        r->tables == r->work && !d->path ? sql_change(r->flow, SQL_POSTGRES, &host, s) : NULL;
    if (change)
        return flow_db_run(r->work, change, err);
    struct row_source rows = source_listed(d);
    if ((s->plan && !select_rows(r, s->plan, d, &rows, err)) ||
        !r->watch(r->context, s, &rows, err))
        return false;
    if (d->kind == DATASET_TABLE)
        return runner_write_listed(r, s, rows, err);
    for (size_t i = 0; r->work->dialect == SQL_HOSTED && i < d->field_count; i++)
        if (d->fields[i].type.type == TYPE_JSON)
            sql_note_json(r->flow, s->at);
    return d->kind != DATASET_FILE || !d->path || drafts_write(&r->drafts, d, s->mode, rows, err);
}

static bool run_drop(struct runner *r, size_t position, struct error *err)
{
    const struct flow_step *s = r->flow->steps[position];
    if (!r->watch(r->context, s, NULL, err))
        return false;
    if (s->dataset->kind == DATASET_TABLE)
        return runner_drop_table(r, s, err);
    return !s->dataset->path || drafts_drop(&r->drafts, s->dataset, err);
}

static bool run_stream(struct runner *r, size_t position, struct error *err)
{
    const struct flow_step *s = r->flow->steps[position];
    struct row_source rows;
    return select_rows(r, s->plan, s->feed, &rows, err) &&
           (runner_state(r, s)->relation = runner_stream(r, s, rows, err));
}

bool runner_go(struct runner *r)
{
    static bool (*const runs[])(struct runner * r, size_t position, struct error * err) = {
        [FLOW_READ] = run_read, [FLOW_QUERY] = run_query,   [FLOW_WRITE] = run_write,
        [FLOW_DROP] = run_drop, [FLOW_STREAM] = run_stream,
    };
    struct flow *f = r->flow;
    if (!flow_refuse_black_boxes(f, "be run"))
        return false;
    flow_lower(f, r->work->dialect == SQL_HOSTED ? LACKS_BAG_OPERATIONS : 0);
    for (size_t i = f->step_count; i-- > 0 && !flow_failed(f);)
        note_needs(r, f->steps[i]);
    struct error err;
    if (!flow_failed(f) && !runner_take_back(r, &err))
        refuse(f->binder, 0, "%s", err.text);
    for (size_t i = 0; i < f->step_count && !flow_failed(f); i++) {
        r->work->failed_at = 0;
        if (!runs[f->steps[i]->kind](r, i, &err) && !flow_failed(f))
            refuse(f->binder, r->work->failed_at ? r->work->failed_at : f->steps[i]->at, "%s",
                   err.text);
    }
    return !flow_failed(f);
}

void runner_free(struct runner *r)
{
    drafts_free(&r->drafts);
    map_free(&r->states);
}
