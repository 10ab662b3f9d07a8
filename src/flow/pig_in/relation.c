/* Relations, the steps that hold them, and the operators that keep their fields. */
#include "flow/pig_in/reader.h"

enum {
    MOST_DELAYS = 16
};

/* Columns */

static const char *short_name(const char *name)
{
    const char *colon = strrchr(name, ':');
    return colon ? colon + 1 : name;
}

static const char *wished_name(struct pig_reader *r, const struct pig_item *x, size_t position)
{
    bool is_column = x->expr && x->expr->kind == EXPR_COLUMN;
    if (x->name &&
        (!is_column || x->type == PIG_TUPLE || strcmp(short_name(x->name), "group") != 0))
        return short_name(x->name);
    return is_column ? x->expr->column->name : binder_format(r->b, "f%zu", position);
}

/* Where two fields differ only in their prefixes, A::id is A_id. */
const char **pig_column_names(struct pig_reader *r, const struct pig_item *leaves)
{
    const char **names = binder_new(r->b, leaves->count + 1, sizeof *names);
    struct map counts = {0};
    for (size_t i = 0; i < leaves->count; i++) {
        names[i] = wished_name(r, &leaves->members[i], i);
        ++*(size_t *)map_add(&counts, slice_of(names[i]), sizeof(size_t));
    }
    for (size_t i = 0; i < leaves->count; i++) {
        const char *full = leaves->members[i].name;
        const size_t *count = map_find(&counts, slice_of(names[i]));
        if (count && *count > 1 && full && strchr(full, ':'))
            names[i] = binder_format(r->b, "%.*s_%s", (int)strcspn(full, ":"), full, names[i]);
    }
    map_free(&counts);
    return names;
}

void pig_close(struct pig_reader *r, struct pig_rows *rows)
{
    rows->row = pig_map_leaves(r, &rows->row, pig_pack_leaf, NULL);
    struct pig_group *g = rows->group;
    if (!g)
        return;
    /* With no key, SQL gives a row even for none. */
    struct expr *having = g->having;
    if (g->aggregate->binding_count == 0)
        having = expr_and(r->b, expr_template(r->b, "count(*) > 0", NULL, 0, g->aggregate, r->at),
                          having);
    g->aggregate->left = g->rows;
    rows->plan = plan_filter(r->b, g->aggregate, having);
    rows->group = NULL;
}

struct projection {
    struct plan *plan;
    const char **names;
};

static struct pig_item bind_leaf(struct pig_reader *r, struct pig_item x, void *context)
{
    struct projection *p = context;
    x.column = p->plan->binding_count;
    x.expr = expr_column(
        r->b, plan_bind(r->b, p->plan, p->names[x.column], expr_copy(r->b, x.expr, r->at)), r->at);
    return x;
}

static size_t column_for_key(struct pig_reader *r, struct plan *project, const struct expr *key)
{
    size_t i = 0;
    while (i < project->binding_count && !expr_equal(project->bindings[i].expr, key, false))
        i++;
    if (i == project->binding_count)
        plan_bind(r->b, project, key->kind == EXPR_COLUMN ? key->column->name : "sort_key",
                  expr_copy(r->b, key, r->at));
    return i;
}

static bool changes_nothing(const struct plan *project)
{
    bool is_same = project->binding_count == project->left->column_count;
    for (size_t i = 0; is_same && i < project->binding_count; i++) {
        const struct binding *x = &project->bindings[i];
        is_same = x->expr->kind == EXPR_COLUMN && x->expr->column == project->left->columns[i] &&
                  strcmp(x->column->name, x->expr->column->name) == 0;
    }
    return is_same;
}

void pig_project(struct pig_reader *r, struct pig_rows *rows)
{
    pig_close(r, rows);
    if (flow_failed(r->f))
        return;
    struct pig_item leaves = pig_leaves(r, &rows->row);
    struct projection p = {plan_new(r->b, PLAN_PROJECT, rows->plan, r->at),
                           pig_column_names(r, &leaves)};
    rows->row = pig_map_leaves(r, &rows->row, bind_leaf, &p);
    size_t *places = binder_new(r->b, rows->order_count + 1, sizeof *places);
    for (size_t i = 0; i < rows->order_count; i++)
        places[i] = column_for_key(r, p.plan, rows->order[i].expr);
    if (p.plan->binding_count == 0)
        plan_bind(r->b, p.plan, "one", expr_integer(r->b, 1, r->at));
    if (changes_nothing(p.plan))
        rows->row = pig_map_leaves(r, &rows->row, pig_take_column, rows->plan);
    else
        rows->plan = p.plan;
    for (size_t i = 0; i < rows->order_count; i++)
        rows->order[i].expr = expr_column(r->b, rows->plan->columns[places[i]], r->at);
}

