/* What the columns of plans stand for, and what it would cost to write that in their place. */
#include "flow/sql_out/writer.h"

enum {
    HEAVY = 12 /* a weight above which an expression is not written twice */
};

struct meaning *sqlw_meaning(const struct sql_writer *w, const struct column *column)
{
    struct meaning **found = map_find(&w->meanings, ADDRESS_KEY(column));
    if (found)
        return *found;
    /* A subquery's own column, before that is built; or any column after an error. */
    struct meaning *none = binder_new(w->binder, 1, sizeof *none);
    none->scale = NO_SCALE;
    return none;
}

void sqlw_mean(struct sql_writer *w, const struct column *column, struct meaning *m)
{
    *(struct meaning **)map_add(&w->meanings, ADDRESS_KEY(column), sizeof(struct meaning *)) = m;
}

static void weigh(const struct sql_writer *w, const struct expr *x, struct meaning *sum)
{
    if (x->kind == EXPR_COLUMN) {
        const struct meaning *m = sqlw_meaning(w, x->column);
        sum->weight += MIN(m->weight, HEAVY + 1);
        sum->has_window |= m->has_window;
    } else if (x->kind != EXPR_CONSTANT) {
        sum->weight += x->subquery || sqlw_calls(x, "random") ? HEAVY + 1 : 2;
    }
    for (size_t i = 0; i < x->count; i++)
        weigh(w, x->args[i], sum);
}

void sqlw_define(struct sql_writer *w, const struct column *column, struct expr *x)
{
    if (x->kind == EXPR_COLUMN) {
        sqlw_mean(w, column, sqlw_meaning(w, x->column));
        return;
    }
    struct meaning *m = binder_new(w->binder, 1, sizeof *m);
    *m = (struct meaning){.expr = x, .scale = sqlw_scale(w, x)};
    weigh(w, x, m);
    sqlw_mean(w, column, m);
}

/* Engines compute an aggregate once, however often it is written. */
void sqlw_define_summary(struct sql_writer *w, const struct summary *s, const struct plan *over)
{
    struct meaning *m = binder_new(w->binder, 1, sizeof *m);
    *m = (struct meaning){.summary = s,
                          .over = over,
                          .scale = sqlw_summary_scale(w, s),
                          .weight = 2,
                          .has_window = over != NULL};
    sqlw_mean(w, s->column, m);
}

struct surveyor {
    struct sql_writer *writer;
    const struct plan *plan;
    struct survey survey;
    bool is_within; /* a subquery */
};

static bool survey_expr(void *context, struct expr *x);

static bool survey_plan(void *context, const struct plan *plan)
{
    return (!plan->left || survey_plan(context, plan->left)) &&
           (!plan->right || survey_plan(context, plan->right)) &&
           plan_visit_expressions(plan, survey_expr, context);
}

static void survey_column(struct surveyor *s, struct meaning *m, bool is_whole)
{
    enum plan_kind kind = s->plan->kind;
    s->survey.reads_window |= m->has_window;
    /* There an aggregate would be taken for the subquery's own. */
    if (s->is_within && (m->summary || (m->expr && m->expr->kind != EXPR_CONSTANT)))
        s->survey.repeats_work = true;
    if (m->weight <= HEAVY || (kind == PLAN_SORT && is_whole))
        return;
    bool hides_input = kind == PLAN_PROJECT || kind == PLAN_AGGREGATE;
    s->survey.repeats_work |= !hides_input || ++m->uses > 1;
}

static bool survey_expr(void *context, struct expr *x)
{
    struct surveyor *s = context;
    bool was_within = s->is_within;
    s->survey.varies |= sqlw_calls(x, "random");
    if (x->kind == EXPR_COLUMN)
        survey_column(s, sqlw_meaning(s->writer, x->column), false);
    /* For SQLite, the left side of ANY and ALL may move into the subquery. */
    s->is_within |= x->subquery && s->writer->dialect != SQL_POSTGRES;
    for (size_t i = 0; i < x->count; i++)
        survey_expr(s, x->args[i]);
    s->is_within = true;
    if (x->subquery)
        survey_plan(s, x->subquery);
    s->is_within = was_within;
    return true;
}

static bool survey_whole(void *context, struct expr *x)
{
    struct surveyor *s = context;
    if (x->kind != EXPR_COLUMN)
        return survey_expr(s, x);
    survey_column(s, sqlw_meaning(s->writer, x->column), true);
    return true;
}

struct survey sqlw_survey(struct sql_writer *w, const struct plan *plan)
{
    struct surveyor s = {.writer = w, .plan = plan};
    for (size_t i = 0; i < plan->left->column_count; i++)
        sqlw_meaning(w, plan->left->columns[i])->uses = 0;
    plan_visit_expressions(plan, survey_whole, &s);
    return s.survey;
}
