/* A flow has UPDATE and DELETE as writes of all the rows that they leave. Here they become those
 * statements again, so that other rows, triggers and foreign keys are not touched. */
#include "flow/sql_out/writer.h"

/* The read that a scan is of, if it has the rows and the columns that the write is to replace. */
static const struct flow_step *find_read(const struct flow *f, const struct flow_step *write,
                                         const struct plan *scan)
{
    const struct flow_step *read = flow_find(f, scan->scan.table), *last = NULL;
    const struct dataset *d = write->dataset;
    if (!read || read->kind != FLOW_READ || !dataset_same(read->dataset, d) ||
        read->dataset->field_count != d->field_count)
        return NULL;
    for (size_t i = 0; i < d->field_count; i++)
        if (strcmp(d->fields[i].name, read->dataset->fields[i].name) != 0)
            return NULL;
    for (size_t i = 0; i < f->step_count && f->steps[i] != write; i++) {
        const struct flow_step *s = f->steps[i];
        if (s == read || (s->dataset && s->kind != FLOW_READ && dataset_same(s->dataset, d)))
            last = s;
    }
    return last == read ? read : NULL;
}

static bool is_old_value(const struct table_change *c, const struct column *column, size_t field)
{
    const struct scan *scan = &c->scan->scan;
    for (size_t i = 0; i < scan->field_count; i++)
        if (scan->fields[i].column == column)
            return flow_column(c->read, scan->fields[i].path) == field;
    return false;
}

/* What a field is set to, or NULL if it stays. */
static struct expr *setting_of(const struct table_change *c, size_t field)
{
    struct expr *x = c->project ? c->project->bindings[field].expr : NULL;
    return x && !is_old_value(c, x->column, field) ? x : NULL;
}

static bool lacks_subquery(void *context, struct expr *x)
{
    for (size_t i = 0; i < x->count; i++)
        if (!lacks_subquery(context, x->args[i]))
            return false;
    return !x->subquery;
}

bool sqlw_find_change(const struct flow *f, const struct flow_step *s, struct table_change *c)
{
    if (s->kind != FLOW_WRITE || s->mode != WRITE_REPLACE || !s->plan ||
        s->dataset->kind != DATASET_TABLE)
        return false;
    const struct plan *plan = s->plan;
    *c = (struct table_change){.project = plan->kind == PLAN_PROJECT ? plan : NULL};
    plan = c->project ? plan->left : plan;
    c->keeps = plan->kind == PLAN_FILTER ? plan->condition : NULL;
    c->scan = c->keeps ? plan->left : plan;
    c->read = c->scan->kind == PLAN_SCAN ? find_read(f, s, c->scan) : NULL;
    for (size_t i = 0; c->read && i < s->plan->column_count; i++) {
        if (!c->project && !is_old_value(c, s->plan->columns[i], i))
            return false;
        c->sets |= setting_of(c, i) != NULL;
    }
    c->sets_by_subquery = c->sets && !plan_visit_expressions(c->project, lacks_subquery, NULL);
    return c->read && !(c->sets && c->keeps);
}

/* The condition that every setting has as CASE WHEN it THEN ... ELSE the old value; or NULL. */
static struct expr *common_condition(const struct table_change *c)
{
    struct expr *condition = NULL;
    for (size_t i = 0; i < c->project->binding_count; i++) {
        const struct expr *x = setting_of(c, i);
        if (!x)
            continue;
        if (x->kind != EXPR_CASE || x->count != 3 || !is_old_value(c, x->args[2]->column, i) ||
            (condition && !expr_equal(condition, x->args[0], false)))
            return NULL;
        condition = x->args[0];
    }
    return condition;
}

static struct expr *deleted_rows(struct sql_writer *w, struct expr *keeps, size_t at)
{
    struct binder *b = w->binder;
    if (!keeps)
        return expr_constant(b, value_of(TYPE_BOOLEAN, false), at);
    if (sqlw_calls(keeps, "not") && sqlw_calls(keeps->args[0], "is true"))
        return keeps->args[0]->args[0];
    if (sqlw_calls(keeps, "not") && keeps->args[0]->kind == EXPR_EXISTS)
        return keeps->args[0];
    return expr_function(b, "not", EXPRS(expr_function(b, "is true", &keeps, 1, at)), at);
}

static const char *write_settings(struct sql_writer *w, const struct table_change *c,
                                  const char *const *names, bool has_condition)
{
    const char **items = sqlw_texts(w, c->project->binding_count);
    size_t count = 0;
    for (size_t i = 0; i < c->project->binding_count; i++) {
        struct expr *x = setting_of(c, i);
        if (!x)
            continue;
        x = has_condition ? x->args[1] : x;
        struct fragment value = x->kind == EXPR_CONSTANT
                                    ? sqlw_constant(w, x->constant, expr_declared(x), true, x->at)
                                    : sqlw_expr(w, x);
        items[count++] = sqlw_format(w, "%s = %s", names[i], value.text);
    }
    return sqlw_list(w, "SET", items, count);
}

const char *sqlw_change(struct sql_writer *w, const struct flow_step *s,
                        const struct table_change *c)
{
    sqlw_prepare(w, s->plan);
    const struct relation *table =
        sqlw_table(w, c->read, sql_table_name(w->flow, w->dialect, s->dataset), s->dataset->name,
                   sql_field_names(w->flow, w->dialect, s->dataset));
    struct block *b = sqlw_open(w, table);
    struct source *target = b->from[0].source;
    for (size_t i = 0; i < c->scan->scan.field_count; i++) {
        const struct field *field = &c->scan->scan.fields[i];
        sqlw_mean(w, field->column, &target->columns[flow_column(c->read, field->path)]);
    }
    target->alias = sqlw_name(w, target->wish);
    w->scope = b;
    struct expr *condition = c->sets ? common_condition(c) : deleted_rows(w, c->keeps, s->at);
    const char *head = c->sets ? sqlw_format(w, "UPDATE %s\n%s", table->text,
                                             write_settings(w, c, table->names, condition != NULL))
                               : sqlw_operator(w, "clear", FRAGMENTS(sqlw_atom(table->text))).text;
    if (condition)
        head = sqlw_format(w, "%s\nWHERE %s", head, sqlw_indent(w, sqlw_expr(w, condition).text));
    w->scope = NULL;
    return sqlw_finish(w, head);
}

const bool *sql_fields_set(struct flow *f, const struct flow_step *write)
{
    struct table_change c;
    if (!sqlw_find_change(f, write, &c) || !c.sets)
        return NULL;
    bool *is_set = binder_new(f->binder, write->dataset->field_count, sizeof *is_set);
    for (size_t i = 0; i < write->dataset->field_count; i++)
        is_set[i] = setting_of(&c, i) != NULL;
    return is_set;
}

const char *sql_change(struct flow *f, enum sql_dialect dialect, const struct sql_host *host,
                       const struct flow_step *write)
{
    struct table_change c;
    if (!sqlw_find_change(f, write, &c))
        return NULL;
    struct sql_writer w;
    sqlw_begin(&w, f, dialect);
    w.host = host;
    const char *statement = sqlw_change(&w, write, &c);
    sqlw_end(&w);
    return flow_failed(f) ? NULL : statement;
}