void pig_sort(struct pig_reader *r, struct pig_rows *rows)
{
    pig_close(r, rows);
    if (rows->order_count == 0 || rows->state != PIG_TO_SORT)
        return;
    rows->plan = plan_sort(r->b, rows->plan, rows->order, rows->order_count, r->at);
    for (size_t i = 0; i < rows->order_count; i++)
        rows->order[i].expr = expr_copy(r->b, rows->order[i].expr, r->at);
    rows->state = PIG_SORTED;
}

/* Operators */

static void keep_rows(struct pig_reader *r, struct pig_rows *rows, struct expr *condition)
{
    if (rows->group)
        rows->group->having = expr_and(r->b, rows->group->having, condition);
    else
        rows->plan = plan_filter(r->b, rows->plan, condition);
    rows->state = rows->state == PIG_SORTED ? PIG_TO_SORT : rows->state;
}

static PIG_OPERATOR_BODY(assign)
{
    return pig_open(r, made->inputs[0]);
}

static PIG_OPERATOR_BODY(filter)
{
    struct pig_rows rows = pig_open(r, made->inputs[0]);
    keep_rows(r, &rows,
              pig_condition(r, &(struct pig_scope){.row = &rows.row}, made->statement->node));
    return rows;
}

static PIG_OPERATOR_BODY(sample)
{
    struct pig_rows rows = pig_open(r, made->inputs[0]);
    pig_close(r, &rows);
    struct pig_item share =
        pig_evaluate(r, &(struct pig_scope){.row = &rows.row}, made->statement->node);
    keep_rows(r, &rows, pig_sql(r, "random() < $1", EXPRS(pig_value_as(r, &share, PIG_DOUBLE))));
    return rows;
}

static PIG_OPERATOR_BODY(order)
{
    struct pig_rows rows = pig_open(r, made->inputs[0]);
    rows.order =
        pig_sort_keys(r, &(struct pig_scope){.row = &rows.row}, made->statement, &rows.order_count);
    rows.state = PIG_TO_SORT;
    rows.origin = NULL;
    return rows;
}

static PIG_OPERATOR_BODY(limit)
{
    struct pig_rows rows = pig_open(r, made->inputs[0]);
    struct pig_item count =
        pig_evaluate(r, &(struct pig_scope){.row = &(struct pig_item){0}}, made->statement->node);
    struct expr *most = pig_value_as(r, &count, PIG_LONG);
    if (most->kind == EXPR_CONSTANT) {
        if (value_is_null(most->constant) || most->constant.integer < 0)
            refuse(r->b, r->at, "LIMIT needs a number that is not negative");
        pig_sort(r, &rows);
        rows.plan = plan_limit(r->b, rows.plan, 0, most->constant.integer, made->statement->at);
        return rows;
    }
    pig_close(r, &rows);
    struct column *place =
        pig_number_rows(r, &rows.plan, "row_number", rows.order, rows.order_count);
    keep_rows(r, &rows, pig_sql(r, "$1 <= $2", EXPRS(expr_column(r->b, place, r->at), most)));
    return rows;
}

static struct pig_item bind_key(struct pig_reader *r, struct pig_item x, void *context)
{
    struct column *key = plan_bind(r->b, context, x.expr->column->name, pig_value(r, &x));
    x.expr = expr_column(r->b, key, r->at);
    return x;
}

static PIG_OPERATOR_BODY(distinct)
{
    struct pig_rows rows = pig_scan(r, made->inputs[0]);
    if (flow_failed(r->f))
        return rows;
    rows.plan = plan_new(r->b, PLAN_AGGREGATE, rows.plan, r->at);
    rows.row = pig_map_leaves(r, &rows.row, bind_key, rows.plan);
    return rows;
}

static PIG_OPERATOR_BODY(rank)
{
    const struct pig_statement *s = made->statement;
    struct pig_rows rows = s->term_count > 0 ? order(r, made) : pig_open(r, made->inputs[0]);
    pig_close(r, &rows);
    if (rows.origin)
        rows.origin->needs_order = true;
    else if (rows.order_count == 0)
        flow_remark(r->f, s->at, "RANK without BY numbers these rows in no certain order");
    const char *function = s->term_count == 0 ? "row_number" : s->is_dense ? "dense_rank" : "rank";
    struct column *place = pig_number_rows(r, &rows.plan, function, rows.order, rows.order_count);
    struct pig_item first = pig_item_of(expr_column(r->b, place, s->at)), row = {.type = PIG_TUPLE};
    first.name = binder_format(r->b, "rank_%s", made->inputs[0]->name);
    pig_add(r, &row, first);
    pig_add_all(r, &row, &rows.row, NULL);
    rows.row = row;
    rows.state = rows.state == PIG_SORTED ? PIG_TO_SORT : rows.state;
    return rows;
}

