/* SQLite joins by nested loops, and orders them well only if it knows how many rows share a key. So
 * each stored column that a plan compares for equality with another gets an index and statistics.
 */
#include "flow/run/run.h"

/* Where the values of a column come from, unchanged: another column, or a stored one. */
struct origin {
    const struct column *column;
    const struct flow_step *step;
    size_t index;
};

struct indexer {
    struct runner *runner;
    struct map origins; /* by the address of a column; and the queries that have been seen */
    struct origin *keys;
    size_t key_count;
};

static void set_origin(struct indexer *x, const struct column *column, struct origin origin)
{
    *(struct origin *)map_add(&x->origins, ADDRESS_KEY(column), sizeof origin) = origin;
}

static bool has_column(const struct expr *e)
{
    bool has = e->kind == EXPR_COLUMN;
    for (size_t i = 0; !has && i < e->count; i++)
        has = has_column(e->args[i]);
    return has;
}

static bool find_keys(void *context, struct expr *e)
{
    struct indexer *x = context;
    bool is_equality = e->kind == EXPR_CALL && strcmp(e->function->name, "=") == 0;
    for (size_t i = 0; i < e->count; i++) {
        if (is_equality && e->args[i]->kind == EXPR_COLUMN && has_column(e->args[1 - i]))
            APPEND(x->runner->flow->binder, x->keys, x->key_count)->column = e->args[i]->column;
        find_keys(x, e->args[i]);
    }
    return true;
}

static bool survey(void *context, const struct plan *plan);

static void survey_scan(struct indexer *x, const struct plan *plan)
{
    const struct flow_step *s = flow_find(x->runner->flow, plan->scan.table);
    bool is_stored = runner_state(x->runner, s)->relation != NULL;
    for (size_t i = 0; i < plan->scan.field_count; i++) {
        size_t k = flow_column(s, plan->scan.fields[i].path);
        set_origin(x, plan->scan.fields[i].column,
                   is_stored ? (struct origin){.step = s, .index = k}
                             : (struct origin){.column = s->plan->columns[k]});
    }
    if (!is_stored && !map_find(&x->origins, ADDRESS_KEY(s))) {
        map_add(&x->origins, ADDRESS_KEY(s), 1);
        plan_walk(s->plan, survey, x);
    }
}

static bool survey(void *context, const struct plan *plan)
{
    struct indexer *x = context;
    if (plan->kind == PLAN_SCAN)
        survey_scan(x, plan);
    for (size_t i = 0; plan->kind == PLAN_PROJECT && i < plan->binding_count; i++)
        if (plan->bindings[i].expr->kind == EXPR_COLUMN)
            set_origin(x, plan->bindings[i].column,
                       (struct origin){.column = plan->bindings[i].expr->column});
    return !plan->condition || find_keys(x, plan->condition);
}

static bool add_index(struct runner *r, const struct origin *key, struct error *err)
{
    struct flow *f = r->flow;
    const char *relation = runner_state(r, key->step)->relation;
    const char *column = sql_column_names(f, SQL_HOSTED, key->step)[key->index];
    const char *name =
        sql_name(f, SQL_HOSTED,
                 binder_format(f->binder, "%s %s", relation, key->step->columns[key->index]->name));
    /* It is there already if the table is borrowed, or has been joined before. */
    struct error ignored;
    const char *probe =
        binder_format(f->binder, "SELECT 0 FROM %s INDEXED BY %s LIMIT 0", relation, name);
    return flow_db_run(r->work, probe, &ignored) ||
           (flow_db_run(
                r->work,
                binder_format(f->binder, "CREATE INDEX %s ON %s (%s)", name, relation, column),
                err) &&
            flow_db_run(r->work, binder_format(f->binder, "ANALYZE %s", name), err));
}

bool runner_index(struct runner *r, const struct plan *plan, struct error *err)
{
    struct indexer x = {.runner = r};
    plan_walk(plan, survey, &x);
    bool ok = true;
    for (size_t i = 0; ok && i < x.key_count; i++) {
        const struct origin *key = &x.keys[i];
        while (key && key->column)
            key = map_find(&x.origins, ADDRESS_KEY(key->column));
        ok = !key || add_index(r, key, err);
    }
    map_free(&x.origins);
    return ok;
}
