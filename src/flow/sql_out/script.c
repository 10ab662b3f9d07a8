/* A flow as a script. Queries are computed by the statements that use them, and so later than they
 * stand in the flow; whatever would be different by then is copied to a temporary table. */
#include "flow/rewrite/rewrite.h"
#include "flow/sql_out/writer.h"

#include <stdlib.h>

/* What the rest of the flow does with a step. */
struct demand {
    size_t readers;
    size_t last;      /* the position of the last statement that needs its rows */
    bool is_outdated; /* it is, or rests on, a table that changes before then */
};

struct scheduler {
    struct sql_writer *writer;
    struct demand *demands;
    size_t current;
};

static bool add_demand(void *context, struct flow_step *input)
{
    struct scheduler *s = context;
    struct demand *d = &s->demands[sqlw_position(s->writer, input)];
    d->readers++;
    d->last = MAX(d->last, s->demands[s->current].last);
    return true;
}

static bool inherit_age(void *context, struct flow_step *input)
{
    struct scheduler *s = context;
    s->demands[s->current].is_outdated |= s->demands[sqlw_position(s->writer, input)].is_outdated;
    return true;
}

/* A statement does not see what it writes, save in a subquery of SQLite's UPDATE. But an INSERT
 * sees the DELETE before it. */
static bool disturbs_itself(const struct sql_writer *w, const struct flow_step *s,
                            const struct flow_step *read, struct demand d)
{
    struct table_change c;
    if (!sqlw_find_change(w->flow, s, &c))
        return s->mode == WRITE_REPLACE;
    return w->dialect == SQL_SQLITE && c.sets_by_subquery && (c.read != read || d.readers > 1);
}

static bool changes_in_time(const struct sql_writer *w, size_t read, struct demand d)
{
    const struct flow *f = w->flow;
    for (size_t i = read + 1; i <= d.last; i++) {
        const struct flow_step *s = f->steps[i];
        bool changes = s->kind == FLOW_DROP ||
                       (s->kind == FLOW_WRITE && (s->mode == WRITE_REPLACE || s->plan));
        if (changes && dataset_disturbs(s->dataset, f->steps[read]->dataset) &&
            (i < d.last || disturbs_itself(w, s, f->steps[read], d)))
            return true;
    }
    return false;
}

static void find_demands(struct scheduler *s)
{
    struct flow *f = s->writer->flow;
    for (s->current = f->step_count; s->current-- > 0;) {
        const struct flow_step *step = f->steps[s->current];
        if (step->kind == FLOW_WRITE)
            s->demands[s->current].last = s->current;
        flow_visit_inputs(f, step, add_demand, s);
    }
    for (s->current = 0; s->current < f->step_count; s->current++) {
        struct demand *d = &s->demands[s->current];
        d->is_outdated =
            f->steps[s->current]->kind == FLOW_READ && changes_in_time(s->writer, s->current, *d);
        flow_visit_inputs(f, f->steps[s->current], inherit_age, s);
    }
}

static bool is_steady(void *context, struct expr *x)
{
    for (size_t i = 0; i < x->count; i++)
        if (!is_steady(context, x->args[i]))
            return false;
    return x->kind != EXPR_CALL || !x->function->varies;
}

static bool is_repeatable(void *context, const struct plan *plan)
{
    return plan_visit_expressions(plan, is_steady, context);
}

/* Makes a temporary table of a step's rows. */
static void keep_rows(struct sql_writer *w, const struct flow_step *s)
{
    const struct plan *scan = flow_scan(w->flow, s, s->at);
    w->keeping = s;
    struct block *b = sqlw_start(w, scan);
    w->keeping = NULL;
    b->name = s->name;
    w->states[sqlw_position(w, s)].copy =
        sqlw_store(w, b, scan->columns, scan->column_count, true, true);
}

static void write_read(struct sql_writer *w, const struct flow_step *s, struct demand d)
{
    if (trait(&s->dataset->traits, SETTLED_FILE) && !sqlw_last_touch(w, s)) {
        sqlw_note_file(w, s);
        sqlw_create(w, s, true);
    }
    bool is_listed = s->dataset->kind == DATASET_ROWS;
    if (d.is_outdated || (is_listed && d.readers > 1 && w->nesting != NESTING_FULL))
        keep_rows(w, s);
}

static void write_query(struct sql_writer *w, const struct flow_step *s, struct demand d,
                        bool varies)
{
    if (s->view) {
        if (d.is_outdated && d.last > 0)
            keep_rows(w, s);
        sqlw_view(w, s);
    } else if (d.readers > 1 && d.last > 0 && (w->nesting != NESTING_FULL || varies)) {
        keep_rows(w, s);
    }
}

/* For flow_visit_inputs(): whether an input would give the same rows again. */
static bool is_settled(void *context, struct flow_step *input)
{
    const struct sql_writer *w = context;
    const struct step_state *state = &w->states[sqlw_position(w, input)];
    return state->copy || !state->varies;
}

static void check_schema(struct sql_writer *w, const struct flow_step *s)
{
    const struct dataset *d = s->dataset;
    if (d && d->schema && w->dialect == SQL_SQLITE && strcmp(d->schema, "public") != 0)
        flow_remark(w->flow, s->at, "SQLite has no schemas; ATTACH a database as %s first",
                    d->schema);
}

static void write_step(struct sql_writer *w, size_t position, struct demand d)
{
    const struct flow_step *s = w->flow->steps[position];
    binder_mark(w->binder, s->at);
    check_schema(w, s);
    if (s->kind == FLOW_READ) {
        write_read(w, s, d);
    } else if (s->kind == FLOW_QUERY) {
        w->states[position].varies = !plan_walk(s->plan, is_repeatable, NULL) ||
                                     !flow_visit_inputs(w->flow, s, is_settled, w);
        write_query(w, s, d, w->states[position].varies);
    } else if (s->kind == FLOW_WRITE) {
        sqlw_write(w, s);
    } else if (s->kind == FLOW_DROP) {
        sqlw_drop(w, s);
    } else {
        refuse(w->binder, s->at, "%s cannot be translated to SQL", s->name);
    }
}

void sqlw_script(struct flow *f, enum sql_dialect dialect, enum nesting nesting, struct buf *out)
{
    flow_lower(f, dialect == SQL_SQLITE ? LACKS_BAG_OPERATIONS : 0);
    if (flow_failed(f))
        return;
    struct sql_writer w;
    sqlw_begin(&w, f, dialect);
    w.nesting = nesting;
    struct scheduler s = {&w, mem_zeroed(f->step_count + 1, sizeof *s.demands), 0};
    find_demands(&s);
    for (size_t i = 0; i < f->step_count && !flow_failed(f); i++)
        write_step(&w, i, s.demands[i]);
    free(s.demands);

    if (dialect == SQL_SQLITE)
        buf_add(out, SLICE_LITERAL("-- dialect: sqlite\n\n"));
    else if (w.uses_zone)
        buf_add(out, SLICE_LITERAL("SET TIME ZONE 'UTC';\n\n"));
    buf_add(out, buf_slice(&w.script));
    for (size_t i = 0; i < w.temporary_count; i++)
        buf_format(out, "%s%s;\n", i == 0 ? "\n" : "",
                   sqlw_operator(&w, "drop", FRAGMENTS(sqlw_atom(w.temporaries[i]))).text);
    sqlw_end(&w);
}
