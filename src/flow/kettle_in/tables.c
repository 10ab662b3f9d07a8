/* Steps that read and write the tables of a database. */
#include "flow/kettle_in/steps.h"
#include "flow/sql_in/sql_in.h"

#include "flow/compose/connector.h"
#include <ctype.h>
#include <strings.h>

enum {
    MOST_INTEGER_DIGITS = 18
};

/* Lets a writer of transformations keep the connection. A flow has one database. */
static void note_connection(struct ktr *r, struct dataset *d)
{
    static const char *const options[] = {"server", "type",     "access",  "database",
                                          "port",   "username", "password"};
    const char *name = ktr_text(r->xml, "connection");
    if (!r->connection)
        r->connection = name;
    if (strcasecmp(r->connection, name) != 0)
        flow_remark(r->flow, r->at,
                    "the tables of the connections '%s' and '%s' are taken to be in one database",
                    r->connection, name);
    trait_set(r->flow, &d->traits, "connection", *name ? name : NULL);
    const struct xml *x = xml_child(r->root, "connection");
    while (x && strcasecmp(ktr_text(x, "name"), name) != 0)
        x = xml_again(x);
    for (size_t i = 0; i < COUNT_OF(options); i++)
        trait_set(r->flow, &d->traits, binder_format(r->b, "connection.%s", options[i]),
                  ktr_text_or(x, options[i], NULL));
}

static struct plan *sort_below(struct plan *plan)
{
    while (plan->kind == PLAN_PROJECT || plan->kind == PLAN_LIMIT)
        plan = plan->left;
    return plan->kind == PLAN_SORT ? plan : NULL;
}

/* Makes a key of the sort below a plan known above it. */
static struct expr *raise_key(struct ktr *r, struct plan *plan, const struct expr *key)
{
    if (plan->kind == PLAN_SORT || !binder_descend(r->b))
        return expr_copy(r->b, key, r->at);
    struct expr *x = raise_key(r, plan->left, key);
    binder_ascend(r->b);
    if (plan->kind == PLAN_LIMIT) {
        plan_list_columns(r->b, plan);
        return x;
    }
    return ktr_column_for(r, plan, "sort_key", x);
}

/* Kettle takes a decimal with no fraction for an Integer. */
static struct expr *column_value(struct ktr *r, const struct column *column)
{
    struct declared_type type = column->declared;
    struct expr *x = expr_column(r->b, column, r->at);
    bool is_whole = type.type == TYPE_NUMERIC && type.precision > 0 &&
                    type.precision <= MOST_INTEGER_DIGITS && type.scale == 0;
    return is_whole ? expr_cast(r->b, x, declared_plain(TYPE_INTEGER), r->at) : x;
}

static void take_result(struct ktr *r, struct ktr_rows *rows, struct plan *plan)
{
    *rows = (struct ktr_rows){.plan = plan};
    for (size_t i = 0; i < plan->column_count; i++)
        ktr_add(r, &rows->fields,
                ktr_field_of(plan->columns[i]->name, column_value(r, plan->columns[i])));
    const struct plan *sort = sort_below(plan);
    for (size_t i = 0; sort && i < sort->order_count && !ktr_stopped(r); i++) {
        const struct sort_key *key = &sort->order[i];
        struct ktr_field field = ktr_field_of("sort_key", raise_key(r, plan, key->expr));
        field.never_empty = true;
        ktr_add_key(r, &rows->order, (struct ktr_key){field, key->descending, key->nulls_first});
    }
}

static const struct ktr_outlet *read_input(struct ktr *r, struct ktr_rows *rows)
{
    ktr_forbid(r, r->xml, "lookup execute_each_row");
    ktr_ignore(r->xml, "connection lazy_conversion_active cached_row_meta_active row-meta");
    const char *sql = ktr_text(r->xml, "sql");
    if (ktr_flag(r->xml, "variables_active"))
        sql = ktr_expand(r, sql);
    int64_t limit = ktr_integer(r, r->xml, "limit", 0);
    if (ktr_stopped(r))
        return NULL;

    size_t first = r->flow->step_count;
    struct plan *plan = sql_read_query(r->flow, sql, r->at);
    if (!plan || flow_failed(r->flow)) {
        /* It may be valid in the dialect of its own database. */
        r->why = binder_format(r->b, "%s", binder_error(r->b)->error.text);
        return NULL;
    }
    for (size_t i = first; i < r->flow->step_count; i++)
        if (r->flow->steps[i]->dataset && r->flow->steps[i]->dataset->kind == DATASET_TABLE)
            note_connection(r, r->flow->steps[i]->dataset);
    take_result(r, rows, limit > 0 ? plan_limit(r->b, plan, 0, limit, r->at) : plan);
    return NULL;
}