static const struct {
    struct pig_rows (*evaluate)(struct pig_reader *r, struct pig_relation *made);
    const char *name; /* for a result that has no alias */
    bool keeps_sort;
} operators[] = {
    [PIG_ASSIGN] = {assign, "copied", true},
    [PIG_LOAD] = {pig_run_load, "loaded", false},
    [PIG_FILTER] = {filter, "filtered", false},
    [PIG_FOREACH] = {pig_run_foreach, "generated", true},
    [PIG_GROUP] = {pig_run_group, "grouped", false},
    [PIG_JOIN] = {pig_run_join, "joined", false},
    [PIG_CROSS] = {pig_run_join, "crossed", false},
    [PIG_UNION] = {pig_run_union, "united", false},
    [PIG_ORDER] = {order, "ordered", true},
    [PIG_LIMIT] = {limit, "limited", true},
    [PIG_DISTINCT] = {distinct, "distinct_rows", false},
    [PIG_RANK] = {rank, "ranked", false},
    [PIG_SAMPLE] = {sample, "sampled", false},
    [PIG_STREAM] = {pig_run_stream, "streamed", false},
};

/* Relations */

static struct pig_rows no_rows(struct pig_reader *r)
{
    return (struct pig_rows){.plan = plan_new(r->b, PLAN_ONE_ROW, NULL, r->at),
                             .row.type = PIG_TUPLE};
}

static struct pig_rows evaluate(struct pig_reader *r, struct pig_relation *relation)
{
    if (!binder_descend(r->b))
        return no_rows(r);
    const struct pig_name *names = r->names;
    size_t at = r->at;
    r->names = relation->names;
    r->at = relation->statement->at;
    struct pig_rows rows = operators[relation->statement->verb].evaluate(r, relation);
    r->names = names;
    r->at = at;
    binder_ascend(r->b);
    return flow_failed(r->f) ? no_rows(r) : rows;
}

static void make_step(struct pig_reader *r, struct pig_relation *relation, struct pig_rows rows)
{
    pig_project(r, &rows);
    if (flow_failed(r->f))
        return;
    relation->rows = rows;
    if (rows.plan->kind == PLAN_SCAN) {
        relation->step = flow_find(r->f, rows.plan->scan.table);
        return;
    }
    relation->step = flow_query(r->f, relation->name, rows.plan, relation->statement->at);
    if (relation->statement->input_count == 1)
        pig_keep_delayed_hints(r, relation->inputs[0], relation->step);
    pig_keep_hints(r, relation->statement, relation->step);
}

struct pig_relation *pig_relate(struct pig_reader *r, const struct pig_statement *s,
                                struct pig_relation **inputs)
{
    struct pig_relation *made = binder_new(r->b, 1, sizeof *made);
    *made = (struct pig_relation){.name = s->alias ? s->alias : operators[s->verb].name,
                                  .statement = s,
                                  .inputs = inputs,
                                  .names = r->names};
    struct pig_rows rows = evaluate(r, made);
    size_t delays = s->input_count > 0 && s->verb != PIG_GROUP ? inputs[0]->delays : 0;
    bool has_sort = rows.order_count > 0 && rows.state != PIG_AS_STORED &&
                    operators[s->verb].keeps_sort && (s->verb == PIG_ORDER || delays > 0);
    if ((rows.group || has_sort) && delays < MOST_DELAYS)
        made->delays = delays + 1;
    else
        make_step(r, made, rows);
    return made;
}

static struct pig_rows open_step(struct pig_reader *r, const struct pig_relation *relation)
{
    if (flow_failed(r->f) || !relation->step)
        return no_rows(r);
    const struct pig_rows *kept = &relation->rows;
    struct pig_rows rows = {.plan = flow_scan(r->f, relation->step, r->at),
                            .state = kept->state == PIG_SORTED ? PIG_TO_SORT : kept->state,
                            .origin = kept->origin};
    rows.row = pig_map_leaves(r, &kept->row, pig_take_column, rows.plan);
    for (size_t i = 0; i < kept->order_count; i++) {
        struct sort_key key = kept->order[i];
        size_t k = 0;
        while (kept->plan->columns[k] != key.expr->column)
            k++;
        key.expr = expr_column(r->b, rows.plan->columns[k], r->at);
        *APPEND(r->b, rows.order, rows.order_count) = key;
    }
    return rows;
}

struct pig_rows pig_open(struct pig_reader *r, struct pig_relation *relation)
{
    return relation->delays > 0 ? evaluate(r, relation) : open_step(r, relation);
}

struct pig_rows pig_scan(struct pig_reader *r, struct pig_relation *relation)
{
    pig_decline_after(r, relation);
    if (!relation->step && relation->delays > 0)
        make_step(r, relation, evaluate(r, relation));
    struct pig_rows rows = open_step(r, relation);
    return (struct pig_rows){.plan = rows.plan, .row = rows.row};
}
