/* The form of a source's query, and the types of its columns. */
#include "flow/topology_in/amend.h"

#include "flow/sql_in/sql_in.h"
#include "operators/postgres/source_sql.h"

#include <ctype.h>

#define CLAUSES "group having window union intersect except order limit offset fetch for "

/* As SQL reads it; NULL if the token is no name. */
static const char *name_of(struct binder *b, struct slice t)
{
    if (t.size > 2 && t.data[0] == '"' && !memchr(t.data + 1, '"', t.size - 2))
        return binder_format(b, "%.*s", (int)t.size - 2, t.data + 1);
    if (t.size == 0 || !(isalpha((unsigned char)t.data[0]) || t.data[0] == '_') ||
        memchr(t.data, '\'', t.size))
        return NULL;
    char *name = arena_copy(binder_arena(b), t);
    for (char *c = name; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return name;
}

static enum query_form form_after_table(struct slice t)
{
    if (!sql_token_is(t, "where "))
        return t.size == 0 || t.data[0] == ';' ? QUERY_BARE : QUERY_OTHER;
    for (int depth = 0; t.size > 0; t = sql_token_after(t)) {
        depth += (t.data[0] == '(') - (t.data[0] == ')');
        if (depth == 0 && sql_token_is(t, "or " CLAUSES))
            return QUERY_OTHER;
    }
    return QUERY_WHERE;
}

static bool is_plain(const struct dataset_field *field)
{
    return !trait(&field->traits, "database type") && !trait(&field->traits, "obstacle") &&
           !trait(&field->traits, "loose collation");
}

/* The types that a file's values suggest need not be the table's. */
static bool is_known(const struct dataset *table)
{
    return table && !table->path && table->field_count > 0;
}

/* Such a query needs no more than its table's columns, of whatever types the others are. */
static bool read_simple(struct blueprint *p, size_t at, struct query_shape *shape)
{
    struct slice t = sql_token_after((struct slice){shape->statement.data, 0});
    struct traits named = {0};
    if (!sql_token_is(t, "select "))
        return false;
    do {
        t = sql_token_after(t);
        const char *name = sql_token_is(t, "* ") ? "*" : name_of(p->b, t);
        if (!name || sql_token_is(t, "user current_user current_date null true false "))
            return false;
        trait_set(p->flow, &named, name, "yes");
        t = sql_token_after(t);
    } while (sql_token_is(t, ", "));
    if (!sql_token_is(t, "from "))
        return false;
    t = sql_token_after(t);
    const char *schema = NULL, *name = name_of(p->b, t);
    if (name && sql_token_is(sql_token_after(t), ". ")) {
        schema = strcmp(name, "public") == 0 ? NULL : name;
        t = sql_token_after(sql_token_after(t));
        name = name_of(p->b, t);
    }
    enum query_form form = name ? form_after_table(sql_token_after(t)) : QUERY_OTHER;
    const struct dataset *table =
        form != QUERY_OTHER ? flow_table(p->flow, schema, name, at) : NULL;
    if (!is_known(table))
        return false;
    shape->form = form;
    for (const struct dataset_field *x = table->fields; x < table->fields + table->field_count; x++)
        if (is_plain(x) && (trait(&named, "*") || trait(&named, x->name)))
            *APPEND(p->b, shape->columns->fields, shape->columns->field_count) = *x;
    return true;
}

/* Whether a column of a plan is a table's, unchanged, whose type is what the flow takes it for. */
static bool comes_plain(struct flow *f, const struct plan *plan, const struct column *column)
{
    if (!plan || plan->kind >= PLAN_UNION)
        return false;
    for (size_t i = 0; i < plan->binding_count; i++)
        if (plan->bindings[i].column == column)
            return plan->bindings[i].expr->kind == EXPR_COLUMN &&
                   comes_plain(f, plan->left, plan->bindings[i].expr->column);
    for (size_t i = 0; i < plan->scan.field_count; i++) {
        if (plan->scan.fields[i].column != column)
            continue;
        const struct flow_step *s = flow_find(f, plan->scan.table);
        size_t k = flow_column(s, plan->scan.fields[i].path);
        return s->kind == FLOW_READ && is_plain(&s->dataset->fields[k]);
    }
    return comes_plain(f, plan->left, column) || comes_plain(f, plan->right, column);
}

static void read_other(struct blueprint *p, const struct station *source, struct query_shape *shape)
{
    struct flow *f = p->flow;
    size_t first_step = f->step_count, remarks = f->remark_count;
    const char *query = source_first_query(p, source);
    const struct plan *rows = query ? sql_read_query(f, query, source->at) : NULL;
    bool is_all_plain = true;
    for (size_t i = first_step; i < f->step_count; i++) {
        const struct dataset *d = f->steps[i]->dataset;
        if (d && d->kind == DATASET_TABLE && !is_known(d))
            refuse(p->b, source->at, "the types of \"%s\" are only guessed; give --schema or --db",
                   d->name);
        for (size_t k = 0; d && k < d->field_count; k++)
            is_all_plain &= is_plain(&d->fields[k]);
    }
    for (size_t i = 0; rows && !flow_failed(f) && i < rows->column_count; i++) {
        const struct column *c = rows->columns[i];
        if (c->type != TYPE_TEXT || is_all_plain || comes_plain(f, rows, c))
            dataset_add_field(f, shape->columns, c->name, c->declared);
    }
    while (f->step_count > first_step)
        flow_remove(f, f->steps[f->step_count - 1]);
    f->remark_count = remarks;
}

bool shape_of_query(struct blueprint *p, const struct station *source, struct query_shape *shape)
{
    const json_t *own = json_object_get(source->options, "postgres");
    const char *query = json_string_value(station_option(p, source, own, "query"));
    if (!query)
        return false;
    struct slice statement = sql_outline(query).statement;
    const char *start = sql_token_after((struct slice){query, 0}).data;
    *shape = (struct query_shape){.statement = slice_from(statement, (size_t)(start - query)),
                                  .columns = dataset_new(p->flow, DATASET_ROWS, source->name)};
    if (!read_simple(p, source->at, shape))
        read_other(p, source, shape);
    return !flow_failed(p->flow);
}

const struct dataset_field *shape_column(const struct query_shape *shape, const char *name)
{
    for (size_t i = 0; name && i < shape->columns->field_count; i++)
        if (strcmp(shape->columns->fields[i].name, name) == 0)
            return &shape->columns->fields[i];
    return NULL;
}