static const char *lower_case(struct ktr *r, const char *name)
{
    char *lower = binder_format(r->b, "%s", name);
    for (char *c = lower; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return lower;
}

/* Kettle does not quote plain names, so a database finds them in any case. */
static struct dataset *known_table(struct ktr *r, const char *schema, const char *name)
{
    struct dataset *d = flow_table(r->flow, schema, name, r->at);
    if (!d || trait(&d->traits, TRAIT_COLUMNS_FROM))
        d = flow_table(r->flow, schema ? lower_case(r, schema) : NULL, lower_case(r, name), r->at);
    return d && !trait(&d->traits, TRAIT_COLUMNS_FROM) ? d : NULL;
}

static struct ktr_fields written_fields(struct ktr *r, const struct ktr_rows *rows)
{
    if (!ktr_flag(r->xml, "specify_fields")) {
        ktr_ignore(r->xml, "fields");
        return rows->fields;
    }
    struct ktr_fields fields = {0};
    XML_EACH(x, xml_child(r->xml, "fields"), "field") {
        struct ktr_field field = *ktr_find(r, rows, ktr_text(x, "stream_name"));
        field.name = ktr_text(x, "column_name");
        if (ktr_named(&fields, field.name))
            ktr_refuse(r, "writes the column '%s' twice", field.name);
        ktr_add(r, &fields, field);
    }
    return fields;
}

static const struct dataset_field *column_named(struct ktr *r, const struct dataset *table,
                                                const char *name)
{
    for (size_t i = 0; i < table->field_count; i++)
        if (strcasecmp(table->fields[i].name, name) == 0)
            return &table->fields[i];
    ktr_refuse(r, "writes the column '%s', which %s does not have", name,
               dataset_title(r->flow, table));
    return NULL;
}

/* A column for each field, and a field of the dataset for each column. Empty text becomes NULL. */
static struct plan *fill(struct ktr *r, const struct ktr_rows *rows, const struct dataset *known,
                         struct dataset *d)
{
    struct ktr_fields fields = written_fields(r, rows);
    if (fields.count == 0)
        ktr_refuse(r, "has no fields to write");
    struct plan *project = plan_new(r->b, PLAN_PROJECT, rows->plan, r->at);
    for (size_t i = 0; i < fields.count && !ktr_stopped(r); i++) {
        const char *name = fields.list[i].name;
        const struct dataset_field *column = known ? column_named(r, known, name) : NULL;
        struct expr *x = ktr_filled(r, &fields.list[i]);
        if (column && x->type != column->type.type)
            x = expr_cast(r->b, x, column->type, r->at);
        struct declared_type type = plan_bind(r->b, project, name, x)->declared;
        *APPEND(r->b, d->fields, d->field_count) =
            column ? *column : (struct dataset_field){.name = name, .type = type};
    }
    return project;
}

static const struct ktr_outlet *read_output(struct ktr *r, struct ktr_rows *unused)
{
    (void)unused;
    ktr_forbid(r, r->xml, "ignore_errors partitioning_enabled tablename_in_field return_keys");
    ktr_ignore(r->xml, "commit use_batch partitioning_field partitioning_daily "
                       "partitioning_monthly tablename_field tablename_in_table return_field");
    const char *schema = ktr_expanded(r, r->xml, "schema"),
               *name = ktr_expanded(r, r->xml, "table");
    if (!*name)
        ktr_refuse(r, "names no table");
    const struct ktr_outlet *input = ktr_shared_input(r);
    if (ktr_stopped(r))
        return NULL;

    const struct dataset *known = known_table(r, *schema ? schema : NULL, name);
    struct dataset *d =
        known ? dataset_copy(r->flow, known) : dataset_new(r->flow, DATASET_TABLE, name);
    d->fields = NULL;
    d->field_count = 0;
    if (!known && *schema)
        d->schema = schema;
    note_connection(r, d);
    struct ktr_rows rows = ktr_open(r, input);
    struct plan *plan = fill(r, &rows, known, d);
    if (!ktr_stopped(r))
        flow_write(r->flow, r->node->name, plan, d,
                   ktr_flag(r->xml, "truncate") ? WRITE_REPLACE : WRITE_APPEND, r->at);
    return input;
}

const struct ktr_step ktr_table_steps[] = {
    {"TableInput", read_input, KTR_SOURCE},
    {"TableOutput", read_output, KTR_OWN_INPUT | KTR_WRITES | KTR_ROW_BY_ROW},
    {0},
};
