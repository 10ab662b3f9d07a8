/* Views that stay in the user's database. Within the run, each is a query like any other. */
#include "flow/run/run.h"

struct view_survey {
    struct flow *flow;
    struct map seen;
};

static bool is_in_database(void *context, struct flow_step *s)
{
    struct view_survey *v = context;
    bool *is_seen = map_add(&v->seen, ADDRESS_KEY(s), sizeof *is_seen), was_seen = *is_seen;
    *is_seen = true;
    if (s->kind == FLOW_QUERY)
        return was_seen || flow_visit_inputs(v->flow, s, is_in_database, v);
    return s->kind == FLOW_READ && !s->dataset->path;
}

bool runner_drop_views(struct runner *r, const struct flow_step *s, struct error *err)
{
    const char *first = sql_dropping_views(r->flow, r->tables->dialect, s, true);
    const char *second = sql_dropping_views(r->flow, r->tables->dialect, s, false);
    return (!first || flow_db_run(r->tables, first, err)) &&
           (!second || flow_db_run(r->tables, second, err));
}

bool runner_make_view(struct runner *r, const struct flow_step *s, struct error *err)
{
    struct flow *f = r->flow;
    struct flow_db *db = r->tables;
    if (!runner_drop_views(r, s, err))
        return false;
    struct view_survey survey = {.flow = f};
    bool can_stay = flow_visit_inputs(f, s, is_in_database, &survey);
    map_free(&survey.seen);
    if (!can_stay) {
        flow_remark(f, s->at, "the view %s uses rows from outside the database, so it is not kept",
                    s->view);
        return true;
    }
    struct dataset *view = dataset_new(f, DATASET_TABLE, s->view);
    const char *name = sql_table_name(f, db->dialect, view);
    const char *select = sql_select(f, db->dialect, NULL, s->plan);
    bool replaces = db->dialect == SQL_POSTGRES;
    return select &&
           (replaces ||
            flow_db_run(db, binder_format(f->binder, "DROP VIEW IF EXISTS %s", name), err)) &&
           flow_db_run(db,
                       binder_format(f->binder, "CREATE %sVIEW %s (%s) AS %s",
                                     replaces ? "OR REPLACE " : "", name,
                                     flow_db_columns(db, f, runner_shape(r, s)), select),
                       err);
}
