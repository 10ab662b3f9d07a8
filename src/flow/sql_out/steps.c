/* How a statement comes by the rows of the steps that it scans. A step that it scans once goes into
 * the block of its reader; any other becomes a relation. */
#include "flow/sql_out/writer.h"

#include <stdlib.h>

void sqlw_begin(struct sql_writer *w, struct flow *f, enum sql_dialect dialect)
{
    *w = (struct sql_writer){.flow = f,
                             .binder = f->binder,
                             .dialect = dialect,
                             .engine = dialect == SQL_POSTGRES ? "postgres" : "sqlite"};
    w->states = mem_zeroed(f->step_count + 1, sizeof *w->states);
    for (size_t i = 0; i < f->step_count; i++) {
        const struct flow_step *s = f->steps[i];
        *(size_t *)map_add(&w->positions, ADDRESS_KEY(s), sizeof i) = i;
        if (s->dataset && s->dataset->kind == DATASET_TABLE)
            sqlw_reserve(&w->taken, s->dataset->name);
        if (s->view)
            sqlw_reserve(&w->taken, s->view);
    }
}

void sqlw_end(struct sql_writer *w)
{
    free(w->states);
    map_free(&w->positions);
    map_free(&w->meanings);
    map_free(&w->taken);
    map_free(&w->taken_here);
    buf_free(&w->script);
    buf_free(&w->with);
}

/* A step that is not among those being written has the spare state after the last. */
size_t sqlw_position(const struct sql_writer *w, const struct flow_step *s)
{
    const size_t *position = map_find(&w->positions, ADDRESS_KEY(s));
    return position ? *position : w->flow->step_count;
}

static struct step_state *state_of(const struct sql_writer *w, const struct plan *scan)
{
    return &w->states[sqlw_position(w, flow_find(w->flow, scan->scan.table))];
}

struct relation *sqlw_table(struct sql_writer *w, const struct flow_step *s, const char *text,
                            const char *wish, const char **names)
{
    struct relation *r = binder_new(w->binder, 1, sizeof *r);
    *r = (struct relation){
        .text = text, .wish = wish, .is_named = true, .names = names, .count = s->column_count};
    r->scales = binder_new(w->binder, r->count + 1, sizeof *r->scales);
    for (size_t i = 0; i < r->count; i++)
        r->scales[i] = sqlw_declared_scale(s->columns[i]->declared);
    return r;
}

static struct relation *find_lasting(struct sql_writer *w, const struct flow_step *s)
{
    const char *hosted =
        w->host && w->host->relation ? w->host->relation(w->host->context, s) : NULL;
    if (hosted) {
        struct relation *r = sqlw_table(w, s, sqlw_format(w, "%s", hosted), s->name,
                                        sql_column_names(w->flow, w->dialect, s));
        r->is_named = false;
        return r;
    }
    if (s->kind == FLOW_QUERY || (s->kind == FLOW_READ && s->dataset->kind == DATASET_ROWS))
        return NULL;
    if (s->kind != FLOW_READ || s->dataset->kind != DATASET_TABLE) {
        refuse(w->binder, s->at, "SQL cannot read the rows of %s, which are in no table", s->name);
        return NULL;
    }
    return sqlw_table(w, s, sql_table_name(w->flow, w->dialect, s->dataset), s->dataset->name,
                      sql_field_names(w->flow, w->dialect, s->dataset));
}

static bool count_twice(void *context, const struct plan *plan)
{
    if (plan->kind == PLAN_SCAN)
        state_of(context, plan)->uses += 2;
    return true;
}

static void discount(struct sql_writer *w, const struct plan *plan)
{
    for (; plan; plan = plan->left) {
        if (plan->kind == PLAN_SCAN)
            state_of(w, plan)->uses--;
        discount(w, plan->right);
    }
}

/* A scan within an expression counts twice, since that may be written more than once. */
static void count_uses(struct sql_writer *w, const struct plan *plan)
{
    plan_walk(plan, count_twice, w);
    discount(w, plan);
}

static void build_step(struct sql_writer *w, const struct flow_step *s, struct step_state *state)
{
    struct block *b = s->plan ? sqlw_build(w, s->plan) : sqlw_rows(w, s);
    for (size_t i = 0; s->plan && i < s->column_count; i++)
        sqlw_mean(w, s->columns[i], sqlw_meaning(w, s->plan->columns[i]));
    b->name = s->name;
    bool is_stage = w->nesting != NESTING_FULL && (b->grouping || b->sorts) && s != w->keeping;
    bool is_fenced = trait(&s->traits, TRAIT_FENCED) != NULL;
    b->is_fenced |= is_fenced;
    if (state->uses > 1 || is_stage || is_fenced)
        state->shared = sqlw_store(w, b, s->columns, s->column_count, true, false);
    else
        state->block = b;
}

void sqlw_prepare(struct sql_writer *w, const struct plan *plan)
{
    struct flow *f = w->flow;
    map_free(&w->taken_here);
    map_free(&w->meanings);
    w->repeats = 0;
    for (struct step_state *s = w->states; s <= w->states + f->step_count; s++)
        *s = (struct step_state){.lasting = s->lasting, .copy = s->copy, .varies = s->varies};
    count_uses(w, plan);
    for (size_t i = f->step_count; i-- > 0;) {
        struct step_state *state = &w->states[i];
        if (state->uses == 0)
            continue;
        if (!state->lasting)
            state->lasting = find_lasting(w, f->steps[i]);
        /* A view outlives the temporary tables. */
        state->shared = state->copy && !w->in_view ? state->copy : state->lasting;
        if (!state->shared && f->steps[i]->plan)
            count_uses(w, f->steps[i]->plan);
    }
    for (size_t i = 0; i < f->step_count && !flow_failed(f); i++)
        if (w->states[i].uses > 0 && !w->states[i].shared)
            build_step(w, f->steps[i], &w->states[i]);
}

struct block *sqlw_start(struct sql_writer *w, const struct plan *plan)
{
    sqlw_prepare(w, plan);
    return sqlw_build(w, plan);
}

struct block *sqlw_scan(struct sql_writer *w, const struct plan *scan)
{
    const struct flow_step *s = flow_find(w->flow, scan->scan.table);
    const struct step_state *state = state_of(w, scan);
    if (!state->shared && !state->block) {
        refuse(w->binder, scan->at, "the rows of %s cannot be reached from here", scan->scan.table);
        return sqlw_block(w);
    }
    struct block *b = state->shared ? sqlw_open(w, state->shared) : state->block;
    for (size_t i = 0; i < scan->scan.field_count; i++) {
        const struct field *field = &scan->scan.fields[i];
        size_t k = flow_column(s, field->path);
        sqlw_mean(w, field->column,
                  state->shared ? &b->from[0].source->columns[k] : sqlw_meaning(w, s->columns[k]));
    }
    return b;
}

const char *sqlw_finish(struct sql_writer *w, const char *query)
{
    return w->with.size > 0 ? sqlw_format(w, "%s\n%s", sqlw_keep(w, &w->with), query) : query;
}

void sqlw_statement(struct sql_writer *w, const char *text)
{
    buf_format(&w->script, "%s%s%s;\n", w->script.size > 0 ? "\n" : "",
               w->comment ? w->comment : "", text);
    w->comment = NULL;
}

const char *sql_select(struct flow *f, enum sql_dialect dialect, const struct sql_host *host,
                       const struct plan *plan)
{
    struct sql_writer w;
    sqlw_begin(&w, f, dialect);
    w.host = host;
    struct block *b = sqlw_start(&w, plan);
    struct outputs outputs = {.columns = plan->columns,
                              .names =
                                  sqlw_column_names(f, dialect, plan->columns, plan->column_count),
                              .count = plan->column_count,
                              .is_ordered = true};
    const char *query = sqlw_finish(&w, sqlw_close(&w, b, outputs));
    sqlw_end(&w);
    return flow_failed(f) ? NULL : query;
}
